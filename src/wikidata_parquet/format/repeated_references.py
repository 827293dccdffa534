"""Most statements have the same references as the one before. So the column `refs` has three forms:

in full       a list in each row, as it is published
shared        an Arrow dictionary, whose lists can each serve many rows; work on it is done once for each list
null repeats  null where a row repeats the last references of its entity; unlike a dictionary of lists, this can be
              joined to other rows and stored in a work file, so long as each entity's rows stay together
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

REFS = "refs"


def with_null_repeats(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Replaces each repeat in shared references by null. Other rows are returned as they are."""
    if not _is_shared(rows):
        return rows
    lists, numbers = rows[REFS].dictionary, np.asarray(rows[REFS].indices)
    filled = np.flatnonzero(np.diff(lists.offsets)[numbers])
    is_repeat = (np.diff(numbers[filled]) == 0) & (np.diff(np.asarray(rows["id"])[filled]) == 0)
    is_null = np.zeros(len(rows), bool)
    is_null[filled[1:][is_repeat]] = True
    return _with_column(rows, lists.take(pa.array(numbers, mask=is_null)))


def shared(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Turns null repeats into shared references, without copying any. Other rows are returned as they are."""
    if not _has_null_repeats(rows):
        return rows
    refs, places = rows[REFS], np.arange(len(rows), dtype=np.int32)
    last_filled = np.maximum.accumulate(np.where(np.diff(refs.offsets), places, 0))
    numbers = np.where(refs.is_null(), last_filled, places)
    lists = pa.ListArray.from_arrays(refs.offsets, refs.values, refs.type)  # each null becomes an empty list
    return _with_column(rows, pa.DictionaryArray.from_arrays(numbers, lists))


def in_full(rows: pa.RecordBatch) -> pa.RecordBatch:
    rows = shared(rows)
    return _with_column(rows, rows[REFS].dictionary_decode()) if _is_shared(rows) else rows


def bytes_in_full(rows: pa.RecordBatch) -> int:
    """Estimates the size of `in_full(rows)`, taking all snaks of references to be of one size."""
    size = rows.nbytes
    if _has_null_repeats(rows):
        snaks, uses = reference_snaks(rows)
        size += snaks.nbytes * int(uses.sum() - len(snaks)) // max(len(snaks), 1)
    return int(size)


def reference_snaks(rows: pa.RecordBatch) -> tuple[pa.StructArray, NDArray[np.int64]]:
    """Returns the snaks that are stored in the references of some rows, and how many rows use each."""
    rows = shared(rows)
    lists = rows[REFS].dictionary if _is_shared(rows) else rows[REFS]
    uses = np.bincount(rows[REFS].indices, minlength=len(lists)) if _is_shared(rows) else np.ones(len(lists), np.int64)
    snaks = lists.flatten().field("snaks")
    return snaks.flatten(), uses.repeat(np.diff(lists.offsets)).repeat(np.diff(snaks.offsets))


def _has_null_repeats(rows: pa.RecordBatch) -> bool:
    return REFS in rows.schema.names and rows[REFS].null_count > 0


def _is_shared(rows: pa.RecordBatch) -> bool:
    return REFS in rows.schema.names and pa.types.is_dictionary(rows.schema.field(REFS).type)


def _with_column(rows: pa.RecordBatch, refs: pa.Array) -> pa.RecordBatch:
    return rows.set_column(rows.schema.get_field_index(REFS), REFS, refs)
