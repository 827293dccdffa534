"""A chunk's rows on disk: a file for each table, in runs, with a note of where each key's rows lie."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.build.id_files import write_ids
from wikidata_parquet.build.parquet import Writer
from wikidata_parquet.build.records import ChunkTable, IdFile, Slice, Span, Tally
from wikidata_parquet.build.runs import ROW_GROUP_ROWS, SMALL_ROWS, sort_rows
from wikidata_parquet.build.work import LAYOUTS_FILE, table_file
from wikidata_parquet.files import Sealed
from wikidata_parquet.tables.catalogue import ALL, IDS, KEY_COLUMNS, MENTIONS, Dataset
from wikidata_parquet.tables.checksum import checksum
from wikidata_parquet.tables.ids import entity_id, ordinals
from wikidata_parquet.tables.keyed import without_key

BUFFER_BYTES = 100_000_000


class ChunkWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buffers: dict[Dataset, list[pa.RecordBatch]] = defaultdict(list)
        self._buffered: dict[Dataset, int] = defaultdict(int)
        self._tables: dict[Dataset, _TableFile] = {}
        self._id_files: list[IdFile] = []

    def add(self, dataset: Dataset, rows: pa.RecordBatch) -> None:
        if len(rows):
            self._buffers[dataset].append(rows)
            self._buffered[dataset] += rows.get_total_buffer_size()
        if sum(self._buffered.values()) > BUFFER_BYTES:
            self._flush(max(self._buffered, key=self._buffered.__getitem__))

    def close(self) -> tuple[list[ChunkTable], list[IdFile], Sealed]:
        for dataset in list(self._buffers):
            self._flush(dataset)
        tables = [table.close() for table in self._tables.values()]
        files.write_json(self._folder / LAYOUTS_FILE, {str(name): table.slices for name, table in self._tables.items()})
        return tables, self._id_files, files.seal(self._folder, LAYOUTS_FILE)

    def _flush(self, dataset: Dataset) -> None:
        batches = self._buffers.pop(dataset)
        del self._buffered[dataset]
        if dataset.table in (IDS, MENTIONS):
            found = np.sort(np.concatenate([ordinals(rows["id"]) for rows in batches]))
            self._id_files.append(write_ids(self._folder, f"{dataset}-{len(self._id_files)}.ids", dataset, [found]))
        else:
            if dataset not in self._tables:
                self._tables[dataset] = _TableFile(self._folder, dataset)
            self._tables[dataset].write(batches)


class _TableFile:
    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self._folder, self._dataset = folder, dataset
        self._writer = Writer(folder / table_file(dataset), dataset.table)
        self._tally = Tally()
        self._row_groups = 0
        self.slices: list[Slice] = []

    def write(self, batches: list[pa.RecordBatch]) -> None:
        if self._dataset.table in KEY_COLUMNS:
            self._write_by_key(pa.concat_batches(batches))
        else:
            run = sort_rows(batches)
            self._tally += run.tally()
            for piece in run.narrow_row_groups():
                self._write_row_group(piece.rows, [(ALL, piece.span())])

    def close(self) -> ChunkTable:
        self._writer.close()
        sealed = files.seal(self._folder, table_file(self._dataset))
        return ChunkTable(sealed.path, sealed.bytes, sealed.sha256, self._dataset, self._tally)

    def _write_by_key(self, rows: pa.RecordBatch) -> None:
        """In the order of keys only. Small keys share a row group. `merge` decodes it anyway, and sorts by id."""
        ids = ordinals(rows["id"])
        self._tally += Tally(len(rows), checksum(rows, ids))
        encoded, rows = rows[KEY_COLUMNS[self._dataset.table]], without_key(rows)
        keys = encoded.dictionary.to_pylist()
        ranks = (pc.rank(encoded.dictionary).to_numpy() - 1).astype(np.min_scalar_type(len(keys)))
        codes = ranks.take(encoded.indices)
        order = codes.argsort(kind="stable")
        ids, row_bytes = ids[order], rows.nbytes / len(rows)

        written = 0
        shared: list[tuple[str, Span]] = []
        ends = np.bincount(codes, minlength=len(keys)).cumsum().tolist()
        for key, (first, end) in zip(sorted(keys), pairwise([0, *ends]), strict=True):
            for start, stop in pairwise([*range(first, end, ROW_GROUP_ROWS), end]):
                some = ids[start:stop]
                shared.append((key, Span(int(some.min()), int(some.max()), len(some), round(len(some) * row_bytes))))
                if stop - written >= SMALL_ROWS or stop == len(rows):
                    self._write_row_group(rows.take(order[written:stop]), shared)
                    written, shared = stop, []

    def _write_row_group(self, rows: pa.RecordBatch, spans: list[tuple[str, Span]]) -> None:
        self._writer.write_row_group(rows)
        offset = 0
        for key, span in spans:
            self.slices.append(Slice(key, self._row_groups, offset, span, entity_id(span.low), entity_id(span.high)))
            offset += span.rows
        self._row_groups += 1
