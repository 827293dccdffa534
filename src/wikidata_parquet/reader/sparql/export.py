"""Writes entities as N-Triples, by the same rules that answer queries."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import polars as pl

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, in_batches
from wikidata_parquet.reader.database.database import BOUNDED
from wikidata_parquet.reader.progress import log
from wikidata_parquet.reader.sparql.compiler.expressions import with_named_nodes
from wikidata_parquet.reader.sparql.compiler.matching import kinds_of_forms
from wikidata_parquet.reader.sparql.compiler.scans import any_of, term_of
from wikidata_parquet.reader.sparql.compiler.values import Value
from wikidata_parquet.reader.sparql.engine import Engine
from wikidata_parquet.reader.sparql.graph.choice import Choice
from wikidata_parquet.reader.sparql.graph.declaration import RULES, STATEMENT_IRI
from wikidata_parquet.reader.sparql.graph.rules import Forms, Repeats, Rule
from wikidata_parquet.reader.sparql.graph.statements import EACH
from wikidata_parquet.reader.sparql.language.terms import Kind
from wikidata_parquet.reader.sparql.spelling import spelled

_BATCH_ENTITIES = 5000
_LINES = 20_000
_OF_ITEMS = ("labels", "descriptions", "aliases", "links", "entities")
_OF_LEXEMES = ("lexemes", "forms", "senses")


def ntriples(catalog: Catalog, pieces: Iterable[Ids]) -> Iterator[bytes]:
    """Yields whole lines. References, value nodes and sites that entities share are written again in each batch."""
    count = 0
    with closing(Engine(catalog, **BOUNDED)) as engine:
        for ids in in_batches(pieces, _BATCH_ENTITIES):
            tables = _load(engine, frozenset(ids.to_pylist()))
            for rule in RULES:
                if rule.rows.sources.keys() <= tables.keys():
                    for lines in engine.database.batches(_lines(rule, tables), _LINES):
                        yield pl.Series(lines[0]).str.join("").item().encode()
            count += len(ids)
    log.info("Entities in the subset: %s.", f"{count:,}")


def _load(engine: Engine, ids: frozenset[str]) -> dict[str, str]:
    """Reads the entities' rows once, into temporary tables. Returns what stands for each of the rules' tables."""
    database, catalog, views = engine.database, engine.database.catalog, engine.database.views
    tables: dict[str, str] = {}

    def keep(name: str, sql: str) -> None:
        database.run(f"CREATE OR REPLACE TABLE sparql.{name} AS {sql}")
        tables[name] = f"sparql.{name}"

    if lexemes := frozenset(id_ for id_ in ids if id_.startswith("L")):
        for table in ("forms", "senses"):
            parts = engine.tables.table(table, Choice({"lexeme": lexemes}))
            ids |= set(database.frame(f"SELECT id FROM ({parts.sql})")["id"])
    choice = Choice({"id": ids}, letters="".join(sorted({id_[0] for id_ in ids})))
    for name in (
        "claims",
        *(one for one in _OF_ITEMS + _OF_LEXEMES * bool(lexemes) if one in catalog.selection.tables),
    ):
        keep(name, engine.tables.table(name, choice).sql)

    if "entities" in tables and "sitelinks" in catalog.schema("entities").names:
        tables["counts"] = tables["entities"]
    tables["statements"] = tables["lexeme_claims"] = tables["claims"]
    tables |= {name: f"({each.format('FROM ' + tables['claims'])})" for name, each in EACH.items()}
    names = f"SELECT id, position, statement_id FROM {tables['claims']}"
    keep("qualifiers", f"FROM ({views.each_qualifier('FROM ' + tables['claims'])}) JOIN ({names}) USING (id, position)")
    if "links" in tables:
        tables["sites"] = f"(SELECT DISTINCT site_url, family FROM {tables['links']})"
    givers = [
        rule for rule in RULES if kinds_of_forms(rule.object) & Kind.VALUE_NODE and "nodes" not in rule.rows.sources
    ]
    nodes = " UNION ALL ".join(
        f"SELECT {term_of(rule.object)} AS node {_matching_rows(rule, tables)}" for rule in givers
    )
    keep("nodes", f"SELECT DISTINCT node FROM ({nodes})")
    return tables


def _matching_rows(rule: Rule, tables: dict[str, str]) -> str:
    tests = [rule.when, *(any_of([form.when for form in forms]) for forms in rule.slots)]
    return f"FROM ({rule.rows.sql.format(**tables)}) {rule.join} WHERE {' AND '.join(tests)}"


def _lines(rule: Rule, tables: dict[str, str]) -> str:
    slots = [_with_statement_iris(forms) for forms in rule.slots]
    terms = ", ".join(f"{term_of(forms)} AS term{number}" for number, forms in enumerate(slots))
    rows = f"SELECT {'DISTINCT ' * (rule.repeats > Repeats.NEVER)}{terms} {_matching_rows(rule, tables)}"
    values = (with_named_nodes(Value(kinds_of_forms(forms), f"term{number}")) for number, forms in enumerate(slots))
    line = " || ' ' || ".join(spelled("ntriples", value) for value in values)
    return rf"SELECT {line} || e' .\n' FROM ({rows})"


def _with_statement_iris(forms: Forms) -> Forms:
    return tuple(
        replace(one, kind=Kind.NODE_BY_NAME, sql=STATEMENT_IRI) if one.kind is Kind.STATEMENT else one for one in forms
    )
