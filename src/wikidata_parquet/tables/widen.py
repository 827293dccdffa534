"""Rows as work files hold them to rows as they are published."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.tables import schemas
from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.details import DATE, split_details, spread
from wikidata_parquet.tables.ids import entity_ids, ordinals


def widen(table: str, rows: pa.RecordBatch) -> pa.RecordBatch:
    if table in KEY_COLUMNS:
        return rows.set_column(0, "id", entity_ids(ordinals(rows["id"])))
    if table == "entities":
        return rows.select(schemas.SCHEMAS[table].names)
    references = rows["refs"].flatten()
    reference_fields = [references.field("hash"), _snak_lists(references.field("snaks"))]
    columns = [
        rows["id"],
        *_snaks(rows.to_struct_array()).flatten(),
        *(rows[name] for name in ("rank", "truthy", "position", "statement_id")),
        _snak_lists(rows["qualifiers"]),
        _refilled(rows["refs"], pa.StructArray.from_arrays(reference_fields, type=schemas.REFERENCE)),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schemas.SCHEMAS[table])


def _snak_lists(lists: pa.Array) -> pa.Array:
    return _refilled(lists, _snaks(lists.flatten()))


def _refilled(lists: pa.Array, elements: pa.Array) -> pa.Array:
    offsets = pc.subtract(lists.offsets, lists.offsets[0])
    return pa.ListArray.from_arrays(offsets, elements, schemas.list_of(elements.type))


def _snaks(snaks: pa.StructArray) -> pa.StructArray:
    types, values, details = map(snaks.field, ("value_type", "value", "details"))

    def struct(name: str, read: Callable[[pa.Array, pa.Array], list[pa.Array]], kind: pa.DataType) -> pa.Array:
        if not (is_of_type := pc.equal(types, name)).true_count:
            return pa.nulls(len(snaks), kind)
        chosen = pc.indices_nonzero(is_of_type)
        fields = read(values.take(chosen), details.take(chosen))
        typed = [one.cast(field.type) for one, field in zip(fields, kind, strict=True)]
        return spread(pa.StructArray.from_arrays(typed, type=kind), chosen, len(snaks))

    columns = [
        *map(snaks.field, ("property", "value", "value_type", "datatype", "snaktype")),
        pc.if_else(pc.equal(types, "monolingualtext"), details, None),
        struct("quantity", _quantity, schemas.QUANTITY),
        struct("time", _time, schemas.TIME),
        struct("globecoordinate", _coordinate, schemas.COORDINATE),
        snaks.field("hash"),
    ]
    return pa.StructArray.from_arrays(columns, type=schemas.SNAK)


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
