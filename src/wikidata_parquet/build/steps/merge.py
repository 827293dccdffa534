"""Merges a group's chunks into a few files for each dataset, in which the rows of each key lie together."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.records import Group, GroupTable, KeyAudit, Merged, Processed
from wikidata_parquet.build.state.work import Job, audit_file
from wikidata_parquet.build.steps.partition import check_files, read_slices
from wikidata_parquet.deduplication.occurrences import OCCURRENCE
from wikidata_parquet.errors import DamageError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.sorting.id_files import merged_ids, write_ids
from wikidata_parquet.sorting.merging import ChunkInput, GroupMerger
from wikidata_parquet.sorting.records import Tally
from wikidata_parquet.storage.store import GROUPS


def merge(build: Build, number: int, threads: int) -> Merged:
    group = build.records.group(number)
    chunks = {chunk: build.records.read(Job("process", chunk), Processed, f"chunk {chunk}") for chunk in group.chunks}
    inputs: dict[Dataset, dict[int, Path]] = {dataset: {} for dataset in build.datasets.grouped}
    tallies = dict.fromkeys(build.datasets.grouped, Tally())
    for chunk, processed in chunks.items():
        folder = build.work.partitioned(chunk)
        check_files(folder, processed, chunk)
        for file in processed.table_files:
            inputs[file.dataset][chunk] = folder / file.path
            tallies[file.dataset] += file.tally

    def merge_dataset(dataset: Dataset) -> GroupTable:
        return _merge_dataset(build, group, dataset, inputs[dataset], tallies[dataset], staging / build.repo(dataset))

    with files.fresh_folder(build.work.staging(number)) as staging, ThreadPoolExecutor(threads) as pool:
        tables = list(pool.map(merge_dataset, build.datasets.grouped))
    counts = sum((processed.counts for processed in chunks.values()), LineCounts())
    datatypes = tuple(one for processed in chunks.values() for one in processed.datatypes)
    id_files = _merge_ids(build, number, chunks)
    return Merged(group=group, counts=counts, tables=tables, id_files=id_files, datatypes=datatypes)


def delete_chunks(build: Build, number: int) -> None:
    for chunk in build.records.group(number).chunks:
        files.remove(build.work.partitioned(chunk))


def _merge_dataset(
    build: Build, group: Group, dataset: Dataset, inputs: dict[int, Path], tally: Tally, folder: Path
) -> GroupTable:
    audited: Counter[str] = Counter()
    for chunk in inputs:
        sidecar = build.work.partitioned(chunk) / audit_file(dataset)
        audit = files.read_json(sidecar, dict[str, KeyAudit], f"chunk {chunk}")
        audited.update({key: entry.rows for key, entry in audit.items()})

    width = max(4, len(str(build.plan.chunks - 1)))
    stem = f"{GROUPS}/chunks-{group.first:0{width}}-{group.last:0{width}}"
    merger = GroupMerger(dataset.declaration, group.number, folder, stem)
    merger.merge(ChunkInput(chunk, file, read_slices(file.parent, dataset, chunk)) for chunk, file in inputs.items())
    merged = Counter({key: repeats.rows for key, repeats in merger.repeats.items()})
    for piece in (piece for file in merger.files for piece in file.slices):
        merged[piece.key] += piece.span.rows
    if merged != audited:
        raise DamageError(
            f"the rows of {dataset} do not add up to those in its audit sidecars", f"group {group.number}"
        )
    return GroupTable(dataset, tally - sum(merger.repeats.values(), Tally()), merger.files)


def _merge_ids(build: Build, number: int, chunks: dict[int, Processed]) -> list[FileDigest]:
    paths = [build.work.partitioned(chunk) / file.path for chunk, one in chunks.items() for file in one.id_files]
    with files.fresh_folder(build.work.group_ids(number)) as folder:
        return [write_ids(folder, "occurrences.ids", merged_ids(paths, OCCURRENCE))]
