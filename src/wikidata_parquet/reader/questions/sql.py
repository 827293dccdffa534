"""A DuckDB connection with a view for each table of a release, and macros for labels, classes and dates."""

import glob
import math
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress

import duckdb
import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader import engine
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.parts import PartRef
from wikidata_parquet.reader.access.statements import available_statement_datasets
from wikidata_parquet.reader.questions.sql_files import ReleaseFiles
from wikidata_parquet.reader.values.labels import label_sources
from wikidata_parquet.reader.values.lexeme_terms import takes_any_language

Parameters = Sequence[object] | Mapping[str, object] | None

_RESULT_ROWS = 100_000
_MOST_BRANCHES = 32  # of a view, for each set. More would skip more footers, and take longer to plan.
_SETTINGS = """
    SET GLOBAL TimeZone = 'UTC';
    SET GLOBAL parquet_metadata_cache = true;
    SET GLOBAL dynamic_or_filter_threshold = 1000;
    CREATE SCHEMA internal;
"""
# The inner columns start with an underscore, or they would hide the caller's `id` or `value`. Joining with an unnested
# list makes DuckDB pass the ids to the scan, which then skips row groups. A plain WHERE would read the whole language.
_TERM_MACRO = """
    CREATE VIEW internal.{name}s AS
    SELECT id AS _id, value AS _text, coalesce(list_position({chain}, lower(language)), 1000 + place) AS _choice
    FROM ({rows}) WHERE value <> '';

    CREATE MACRO {name}(entity) AS (
        SELECT arg_min(_text, _choice) FROM (SELECT unnest([entity]) AS _asked) JOIN internal.{name}s ON _id = _asked
    );
"""
# Subclasses are found in both sets, whichever was chosen: the classes of scholarly works are in the main set.
_CLASS_MACROS = """
    CREATE VIEW internal.subclass_of AS
    SELECT id AS _id, value AS _class FROM ({both_sets}) WHERE property = 'P279' AND {counts};

    CREATE MACRO subclasses(class) AS TABLE
    WITH RECURSIVE
        _edges AS MATERIALIZED (FROM internal.subclass_of),
        _found(_member) AS (SELECT class::VARCHAR UNION SELECT _id FROM _edges JOIN _found ON _class = _member)
    SELECT _member AS id FROM _found;

    CREATE MACRO instances(class) AS TABLE
    SELECT DISTINCT _id AS id
    FROM (SELECT id AS _id, value AS _class FROM triples WHERE property = 'P31' AND {counts})
    WHERE _class IN (FROM subclasses(class));
"""
_COUNTS_FOR_CLASSES = "rank <> 'deprecated' AND value_type = 'wikibase-entityid'"
# This gives the same dates as `table`.
_DATE_MACRO = """
    CREATE MACRO internal.first_day(moment) AS
    try(make_date(moment['year'] + (moment['year'] < 0)::INTEGER, greatest(moment['month'], 1), 1));

    CREATE MACRO to_date(moment) AS
    least(internal.first_day(moment) + (greatest(moment['day'], 1) - 1)::INTEGER, last_day(internal.first_day(moment)));
"""


def connect(catalog: Catalog, chain: Sequence[str], chosen_set: str | None) -> duckdb.DuckDBPyConnection:
    """Makes the views and macros whose tables are there. No part is read until a query needs it."""
    catalog.sets(chosen_set)
    settings = {"threads": catalog.threads} if catalog.is_remote else {}
    database, views = engine.connect(**settings), _Views(catalog)
    database.register_filesystem(views.files)
    database.execute(_SETTINGS + _DATE_MACRO)
    if catalog.is_remote:  # Prefetching joins neighbouring reads into one request.
        database.execute("SET GLOBAL prefetch_all_parquet_files = true")

    tables = [table for table in catalog.selection.tables if catalog.has(table, chosen_set)]
    for table in tables:
        rows = views.rows(table, catalog.parts(catalog.datasets(table, chosen_set)))
        database.execute(f"CREATE VIEW {table} AS {rows}")
    if "claims" in tables and "triples" not in tables:
        columns = ", ".join(f'"{name}"' for name in TABLES["triples"].column_names)
        database.execute(f"CREATE VIEW triples AS SELECT {columns} FROM claims")
    datasets = available_statement_datasets(catalog)
    if {"claims", "triples"} & set(tables) and any(dataset.set == "main" for dataset in datasets):
        both_sets = " UNION ALL BY NAME ".join(f"({views.rows(one.table, catalog.parts([one]))})" for one in datasets)
        database.execute(_CLASS_MACROS.format(both_sets=both_sets, counts=_COUNTS_FOR_CLASSES))

    languages = f"{_literal(list(chain))}::VARCHAR[]"
    with suppress(UserError):  # `query` explains what is lacking, if the macro is used.
        rows = views.terms("labels", label_sources(catalog, None), chain)
        database.execute(_TERM_MACRO.format(name="label", chain=languages, rows=rows))
    if catalog.has("descriptions", None):
        rows = views.terms("descriptions", catalog.datasets("descriptions", None), chain)
        database.execute(_TERM_MACRO.format(name="description", chain=languages, rows=rows))
    return database


class _Views:
    """Writes the SELECT statement of each view, so that DuckDB can skip whole parts without opening them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.files = catalog, ReleaseFiles()

    def rows(self, table: str, parts: Sequence[PartRef]) -> str:
        if key := TABLES[table].key:
            # DuckDB skips files by a filter on their names, so the language or site is taken from there.
            return f"SELECT * REPLACE (parse_path(filename)[-2] AS {key}) FROM {self._scan(table, parts)}"
        # Each branch states the range of its rows. DuckDB drops the branches that contradict a query's filter.
        branches = []
        for name in dict.fromkeys(ref.set for ref in parts):
            of_set = [ref for ref in parts if ref.set == name]
            step = math.ceil(len(of_set) / _MOST_BRANCHES)
            branches += [self._branch(table, of_set[start : start + step]) for start in range(0, len(of_set), step)]
        return " UNION ALL ".join(branches) or f"SELECT * FROM {self._scan(table, [])}"

    def terms(self, table: str, datasets: Sequence[Dataset], chain: Sequence[str]) -> str:
        """Selects `id`, `language` and `value`, and the `place` of a lexeme's term in its list."""
        by_language = self._catalog.parts((one for one in datasets if one.declaration.key), chain)
        selects = [f"SELECT *, 0 AS place FROM ({self.rows(table, by_language)})"]
        only = "" if takes_any_language(chain) else f" WHERE lower(term.language) IN {_literal(list(chain))}"
        for dataset in datasets:
            if column := dataset.declaration.label_column:
                rows = self.rows(dataset.table, self._catalog.parts([dataset]))
                each = f"SELECT id, unnest({column}) AS term, generate_subscripts({column}, 1) AS place FROM ({rows})"
                selects.append(f"SELECT id, term.language, term.value, place FROM ({each}){only}")
        return " UNION ALL ".join(selects)

    def _branch(self, table: str, parts: Sequence[PartRef]) -> str:
        first, last = parts[0].part, parts[-1].part
        low, high = (first.first[0], last.last[0]) if first.first and last.last else (first.min_id, last.max_id)
        rows = f"SELECT * FROM {self._scan(table, parts)}"
        if high is None:
            return rows
        return f"{rows} WHERE {TABLES[table].order[0]} BETWEEN {_literal(low)} AND {_literal(high)}"

    def _scan(self, table: str, parts: Sequence[PartRef]) -> str:
        """DuckDB opens the first file to learn the columns. An empty one comes first, so that this costs nothing."""
        paths = [self.files.add_empty_file(table, self._catalog.schema(table)), *map(self._path, parts)]
        rows = sum(ref.part.rows for ref in parts)
        return f"read_parquet({_literal(paths)}, hive_partitioning = false, explicit_cardinality = {rows})"

    def _path(self, ref: PartRef) -> str:
        if ref.repo.folder is not None and (path := ref.repo.folder / ref.part.path).exists():
            return glob.escape(str(path))
        return self.files.add_part(ref)  # A part that is missing is an error only for a query that needs it.


def _literal(value: str | list[str] | None) -> str:
    """Quotes a path or a value from a manifest. The definition of a view cannot have parameters."""
    return f"[{', '.join(map(_literal, value))}]" if isinstance(value, list) else str(duckdb.ConstantExpression(value))


def query(
    catalog: Catalog, text: str, parameters: Parameters, chain: Sequence[str], chosen_set: str | None
) -> Generator[pl.DataFrame, None, None]:
    """Runs SQL, and yields the result of its last statement: at least one frame, or none if it has no result."""
    if not text.strip():
        raise UserError("the query is empty.")
    with closing(connect(catalog, chain, chosen_set)) as database:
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
    needs |= dict.fromkeys(["triples", "subclasses", "instances"], "claims")
    if (missing := re.search(r'with name "?(\w+)"? does not exist', str(error))) and missing[1].lower() in needs:
        name = missing[1].lower()
        try:
            catalog.datasets(needs[name], chosen_set)
            if name in ("subclasses", "instances"):
                catalog.datasets("claims", "main")
            if name in ("label", "description"):
                catalog.datasets(needs[name], None)
        except UserError as lacking:
            return str(lacking)
    # An error from reading a part comes back as the text of a Python traceback.
    _, is_ours, message = str(error).partition(f"\n{UserError.__name__}: ")
    return message if is_ours else f"the query failed. {error}"
