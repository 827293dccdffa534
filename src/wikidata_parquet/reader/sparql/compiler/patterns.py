"""Compiles groups, with their joins, filters and subqueries."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler import joins
from wikidata_parquet.reader.sparql.compiler.expressions import Context, Expressions
from wikidata_parquet.reader.sparql.compiler.functions import BY_CHANCE, Function
from wikidata_parquet.reader.sparql.compiler.labels import with_label
from wikidata_parquet.reader.sparql.compiler.matching import require_in_graph, with_inferred_kinds
from wikidata_parquet.reader.sparql.compiler.modifiers import extended, modified
from wikidata_parquet.reader.sparql.compiler.ordering import Barrier, Compound, Estimates, Joinable, blocks
from wikidata_parquet.reader.sparql.compiler.plan import Binding, Plan, Relation
from wikidata_parquet.reader.sparql.compiler.repetitions import repetition
from wikidata_parquet.reader.sparql.compiler.scans import Scanner
from wikidata_parquet.reader.sparql.compiler.values import truth_of
from wikidata_parquet.reader.sparql.compiler.wanted import (
    Scope,
    kinds_of,
    wanted_by_filter,
    wanted_by_rows,
    wanted_by_values,
)
from wikidata_parquet.reader.sparql.graph.tables import Tables
from wikidata_parquet.reader.sparql.language.algebra import (
    Bind,
    Call,
    Element,
    Exists,
    Expression,
    Filter,
    Group,
    Label,
    Minus,
    Optional,
    QueryError,
    Repetition,
    Select,
    Triple,
    Union,
    Values,
    Variable,
    conjuncts,
    mentioned,
    walk,
)
from wikidata_parquet.reader.sparql.language.terms import Kind

MOST_ELEMENTS = 300  # of one group


class Compiler:
    """Compiles one query into its `plan`."""

    def __init__(self, tables: Tables, functions: Mapping[str, Function]) -> None:
        self.plan, self._tables = Plan(), tables
        self.context = Context(self.plan, tables, functions, self._mark_matches)
        self._scanner = Scanner(self.plan, tables)
        self._named: dict[Select, Relation] = {}

    def select(self, select: Select, scope: Scope) -> Relation:
        if select in self._named:
            return self._named[select]
        passed = set(select.variables or ()) - {bind.variable for bind in select.computed}
        if select.is_grouped:
            passed &= {key.variable for key in select.keys if key.expression == key.variable}
        is_plain = not (select.is_grouped or select.is_distinct or select.order or select.having)
        inner = Scope(
            {} if select.is_sliced or select.is_named else scope.only(passed).wanted,
            may_repeat=select.is_distinct
            and not select.is_grouped
            and not _is_by_chance((select.where, select.computed)),
            limit=select.limit + select.offset if is_plain and select.limit is not None else None,
        )
        relation = modified(self.context, self.group(select.where, inner), select)
        if select.is_named:
            self._named[select] = relation
        return relation

    def group(self, group: Group, scope: Scope) -> Relation:
        relation, filters = self._up_to_filters(group, scope)
        return self._filtered(relation, filters)

    def _up_to_filters(
        self, group: Group, scope: Scope, outside: Iterable[Variable] = ()
    ) -> tuple[Relation, list[Expression]]:
        """Returns the solutions, and the filters that are still to be applied. Those may see variables `outside`."""
        if len(group.elements) > MOST_ELEMENTS:
            raise QueryError(f"a group has more than {MOST_ELEMENTS} patterns. Ask in several pieces, or use VALUES.")
        filters = [
            one for element in group.elements if isinstance(element, Filter) for one in conjuncts(element.expression)
        ]
        elements = [element for element in group.elements if not isinstance(element, Filter)]
        triples = [element for element in elements if isinstance(element, Triple)]
        for triple in triples:
            require_in_graph(self._tables, triple)
        scope = replace(scope, limit=scope.limit if len(group.elements) == 1 else None)
        by_filters = Scope()
        for expression in filters:
            by_filters = by_filters.narrowed(wanted_by_filter(expression))
        scope = scope.narrowed(by_filters.wanted)
        for values in (element for element in elements if isinstance(element, Values)):
            scope = scope.narrowed(wanted_by_values(values))
        scope = with_inferred_kinds(self._tables, triples, scope)
        # A variable that a filter needs, and that only one OPTIONAL binds, must pass the filter there.
        binders = Counter([*outside, *(variable for element in elements for variable in mentioned(element))])
        by_filters = by_filters.only(one for one, count in binders.items() if count == 1 and not scope.outer)

        relation = scope.outer
        for block, barrier in blocks(elements):
            relation = self._joined(relation, block, scope, filters)
            if barrier:
                relation = self._after(relation or self.plan.unit(), barrier, scope, by_filters)
                relation = self._early_filters(relation, filters)
        return relation or self.plan.unit(), filters

    def _joined(
        self, relation: Relation | None, block: Sequence[Element], scope: Scope, filters: list[Expression]
    ) -> Relation | None:
        def known() -> Scope:
            return scope.narrowed(wanted_by_rows(self.plan, relation)) if relation else scope

        triples = [element for element in block if isinstance(element, Triple)]
        waiting: list[Joinable] = [
            *self._scanner.stars(triples, known()),
            *(one for one in block if isinstance(one, Compound)),
        ]
        estimates = Estimates(self._scanner, known())
        while waiting:
            now = known()
            costs = [estimates.after_join(one, now, relation) for one in waiting] if len(waiting) > 1 else [1.0]
            best = costs.index(min(costs))
            solutions = self._solutions(waiting.pop(best), now)
            relation = self._early_filters(
                joins.join(self.plan, relation, solutions) if relation else solutions, filters
            )
        return relation

    def _solutions(self, pattern: Joinable, scope: Scope) -> Relation:
        match pattern:
            case Repetition():
                return repetition(self.plan, pattern, scope, self.group)
            case Group():
                return self.group(pattern, scope)
            case Union():
                return joins.union(self.plan, [self.group(group, scope) for group in pattern.groups])
            case Values():
                return self._values(pattern)
            case Select():
                return self.select(pattern, scope)
        return self._scanner.scan(pattern, scope)

    def _values(self, values: Values) -> Relation:
        columns = values.columns
        terms = {variable: f"unnest({literal(cells)}::VARCHAR[])" for variable, cells in columns.items()}
        bindings = {}
        for variable, cells in columns.items():
            constants = frozenset(filter(None, cells))
            bindings[variable] = Binding(kinds_of(constants), None not in cells, constants)
        source = "" if columns else f" FROM range({len(values.rows)})"
        return self.plan.add(f"SELECT {self.plan.select(terms)}{source}", bindings, len(values.rows))

    def _after(self, relation: Relation, barrier: Barrier, scope: Scope, by_filters: Scope) -> Relation:
        beside = scope.only(relation.certain).narrowed(wanted_by_rows(self.plan, relation))
        beside = replace(beside, limit=None)
        match barrier:
            case Optional():
                return self._optional(relation, barrier.group, beside.narrowed(by_filters.wanted))
            case Minus():
                right = self.group(barrier.group, Scope(beside.wanted, may_repeat=True))
                return joins.minus(self.plan, relation, right)
            case Label():
                return with_label(self.context, relation, barrier)
        return self._bound(relation, barrier)

    def _bound(self, relation: Relation, bind: Bind) -> Relation:
        if bind.variable not in relation.bindings:
            return extended(self.context, relation, bind)
        # The standard forbids this. The Query Service keeps the rows in which the old and the new term agree.
        new = Variable.fresh()
        rows = extended(self.context, relation, Bind(bind.expression, new))
        agree = f"coalesce({self.plan.column(new)} = {self.plan.column(bind.variable)}, true)"
        rows = self.plan.project(rows, rows.bindings, agree)
        return self.plan.project(
            extended(self.context, rows, Bind(Call("COALESCE", (bind.variable, new)), bind.variable)), relation.bindings
        )

    def _optional(self, left: Relation, group: Group, scope: Scope) -> Relation:
        """The filters of an OPTIONAL also see the variables outside it."""
        right, filters = self._up_to_filters(group, scope, left.bindings)
        if not mentioned(filters) & left.bindings.keys() - right.certain:
            return joins.left_join(self.plan, left, self._filtered(right, filters))
        numbered, keys, row = self._keyed(left, mentioned(filters) | right.bindings.keys())
        matched = self._filtered(joins.join(self.plan, keys, right), filters)
        added = self.plan.project(matched, [row, *(one for one in right.bindings if one not in left.certain)])
        return self.plan.project(joins.left_join(self.plan, numbered, added), [*left.bindings, *right.bindings])

    def _keyed(self, relation: Relation, variables: set[Variable]) -> tuple[Relation, Relation, Variable]:
        """Adds a variable that stands for the terms of some others, bound or not. Also returns their distinct rows."""
        shared, row = [variable for variable in relation.bindings if variable in variables], Variable.fresh()
        key = f"to_json([{', '.join(self.plan.columns(shared).values())}])::VARCHAR"
        numbered = self.plan.extend(relation, row, key, Binding(Kind.STRING))
        return numbered, self.plan.distinct(numbered, [*shared, row]), row

    def _mark_matches(self, relation: Relation, group: Group, mark: Variable) -> Relation:
        shared = mentioned(group) & relation.bindings.keys()
        scope = Scope(wanted_by_rows(self.plan, relation), may_repeat=True)
        is_plain = all(isinstance(element, Triple | Repetition) for element in group.elements)
        if is_plain and shared <= relation.certain:
            keys = sorted(shared, key=self.plan.column)
        else:  # Every group inside starts from the outer rows, as if their terms had been written in.
            relation, outer, row = self._keyed(relation, shared)
            scope, keys = replace(scope, outer=outer), [row]
        found = self.plan.distinct(self.group(group, scope), keys)
        return joins.left_join(self.plan, relation, self.plan.extend(found, mark, "'btrue'", Binding(Kind.BOOLEAN)))

    def _early_filters(self, relation: Relation, filters: list[Expression]) -> Relation:
        """Applies the filters whose variables are all bound by now, and takes them off the list."""
        ready = [
            one
            for one in filters
            if mentioned(one) <= relation.certain
            and not _is_by_chance(one)
            and not any(isinstance(node, Exists) for node in walk(one))
        ]
        filters[:] = [one for one in filters if one not in ready]
        return self._filtered(relation, ready)

    def _filtered(self, relation: Relation, filters: Sequence[Expression]) -> Relation:
        for expression in filters:
            expressions = Expressions(self.context, relation)
            test = truth_of(expressions.value(expression))
            relation = self.plan.project(expressions.relation, relation.bindings, test)
        return relation


def _is_by_chance(node: object) -> bool:
    return any(isinstance(one, Call) and one.function in BY_CHANCE for one in walk(node))
