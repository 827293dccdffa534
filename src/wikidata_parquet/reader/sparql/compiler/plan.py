"""The SQL under construction: a list of steps, each of which is a common table expression."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from wikidata_parquet.reader.sparql.graph.choice import Choice
from wikidata_parquet.reader.sparql.language.algebra import QueryError, Variable
from wikidata_parquet.reader.sparql.language.terms import NO_KIND, Kind

MOST_STEPS = 2000
NULL = "CAST(NULL AS VARCHAR)"
PLACE = "place"  # the column that numbers the rows of an ordered relation

_STEP_OR_STRING = re.compile(r"'[^']*'|\b(step\d+)\b")


@dataclass(frozen=True)
class Binding:
    """What is known of a variable in all rows of a relation."""

    kinds: Kind
    is_certain: bool = True  # whether it is bound in every row
    constants: frozenset[str] | None = None  # it is none but these
    home: Choice = field(default_factory=Choice)  # of a node: the rows that it was found in, by the roles of Form.home

    def either(self, other: "Binding") -> "Binding":
        """For a variable that has its term from one of two places."""
        is_certain = self.is_certain and other.is_certain
        if not self.kinds or not other.kinds:
            return replace(self if self.kinds else other, is_certain=is_certain)
        constants = None if self.constants is None or other.constants is None else self.constants | other.constants
        return Binding(self.kinds | other.kinds, is_certain, constants, self.home.either(other.home))


def one_home(first: Choice, second: Choice) -> Choice:
    """Each of two homes has the whole node, but what they have in common need not."""
    return first if first.queries or "entity" in first.values or second == Choice() else second


UNBOUND = Binding(NO_KIND, is_certain=False)


@dataclass(frozen=True, eq=False)
class Relation:
    """A bag of solutions. It has a column of terms for each variable, which is null where that is unbound."""

    name: str
    bindings: Mapping[Variable, Binding]
    rows: float  # an estimate
    is_ordered: bool = False
    # For some variables, an earlier relation with the same terms. Reading those from there keeps this one a stream.
    earlier: Mapping[Variable, "Relation"] = field(default_factory=dict)

    @property
    def certain(self) -> set[Variable]:
        return {variable for variable, binding in self.bindings.items() if binding.is_certain}

    @property
    def first_sources(self) -> dict[Variable, "Relation"]:
        return {variable: self.earlier.get(variable, self) for variable in self.bindings}


class Plan:
    def __init__(self) -> None:
        self._steps: dict[str, str] = {}
        self._columns: dict[Variable, str] = {}

    def column(self, variable: Variable) -> str:
        """Of a variable's name, only plain letters and digits reach the SQL."""
        readable = re.sub("[^A-Za-z0-9]", "", "" if variable.is_hidden else variable.name)[:30]
        return self._columns.setdefault(variable, f"v{len(self._columns)}_{readable}".rstrip("_"))

    def select(self, terms: Mapping[Variable, str], place: str | None = None) -> str:
        """Writes the list of a SELECT, from SQL for each variable."""
        named = {self.column(variable): sql for variable, sql in terms.items()} | ({PLACE: place} if place else {})
        return ", ".join(sql if sql == name else f"{sql} AS {name}" for name, sql in named.items()) or "true AS matches"

    def columns(self, variables: Iterable[Variable], table: str = "") -> dict[Variable, str]:
        return {variable: f"{table}{'.' * bool(table)}{self.column(variable)}" for variable in variables}

    def add(self, sql: str, bindings: Mapping[Variable, Binding], rows: float, is_ordered: bool = False) -> Relation:
        if len(self._steps) >= MOST_STEPS:
            raise QueryError(
                f"the query takes more than {MOST_STEPS:,} steps. Ask it in several pieces, or use VALUES."
            )
        self._steps[name := f"step{len(self._steps)}"] = sql
        return Relation(name, bindings, max(rows, 1), is_ordered)

    def unit(self) -> Relation:
        """Returns the one solution that binds nothing."""
        return self.add(f"SELECT {self.select({})}", {}, 1)

    def project(self, relation: Relation, variables: Iterable[Variable], where: str | None = None) -> Relation:
        """A variable that the relation lacks becomes an unbound one."""
        bindings = {variable: relation.bindings.get(variable, UNBOUND) for variable in variables}
        if where is None and bindings.keys() == relation.bindings.keys():
            return relation
        terms = {variable: self.term(relation, variable) for variable in bindings}
        sql = f"SELECT {self.select(terms, PLACE if relation.is_ordered else None)} FROM {relation.name}"
        if where is not None:
            return self.add(f"{sql} WHERE {where}", bindings, relation.rows / 3, relation.is_ordered)
        return replace(self.add(sql, bindings, relation.rows, relation.is_ordered), earlier=relation.first_sources)

    def extend(self, relation: Relation, variable: Variable, sql: str, binding: Binding) -> Relation:
        """Adds a variable, or replaces it."""
        terms = self.columns(relation.bindings) | {variable: sql}
        select = f"SELECT {self.select(terms, PLACE if relation.is_ordered else None)} FROM {relation.name}"
        extended = self.add(select, {**relation.bindings, variable: binding}, relation.rows, relation.is_ordered)
        return replace(extended, earlier={one: at for one, at in relation.first_sources.items() if one != variable})

    def distinct(self, relation: Relation, variables: Iterable[Variable]) -> Relation:
        """The result is not ordered."""
        bindings = {variable: relation.bindings[variable] for variable in variables}
        return self.add(
            f"SELECT DISTINCT {self.select(self.columns(bindings))} FROM {relation.name}", bindings, relation.rows
        )

    def term(self, relation: Relation, variable: Variable) -> str:
        return self.column(variable) if variable in relation.bindings else NULL

    def sql(self, last: str) -> str:
        """Puts the steps that `last` needs before it. One that is read twice is computed once."""
        uses = Counter(_STEP_OR_STRING.findall(last))
        steps = []
        for name, sql in reversed(self._steps.items()):
            if uses[name]:
                steps.append(f"{name} AS {'' if uses[name] > 1 else 'NOT '}MATERIALIZED ({sql})")
                uses.update(_STEP_OR_STRING.findall(sql))
        return "WITH " + ",\n".join(reversed(steps)) + f"\n{last}"
