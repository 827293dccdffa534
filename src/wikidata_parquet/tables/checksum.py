"""A checksum of rows that does not depend on their order, nor on how they are cut into batches.

It sums the content of each leaf column, and ties each row's `value` or `title` to its id. That is cheap enough to
follow every row through the steps that decode and encode again. Between steps, files are known by their hashes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.tables.ids import Ordinals
from wikidata_parquet.tables.strings import string_buffers

_ODD = 0x9E3779B97F4A7C15
_TIED_TO_ID = ("value", "title")


def checksum(rows: pa.RecordBatch, ordinals: Ordinals) -> int:
    weights = ordinals.view(np.uint64) * np.uint64(_ODD)
    weights ^= weights >> np.uint64(29)
    total = int(weights.sum())
    for name, column in zip(rows.schema.names[1:], rows.columns[1:], strict=True):
        total = total * _ODD + (_weighted(column, weights) if name in _TIED_TO_ID else _content(column))
    return total % 2**64


def _weighted(strings: pa.Array, weights: NDArray[np.uint64]) -> int:
    offsets, text = string_buffers(strings.fill_null("") if strings.null_count else strings)
    lengths = offsets[1:] - offsets[:-1]
    filled = lengths > 0
    sums = np.add.reduceat(text[: offsets[-1]], offsets[:-1][filled], dtype=np.uint8)
    return int(weights[filled] @ (lengths[filled].astype(np.uint64) << 8 | sums)) + int(strings.null_count)


def _content(array: pa.Array) -> int:
    array = array.drop_null() if array.null_count else array
    if not len(array):
        return 0
    if array.type in (pa.string(), pa.binary()):
        offsets, text = string_buffers(array)
        total = pc.sum(pa.array(text[offsets[0] : offsets[-1]], pa.uint8())).as_py() or 0
    elif pa.types.is_dictionary(array.type):
        sums = np.array(list(map(sum, array.dictionary.view(pa.binary()).to_pylist())))
        total = int(np.bincount(array.indices, minlength=len(sums)) @ sums)
    elif pa.types.is_struct(array.type):
        total = 0
        for child in array.flatten():
            total = total * _ODD + _content(child)
    elif pa.types.is_list(array.type):
        total = _content(array.flatten())
    elif pa.types.is_boolean(array.type):
        total = array.true_count
    else:
        total = pc.sum(array.view(pa.int64()) if array.type.bit_width == 64 else array).as_py()
    return (total * _ODD + len(array)) % 2**64
