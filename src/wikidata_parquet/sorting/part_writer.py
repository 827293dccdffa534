"""Writes sorted rows as published parts, and tallies exactly what it hands to the Parquet writer."""

from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet import files
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.ids import entity_id
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.parquet_files import Writer, part_options
from wikidata_parquet.sorting.records import Tally
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.sorting.work_form import from_published, to_published

# Reading every part back would add an eighth to a build. A fault of the Parquet library shows in the first rows.
_READ_BACK_ROWS = 1000


class PartWriter:
    def __init__(self, folder: Path, part_bytes: float, on_hub: bool) -> None:
        self.folder, self.part_bytes, self._on_hub = folder, part_bytes, on_hub
        self._names = (f"{index}.parquet" for index in count())
        self._tables_read_back: set[Table] = set()

    def write(self, row_groups: Iterator[Run]) -> tuple[list[Part], Tally]:
        """Writes as many parts as the row groups fill."""
        parts, total = [], Tally()
        run = next(row_groups, None)
        while run is not None:
            name, table, written, id_bounds = next(self._names), run.table, Tally(), []
            with (
                pa.OSFile(str(self.folder / name), "wb") as sink,
                closing(Writer(sink, part_options(table, self._on_hub))) as writer,
            ):
                first_rows = tally(run.rows[:_READ_BACK_ROWS]) if table not in self._tables_read_back else None
                while run is not None and (not written.rows or sink.tell() < self.part_bytes):
                    published = to_published(table, run.rows)
                    writer.write_row_group(published)
                    written += tally(from_published(table, published))
                    id_bounds += [run.ids.min(), run.ids.max()]
                    del run, published  # they hold their whole window, which must go before the next is read
                    run = next(row_groups, None)
            if first_rows:
                self._read_back(table, self.folder / name, first_rows)
            digest = files.digest(self.folder, name)
            min_id, max_id = entity_id(min(id_bounds)), entity_id(max(id_bounds))
            parts.append(Part(name, digest.bytes, digest.sha256, written.rows, min_id, max_id))
            total += written
        return parts, total

    def _read_back(self, table: Table, path: Path, expected: Tally) -> None:
        self._tables_read_back.add(table)
        file = pq.ParquetFile(path, pre_buffer=False)
        if tally(from_published(table, next(file.iter_batches(expected.rows, use_threads=False)))) != expected:
            raise DamageError(f"the rows of {table.name} do not add up when they are read back", "finalise")
