"""Turns the syntax tree into the algebra. Each public method is named after a rule of grammar.lark."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urljoin

from lark import Token, Transformer_NonRecursive, v_args

from wikidata_parquet.errors import nearest
from wikidata_parquet.reader.sparql.language import algebra, paths
from wikidata_parquet.reader.sparql.language.algebra import (
    Aggregate,
    Bind,
    Call,
    Constant,
    Element,
    Expression,
    Group,
    Order,
    Query,
    QueryError,
    Select,
    Term,
    Values,
    Variable,
)
from wikidata_parquet.reader.sparql.language.terms import PREFIXES, expanded, iri_term, named_term, short_name

AGGREGATES = ("COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT")

_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})|(.))")
_ESCAPED = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f", '"': '"', "'": "'", "\\": "\\"}
_OTHER_GEOF = "http://www.opengis.net/def/geosparql/function/"  # which queries of the Query Service declare too
_MOST_ROWS = 2**61  # so that a limit and an offset add up to a number that DuckDB takes

_Properties = list[tuple[paths.Path, "Term | _Described"]]


class MistakeAtError(Exception):
    def __init__(self, token: Token, message: str) -> None:
        super().__init__(message)
        self.place = token.start_pos or 0


class _Described(NamedTuple):
    """A blank node, with the patterns that its brackets hold."""

    term: Term
    patterns: list[Element]


@v_args(inline=True)
class ToAlgebra(Transformer_NonRecursive[Token, Query]):
    def __init__(self, canonical: Callable[[str], str]) -> None:
        super().__init__(visit_tokens=False)
        self._canonical, self._prefixes, self._base = canonical, dict(PREFIXES), ""

    # Queries. The clauses of a query are passed up as the fields of a Select that they set.

    def start(self, *parts: Any) -> Query:
        query: Query = parts[-1]
        return query

    def base(self, iri: Token) -> None:
        self._base = self._absolute(iri)

    def prefix(self, name: Token, iri: Token) -> None:
        if not name.endswith(":") or name.count(":") > 1:
            raise MistakeAtError(name, "a prefix ends with its colon, such as wd:.")
        self._prefixes[name[:-1]] = self._absolute(iri)

    def select_query(self, selection: dict[str, Any], *parts: Any) -> Query:
        *named, where, modifiers = parts
        if len(dict(named)) < len(named):
            raise QueryError("two subqueries of WITH have the same name.")
        return Query(self.subquery(selection, where, modifiers), is_ask=False, named=dict(named))

    def ask_query(self, *parts: Any) -> Query:
        query = self.select_query({"variables": ()}, *parts)
        return Query(replace(query.select, limit=int(query.select.limit != 0)), is_ask=True, named=query.named)

    def named(self, group: Group, name: Token) -> tuple[str, Select]:
        return str(name), Select(group, is_named=True)

    def subquery(self, selection: dict[str, Any], where: Group, modifiers: dict[str, Any]) -> Select:
        if values := modifiers.pop("values"):
            where = Group((values, *where.elements))
        return Select(where, **selection, **modifiers)

    def selection(self, duplicates: str | None, *columns: Variable | Bind | None) -> dict[str, Any]:
        variables = (column.variable if isinstance(column, Bind) else column for column in columns)
        return {
            "variables": None if columns == (None,) else tuple(dict.fromkeys(variables)),
            "computed": tuple(column for column in columns if isinstance(column, Bind)),
            "is_distinct": duplicates is not None,
        }

    def everything(self) -> None:
        return None

    def assignment(self, expression: Expression, variable: Variable) -> Bind:
        return Bind(expression, variable)

    def modifiers(self, keys: Any, having: Any, order: Any, slice_: dict[str, int], values: Any) -> dict[str, Any]:
        return {"keys": keys or (), "having": having or (), "order": order or (), "values": values, **slice_}

    def keys(self, *keys: Bind | Expression) -> tuple[Bind, ...]:
        return tuple(
            key if isinstance(key, Bind) else Bind(key, key if isinstance(key, Variable) else Variable.fresh())
            for key in keys
        )

    def order(self, expression: Expression) -> Order:
        return Order(expression)

    def descending(self, expression: Expression) -> Order:
        return Order(expression, is_descending=True)

    def slice(self, *ends: tuple[str, int]) -> dict[str, int]:
        return dict(ends)

    def limit(self, rows: Token) -> tuple[str, int]:
        return "limit", _row_count(rows)

    def offset(self, rows: Token) -> tuple[str, int]:
        return "offset", _row_count(rows)

    def _as_tuple(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    def _as_text(self, token: Token) -> str:
        return str(token)

    having = orders = variables = row = arguments = v_args(inline=True)(_as_tuple)
    duplicates = repeat = sign = scale = v_args(inline=True)(_as_text)

    # Patterns

    def group(self, *parts: Element | list[Element]) -> Group:
        return Group(tuple(one for part in parts for one in (part if isinstance(part, list) else [part])))

    def union(self, *groups: Group) -> Element:
        return groups[0] if len(groups) == 1 else algebra.Union(groups)

    def optional(self, group: Group) -> Element:
        return algebra.Optional(group)

    def minus(self, group: Group) -> Element:
        return algebra.Minus(group)

    def service(self, name: Term, group: Group) -> Element:
        return algebra.Service(f"?{name.name}" if isinstance(name, Variable) else short_name(name.term), group)

    def filter(self, expression: Expression) -> Element:
        return algebra.Filter(expression)

    def bind(self, assignment: Bind) -> Element:
        return assignment

    def include(self, name: Token) -> Element:
        return algebra.Include(str(name))

    def values_of_one(self, variable: Variable, *cells: Constant | None) -> Values:
        return self.values((variable,), *((cell,) for cell in cells))

    def values(self, variables: tuple[Variable, ...], *rows: tuple[Constant | None, ...]) -> Values:
        if any(len(row) != len(variables) for row in rows) or len(set(variables)) < len(variables):
            names = " ".join(f"?{variable.name}" for variable in variables)
            raise QueryError(f"VALUES ({names}) needs distinct variables, and a value for each of them in every row.")
        return Values(variables, tuple(tuple(cell.term if cell else None for cell in row) for row in rows))

    def undefined(self) -> None:
        return None

    def triples(self, subject: Term | _Described, properties: _Properties | None = None) -> list[Element]:
        start, patterns = _described(subject)
        for path, object_ in properties or ():
            end, nested = _described(object_)
            patterns += [*paths.patterns_of(start, path, end), *nested]
        return patterns

    def properties(self, *properties: _Properties) -> _Properties:
        return [pair for pairs in properties for pair in pairs]

    def property(self, path: paths.Path, *objects: Term | _Described) -> _Properties:
        return [(path, one) for one in objects]

    def blank_with_properties(self, properties: _Properties) -> _Described:
        return _Described(node := Variable.fresh(), self.triples(node, properties))

    def collection(self, *members: Term | _Described) -> Term | _Described:
        first, rest = Constant(named_term("rdf:first")), Constant(named_term("rdf:rest"))
        nodes: list[Term] = [*(Variable.fresh() for _ in members), Constant(named_term("rdf:nil"))]
        cells = zip(nodes, members, nodes[1:], strict=False)
        patterns = (self.triples(node, [(first, member), (rest, following)]) for node, member, following in cells)
        return _Described(nodes[0], [one for some in patterns for one in some])

    def blank(self, label: Token | None = None) -> Variable:
        return Variable(f" {label}") if label else Variable.fresh()

    def path(self, *alternatives: paths.Path) -> paths.Path:
        return paths.Alternatives(alternatives)

    def sequence(self, *steps: paths.Path) -> paths.Path:
        return paths.Sequence(steps)

    def inverted(self, path: paths.Path) -> paths.Path:
        return paths.Inverse(path)

    def repeated(self, path: paths.Path, sign: str) -> paths.Path:
        return paths.Repeated(path, sign)

    def rdf_type(self) -> Constant:
        return Constant(named_term("rdf:type"))

    def negated(self, *links: Any) -> paths.Path:
        forward = paths.AnyBut(tuple(link for link in links if isinstance(link, Constant)))
        backward = paths.AnyBut(tuple(link.path for link in links if not isinstance(link, Constant)))
        if not backward.predicates:
            return forward
        return paths.Alternatives((forward, paths.Inverse(backward))) if forward.predicates else paths.Inverse(backward)

    # Expressions

    def expression(self, *operands: Expression) -> Call:
        return Call("||", operands)

    def conjunction(self, *operands: Expression) -> Call:
        return Call("&&", operands)

    def binary(self, left: Expression, operator: str, right: Expression) -> Call:
        return Call(str(operator), (left, right))

    def among(self, value: Expression, choices: Iterable[Expression]) -> Call:
        return Call("IN", (value, *choices))

    def not_among(self, value: Expression, choices: Iterable[Expression]) -> Call:
        return self.negation(self.among(value, choices))

    def unary(self, sign: str, operand: Expression) -> Call:
        return Call("*", (Constant(f"i{int(f'{sign}1')}"), operand))

    def negation(self, operand: Expression) -> Call:
        return Call("!", (operand,))

    def call(self, name: Token | Constant, arguments: tuple[Expression, ...]) -> Expression:
        if isinstance(name, Constant):
            return Call(short_name(name.term.replace(_OTHER_GEOF, PREFIXES["geof"])), arguments)
        if name.upper() in ("IRI", "URI") and self._base:
            return Call(name.upper(), (*arguments, Constant(f'"{self._base}')))
        if name.upper() not in AGGREGATES:
            return Call(name.upper(), arguments)
        if len(arguments) != 1:
            raise MistakeAtError(name, f"{name} takes one argument.")
        return self.aggregate(name, arguments[0])

    def aggregate(self, name: Token, argument: Expression | None, separator: str | None = None) -> Aggregate:
        function = name.upper()
        if function not in AGGREGATES:
            raise MistakeAtError(name, f"{name} is no aggregate, so it takes no DISTINCT, * or separator.")
        if (argument is None and function != "COUNT") or (separator is not None and function != "GROUP_CONCAT"):
            raise MistakeAtError(name, "only COUNT takes *, and only GROUP_CONCAT a separator.")
        return Aggregate(function, argument, separator=" " if separator is None else separator)

    def distinct_aggregate(self, name: Token, argument: Expression | None, separator: str | None) -> Aggregate:
        return replace(self.aggregate(name, argument, separator), is_distinct=True)

    def separator(self, equals: Token, string: Token) -> str:
        if equals != "=":
            raise MistakeAtError(equals, "syntax error, '=' is expected here.")
        return _unquoted(string)

    def exists(self, group: Group) -> Expression:
        return algebra.Exists(group)

    def not_exists(self, group: Group) -> Expression:
        return self.negation(self.exists(group))

    # Terms

    def variable(self, name: Token) -> Variable:
        return Variable(name[1:])

    def iri(self, token: Token) -> Constant:
        if token.type == "IRI":
            return Constant(self._canonical(iri_term(self._absolute(token))))
        prefix, _, local = token.partition(":")
        if prefix not in self._prefixes:
            raise MistakeAtError(token, f"the prefix {prefix}: is not declared.{nearest(prefix, self._prefixes)}")
        return Constant(self._canonical(iri_term(self._prefixes[prefix] + local.replace("\\", ""))))

    def _absolute(self, iri: Token) -> str:
        if not self._base or re.match(r"<[A-Za-z][\w+.-]*:", iri):
            return iri[1:-1]
        try:
            return urljoin(self._base, iri[1:-1]) + "#" * iri.endswith("#>")
        except ValueError as error:
            raise MistakeAtError(iri, f"this cannot be joined to the BASE ({error}).") from error

    def string(self, string: Token) -> Constant:
        return Constant(f'"{_unquoted(string)}')

    def text(self, string: Token, language: Token) -> Constant:
        return Constant(f"{language.lower()} {_unquoted(string)}")

    def typed(self, string: Token, datatype: Constant) -> Constant:
        iri = datatype.term[1:] if datatype.term.startswith("<") else expanded(f"wd:{datatype.term}")
        return Constant(self._canonical(f"^{iri} {_unquoted(string)}"))

    def number(self, digits: Token) -> Constant:
        datatype = "xsd:double" if "e" in digits.lower() else "xsd:decimal" if "." in digits else "xsd:integer"
        return Constant(self._canonical(f"^{expanded(datatype)} {digits}"))

    signed_number = number

    def boolean(self, word: Token) -> Constant:
        return Constant(f"b{word.lower()}")


def _described(node: Term | _Described) -> _Described:
    return node if isinstance(node, _Described) else _Described(node, [])


def _row_count(digits: Token) -> int:
    return min(int(digits.lstrip("0")[:20] or 0), _MOST_ROWS)


def _unquoted(string: Token) -> str:
    def character(found: re.Match[str]) -> str:
        if found[3] in _ESCAPED:
            return _ESCAPED[found[3]]
        if found[3] or not 0 < (code := int(found[1] or found[2], 16)) <= 0x10FFFF:
            raise MistakeAtError(string, f"{found[0]} is no escape in a string. Write a backslash as \\\\.")
        return chr(code)

    quotes = 3 if len(string) >= 6 and string[:3] in ('"""', "'''") else 1
    try:  # Two escapes may be the halves of one character.
        return _ESCAPE.sub(character, string[quotes:-quotes]).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError as error:
        raise MistakeAtError(string, "this string has half of a character.") from error
