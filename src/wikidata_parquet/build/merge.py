"""A group's chunks become one file for each table and key."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import pq_glue
import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.id_files import merged_ids, write_ids
from wikidata_parquet.build.intake import Intake
from wikidata_parquet.build.parquet import WorkFile, Writer
from wikidata_parquet.build.partition import checked_layouts
from wikidata_parquet.build.records import (
    Group,
    GroupFile,
    GroupTable,
    IdFile,
    KeyAudit,
    Merged,
    Processed,
    Slice,
    Span,
    Tally,
)
from wikidata_parquet.build.runs import SMALL_ROWS, Run, sort_rows
from wikidata_parquet.build.work import Job, audit_file, table_file
from wikidata_parquet.errors import DamageError
from wikidata_parquet.stores.store import GROUPS
from wikidata_parquet.tables.catalogue import KEY_COLUMNS, Dataset
from wikidata_parquet.tables.keyed import with_key, without_key

BUFFER_BYTES = 100_000_000
_OPEN_FILES = 128

Placed = list[tuple[int, Slice]]  # with the chunk of each


def merge(build: Build, number: int, threads: int) -> Merged:
    group = build.group(number)
    chunks = {chunk: build.read(Job("process", chunk), Processed, f"chunk {chunk}") for chunk in group.chunks}
    placed: dict[str, dict[str, Placed]] = defaultdict(lambda: defaultdict(list))
    for chunk, processed in chunks.items():
        for name, slices in checked_layouts(build.work.partitioned(chunk), processed, chunk).items():
            for piece in slices:
                placed[name][piece.key].append((chunk, piece))

    def merge_table(dataset: Dataset) -> GroupTable:
        tally = sum((one.tally for some in chunks.values() for one in some.tables if one.dataset == dataset), Tally())
        merged = list(_merge_table(build, group, dataset, placed[str(dataset)], staging / build.repo(dataset)))
        repeats = sum((repeats for _, repeats in merged), Tally())
        return GroupTable(dataset, tally - repeats, [file for file, _ in merged])

    with files.fresh_folder(build.work.staging(number)) as staging, ThreadPoolExecutor(threads) as pool:
        tables = list(pool.map(merge_table, build.grouped))
    intake = sum((processed.intake for processed in chunks.values()), Intake())
    return Merged(group, intake, tables, _merge_ids(build, number, chunks))


def delete_chunks(build: Build, number: int) -> None:
    for chunk in build.group(number).chunks:
        files.remove(build.work.partitioned(chunk))


def _merge_table(
    build: Build, group: Group, dataset: Dataset, by_key: dict[str, Placed], folder: Path
) -> Iterator[tuple[GroupFile, Tally]]:
    """Each file, and the repeats that were dropped from it."""
    chunks = sorted({chunk for placed in by_key.values() for chunk, _ in placed})
    inputs = {chunk: build.work.partitioned(chunk) / table_file(dataset) for chunk in chunks}
    audited: Counter[str] = Counter()
    for chunk in chunks:
        sidecar = build.work.partitioned(chunk) / audit_file(dataset)
        audit = files.read_json(sidecar, dict[str, KeyAudit], f"chunk {chunk}")
        audited.update({key: entry.rows for key, entry in audit.items()})

    width = max(4, len(str(build.plan.chunks - 1)))
    read = _slice_reader(inputs, dataset.table)
    for key in sorted({*by_key, *audited}):
        path = f"{GROUPS}/{key}/chunks-{group.first:0{width}}-{group.last:0{width}}.parquet"
        (folder / path).parent.mkdir(parents=True)
        if dataset.table in KEY_COLUMNS:
            spans, repeats = _write_key(folder / path, dataset.table, key, (read(*one) for one in by_key.get(key, [])))
            rows = sum(span.rows for span in spans) + repeats.rows
        else:
            spans, repeats = [piece.span for _, piece in by_key.get(key, [])], Tally()
            rows = pq_glue.concat(list(inputs.values()), folder / path)
        if rows != audited[key]:
            raise DamageError(
                f"{dataset} has {rows} rows of {key} where its sidecars have {audited[key]}", f"group {group.number}"
            )
        sealed = files.seal(folder, path)
        yield GroupFile(sealed.path, sealed.bytes, sealed.sha256, key, spans), repeats


def _slice_reader(inputs: dict[int, Path], table: str) -> Callable[[int, Slice], pa.RecordBatch]:
    """Keys are asked for in the order in which they lie, so a row group that several share is decoded once."""

    @lru_cache(_OPEN_FILES)
    def file(chunk: int) -> WorkFile:
        return WorkFile(inputs[chunk], table, f"chunk {chunk}")

    shared: dict[tuple[int, int], pa.RecordBatch] = {}

    def read(chunk: int, piece: Slice) -> pa.RecordBatch:
        place = chunk, piece.row_group
        rows = shared.pop(place) if place in shared else file(chunk).read(piece.row_group)
        if piece.offset + piece.span.rows < len(rows):
            shared[place] = rows
        return rows.slice(piece.offset, piece.span.rows)

    return read


def _write_key(path: Path, table: str, key: str, batches: Iterator[pa.RecordBatch]) -> tuple[list[Span], Tally]:
    spans, repeats = [], Tally()
    with pa.OSFile(str(path), "wb") as sink, closing(Writer(sink, table)) as writer:
        for buffer in _buffered(batches):
            run = sort_rows(buffer)
            if table == "claims_labels":
                run, dropped = Run(with_key(table, key, run.rows), run.ordinals).distinct()
                run, repeats = Run(without_key(run.rows), run.ordinals), repeats + dropped
            for piece in run.narrow_row_groups() if len(run.rows) > SMALL_ROWS else [run]:
                writer.write_row_group(piece.rows)
                spans.append(piece.span())
    return spans, repeats


def _buffered(batches: Iterator[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    buffer, size = [], 0
    for rows in batches:
        buffer.append(rows)
        if (size := size + rows.get_total_buffer_size()) >= BUFFER_BYTES:
            yield buffer
            buffer, size = [], 0
    if buffer:
        yield buffer


def _merge_ids(build: Build, number: int, chunks: dict[int, Processed]) -> list[IdFile]:
    paths = defaultdict(list)
    for chunk, processed in chunks.items():
        for file in processed.id_files:
            paths[file.dataset].append(build.work.partitioned(chunk) / file.path)
    with files.fresh_folder(build.work.group_ids(number)) as folder:
        return [write_ids(folder, f"{dataset}.ids", dataset, merged_ids(some)) for dataset, some in paths.items()]
