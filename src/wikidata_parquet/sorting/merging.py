"""Merges one dataset's chunk files into a group file for each key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.format.datasets import ALL
from wikidata_parquet.format.declaration import MentionedRows, Table
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.concatenation import concatenate, files_at_once
from wikidata_parquet.sorting.parquet_files import WorkFile, Writer, work_file_options
from wikidata_parquet.sorting.records import GroupFile, Slice, Span, Tally
from wikidata_parquet.sorting.runs import SMALL_ROWS, sort_rows
from wikidata_parquet.sorting.work_form import with_key

BUFFER_BYTES = 32_000_000


class ChunkInput(NamedTuple):
    number: int
    path: Path
    slices: list[Slice]


class MergedKey(NamedTuple):
    file: GroupFile
    rows_read: int
    repeats: Tally  # the rows that were dropped, in a table that has one row for each id


class _Piece(NamedTuple):
    """A file of one key's rows, whose row groups go into the group file as they are."""

    path: Path
    spans: list[Span]
    repeats: Tally


def merge_chunks(table: Table, chunks: Iterator[ChunkInput], folder: Path, path: str) -> Iterator[MergedKey]:
    """Writes the files at `path` in `folder`, where `path` has the placeholder {key}."""
    by_key: dict[str, list[_Piece]] = defaultdict(list)
    if table.key:
        # A few chunks at a time, so that neither memory nor the number of open files grows with the group.
        while some := list(islice(chunks, files_at_once())):
            for key, piece in _split_by_key(table, some, folder, f"{path}.{some[0].number}"):
                by_key[key].append(piece)
    else:
        for chunk in chunks:
            by_key[ALL].append(_Piece(chunk.path, [one.span for one in chunk.slices], Tally()))

    for key, pieces in sorted(by_key.items()):
        name, paths = path.format(key=key), [piece.path for piece in pieces]
        spans = [span for piece in pieces for span in piece.spans]
        repeats = sum((piece.repeats for piece in pieces), Tally())
        if table.key and len(pieces) == 1:
            paths[0].rename(folder / name)
            rows = sum(span.rows for span in spans)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            rows = concatenate(paths, folder / name)
            for written in paths if table.key else []:
                written.unlink()
        digest = files.digest(folder, name)
        yield MergedKey(GroupFile(digest.path, digest.bytes, digest.sha256, key, spans), rows + repeats.rows, repeats)


def _split_by_key(table: Table, chunks: list[ChunkInput], folder: Path, path: str) -> Iterator[tuple[str, _Piece]]:
    by_key: dict[str, list[tuple[_SliceReader, Slice]]] = defaultdict(list)
    for chunk in chunks:
        reader = _SliceReader(WorkFile(chunk.path, table, f"chunk {chunk.number}"))
        for one in chunk.slices:
            by_key[one.key].append((reader, one))
    for key, slices in sorted(by_key.items()):
        target = folder / path.format(key=key)
        target.parent.mkdir(parents=True, exist_ok=True)
        yield key, _write_key(target, table, key, (reader.read(one) for reader, one in slices))


class _SliceReader:
    """Keys are asked for in the order in which they lie, so a row group that several keys share is decoded once."""

    def __init__(self, file: WorkFile) -> None:
        self._file = file
        self._shared: dict[int, pa.RecordBatch] = {}

    def read(self, piece: Slice) -> pa.RecordBatch:
        number = piece.row_group
        rows = self._shared.pop(number) if number in self._shared else self._file.read(number)
        if piece.offset + piece.span.rows < len(rows):
            self._shared[number] = rows
        return rows.slice(piece.offset, piece.span.rows)


def _write_key(path: Path, table: Table, key: str, batches: Iterable[pa.RecordBatch]) -> _Piece:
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
    return _Piece(path, spans, repeats)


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
