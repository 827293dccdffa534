"""Rows as work files hold them to rows as they are published."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.tables import schemas
from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.details import DATE, split_details, spread
from wikidata_parquet.tables.ids import entity_ids, ordinals
from wikidata_parquet.tables.kinds import Snaks, map_snaks, unpack


def widen(table: str, rows: pa.RecordBatch) -> pa.RecordBatch:
    if table in KEY_COLUMNS:
        return rows.set_column(0, "id", entity_ids(ordinals(rows["id"])))
    if table == "entities":
        return rows.select(schemas.SCHEMAS[table].names)
    return map_snaks(rows, lambda snaks: _snaks(unpack(snaks)))


def _snaks(snaks: Snaks) -> Snaks:
    types, values, details = snaks["value_type"].dictionary_encode(), snaks["value"], snaks["details"]

    def are(value_type: str) -> pa.Array:
        return pc.equal(types.indices, types.dictionary.index(value_type).cast(pa.int32()))

    def struct(value_type: str, read: Callable[[pa.Array, pa.Array], list[pa.Array]], kind: pa.DataType) -> pa.Array:
        if not len(values) or not len(chosen := pc.indices_nonzero(are(value_type))):
            return pa.nulls(len(values), kind)
        fields = read(values.take(chosen), details.take(chosen))
        typed = [one.cast(field.type) for one, field in zip(fields, kind, strict=True)]
        return spread(pa.StructArray.from_arrays(typed, type=kind), chosen, len(values))

    snaks |= {
        "language": pc.if_else(are("monolingualtext"), details, None),
        "quantity": struct("quantity", _quantity, schemas.QUANTITY),
        "time": struct("time", _time, schemas.TIME),
        "coordinate": struct("globecoordinate", _coordinate, schemas.COORDINATE),
    }
    return {name: snaks[name] for name in schemas.SNAK.names}


def _quantity(amounts: pa.Array, details: pa.Array) -> list[pa.Array]:
    bounds, unit = split_details(details, 2)
    return [amounts, unit, *bounds, *bounds]


def _time(times: pa.Array, details: pa.Array) -> list[pa.Array]:
    """Both repeat, so each distinct one is parsed once."""
    times, details = times.dictionary_encode(), details.dictionary_encode()
    date = pc.extract_regex(times.dictionary, DATE).flatten()
    year, month, day = (pc.ascii_ltrim(one, "+").cast(pa.int64()).take(times.indices) for one in date)
    numbers, calendar = split_details(details.dictionary, 4)
    precision, *others = (one.cast(pa.int64()).take(details.indices) for one in numbers)

    def known(number: pa.Array, from_precision: int) -> pa.Array:
        return pc.if_else(pc.and_(pc.greater(number, 0), pc.greater_equal(precision, from_precision)), number, None)

    return [year, known(month, 10), known(day, 11), precision, calendar.take(details.indices), *others]


def _coordinate(_: pa.Array, details: pa.Array) -> list[pa.Array]:
    numbers, globe = split_details(details, 4)
    return [*numbers, globe]
