"""RDF terms, each written as one string, so that two terms are the same exactly if their strings are.

The first character tells the kind. An entity is just its id, so a column of ids needs no conversion.

    Q42                 an entity               "text       a string        i5      an integer
    <http://...         another IRI             @en text    with language   d1.5    a decimal
    $Q42 3              a statement             ^IRI text   another type    f1.5    a double
    %...                a value node, with      gPoint(..)  WKT             btrue   a boolean
                        all of its fields       t1952-...Z  a time          a1952-03-11   a date
    _name               a blank node

A statement is its entity and its `position`. Its IRI is looked up only where a query shows it.
"""

import re
from enum import Flag, auto

WIKIDATA = "http://www.wikidata.org/"
PREFIXES = {
    "wd": f"{WIKIDATA}entity/",
    "wds": f"{WIKIDATA}entity/statement/",
    "wdv": f"{WIKIDATA}value/",
    "wdref": f"{WIKIDATA}reference/",
    "wdata": f"{WIKIDATA}wiki/Special:EntityData/",
    "wdt": f"{WIKIDATA}prop/direct/",
    "wdtn": f"{WIKIDATA}prop/direct-normalized/",
    "wdno": f"{WIKIDATA}prop/novalue/",
    "p": f"{WIKIDATA}prop/",
    "ps": f"{WIKIDATA}prop/statement/",
    "psv": f"{WIKIDATA}prop/statement/value/",
    "psn": f"{WIKIDATA}prop/statement/value-normalized/",
    "pq": f"{WIKIDATA}prop/qualifier/",
    "pqv": f"{WIKIDATA}prop/qualifier/value/",
    "pqn": f"{WIKIDATA}prop/qualifier/value-normalized/",
    "pr": f"{WIKIDATA}prop/reference/",
    "prv": f"{WIKIDATA}prop/reference/value/",
    "prn": f"{WIKIDATA}prop/reference/value-normalized/",
    "wikibase": "http://wikiba.se/ontology#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
    "prov": "http://www.w3.org/ns/prov#",
    "cc": "http://creativecommons.org/ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "fn": "http://www.w3.org/2005/xpath-functions#",
    "ontolex": "http://www.w3.org/ns/lemon/ontolex#",
    "geo": "http://www.opengis.net/ont/geosparql#",
    "geof": "http://www.opengis.net/def/function/geosparql/",
    "bd": "http://www.bigdata.com/rdf#",
    "bds": "http://www.bigdata.com/rdf/search#",
    "gas": "http://www.bigdata.com/rdf/gas#",
    "hint": "http://www.bigdata.com/queryHints#",
    "mwapi": "https://www.mediawiki.org/ontology#API/",
}
UNKNOWN_VALUES = f"{WIKIDATA}.well-known/genid/"
ENTITY_ID = r"[A-Z][0-9]+(?:-[FS][0-9]+)?"  # DuckDB reads this too.


class Kind(Flag):
    """The type of a variable or an expression is the set of kinds that its terms can be."""

    ITEM = auto()
    PROPERTY = auto()
    LEXEME = auto()  # or a form or a sense
    STATEMENT = auto()
    REFERENCE = auto()
    TIME_NODE = auto()
    QUANTITY_NODE = auto()
    COORDINATE_NODE = auto()
    UNKNOWN_VALUE = auto()
    NODE_BY_NAME = auto()  # the IRI of a statement or value node, which was not found in the graph but written out
    OTHER_IRI = auto()
    # The IRIs of properties, by their prefix.
    WDT = auto()
    WDTN = auto()
    WDNO = auto()
    P = auto()
    PS = auto()
    PSV = auto()
    PSN = auto()
    PQ = auto()
    PQV = auto()
    PQN = auto()
    PR = auto()
    PRV = auto()
    PRN = auto()
    BLANK = auto()
    STRING = auto()
    TEXT = auto()  # with a language
    INTEGER = auto()
    DECIMAL = auto()
    DOUBLE = auto()
    BOOLEAN = auto()
    TIME = auto()
    DATE = auto()
    WKT = auto()
    OTHER_LITERAL = auto()

    ENTITY = ITEM | PROPERTY | LEXEME
    VALUE_NODE = TIME_NODE | QUANTITY_NODE | COORDINATE_NODE
    PREDICATE = WDT | WDTN | WDNO | P | PS | PSV | PSN | PQ | PQV | PQN | PR | PRV | PRN
    WHOLE_IRI = REFERENCE | UNKNOWN_VALUE | NODE_BY_NAME | OTHER_IRI | PREDICATE  # those that start with <
    IRI = ENTITY | STATEMENT | VALUE_NODE | WHOLE_IRI
    NUMBER = INTEGER | DECIMAL | DOUBLE
    WORDS = STRING | TEXT
    MOMENT = TIME | DATE
    LITERAL = WORDS | NUMBER | BOOLEAN | MOMENT | WKT | OTHER_LITERAL
    ANY = IRI | BLANK | LITERAL


NO_KIND = Kind(0)

FIRST_CHARACTERS = {
    Kind.WHOLE_IRI: "<",
    Kind.STATEMENT: "$",
    Kind.VALUE_NODE: "%",
    Kind.BLANK: "_",
    Kind.STRING: '"',
    Kind.TEXT: "@",
    Kind.INTEGER: "i",
    Kind.DECIMAL: "d",
    Kind.DOUBLE: "f",
    Kind.BOOLEAN: "b",
    Kind.TIME: "t",
    Kind.DATE: "a",
    Kind.WKT: "g",
    Kind.OTHER_LITERAL: "^",
}
DATATYPES = {
    Kind.STRING: "xsd:string",
    Kind.TEXT: "rdf:langString",
    Kind.INTEGER: "xsd:integer",
    Kind.DECIMAL: "xsd:decimal",
    Kind.DOUBLE: "xsd:double",
    Kind.BOOLEAN: "xsd:boolean",
    Kind.TIME: "xsd:dateTime",
    Kind.DATE: "xsd:date",
    Kind.WKT: "geo:wktLiteral",
}
ENTITY_LETTERS = {"Q": Kind.ITEM, "P": Kind.PROPERTY, "L": Kind.LEXEME}

_LONGEST_INTEGER = len("i") + 18  # that is sure to fit in 64 bits
_KINDS_BY_CHARACTER = {character: kind for kind, character in FIRST_CHARACTERS.items()}
_KINDS_BY_NAMESPACE = {PREFIXES[str(kind.name).lower()]: kind for kind in Kind.PREDICATE} | {
    PREFIXES["wdref"]: Kind.REFERENCE,
    PREFIXES["wds"]: Kind.NODE_BY_NAME,
    PREFIXES["wdv"]: Kind.NODE_BY_NAME,
    UNKNOWN_VALUES: Kind.UNKNOWN_VALUE,
}
_ENTITY_IRI = re.compile(f"{re.escape(PREFIXES['wd'])}({ENTITY_ID})")


def expanded(name: str) -> str:
    """Returns the IRI of a name such as rdfs:label."""
    prefix, _, local = name.partition(":")
    return PREFIXES[prefix] + local


def iri_term(iri: str) -> str:
    return found[1] if (found := _ENTITY_IRI.fullmatch(iri)) else f"<{iri}"


def named_term(name: str) -> str:
    return iri_term(expanded(name))


def short_name(term: str) -> str:
    """Returns an IRI as it would be written in a query, with a prefix where there is one."""
    if not term.startswith("<"):
        return f"wd:{term}"
    prefixes = [prefix for prefix, start in PREFIXES.items() if term.startswith(start, 1)]
    prefix = max(prefixes, key=lambda one: len(PREFIXES[one]), default=None)
    return f"{term}>" if prefix is None else f"{prefix}:{term[1:].removeprefix(PREFIXES[prefix])}"


def kind_of(term: str) -> Kind:
    if term[0] == "<":
        return _KINDS_BY_NAMESPACE.get(term[1 : term.rfind("/") + 1], Kind.OTHER_IRI)
    if term[0] == "i" and len(term) > _LONGEST_INTEGER:  # It is computed with as a decimal is.
        return Kind.INTEGER | Kind.DECIMAL
    return _KINDS_BY_CHARACTER.get(term[0]) or ENTITY_LETTERS.get(term[0], Kind.ITEM)
