"""Chooses the order in which the patterns of a group are joined, so that each is narrowed by those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wikidata_parquet.reader.sparql.compiler import repetitions
from wikidata_parquet.reader.sparql.compiler.plan import Relation
from wikidata_parquet.reader.sparql.compiler.scans import Scanner, Star
from wikidata_parquet.reader.sparql.compiler.wanted import Scope
from wikidata_parquet.reader.sparql.graph.choice import ENDLESS
from wikidata_parquet.reader.sparql.language.algebra import (
    Bind,
    Constant,
    Element,
    Group,
    Label,
    Minus,
    Optional,
    Repetition,
    Select,
    Term,
    Triple,
    Union,
    Values,
    bindable,
    mentioned,
)

Compound = Repetition | Group | Union | Values | Select
Joinable = Star | Compound
Barrier = Optional | Minus | Bind | Label  # what depends on the rows before it

_ROWS_WITH_ONE_OBJECT = 100
_PREDICATES_OF_A_NODE = 30
_COST_OF_PRODUCT = 100  # A pattern that shares no variable with the rows so far must be this much smaller to be next.


def blocks(elements: Sequence[Element]) -> Iterator[tuple[list[Element], Barrier | None]]:
    """Yields the patterns that can be joined in any order, and the barrier that ends them.

    A triple moves up past the barriers that are not affected by it, so that they get fewer rows.
    """
    found: list[tuple[list[Element], Barrier | None]] = [([], None)]
    for element in elements:
        if isinstance(element, Barrier):
            found[-1:] = [(found[-1][0], element), ([], None)]
            continue
        place = len(found) - 1
        while place and isinstance(element, Triple | Repetition) and _can_move_up(element, found[:place]):
            place -= 1
        found[place][0].append(element)
    return iter(found)


def _can_move_up(pattern: Triple | Repetition, before: Sequence[tuple[list[Element], Barrier | None]]) -> bool:
    bound = mentioned([one for block, _ in before for one in block if isinstance(one, Triple | Repetition)])
    variables = mentioned(pattern)
    return bool(variables & bound) and variables & mentioned(before[-1][1]) <= bound


class Estimates:
    """Estimates the solutions of the patterns of one block."""

    def __init__(self, scanner: Scanner, scope: Scope) -> None:
        self._scanner = scanner
        self._constants = Scope({name: replace(one, source=None) for name, one in scope.wanted.items()})
        self._alone: dict[Star | Select, float] = {}

    def after_join(self, pattern: Joinable, scope: Scope, rows: Relation | None) -> float:
        variables = mentioned(pattern) if isinstance(pattern, tuple) else set(bindable(pattern))
        if rows and variables & rows.bindings.keys():
            return self._solutions(pattern, scope)
        if isinstance(pattern, Values):  # The other patterns know its terms already.
            return ENDLESS / 2
        return self._solutions(pattern, scope) * (rows.rows * _COST_OF_PRODUCT if rows else 1)

    def _solutions(self, pattern: Joinable | Triple, scope: Scope) -> float:
        match pattern:
            case Triple():
                return self._solutions((pattern,), scope)
            case Repetition():
                return repetitions.estimate(pattern, scope)
            case Values():
                return len(pattern.rows)
            case Union():
                return sum(self._solutions(group, scope) for group in pattern.groups)
            case Group():
                required = (one for one in pattern.elements if isinstance(one, Triple | Compound))
                return min((self._solutions(one, scope) for one in required), default=1)
            case Select():
                if pattern not in self._alone:
                    rows = 1 if pattern.is_grouped and not pattern.keys else self._solutions(pattern.where, Scope())
                    self._alone[pattern] = min(rows, pattern.limit or ENDLESS)
                return min([self._alone[pattern], *(_rows_so_far(one, scope) for one in pattern.variables or ())])
        if pattern not in self._alone:
            self._alone[pattern] = self._scanner.estimate(pattern, self._constants)
        return min(self._alone[pattern], *(_narrowed(triple, scope) for triple in pattern))


def _narrowed(triple: Triple, scope: Scope) -> float:
    rows = min(_rows_so_far(triple.subject, scope), _rows_so_far(triple.object, scope) * _ROWS_WITH_ONE_OBJECT)
    return rows * (1 if isinstance(triple.predicate, Constant) else _PREDICATES_OF_A_NODE)


def _rows_so_far(term: Term, scope: Scope) -> float:
    wanted = scope.of(term)
    return wanted.source.relation.rows if wanted.source and wanted.constants is None else ENDLESS
