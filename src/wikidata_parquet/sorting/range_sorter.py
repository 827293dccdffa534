"""Sorts one range of one key from the group files into parts.

Only the row groups that overlap the range are read. A range that is too large for memory is sorted a window at a time.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.sorting import spill
from wikidata_parquet.sorting.checksum import RunningTally
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.records import RangeInput, SortedDataset, SortedRange, SortRange
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS, SMALL_ROWS, Run, sort_rows
from wikidata_parquet.sorting.work_form import with_key

OpenInput = Callable[[RangeInput], WorkFile]
IsWithheld = Callable[[Run], NDArray[np.bool_]] | None


def sort_ranges(
    ranges: list[SortRange], open_input: OpenInput, is_withheld: IsWithheld, writer: PartWriter
) -> SortedDataset:
    """Sorts some ranges of one dataset. `is_withheld` marks the rows of a run that must not be published."""
    withheld, done = RunningTally(), []
    for one in ranges:
        row_groups = _RangeSorter(one, open_input, is_withheld, withheld, writer).row_groups()
        done.append(SortedRange(key=one.key, low=one.low, parts=list(writer.write(row_groups))))
    dataset = ranges[0].dataset
    return SortedDataset(dataset=dataset, ranges=done, written=writer.written.total(), withheld=withheld.total())


class _RangeSorter:
    def __init__(
        self,
        sort_range: SortRange,
        open_input: OpenInput,
        is_withheld: IsWithheld,
        withheld: RunningTally,
        writer: PartWriter,
    ) -> None:
        self._range, self._table = sort_range, sort_range.dataset.declaration
        self._open_input, self._is_withheld, self._withheld, self._writer = open_input, is_withheld, withheld, writer
        self._rows_read = self._memory_read = 0

    def row_groups(self) -> Iterator[Run]:
        for batches in self._windows():
            if batches:
                run = sort_rows(self._table, batches)
                if isinstance(self._table.made_from, MentionedRows):
                    run, repeats = run.first_of_each_id()
                    self._withheld.add(repeats)
                if len(run.within(self._range.low, self._range.high).rows) < len(run.rows):
                    raise DamageError(f"the rows of {self._range.dataset} are out of order", "finalise")
                yield from run.row_groups(self._row_group_rows())

    def _windows(self) -> Iterable[list[pa.RecordBatch]]:
        if self._range.memory <= spill.WINDOW_BYTES:
            return [[run.rows for run in self._runs()]]
        cuts = spill.window_cuts(self._range, (Run(self._table, rows) for rows in self._read(self._table.order)))
        return spill.deal_into_windows(self._runs(), cuts, self._writer.folder)

    def _runs(self) -> Iterator[Run]:
        """Yields the rows to publish, a row group's worth at a time."""
        for rows in self._read():
            self._rows_read += len(rows)
            self._memory_read += rows.get_total_buffer_size()
            run = Run(self._table, with_key(self._table, self._range.key, rows))
            run = run.within(self._range.low, self._range.high)
            if self._is_withheld:
                run, withheld = run.split(self._is_withheld(run))
                self._withheld.add(withheld)
            if len(run.rows):
                yield run

    def _read(self, columns: tuple[str, ...] | None = None) -> Iterator[pa.RecordBatch]:
        """One file is open at a time, because footers can be large."""
        for source in self._range.inputs:
            file = self._open_input(source)
            yield from (file.read(number, columns) for number in source.row_groups)

    def _row_group_rows(self) -> int:
        # A look-up decodes a footer and a row group in each of many keys, so both grow with the root of the rows.
        for_look_ups = min(max(32 * self._rows_read**0.5, SMALL_ROWS), ROW_GROUP_ROWS)
        # A part ends between row groups, so a small part needs small row groups.
        row_bytes = self._memory_read / self._rows_read * self._range.bytes / self._range.memory
        return max(int(min(self._table.row_group_rows or for_look_ups, self._writer.part_bytes / 4 / row_bytes)), 1)
