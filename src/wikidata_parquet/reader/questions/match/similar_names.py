"""Finds the stored names that are one typo away from some typed ones, or that fit their initials.

Both sides get a few keys, and only names that share a key are compared. One typo leaves two thirds of a name as they
are, so the name without each of its thirds is a key. Initials leave the first letter and the last word.
"""

from collections.abc import Iterator
from functools import cache
from os.path import commonprefix

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from wikidata_parquet.reader.questions.match import points, spellings

_PLAIN, _LENGTH, _FIRST, _LAST = map(pl.col, ("plain", "length", "first", "last"))
_SHORTEST_MISTYPED = 4  # characters
_SIMILAR = pl.Schema({"plain": pl.String(), "stored": pl.String(), "points": pl.Int32(), "mistyped": pl.String()})


class SimilarNames:
    """Its two methods are the arguments of `NameIndex.search`."""

    def __init__(self, plain: pl.Series) -> None:
        self._typed = plain.filter(plain != "").unique().alias("plain")
        typed = self._typed.to_frame().with_row_index("number")
        lengths = [_PLAIN.str.len_chars().cast(pl.Int64) + more for more in (-1, 0, 1)]
        of_any_length = pl.concat(typed.with_columns(length=length) for length in lengths)
        self._lengths = of_any_length["length"].unique().implode()
        self._by_thirds = _Keys(_typo_keys(of_any_length))
        ends = _with_outer_words(typed)
        is_initial = _FIRST.str.len_chars() == 1
        keys = [_word_key(ends.filter(is_initial), "letter"), _word_key(ends.filter(~is_initial), "word")]
        keys.append(_word_key(ends.filter(~is_initial).with_columns(_FIRST.str.head(1)), "word"))
        self._by_words, self._last_words = _Keys(pl.concat(keys)), ends["last"].unique().implode()
        self._initials, self._first_words = set(ends.filter(is_initial)["first"]), set(ends["first"])
        self._first_letters = {word[0] for word in self._first_words}
        self._starts = cache(lambda length: self._typed.str.head(length).unique().to_list())

    def may_hold(self, low: str, high: str) -> bool:
        """Judges by the start that all names between the two share."""
        shared = commonprefix([low, high])  # noqa: RUF071, as these are no paths
        start = " ".join(filter(None, shared.replace(".", " ").replace(",", " ").split(" ")))
        first, is_whole_word, _ = start.partition(" ")
        if len(start) < 2 or start[0] in self._initials:
            return True
        if is_whole_word and (first in self._first_words or first in self._first_letters):
            return True
        return any(
            process.extractOne(start, self._starts(len(start) + more), scorer=OSA.distance, score_cutoff=1)
            for more in (0, -1, 1)
        )

    def pick(self, folded: pl.Series) -> pl.DataFrame:
        """Returns `folded`, the `plain` typed name that it is like, its `points`, and any word that was `mistyped`."""
        stored = folded.to_frame().with_columns(plain=spellings.without_dots(folded)).with_row_index("number")
        found = pl.DataFrame([*self._typos(stored), *self._initialled(stored)], _SIMILAR, orient="row")
        return found.join(stored.select("folded", stored=_PLAIN), on="stored").drop("stored").unique()

    def _typos(self, stored: pl.DataFrame) -> Iterator[tuple[str, str, int, str | None]]:
        sized = stored.with_columns(length=_PLAIN.str.len_chars().cast(pl.Int64)).filter(_LENGTH.is_in(self._lengths))
        typed, names = self._pairs(self._by_thirds, _typo_keys(sized), stored)
        distances = process.cpdist(typed, names, scorer=OSA.distance, score_cutoff=1) if typed else np.empty(0)
        for place in np.flatnonzero(distances <= 1):
            one, name = typed[place], names[place]
            if one == name:
                yield one, name, points.SAME_BUT_FOR_DOTS, None
            elif judged := spellings.typo(one, name):
                yield one, name, *judged

    def _initialled(self, stored: pl.DataFrame) -> Iterator[tuple[str, str, int, None]]:
        ends = _with_outer_words(stored).filter(_LAST.is_in(self._last_words))
        keys = pl.concat([_word_key(ends, "word"), _word_key(ends.with_columns(_FIRST.str.head(1)), "letter")])
        for one, name in zip(*self._pairs(self._by_words, keys, stored), strict=True):
            if worth := points.SAME_BUT_FOR_DOTS if one == name else spellings.initials(one, name):
                yield one, name, worth, None

    def _pairs(self, of_typed: "_Keys", keys: pl.DataFrame, stored: pl.DataFrame) -> tuple[list[str], list[str]]:
        pairs = of_typed.shared_with(keys)
        return self._typed.gather(pairs["own"]).to_list(), stored["plain"].gather(pairs["other"]).to_list()


class _Keys:
    """The keys of the typed names. They are sorted once, where a join would hash them anew for each batch of names."""

    def __init__(self, keys: pl.DataFrame) -> None:
        grouped = keys.group_by("key").agg("number").sort("key")
        self._keys, self._numbers = grouped["key"].to_numpy(), grouped["number"]

    def shared_with(self, others: pl.DataFrame) -> pl.DataFrame:
        """Returns each pair of an `own` and an `other` number that have a key in common."""
        keys = others["key"].to_numpy()
        places = self._keys.searchsorted(keys)
        inside = np.flatnonzero(places < len(self._keys))
        hits = inside[self._keys[places[inside]] == keys[inside]]
        pairs = pl.DataFrame({"own": self._numbers.gather(places[hits]), "other": others["number"].gather(hits)})
        return pairs.explode("own").unique()


def _typo_keys(names: pl.DataFrame) -> pl.DataFrame:
    """`length` is that of the stored name. The thirds overlap by a character, so that a swap lies within one."""
    names = names.filter(_LENGTH >= _SHORTEST_MISTYPED)
    first, second = _LENGTH // 3, 2 * _LENGTH // 3
    after_first, after_second = (_PLAIN.str.tail(_LENGTH - cut - 1).hash(1) for cut in (first, second))
    before_first, before_second = (_PLAIN.str.head(cut).hash(2) for cut in (first, second))
    kept = [after_first, before_first ^ after_second, before_second]
    return pl.concat(names.select("number", key=one ^ _LENGTH.hash(3)) for one in kept)


def _with_outer_words(names: pl.DataFrame) -> pl.DataFrame:
    """Keeps the names of several words, and adds their `first` and `last`."""
    words = _PLAIN.str.split(" ")
    return names.filter(_PLAIN.str.contains(" ", literal=True)).with_columns(
        first=words.list.first(), last=words.list.last()
    )


def _word_key(names: pl.DataFrame, kind: str) -> pl.DataFrame:
    return names.select("number", key=pl.concat_str(pl.lit(kind), _FIRST, _LAST, separator=" ").hash())
