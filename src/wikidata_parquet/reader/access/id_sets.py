"""Sets of ids, kept as sorted Arrow arrays.

Arrow imports pandas, which takes longer than most commands, as soon as it is handed a Python or NumPy value. So the
reader makes every array and scalar here, by way of Polars.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.kinds import LEXEME, LEXEME_LETTER, Kind

Ids: TypeAlias = pa.Array  # strings, sorted and distinct

LAST_TEXT = chr(0x10FFFF)  # sorts after any real text
ANY_TEXT = ("", LAST_TEXT)  # the least and greatest value of a column about which nothing is known


def string_array(values: Iterable[str] | pl.Series) -> pa.Array:
    series = values if isinstance(values, pl.Series) else pl.Series(list(values), dtype=pl.String)
    return series.to_arrow().cast(pa.string())


def id_set(ids: Iterable[str] | pl.Series) -> Ids:
    return _sorted(string_array(ids))


def union(pieces: Iterable[pa.Array]) -> Ids:
    return _sorted(pa.concat_arrays([string_array([]), *pieces]))


def _sorted(ids: pa.Array) -> Ids:
    return pl.Series(ids).drop_nulls().sort().set_sorted().unique(maintain_order=True).to_arrow().cast(pa.string())


def among(values: pa.Array, ids: Ids) -> pa.BooleanArray:
    """Tells which values are in `ids`. `is_in` builds a hash table of the ids, so for very many a search is faster."""
    if len(ids) <= len(values):
        return pc.is_in(values, ids)
    return pc.not_equal(pc.search_sorted(ids, values), pc.search_sorted(ids, values, "right"))


def without(ids: Ids, others: Ids) -> Ids:
    return ids.filter(pc.invert(among(ids, others)))


def slice_between(ids: pa.Array, low: str, high: str) -> slice:
    """Returns the slice of sorted ids that lie between `low` and `high`, both included."""
    start = bisect_left(ids, low, key=pa.StringScalar.as_py)
    if start == len(ids) or ids[start].as_py() > high:
        return slice(start, start)
    return slice(start, bisect_right(ids, high, start, key=pa.StringScalar.as_py))


def between(ids: Ids, low: str, high: str) -> Ids:
    return ids if len(ids) == 1 and low <= ids[0].as_py() <= high else ids[slice_between(ids, low, high)]


def of_kind(ids: Ids, kind: Kind) -> Ids:
    """Returns the ids of this kind of entity, and those of its sub-entities."""
    lexemes = slice_between(ids, LEXEME_LETTER, LEXEME_LETTER + LAST_TEXT)
    if kind is LEXEME:
        return ids[lexemes]
    return pa.concat_arrays([ids[: lexemes.start], ids[lexemes.stop :]]) if lexemes.start < lexemes.stop else ids


def owner_ids(ids: pa.Array) -> pa.Array:
    """Returns the ids with that of its lexeme in place of each form's and sense's."""
    return string_array(pl.Series(ids).str.replace("-.*", ""))


def in_batches(pieces: Iterable[Ids], size: int) -> Iterator[Ids]:
    """Regroups pieces of ids into batches of this size. The last one may be smaller."""
    held = string_array([])
    for piece in pieces:
        held = pa.concat_arrays([held, piece])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held
