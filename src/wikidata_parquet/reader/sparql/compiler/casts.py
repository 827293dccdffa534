"""Makes literals of a datatype: from text, as STRDT does, and from any term, as xsd:integer(?x) does."""

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.operators import first_bound
from wikidata_parquet.reader.sparql.compiler.values import (
    ERROR,
    Value,
    moment_of,
    number_of,
    of_number,
    of_text,
    of_truth,
    once,
    text_of,
    truth_of,
)
from wikidata_parquet.reader.sparql.language.terms import DATATYPES, FIRST_CHARACTERS, Kind, expanded

_INTEGERS = ("int", "long", "short", "byte", "nonNegativeInteger", "positiveInteger", "unsignedInt", "unsignedLong")
KINDS_OF_DATATYPES: dict[str, Kind] = {name: kind for kind, name in DATATYPES.items() if kind is not Kind.TEXT}
KINDS_OF_DATATYPES |= {f"xsd:{name}": Kind.INTEGER for name in _INTEGERS} | {"xsd:float": Kind.DOUBLE}

_KINDS_OF_IRIS = {expanded(name): kind for name, kind in KINDS_OF_DATATYPES.items()}
_READERS = {
    Kind.STRING: "{0}",
    Kind.WKT: "{0}",
    Kind.INTEGER: "sparql.read_integer({0})",
    Kind.DECIMAL: "sparql.read_decimal({0})",
    Kind.DOUBLE: "sparql.read_double({0})",
    Kind.BOOLEAN: "sparql.read_boolean({0})",
    Kind.TIME: "sparql.read_time({0})",
    Kind.DATE: "sparql.read_date({0})",
}


def with_datatype(text: Value, datatype: Value) -> Value:
    """Text that is not of its type stays as it is, and has no value."""
    cases, kinds = [], Kind.OTHER_LITERAL
    for iri, kind in _KINDS_OF_IRIS.items():
        if datatype.constant in (None, f"<{iri}"):
            cases.append(f"WHEN {literal(iri)} THEN {literal(FIRST_CHARACTERS[kind])} || {_READERS[kind]}")
            kinds |= kind
    known = f"CASE {{1}} {' '.join(cases)} END" if cases else "NULL"
    template = f"coalesce({known}, '^' || replace({{1}}, ' ', '%20') || ' ' || {{0}})"
    return Value(kinds, once(template, text_of(text, Kind.STRING), text_of(datatype, Kind.IRI)))


def cast(kind: Kind, value: Value) -> Value:
    if kind is Kind.STRING:
        return of_text(kind, text_of(value))
    from_text = of_text(kind, once(_READERS[kind], text_of(value, Kind.STRING))) if value.kinds & Kind.STRING else ERROR
    return first_bound(from_text, _converted(kind, value))


def _converted(kind: Kind, value: Value) -> Value:
    if kind & Kind.MOMENT and value.kinds & Kind.MOMENT:
        return of_text(kind, moment_of(value) if kind is Kind.TIME else f"({moment_of(value)})[:-11]")
    if kind is Kind.WKT and value.kinds & kind:
        return of_text(kind, text_of(value, kind))
    if not (kind & (Kind.NUMBER | Kind.BOOLEAN) and value.kinds & (Kind.NUMBER | Kind.BOOLEAN)):
        return ERROR
    number = number_of(value)
    if value.kinds & Kind.BOOLEAN:
        number = f"coalesce({number}, ({text_of(value, Kind.BOOLEAN)} = 'true')::INTEGER)"
    if kind is Kind.BOOLEAN:
        return of_truth(truth_of(of_number(Kind.DOUBLE, number)))
    templates = {
        Kind.INTEGER: "try_cast(trunc({0}) AS BIGINT)",
        Kind.DECIMAL: "CASE WHEN isfinite({0}) THEN {0}::DOUBLE END",
    }
    return of_number(kind, once(templates.get(kind, "{0}::DOUBLE"), number))
