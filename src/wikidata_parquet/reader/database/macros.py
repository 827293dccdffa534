"""The views and macros that users' own SQL has, beyond those of values.sql."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.reader.access.languages import chains_by_language
from wikidata_parquet.reader.access.statements import statement_datasets
from wikidata_parquet.reader.database.database import Database
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.lists.written_ids import ID_PREFIX, WRITTEN_ID
from wikidata_parquet.reader.values.labels import label_sources
from wikidata_parquet.reader.values.lexeme_terms import takes_any_language

CLASS_MACRO_NAMES = ("subclasses", "instances")

# Joining with an unnested list makes DuckDB pass the ids to the scan, which then skips row groups. A plain WHERE would
# read the whole language. A lexeme's term in any language is the last resort.
_TERM_MACRO = """
    CREATE VIEW internal.{name}s AS
    SELECT id AS _id, value AS _text, language AS _language, place AS _place FROM ({rows}) WHERE value <> '';

    CREATE MACRO internal.best_{name}(entity, languages, takes_any) AS (
        SELECT arg_min(_text, coalesce(list_position(languages, lower(_language)), 1000 + _place))
        FROM (SELECT unnest([entity]) AS _asked) JOIN internal.{name}s ON _id = _asked
        WHERE list_contains(languages, lower(_language)) OR (_place > 0 AND takes_any)
    );

    CREATE MACRO {name}
    (entity) AS internal.best_{name}(internal.named(entity), {chain}::VARCHAR[], {takes_any}),
    (entity, language_) AS internal.best_{name}(internal.named(entity), internal.chain_of(language_), true);
"""
_LANGUAGE_MACROS = """
    CREATE MACRO internal.named(entity) AS
    resolve(CASE WHEN contains(entity, ':') THEN regexp_replace(entity, {prefix}, '') ELSE entity END);

    CREATE MACRO internal.chain_of(language_) AS string_split(coalesce(
        nullif(split_part(split_part({chains}, ';' || replace(lower(language_), '_', '-') || '=', 2), ';', 1), ''),
        error('the release has no language ' || language_ || '.')
    ), ' ');
"""
_CLASS_MACROS = """
    CREATE VIEW internal.instance_of AS
    SELECT id AS _id, value AS _class FROM triples
    WHERE property = 'P31' AND rank <> 'deprecated' AND value_type = 'wikibase-entityid';

    CREATE MACRO internal.typed(class) AS resolve(coalesce(
        nullif(upper(regexp_extract(trim(class::VARCHAR), {written}, 1, 'i')), ''),
        error(class::VARCHAR || ' is no id such as Q42.')
    ));

    CREATE MACRO internal.known_tree(class) AS TABLE
    WITH _root AS MATERIALIZED (SELECT unnest([internal.typed(class)]) AS _asked)
    FROM internal.class_tree((
        SELECT CASE
            WHEN EXISTS (FROM internal.known_ids JOIN _root ON _id = _asked) THEN [_asked]
            ELSE error('the release has no ' || _asked || '.')
        END
        FROM _root
    ), false);

    CREATE MACRO subclasses(class) AS TABLE
    SELECT _member AS id FROM internal.known_tree(class) ANTI JOIN internal.redirects ON _id = _member;

    CREATE MACRO instances(class) AS TABLE
    SELECT DISTINCT _id AS id FROM internal.instance_of WHERE _class IN (FROM internal.known_tree(class));
"""
_KNOWN_IDS = """
    CREATE VIEW internal.known_ids AS
    SELECT id AS _id FROM ({entities})
    UNION ALL SELECT value FROM ({statements}) WHERE property = 'P31'
    UNION ALL SELECT _class FROM internal.subclass_of
    UNION ALL SELECT _id FROM internal.subclass_of
"""


def add_macros(database: Database, chain: Sequence[str], chosen_set: str | None, only_query: str | None) -> None:
    """Makes the views and macros whose tables are there. `sql.query` explains what is lacking if another is used.

    Those for classes take more than half of the time, so they are left out for an `only_query` that names none.
    """
    catalog, views, run = database.catalog, database.views, database.connection.execute
    tables = [table for table in catalog.selection.tables if catalog.has(table, chosen_set)]
    for table in tables:
        run(f"CREATE VIEW {table} AS {views.rows(table, catalog.parts(catalog.datasets(table, chosen_set)))}")
    if "claims" in tables:
        for table, select in (("triples", views.statements), ("qualifiers", views.qualifiers)):
            if table not in tables:
                run(f"CREATE VIEW {table} AS {select(catalog.datasets('claims', chosen_set))}")
    if only_query is None or any(name in only_query.lower() for name in CLASS_MACRO_NAMES):
        with suppress(UserError):
            _add_classes(database, statement_datasets(catalog, chosen_set))

    chains = "".join(f";{code}={' '.join(some)}" for code, some in chains_by_language(catalog).items())
    run(_LANGUAGE_MACROS.format(prefix=literal(f"^{ID_PREFIX}"), chains=literal(chains)))
    term_macro = partial(_TERM_MACRO.format, chain=literal(chain), takes_any=takes_any_language(chain))
    with suppress(UserError):
        rows = views.terms("labels", label_sources(catalog, None))
        run(term_macro(name="label", rows=rows))
    if catalog.has("descriptions", None):
        rows = views.terms("descriptions", catalog.datasets("descriptions", None))
        run(term_macro(name="description", rows=rows))


def _add_classes(database: Database, statements: Sequence[Dataset]) -> None:
    views = database.views
    database.define_classes()
    entities = views.rows("entities", database.catalog.available_parts("entities"))
    database.run(_KNOWN_IDS.format(entities=entities, statements=views.statements(statements)))
    database.run(_CLASS_MACROS.format(written=literal(f"^{WRITTEN_ID}$")))
