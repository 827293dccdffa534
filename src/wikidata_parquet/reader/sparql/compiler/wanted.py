"""What the rest of a query lets a variable be. A pattern need not give other rows, and so it reads less."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from wikidata_parquet.reader.sparql.compiler.plan import Plan, Relation, one_home
from wikidata_parquet.reader.sparql.graph.choice import ENDLESS, Choice
from wikidata_parquet.reader.sparql.language.algebra import Call, Constant, Expression, Term, Values, Variable
from wikidata_parquet.reader.sparql.language.terms import NO_KIND, Kind, kind_of

EQUAL_BY_VALUE = Kind.NUMBER | Kind.MOMENT | Kind.OTHER_LITERAL  # for these, = is not the same as being one term


class Source(NamedTuple):
    """The terms that a variable has in the rows that are known so far."""

    relation: Relation
    column: str
    kinds: Kind


@dataclass(frozen=True)
class Wanted:
    kinds: Kind = Kind.ANY
    constants: frozenset[str] | None = None
    languages: frozenset[str] | None = None  # `en-*` stands for all that start so
    source: Source | None = None
    home: Choice = field(default_factory=Choice)

    @classmethod
    def among(cls, terms: Iterable[str]) -> "Wanted":
        constants = frozenset(terms)
        return cls(kinds_of(constants), constants)

    @property
    def count(self) -> float:
        """Estimates the number of its terms."""
        if self.constants is not None:
            return len(self.constants)
        return self.source.relation.rows if self.source else ENDLESS

    def __and__(self, other: "Wanted") -> "Wanted":
        constants = [some for some in (self.constants, other.constants) if some is not None]
        sources = [source for source in (other.source, self.source) if source]
        return Wanted(
            self.kinds & other.kinds,
            frozenset.intersection(*constants) if constants else None,
            self.languages or other.languages,
            min(sources, key=lambda source: source.relation.rows, default=None),
            one_home(other.home, self.home),
        )


def kinds_of(terms: Iterable[str]) -> Kind:
    return reduce(or_, set(map(kind_of, terms)), NO_KIND)


@dataclass(frozen=True)
class Scope:
    """What a pattern is told by the query around it."""

    wanted: Mapping[Variable, Wanted] = field(default_factory=dict)
    may_repeat: bool = False  # whether a solution may come more often than it should
    limit: int | None = None  # so many solutions are enough
    outer: Relation | None = None  # within EXISTS: the rows that it is asked for

    def of(self, term: Term) -> Wanted:
        return Wanted.among([term.term]) if isinstance(term, Constant) else self.wanted.get(term, _ANYTHING)

    def narrowed(self, more: Mapping[Variable, Wanted]) -> "Scope":
        return replace(self, wanted={**self.wanted, **{name: self.of(name) & one for name, one in more.items()}})

    def only(self, variables: Iterable[Variable]) -> "Scope":
        return replace(self, wanted={variable: self.wanted[variable] for variable in self.wanted.keys() & variables})


_ANYTHING = Wanted()


def wanted_by_rows(plan: Plan, relation: Relation) -> dict[Variable, Wanted]:
    """A variable that is unbound in some row is left out, because that row goes with any term."""
    return {
        variable: Wanted(
            binding.kinds,
            binding.constants,
            source=Source(relation.earlier.get(variable, relation), plan.column(variable), binding.kinds),
            home=binding.home,
        )
        for variable, binding in relation.bindings.items()
        if binding.is_certain
    }


def wanted_by_values(values: Values) -> dict[Variable, Wanted]:
    return {name: Wanted.among(filter(None, cells)) for name, cells in values.columns.items() if None not in cells}


def wanted_by_filter(expression: Expression) -> dict[Variable, Wanted]:
    """Each variable that this returns must also be bound for the filter to pass."""
    match expression:
        case Call("||", alternatives):
            each = [wanted_by_filter(one) for one in alternatives]
            return {name: _either([one[name] for one in each]) for name in each[0] if all(name in one for one in each)}
        case Call("=" | "SAMETERM", (Constant() as constant, Variable() | Call() as other)):
            return wanted_by_filter(Call("=", (other, constant)))
        case Call("=" | "SAMETERM" | "IN", (subject, *choices)) if all(isinstance(one, Constant) for one in choices):
            return _wanted_among(subject, [one.term for one in choices if isinstance(one, Constant)])
        case Call("LANGMATCHES", (Call("LANG", (Variable() as variable,)), Constant(term))) if term[1:] not in (
            "",
            "*",
        ):
            return {variable: Wanted(Kind.TEXT, languages=frozenset([term[1:].lower(), f"{term[1:].lower()}-*"]))}
    return {}


def _wanted_among(subject: Expression, terms: list[str]) -> dict[Variable, Wanted]:
    match subject:
        case Variable() if not kinds_of(terms) & (EQUAL_BY_VALUE | Kind.NODE_BY_NAME):
            return {subject: Wanted.among(terms)}
        case Call("LANG", (Variable() as variable,)) if '"' not in terms:
            return {variable: Wanted(Kind.TEXT, languages=frozenset(term[1:] for term in terms))}
    return {}


def _either(alternatives: list[Wanted]) -> Wanted:
    def all_of(sets: list[frozenset[str] | None]) -> frozenset[str] | None:
        return None if None in sets else frozenset().union(*filter(None, sets))

    return Wanted(
        reduce(or_, (one.kinds for one in alternatives)),
        all_of([one.constants for one in alternatives]),
        all_of([one.languages for one in alternatives]),
    )
