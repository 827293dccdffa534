"""Finds out what type a value has. The text Q90 can be an item, but also an identifier or a title."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, id_set
from wikidata_parquet.reader.access.parts import PartFile, RowGroup
from wikidata_parquet.reader.access.statements import (
    ENTITY,
    Search,
    all_statement_datasets,
    available_statement_datasets,
    statements,
)

# Without `triples`, a frame that has only values is checked against all of `claims`, if that has at most so many rows.
MOST_SEARCHED_STATEMENTS = 50_000_000

_SNAK_COLUMNS = ["property", "value", "value_type"]
_VALUE_TYPES = {
    "entity-schema": ENTITY,
    "globe-coordinate": "globecoordinate",
    "monolingualtext": "monolingualtext",
    "quantity": "quantity",
    "time": "time",
}
_PARSED_TYPES = {"string", *_VALUE_TYPES.values()}


def _value_type(datatype: str) -> str:
    return ENTITY if datatype.startswith("wikibase-") else _VALUE_TYPES.get(datatype, "string")


def property_types(catalog: Catalog, properties: Iterable[str], anywhere: bool = False) -> dict[str, str]:
    """Returns each property's `value_type`, from its datatype or else from its first use. Unused ones are left out.

    With `anywhere`, uses in qualifiers and references count too. Finding those takes a scan of `claims`.
    """
    wanted = set(properties)
    types: dict[str, str] = {}
    for rows in catalog.look_up(catalog.available_parts("entities"), id_set(wanted), ["datatype"]):
        types |= {row["id"]: _value_type(row["datatype"]) for row in rows.to_pylist() if row["datatype"]}
    datasets = all_statement_datasets(catalog)
    for name in wanted - types.keys():
        search = Search(properties=[name], value_types=_PARSED_TYPES, ranks="any")
        if (first_uses := next(statements(catalog, datasets, search, ["value_type"]), None)) is not None:
            types[name] = first_uses["value_type"][0]
    for column in ("qualifiers", "refs") if anywhere and wanted - types.keys() else ():
        uses = _snaks(catalog, column)
        while (unknown := wanted - types.keys()) and (some := next(uses, None)) is not None:
            first_uses = some.filter(pl.col("property").is_in(unknown)).unique("property", keep="first")
            types |= dict(first_uses.select("property", "value_type").iter_rows())
    return types


def _snaks(catalog: Catalog, column: str, ids: Ids | None = None) -> Iterator[pl.DataFrame]:
    """Yields `id`, `property`, `value` and `value_type` of the snaks that have a parsed value, by row group.

    `column` is "value" for the main snaks, or "qualifiers" or "refs".
    """
    return catalog.map_row_groups(catalog.available_parts("claims"), ids, partial(_read_snaks, column))


def _read_snaks(column: str, file: PartFile, group: RowGroup, _: Ids | None) -> pl.DataFrame:
    rows = pl.DataFrame(file.read(group, ["id", *_SNAK_COLUMNS] if column == "value" else ["id", column]))
    if column == "refs":
        rows = rows.explode(column).with_columns(pl.col(column).struct.field("snaks").alias(column))
    if column != "value":
        rows = rows.explode(column).unnest(column)
    return rows.select("id", *_SNAK_COLUMNS).cast(pl.String).filter(pl.col("value_type") != "unparsed")


def entities_only(catalog: Catalog, frame: pl.DataFrame, column: str, ids: pl.Series) -> pl.Series:
    """Returns the ids that were read from a column, with null where a statement's value only looks like an id.

    The other columns of the frame tell which. For `value_right`, as a join names it, those are `value_type_right`
    and so on. A column whose name does not contain "value" is the user's own list of ids.
    """
    if "value" not in column:
        return ids
    rows = pl.DataFrame({"value": frame[column].cast(pl.String), "entity": ids})
    rows = rows.with_columns(type=pl.lit(None, pl.String))
    is_open = pl.col("entity").is_not_null() & pl.col("type").is_null()

    # Each of these takes the distinct pairs of `key` and `value` whose type is still open, and adds `found`.
    finders: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
        "value_type": lambda pairs: pairs.with_columns(found="key"),
        "datatype": partial(_by_key, lambda datatypes: {name: _value_type(name) for name in datatypes}),
        "property": partial(_by_key, partial(property_types, catalog, anywhere=True)),
    }
    if column == "value":
        finders["id"] = partial(_by_subject, catalog)
    for name, find in finders.items():
        other = frame.get_column(column.replace("value", name), default=None)
        if other is None or other.dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
            continue
        rows = rows.with_columns(key=other.cast(pl.String))
        pairs = rows.filter(is_open).select("key", "value").drop_nulls().unique()
        if len(pairs):
            rows = rows.join(find(pairs), on=["key", "value"], how="left", maintain_order="left")
            rows = rows.with_columns(type=pl.coalesce("type", "found")).drop("found")
    if column == "value":
        _require_never_text(catalog, rows.filter(is_open)["value"].unique())
    return rows.select(pl.when(pl.col("type").fill_null(ENTITY) == ENTITY).then("entity")).to_series()


def _by_key(types_of: Callable[[list[str]], dict[str, str]], pairs: pl.DataFrame) -> pl.DataFrame:
    types = types_of(pairs["key"].unique().to_list())
    return pairs.with_columns(found=pl.col("key").replace_strict(types, default=None, return_dtype=pl.String))


def _by_subject(catalog: Catalog, pairs: pl.DataFrame) -> pl.DataFrame:
    """Looks each value up in the statements of the entity beside it."""
    uses = [pairs.clear().with_columns(found=pl.lit(None, pl.String))]
    for column in ("value", "qualifiers", "refs"):
        for some in _snaks(catalog, column, id_set(pairs["key"])):
            kind = pl.when(pl.col("value_type") == ENTITY).then(pl.lit(ENTITY)).otherwise(pl.lit("string"))
            uses.append(pairs.join(some.select(key="id", value="value", found=kind), on=["key", "value"]))
    found = pl.concat(uses).unique()
    both = found.filter(pl.struct("key", "value").is_duplicated())
    if len(both):
        raise _unknown_type(f"{both['key'][0]} has {both['value'][0]} both as an entity and as text")
    return found


def _require_never_text(catalog: Catalog, values: pl.Series) -> None:
    if values.is_empty():
        return
    datasets = available_statement_datasets(catalog)
    unsorted_rows = sum(ref.part.rows for ref in catalog.parts(datasets) if ref.is_in_id_order)
    if len(datasets) < len(catalog.sets(None)) or unsorted_rows > MOST_SEARCHED_STATEMENTS:
        raise _unknown_type(f"{values[0]} could be an entity or text")
    search = Search(
        values=id_set(values),
        value_types=["string", "monolingualtext"],
        ranks="any",
        unwanted_properties=_entity_properties(catalog),
    )
    for texts in statements(catalog, datasets, search, ["id", "value"]):
        raise _unknown_type(f"{texts['value'][0]} is text in a statement of {texts['id'][0]}")


def _entity_properties(catalog: Catalog) -> set[str]:
    """Returns the properties of the table `entities` whose values are entities."""
    properties = set()
    for ref in catalog.available_parts("entities"):
        for group in PartFile(ref).row_groups() if ref.part.min_id < "Q" else ():
            if group.low < "Q":
                rows = PartFile(ref).read(group, ["id", "datatype"]).to_pylist()
                properties |= {row["id"] for row in rows if _value_type(row["datatype"] or "") == ENTITY}
    return properties


def _unknown_type(reason: str) -> UserError:
    return UserError(
        f"the frame does not say which rows of `value` are entities, and {reason}. "
        "Keep the column `value_type` in it. If all the values are entities, rename `value` to `item`."
    )
