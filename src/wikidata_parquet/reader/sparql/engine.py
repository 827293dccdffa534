"""Runs SPARQL queries on a release, one at a time."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.database.database import Database
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.casts import with_datatype
from wikidata_parquet.reader.sparql.compiler.expressions import Expressions
from wikidata_parquet.reader.sparql.compiler.functions import all_functions
from wikidata_parquet.reader.sparql.compiler.patterns import Compiler
from wikidata_parquet.reader.sparql.compiler.plan import PLACE
from wikidata_parquet.reader.sparql.compiler.python_functions import PythonFunctions
from wikidata_parquet.reader.sparql.compiler.values import constant
from wikidata_parquet.reader.sparql.compiler.wanted import Scope
from wikidata_parquet.reader.sparql.graph.choice import Choice
from wikidata_parquet.reader.sparql.graph.declaration import STATEMENT_IRI, STATEMENT_TERM
from wikidata_parquet.reader.sparql.graph.tables import Tables
from wikidata_parquet.reader.sparql.language.algebra import QueryError
from wikidata_parquet.reader.sparql.language.parsing import parse
from wikidata_parquet.reader.sparql.language.rewrites import rewritten
from wikidata_parquet.reader.sparql.language.terms import ENTITY_ID, PREFIXES, Kind, named_term

_STATEMENT = re.compile(f"{re.escape(named_term('wds:'))}((?i:{ENTITY_ID}))-")
# The usual numbers and times are canonical as they are. Asking DuckDB about each would slow a long VALUES.
_CANONICAL = {
    "i": re.compile(rf"\^{PREFIXES['xsd']}integer (0|-?[1-9][0-9]*)"),
    "d": re.compile(rf"\^{PREFIXES['xsd']}decimal (-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9])"),
    "g": re.compile(rf"\^{PREFIXES['geo']}wktLiteral (.*)"),
}
_SETTINGS = (
    "SET GLOBAL disabled_optimizers = 'join_order,build_side_probe_side'; SET GLOBAL max_expression_depth = 10000;"
)


class Compiled(NamedTuple):
    sql: str  # its columns are called c0, c1 and so on
    variables: dict[str, Kind]
    is_ask: bool


class Engine:
    def __init__(self, catalog: Catalog, **settings: Any) -> None:
        self.database = Database(catalog, **settings)
        macros = (files(__package__).joinpath(name).read_text("utf-8") for name in ("graph/terms.sql", "spelling.sql"))
        self.database.run(_SETTINGS + "".join(macros))
        self.tables = Tables(self.database)
        self._python = PythonFunctions(self.database.connection)
        self._canonical = lru_cache(10_000)(self._canonical_term)

    def compile(self, text: str, auto_languages: Sequence[str]) -> Compiled:
        if (catalog := self.database.catalog).manifest.settings.subset:
            catalog.warn_once(
                f"{catalog.location} is a subset, so a pattern or path meets only the entities that it has."
            )
        self.tables.statements.forget_streams()
        try:
            query = parse(text, self._canonical)
            select = rewritten(query, auto_languages)
            compiler = Compiler(self.tables, all_functions(self._python, f"t{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"))
            expressions = Expressions(compiler.context, compiler.select(select, Scope()))
            values = {one.name: expressions.named(expressions.value(one)) for one in select.variables or ()}
        except RecursionError as error:
            raise QueryError("the query is nested too deep. Write it with fewer brackets.") from error
        columns = ", ".join(f"{value.term} AS c{number}" for number, value in enumerate(values.values()))
        rows = expressions.relation
        last = f"SELECT {columns or 'true AS matches'} FROM {rows.name}" + f" ORDER BY {PLACE}" * rows.is_ordered
        return Compiled(compiler.plan.sql(last), {name: value.kinds for name, value in values.items()}, query.is_ask)

    def _canonical_term(self, term: str) -> str:
        if found := _STATEMENT.match(term):
            claims = self.tables.table("claims", Choice({"id": frozenset([found[1].upper()])}))
            sql = f"SELECT {STATEMENT_TERM} FROM ({claims.sql}) WHERE {STATEMENT_IRI} = {literal(term)}"
            return self.database.run(sql) or term
        if not term.startswith("^"):
            return term
        for tag, pattern in _CANONICAL.items():
            if found := pattern.fullmatch(term):
                return tag + found[1]
        datatype, _, text = term[1:].partition(" ")
        typed = with_datatype(constant(f'"{text}'), constant(f"<{datatype}"))
        return str(self.database.run(f"SELECT {typed.term}"))

    def close(self) -> None:
        self.database.close()
