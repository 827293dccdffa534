"""Parses the text of a query, within limits of size and depth, and says where a mistake is."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken
from lark.exceptions import VisitError
from lark.lexer import PatternRE, PatternStr, TerminalDef

from wikidata_parquet.reader.sparql.language.algebra import Query, QueryError
from wikidata_parquet.reader.sparql.language.tree import MistakeAtError, ToAlgebra

MOST_QUERY_BYTES = 1_000_000
MOST_DEPTH = 400  # of the syntax tree, in which braces or a call take two levels

_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "COPY", "MOVE", "ADD")
_UNSUPPORTED = {
    **dict.fromkeys(_UPDATES, "A release is read-only."),
    **dict.fromkeys(["CONSTRUCT", "DESCRIBE"], "Use SELECT, or `subset -o FILE.nt` for the triples of entities."),
    **dict.fromkeys(["FROM", "GRAPH"], "A release is one graph, which has no name."),
}
_SHOWN_CHARACTERS = 60  # on either side of a mistake


def parse(text: str, canonical: Callable[[str], str]) -> Query:
    """`canonical` returns the one way in which a term is written, such as i5 for "+05"^^xsd:integer."""
    if len(text.encode(errors="replace")) > MOST_QUERY_BYTES:
        raise QueryError(f"the query is longer than {MOST_QUERY_BYTES:,} bytes. Ask it in several pieces.")
    if not text.strip():
        raise QueryError("the query is empty.")
    if found := re.search("[\0\ud800-\udfff]", text):
        raise _mistake(text, found.start(), "this is not text in UTF-8.")
    try:
        tree = _parser().parse(text)
        _require_shallow(tree)
        query: Query = ToAlgebra(canonical).transform(tree)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from error
    except VisitError as error:
        if isinstance(error.orig_exc, MistakeAtError):
            raise _mistake(text, error.orig_exc.place, str(error.orig_exc)) from error
        raise error.orig_exc from None
    return query


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", edit_terminals=_as_keyword)


def _as_keyword(terminal: TerminalDef) -> None:
    if isinstance(terminal.pattern, PatternStr) and (word := terminal.pattern.value).isalpha():
        terminal.pattern, terminal.priority = PatternRE(f"(?i:{word})(?![A-Za-z_])"), 2


def _require_shallow(tree: Tree[Token]) -> None:
    level = [tree]
    for _ in range(MOST_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise QueryError(f"the query is nested more than {MOST_DEPTH // 2} deep. Write it with fewer brackets.")


def _syntax_error(text: str, error: UnexpectedInput) -> QueryError:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return _mistake(text, len(text.rstrip()), "the query ends too soon. Is a bracket not closed?")
    place = error.pos_in_stream or 0
    word = re.findall(r"[?$]?[\w:]+|.", text[place : place + _SHOWN_CHARACTERS], re.DOTALL)[0]
    if advice := _UNSUPPORTED.get(word.upper()):
        return _mistake(text, place, f"{word.upper()} is not supported. {advice}")
    return _mistake(text, place, f"syntax error, {word!r} is not expected here.")


def _mistake(text: str, place: int, message: str) -> QueryError:
    start = text.rfind("\n", 0, place) + 1
    before = text[max(start, place - _SHOWN_CHARACTERS) : place]
    shown = (before + text[place : place + _SHOWN_CHARACTERS].partition("\n")[0]).replace("\t", " ").rstrip()
    line, column = text.count("\n", 0, place) + 1, place - start + 1
    shown = shown.encode(errors="replace").decode()
    return QueryError(f"line {line}, column {column}: {message}\n  {shown}\n  {' ' * len(before)}^")
