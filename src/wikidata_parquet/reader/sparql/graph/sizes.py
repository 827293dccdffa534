"""Chooses the parts that can hold some rows, and estimates from manifests and footers how many those rows are."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product, takewhile
from math import prod
from typing import TypeVar

from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.id_sets import ANY_TEXT, LAST_TEXT
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup

Ordered = TypeVar("Ordered", str, tuple[str, ...])
Known = Mapping[str, Collection[str]]  # the values that some columns may have

_MOST_COMBINATIONS = 100_000
# The share of a row group that one value takes, where the row group has other values too.
_SHARES = {"statement_property": 0.2, "property": 0.2, "value": 0.005}


def parts_by_id(parts: Iterable[PartRef], ids: Collection[str] | None, letters: Collection[str]) -> list[PartRef]:
    """For a table in the order of its ids. `letters` are those that the ids may start with."""
    ordered = sorted(ids or ())
    parts = [ref for ref in parts if any(ref.part.min_id[0] <= one <= ref.part.max_id[0] for one in letters)]
    return [ref for ref in parts if ids is None or _has_between(ordered, ref.part.min_id, ref.part.max_id)]


def parts_by_value(parts: Sequence[PartRef], known: Known) -> list[PartRef]:
    """For a table in the order of properties and values."""
    columns = list(takewhile(known.__contains__, TABLES[parts[0].table].statistics)) if parts else []
    while prod(len(known[column]) for column in columns) > _MOST_COMBINATIONS:
        columns.pop()
    starts = sorted(product(*(known[column] for column in columns)))

    def end(row: Sequence[str | None] | None) -> tuple[str, ...]:
        return tuple(LAST_TEXT if text is None else text for text in row or ())[: len(columns)]

    return [ref for ref in parts if not ref.part.first or _has_between(starts, end(ref.part.first), end(ref.part.last))]


def rows_by_value(parts: Iterable[PartRef], known: Known) -> float:
    ordered = {column: sorted(values) for column, values in known.items() if column in _SHARES}

    def of_group(group: RowGroup) -> float:
        rows = float(group.rows)
        for column, values in ordered.items():
            low, high = group.bounds.get(column, ANY_TEXT)
            inside = bisect_left(values, f"{high}\0") - bisect_left(values, low)
            rows *= min(1, inside * (1 if low == high else _SHARES[column]))
        return rows

    def of_part(ref: PartRef) -> float:
        order, first, last = TABLES[ref.table].statistics, ref.part.first or (), ref.part.last or ()
        alike = {
            column for column, _, _ in takewhile(lambda ends: ends[1] == ends[2], zip(order, first, last, strict=False))
        }
        return ref.part.rows if ordered.keys() <= alike else sum(map(of_group, PartFile(ref).row_groups()))

    return sum(map(of_part, parts))


def _has_between(ordered: Sequence[Ordered], low: Ordered, high: Ordered) -> bool:
    first = bisect_left(ordered, low)
    return first < len(ordered) and ordered[first] <= high
