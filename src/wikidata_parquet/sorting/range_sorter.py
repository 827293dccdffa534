"""Sorts one range of one key from the group files into parts, and merges in the base's parts if it has any.

Only the row groups that overlap the range are read. A range that is too large for memory is sorted a window at a time.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting import spill
from wikidata_parquet.sorting.base_merging import BaseMerger, NewRows
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.records import BASE, RangeInput, Slice, SortedRange, SortKey, SortRange
from wikidata_parquet.sorting.row_filter import RowFilter
from wikidata_parquet.sorting.runs import Run, row_group_rows, sort_rows
from wikidata_parquet.sorting.slices import SliceReader
from wikidata_parquet.sorting.work_form import with_key, with_ordinal_ids


class Inputs(NamedTuple):
    """Opens the files that a range names."""

    base_part: Callable[[Dataset, str], WorkFile]  # by its path
    group_file: Callable[[Dataset, int, str], SliceReader]  # by its group and path


class RangeSorter:
    def __init__(self, sort_range: SortRange, inputs: Inputs, choice: RowFilter, writer: PartWriter) -> None:
        self._range, self._table = sort_range, sort_range.dataset.declaration
        self._inputs, self._choice, self._writer = inputs, choice, writer
        self._rows_read = self._memory_read = 0
        if self._table.order != ("id",):
            # A manifest lacks the id of a part's first row here, so the plan has only wider bounds.
            low = self._first_key(sort_range.base[0]) if sort_range.base and sort_range.low else sort_range.low
            high = self._first_key(sort_range.next_base) if sort_range.next_base else sort_range.high
            self._range = msgspec.structs.replace(sort_range, low=low, high=high)

    def write(self) -> Iterator[SortedRange]:
        """Yields a result for each of the base's parts, or one for the whole range if there is no base."""
        key, low, base = self._range.key, self._range.low, self._range.base
        if not base:
            yield SortedRange(key=key, low=low, parts=list(self._writer.write(self.row_groups())))
            return
        new_rows, cuts = NewRows(self._sorted_windows()), [self._first_key(part) for part in base[1:]]
        for old, start, end in zip(base, [low, *cuts], [*cuts, None], strict=True):
            parts = BaseMerger(self._open_base(old), new_rows, end, self._choice, self._writer).write()
            yield SortedRange(key=key, low=start, parts=[old] if parts is None else parts, is_kept=parts is None)

    def row_groups(self) -> Iterator[Run]:
        for run, most_rows in self._sorted_windows():
            yield from map(self._choice.note, run.row_groups(most_rows))
            del run

    def _open_base(self, part: Part) -> WorkFile:
        return self._inputs.base_part(self._range.dataset, part.path)

    def _first_key(self, part: Part) -> SortKey:
        return Run(self._table, with_ordinal_ids(self._open_base(part).read(0, self._table.order)[:1])).key(0)

    def _sorted_windows(self) -> Iterator[tuple[Run, int]]:
        for batches in self._windows():
            if batches:
                yield self._sorted(batches), self._row_group_rows()

    def _sorted(self, batches: list[pa.RecordBatch]) -> Run:
        run = sort_rows(self._table, batches)
        if isinstance(self._table.made_from, MentionedRows):
            run, repeats = run.first_of_each_id()
            self._choice.withheld.add(repeats)
        if len(run.within(self._range.low, self._range.high).rows) < len(run.rows):
            raise DamageError(f"the rows of {self._range.dataset} are out of order", "finalise")
        return run

    def _windows(self) -> Iterable[list[pa.RecordBatch]]:
        if self._range.memory <= spill.WINDOW_BYTES:
            return [[run.rows for run in self._runs()]]
        keys = ((Run(self._table, rows), piece.span) for _, piece, rows in self._read(self._table.order))
        cuts = spill.window_cuts(self._range, keys)
        return spill.spill_into_windows(self._runs(), cuts, self._writer.folder)

    def _runs(self) -> Iterator[Run]:
        """Yields the rows to publish, a row group's worth at a time."""
        for source, _, rows in self._read():
            self._rows_read += len(rows)
            self._memory_read += rows.get_total_buffer_size()
            run = Run(self._table, with_key(self._table, self._range.key, rows))
            run = run.within(self._range.low, self._range.high)
            run = self._choice.from_other_table(run) if source.group == BASE else self._choice.from_source(run)
            if len(run.rows):
                yield run

    def _read(self, columns: tuple[str, ...] | None = None) -> Iterator[tuple[RangeInput, Slice, pa.RecordBatch]]:
        for source in self._range.inputs:
            if source.group == BASE:
                file = self._inputs.base_part(source.dataset, source.path)
                names = columns or tuple(name for name in self._table.column_names if name != self._table.key)
                for number in range(file.row_groups):
                    yield source, source.slices[0], with_ordinal_ids(file.read(number, names))
            else:
                reader = self._inputs.group_file(source.dataset, source.group, source.path)
                yield from ((source, piece, reader.read(piece, columns)) for piece in source.slices)

    def _row_group_rows(self) -> int:
        rows = max([self._rows_read, *(part.rows for part in self._range.base)])
        # A part ends between row groups, so a small part needs small row groups.
        row_bytes = self._memory_read / self._rows_read * self._range.bytes / self._range.memory
        return max(int(min(row_group_rows(self._table, rows), self._writer.part_bytes / 4 / row_bytes)), 1)
