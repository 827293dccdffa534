"""Writes terms as the formats of SPARQL's results and of N-Triples have them."""

from typing import Literal

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.values import LANGUAGE_OR_DATATYPE, Value, by_kind, once, text_of
from wikidata_parquet.reader.sparql.language.terms import DATATYPES, Kind, expanded

_TYPES = {Kind.IRI: "'uri'", Kind.BLANK: "'bnode'", Kind.LITERAL: "'literal'"}
_DATATYPES = {kind: literal(expanded(name)) for kind, name in DATATYPES.items() if not kind & Kind.WORDS}


def spelled(form: Literal["json", "xml", "csv", "ntriples"], value: Value) -> str:
    """Returns SQL that calls the macro of spelling.sql. It gives null for an unbound variable."""
    language = by_kind(value, {Kind.TEXT: LANGUAGE_OR_DATATYPE})
    datatype = by_kind(value, _DATATYPES | {Kind.OTHER_LITERAL: LANGUAGE_OR_DATATYPE})
    call = f"sparql.as_{form}({{0}}, {{1}}, {{2}}, {{3}})"
    return once(call, by_kind(value, _TYPES), text_of(value, Kind.ANY), language, datatype)
