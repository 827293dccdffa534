"""Runs a user's SQL on a release."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing

import duckdb
import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.database.database import ROOMY, Database, own_message
from wikidata_parquet.reader.database.macros import CLASS_MACRO_NAMES, add_macros

Parameters = Sequence[object] | Mapping[str, object] | None

_RESULT_ROWS = 100_000


def connect(
    catalog: Catalog, chain: Sequence[str], chosen_set: str | None, only_query: str | None = None
) -> duckdb.DuckDBPyConnection:
    catalog.sets(chosen_set)
    database = Database(catalog, **ROOMY)
    add_macros(database, chain, chosen_set, only_query)
    return database.connection


def query(
    catalog: Catalog, text: str, parameters: Parameters, chain: Sequence[str], chosen_set: str | None
) -> Generator[pl.DataFrame, None, None]:
    """Runs SQL, and yields the result of its last statement: at least one frame, or none if it has no result."""
    if not text.strip():
        raise UserError("the query is empty.")
    with closing(connect(catalog, chain, chosen_set, only_query=text)) as database:
        database.execute("SET python_enable_replacements = false")  # or this function's variables would be tables
        try:
            if (result := database.sql(text, params=parameters)) is None:
                return
            is_select = database.extract_statements(text)[-1].type == duckdb.StatementType.SELECT
            if is_select or result.columns not in (["Count"], ["Success"]):
                yield from _frames(result)
            else:  # CREATE, COPY and SET only report that they have run.
                result.fetchall()
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            raise UserError(_explain(catalog, error, chosen_set)) from error


def _frames(result: duckdb.DuckDBPyRelation) -> Iterator[pl.DataFrame]:
    names: list[str] = []
    for name in result.columns:
        while name in names:
            name += "_"
        names.append(name)
    casts = [f"#{number}{_cast(str(kind))}" for number, kind in enumerate(result.types, 1)]
    if any("::" in cast for cast in casts):
        result = result.project(", ".join(casts))
    reader = result.to_arrow_reader(_RESULT_ROWS)
    is_empty = True
    for batch in reader:
        is_empty = False
        yield pl.DataFrame(batch.rename_columns(names))
    if is_empty:
        yield pl.DataFrame(pa.Table.from_batches([], reader.schema).rename_columns(names))


def _cast(kind: str) -> str:
    """Returns a cast for the types that Polars lacks. A sum of integers is a HUGEINT, and would become a decimal."""
    if kind == "HUGEINT":
        return "::BIGINT"
    is_foreign = re.search(r"\b(INTERVAL|UNION|BIT|BIGNUM|VARIANT|GEOMETRY|TIME WITH TIME ZONE)\b", kind)
    return "::VARCHAR" if is_foreign else ""


def _explain(catalog: Catalog, error: Exception, chosen_set: str | None) -> str:
    """Returns DuckDB's message, or a better one if the query needs a table that the release lacks."""
    needs = {name: name for name in TABLES} | {"label": "labels", "description": "descriptions"}
    needs |= dict.fromkeys(["triples", "qualifiers", *CLASS_MACRO_NAMES], "claims")
    if (missing := re.search(r'with name "?(\w+)"? does not exist', str(error))) and missing[1].lower() in needs:
        name = missing[1].lower()
        try:
            catalog.datasets(needs[name], chosen_set)
            if name in CLASS_MACRO_NAMES:
                catalog.datasets("claims", "main")
            if name in ("label", "description"):
                catalog.datasets(needs[name], None)
        except UserError as lacking:
            return str(lacking)
    return own_message(error) or f"the query failed. {error}"
