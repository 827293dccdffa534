"""What a quantity, time or coordinate has beside its `value`, as one string: its numbers, a bar, and an entity.

Parquet's cost is in leaf columns, full or empty. In place of a published snak's 20 sparse ones, work files have this
one, and are written and read in 40% of the time.

    quantity     lower upper|unit
    time         precision timezone before after|calendar
    coordinate   latitude longitude altitude precision|globe

A missing number is empty, and a missing globe has no bar. A monolingual text's details are its language.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

DATE = r"^(?P<year>[-+]0*[0-9]{1,18})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})T"


def join_details(numbers: Sequence[pa.Array], entity: pa.Array) -> pa.Array:
    joined = pc.binary_join_element_wise(*(one.cast(pa.string()) for one in numbers), " ", null_handling="replace")
    return pc.binary_join_element_wise(joined, entity, "|", null_handling="skip")


def split_details(details: pa.Array, count: int) -> tuple[list[pa.Array], pa.Array]:
    """The `count` numbers, still as text, and the entity."""
    words = pc.split_pattern(pc.list_element(_halves(details), 0), " ")
    numbers = [pc.list_element(words, index) for index in range(count)]
    return [pc.if_else(pc.equal(one, ""), None, one) for one in numbers], named_entities(details)


def named_entities(details: pa.Array) -> pa.Array:
    return pc.list_slice(_halves(details), 1, 2, return_fixed_size_list=True).values


def spread(values: pa.Array, places: pa.Array, length: int) -> pa.Array:
    """An array of nulls, with these values at these places."""
    return values.take(pc.inverse_permutation(places.cast(pa.int32()), max_index=length - 1))


def _halves(details: pa.Array) -> pa.Array:
    return pc.split_pattern(details, "|", max_splits=1)
