"""Merges one dataset's chunk files into a group file for each key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pq_glue
import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.format.declaration import MentionedRows, Table
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.parquet_files import WorkFile, Writer, work_file_options
from wikidata_parquet.sorting.records import GroupFile, Slice, Span, Tally
from wikidata_parquet.sorting.runs import SMALL_ROWS, sort_rows
from wikidata_parquet.sorting.work_form import with_key

BUFFER_BYTES = 100_000_000
_OPEN_FILES = 128


class ChunkInput(NamedTuple):
    path: Path
    slices: list[Slice]


class MergedKey(NamedTuple):
    file: GroupFile
    rows_read: int
    repeats: Tally  # the rows that were dropped, in a table that has one row for each id


def merge_chunks(table: Table, chunks: Mapping[int, ChunkInput], folder: Path, path: str) -> Iterator[MergedKey]:
    """Writes the files at `path` in `folder`, where `path` has the placeholder {key}."""
    by_key: dict[str, list[tuple[int, Slice]]] = defaultdict(list)
    for number, chunk in chunks.items():
        for piece in chunk.slices:
            by_key[piece.key].append((number, piece))
    reader = _SliceReader(table, chunks)
    for key, slices in sorted(by_key.items()):
        name = path.format(key=key)
        (folder / name).parent.mkdir(parents=True)
        if table.key:
            spans, repeats = _write_key(folder / name, table, key, (reader.read(*one) for one in slices))
            rows = sum(span.rows for span in spans) + repeats.rows
        else:
            # These row groups are sorted already, so they are copied without being decoded.
            spans, repeats = [piece.span for _, piece in slices], Tally()
            rows = pq_glue.concat([chunk.path for chunk in chunks.values()], folder / name)
        digest = files.digest(folder, name)
        yield MergedKey(GroupFile(digest.path, digest.bytes, digest.sha256, key, spans), rows, repeats)


class _SliceReader:
    """Keys are asked for in the order in which they lie, so a row group that several keys share is decoded once."""

    def __init__(self, table: Table, chunks: Mapping[int, ChunkInput]) -> None:
        self._open = lru_cache(_OPEN_FILES)(lambda chunk: WorkFile(chunks[chunk].path, table, f"chunk {chunk}"))
        self._shared: dict[tuple[int, int], pa.RecordBatch] = {}

    def read(self, chunk: int, piece: Slice) -> pa.RecordBatch:
        place = chunk, piece.row_group
        rows = self._shared.pop(place) if place in self._shared else self._open(chunk).read(piece.row_group)
        if piece.offset + piece.span.rows < len(rows):
            self._shared[place] = rows
        return rows.slice(piece.offset, piece.span.rows)


def _write_key(path: Path, table: Table, key: str, batches: Iterable[pa.RecordBatch]) -> tuple[list[Span], Tally]:
    spans, repeats = [], Tally()
    with pa.OSFile(str(path), "wb") as sink, closing(Writer(sink, work_file_options(table))) as writer:
        for buffer in _buffered(batches):
            run = sort_rows(table, buffer)
            if isinstance(table.made_from, MentionedRows):
                run, dropped = run.first_of_each_id()
                repeats += tally(with_key(table, key, dropped))
            for piece in run.work_row_groups() if len(run.rows) > SMALL_ROWS else [run]:
                writer.write_row_group(piece.rows)
                spans.append(piece.span())
    return spans, repeats


def _buffered(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    buffer, size = [], 0
    for rows in batches:
        buffer.append(rows)
        size += rows.get_total_buffer_size()
        if size >= BUFFER_BYTES:
            yield buffer
            buffer, size = [], 0
    if buffer:
        yield buffer
