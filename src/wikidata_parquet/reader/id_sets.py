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

Ids: TypeAlias = pa.Array  # strings, sorted and distinct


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
    """Tells which values are in `ids`. Unlike `is_in`, it builds no hash table of the ids, which can be millions."""
    return pc.not_equal(pc.search_sorted(ids, values), pc.search_sorted(ids, values, "right"))


def intersection(ids: Ids, others: Ids) -> Ids:
    return ids.filter(among(ids, others))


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


def merged(streams: Iterable[Iterable[Ids]]) -> Iterator[Ids]:
    """Merges several streams of ascending ids into one."""
    heads = {(piece for piece in stream if len(piece)): string_array([]) for stream in streams}
    while True:
        refilled = {stream: head if len(head) else next(stream, head) for stream, head in heads.items()}
        if not (heads := {stream: head for stream, head in refilled.items() if len(head)}):
            return
        safe = min(head[-1].as_py() for head in heads.values())
        cuts = {stream: slice_between(head, "", safe).stop for stream, head in heads.items()}
        yield union(heads[stream][:cut] for stream, cut in cuts.items())
        heads = {stream: heads[stream][cut:] for stream, cut in cuts.items()}


def in_batches(pieces: Iterable[Ids], at_least: int) -> Iterator[Ids]:
    """Joins small pieces of ids into batches."""
    held, count = [], 0
    for piece in pieces:
        held.append(piece)
        if (count := count + len(piece)) >= at_least:
            yield pa.concat_arrays(held)
            held, count = [], 0
    if count:
        yield pa.concat_arrays(held)
