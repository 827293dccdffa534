"""The types in which the graph is declared. A rule says which triple each row of a table gives."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.language.terms import Kind, kind_of, named_term


@dataclass(frozen=True)
class Key:
    """How a term tells the value of a column in the rows that give it. This is what lets a query skip rows."""

    column: str
    pattern: str | None = None  # its group takes the value out of the term; None if the term is the value
    prefix: str = ""  # what the column has before that
    decode: Callable[[str], set[str]] | None = None  # returns what an escaped text can stand for

    def values_in(self, term: str) -> set[str]:
        """Returns none if no row gives the term."""
        if not (found := re.match(self.pattern or "(?s)(.*)", term)):
            return set()
        return self.decode(found[1]) if self.decode else {self.prefix + found[1]}

    def is_in(self, term: str) -> str:
        """Returns SQL that tells whether a term has this key."""
        return f"regexp_matches({term}, {literal(self.pattern)})" if self.pattern else "true"

    def sql(self, term: str) -> str | None:
        if self.decode:
            return None
        value = f"regexp_extract({term}, {literal(self.pattern)}, 1)" if self.pattern else term
        return f"{literal(self.prefix)} || {value}" if self.prefix else value


@dataclass(frozen=True)
class Form:
    """One way in which a row gives a term."""

    kind: Kind
    sql: str
    when: str = "true"
    keys: tuple[Key, ...] = ()
    is_keyed: bool = False  # whether a term of this kind is the row's if its one key is
    constant: str | None = None
    value_type: str | None = None  # only properties of this type have it
    language_column: str | None = None
    # A node is described in full by the rows that have the same values in these columns as a row that names it.
    home: tuple[tuple[str, str], ...] = ()  # the role of each column, and its name here
    is_only_at_home: bool = True  # False if other rows can name the node in this way too


Forms: TypeAlias = tuple[Form, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """A SELECT statement in which `{name}` stands for a table of tables.py."""

    sql: str
    # For each of those tables: the columns that come straight from it, and their names there.
    sources: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    identity: Forms = ()  # the node that only one of the rows describes
    parent: "Rows | None" = None  # Each of these rows also has the columns of the row there that names its subject.


class Repeats(IntEnum):
    """How often several rows give the same triple. The graph is a set, so a triple counts once."""

    NEVER = 0
    RARELY = 1
    OFTEN = 2


@dataclass(frozen=True, eq=False)
class Rule:
    rows: Rows
    subject: Forms
    predicate: Forms
    object: Forms
    when: str = "true"
    repeats: Repeats = Repeats.NEVER
    join: str = ""

    @property
    def slots(self) -> tuple[Forms, Forms, Forms]:
        return self.subject, self.predicate, self.object


def name(short: str, when: str = "true") -> Forms:
    term = named_term(short)
    return (Form(kind_of(term), literal(term), when, constant=term),)


def prefixed(kind: Kind, prefix: str, column: str, when: str = "true", value_type: str | None = None) -> Forms:
    """Declares the terms that are a prefix and then the text of a column."""
    sql = f"{literal(prefix)} || {column}" if prefix else column
    key = Key(column, f"(?s)^{re.escape(prefix)}(.*)" if prefix else None)
    return (Form(kind, sql, when, (key,), is_keyed=True, value_type=value_type),)


def computed(kind: Kind, sql: str, when: str = "true", value_type: str | None = None) -> Forms:
    return (Form(kind, sql, when, value_type=value_type),)
