"""A checksum of rows that does not depend on their order, nor on how they are cut into batches.

It sums each leaf column's bytes, and ties each row's flat columns to its id. It is cheap enough to follow every row
through the steps that decode and encode again. Between steps, files are known by their hashes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.tables.ids import Ordinals

_ODD = 0x9E3779B97F4A7C15


def checksum(rows: pa.RecordBatch, ordinals: Ordinals) -> int:
    weights = ordinals.view(np.uint64) * np.uint64(_ODD)
    weights ^= weights >> np.uint64(29)
    total = int(weights.sum())
    for column in rows.columns[1:]:
        total = total * _ODD + _content(column)
        if column.type == pa.string() and not column.null_count:
            total += int(weights @ _lengths(column))
        elif column.type == pa.string():
            total += int(weights @ (_lengths(column) * np.asarray(column.is_valid())))
    return total % 2**64


def _content(array: pa.Array) -> int:
    array = array.drop_null() if array.null_count else array
    if not len(array):
        return 0
    if pa.types.is_struct(array.type):
        total = 0
        for child in array.flatten():
            total = total * _ODD + _content(child)
    elif pa.types.is_list(array.type):
        total = _content(array.flatten())
    elif pa.types.is_string(array.type):
        offsets = _offsets(array)
        text = pa.Array.from_buffers(pa.uint8(), offsets[-1] - offsets[0], [None, array.buffers()[2]], 0, offsets[0])
        total = pc.sum(text).as_py() or 0
    elif pa.types.is_boolean(array.type):
        total = array.true_count
    else:
        total = pc.sum(array.view(pa.int64()) if array.type.bit_width == 64 else array).as_py()
    return (total * _ODD + len(array)) % 2**64


def _offsets(strings: pa.Array) -> np.typing.NDArray[np.int32]:
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def _lengths(strings: pa.Array) -> np.typing.NDArray[np.uint64]:
    return np.diff(_offsets(strings)).astype(np.uint64)
