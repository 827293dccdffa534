"""Decoded snaks to the columns of SNAK, a whole array at a time."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.tables import schemas
from wikidata_parquet.tables.shape import AS_NUMBER, AS_TEXT, EXTRA, VALUE_FIELDS, WRITTEN, MisfitError, drift

ENTITY_PREFIX = "http://www.wikidata.org/entity/"
_DECIMAL = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_DATE = r"^(?P<year>[-+]0*[0-9]{1,18})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})T"


class Reading(NamedTuple):
    """All values read as one type."""

    sound: pa.Array  # whether each has what the type needs
    text: pa.Array | None  # for the column `value`
    details: list[pa.Array]  # the fields of the type's struct


def flatten_snaks(snaks: pa.StructArray) -> pa.StructArray:
    datavalue = snaks.field("datavalue")
    types, values = datavalue.field("type"), datavalue.field("value")
    readings = {name: read(values) for name, read in _READERS.items()}
    typed = {name: pc.and_(pc.equal(types, name), read.sound).fill_null(False) for name, read in readings.items()}
    sound = reduce(pc.or_, typed.values())
    unparsed = pc.and_not(datavalue.is_valid(), sound)
    _refuse_extra_fields(datavalue, typed, sound)

    text = pc.coalesce(*(read.text for read in readings.values() if read.text is not None))
    language = values.field("language")
    if unparsed.true_count:
        if datavalue.field(WRITTEN).filter(unparsed).null_count:
            raise MisfitError("has a value that must be kept whole")
        text = pc.if_else(unparsed, datavalue.field(WRITTEN), text)
        types = pc.if_else(unparsed, "unparsed", types)
        language = pc.if_else(unparsed, None, language)

    def struct(name: str, kind: pa.DataType) -> pa.StructArray:
        return pa.StructArray.from_arrays(readings[name].details, type=kind, mask=pc.invert(typed[name]))

    columns = [
        snaks.field("property"),
        text,
        types,
        snaks.field("datatype"),
        snaks.field("snaktype"),
        language,
        struct("quantity", schemas.QUANTITY),
        struct("time", schemas.TIME),
        struct("globecoordinate", schemas.COORDINATE),
        snaks.field("hash"),
    ]
    return pa.StructArray.from_arrays(columns, type=schemas.SNAK)


def mentioned_ids(snaks: pa.StructArray) -> list[pa.Array]:
    """What flattened snaks name as property, value, unit, calendar or globe. Not all of it is an entity's id."""
    values = snaks.field("value").filter(pc.equal(snaks.field("value_type"), "wikibase-entityid"))
    nested = (["quantity", "unit"], ["time", "calendar"], ["coordinate", "globe"])
    return [snaks.field("property"), values, *(pc.struct_field(snaks, path).drop_null() for path in nested)]


def _refuse_extra_fields(datavalue: pa.StructArray, typed: dict[str, pa.Array], sound: pa.Array) -> None:
    """All types share one record, so the decoder lets a field of one pass on another."""
    values = datavalue.field("value")
    for name in {name for fields in VALUE_FIELDS.values() for name in fields}:
        owners = reduce(pc.or_, (typed[kind] for kind, fields in VALUE_FIELDS.items() if name in fields))
        if pc.and_(pc.and_not(sound, owners), values.field(name).is_valid()).true_count:
            raise MisfitError("has a value with a field of another type")
    extra = datavalue.field(EXTRA)
    if (drifted := pc.and_(sound, extra.is_valid())).true_count:
        raise drift(extra.filter(drifted)[0].as_py())


def _read_string(values: pa.StructArray) -> Reading:
    return Reading(_present(values.field(AS_TEXT)), values.field(AS_TEXT), [])


def _read_entity(values: pa.StructArray) -> Reading:
    ids, numbers = values.field("id"), values.field("numeric-id")
    if pc.and_(ids.is_null(), numbers.is_valid()).true_count:
        kinds = pc.index_in(values.field("entity-type"), pa.array(["item", "property", "lexeme"]))
        letters = pa.array(["Q", "P", "L"]).take(kinds)
        ids = pc.coalesce(ids, pc.binary_join_element_wise(letters, numbers.cast(pa.string()), ""))
    return Reading(_present(ids), ids, [])


def _read_text(values: pa.StructArray) -> Reading:
    return Reading(_present(values.field("text"), values.field("language")), values.field("text"), [])


def _read_quantity(values: pa.StructArray) -> Reading:
    text, unit, lower_text, upper_text = map(values.field, ("amount", "unit", "lowerBound", "upperBound"))
    amount, lower, upper = map(_parse_decimals, (text, lower_text, upper_text))
    sound = pc.and_(_present(amount, unit), _kept((lower_text, lower), (upper_text, upper)))
    return Reading(sound, text, [amount, _strip_prefix(unit), lower, upper, lower_text, upper_text])


def _read_time(values: pa.StructArray) -> Reading:
    text, calendar, written_zone = map(values.field, ("time", "calendarmodel", "timezone"))
    # Dates repeat, and a regular expression is the slowest thing here.
    distinct = text.dictionary_encode()
    years, months, days = pc.extract_regex(distinct.dictionary, _DATE).flatten()
    year = pc.ascii_ltrim(years, "+").cast(pa.int64()).take(distinct.indices)
    precision = _narrow(values.field("precision").field(AS_NUMBER), pa.int8())
    zone = _narrow(written_zone, pa.int32())

    def known(digits: pa.Array, from_precision: int) -> pa.Array:
        number = digits.cast(pa.int8()).take(distinct.indices)
        return pc.if_else(pc.and_(pc.greater(number, 0), pc.greater_equal(precision, from_precision)), number, None)

    sound = pc.and_(_present(year, precision, calendar), _kept((written_zone, zone)))
    date = [year, known(months, 10), known(days, 11), precision, _strip_prefix(calendar)]
    return Reading(sound, text, [*date, zone, values.field("before"), values.field("after")])


def _read_coordinate(values: pa.StructArray) -> Reading:
    written = [values.field(name) for name in ("latitude", "longitude", "altitude", "precision")]
    numbers = [pc.coalesce(number.field(AS_NUMBER), _parse_decimals(number.field(AS_TEXT))) for number in written]
    sound = pc.and_(_present(*numbers[:2]), _kept(*zip(written, numbers, strict=True)))
    return Reading(sound, None, [*numbers, _strip_prefix(values.field("globe"))])


_READERS: dict[str, Callable[[pa.StructArray], Reading]] = {
    "string": _read_string,
    "wikibase-entityid": _read_entity,
    "monolingualtext": _read_text,
    "quantity": _read_quantity,
    "time": _read_time,
    "globecoordinate": _read_coordinate,
}


def _present(*arrays: pa.Array) -> pa.Array:
    return reduce(pc.and_, (array.is_valid() for array in arrays))


def _kept(*conversions: tuple[pa.Array, pa.Array]) -> pa.Array:
    """Where no conversion turned a value into null."""
    return reduce(pc.and_, (pc.or_(before.is_null(), after.is_valid()) for before, after in conversions))


def _parse_decimals(text: pa.Array) -> pa.Array:
    """The nearest doubles, and null for what is no number."""
    distinct = text.dictionary_encode()
    numbers = pc.if_else(pc.match_substring_regex(distinct.dictionary, _DECIMAL), distinct.dictionary, None)
    return numbers.cast(pa.float64()).take(distinct.indices)


def _narrow(numbers: pa.Array, kind: pa.DataType) -> pa.Array:
    """The numbers as a smaller type, and null for those that it cannot hold."""
    narrowed = numbers.cast(kind, safe=False)
    return pc.if_else(pc.equal(narrowed, numbers), narrowed, None)


def _strip_prefix(uris: pa.Array) -> pa.Array:
    distinct = uris.dictionary_encode()
    stripped = [uri.removeprefix(ENTITY_PREFIX) for uri in distinct.dictionary.to_pylist()]
    return pa.array(stripped, pa.string()).take(distinct.indices)
