"""The Query Service's graph, as rules over the tables. Queries and the export know no predicate but through `RULES`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.graph.rules import Form, Forms, Key, Repeats, Rows, Rule, computed, name, prefixed
from wikidata_parquet.reader.sparql.language.terms import PREFIXES, UNKNOWN_VALUES, Kind, named_term

# What the live service has and a release does not. A query that names one of these is refused.
LEFT_OUT = {
    "wdtn:": "links from identifiers to other sites' IRIs. Build them from wdt: and the property's P1921",
    "owl:ObjectProperty": "OWL declarations. Use wikibase:propertyType",
    "owl:DatatypeProperty": "OWL declarations. Use wikibase:propertyType",
    "owl:complementOf": "OWL declarations",
    "wikibase:Dump": "a description of the dump. Its manifests have that",
    "bds:": "a full-text index. Use CONTAINS, or the command `find`",
}
LINKED_IDENTIFIERS = Kind.PSN | Kind.PQN | Kind.PRN  # of an identifier, these are left out too

_TEXT = r"(?s)^@\S* (.*)"  # of a term with a language


def _table(table: str, *columns: str, sql: str = "FROM {}", identity: Forms = ()) -> Rows:
    return Rows(sql.format(f"{{{table}}}"), {table: {column: column for column in ("id", *columns)}}, identity)


def _entity(column: str, kind: Kind = Kind.ENTITY) -> Forms:
    return prefixed(kind, "", column)


def _integer(sql: str) -> Forms:
    return computed(Kind.INTEGER, f"'i' || {sql}", f"{sql} IS NOT NULL")


def _text(language: str, text: str, *keys: Key, language_column: str | None = None) -> Forms:
    return (Form(Kind.TEXT, f"'@' || lower({language}) || ' ' || {text}", keys=keys, language_column=language_column),)


def _shared(forms: Forms) -> Forms:
    """Many statements have the same reference, and by mistake two items can have the same page."""
    return tuple(replace(form, is_only_at_home=False) for form in forms)


def _property(prefix: str, column: str = "property") -> Forms:
    return prefixed(Kind[prefix.upper()], named_term(f"{prefix}:"), column)


# Statements, qualifiers and references


STATEMENT_TERM = "'$' || id || ' ' || position"
_STATEMENT_NAME = r"regexp_replace(coalesce(statement_id, id || '-' || position), '[^\w-]', '-', 'g')"
STATEMENT_IRI = f"{literal(named_term('wds:'))} || {_STATEMENT_NAME}"


def _statement(property_column: str) -> Forms:
    home = (("entity", "id"), ("property", property_column))
    return (Form(Kind.STATEMENT, STATEMENT_TERM, keys=(Key("id", r"^\$(\S+) "),), home=home),)


_REFERENCE = (
    replace(
        prefixed(Kind.REFERENCE, named_term("wdref:"), "reference")[0],
        home=(("entity", "id"), ("property", "statement_property")),
    ),
)

_STATEMENTS = _table("statements", "property", "value", identity=_statement("property"))
_QUALIFIERS = _table("qualifiers", "statement_property", "property", "value")
_REFERENCES = _table("references", "statement_property")
_REFERENCE_SNAKS = replace(_table("reference_snaks", "statement_property"), parent=_REFERENCES)

_IS_ENTITY_URL = "datatype = 'url' AND sparql.is_entity(value)"
_COMMONS = "http://commons.wikimedia.org"
_IS_PAGE = "datatype IN ('geo-shape', 'tabular-data')"
_IS_PLAIN = f"NOT coalesce(datatype IN ('url', 'commonsMedia') OR {_IS_PAGE}, false)"


def _urls(iri: str) -> set[str]:
    """A URL may have the characters that an IRI cannot have escaped already, or not. Old ones can end in a space."""
    unescaped = re.sub("%(?:2[02]|3[CE]|5[CE]|60|7[BCD])", lambda found: unquote(found[0]), iri)
    return {url + end for url in (iri, unescaped) for end in ("", " ", "\n")}


def _of_type(value_type: str, *forms: Form) -> Forms:
    return tuple(
        replace(one, when=f"value_type = '{value_type}' AND {one.when}", value_type=value_type) for one in forms
    )


_SIMPLE_VALUES = (
    *_of_type("wikibase-entityid", *_entity("value")),
    *_of_type(
        "string",
        *prefixed(Kind.STRING, '"', "value", _IS_PLAIN),
        Form(Kind.ENTITY, "sparql.iri(value)", _IS_ENTITY_URL, (Key("value", prefix=PREFIXES["wd"]),)),
        Form(
            Kind.WHOLE_IRI & ~Kind.NODE_BY_NAME,
            r"'<' || sparql.escaped_iri(trim(value, e' \n'))",
            f"datatype = 'url' AND NOT ({_IS_ENTITY_URL})",
            (Key("value", "^<(.*)", decode=_urls),),
        ),
        Form(
            Kind.OTHER_IRI,
            f"'<{_COMMONS}/wiki/Special:FilePath/' || url_encode(value)",
            "datatype = 'commonsMedia'",
            (Key("value", f"^<{_COMMONS}/wiki/Special:FilePath/(.*)", decode=lambda name: {unquote(name)}),),
        ),
        *computed(Kind.OTHER_IRI, f"'<{_COMMONS}/data/main/' || sparql.in_url(value)", _IS_PAGE),
    ),
    *_of_type("monolingualtext", *_text("language", "value", Key("value", _TEXT))),
    *_of_type("quantity", *computed(Kind.DECIMAL, "'d' || sparql.amount(value)")),
    *_of_type(
        "time",
        *computed(Kind.TIME, "sparql.time_term(value, time)", "time.year <> 0"),
        *prefixed(Kind.STRING, '"', "value", "time.year = 0"),
    ),
    *_of_type("globecoordinate", *computed(Kind.WKT, "sparql.point_term(coordinate)")),
)
NAMED_BY_VALUE = "unit, calendar or globe"  # a role in `Form.home`


def _full_value(value_type: str, kind: Kind, sql: str, named: str) -> Forms:
    return _of_type(value_type, Form(kind, sql, home=((NAMED_BY_VALUE, f"sparql.entity_or_iri({named})"),)))


_FULL_VALUES = (
    *_full_value("time", Kind.TIME_NODE, "sparql.time_node(value, time)", "time.calendar"),
    *_full_value(
        "quantity", Kind.QUANTITY_NODE, "sparql.quantity_node(value, quantity)", "internal.written_unit(quantity)"
    ),
    *_full_value(
        "globecoordinate",
        Kind.COORDINATE_NODE,
        "sparql.coordinate_node(coordinate)",
        "coalesce(coordinate.globe, 'Q2')",
    ),
)
_NORMALISED = _of_type(
    "quantity", *computed(Kind.QUANTITY_NODE, "sparql.normalised(value, quantity, _factor, _standard)")
)


_REPEATS = {"wdt": Repeats.RARELY, "ps": Repeats.NEVER, "pq": Repeats.RARELY, "pr": Repeats.OFTEN}


def _snak_rules(rows: Rows, subject: Forms, prefix: str, snak: str, when: str = "true") -> Iterator[Rule]:
    """`snak` is SQL that tells the row's snak from all others of its property, to name an unknown value."""
    name_of_unknown = f"{literal(f'<{UNKNOWN_VALUES}')} || md5(concat_ws(' ', '{prefix}', property, {snak}))"
    values = _SIMPLE_VALUES + computed(Kind.UNKNOWN_VALUE, name_of_unknown, "snaktype = 'somevalue'")
    rule = Rule(rows, subject, _property(prefix), values, when, _REPEATS[prefix])
    yield rule
    yield replace(rule, predicate=name("rdf:type"), object=_property("wdno"), when=f"{when} AND snaktype = 'novalue'")
    if prefix != "wdt":
        yield replace(rule, predicate=_property(f"{prefix}v"), object=_FULL_VALUES)
        join = "JOIN internal.units ON _unit = quantity.unit"
        yield replace(rule, predicate=_property(f"{prefix}n"), object=_NORMALISED, join=join)


def _statement_rules() -> Iterator[Rule]:
    statement = _STATEMENTS.identity
    ranks = [name(f"wikibase:{rank.title()}Rank", f"rank = '{rank}'") for rank in ("preferred", "normal", "deprecated")]
    yield from _snak_rules(_STATEMENTS, _entity("id"), "wdt", "id, position", "truthy")
    yield Rule(_STATEMENTS, _entity("id"), _property("p"), statement)
    yield Rule(_STATEMENTS, statement, name("wikibase:rank"), tuple(form for forms in ranks for form in forms))
    yield Rule(_STATEMENTS, statement, name("rdf:type"), name("wikibase:BestRank"), "truthy")
    yield from _snak_rules(_STATEMENTS, statement, "ps", "id, position")
    yield from _snak_rules(_QUALIFIERS, _statement("statement_property"), "pq", "id, position")
    yield Rule(
        _REFERENCES,
        _statement("statement_property"),
        name("prov:wasDerivedFrom"),
        _shared(_REFERENCE),
        repeats=Repeats.RARELY,
    )
    yield from _snak_rules(_REFERENCE_SNAKS, _REFERENCE, "pr", "reference")


# Value nodes. The term of each holds its fields, so these rules read no table.

_NODE = (Form(Kind.VALUE_NODE, "node", keys=(Key("node"),), is_keyed=True),)
VALUE_NODES = Rows("FROM {nodes}", {"nodes": {"node": "node", NAMED_BY_VALUE: NAMED_BY_VALUE}}, _NODE)


def _value_node_rules() -> Iterator[Rule]:
    fields = {
        Kind.TIME_NODE: {
            "timeValue": Kind.TIME | Kind.STRING,
            "timePrecision": Kind.INTEGER,
            "timeTimezone": Kind.INTEGER,
            "timeCalendarModel": Kind.ITEM | Kind.OTHER_IRI,
        },
        Kind.QUANTITY_NODE: {
            "quantityAmount": Kind.DECIMAL,
            "quantityUnit": Kind.ITEM | Kind.OTHER_IRI,
            "quantityLowerBound": Kind.DECIMAL,
            "quantityUpperBound": Kind.DECIMAL,
        },
        Kind.COORDINATE_NODE: {
            "geoLatitude": Kind.DOUBLE,
            "geoLongitude": Kind.DOUBLE,
            "geoPrecision": Kind.DOUBLE,
            "geoGlobe": Kind.ITEM | Kind.OTHER_IRI,
        },
    }
    for (kind, kinds), class_ in zip(fields.items(), ("Time", "Quantity", "Globecoordinate"), strict=True):
        node = (replace(*_NODE, kind=kind, when=f"starts_with(node, '%{class_}')"),)
        yield Rule(VALUE_NODES, node, name("rdf:type"), name(f"wikibase:{class_}Value"))
        for number, (predicate, kind_of_field) in enumerate(kinds.items(), 1):
            sql, keys = f"sparql.field(node, {number})", (Key(NAMED_BY_VALUE),) * bool(kind_of_field & Kind.ITEM)
            yield Rule(
                VALUE_NODES, node, name(f"wikibase:{predicate}"), (Form(kind_of_field, sql, f"{sql} <> ''", keys),)
            )
        if kind is Kind.QUANTITY_NODE:
            normalised = computed(kind, "sparql.normalised_node(node, _factor, _standard)")
            join = "JOIN internal.units ON _unit = sparql.field(node, 2) AND sparql.field(node, 5) = ''"
            yield Rule(VALUE_NODES, node, name("wikibase:quantityNormalized"), normalised, join=join)


# Terms, pages and entities

_NAMED = _entity("id", Kind.ITEM | Kind.PROPERTY)
_TERM = _text("language", "value", Key("language", r"^@(\S*) "), Key("value", _TEXT), language_column="language")


def _titles(in_url: str) -> set[str]:
    return {unquote(in_url).replace("_", " ")}


_PAGE = (
    Form(
        Kind.OTHER_IRI,
        "'<' || site_url || 'wiki/' || sparql.in_url(title)",
        keys=(Key("site_url", r"^<(https://[^/]*/)"), Key("title", r"^<https://[^/]*/wiki/(.*)", decode=_titles)),
        home=(("entity", "id"), ("site", "site_url")),
    ),
)
_SITE = prefixed(Kind.OTHER_IRI, "<", "site_url")
_LINKS = _table("links", "site_url", "tag", identity=_PAGE)
_BADGES = _table("links", "site_url", "tag", sql="SELECT *, unnest(badges) AS badge FROM {}")
SITES = Rows("FROM {sites}", {"sites": {}})


def _term_and_page_rules() -> Iterator[Rule]:
    yield Rule(_table("labels", "language"), _NAMED, name("rdfs:label"), _TERM)
    yield Rule(_table("descriptions", "language"), _NAMED, name("schema:description"), _TERM)
    yield Rule(_table("aliases", "language"), _NAMED, name("skos:altLabel"), _TERM, repeats=Repeats.RARELY)
    yield Rule(_LINKS, _shared(_PAGE), name("schema:about"), _entity("id", Kind.ITEM))
    for predicate, object_ in {
        "rdf:type": name("schema:Article"),
        "schema:isPartOf": _SITE,
        "schema:inLanguage": prefixed(Kind.STRING, '"', "tag"),
        "schema:name": _text("tag", "title", Key("title", _TEXT)),
    }.items():
        yield Rule(_LINKS, _PAGE, name(predicate), object_, repeats=Repeats.RARELY)
    yield Rule(_BADGES, _shared(_PAGE), name("wikibase:badge"), _entity("badge", Kind.ITEM), repeats=Repeats.RARELY)
    yield Rule(SITES, _SITE, name("wikibase:wikiGroup"), prefixed(Kind.STRING, '"', "family"), repeats=Repeats.RARELY)


def _counted(table: str, statements: str, owner: str, when: str) -> Rows:
    counts = f"SELECT {owner} AS id, count(*) AS counted FROM {{{statements}}} WHERE {when} GROUP BY ALL"
    sql = f"SELECT id, coalesce(counted, 0) AS counted FROM {{{table}}} LEFT JOIN ({counts}) USING (id)"
    return Rows(sql, {table: {"id": "id"}, statements: {"id": "id"} if owner == "id" else {}})


_ENTITIES, _LEXEMES = _table("entities"), _table("lexemes", "language", "lexical_category")
_ITEM, _PROPERTY, _LEXEME = (_entity("id", kind) for kind in Kind.ENTITY)
_PROPERTY_LINKS = {
    "directClaim": "wdt",
    "claim": "p",
    "statementProperty": "ps",
    "statementValue": "psv",
    "qualifier": "pq",
    "qualifierValue": "pqv",
    "reference": "pr",
    "referenceValue": "prv",
    "novalue": "wdno",
    "directClaimNormalized": "wdtn",
    "statementValueNormalized": "psn",
    "qualifierValueNormalized": "pqn",
    "referenceValueNormalized": "prn",
}


def _entity_rules() -> Iterator[Rule]:
    is_item, is_property = "starts_with(id, 'Q')", "starts_with(id, 'P')"
    modified = computed(Kind.TIME, "strftime(modified, 't%Y-%m-%dT%H:%M:%SZ')", "modified IS NOT NULL")
    for rows, subject in ((_ENTITIES, _NAMED), (_LEXEMES, _LEXEME)):
        yield Rule(rows, subject, name("schema:version"), _integer("lastrevid"))
        yield Rule(rows, subject, name("schema:dateModified"), modified)
    yield Rule(_table("counts"), _NAMED, name("wikibase:statements"), _integer("statements"))
    yield Rule(_table("counts"), _ITEM, name("wikibase:sitelinks"), _integer("sitelinks"), is_item)
    identifiers = _counted("entities", "statements", "id", "datatype = 'external-id'")
    yield Rule(identifiers, _ITEM, name("wikibase:identifiers"), _integer("counted"), is_item)
    yield Rule(_ENTITIES, _PROPERTY, name("rdf:type"), name("wikibase:Property"), is_property)
    type_ = computed(Kind.OTHER_IRI, f"{literal(named_term('wikibase:'))} || sparql.camel_case(datatype)")
    yield Rule(_ENTITIES, _PROPERTY, name("wikibase:propertyType"), type_, f"{is_property} AND datatype IS NOT NULL")
    for link, prefix in _PROPERTY_LINKS.items():
        when = "datatype IN ('quantity', 'external-id')" if link.endswith("Normalized") else is_property
        yield Rule(_ENTITIES, _PROPERTY, name(f"wikibase:{link}"), _property(prefix, "id"), when)
    yield Rule(_table("redirects", "target"), _entity("id"), name("owl:sameAs"), _entity("target"))


def _lexeme_rules() -> Iterator[Rule]:
    def each(table: str, column: str) -> Rows:
        return _table(table, sql=f"SELECT id, unnest({column}) AS element FROM {{}}")

    text = _text("element.language", "element.value")
    yield Rule(_LEXEMES, _LEXEME, name("rdf:type"), name("ontolex:LexicalEntry"))
    yield Rule(_LEXEMES, _LEXEME, name("dct:language"), _entity("language", Kind.ITEM))
    yield Rule(_LEXEMES, _LEXEME, name("wikibase:lexicalCategory"), _entity("lexical_category", Kind.ITEM))
    yield Rule(each("lexemes", "lemmas"), _LEXEME, name("wikibase:lemma"), text)
    statements = _counted("lexemes", "lexeme_claims", "split_part(id, '-', 1)", "true")
    yield Rule(statements, _LEXEME, name("wikibase:statements"), _integer("counted"))
    for table, link, class_, column, predicate in (
        ("forms", "ontolex:lexicalForm", "ontolex:Form", "representations", "ontolex:representation"),
        ("senses", "ontolex:sense", "ontolex:LexicalSense", "glosses", "skos:definition"),
    ):
        yield Rule(_table(table, "lexeme"), _entity("lexeme", Kind.LEXEME), name(link), _LEXEME)
        yield Rule(_table(table), _LEXEME, name("rdf:type"), name(class_))
        yield Rule(each(table, column), _LEXEME, name(predicate), text)
    feature = _entity("element", Kind.ITEM)
    yield Rule(
        each("forms", "grammatical_features"),
        _LEXEME,
        name("wikibase:grammaticalFeature"),
        feature,
        repeats=Repeats.RARELY,
    )


RULES = (*_statement_rules(), *_term_and_page_rules(), *_entity_rules(), *_lexeme_rules(), *_value_node_rules())
