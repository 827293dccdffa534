"""Turns decoded snaks into their compact form (see compact_snaks.py), a whole array at a time.

This is where a value is judged to be well formed. One that is not is kept whole, as `unparsed`.
"""

from collections.abc import Callable
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.compact_snaks import DATE, join_details, spread
from wikidata_parquet.format.work_forms import COMPACT_SNAKS
from wikidata_parquet.wikibase.shape import (
    AS_NUMBER,
    AS_TEXT,
    EXTRA,
    VALUE_FIELDS,
    WRITTEN,
    BadEntityError,
    unknown_field,
)

ENTITY_PREFIX = "http://www.wikidata.org/entity/"
_DECIMAL = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"

Field = Callable[[str], pa.Array]  # gives one field of some values


def flatten_snaks(snaks: pa.StructArray) -> pa.StructArray:
    datavalue = snaks.field("datavalue")
    types, field = datavalue.field("type"), datavalue.field("value").field
    typed = {name: pc.equal(types, name).fill_null(False) for name in VALUE_FIELDS}
    ids = _entity_ids(field)
    readers = {"quantity": _read_quantity, "time": _read_time, "globecoordinate": _read_coordinate}
    details = {name: _details(typed[name], field, read) for name, read in readers.items()}
    needs = {name: [found] for name, found in details.items()}
    needs |= {
        "string": [field(AS_TEXT)],
        "wikibase-entityid": [ids],
        "monolingualtext": [field("text"), field("language")],
    }
    typed = {name: pc.and_(typed[name], _present(*needed)) for name, needed in needs.items()}
    well_formed = reduce(pc.or_, typed.values())
    _refuse_extra_fields(datavalue, typed, well_formed)

    text = pc.coalesce(ids, *map(field, (AS_TEXT, "time", "text", "amount")))
    detail = pc.coalesce(*details.values(), field("language"))
    if (unparsed := pc.and_not(datavalue.is_valid(), well_formed)).true_count:
        if datavalue.field(WRITTEN).filter(unparsed).null_count:
            raise BadEntityError("has a value that must be kept whole")
        text = pc.if_else(unparsed, datavalue.field(WRITTEN), text)
        types = pc.if_else(unparsed, "unparsed", types)
        detail = pc.if_else(unparsed, None, detail)
    columns = {
        "property": snaks.field("property"),
        "value": text,
        "value_type": types,
        "datatype": snaks.field("datatype"),
        "snaktype": snaks.field("snaktype"),
        "details": detail,
        "hash": snaks.field("hash"),
    }
    repetitive = COMPACT_SNAKS.dictionary_columns
    arrays = [column.dictionary_encode() if name in repetitive else column for name, column in columns.items()]
    return pa.StructArray.from_arrays(arrays, list(columns))


def _refuse_extra_fields(datavalue: pa.StructArray, typed: dict[str, pa.Array], well_formed: pa.Array) -> None:
    """All types share one record, so the decoder lets a field of one pass on another."""
    values = datavalue.field("value")
    for name in {name for fields in VALUE_FIELDS.values() for name in fields}:
        owners = reduce(pc.or_, (typed[kind] for kind, fields in VALUE_FIELDS.items() if name in fields))
        if pc.and_(pc.and_not(well_formed, owners), values.field(name).is_valid()).true_count:
            raise BadEntityError("has a value with a field of another type")
    extra = datavalue.field(EXTRA)
    if (has_extra := pc.and_(well_formed, extra.is_valid())).true_count:
        raise unknown_field(extra.filter(has_extra)[0].as_py())


def _entity_ids(field: Field) -> pa.Array:
    """Returns the id of each entity value. Old dumps give only its type and number."""
    ids, numbers = field("id"), field("numeric-id")
    if not pc.and_(ids.is_null(), numbers.is_valid()).true_count:
        return ids
    kinds = pc.index_in(field("entity-type"), pa.array(["item", "property", "lexeme"]))
    rebuilt = pc.binary_join_element_wise(pa.array(["Q", "P", "L"]).take(kinds), numbers.cast(pa.string()), "")
    return pc.coalesce(ids, rebuilt)


def _details(is_of_type: pa.Array, field: Field, read: Callable[[Field], pa.Array]) -> pa.Array:
    """Returns the details of each well-formed value of one type, and null for all other values."""
    if not is_of_type.true_count:
        return pa.nulls(len(is_of_type), pa.string())
    chosen = pc.indices_nonzero(is_of_type)
    return spread(read(lambda name: field(name).take(chosen)), chosen, len(is_of_type))


def _read_quantity(field: Field) -> pa.Array:
    unit, *bounds = map(field, ("unit", "lowerBound", "upperBound"))
    well_formed = pc.and_(_present(_decimals(field("amount")), unit), _kept(*((one, _decimals(one)) for one in bounds)))
    return pc.if_else(well_formed, join_details(bounds, _strip_prefix(unit)), None)


def _read_time(field: Field) -> pa.Array:
    # Dates repeat, and a regular expression is the slowest thing here.
    dates = field("time").dictionary_encode()
    is_date = pc.match_substring_regex(dates.dictionary, DATE).take(dates.indices)
    calendar, written_zone = field("calendarmodel"), field("timezone")
    precision, zone = _narrow(field("precision").field(AS_NUMBER), pa.int8()), _narrow(written_zone, pa.int32())
    well_formed = pc.and_(is_date, pc.and_(_present(precision, calendar), _kept((written_zone, zone))))
    return pc.if_else(
        well_formed, join_details([precision, zone, field("before"), field("after")], _strip_prefix(calendar)), None
    )


def _read_coordinate(field: Field) -> pa.Array:
    written = [field(name) for name in ("latitude", "longitude", "altitude", "precision")]
    numbers = [pc.coalesce(_decimals(one.field(AS_TEXT)).cast(pa.float64()), one.field(AS_NUMBER)) for one in written]
    well_formed = pc.and_(_present(*numbers[:2]), _kept(*zip(written, numbers, strict=True)))
    return pc.if_else(well_formed, join_details(numbers, _strip_prefix(field("globe"))), None)


def _present(*arrays: pa.Array) -> pa.Array:
    return reduce(pc.and_, (array.is_valid() for array in arrays))


def _kept(*conversions: tuple[pa.Array, pa.Array]) -> pa.Array:
    """Returns true where no conversion turned a value into null."""
    return reduce(pc.and_, (pc.or_(before.is_null(), after.is_valid()) for before, after in conversions))


def _decimals(text: pa.Array) -> pa.Array:
    """Returns the text where it is a number, and null elsewhere."""
    return text if text.null_count == len(text) else pc.if_else(pc.match_substring_regex(text, _DECIMAL), text, None)


def _narrow(numbers: pa.Array, kind: pa.DataType) -> pa.Array:
    """Returns the numbers as a smaller type, and null for those that it cannot hold."""
    narrowed = numbers.cast(kind, safe=False)
    return pc.if_else(pc.equal(narrowed, numbers), narrowed, None)


def _strip_prefix(uris: pa.Array) -> pa.Array:
    distinct = uris.dictionary_encode()
    stripped = [uri.removeprefix(ENTITY_PREFIX) for uri in distinct.dictionary.to_pylist()]
    return pa.array(stripped, pa.string()).take(distinct.indices)
