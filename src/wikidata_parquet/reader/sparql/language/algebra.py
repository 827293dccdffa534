"""A query as a tree of frozen nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from itertools import count
from typing import TypeAlias

from wikidata_parquet.errors import UserError

_NUMBERS = count()


class QueryError(UserError):
    """A query is wrong, or asks for what is not supported."""


@dataclass(frozen=True)
class Variable:
    name: str

    @classmethod
    def fresh(cls) -> "Variable":
        """Returns a variable that no query can name."""
        return cls(f" {next(_NUMBERS)}")

    @property
    def is_hidden(self) -> bool:
        return self.name.startswith(" ")


@dataclass(frozen=True)
class Constant:
    term: str


@dataclass(frozen=True)
class Call:
    function: str  # an operator, a built-in function in upper case, or a name such as geof:distance
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Exists:
    group: "Group"


@dataclass(frozen=True)
class Aggregate:
    function: str
    argument: "Expression | None"  # None for COUNT(*)
    is_distinct: bool = False
    separator: str = " "


@dataclass(frozen=True)
class Triple:
    subject: "Term"
    predicate: "Term"
    object: "Term"

    @property
    def terms(self) -> tuple["Term", "Term", "Term"]:
        return self.subject, self.predicate, self.object


@dataclass(frozen=True)
class Step:
    """One step of a repeated path: a pattern that leads from `start` to `end`."""

    start: Variable
    pattern: "Group"
    end: Variable


@dataclass(frozen=True)
class Repetition:
    """A path with *, + or ?."""

    subject: "Term"
    step: Step
    object: "Term"
    allows_none: bool
    allows_many: bool


@dataclass(frozen=True)
class Group:
    elements: tuple["Element", ...]


@dataclass(frozen=True)
class Union:
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Optional:
    group: Group


@dataclass(frozen=True)
class Minus:
    group: Group


@dataclass(frozen=True)
class Filter:
    expression: "Expression"


@dataclass(frozen=True)
class Bind:
    expression: "Expression"
    variable: Variable


@dataclass(frozen=True)
class Values:
    variables: tuple[Variable, ...]
    rows: tuple[tuple[str | None, ...], ...]

    @property
    def columns(self) -> dict[Variable, list[str | None]]:
        return {variable: [row[place] for row in self.rows] for place, variable in enumerate(self.variables)}


@dataclass(frozen=True)
class Label:
    """Binds `variable` to a label, a description or the aliases of `subject`, as the label service does."""

    subject: "Term"
    table: str
    variable: Variable
    languages: tuple[str, ...]


@dataclass(frozen=True)
class Service:
    """Only the parser makes this, and `Include`. The rewrites replace them."""

    name: str
    group: Group


@dataclass(frozen=True)
class Include:
    name: str


@dataclass(frozen=True)
class Order:
    expression: "Expression"
    is_descending: bool = False


@dataclass(frozen=True, eq=False)
class Select:
    """A query or subquery. `variables` is None for `SELECT *` until the rewrites fill it in."""

    where: Group
    variables: tuple[Variable, ...] | None = None
    computed: tuple[Bind, ...] = ()  # the (expression AS ?variable) among them
    keys: tuple[Bind, ...] = ()
    having: tuple["Expression", ...] = ()
    order: tuple[Order, ...] = ()
    is_distinct: bool = False
    offset: int = 0
    limit: int | None = None
    late_labels: tuple[Label, ...] = ()  # those that can wait until the rows are grouped and made distinct
    is_named: bool = False  # then all uses of it have the same rows

    @property
    def aggregates(self) -> list[Aggregate]:
        found = (node for node in walk((self.computed, self.having, self.order)) if isinstance(node, Aggregate))
        return list(dict.fromkeys(found))

    @property
    def is_grouped(self) -> bool:
        return bool(self.keys or self.aggregates)

    @property
    def is_sliced(self) -> bool:
        return self.limit is not None or self.offset > 0


@dataclass(frozen=True)
class Query:
    select: Select
    is_ask: bool
    named: dict[str, Select] = field(default_factory=dict)  # the subqueries of WITH { } AS %name


Term: TypeAlias = Variable | Constant
Expression: TypeAlias = Term | Call | Exists | Aggregate
Operand: TypeAlias = Triple | Repetition | Group | Union | Values | Select  # may be joined in any order
Element: TypeAlias = Operand | Optional | Minus | Filter | Bind | Label | Service | Include


def walk(node: object) -> Iterator[object]:
    """Yields a node and all below it. Of a subquery it yields only the variables that it selects."""
    waiting = [node]
    while waiting:
        match node := waiting.pop():
            case tuple() | list():
                waiting += reversed(node)
            case Select() | Values():
                yield node
                yield from node.variables or ()
            case Variable() | Constant() | Step():
                yield node
            case _ if is_dataclass(node):
                yield node
                waiting += (getattr(node, one.name) for one in reversed(fields(node)))


def mentioned(node: object) -> set[Variable]:
    return {one for one in walk(node) if isinstance(one, Variable)}


def bindable(element: Element) -> list[Variable]:
    """Returns the variables that an element can bind, in the order in which they are written."""
    match element:
        case Filter() | Minus():
            return []
        case Bind() | Label():
            return [element.variable]
        case Optional():
            return bindable(element.group)
        case Group(parts) | Union(parts):
            return list(dict.fromkeys(variable for part in parts for variable in bindable(part)))
    return list(dict.fromkeys(one for one in walk(element) if isinstance(one, Variable)))


def conjuncts(expression: Expression) -> list[Expression]:
    if isinstance(expression, Call) and expression.function == "&&":
        return [one for argument in expression.arguments for one in conjuncts(argument)]
    return [expression]
