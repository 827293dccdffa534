"""Writes a chunk's rows: a file for each dataset, in sorted runs, with a note of where each key's rows lie."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import ALL, Dataset
from wikidata_parquet.sorting.checksum import Hashes, row_hashes
from wikidata_parquet.sorting.records import BATCH_COLUMN, ChunkFile, Slice, Span, Tally
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS, joined, sort_rows
from wikidata_parquet.sorting.slices import SliceWriter

BUFFER_BYTES = 100_000_000


class ChunkWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buffers: dict[Dataset, list[pa.RecordBatch]] = defaultdict(list)
        self._buffered_bytes: Counter[Dataset] = Counter()
        self._files: dict[Dataset, SliceWriter] = {}
        self._tallies: dict[Dataset, Tally] = defaultdict(Tally)

    def add(self, dataset: Dataset, rows: pa.RecordBatch, batch: int) -> Hashes:
        """Takes some rows, with the number of their batch. Returns the hash of each row."""
        hashes = row_hashes(rows)
        if len(rows):
            self._tallies[dataset] += Tally(len(rows), int(hashes.sum()))
            rows = rows.append_column(BATCH_COLUMN, pa.array(np.full(len(rows), batch, np.int64)))
            self._buffers[dataset].append(rows)
            self._buffered_bytes[dataset] += rows.get_total_buffer_size()
        if self._buffered_bytes.total() > BUFFER_BYTES:
            self._flush(self._buffered_bytes.most_common(1)[0][0])
        return hashes

    def close(self) -> dict[ChunkFile, list[Slice]]:
        for dataset in list(self._buffers):
            self._flush(dataset)
        written = {}
        for dataset, writer in self._files.items():
            file = writer.close()
            written[ChunkFile(file.path, file.bytes, file.sha256, dataset, self._tallies[dataset])] = writer.slices
        return written

    def _flush(self, dataset: Dataset) -> None:
        table, batches = dataset.declaration, self._buffers.pop(dataset)
        del self._buffered_bytes[dataset]
        if dataset not in self._files:
            self._files[dataset] = SliceWriter(self._folder, f"{dataset}.parquet", table)
        if table.key:
            _write_by_key(self._files[dataset], joined(batches), table.key)
        else:
            for run in sort_rows(table, batches).work_row_groups():
                self._files[dataset].add(ALL, run.rows, run.span())


def _write_by_key(writer: SliceWriter, rows: pa.RecordBatch, key_column: str) -> None:
    """Orders rows by key alone. `merge` decodes them anyway, and sorts them then."""
    encoded, rows = rows[key_column], rows.drop_columns(key_column)
    keys = encoded.dictionary.to_pylist()
    ranks = (pc.rank(encoded.dictionary).to_numpy() - 1).astype(np.min_scalar_type(len(keys)))
    codes = ranks.take(encoded.indices)
    order, row_bytes = codes.argsort(kind="stable"), rows.nbytes / len(rows)
    ends = np.bincount(codes, minlength=len(keys)).cumsum().tolist()
    rows = rows.take(order)
    for key, (first, end) in zip(sorted(keys), pairwise([0, *ends]), strict=True):
        for start in range(first, end, ROW_GROUP_ROWS):
            count = min(end - start, ROW_GROUP_ROWS)
            writer.add(key, rows.slice(start, count), Span((), (), count, round(count * row_bytes)))
    writer.end_row_group()  # a slice that waited would keep all these rows in memory
