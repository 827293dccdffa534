"""A run is a batch of rows in their table's order. This module sorts rows, and cuts runs into row groups."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.ids import PER_LETTER, Ordinals
from wikidata_parquet.format.repeated_references import bytes_in_full
from wikidata_parquet.sorting.records import SortKey, Span

# A look-up decodes a whole row group, and a footer grows with their number. The bytes are those in memory.
ROW_GROUP_BYTES = 14_000_000
ROW_GROUP_ROWS = 131_072
# Fewer rows are not worth a row group of their own, which costs as much time as a thousand rows.
SMALL_ROWS = 4096
SCATTERED_ROWS = 32_768


def row_group_bytes(table: Table) -> int:
    return ROW_GROUP_BYTES * table.row_group_bytes_factor


def row_group_rows(table: Table, rows_of_key: int) -> int:
    """A look-up decodes a footer and a row group in each of many keys, so both grow with the root of the rows."""
    return table.row_group_rows or int(min(max(32 * rows_of_key**0.5, SMALL_ROWS), ROW_GROUP_ROWS))


def sort_key(leading_values: Iterable[str | None], ordinal: int) -> SortKey:
    return (*(word for text in leading_values for word in (int(text is None), text or "")), ordinal)


class Run(NamedTuple):
    table: Table
    rows: pa.RecordBatch

    @property
    def ids(self) -> Ordinals:
        return np.asarray(self.rows.column(0))

    def key(self, index: int) -> SortKey:
        return sort_key(self.leading_values(index), self.rows.column(0)[index].as_py())

    def leading_values(self, index: int) -> list[str | None]:
        """Returns a row's values in the columns that order the table before `id`."""
        return [self.rows[name][index].as_py() for name in self.table.order[:-1]]

    def position(self, key: SortKey | None) -> int:
        """Returns the number of rows that sort before a key. None sorts after all."""
        if key is None or not len(self.rows) or self.key(-1) < key:
            return len(self.rows)
        return 0 if key <= self.key(0) else bisect_left(range(len(self.rows)), key, key=self.key)

    def positions(self, other: "Run") -> NDArray[np.int64]:
        """Like `position`, for the keys of all rows of another run. It is one binary search for all of them."""
        if self.table.order == ("id",) or not len(other.rows):
            return self.ids.searchsorted(other.ids)
        low, high = np.zeros(len(other.rows), np.int64), np.full(len(other.rows), len(self.rows))
        for _ in range(len(self.rows).bit_length()):
            middle = (low + high) // 2
            probes = middle.clip(max=len(self.rows) - 1)
            is_before = pa.array(self.ids[probes] < other.ids)
            for name in reversed(self.table.order[:-1]):
                left, right = self.rows[name].take(probes), other.rows[name]
                is_equal = pc.coalesce(pc.equal(left, right), pc.and_(left.is_null(), right.is_null()))
                is_before = pc.if_else(is_equal, is_before, pc.coalesce(pc.less(left, right), left.is_valid()))
            goes_up = np.asarray(is_before) & (middle < high)
            low, high = np.where(goes_up, middle + 1, low), np.where(goes_up, high, middle)
        return low

    def slice(self, start: int, stop: int) -> "Run":
        return Run(self.table, self.rows.slice(start, stop - start))

    def within(self, low: SortKey, high: SortKey | None) -> "Run":
        return self.slice(self.position(low), self.position(high)) if low or high else self

    def split(self, is_dropped: NDArray[np.bool_]) -> tuple["Run", pa.RecordBatch]:
        """Returns the run without some rows, and those rows."""
        if not is_dropped.any():
            return self, self.rows[:0]
        if is_dropped.all():
            return self.slice(0, 0), self.rows
        return Run(self.table, self.rows.filter(~is_dropped)), self.rows.filter(is_dropped)

    def first_of_each_id(self) -> tuple["Run", pa.RecordBatch]:
        """Returns the first row of each id, and the other rows."""
        return self.split(np.diff(self.ids, prepend=0) == 0)

    def span(self) -> Span:
        return Span(self.key(0), self.key(-1), len(self.rows), self.rows.nbytes)

    def row_groups(self, most_rows: int = ROW_GROUP_ROWS, times_the_bytes: int = 1) -> Iterator["Run"]:
        """Cuts the run into about equal pieces. Rows with the same sort key, such as an entity's, stay together."""
        count, most_bytes = len(self.rows), row_group_bytes(self.table) * times_the_bytes
        pieces = max(-(-count // most_rows), -(-bytes_in_full(self.rows) // most_bytes)) if count else 0
        if pieces == 1:
            return iter([self])
        starts = {self.position(self.key(count * piece // pieces)) for piece in range(1, pieces)}
        return (self.slice(start, stop) for start, stop in pairwise(sorted({0, *starts, count})))

    def work_row_groups(self) -> Iterator["Run"]:
        """Like `row_groups`, but each group covers a narrow range of keys, so that few tasks need to read it."""
        if self.table.order != ("id",):
            # A dump is nearly in id order, but in any other order each chunk has rows of every range.
            yield from self.row_groups(SCATTERED_ROWS)
            return
        # P and Q ids never share a group: a dump has its few properties scattered among the items.
        ids = self.ids
        for letter in range(ids[0] // PER_LETTER, ids[-1] // PER_LETTER + 1):
            of_letter = self.within((letter * PER_LETTER,), ((letter + 1) * PER_LETTER,))
            for run in of_letter._apart_from_strays():
                yield from run.row_groups()

    def _apart_from_strays(self) -> list["Run"]:
        """Cuts off the few ids that lie far below or above the rest. They would make a large row group span all ids."""
        ids, count = self.ids, len(self.rows)
        if count < SMALL_ROWS:
            return [self]
        low, high = int(ids[count // 20]), int(ids[-1 - count // 20])
        reach = high - low
        cuts = ids.searchsorted([low - reach, high + reach + 1]).tolist()
        return [self.slice(start, stop) for start, stop in pairwise([0, *cuts, count])]


def joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Returns the rows as one batch. Empties `batches`, so that their memory is freed early."""
    rows = batches[0] if len(batches) == 1 else pa.concat_batches(batches)
    batches.clear()
    return rows


def sort_rows(table: Table, batches: list[pa.RecordBatch]) -> Run:
    """Sorts rows, keeping the order of those that tie. Empties `batches`."""
    rows = joined(batches)
    ids = np.asarray(rows.column(0))
    if table.order == ("id",) and (ids[1:] >= ids[:-1]).all():
        return Run(table, rows)
    order = ids.argsort(kind="stable")
    for name in reversed(table.order[:-1]):
        order = _stable_order(_ranks(rows[name]), order)
    return Run(table, rows.take(order))


def _ranks(texts: pa.Array) -> NDArray[np.int64]:
    """Returns numbers that sort as the texts do, with nulls last. Each distinct text is sorted once."""
    encoded = texts.dictionary_encode()
    return np.asarray(
        pc.rank(encoded.dictionary).take(encoded.indices).fill_null(len(texts) + len(encoded.dictionary)), np.int64
    )


def _stable_order(ranks: NDArray[np.int64], order: NDArray[np.int64]) -> NDArray[np.int64]:
    """Reorders `order` by rank. Sorting each rank with its place in one integer is faster than a stable sort."""
    combined = ranks.take(order) << 32 | np.arange(len(order))
    combined.sort()
    return order.take(combined & 0xFFFFFFFF)
