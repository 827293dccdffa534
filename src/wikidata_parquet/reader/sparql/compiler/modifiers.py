"""Compiles what a SELECT does with the solutions of its pattern: grouping, expressions, order, DISTINCT and LIMIT."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from wikidata_parquet.reader.sparql.compiler.aggregates import grouped
from wikidata_parquet.reader.sparql.compiler.expressions import Context, Expressions
from wikidata_parquet.reader.sparql.compiler.labels import with_label
from wikidata_parquet.reader.sparql.compiler.plan import PLACE, Relation
from wikidata_parquet.reader.sparql.compiler.values import sort_keys, truth_of
from wikidata_parquet.reader.sparql.language.algebra import Aggregate, Bind, Label, Select, Variable, mentioned
from wikidata_parquet.reader.sparql.language.rewrites import outside_aggregates

Aggregates = dict[Aggregate, Variable]


def modified(context: Context, relation: Relation, select: Select) -> Relation:
    plan, variables = context.plan, select.variables or ()
    aggregates: Aggregates = {}
    if select.is_grouped:
        relation, aggregates = _groups(context, relation, select)
    for bind in select.computed:
        relation = extended(context, relation, bind, aggregates)
    for condition in select.having:  # As in the Query Service, it may use what SELECT computes.
        expressions = Expressions(context, relation, aggregates)
        test = truth_of(expressions.value(condition))
        relation = plan.project(expressions.relation, relation.bindings, test)

    sorted_by = mentioned(select.order)
    late = [label for label in select.late_labels if label.variable in variables and label.variable not in sorted_by]
    relation = _with_labels(context, relation, (label for label in select.late_labels if label.variable in sorted_by))
    kept = [variable for variable in variables if variable not in {label.variable for label in late}]
    kept += [label.subject for label in late if isinstance(label.subject, Variable) and label.subject not in kept]
    if not select.is_distinct:
        relation = _sliced(context, relation, select, aggregates)
    elif sorted_by <= set(kept) and not aggregates and not (select.order and relation.is_ordered):
        relation = _sliced(context, _distinct(context, relation, kept), select, {})
    else:  # Each distinct row takes the place of its first duplicate.
        in_order = _sliced(context, relation, Select(select.where, order=select.order), aggregates)
        relation = _sliced(context, _distinct(context, in_order, kept), replace(select, order=()), {})
    return plan.project(_with_labels(context, plan.project(relation, kept), late), variables)


def extended(context: Context, relation: Relation, bind: Bind, aggregates: Aggregates | None = None) -> Relation:
    expressions = Expressions(context, relation, aggregates)
    value = expressions.value(bind.expression)
    rows = context.plan.extend(
        expressions.relation, bind.variable, value.term, expressions.binding(bind.expression, value)
    )
    return context.plan.project(rows, [*relation.bindings, bind.variable])


def _groups(context: Context, relation: Relation, select: Select) -> tuple[Relation, Aggregates]:
    for key in select.keys:
        if key.expression != key.variable or key.variable not in relation.bindings:
            relation = extended(context, relation, key)
    keys = list(dict.fromkeys(key.variable for key in select.keys))
    aggregates = {aggregate: Variable.fresh() for aggregate in select.aggregates}
    # A variable in HAVING or ORDER BY that is not grouped stands for any of its terms.
    ungrouped = outside_aggregates((select.having, select.order)) & relation.bindings.keys() - set(keys)
    samples = {Aggregate("SAMPLE", variable, separator="ungrouped"): variable for variable in ungrouped}
    return grouped(context, relation, keys, aggregates | samples), aggregates


def _with_labels(context: Context, relation: Relation, labels: Iterable[Label]) -> Relation:
    for label in labels:
        relation = with_label(context, relation, label)
    return relation


def _distinct(context: Context, relation: Relation, variables: Sequence[Variable]) -> Relation:
    plan = context.plan
    relation = plan.project(relation, variables)
    if not relation.is_ordered or not variables:
        return plan.distinct(relation, variables)
    sql = f"SELECT {plan.select(plan.columns(variables), f'min({PLACE})')} FROM {relation.name} GROUP BY ALL"
    return plan.add(sql, relation.bindings, relation.rows, is_ordered=True)


def _sliced(context: Context, relation: Relation, select: Select, aggregates: Aggregates) -> Relation:
    """Applies ORDER BY, and then OFFSET and LIMIT."""
    plan, expressions = context.plan, Expressions(context, relation, aggregates)
    keys: dict[str, str] = {}  # the direction of each
    for order in select.order:
        for key in sort_keys(expressions.named(expressions.value(order.expression))):
            keys.setdefault(key, "DESC NULLS LAST" if order.is_descending else "ASC NULLS FIRST")
    if not keys and not select.is_sliced:
        return relation
    if relation.is_ordered:
        keys.setdefault(PLACE, "ASC")
    columns = plan.columns(relation.bindings)
    computed = "".join(f", {key} AS key{number}" for number, key in enumerate(keys))
    order_by = ", ".join(f"key{number} {direction}" for number, direction in enumerate(keys.values()))
    sql = f"SELECT {plan.select(columns)}{computed} FROM {expressions.relation.name}"
    if select.is_sliced:
        sql += (
            f" ORDER BY {order_by}" * bool(keys)
            + f" LIMIT {'ALL' if select.limit is None else select.limit} OFFSET {select.offset}"
        )
    if keys:
        sql = f"SELECT {plan.select(columns, f'row_number() OVER (ORDER BY {order_by})')} FROM ({sql})"
    return plan.add(sql, relation.bindings, min(relation.rows, select.limit or relation.rows), is_ordered=bool(keys))
