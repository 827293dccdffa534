"""Checks a chunk's files and puts them in place, each with an audit sidecar, and records their sizes."""

from pathlib import Path

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import KeyAudit, PartitionSizes, Processed, Sizes
from wikidata_parquet.build.state.work import SLICES_FILE, Job, audit_file
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.sorting.records import Slice, split_by_key


def partition(build: Build, chunk: int) -> PartitionSizes:
    processed = build.records.read(Job("process", chunk), Processed, f"chunk {chunk}")
    folder = build.work.partitioned(chunk)
    if build.work.processed(chunk).exists():
        files.remove(folder)
        files.rename(build.work.processed(chunk), folder)
    check_files(folder, processed, chunk)
    keys = 0
    for file in processed.table_files:
        audit = _audit(read_slices(folder, file.dataset, chunk), file.bytes)
        files.write_json(folder / audit_file(file.dataset), audit)
        keys += len(audit)
    datasets = {str(file.dataset): file.bytes for file in processed.table_files}
    sizes = Sizes(datasets=datasets, ids=sum(file.bytes for file in processed.id_files), keys=keys)
    return PartitionSizes(bytes=sum(datasets.values()), coverage=processed.coverage, sizes=sizes)


def delete_pulled(build: Build, _chunk: int) -> None:
    """Deletes each download that no chunk still needs."""
    if pulled := build.work.pulled_chunks():
        processed = set(build.work.numbers("process"))
        for chunk in pulled:
            if processed.issuperset(build.plan.source.readers_of(chunk)):
                build.work.pulled(chunk).unlink(missing_ok=True)


def check_files(folder: Path, processed: Processed, chunk: int) -> None:
    """Checks every file of a chunk against its hash."""
    written = (*processed.table_files, *processed.id_files, processed.slices_file)
    files.require_intact({file: folder / file.path for file in written}, f"chunk {chunk}")


def read_slices(folder: Path, dataset: Dataset, chunk: int) -> list[Slice]:
    """Returns where each key's rows lie in a chunk's file of one dataset."""
    by_dataset = files.read_json(folder / SLICES_FILE, dict[str, msgspec.Raw], f"chunk {chunk}")
    return msgspec.json.decode(by_dataset[str(dataset)], type=list[Slice])


def _audit(slices: list[Slice], file_bytes: int) -> dict[str, KeyAudit]:
    return {
        key: KeyAudit(
            rows=sum(piece.span.rows for piece in pieces),
            bytes=size,
            min_id=min(piece.min_id for piece in pieces),
            max_id=max(piece.max_id for piece in pieces),
        )
        for key, pieces, size in split_by_key(slices, file_bytes)
    }
