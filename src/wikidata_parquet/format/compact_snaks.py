"""Snaks in their compact form, which they have from their conversion until they are published.

Parquet's cost is in leaf columns, full or empty. A published snak has 20 sparse ones for its language, quantity, time
and coordinate. A compact snak has the one string `details` instead, and is written and read in 40% of the time:

    monolingual text   language
    quantity           lower upper|unit
    time               precision timezone before after|calendar
    coordinate         latitude longitude altitude precision|globe

A missing number is empty, and a missing globe has no bar.
"""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.schemas import arrow_type, list_of
from wikidata_parquet.format.snak_columns import COORDINATE, QUANTITY, TIME

Snaks = dict[str, pa.Array]  # by column

DATE = r"^(?P<year>[-+]0*[0-9]{1,18})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})T"

_EXPANDED = ("language", "quantity", "time", "coordinate")
_MONTH_PRECISION, _DAY_PRECISION = 10, 11


def join_details(numbers: Sequence[pa.Array], entity: pa.Array) -> pa.Array:
    joined = pc.binary_join_element_wise(*(one.cast(pa.string()) for one in numbers), " ", null_handling="replace")
    return pc.binary_join_element_wise(joined, entity, "|", null_handling="skip")


def named_entities(details: pa.Array) -> pa.Array:
    """Returns the unit, calendar or globe of each."""
    return pc.list_slice(pc.split_pattern(details, "|", max_splits=1), 1, 2, return_fixed_size_list=True).values


def spread(values: pa.Array, places: pa.Array, length: int) -> pa.Array:
    """Returns an array that has these values at these places, and nulls elsewhere."""
    return values.take(pc.inverse_permutation(places.cast(pa.int32()), max_index=length - 1))


def has_value(column: pa.Array, text: str) -> pa.Array:
    """Like `pc.equal`, but without decoding a dictionary."""
    column = column.dictionary_encode()
    return pc.equal(column.dictionary, text).take(column.indices)


def compact_column_names(published: Sequence[str]) -> list[str]:
    return ["details" if name == _EXPANDED[0] else name for name in published if name not in _EXPANDED[1:]]


def expand_snaks(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Gives the snaks in some rows, at any depth, their published columns."""
    return change_snaks(rows, _expand)


def compact_snaks(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Undoes `expand_snaks`. Raises DamageError if a column that it drops disagrees with the one it is derived from."""
    return change_snaks(rows, _compact)


def change_snaks(rows: pa.RecordBatch, change: Callable[[Snaks], Snaks]) -> pa.RecordBatch:
    return pa.record_batch(_change_snaks(dict(zip(rows.column_names, rows.columns, strict=True)), change))


def _change_snaks(columns: dict[str, pa.Array], change: Callable[[Snaks], Snaks]) -> dict[str, pa.Array]:
    """Applies `change` to the columns if they are those of a snak, and to every list of snaks in them."""
    columns = {name: _change_lists(column, change) for name, column in columns.items()}
    return change(columns) if "snaktype" in columns else columns


def _change_lists(column: pa.Array, change: Callable[[Snaks], Snaks]) -> pa.Array:
    if pa.types.is_dictionary(column.type) and pa.types.is_list(column.type.value_type):
        return pa.DictionaryArray.from_arrays(column.indices, _change_lists(column.dictionary, change))
    if not (pa.types.is_list(column.type) and pa.types.is_struct(column.type.value_type)):
        return column
    elements = column.flatten()
    fields = _change_snaks(dict(zip(elements.type.names, elements.flatten(), strict=True)), change)
    elements = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    offsets = pc.subtract(column.offsets, column.offsets[0])
    nulls = column.is_null() if column.null_count else None
    return pa.ListArray.from_arrays(offsets, elements, list_of(elements.type), mask=nulls)


def _replace_columns(snaks: Snaks, old: Sequence[str], new: Snaks) -> Snaks:
    columns = list(snaks.items())
    start = list(snaks).index(old[0])
    return dict([*columns[:start], *new.items(), *columns[start + len(old) :]])


def _expand(snaks: Snaks) -> Snaks:
    types, values, details = snaks["value_type"], snaks["value"], snaks["details"]

    def struct(value_type: str, read: Callable[[pa.Array, pa.Array], list[pa.Array]], kind: pa.DataType) -> pa.Array:
        if not len(values) or not len(chosen := pc.indices_nonzero(has_value(types, value_type))):
            return pa.nulls(len(values), kind)
        fields = read(values.take(chosen), details.take(chosen))
        typed = [one.cast(field.type) for one, field in zip(fields, kind, strict=True)]
        return spread(pa.StructArray.from_arrays(typed, type=kind), chosen, len(values))

    expanded = {
        "language": pc.if_else(has_value(types, "monolingualtext"), details, None),
        "quantity": struct("quantity", _quantity_fields, arrow_type(QUANTITY)),
        "time": struct("time", _time_fields, arrow_type(TIME)),
        "coordinate": struct("globecoordinate", _coordinate_fields, arrow_type(COORDINATE)),
    }
    return _replace_columns(snaks, ["details"], expanded)


def _split_details(details: pa.Array, count: int) -> tuple[list[pa.Array], pa.Array]:
    """Returns the `count` numbers, still as text, and the entity."""
    words = pc.split_pattern(pc.list_element(pc.split_pattern(details, "|", max_splits=1), 0), " ")
    numbers = [pc.list_element(words, index) for index in range(count)]
    return [pc.if_else(pc.equal(one, ""), None, one) for one in numbers], named_entities(details)


def _quantity_fields(amounts: pa.Array, details: pa.Array) -> list[pa.Array]:
    bounds, unit = _split_details(details, 2)
    return [amounts, unit, *bounds, *bounds]


def _time_fields(times: pa.Array, details: pa.Array) -> list[pa.Array]:
    """Times and their details repeat, so each distinct one is parsed once."""
    times, details = times.dictionary_encode(), details.dictionary_encode()
    year, month, day = (
        _integers(one).take(times.indices) for one in pc.extract_regex(times.dictionary, DATE).flatten()
    )
    numbers, calendar = _split_details(details.dictionary, 4)
    precision, *others = (_integers(one).take(details.indices) for one in numbers)

    def known(number: pa.Array, from_precision: int) -> pa.Array:
        return pc.if_else(pc.and_(pc.greater(number, 0), pc.greater_equal(precision, from_precision)), number, None)

    month, day = known(month, _MONTH_PRECISION), known(day, _DAY_PRECISION)
    return [year, month, day, precision, calendar.take(details.indices), *others]


def _coordinate_fields(_: pa.Array, details: pa.Array) -> list[pa.Array]:
    numbers, globe = _split_details(details, 4)
    return [*numbers, globe]


def _integers(texts: pa.Array) -> pa.Array:
    return pc.ascii_ltrim(texts, "+").cast(pa.int64())


def _compact(snaks: Snaks) -> Snaks:
    values, found = snaks["value"], [snaks["language"].cast(pa.string())]
    for name, join in (("quantity", _quantity_details), ("time", _time_details), ("coordinate", _coordinate_details)):
        if snaks[name].null_count < len(values):
            chosen = pc.indices_nonzero(snaks[name].is_valid())
            found.append(spread(join(values.take(chosen), snaks[name].take(chosen)), chosen, len(values)))
    details = pc.coalesce(*found)
    if len(values) - details.null_count != sum(len(values) - one.null_count for one in found):
        raise DamageError("a snak has the columns of two types of value", "finalise")
    return _replace_columns(snaks, _EXPANDED, {"details": details})


def _quantity_details(amounts: pa.Array, quantities: pa.StructArray) -> pa.Array:
    amount, unit, lower, upper, lower_text, upper_text = quantities.flatten()
    for number, text in ((amount, amounts), (lower, lower_text), (upper, upper_text)):
        _require_equal(number, text.cast(pa.float64()), "quantity")
    return join_details([lower_text, upper_text], unit)


def _time_details(times: pa.Array, structs: pa.StructArray) -> pa.Array:
    year, month, day, precision, calendar, *others = structs.flatten()
    times = times.dictionary_encode()
    dates = pc.list_element(pc.split_pattern(times.dictionary, "T", max_splits=1), 0)
    for number, digits, from_precision in (
        (year, (0, -6), -128),
        (month, (-5, -3), _MONTH_PRECISION),
        (day, (-2,), _DAY_PRECISION),
    ):
        written = _integers(pc.utf8_slice_codeunits(dates, *digits)).take(times.indices)
        expected = pc.if_else(pc.greater_equal(precision, from_precision), written, 0)
        _require_equal(number.fill_null(0).cast(pa.int64()), expected, "time")
    return join_details([precision, *others], calendar)


def _coordinate_details(_: pa.Array, coordinates: pa.StructArray) -> pa.Array:
    *numbers, globe = coordinates.flatten()
    return join_details(numbers, globe)


def _require_equal(found: pa.Array, expected: pa.Array, column: str) -> None:
    if not found.equals(expected):
        raise DamageError(f"a snak's `{column}` disagrees with its `value`", "finalise")
