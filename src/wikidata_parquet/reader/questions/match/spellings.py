"""The names that a cell can stand for, and how close a stored name comes to one of them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from os.path import commonprefix

import polars as pl

from wikidata_parquet.format.folding import fold
from wikidata_parquet.reader.questions.match import points

_SHORTEST_SURE = 6  # Most shorter names are one letter away from another name.
_MOST_WORDS = 6
_FIRST_NON_LETTER_SCRIPT = 0x2000  # From here on, a character is a symbol, a syllable or a word.

_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv)\.?")
_ROMAN_NUMERAL = re.compile(r"(?i)x{0,3}(ix|iv|v?i{0,3})")
_BRACKETS = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_RUN_OF_INITIALS = re.compile(r"\b[A-Z]{2,3}\b")

_SPELLINGS = pl.Schema({"typed": pl.String(), "text": pl.String(), "penalty": pl.Int32()})


def spellings_of(names: pl.Series) -> pl.DataFrame:
    """Returns `typed`, `folded`, `plain` and `penalty`, which is 0 or less, for each way of reading each name."""
    readings = [(name, *reading) for name in names.drop_nulls().unique() for reading in _readings(name.strip())]
    rows = pl.DataFrame(readings, _SPELLINGS, orient="row")
    rows = rows.with_columns(folded=fold(rows["text"])).group_by("typed", "folded").agg(pl.max("penalty"))
    return rows.with_columns(plain=without_dots(rows["folded"]))


def without_dots(folded: pl.Series) -> pl.Series:
    """Returns folded names with a space for their full stops and commas."""
    return folded.str.replace_many([".", ","], [" ", " "]).str.replace_all(" {2,}", " ").str.strip_chars(" ")


def _readings(name: str) -> Iterator[tuple[str, int]]:
    yield name, 0
    penalty = 0
    if (bare := _BRACKETS.sub("", name)) and bare != name:
        name, penalty = bare, points.WITHOUT_BRACKETS
    for text in {name, name if name.isupper() else _RUN_OF_INITIALS.sub(_as_initials, name)}:
        yield text, penalty
        yield from ((reordered, penalty + more) for reordered, more in _given_name_first(text))


def _as_initials(capitals: re.Match[str]) -> str:
    return capitals[0] if _ROMAN_NUMERAL.fullmatch(capitals[0]) else " ".join(capitals[0])


def _given_name_first(name: str) -> Iterator[tuple[str, int]]:
    """Reads "Adams, Douglas", "King, Martin Luther, Jr.", "Adams D." and "ADAMS Douglas"."""
    parts = [part.strip() for part in name.split(",") if part.strip()]
    suffixes = [part for part in parts[1:] if _SUFFIX.fullmatch(part)]
    if len(others := [part for part in parts if part not in suffixes]) == 2:
        yield " ".join([others[1], others[0], *suffixes]), 0
    elif len(parts) == 1 and 1 < len(words := name.split()) <= _MOST_WORDS:
        for cut in range(1, len(words)):
            family, given = " ".join(words[:cut]), " ".join(words[cut:])
            are_initials = all(len(word) == 1 for word in re.findall(r"\w+", given)) and len(words[cut - 1]) > 2
            if are_initials or (family.isupper() and not words[cut].isupper() and "." not in family):
                yield f"{given} {family}", 0
            elif cut == 1:
                yield f"{given} {family}", points.OTHER_WORD_ORDER


def typo(typed: str, name: str) -> tuple[int, str] | None:
    """Judges two plain names that are one edit apart. Returns the points and the mistyped word, if it can be a typo.

    Numbers, initials and the characters of Chinese, Japanese and Korean tell things apart, and are never mistyped.
    """
    start = len(commonprefix([typed, name]))  # noqa: RUF071, as these are no paths
    end = len(commonprefix([typed[start:][::-1], name[start:][::-1]]))  # noqa: RUF071
    changed = typed[start : len(typed) - end] + name[start : len(name) - end]
    if not all(ord(one) < _FIRST_NON_LETTER_SCRIPT and unicodedata.category(one)[0] in "LMZ" for one in changed):
        return None
    words = [text[text.rfind(" ", 0, start) + 1 :].partition(" ")[0] for text in (typed, name)]
    if " " not in changed and (
        all(len(word) <= 1 for word in words)
        or all(map(_ROMAN_NUMERAL.fullmatch, words))
        or any(one.isdigit() for word in words for one in word)
    ):
        return None
    is_swapped = len(changed) == 4
    is_doubled = len(typed) > len(name) and start > 0 and typed[start] == typed[start - 1]
    is_sure = max(len(typed), len(name)) >= _SHORTEST_SURE or is_swapped or is_doubled
    return points.ONE_TYPO if is_sure else points.WEAK_NAME, words[0]


def initials(typed: str, name: str) -> int | None:
    """Judges two plain names with the same last word, by whether the words before it fit as initials."""
    given, stored = typed.split(" ")[:-1], name.split(" ")[:-1]
    if len(stored) >= _MOST_WORDS or not _stands_for(given[0], stored[0]):
        return None
    if len(given) == 1 and _is_initial(given[0]):  # by far the commonest case
        return points.INITIALS_FIT if len(stored) == 1 else points.INITIALS_FIT_IN_PART
    fewer, more = sorted([given[1:], stored[1:]], key=len)
    remaining = iter(more)
    if not all(any(_stands_for(word, other) for other in remaining) for word in fewer):
        return None
    if not any(map(_is_initial, given)):  # Douglas Adams may be D. Adams or Douglas N. Adams, and so may many others.
        return points.WEAK_NAME if any(map(_is_initial, stored)) else None
    if _is_initial(stored[0]) and not _is_initial(given[0]):
        return points.WEAK_NAME
    if len(given) > len(stored):
        is_sure = not _is_initial(given[0]) and sum(map(_is_initial, given)) >= len(given) - len(stored)
        return points.INITIALS_FIT_IN_PART if is_sure else points.WEAK_NAME
    return points.INITIALS_FIT if len(given) == len(stored) else points.INITIALS_FIT_IN_PART


@lru_cache(100_000)
def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.isalpha() and ord(word) < _FIRST_NON_LETTER_SCRIPT


def _stands_for(word: str, other: str) -> bool:
    return word == other or ((_is_initial(word) or _is_initial(other)) and word[0] == other[0])
