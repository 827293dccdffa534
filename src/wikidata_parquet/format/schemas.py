"""The declared columns as Arrow types, and as the leaf columns of a Parquet file."""

from functools import cache

import pyarrow as pa

from wikidata_parquet.format.declaration import FORMAT_VERSION, ColumnType, ListOf, StructOf, Table


@cache
def schema(table: Table, format_version: int = FORMAT_VERSION) -> pa.Schema:
    return pa.schema({one.name: arrow_type(one.type) for one in table.columns if one.since <= format_version})


def arrow_type(kind: ColumnType) -> pa.DataType:
    match kind:
        case ListOf(item):
            return list_of(arrow_type(item))
        case StructOf(fields):
            return pa.struct({name: arrow_type(field) for name, field in fields.items()})
        case "timestamp":
            return pa.timestamp("ms", "UTC")
    return pa.type_for_alias(kind)


def list_of(element: pa.DataType) -> pa.DataType:
    """Returns a list type as it comes back from a Parquet file."""
    return pa.list_(pa.field("element", element))


def leaves(path: str, kind: pa.DataType) -> list[str]:
    """Returns the paths of the Parquet columns that store a column of this type."""
    if pa.types.is_struct(kind):
        return [leaf for field in kind for leaf in leaves(f"{path}.{field.name}", field.type)]
    return leaves(f"{path}.list.element", kind.value_type) if pa.types.is_list(kind) else [path]
