"""The columns of a snak, which every table of statements has."""

from wikidata_parquet.format.declaration import Column, ListOf, StructOf

QUANTITY = StructOf(
    {
        "amount": "float64",
        "unit": "string",
        "lower_bound": "float64",
        "upper_bound": "float64",
        "lower_bound_text": "string",
        "upper_bound_text": "string",
    }
)
TIME = StructOf(
    {
        "year": "int64",
        "month": "int8",
        "day": "int8",
        "precision": "int8",
        "calendar": "string",
        "timezone": "int32",
        "before": "int64",
        "after": "int64",
    }
)
COORDINATE = StructOf(
    {"latitude": "float64", "longitude": "float64", "altitude": "float64", "precision": "float64", "globe": "string"}
)


def _struct_column(name: str, kind: StructOf) -> Column:
    return Column(name, kind, ", ".join(f"`{field}`" for field in kind.fields))


# A snak is a property with a value. A statement has a main one, and more as qualifiers and in references.
SNAK_COLUMNS = (
    Column("property", "string", "such as `P31`"),
    Column(
        "value",
        "string",
        "the exact text of the id, string, amount or time; null for coordinates and no value",
        "DELTA_LENGTH_BYTE_ARRAY",
    ),
    Column("value_type", "string", "the datavalue's type, or `unparsed` where `value` is the JSON of a broken one"),
    Column("datatype", "string", "the property's, such as `external-id`"),
    Column("snaktype", "string", "`value`, `somevalue` or `novalue`"),
    Column("language", "string", "of a monolingual text"),
    _struct_column("quantity", QUANTITY),
    _struct_column("time", TIME),
    _struct_column("coordinate", COORDINATE),
    Column("hash", "string", "of the snak, where the source has one"),
)
SNAKS = ListOf(StructOf({column.name: column.type for column in SNAK_COLUMNS}))
