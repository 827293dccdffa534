"""The tables of a release. Everything that is particular to a table is declared here, and nowhere else."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from wikidata_parquet.format.declaration import (
    Column,
    FromEntities,
    FromRedirects,
    FromTable,
    FromTerms,
    ListOf,
    MentionedRows,
    StructOf,
    Table,
)
from wikidata_parquet.format.kinds import FORM, LEXEME, SENSE, Kind
from wikidata_parquet.format.snak_columns import SNAK_COLUMNS, SNAKS
from wikidata_parquet.format.work_forms import COMPACT_SNAKS

if TYPE_CHECKING:
    import pyarrow as pa

# Encodings were chosen by measuring real entities. A look-up reads a footer and a row group in each of several tables,
# so their parts and row groups are limited to keep all that under 2 MB.
ID = Column("id", "string", "the entity, such as `Q42` or `P31`", "DELTA_BYTE_ARRAY")
_LANGUAGE = Column("language", "string", "a Wikidata language code")
_TEXT = Column("value", "string", "the text", "DELTA_LENGTH_BYTE_ARRAY")

LABELS = Table(
    name="labels",
    meaning="The name of each entity, by language.",
    columns=(ID, _LANGUAGE, _TEXT),
    made_from=FromEntities("labels"),
    key="language",
    row_group_rows=8192,
    largest_part_mb=100,
    key_index="label_languages",
    has_mul=True,
    size_share=0.08,
)

DESCRIPTIONS = Table(
    name="descriptions",
    meaning="The short description of each entity, by language.",
    columns=(ID, _LANGUAGE, replace(_TEXT, encoding="DICTIONARY")),
    made_from=FromEntities("descriptions"),
    key="language",
    largest_part_mb=100,
    key_index="description_languages",
    size_share=0.09,
)

ALIASES = Table(
    name="aliases",
    meaning="The other names of each entity, by language.",
    columns=(ID, _LANGUAGE, _TEXT),
    made_from=FromEntities("aliases"),
    key="language",
    key_index="alias_languages",
    has_mul=True,
)

LINKS = Table(
    name="links",
    meaning="The pages about each entity on Wikipedia and its sister sites, by site.",
    columns=(
        ID,
        Column("site", "string", "such as `enwiki`"),
        Column("title", "string", "the page's title", "DELTA_LENGTH_BYTE_ARRAY"),
        Column("badges", ListOf("string"), "items such as that of a featured article"),
    ),
    made_from=FromEntities("sitelinks"),
    key="site",
    key_index="link_sites",
)

_PAGE_COLUMNS = tuple(
    replace(column, field=column.name)
    for column in (
        Column("pageid", "int64", "of the entity's wiki page", "DELTA_BINARY_PACKED"),
        Column("ns", "int64", "that page's namespace"),
        Column("title", "string", "that page's title", "DELTA_BYTE_ARRAY"),
        Column("lastrevid", "int64", "that page's last revision", "DELTA_BINARY_PACKED"),
        Column("modified", "timestamp", "the time of that revision, in milliseconds and UTC", "DELTA_BINARY_PACKED"),
    )
)

ENTITIES = Table(
    name="entities",
    meaning="One row for each item and property.",
    columns=(
        ID,
        Column("type", "string", "`item` or `property`", field="type"),
        Column("datatype", "string", "of a property's values", field="datatype"),
        *_PAGE_COLUMNS,
        Column("statements", "int32", "how many the entity has in the source, whatever is published", since=2),
        Column("sitelinks", "int32", "how many the entity has in the source, whatever is published", since=2),
        *(
            Column(table.key_index, "string", f"its {table.key}s in `{table.name}`, joined by spaces", since=2)
            for table in (LABELS, DESCRIPTIONS, ALIASES, LINKS)
            if table.key_index
        ),
    ),
    made_from=FromEntities(),
    row_group_rows=32_768,
    row_group_bytes_factor=4,  # the long lists of languages repeat, and take little room in a file
    largest_part_mb=30,
    largest_part_rows=2_000_000,
)

CLAIMS = Table(
    name="claims",
    meaning="One row for each statement, with its qualifiers and references.",
    columns=(
        replace(ID, encoding="DICTIONARY"),
        *SNAK_COLUMNS,
        Column("rank", "string", "`preferred`, `normal` or `deprecated`"),
        Column("truthy", "bool", "preferred, or normal where the entity has no preferred statement of the property"),
        Column("position", "int32", "counts the entity's statements from 0, in the source's order"),
        Column("statement_id", "string", "the statement's own id", "DELTA_BYTE_ARRAY"),
        Column("qualifiers", SNAKS, "each with the columns from `property` to `hash`"),
        Column(
            "refs",
            ListOf(StructOf({"hash": "string", "snaks": SNAKS})),
            "the references: a `hash`, and `snaks` with the columns from `property` to `hash`",
        ),
    ),
    made_from=FromEntities("claims"),
    statistics=("id", "property"),
    row_group_rows=131_072,
    work_form=COMPACT_SNAKS,
    size_share=0.75,
)

CLAIMS_LABELS = Table(
    name="claims_labels",
    meaning="The labels of every entity that the set's statements mention, by language.",
    columns=LABELS.columns,
    made_from=MentionedRows(LABELS, statements=CLAIMS),
    key="language",
    has_mul=True,
)

TRIPLES = Table(
    name="triples",
    meaning="The main value of each statement, in the order of property and value, to find entities by their values.",
    columns=(
        ID,
        *(one for one in CLAIMS.columns[1:] if one.name not in ("hash", "statement_id", "qualifiers", "refs")),
    ),
    made_from=FromTable(CLAIMS),
    order=("property", "value", "id"),
    statistics=("property", "value"),
    row_group_rows=65_536,
    largest_part_mb=30,
    largest_part_rows=4_000_000,  # repeated values take few bytes, but their row groups still lengthen the footer
    work_form=COMPACT_SNAKS,
    size_share=0.17,
    since=2,
)


def _each_qualifier(claims: "pa.RecordBatch") -> "pa.RecordBatch":
    lists = claims["qualifiers"]
    statements = claims.select(["id", "position", "property"]).take(lists.value_parent_indices())
    rows = statements.drop_columns("property").append_column("statement_property", statements[2].cast("string"))
    snaks = lists.flatten()
    for field, column in zip(snaks.type, snaks.flatten(), strict=True):
        rows = rows.append_column(field, column)
    return rows


QUALIFIERS = Table(
    name="qualifiers",
    meaning="One row for each qualifier of a statement, in the order of the statement's property and its own.",
    columns=(
        ID,
        Column("position", "int32", "that of the statement"),
        Column("statement_property", "string", "the property of the statement"),
        *(one for one in SNAK_COLUMNS if one.name != "hash"),
    ),
    made_from=FromTable(CLAIMS, _each_qualifier, ignores_datatypes=True, is_tested=True, needs_refs=False),
    order=("statement_property", "property", "value", "id"),
    statistics=("statement_property", "property", "value"),
    row_group_rows=TRIPLES.row_group_rows,
    largest_part_mb=TRIPLES.largest_part_mb,
    largest_part_rows=TRIPLES.largest_part_rows,
    work_form=COMPACT_SNAKS,
    size_share=0.04,
    since=2,
)

_NAME_COLUMNS = (
    Column("folded", "string", "the name without case, accents, quotes and dashes", "DELTA_BYTE_ARRAY"),
    Column("name", "string", "the text as it is written", "DELTA_BYTE_ARRAY"),
)

NAMES = Table(
    name="names",
    meaning="One row for each entity and distinct text among its labels and aliases, to find entities by their names.",
    columns=(
        replace(ID, encoding="DELTA_LENGTH_BYTE_ARRAY"),
        *_NAME_COLUMNS,
        Column("label_in", "string", "the languages in which it is the label, joined by spaces"),
        Column("alias_in", "string", "the languages in which it is an alias, joined by spaces"),
    ),
    made_from=FromTerms({"label_in": (LABELS,), "alias_in": (ALIASES,)}),
    order=("folded", "id"),
    statistics=("folded",),
    row_group_rows=8192,
    largest_part_mb=100,
    largest_part_rows=1_000_000,
    size_share=0.1,
    since=2,
)

REDIRECTS = Table(
    name="redirects",
    meaning="The ids that were merged into another entity.",
    columns=(
        replace(ID, meaning="the id that is no longer in use"),
        Column("target", "string", "the id at the end of its chain of redirects", "DELTA_BYTE_ARRAY"),
    ),
    made_from=FromRedirects(),
    size_share=0.0005,
    since=2,
    sets=("main",),
    optional=True,
)

# In the JSON, this is a map from each language to its term.
TERMS = ListOf(StructOf({"language": "string", "value": "string"}))
OWNER = Column("lexeme", "string", "the lexeme that it belongs to", "DELTA_BYTE_ARRAY")

_lexeme_table = partial(Table, largest_part_mb=30, size_share=0.001, since=2, sets=("main",), optional=True)

LEXEMES = _lexeme_table(
    name="lexemes",
    meaning="One row for each lexeme, which is a word or phrase of one language.",
    columns=(
        replace(ID, meaning="the lexeme, such as `L7`"),
        Column("language", "string", "the item of its language, such as `Q1860` for English", field="language"),
        Column("lexical_category", "string", "an item, such as `Q1084` for a noun", field="lexicalCategory"),
        Column("lemmas", TERMS, "its dictionary form in each spelling: `language` and `value`", field="lemmas"),
        *_PAGE_COLUMNS,
    ),
    made_from=FromEntities(kind=LEXEME),
    label_column="lemmas",
)

FORMS = _lexeme_table(
    name="forms",
    meaning="One row for each form of a lexeme, such as a plural or a past tense.",
    columns=(
        replace(ID, meaning="the form, such as `L7-F1`"),
        OWNER,
        Column("representations", TERMS, "its text in each spelling: `language` and `value`", field="representations"),
        Column(
            "grammatical_features", ListOf("string"), "items such as `Q146786`, plural", field="grammaticalFeatures"
        ),
    ),
    made_from=FromEntities(kind=LEXEME, sub_entity=FORM),
    label_column="representations",
)

SENSES = _lexeme_table(
    name="senses",
    meaning="One row for each meaning of a lexeme.",
    columns=(
        replace(ID, meaning="the sense, such as `L7-S1`"),
        OWNER,
        Column("glosses", TERMS, "its short definition in each language: `language` and `value`", field="glosses"),
    ),
    made_from=FromEntities(kind=LEXEME, sub_entity=SENSE),
    label_column="glosses",
)

LEXEME_CLAIMS = _lexeme_table(
    name="lexeme_claims",
    meaning="One row for each statement of a lexeme, form or sense, with its qualifiers and references.",
    columns=(replace(CLAIMS.columns[0], meaning="the lexeme, form or sense"), *CLAIMS.columns[1:]),
    made_from=FromEntities("claims", LEXEME),
    statistics=CLAIMS.statistics,
    row_group_rows=32_768,
    work_form=CLAIMS.work_form,
)

LEXEME_NAMES = _lexeme_table(
    name="lexeme_names",
    meaning="One row for each distinct lemma of a lexeme and text of a form, to find them by that.",
    columns=(
        replace(NAMES.columns[0], meaning="the lexeme or form"),
        *_NAME_COLUMNS,
        Column("label_in", "string", "the languages in which it is spelt so, joined by spaces"),
    ),
    made_from=FromTerms({"label_in": (LEXEMES, FORMS)}),
    order=NAMES.order,
    statistics=NAMES.statistics,
    row_group_rows=NAMES.row_group_rows,
    largest_part_rows=NAMES.largest_part_rows,
)

TABLES = {
    table.name: table
    for table in (
        *(LABELS, DESCRIPTIONS, ALIASES, LINKS, ENTITIES, CLAIMS, CLAIMS_LABELS, TRIPLES, QUALIFIERS, NAMES),
        *(REDIRECTS, LEXEMES, FORMS, SENSES, LEXEME_CLAIMS, LEXEME_NAMES),
    )
}


def tables_of(kind: Kind) -> list[Table]:
    """Returns the tables that together hold the JSON of a kind of entity. The one that lists them comes first."""
    own = [table for table in TABLES.values() if isinstance(table.made_from, FromEntities) and table.kind is kind]
    return sorted(own, key=lambda table: not table.lists_entities)
