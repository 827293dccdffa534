"""Rewrites a parsed query for the compiler: without hints, services or names of subqueries, and with labels last."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from wikidata_parquet.reader.sparql.language.algebra import (
    Aggregate,
    Bind,
    Call,
    Constant,
    Element,
    Exists,
    Filter,
    Group,
    Include,
    Label,
    Minus,
    Optional,
    Order,
    Query,
    QueryError,
    Select,
    Service,
    Triple,
    Union,
    Variable,
    bindable,
    mentioned,
    walk,
)
from wikidata_parquet.reader.sparql.language.services import LABEL_SERVICE, labels_of, search_of
from wikidata_parquet.reader.sparql.language.terms import named_term

Node = TypeVar("Node")

_HINTS = named_term("hint:")


def rewritten(query: Query, auto_languages: Sequence[str]) -> Select:
    return _Rewriter(query.named, auto_languages).select(query.select)


@dataclass(frozen=True)
class _Labelling:
    selected: Sequence[Variable]
    # The labels that nested groups ask for, but whose subjects are bound only further out.
    passed_up: list[Label] = field(default_factory=list)


class _Rewriter:
    def __init__(self, named: Mapping[str, Select], auto_languages: Sequence[str]) -> None:
        self._named, self._auto_languages = named, auto_languages
        self._included: dict[str, Select | None] = {}  # None while it is being rewritten

    def select(self, select: Select) -> Select:
        labelling = _Labelling(select.variables or ())
        where = self._group(select.where, labelling)
        select = replace(
            select,
            where=where,
            computed=self._within(select.computed, labelling),
            keys=self._within(select.keys, labelling),
            having=self._within(select.having, labelling),
            order=self._within(select.order, labelling),
        )
        if select.variables is None:
            visible = [key.variable for key in select.keys] if select.is_grouped else bindable(where)
            select = replace(select, variables=tuple(one for one in visible if not one.is_hidden))
        _require_grouped_columns(select)
        return _with_late_labels(select)

    def _group(self, group: Group, labelling: _Labelling) -> Group:
        elements: list[Element] = []
        distances: list[Element] = []  # from a centre that is bound further down
        own = _Labelling(labelling.selected)
        for element in _without_hints(group).elements:
            if not isinstance(element, Service):
                elements.append(self._within(element, own))
                continue
            service = replace(element, group=_without_hints(element.group))
            if service.name == LABEL_SERVICE:
                own.passed_up.extend(labels_of(service, own.selected, self._auto_languages))
            else:
                for part in search_of(service):
                    (distances if _lacks_inputs(part, elements) else elements).append(part)
        return _with_labels_last([*elements, *distances], own.passed_up, labelling.passed_up)

    def _within(self, node: Node, labelling: _Labelling) -> Node:
        """Rewrites the groups and subqueries that a node holds."""
        new: object = node
        match node:
            case tuple():
                new = tuple(self._within(one, labelling) for one in node)
            case Group():
                new = self._group(node, labelling)
            case Select():
                new = self.select(node)
            case Include():
                new = self._include(node.name)
            case Union():
                new = Union(self._within(node.groups, labelling))
            case Optional():
                new = Optional(self._group(node.group, labelling))
            case Minus() | Exists():
                new = type(node)(self._group(node.group, _Labelling(())))
            case Filter() | Bind() | Order():
                new = replace(node, expression=self._within(node.expression, labelling))
            case Call():
                new = replace(node, arguments=self._within(node.arguments, labelling))
            case Constant():  # The Query Service's editor fills this in wherever it stands.
                new = Constant(node.term.replace("[AUTO_LANGUAGE]", self._auto_languages[0]))
            case Aggregate():
                new = replace(node, argument=self._within(node.argument, labelling))
        return new  # type: ignore[return-value]

    def _include(self, name: str) -> Select:
        if name not in self._named:
            raise QueryError(f"INCLUDE {name} has no subquery. Declare it before WHERE: WITH {{ ... }} AS {name}.")
        if name not in self._included:
            self._included[name] = None
            self._included[name] = self.select(self._named[name])
        if (select := self._included[name]) is None:
            raise QueryError(f"the subquery {name} includes itself.")
        return select


def _with_labels_last(elements: Sequence[Element], labels: Sequence[Label], passed_up: list[Label]) -> Group:
    """Only a BIND that needs a label comes after it."""
    bound, last = set(bindable(Group(tuple(elements)))), list[Element]()
    needed_last = {label.variable for label in labels} - bound
    for label in labels:
        (last if mentioned(label.subject) <= bound else passed_up).append(label)
        bound.add(label.variable)
    first = []
    for element in elements:
        if isinstance(element, Bind) and mentioned(element.expression) & needed_last:
            last.append(element)
            needed_last.add(element.variable)
        else:
            first.append(element)
    return Group((*first, *last))


def _lacks_inputs(element: Element, before: Sequence[Element]) -> bool:
    return isinstance(element, Bind) and not mentioned(element.expression) <= set(bindable(Group(tuple(before))))


def _without_hints(group: Group) -> Group:
    def is_hint(element: Element) -> bool:
        subject = element.subject if isinstance(element, Triple) else None
        return isinstance(subject, Constant) and subject.term.startswith(_HINTS)

    return Group(tuple(element for element in group.elements if not is_hint(element)))


def outside_aggregates(node: object) -> set[Variable]:
    """Returns the variables of expressions that no aggregate or EXISTS encloses."""
    match node:
        case Variable():
            return {node}
        case tuple(parts) | Call(arguments=parts):
            return set().union(*map(outside_aggregates, parts))
        case Bind() | Order():
            return outside_aggregates(node.expression)
    return set()


def _require_grouped_columns(select: Select) -> None:
    if any(isinstance(node, Aggregate) for node in walk((select.where, select.keys))):
        raise QueryError("an aggregate, such as COUNT, can stand only in SELECT, HAVING and ORDER BY.")
    if select.is_grouped:
        known = {bind.variable for bind in (*select.keys, *select.computed)}
        for variable in sorted(outside_aggregates((select.variables, select.computed)) - known, key=str):
            raise QueryError(
                f"?{variable.name} is selected, but is neither grouped nor in an aggregate. "
                f"Add it to GROUP BY, or select (SAMPLE(?{variable.name}) AS ?{variable.name})."
            )


def _with_late_labels(select: Select) -> Select:
    """Takes out of WHERE the labels that nothing needs before ORDER BY, so that fewer rows get them."""
    labels = [label for label in select.where.elements if isinstance(label, Label) and _can_wait(label, select)]
    variables = {label.variable for label in labels}
    return replace(
        select,
        where=Group(tuple(element for element in select.where.elements if element not in labels)),
        keys=tuple(key for key in select.keys if key.variable not in variables),
        late_labels=tuple(labels),
    )


def _can_wait(label: Label, select: Select) -> bool:
    others = [element for element in select.where.elements if element is not label]
    other_keys = [key for key in select.keys if key != Bind(label.variable, label.variable)]
    if label.variable in mentioned([others, other_keys, select.computed, select.having, select.aggregates]):
        return False
    if any(node == Aggregate("COUNT", None, is_distinct=True) for node in select.aggregates):
        return False
    is_redefined = any(bind.variable == label.subject for bind in select.computed)
    is_grouped_away = select.is_grouped and not any(
        key.expression == key.variable == label.subject for key in select.keys
    )
    is_dropped = select.is_distinct and label.subject not in (select.variables or ())
    return not (is_redefined or is_grouped_away or is_dropped)
