"""Folds a name, so that the ways of typing it become equal. Releases store the result, so it must not change."""

import unicodedata
from functools import cache

import polars as pl

# Only Latin and Greek letters lose their accents. In other scripts, a letter with a mark is another letter.
_ACCENTED = ((0xC0, 0x24F), (0x370, 0x3FF), (0x1E00, 0x1FFF))
_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t"}
_LETTERS |= {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "ς": "\N{GREEK SMALL LETTER SIGMA}"}
_LETTERS |= {"ё": "\N{CYRILLIC SMALL LETTER IE}"}  # most Russian text leaves these dots out

_QUOTES = ((0x22, 0x22), (0x27, 0x27), (0x60, 0x60), (0xAB, 0xAB), (0xBB, 0xBB), (0x2B9, 0x2BF), (0x2018, 0x201F))
_MORE_QUOTES = ((0x2032, 0x2032), (0x2035, 0x2035), (0x2039, 0x203A), (0x300C, 0x300F))
_LOOSE_ACCENTS = ((0x300, 0x36F),)  # those that no letter has absorbed, such as marks of stress
_INVISIBLE = ((0xAD, 0xAD), (0x61C, 0x61C), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x2069), (0xFEFF, 0xFEFF))
# Normalisation turns the other spaces and dashes into these.
_SPACES = ((0x9, 0xD), (0x5F, 0x5F), (0x85, 0x85), (0x1680, 0x1680), (0x2028, 0x2029))
_DASHES = ((0x2D, 0x2D), (0x58A, 0x58A), (0x5BE, 0x5BE), (0x2010, 0x2015), (0x2212, 0x2212))
# Normalising is the slowest step, and leaves the common letters of these scripts as they are.
_MAY_NOT_BE_NORMAL = (
    r"[^\x00-\x7f\u00c0-\u0131\u0141-\u0148\u014a-\u017e"  # Latin
    r"\u0386\u0388-\u03ce\u0400-\u0482\u048a-\u0586\u05d0-\u05ea\u0621-\u064a\u0679-\u06d3"  # Greek to Arabic
    r"\u10d0-\u10fa\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3]"  # Georgian, Japanese, Chinese, Korean
)


def fold(names: pl.Series) -> pl.Series:
    """Returns the names in lower case, without accents and quotes, and with one space for any spaces and dashes.

    A name that has nothing else, such as `-`, stays as it is.
    """
    places = names.str.contains(_MAY_NOT_BE_NORMAL).arg_true()
    # Normalisation would split the acute accent, which people type as an apostrophe, into a space and a mark.
    normal = names.gather(places).str.replace_all("\N{ACUTE ACCENT}", "", literal=True).str.normalize("NFKC")
    folded = names.clone().scatter(places, normal).str.to_lowercase().str.replace_many(*_replacements())
    folded = folded.str.replace_all(" {2,}", " ").str.strip_chars(" ")
    return folded.zip_with(folded != "", names)


@cache
def _replacements() -> tuple[list[str], list[str]]:
    table = dict(_LETTERS)
    for letter in _characters(_ACCENTED):
        base = unicodedata.normalize("NFD", letter)[0]
        if base != letter and letter.islower():
            table[letter] = _LETTERS.get(base, base)
    table |= dict.fromkeys(_characters(_QUOTES + _MORE_QUOTES + _LOOSE_ACCENTS + _INVISIBLE), "")
    table |= dict.fromkeys(_characters(_SPACES + _DASHES), " ")
    return list(table), list(table.values())


def _characters(ranges: tuple[tuple[int, int], ...]) -> list[str]:
    return [chr(code) for first, last in ranges for code in range(first, last + 1)]
