"""An ordinal is an id as an integer. Ordinals sort as the ids do as strings, but several times faster.

An ordinal is the letter, then the digits padded on the right, then the number of digits. A lexeme's id may have fewer
digits, which leaves room after its ordinal for those of its forms and senses: L7 < L7-F1 < L7-F10 < L7-S1 < L70.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.kinds import LEXEME, LEXEME_LETTER
from wikidata_parquet.format.strings import string_buffers

Ordinals = NDArray[np.int64]

_DIGITS, _LEXEME_DIGITS, _SUB_ENTITY_DIGITS = 15, 9, 5
_POWERS = 10 ** np.arange(_DIGITS + 1)
PER_LETTER = 16 * 10**_DIGITS
_PER_LEXEME = PER_LETTER // (10 * 10**_LEXEME_DIGITS)
_PER_SUB_ENTITY_KIND = _SUB_ENTITY_DIGITS * 10**_SUB_ENTITY_DIGITS
_FIRST_LEXEME = ord(LEXEME_LETTER) * PER_LETTER
_SUB_ENTITY_LETTERS = sorted(sub_entity.letter for sub_entity in LEXEME.sub_entities)

ENTITY_ID = rf"(?:[A-KM-Z][1-9][0-9]{{0,{_DIGITS - 1}}}|{LEXEME_LETTER}[1-9][0-9]{{0,{_LEXEME_DIGITS - 1}}})"
SUB_ENTITY_NUMBER = rf"[1-9][0-9]{{0,{_SUB_ENTITY_DIGITS - 1}}}"


def is_entity_id(ids: pa.Array) -> pa.Array:
    return pc.match_substring_regex(ids, f"^{ENTITY_ID}$").fill_null(False)


def is_of_lexeme(ordinals: Ordinals) -> NDArray[np.bool_]:
    """Returns, for each ordinal, whether it is that of a lexeme, a form or a sense."""
    return np.asarray((ordinals >= _FIRST_LEXEME) & (ordinals < _FIRST_LEXEME + PER_LETTER))


def owners(ordinals: Ordinals) -> Ordinals:
    """Returns the ordinals with that of its lexeme in place of each form's and sense's."""
    is_lexeme = is_of_lexeme(ordinals)
    return np.where(is_lexeme, ordinals - ordinals % _PER_LEXEME, ordinals) if is_lexeme.any() else ordinals


def id_numbers(ordinals: Ordinals) -> Ordinals:
    """Returns the number in each entity's id, such as 42 for Q42. Wikidata gives them out in ascending order."""
    is_lexeme = is_of_lexeme(ordinals)
    within_letter = ordinals % PER_LETTER
    padded, digits = np.divmod(
        np.where(is_lexeme, within_letter // _PER_LEXEME, within_letter), np.where(is_lexeme, 10, 16)
    )
    return np.asarray(padded // _POWERS[np.where(is_lexeme, _LEXEME_DIGITS, _DIGITS) - digits])


def ordinals(ids: pa.Array) -> Ordinals:
    """Returns the ordinal of each id, unless they are ordinals already. Each must be well formed."""
    if ids.type == pa.int64() or not len(ids):
        return np.asarray(ids, np.int64)
    offsets, text = string_buffers(ids)
    letters = text[offsets[:-1]].astype(np.int64)
    is_lexeme = letters == ord(LEXEME_LETTER)
    if is_lexeme.all():
        return _lexeme_ordinals(ids)
    if is_lexeme.any():
        result = np.empty(len(ids), np.int64)
        for some in (is_lexeme, ~is_lexeme):
            result[some] = ordinals(ids.filter(some))
        return result
    padded, digits = _padded_numbers(ids, _DIGITS)
    return np.asarray(letters * PER_LETTER + padded * 16 + digits)


def _padded_numbers(words: pa.Array, width: int) -> tuple[Ordinals, Ordinals]:
    """Returns the number after each word's letter, padded on the right to `width` digits, and how many it had."""
    digits = np.diff(string_buffers(words)[0]).astype(np.int64) - 1
    numbers = pc.binary_slice(words.view(pa.binary()), 1, 1 + width).cast(pa.int64()).to_numpy()
    return numbers * _POWERS[width - digits], digits


def _lexeme_ordinals(ids: pa.Array) -> Ordinals:
    split = pc.split_pattern(ids, "-")
    starts = np.asarray(split.offsets)
    padded, digits = _padded_numbers(split.values.take(starts[:-1]), _LEXEME_DIGITS)
    result: Ordinals = _FIRST_LEXEME + (padded * 10 + digits) * _PER_LEXEME
    is_sub_entity = np.diff(starts) > 1
    if is_sub_entity.any():
        ends = split.values.take(starts[:-1][is_sub_entity] + 1)
        offsets, text = string_buffers(ends)
        kinds = np.searchsorted(list(map(ord, _SUB_ENTITY_LETTERS)), text[offsets[:-1]])
        padded, digits = _padded_numbers(ends, _SUB_ENTITY_DIGITS)
        result[is_sub_entity] += kinds * _PER_SUB_ENTITY_KIND + padded * _SUB_ENTITY_DIGITS + digits - 1
    return result


def entity_ids(ordinals: Ordinals) -> pa.Array:
    """Returns the id of each ordinal."""
    is_lexeme = is_of_lexeme(ordinals)
    if not is_lexeme.any():
        letters, padded = np.divmod(ordinals >> 4, 10**_DIGITS)
        return _words(letters, padded, ordinals & 15, _DIGITS)
    if is_lexeme.all():
        return _lexeme_ids(ordinals)
    both = pa.concat_arrays([entity_ids(ordinals[~is_lexeme]), entity_ids(ordinals[is_lexeme])])
    return both.take(is_lexeme.argsort(kind="stable").argsort())


def _words(letters: Ordinals | int, padded: Ordinals, digits: Ordinals, width: int) -> pa.Array:
    """Undoes `_padded_numbers`. Each word is first written as a number with a leading 1, which its letter replaces."""
    numbers = (padded + 10**width) // _POWERS.take(width - digits)
    offsets, text = string_buffers(pa.array(numbers).cast(pa.string()))
    text = text.copy()
    text[offsets[:-1]] = letters
    return pa.StringArray.from_buffers(len(padded), pa.py_buffer(offsets), pa.py_buffer(text))


def _lexeme_ids(ordinals: Ordinals) -> pa.Array:
    lexemes, sub_entities = np.divmod(ordinals - _FIRST_LEXEME, _PER_LEXEME)
    ids = _words(ord(LEXEME_LETTER), *np.divmod(lexemes, 10), _LEXEME_DIGITS)
    if not sub_entities.any():
        return ids
    kinds, numbers = np.divmod(sub_entities, _PER_SUB_ENTITY_KIND)
    padded, more_digits = np.divmod(numbers, _SUB_ENTITY_DIGITS)
    ends = _words(np.array(list(map(ord, _SUB_ENTITY_LETTERS)))[kinds], padded, more_digits + 1, _SUB_ENTITY_DIGITS)
    return pc.if_else(sub_entities > 0, pc.binary_join_element_wise(ids, ends, "-"), ids)


def entity_id(ordinal: int) -> str:
    """Like `entity_ids` for one ordinal, and far faster for an item's."""
    letter, rest = divmod(ordinal, PER_LETTER)
    if chr(letter) == LEXEME_LETTER:
        return str(_lexeme_ids(np.array([ordinal]))[0].as_py())
    padded, digits = divmod(rest, 16)
    return chr(letter) + str(padded)[:digits]
