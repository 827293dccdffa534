"""The value of an expression, as SQL. Null stands for an error, which is also what an unbound variable is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.plan import NULL
from wikidata_parquet.reader.sparql.language.terms import (
    FIRST_CHARACTERS,
    NO_KIND,
    PREFIXES,
    UNKNOWN_VALUES,
    Kind,
    kind_of,
)

STRING_TAG = "'\"'"
LANGUAGE_OR_DATATYPE = "split_part({0}, ' ', 1)[2:]"  # a template for `by_kind`

_PLAIN = re.compile(r"\w+|'[^']*'")  # a column or a constant
_AFTER_SPACE = "{0}[strpos({0}, ' ') + 1:]"
_TAGGED = Kind.TEXT | Kind.OTHER_LITERAL


@dataclass(frozen=True)
class Value:
    """The fields after `term` are shortcuts: SQL that gives the same as taking the term apart again."""

    kinds: Kind
    term: str
    text: str | None = None
    tag: str | None = None  # what comes before the text in the term
    number: str | None = None
    truth: str | None = None
    constant: str | None = None  # the term itself


ERROR = Value(NO_KIND, NULL)


def constant(term: str) -> Value:
    kind = kind_of(term)
    tag = term[: term.index(" ") + 1] if kind & _TAGGED else term[0]
    if not kind & Kind.LITERAL:
        return Value(kind, literal(term), constant=term)
    return Value(kind, literal(term), literal(term[len(tag) :]), literal(tag), constant=term)


def of_text(kinds: Kind, text: str, tag: str | None = None) -> Value:
    tag = tag or literal(FIRST_CHARACTERS[kinds])
    return Value(kinds, f"({tag} || {text})", text, tag)


def of_truth(truth: str) -> Value:
    return Value(Kind.BOOLEAN, f"('b' || ({truth})::VARCHAR)", truth=f"({truth})")


def of_number(kinds: Kind, number: str, tag: str | None = None) -> Value:
    """An integer is a BIGINT, and any other number a DOUBLE."""
    if not kinds:
        return ERROR
    text = f"({number})::VARCHAR" if kinds is Kind.INTEGER else f"sparql.digits({number})"
    tag = literal(FIRST_CHARACTERS[kinds]) if len(kinds) == 1 else tag
    return Value(kinds, f"({tag} || {text})", text, tag, f"({number})")


def once(template: str, *arguments: str) -> str:
    """Fills in a template, which may repeat its arguments, so that each is computed and written only once."""
    named = {f"_{number}": sql for number, sql in enumerate(arguments) if not _PLAIN.fullmatch(sql)}
    body = template.format(*(f"_{number}" if f"_{number}" in named else sql for number, sql in enumerate(arguments)))
    return f"invoke(lambda {', '.join(named)}: {body}, {', '.join(named.values())})" if named else f"({body})"


def by_kind(value: Value, templates: Mapping[Kind, str]) -> str:
    """Applies the first template that fits the term's kind. Only the kinds that the value can have are tested for."""
    cases, left = [], value.kinds
    for kinds, template in templates.items():
        if kinds & left:
            cases.append((_is_of(kinds & left) if left & ~kinds else "{0} IS NOT NULL", template))
            left &= ~kinds
    if not cases:
        return NULL
    if len(cases) == 1 and not left and cases[0][1] == "{0}[2:]":
        return f"({value.term})[2:]"
    return once(f"CASE {' '.join(f'WHEN {test} THEN {template}' for test, template in cases)} END", value.term)


def _is_of(kinds: Kind) -> str:
    tests = [f"starts_with({{0}}, {literal(first)})" for kind, first in FIRST_CHARACTERS.items() if kind & kinds]
    return " OR ".join(tests + ["({0} >= 'A' AND {0} < '[')"] * bool(kinds & Kind.ENTITY))


def is_of(value: Value, kinds: Kind) -> str:
    return f"{by_kind(value, {kinds: 'true', Kind.ANY: 'false'})}::BOOLEAN"


def is_unknown(value: Value) -> str:
    return f"starts_with({value.term}, {literal(f'<{UNKNOWN_VALUES}')})"


def text_of(value: Value, kinds: Kind = Kind.IRI | Kind.LITERAL) -> str:
    """Returns the text of a term of these kinds. Statements and value nodes must have been named."""
    if value.text is not None and value.kinds in kinds:
        return value.text
    entity = f"{literal(PREFIXES['wd'])} || {{0}}"
    return by_kind(
        value, {kinds & Kind.ENTITY: entity, kinds & _TAGGED: _AFTER_SPACE, kinds & ~_TAGGED & ~Kind.ENTITY: "{0}[2:]"}
    )


def words_of(value: Value) -> str:
    return text_of(value, Kind.WORDS)


def tag_of(value: Value, kinds: Kind) -> str:
    """Returns the tag of a literal of these kinds. For another term it may be anything."""
    if (some := value.kinds & kinds) in FIRST_CHARACTERS and not some & _TAGGED:
        return literal(FIRST_CHARACTERS[some])
    return value.tag or by_kind(value, {kinds & _TAGGED: "split_part({0}, ' ', 1) || ' '", Kind.ANY: "{0}[1]"})


def number_of(value: Value) -> str:
    type_ = "BIGINT" if value.kinds & Kind.NUMBER is Kind.INTEGER else "DOUBLE"
    return value.number or f"try_cast({text_of(value, Kind.NUMBER)} AS {type_})"


def moment_of(value: Value) -> str:
    """Returns the text of a time. A date is its first second."""
    if value.kinds & Kind.DATE:
        return by_kind(value, {Kind.TIME: "{0}[2:]", Kind.DATE: "{0}[2:] || 'T00:00:00Z'"})
    return text_of(value, Kind.TIME)


def seconds_of(value: Value) -> str:
    return once("sparql.seconds({0})", moment_of(value))


def truth_of(value: Value) -> str:
    """Returns the effective boolean value."""
    templates = {
        Kind.BOOLEAN: "{0} = 'btrue'",
        Kind.STRING: "strlen({0}) > 1",
        Kind.TEXT: f"{_AFTER_SPACE} <> ''",
        Kind.NUMBER: "{0}[2:] NOT IN ('0', 'NaN')",
    }
    return value.truth or f"{by_kind(value, templates)}::BOOLEAN"


def sort_keys(value: Value) -> list[str]:
    """Returns what to sort by, with nulls first: blank nodes, IRIs, and then the literals of each type by value."""
    if value.kinds in Kind.ENTITY | Kind.UNKNOWN_VALUE or value.kinds in (Kind.STRING, Kind.BOOLEAN):
        return [value.term]
    classes = (Kind.BLANK, Kind.IRI, Kind.NUMBER, Kind.MOMENT, Kind.BOOLEAN, Kind.WORDS, Kind.ANY)
    ranks = {kinds: str(rank) for rank, kinds in enumerate(classes)}
    keys = [] if any(value.kinds in kinds for kinds in classes[:-1]) else [by_kind(value, ranks)]
    keys += [number_of(value)] * bool(value.kinds & Kind.NUMBER) + [seconds_of(value)] * bool(value.kinds & Kind.MOMENT)
    if others := value.kinds & ~(Kind.NUMBER | Kind.MOMENT):
        keys.append(text_of(value, others))
    return keys + [tag_of(value, _TAGGED)] * bool(value.kinds & _TAGGED)
