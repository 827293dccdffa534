"""Merges new rows into one part of a base, a row group at a time.

The base's rows are sorted already, and stay in their published form. Here a run has the ordinals as its first column,
and then all the published columns.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.ids import ordinals
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.format.schemas import schema
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.records import SortKey
from wikidata_parquet.sorting.row_filter import RowFilter
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS, Run
from wikidata_parquet.sorting.work_form import to_published

# A row group may grow this much beyond the limits of a new one before it is split. Published rows take more bytes, too.
_MORE_ROWS, _MORE_BYTES = 2, 8
# Joining slices beats taking rows one by one if the slices are longer than this.
_SLICE_ROWS = 100


class NewRows:
    """Hands out a range's new rows, in their order and work form, to one of the base's parts after another."""

    def __init__(self, windows: Iterator[tuple[Run, int]]) -> None:
        """Each window comes with the most rows that a row group holds."""
        self._windows = windows
        self._window = next(windows, None)

    def before(self, high: SortKey | None) -> Iterator[Run]:
        while self._window:
            run, most_rows = self._window
            stop = run.position(high)
            yield from run.slice(0, stop).row_groups(_MORE_ROWS * most_rows)
            if stop < len(run.rows):
                self._window = run.slice(stop, len(run.rows)), most_rows
                return
            del run
            self._window = None  # it must go before the next is read
            self._window = next(self._windows, None)


class BaseMerger:
    def __init__(
        self, file: WorkFile, new_rows: NewRows, high: SortKey | None, choice: RowFilter, writer: PartWriter
    ) -> None:
        """The part in `file` takes the new rows that sort before `high`."""
        self._file, self._new_rows, self._high, self._choice, self._writer = file, new_rows, high, choice, writer
        self._table = choice.table
        self._expected_rows = 0

    def write(self) -> list[Part] | None:
        """Returns the parts that replace the base's, or None, with nothing written, if that needs no change."""
        merged, unchanged = self._merged(), 0
        most_rows = _MORE_ROWS * (self._table.row_group_rows or ROW_GROUP_ROWS)
        for run, is_changed in merged:
            if is_changed:
                runs = chain(self._first_rows(unchanged), [run], (later for later, _ in merged))
                del run
                groups = (one for whole in runs for one in whole.row_groups(most_rows, _MORE_BYTES))
                parts = list(self._writer.write_published(groups))
                if sum(part.rows for part in parts) != self._expected_rows:
                    raise DamageError(f"the base's rows of {self._table.name} do not add up", "finalise")
                return parts
            unchanged += len(run.rows)
        return None

    def _read(self, number: int) -> Run:
        return with_ordinals(Run(self._table, self._file.read(number)))

    def _first_rows(self, count: int) -> Iterator[Run]:
        for number in range(self._file.row_groups):
            if count <= 0:
                return
            run = self._read(number).slice(0, count)
            count -= len(run.rows)
            yield run

    def _merged(self) -> Iterator[tuple[Run, bool]]:
        """Yields the final rows, and whether they differ from those of the base that they stand for."""
        for number in range(self._file.row_groups):
            old = self._read(number)
            *leading, last_id = old.key(-1)
            is_last = number + 1 == self._file.row_groups
            pieces = self._new_rows.before(self._high if is_last else (*leading, int(last_id) + 1))
            for new, following in pairwise(chain([next(pieces, None)], pieces, [None])):
                stop = old.position(following.key(0) if following else None)
                run, is_changed = self._merge(old.slice(0, stop), self._published(new, old) if new else old.slice(0, 0))
                old = old.slice(stop, len(old.rows))
                yield self._choice.note(run), is_changed

    def _published(self, new: Run, like: Run) -> Run:
        rows = to_published(self._table, new.rows).cast(like.rows.schema.remove(0))
        self._writer.merged.add(rows)
        return Run(self._table, rows.add_column(0, like.rows.schema.field(0), new.rows.column(0)))

    def _merge(self, before: Run, new: Run) -> tuple[Run, bool]:
        old, is_dropped = self._choice.from_base(before)
        kept = np.flatnonzero(~is_dropped)
        self._expected_rows += len(kept) + len(new.rows)
        if len(kept) + len(new.rows) == len(old.rows) and _are_same(old, is_dropped, new):
            return old, old.rows is not before.rows
        order = np.insert(kept, kept.searchsorted(old.positions(new)), len(old.rows) + np.arange(len(new.rows)))
        return Run(self._table, _take(pa.concat_batches([old.rows, new.rows]), order)), True


def with_ordinals(published: Run) -> Run:
    return Run(published.table, published.rows.add_column(0, "ordinal", pa.array(ordinals(published.rows["id"]))))


def _are_same(old: Run, is_dropped: NDArray[np.bool_], new: Run) -> bool:
    """Returns whether the new rows are just those that are dropped, as when an edit has left the labels alone."""
    if not np.array_equal(old.ids[is_dropped], new.ids):
        return False
    if not len(new.rows):
        return True
    one, other = (rows.remove_column(0).cast(schema(old.table)) for rows in (old.rows.filter(is_dropped), new.rows))
    return bool(one.equals(other))


def _take(rows: pa.RecordBatch, order: NDArray[np.int64]) -> pa.RecordBatch:
    starts = np.flatnonzero(np.diff(order, prepend=-2) != 1)
    if len(starts) * _SLICE_ROWS >= len(order):
        return rows.take(order)
    lengths = np.diff(starts, append=len(order))
    return pa.concat_batches(list(map(rows.slice, order[starts].tolist(), lengths.tolist())))
