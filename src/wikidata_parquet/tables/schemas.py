"""The columns of each table: format version 1."""

import pyarrow as pa

from wikidata_parquet.tables.catalogue import IDS, INDEXED, KEY_COLUMNS, MENTIONS

TEXT = pa.string()

QUANTITY = pa.struct(
    {
        "amount": pa.float64(),
        "unit": TEXT,
        "lower_bound": pa.float64(),
        "upper_bound": pa.float64(),
        "lower_bound_text": TEXT,
        "upper_bound_text": TEXT,
    }
)
TIME = pa.struct(
    {
        "year": pa.int64(),
        "month": pa.int8(),
        "day": pa.int8(),
        "precision": pa.int8(),
        "calendar": TEXT,
        "timezone": pa.int32(),
        "before": pa.int64(),
        "after": pa.int64(),
    }
)
COORDINATE = pa.struct(
    {
        "latitude": pa.float64(),
        "longitude": pa.float64(),
        "altitude": pa.float64(),
        "precision": pa.float64(),
        "globe": TEXT,
    }
)
SNAK = pa.struct(
    {
        "property": TEXT,
        "value": TEXT,
        "value_type": TEXT,
        "datatype": TEXT,
        "snaktype": TEXT,
        "language": TEXT,
        "quantity": QUANTITY,
        "time": TIME,
        "coordinate": COORDINATE,
        "hash": TEXT,
    }
)


def list_of(element: pa.DataType) -> pa.DataType:
    """A list type as it comes back from a Parquet file."""
    return pa.list_(pa.field("element", element))


def _reference(snak: pa.DataType) -> pa.DataType:
    return pa.struct({"hash": TEXT, "snaks": list_of(snak)})


def _claims(snak: pa.DataType) -> pa.Schema:
    return pa.schema(
        {
            "id": TEXT,
            **{field.name: field.type for field in snak},
            "rank": TEXT,
            "truthy": pa.bool_(),
            "position": pa.int32(),
            "statement_id": TEXT,
            "qualifiers": list_of(snak),
            "refs": list_of(_reference(snak)),
        }
    )


TERMS = pa.schema({"id": TEXT, "language": TEXT, "value": TEXT})

SCHEMAS: dict[str, pa.Schema] = {
    "labels": TERMS,
    "descriptions": TERMS,
    "aliases": TERMS,
    "claims_labels": TERMS,
    "links": pa.schema({"id": TEXT, "site": TEXT, "title": TEXT, "badges": list_of(TEXT)}),
    "entities": pa.schema(
        {
            "id": TEXT,
            "type": TEXT,
            "datatype": TEXT,
            "pageid": pa.int64(),
            "ns": pa.int64(),
            "title": TEXT,
            "lastrevid": pa.int64(),
            "modified": pa.timestamp("ms", "UTC"),
        }
    ),
    "claims": _claims(SNAK),
}

# Rows as they are made. details.py and keyed.py say why they differ, and kinds.py how snaks are packed for work files.
NARROW_SNAK = pa.struct(
    dict.fromkeys(("property", "value", "value_type", "datatype", "snaktype", "details", "hash"), TEXT)
)
NARROW_REFERENCE = _reference(NARROW_SNAK)
WORK_SCHEMAS = {
    **{
        table: pa.schema([("id", pa.int64()), (key, pa.dictionary(pa.int32(), TEXT)), *list(SCHEMAS[table])[2:]])
        for table, key in KEY_COLUMNS.items()
    },
    "claims": _claims(NARROW_SNAK),
    "entities": pa.schema([*SCHEMAS["entities"], *((table, TEXT) for table in INDEXED)]),  # with the key index
    IDS: pa.schema({"id": TEXT}),
    MENTIONS: pa.schema({"id": TEXT}),
}
