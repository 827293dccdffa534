"""Writes one dataset's sorted rows as published parts, and tallies exactly what it hands to the Parquet writer."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet import files
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.ids import entity_id
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.format.repeated_references import in_full
from wikidata_parquet.sorting.checksum import RunningTally, tally
from wikidata_parquet.sorting.parquet_files import Writer, part_options
from wikidata_parquet.sorting.records import Tally
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.sorting.work_form import from_published, to_published_shared

# Reading every part back would add an eighth to a build. A bug in the Parquet library shows in the first rows.
_READ_BACK_ROWS = 1000


class PartWriter:
    def __init__(self, dataset: Dataset, folder: Path, part_mb: float, content_defined_chunking: bool) -> None:
        self._dataset, self._table, self.folder = dataset, dataset.declaration, folder
        self.part_bytes = self._table.part_bytes(part_mb)
        self.part_rows = self._table.largest_part_rows
        self._options = part_options(self._table, content_defined_chunking)
        self._numbers = count()
        self.written = RunningTally(partial(from_published, self._table))
        # The new rows that are merged with a base's. Their columns have the types in which the base is read.
        self.merged = RunningTally(partial(from_published, self._table))

    def write(self, row_groups: Iterator[Run]) -> Iterator[Part]:
        """Writes as many parts as the row groups fill."""
        return self._write(row_groups, self._tallied)

    def write_published(self, row_groups: Iterator[Run]) -> Iterator[Part]:
        """Like `write`, for runs that have the published columns after their ordinals. They are not tallied."""
        return self._write(row_groups, lambda rows: rows.remove_column(0))

    def _tallied(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        published = to_published_shared(self._table, rows)
        self.written.add(published)
        return in_full(published)

    def _write(self, row_groups: Iterator[Run], publish: Callable[[pa.RecordBatch], pa.RecordBatch]) -> Iterator[Part]:
        run = next(row_groups, None)
        while run is not None:
            number, rows, first = next(self._numbers), 0, run.leading_values(0)
            id_bounds: list[int] = []
            path = self.folder / f"{self._dataset}-{number}.parquet"
            to_read_back = None
            with pa.OSFile(str(path), "wb") as sink, closing(Writer(sink, self._options)) as writer:
                while run is not None and (not rows or (sink.tell() < self.part_bytes and rows < self.part_rows)):
                    published = publish(run.rows)
                    writer.write_row_group(published)
                    if not number and not rows:
                        to_read_back = tally(from_published(self._table, published[:_READ_BACK_ROWS]))
                    ids, last = run.ids, run.leading_values(-1)
                    rows, id_bounds = rows + len(ids), [*id_bounds, ids.min(), ids.max()]
                    del run, published, ids  # they hold their whole window, which must go before the next is read
                    run = next(row_groups, None)
            if to_read_back:
                self._read_back(path, to_read_back)
            digest = files.digest(self.folder, path.name)
            yield Part(
                path=digest.path,
                bytes=digest.bytes,
                sha256=digest.sha256,
                rows=rows,
                min_id=entity_id(min(id_bounds)),
                max_id=entity_id(max(id_bounds)),
                first=tuple(first),
                last=tuple(last),
            )

    def _read_back(self, path: Path, expected: Tally) -> None:
        found = next(pq.ParquetFile(path, pre_buffer=False).iter_batches(expected.rows, use_threads=False))
        if tally(from_published(self._table, found)) != expected:
            raise DamageError(f"the rows of {self._dataset} do not add up when they are read back", "finalise")
