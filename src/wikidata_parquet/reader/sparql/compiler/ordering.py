"""Chooses the order in which the patterns of a group are joined, so that each is narrowed by those before it."""

from collections.abc import Iterator, Sequence

from wikidata_parquet.reader.sparql.compiler import repetitions
from wikidata_parquet.reader.sparql.compiler.scans import Scanner, Star
from wikidata_parquet.reader.sparql.compiler.wanted import Scope
from wikidata_parquet.reader.sparql.graph.tables import ENDLESS
from wikidata_parquet.reader.sparql.language.algebra import (
    Bind,
    Element,
    Group,
    Label,
    Minus,
    Optional,
    Repetition,
    Select,
    Triple,
    Union,
    Values,
    Variable,
    bindable,
    mentioned,
)

Compound = Repetition | Group | Union | Values | Select
Joinable = Star | Compound
Barrier = Optional | Minus | Bind | Label  # what depends on the rows before it

_ROWS_WITH_ONE_OBJECT = 100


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
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._selects: dict[Select, float] = {}

    def alone(self, pattern: Joinable | Element, scope: Scope) -> float:
        """Estimates the solutions of a pattern."""
        match pattern:
            case tuple():
                return self._scanner.estimate(pattern, scope)
            case Triple():
                return self._scanner.estimate((pattern,), scope)
            case Repetition():
                return repetitions.estimate(pattern, scope)
            case Values():
                return len(pattern.rows)
            case Union():
                return sum(self.alone(group, scope) for group in pattern.groups)
            case Group():
                required = (one for one in pattern.elements if isinstance(one, Triple | Compound))
                return min((self.alone(one, scope) for one in required), default=1)
            case Select():
                if pattern not in self._selects:
                    rows = 1 if pattern.is_grouped and not pattern.keys else self.alone(pattern.where, Scope())
                    self._selects[pattern] = min(rows, pattern.limit or ENDLESS)
                return self._selects[pattern]
        return ENDLESS


def cost(pattern: Joinable, alone: float, scope: Scope, bound: set[Variable], rows: float) -> float:
    """Estimates the rows after a pattern is joined with so many rows, in which some variables are bound."""
    variables = mentioned(pattern) if isinstance(pattern, tuple) else set(bindable(pattern))
    steps = pattern if isinstance(pattern, tuple) else [pattern] if isinstance(pattern, Repetition) else []
    subjects = {step.subject for step in steps} or variables
    narrowed = (scope.of(one).count * (1 if one in subjects else _ROWS_WITH_ONE_OBJECT) for one in variables)
    size = min([alone, *narrowed])
    return size if variables & bound or not bound else size * rows
