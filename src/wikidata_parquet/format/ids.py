"""An ordinal is an entity's id as an integer. Ordinals sort as the ids do as strings, but several times faster."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.strings import string_buffers

Ordinals = NDArray[np.int64]

_DIGITS = 15
ENTITY_ID = rf"[A-Z][1-9][0-9]{{0,{_DIGITS - 1}}}"
_PADDING = 10 ** np.arange(_DIGITS, -1, -1)
# An ordinal is the letter, then the digits padded on the right, then the number of digits.
PER_LETTER = 16 * 10**_DIGITS


def is_entity_id(ids: pa.Array) -> pa.Array:
    return pc.match_substring_regex(ids, f"^{ENTITY_ID}$").fill_null(False)


def ordinals(ids: pa.Array) -> Ordinals:
    """Returns the ordinal of each id, unless they are ordinals already. All must pass `is_entity_id`."""
    if ids.type == pa.int64() or not len(ids):
        return np.asarray(ids, np.int64)
    offsets, text = string_buffers(ids)
    letters = text[offsets[:-1]].astype(np.int64)
    digits = offsets[1:] - offsets[:-1] - 1
    numbers = pc.binary_slice(ids.view(pa.binary()), 1, 1 + _DIGITS).cast(pa.int64()).to_numpy()
    result: Ordinals = letters * PER_LETTER + numbers * _PADDING[digits] * 16 + digits
    return result


def entity_ids(ordinals: Ordinals) -> pa.Array:
    """Returns the ids. Each is first written as a number with a leading 1, which its letter then replaces."""
    letters, padded = np.divmod(ordinals >> 4, 10**_DIGITS)
    numbers = (padded + 10**_DIGITS) // _PADDING.take(ordinals & 15)
    offsets, text = string_buffers(pa.array(numbers).cast(pa.string()))
    text = text.copy()
    text[offsets[:-1]] = letters
    return pa.StringArray.from_buffers(len(ordinals), pa.py_buffer(offsets), pa.py_buffer(text))


def entity_id(ordinal: int) -> str:
    letter, rest = divmod(ordinal, PER_LETTER)
    padded, digits = divmod(rest, 16)
    return chr(letter) + str(padded)[:digits]
