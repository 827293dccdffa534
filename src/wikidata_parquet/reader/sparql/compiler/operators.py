"""Comparisons and arithmetic."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from wikidata_parquet.reader.sparql.compiler.plan import NULL
from wikidata_parquet.reader.sparql.compiler.values import (
    ERROR,
    Value,
    is_of,
    moment_of,
    number_of,
    of_number,
    of_text,
    of_truth,
    once,
    seconds_of,
    tag_of,
    text_of,
    words_of,
)
from wikidata_parquet.reader.sparql.compiler.wanted import EQUAL_BY_VALUE
from wikidata_parquet.reader.sparql.graph.choice import is_among
from wikidata_parquet.reader.sparql.language.terms import NO_KIND, Kind

_PROMOTION = [Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE]
_DECIMAL = {
    "+": "sparql.decimal_sum({0} + {1}, greatest(abs({0}), abs({1})))",
    "-": "sparql.decimal_sum({0} - {1}, greatest(abs({0}), abs({1})))",
    "*": "sparql.decimal({0} * {1})",
    "/": "sparql.decimal({0} / {1})",
}


def equals(left: Value, right: Value) -> Value:
    same = f"{left.term} = {right.term}"
    if left.kinds is right.kinds is Kind.STRING:
        same = f"{text_of(left)} = {text_of(right)}"
    if (left.kinds | right.kinds) & Kind.OTHER_LITERAL:  # Two texts of an unknown type may still be one value.
        unknown = f"({is_of(left, Kind.OTHER_LITERAL)} OR {is_of(right, Kind.OTHER_LITERAL)})"
        same = (
            f"({same} OR if({unknown} AND {is_of(left, Kind.LITERAL)} AND {is_of(right, Kind.LITERAL)}, NULL, false))"
        )
    return of_truth(_first_known([*_by_value("=", left, right), same]))


def is_in(value: Value, *choices: Value) -> Value:
    constants = [choice.constant for choice in choices if choice.constant and not choice.kinds & EQUAL_BY_VALUE]
    if len(constants) == len(choices) and not value.kinds & Kind.OTHER_LITERAL:
        return of_truth(is_among(value.term, constants))
    return of_truth(" OR ".join(str(equals(value, choice).truth) for choice in choices) or "false")


def compare(operator: str, left: Value, right: Value) -> Value:
    tests = _by_value(operator, left, right)
    if left.kinds & right.kinds & Kind.WORDS:
        has_one_language = f"{tag_of(left, Kind.WORDS)} = {tag_of(right, Kind.WORDS)}"
        tests.append(f"CASE WHEN {has_one_language} THEN {words_of(left)} {operator} {words_of(right)} END")
    if left.kinds & right.kinds & Kind.BOOLEAN:
        tests.append(f"{text_of(left, Kind.BOOLEAN)} {operator} {text_of(right, Kind.BOOLEAN)}")
    return of_truth(_first_known(tests or ["NULL::BOOLEAN"]))


def _by_value(operator: str, left: Value, right: Value) -> list[str]:
    tests = []
    if left.kinds & Kind.NUMBER and right.kinds & Kind.NUMBER:
        template = f"{{0}} {operator} {{1}}"
        if (left.kinds | right.kinds) & Kind.DOUBLE:  # DuckDB takes NaN for the greatest number.
            template = f"CASE {template} WHEN true THEN NOT (isnan({{0}}) OR isnan({{1}})) WHEN false THEN false END"
        tests.append(once(template, number_of(left), number_of(right)))
    if left.kinds & Kind.MOMENT and right.kinds & Kind.MOMENT:
        tests.append(f"{seconds_of(left)} {operator} {seconds_of(right)}")
    return tests


def _first_known(sqls: Sequence[str]) -> str:
    return sqls[0] if len(sqls) == 1 else f"coalesce({', '.join(sqls)})"


def first_bound(*values: Value) -> Value:
    possible = [value for value in values if value.kinds]
    if len(possible) < 2:
        return possible[0] if possible else ERROR
    return Value(
        reduce(or_, (one.kinds for one in possible)), f"coalesce({', '.join(one.term for one in possible)}, {NULL})"
    )


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    """As in the Query Service, one time less another is a number of days, and a duration moves a time."""
    results = [_of_numbers(operator, left, right)]
    if operator == "-" and left.kinds & Kind.MOMENT and right.kinds & Kind.MOMENT:
        results.append(of_number(Kind.DOUBLE, f"({seconds_of(left)} - {seconds_of(right)}) / 86400"))
    if operator in "+-":
        results.append(_moved(left, operator, right))
    if operator == "+":
        results.append(_moved(right, operator, left))
    return first_bound(*results)


def _moved(moment: Value, sign: str, duration: Value) -> Value:
    if not (moment.kinds & Kind.MOMENT and duration.kinds & Kind.OTHER_LITERAL):
        return ERROR
    interval = f"{sign}1 * sparql.duration({duration.term})"
    return of_text(Kind.TIME, once("sparql.later({0}, {1})", moment_of(moment), interval))


def _of_numbers(operator: str, left: Value, right: Value) -> Value:
    least = Kind.DECIMAL if operator == "/" else Kind.INTEGER
    pairs = ((one, other) for one in left.kinds & Kind.NUMBER for other in right.kinds & Kind.NUMBER)
    kinds = reduce(or_, (max(least, *pair, key=_PROMOTION.index) for pair in pairs), NO_KIND)
    if kinds is Kind.INTEGER:
        return of_number(kinds, f"try_cast({number_of(left)}::HUGEINT {operator} {number_of(right)} AS BIGINT)")
    first, second = f"{number_of(left)}::DOUBLE", f"{number_of(right)}::DOUBLE"
    if kinds is Kind.DOUBLE:
        return of_number(kinds, f"{first} {operator} {second}")
    if kinds is Kind.DECIMAL:
        return of_number(kinds, once(_DECIMAL[operator], first, second))
    tags = f"[{tag_of(left, Kind.NUMBER)}, {tag_of(right, Kind.NUMBER)}, '{'d' if operator == '/' else 'i'}']"
    tag = once("CASE WHEN 'f' IN {0} THEN 'f' WHEN 'd' IN {0} THEN 'd' ELSE 'i' END", tags)
    return of_number(
        kinds, once(f"if({{2}} = 'f', {{0}} {operator} {{1}}, {_DECIMAL[operator]})", first, second, tag), tag
    )
