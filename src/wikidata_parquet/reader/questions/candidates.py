"""Narrows and describes the entities that `find` and `match` have come upon."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set, union
from wikidata_parquet.reader.access.statements import Search, available_statement_datasets, statements
from wikidata_parquet.reader.questions.conditions import INSTANCE_OF, Conditions
from wikidata_parquet.reader.values import details

DESCRIBED_IDS = 200_000  # at a time

_DETAILS = pl.Schema({"label": pl.String, "description": pl.String, "sitelinks": pl.Int32})
_DISAMBIGUATION_PAGES = ("Q4167410", "Q22808320")  # in general, and of people's names


def meeting(catalog: Catalog, conditions: Conditions, rows: pl.DataFrame) -> pl.DataFrame:
    """Keeps the rows whose `id` meets the conditions. The set has been chosen already."""
    if replace(conditions, set=None).are_empty:
        return rows
    from wikidata_parquet.reader.questions.subset import matching  # DuckDB is slow to import.

    ids = union(matching(catalog, conditions.among(id_set(rows["id"]))))
    return rows.filter(pl.col("id").is_in(pl.Series(ids).implode()))


def is_disambiguation_page(catalog: Catalog, ids: pl.Series) -> pl.Expr:
    """Returns a test of the column `id`, which is false for any but these ids."""
    datasets = [one for one in available_statement_datasets(catalog) if one.set == "main" and len(ids)]
    search = Search(properties=[INSTANCE_OF], values=id_set(_DISAMBIGUATION_PAGES), ids=id_set(ids))
    pages = pl.concat([ids.clear(), *(rows["id"] for rows in statements(catalog, datasets, search, ["id"]))])
    return pl.col("id").is_in(pages.implode())


def with_details(
    catalog: Catalog, rows: pl.DataFrame, chain: Sequence[str], columns: list[str]
) -> Iterator[pl.DataFrame]:
    """Adds or completes some of `label`, `description` and `sitelinks`. Only each entity's own `set` is read."""
    rows = rows.with_columns(pl.lit(None, _DETAILS[column]).alias(column) for column in columns if column not in rows)
    yield rows.filter(pl.col("id").is_null())
    for name in rows["set"].drop_nulls().unique().sort():
        look_ups = {column: one for column in columns if (one := _look_up(catalog, column, chain, name))}
        for some in rows.filter(set=name).sort("id").iter_slices(DESCRIBED_IDS):
            described = some.with_columns(_completed(some, column, look_up) for column, look_up in look_ups.items())
            if "description" in columns and some["id"].str.starts_with("L").any():
                grammar = details.languages_and_categories(catalog, chain)
                described = described.with_columns(_completed(described, "description", grammar))
            yield described


def _completed(rows: pl.DataFrame, column: str, look_up: details.LookUp) -> pl.Series:
    places = rows[column].is_null().arg_true()
    return rows[column].clone().scatter(places, look_up(rows["id"].gather(places)))


def _look_up(catalog: Catalog, column: str, chain: Sequence[str], set_name: str) -> details.LookUp | None:
    """Returns None, with a warning, if the release lacks the table for the column."""
    try:
        if column == "sitelinks":
            return details.sitelink_counts(catalog, set_name)
        return (details.labels if column == "label" else details.descriptions)(catalog, chain, set_name)
    except UserError as lacking:
        catalog.warn_once(f"The column {column} is empty: {lacking}")
        return None
