"""Decides from the least and greatest values of a file or row group whether a Polars filter can match in it."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Mapping

import polars as pl

from wikidata_parquet.reader.access.id_sets import LAST_TEXT

Bounds = Mapping[str, tuple[str, str]]  # by column
BoundsTest = Callable[[Bounds], bool]

_Operation = Callable[[pl.Expr, pl.Expr], pl.Expr]
# For each comparison of a column with a value, the range of the column's values that can pass it.
_RANGES: dict[_Operation, Callable[[str], tuple[str, str]]] = {
    operator.eq: lambda value: (value, value),
    operator.lt: lambda value: ("", value),
    operator.le: lambda value: ("", value),
    operator.gt: lambda value: (value, LAST_TEXT),
    operator.ge: lambda value: (value, LAST_TEXT),
    lambda column, prefix: column.str.starts_with(prefix): lambda value: (value, value + LAST_TEXT),
    lambda column, values: column.is_in(values): lambda value: (value, value),
}


def bounds_test(predicate: pl.Expr | None) -> BoundsTest:
    """Returns a function that tells whether rows within some bounds can pass the filter.

    Polars does not expose an expression's operator. So each known operator is applied to the expression's inputs, to
    see which one gives an equal expression. An unknown operator rules nothing out.
    """
    match [] if predicate is None else predicate.meta.pop()[::-1]:
        case [left, right] if predicate is not None:
            if predicate.meta.eq(left & right):
                return _combined(all, left, right)
            if predicate.meta.eq(left | right):
                return _combined(any, left, right)
            for operation, ends in _RANGES.items():
                if predicate.meta.eq(operation(left, right)) and left.meta.is_column() and right.meta.is_literal():
                    values = pl.select(right).to_series()
                    values = values.explode() if values.dtype == pl.List else values
                    if values.dtype == pl.String and not values.has_nulls():
                        return _within(left.meta.output_name(), sorted(map(ends, values)))
        case [column, low, high] if predicate is not None and predicate.meta.eq(column.is_between(low, high)):
            return _combined(all, column >= low, column <= high)
    return lambda bounds: True


def _combined(quantifier: Callable[[list[bool]], bool], *predicates: pl.Expr) -> BoundsTest:
    tests = [bounds_test(predicate) for predicate in predicates]
    return lambda bounds: quantifier([test(bounds) for test in tests])


def _within(column: str, ranges: list[tuple[str, str]]) -> BoundsTest:
    def test(bounds: Bounds) -> bool:
        if column not in bounds:
            return True
        low, high = bounds[column]
        first = bisect_left(ranges, low, key=operator.itemgetter(1))
        return first < len(ranges) and ranges[first][0] <= high

    return test
