"""The functions of SPARQL and of the Query Service. Each takes values, and its signature says how many."""

from collections.abc import Callable
from functools import partial

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler import operators
from wikidata_parquet.reader.sparql.compiler.casts import KINDS_OF_DATATYPES, cast, with_datatype
from wikidata_parquet.reader.sparql.compiler.python_functions import PythonFunctions
from wikidata_parquet.reader.sparql.compiler.values import (
    LANGUAGE_OR_DATATYPE,
    STRING_TAG,
    Value,
    by_kind,
    constant,
    is_of,
    is_unknown,
    moment_of,
    number_of,
    of_number,
    of_text,
    of_truth,
    once,
    tag_of,
    text_of,
    truth_of,
    words_of,
)
from wikidata_parquet.reader.sparql.language.terms import DATATYPES, Kind, expanded, named_term

Function = Callable[..., Value]

_NO_FLAGS = constant('"')
_ANY_IRI = Kind.ENTITY | Kind.WHOLE_IRI


def _string(text: str) -> Value:
    return of_text(Kind.STRING, text)


def _like(value: Value, text: str) -> Value:
    """Returns a text with the language of a value."""
    return of_text(value.kinds & Kind.WORDS or Kind.STRING, text, tag_of(value, Kind.WORDS))


def _second_words(first: Value, second: Value) -> str:
    """The second argument of a function on strings has no language, or that of the first."""
    if not second.kinds & Kind.TEXT:
        return words_of(second)
    fits = f"{tag_of(second, Kind.WORDS)} IN ({STRING_TAG}, {tag_of(first, Kind.WORDS)})"
    return f"CASE WHEN {fits} THEN {words_of(second)} END"


def _string_test(function: str, text: Value, part: Value) -> Value:
    return of_truth(f"{function}({words_of(text)}, {_second_words(text, part)})")


def _around(piece: str, text: Value, separator: Value) -> Value:
    """Without a match, the result is an empty string that has no language."""
    words = words_of(text), _second_words(text, separator)
    found = once(f"CASE contains({{0}}, {{1}}) WHEN true THEN {piece} WHEN false THEN '' END", *words)
    if not text.kinds & Kind.TEXT:
        return _string(found)
    tag = f"if(contains({', '.join(words)}), {tag_of(text, Kind.WORDS)}, {STRING_TAG})"
    return of_text(Kind.WORDS, found, tag)


def _concat(*values: Value) -> Value:
    text = f"({' || '.join(map(words_of, values))})" if values else "''"
    if not values or not all(value.kinds & Kind.TEXT for value in values):
        return _string(text)
    tags = f"list_distinct([{', '.join(tag_of(value, Kind.WORDS) for value in values)}])"
    return of_text(Kind.WORDS, text, once(f"if(len({{0}}) = 1, {{0}}[1], {STRING_TAG})", tags))


def _substring(text: Value, start: Value, length: Value | None = None) -> Value:
    def whole(number: Value) -> str:
        return f"try_cast(floor({number_of(number)} + 0.5) AS INTEGER)::BIGINT"

    first = "if({1} < 1, 1, {1})"
    if length is None:
        return _like(text, once(f"{{0}}[{first}:]", words_of(text), whole(start)))
    template = f"if({{1}} + {{2}} <= {first}, {{0}}[:0], {{0}}[{first}:{{1}} + {{2}} - 1])"
    return _like(text, once(template, words_of(text), whole(start), whole(length)))


def _language_matches(tag: Value, range_: Value) -> Value:
    template = "if({1} = '*', {0} <> '', starts_with(lower({0}) || '-', lower({1}) || '-'))"
    return of_truth(once(template, text_of(tag, Kind.STRING), text_of(range_, Kind.STRING)))


def _with_language(text: Value, language: Value) -> Value:
    template = "CASE WHEN regexp_full_match({0}, '[a-z]+(-[a-z0-9]+)*') THEN '@' || {0} || ' ' END"
    return Value(
        Kind.TEXT, f"({once(template, f'lower({text_of(language, Kind.STRING)})')} || {text_of(text, Kind.STRING)})"
    )


def _datatype(value: Value) -> Value:
    known = {kind: literal(named_term(name)) for kind, name in DATATYPES.items()}
    return Value(Kind.OTHER_IRI, by_kind(value, known | {Kind.OTHER_LITERAL: f"'<' || {LANGUAGE_OR_DATATYPE}"}))


def _iri(python: PythonFunctions, value: Value, base: Value | None = None) -> Value:
    """The parser adds the query's BASE. Without one, a relative IRI is an error."""
    text = text_of(value, Kind.IRI | Kind.STRING)
    absolute = "CASE WHEN regexp_matches({0}, '^[A-Za-z][A-Za-z0-9+.-]*:') THEN sparql.escaped_iri({0}) END"
    text = once(absolute, python.call("join_iris", text_of(base), text) if base else text)
    return Value(_ANY_IRI, once("sparql.iri({0})", text))


def _if(condition: Value, then: Value, otherwise: Value) -> Value:
    sql = f"CASE {truth_of(condition)} WHEN true THEN {then.term} WHEN false THEN {otherwise.term} END"
    return Value(then.kinds | otherwise.kinds, f"({sql})")


def _logic(operator: str, *operands: Value) -> Value:
    return of_truth(f" {operator} ".join(map(truth_of, operands)))


def _rounding(template: str, value: Value) -> Value:
    kinds = value.kinds & Kind.NUMBER
    number = template.format(number_of(value)) if kinds is not Kind.INTEGER else number_of(value)
    return of_number(kinds, number, tag_of(value, Kind.NUMBER))


def _absolute(value: Value) -> Value:
    kinds = value.kinds & Kind.NUMBER
    number = (
        f"try_cast(abs({number_of(value)}::HUGEINT) AS BIGINT)" if kinds is Kind.INTEGER else f"abs({number_of(value)})"
    )
    return of_number(kinds, number, tag_of(value, Kind.NUMBER))


def _time_field(characters: str, value: Value, kind: Kind = Kind.INTEGER) -> Value:
    return of_number(kind, f"try_cast(({moment_of(value)})[{characters}] AS BIGINT)")


def _point(value: Value) -> str:
    return f"sparql.read_point({text_of(value, Kind.WKT | Kind.STRING)})"


def _globe(value: Value) -> Value:
    return Value(_ANY_IRI, once("CASE WHEN {0}['latitude'] IS NOT NULL THEN {0}['globe'] END", _point(value)))


def _blank(name: Value | None = None) -> Value:
    return Value(Kind.BLANK, "('_' || md5(uuid()::VARCHAR))")


def _pattern(python: PythonFunctions, pattern: Value, flags: Value) -> str | None:
    if not (pattern.constant and flags.constant and pattern.kinds is flags.kinds is Kind.STRING):
        return None
    for_duckdb = python.for_duckdb(pattern.constant[1:], flags.constant[1:])
    return None if for_duckdb is None else literal(for_duckdb)


def _regex(python: PythonFunctions, text: Value, pattern: Value, flags: Value = _NO_FLAGS) -> Value:
    if sql := _pattern(python, pattern, flags):
        return of_truth(f"regexp_matches({words_of(text)}, {sql})")
    return of_truth(python.call("matches", words_of(text), words_of(pattern), words_of(flags)))


def _replace(
    python: PythonFunctions, text: Value, pattern: Value, replacement: Value, flags: Value = _NO_FLAGS
) -> Value:
    new = f"sparql.replacement({words_of(replacement)})"
    if sql := _pattern(python, pattern, flags):
        return _like(text, once("try(regexp_replace({0}, {1}, {2}, 'g'))", words_of(text), sql, new))
    return _like(text, python.call("replace", words_of(text), words_of(pattern), new, words_of(flags)))


# These look only at whether two terms are the same, or pass them on, so a statement need not be named for them.
ON_TERMS: dict[str, Function] = {
    "BOUND": lambda value: of_truth(f"{value.term} IS NOT NULL"),
    "IF": _if,
    "COALESCE": operators.first_bound,
    "=": operators.equals,
    "!=": lambda left, right: of_truth(f"NOT {operators.equals(left, right).truth}"),
    "IN": operators.is_in,
    "SAMETERM": lambda left, right: of_truth(f"{left.term} = {right.term}"),
    "ISIRI": lambda value: of_truth(is_of(value, Kind.IRI)),
    "ISURI": lambda value: of_truth(is_of(value, Kind.IRI)),
    "ISBLANK": lambda value: of_truth(is_of(value, Kind.BLANK)),
    "ISLITERAL": lambda value: of_truth(is_of(value, Kind.LITERAL)),
    "ISNUMERIC": lambda value: of_truth(is_of(value, Kind.NUMBER)),
    "LANG": lambda value: _string(by_kind(value, {Kind.TEXT: LANGUAGE_OR_DATATYPE, Kind.LITERAL: "''"})),
    "DATATYPE": _datatype,
    "wikibase:isSomeValue": lambda value: of_truth(is_unknown(value)),
}
BY_CHANCE: dict[str, Function] = {
    "RAND": lambda: of_number(Kind.DOUBLE, "random()"),
    "UUID": lambda: Value(Kind.OTHER_IRI, "('<urn:uuid:' || uuid())"),
    "STRUUID": lambda: _string("uuid()::VARCHAR"),
    "BNODE": _blank,
}


def all_functions(python: PythonFunctions, now: str) -> dict[str, Function]:
    def hashed(algorithm: str, value: Value) -> Value:
        text = text_of(value, Kind.STRING)
        is_built_in = algorithm in ("md5", "sha1", "sha256")
        return _string(f"{algorithm}({text})" if is_built_in else python.call("hash", literal(algorithm), text))

    zero = f"^{expanded('xsd:dayTimeDuration')} PT0S"
    return {
        **ON_TERMS,
        **BY_CHANCE,
        **{sign: partial(operators.compare, sign) for sign in ("<", "<=", ">", ">=")},
        **{sign: partial(operators.arithmetic, sign) for sign in "+-*/"},
        **{name: partial(cast, kind) for name, kind in KINDS_OF_DATATYPES.items()},
        **{name.upper(): partial(hashed, name) for name in ("md5", "sha1", "sha256", "sha384", "sha512")},
        "&&": partial(_logic, "AND"),
        "||": partial(_logic, "OR"),
        "!": lambda value: of_truth(f"NOT {truth_of(value)}"),
        "STR": lambda value: _string(text_of(value)),
        "IRI": partial(_iri, python),
        "URI": partial(_iri, python),
        "STRDT": with_datatype,
        "STRLANG": _with_language,
        "LANGMATCHES": _language_matches,
        "STRLEN": lambda text: of_number(Kind.INTEGER, f"length({words_of(text)})"),
        "SUBSTR": _substring,
        "UCASE": lambda text: _like(text, f"upper(replace({words_of(text)}, 'ß', 'SS'))"),
        "LCASE": lambda text: _like(text, once("sparql.lower({0})", words_of(text))),
        "STRSTARTS": partial(_string_test, "starts_with"),
        "STRENDS": partial(_string_test, "ends_with"),
        "CONTAINS": partial(_string_test, "contains"),
        "STRBEFORE": partial(_around, "left({0}, strpos({0}, {1}) - 1)"),
        "STRAFTER": partial(_around, "{0}[strpos({0}, {1}) + length({1}):]"),
        "ENCODE_FOR_URI": lambda text: _string(f"url_encode({words_of(text)})"),
        "CONCAT": _concat,
        "REGEX": partial(_regex, python),
        "REPLACE": partial(_replace, python),
        "ABS": _absolute,
        "ROUND": partial(_rounding, "floor({} + 0.5)"),
        "CEIL": partial(_rounding, "ceil({})"),
        "FLOOR": partial(_rounding, "floor({})"),
        "NOW": lambda: constant(now),
        "YEAR": partial(_time_field, ":-17"),
        "MONTH": partial(_time_field, "-15:-14"),
        "DAY": partial(_time_field, "-12:-11"),
        "HOURS": partial(_time_field, "-9:-8"),
        "MINUTES": partial(_time_field, "-6:-5"),
        "SECONDS": lambda value: _time_field("-3:-2", value, Kind.DECIMAL),
        "TZ": lambda value: _string(by_kind(value, {Kind.TIME: "'Z'", Kind.DATE: "''"})),
        "TIMEZONE": lambda value: Value(Kind.OTHER_LITERAL, by_kind(value, {Kind.TIME: literal(zero)})),
        "geof:distance": lambda one, other: of_number(
            Kind.DOUBLE, once("distance_km({0}, {1})", _point(one), _point(other))
        ),
        "geof:latitude": lambda value: of_number(Kind.DOUBLE, f"{_point(value)}['latitude']"),
        "geof:longitude": lambda value: of_number(Kind.DOUBLE, f"{_point(value)}['longitude']"),
        "geof:globe": _globe,
        "wikibase:decodeUri": lambda text: _string(once("try(url_decode(replace({0}, '+', ' ')))", text_of(text))),
    }
