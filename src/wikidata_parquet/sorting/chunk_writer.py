"""Writes a chunk's rows: a file for each dataset, in sorted runs, with a note of where each key's rows lie."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.format.datasets import ALL, Dataset
from wikidata_parquet.format.ids import Ordinals, entity_id
from wikidata_parquet.sorting.checksum import Hashes, row_hashes
from wikidata_parquet.sorting.parquet_files import Writer, work_file_options
from wikidata_parquet.sorting.records import COPY_COLUMN, ChunkFile, Slice, Span, Tally
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS, SMALL_ROWS, sort_rows

BUFFER_BYTES = 100_000_000


class ChunkWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buffers: dict[Dataset, list[pa.RecordBatch]] = defaultdict(list)
        self._buffered_bytes: Counter[Dataset] = Counter()
        self._files: dict[Dataset, _DatasetFile] = {}
        self._tallies: dict[Dataset, Tally] = defaultdict(Tally)

    def add(self, dataset: Dataset, rows: pa.RecordBatch, copy: int) -> Hashes:
        """Takes some rows, with the number of their copies. Returns the hash of each row."""
        hashes = row_hashes(rows)
        if len(rows):
            self._tallies[dataset] += Tally(len(rows), int(hashes.sum()))
            rows = rows.append_column(COPY_COLUMN, pa.array(np.full(len(rows), copy, np.int64)))
            self._buffers[dataset].append(rows)
            self._buffered_bytes[dataset] += rows.get_total_buffer_size()
        if self._buffered_bytes.total() > BUFFER_BYTES:
            self._flush(self._buffered_bytes.most_common(1)[0][0])
        return hashes

    def close(self) -> dict[ChunkFile, list[Slice]]:
        for dataset in list(self._buffers):
            self._flush(dataset)
        return {file.close(self._tallies[dataset]): file.slices for dataset, file in self._files.items()}

    def _flush(self, dataset: Dataset) -> None:
        if dataset not in self._files:
            self._files[dataset] = _DatasetFile(self._folder, dataset)
        del self._buffered_bytes[dataset]
        self._files[dataset].write(self._buffers.pop(dataset))


class _DatasetFile:
    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self._dataset, self._table = dataset, dataset.declaration
        self._path = folder / f"{dataset}.parquet"
        self._writer = Writer(self._path, work_file_options(self._table))
        self._row_groups = 0
        self.slices: list[Slice] = []

    def write(self, batches: list[pa.RecordBatch]) -> None:
        if self._table.key:
            self._write_by_key(pa.concat_batches(batches), self._table.key)
            return
        for run in sort_rows(self._table, batches).work_row_groups():
            self._add_slice(ALL, 0, run.span(), run.ids)
            self._write_row_group(run.rows)

    def close(self, tally: Tally) -> ChunkFile:
        self._writer.close()
        digest = files.digest(self._path.parent, self._path.name)
        return ChunkFile(digest.path, digest.bytes, digest.sha256, self._dataset, tally)

    def _write_by_key(self, rows: pa.RecordBatch, key_column: str) -> None:
        """Orders rows by key alone, and lets small keys share a row group. Merging decodes them anyway, and sorts."""
        encoded, rows = rows[key_column], rows.drop_columns(key_column)
        keys = encoded.dictionary.to_pylist()
        ranks = (pc.rank(encoded.dictionary).to_numpy() - 1).astype(np.min_scalar_type(len(keys)))
        codes = ranks.take(encoded.indices)
        order = codes.argsort(kind="stable")
        ids, row_bytes = np.asarray(rows["id"])[order], rows.nbytes / len(rows)

        written = 0
        ends = np.bincount(codes, minlength=len(keys)).cumsum().tolist()
        for key, (first, end) in zip(sorted(keys), pairwise([0, *ends]), strict=True):
            for start, stop in pairwise([*range(first, end, ROW_GROUP_ROWS), end]):
                if written < start and stop - start >= 2 * SMALL_ROWS:  # `merge` holds each shared row group in memory
                    self._write_row_group(rows.take(order[written:start]))
                    written = start
                span = Span((), (), stop - start, round((stop - start) * row_bytes))
                self._add_slice(key, start - written, span, ids[start:stop])
                if stop - written >= SMALL_ROWS or stop == len(rows):
                    self._write_row_group(rows.take(order[written:stop]))
                    written = stop

    def _add_slice(self, key: str, offset: int, span: Span, ids: Ordinals) -> None:
        self.slices.append(Slice(key, self._row_groups, offset, span, entity_id(ids.min()), entity_id(ids.max())))

    def _write_row_group(self, rows: pa.RecordBatch) -> None:
        self._writer.write_row_group(rows)
        self._row_groups += 1
