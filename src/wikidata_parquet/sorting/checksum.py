"""A checksum of rows that depends neither on their order nor on how they are cut into batches.

Each row is hashed as a whole, with its id and everything nested in it, and the hashes are added up. So a row that is
dropped, duplicated or changed shows, and so does a value that has moved to another row.

Text is hashed by Polars. Its function may differ between versions of Polars, so a checksum is never published.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from wikidata_parquet.format.repeated_references import in_full, shared
from wikidata_parquet.sorting.records import BATCH_COLUMN, Tally

Hashes: TypeAlias = Any  # a NumPy array of uint64; NumPy's own types lose track in arithmetic

_ODD = np.uint64(0x9E3779B97F4A7C15)
_SMALL_ROWS, _GATHERED_BATCHES = 4096, 64


def tally(rows: pa.RecordBatch) -> Tally:
    return Tally(len(rows), int(row_hashes(rows).sum())) if len(rows) else Tally()


def row_hashes(rows: pa.RecordBatch) -> Hashes:
    rows = shared(rows)
    return _hash_records(rows.columns[:-1] if rows.column_names[-1] == BATCH_COLUMN else rows.columns)


class RunningTally:
    """Tallies batches as they come. Small ones are gathered first, because a batch costs as much as 2,000 rows."""

    def __init__(self, prepare: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda rows: rows) -> None:
        self._prepare = prepare
        self._gathered: list[pa.RecordBatch] = []
        self._total = Tally()

    def add(self, rows: pa.RecordBatch) -> None:
        if len(rows) >= _SMALL_ROWS:
            self._total += tally(self._prepare(rows))
        elif len(rows):
            # This is a copy, so that a slice does not hold its whole batch.
            self._gathered.append(pa.concat_batches([in_full(rows)]))
            if len(self._gathered) == _GATHERED_BATCHES:
                self.total()

    def total(self) -> Tally:
        if self._gathered:
            self._total += tally(self._prepare(pa.concat_batches(self._gathered)))
            self._gathered = []
        return self._total


def _hash_records(columns: list[pa.Array]) -> Hashes:
    """Without the last hash, the sum over rows would be the same when two rows swap a value."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if column.null_count < len(column):
            hashes += _hash_values(column)
        hashes *= _ODD  # so that the order of the columns counts
    return _mixed(hashes)


def _hash_values(array: pa.Array) -> Hashes:
    """Returns a hash for each value, and 0 for each null."""
    if pa.types.is_dictionary(array.type):
        by_index = np.append(_hash_values(array.dictionary), np.uint64(0))
        return by_index.take(array.indices.fill_null(-1) if array.null_count else array.indices)
    if array.null_count:
        hashes = np.zeros(len(array), np.uint64)
        hashes[np.asarray(array.is_valid())] = _hash_values(array.drop_null())
        return hashes
    if not len(array):
        return np.zeros(0, np.uint64)
    if pa.types.is_struct(array.type):
        return _hash_records(array.flatten())
    if pa.types.is_list(array.type):
        return _hash_lists(array)
    if pa.types.is_integer(array.type):
        return _mixed(np.asarray(array).astype(np.uint64) + _ODD)  # so that 0 differs from null

    import polars as pl  # many jobs import this module and hash nothing

    return pl.Series(array).hash().to_numpy() + _ODD


def _hash_lists(lists: pa.ListArray) -> Hashes:
    offsets = np.asarray(lists.offsets) - lists.offsets[0].as_py()
    places = np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.zeros(offsets[-1] + 1, np.uint64)
    np.cumsum(_mixed(_hash_values(lists.flatten()) + places.view(np.uint32)), out=sums[1:])
    return np.diff(sums.take(offsets)) + _ODD


def _mixed(numbers: Hashes) -> Hashes:
    """Hashes integers in place, by multiply and xorshift. A call to Polars would cost as much as 30,000 of them."""
    for _ in range(2):
        numbers ^= numbers >> 32
        numbers *= _ODD
    numbers ^= numbers >> 32
    return numbers
