"""Compiles GROUP BY. As in the Query Service, an aggregate passes over unbound values and errors."""

from collections.abc import Mapping, Sequence

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.expressions import Context, Expressions
from wikidata_parquet.reader.sparql.compiler.operators import arithmetic
from wikidata_parquet.reader.sparql.compiler.plan import PLACE, Binding, Relation
from wikidata_parquet.reader.sparql.compiler.values import Value, number_of, of_number, once, sort_keys, text_of
from wikidata_parquet.reader.sparql.language.algebra import Aggregate, Variable
from wikidata_parquet.reader.sparql.language.terms import Kind


def grouped(
    context: Context, relation: Relation, keys: Sequence[Variable], aggregates: Mapping[Aggregate, Variable]
) -> Relation:
    plan = context.plan
    visible = [plan.column(variable) for variable in relation.bindings if not variable.is_hidden]
    expressions, arguments = Expressions(context, relation), dict[Aggregate, Value]()
    for aggregate in aggregates:
        if aggregate.argument is not None:
            value = expressions.value(aggregate.argument)
            needs_text = aggregate.function in ("GROUP_CONCAT", "MIN", "MAX")
            arguments[aggregate] = expressions.as_column(expressions.named(value) if needs_text else value)
    relation = expressions.relation

    terms = {key: plan.term(relation, key) for key in keys}
    bindings = {key: relation.bindings[key] for key in keys}
    for aggregate, variable in aggregates.items():
        if aggregate.argument is None:
            counted = f"DISTINCT row({', '.join(visible) or 'true'})" if aggregate.is_distinct else "*"
            value = of_number(Kind.INTEGER, f"count({counted})")
        else:
            value = _aggregated(aggregate, arguments[aggregate], relation.is_ordered)
        terms[variable], bindings[variable] = value.term, Binding(value.kinds, aggregate.function == "COUNT")
    is_ordered = relation.is_ordered and bool(keys)
    sql = f"SELECT {plan.select(terms, f'min({PLACE})' if is_ordered else None)} FROM {relation.name}"
    sql += f" GROUP BY {', '.join(plan.columns(keys).values()) or '()'}"
    return plan.add(sql, bindings, relation.rows / 3 if keys else 1, is_ordered)


def _aggregated(aggregate: Aggregate, value: Value, is_ordered: bool) -> Value:
    """With DISTINCT, the terms are collected in a list first, since two of them can have the same text or number."""
    term, function = value.term, aggregate.function

    def over_all(sql_function: str, of_term: str, *more: str, order: str = "") -> str:
        if not aggregate.is_distinct:
            return f"{sql_function}({', '.join([of_term, *more])}{order})"
        terms = f"list_distinct(list({term}))"
        if order:
            firsts = "list_filter({0}, lambda _one, _at: list_position({0}, _one) = _at)"
            terms = once(firsts, f"list({term}{order})")
        each = f"list_transform({terms}, lambda {term}: {of_term})"
        return f"list_aggregate({', '.join([each, literal(sql_function), *more])})"

    if function == "COUNT":
        return of_number(Kind.INTEGER, f"count({'DISTINCT ' * aggregate.is_distinct}{term})")
    if function == "SAMPLE":
        return Value(value.kinds, f"arg_min({term}, {PLACE})" if is_ordered else f"any_value({term})")
    if function in ("MIN", "MAX"):
        keys = ", ".join(f"{key}, 'ASC NULLS FIRST'" for key in sort_keys(value))
        return Value(value.kinds, f"arg_{function.lower()}({term}, create_sort_key({keys}))")
    if function == "GROUP_CONCAT":
        joined = over_all(
            "string_agg", text_of(value), literal(aggregate.separator), order=f" ORDER BY {PLACE}" * is_ordered
        )
        return Value(Kind.STRING, f"'\"' || coalesce({joined}, '')")

    number, kinds = number_of(value), value.kinds & Kind.NUMBER | Kind.INTEGER  # The sum of nothing is the integer 0.
    tag = f"CASE WHEN bool_or({term}[1] = 'f') THEN 'f' WHEN bool_or({term}[1] = 'd') THEN 'd' ELSE 'i' END"
    if kinds is Kind.INTEGER:
        sum_ = f"try_cast(coalesce({over_all('sum', number)}, 0) AS BIGINT)"
    else:
        sums = f"coalesce({over_all('fsum', number)}, 0)", f"max(abs({number}))", tag
        sum_ = once("if({2} = 'f', {0}, sparql.decimal_sum({0}, greatest({1}, abs({0}))))", *sums)
    total = of_number(kinds, f"CASE WHEN count({number}) = count({term}) THEN {sum_} END", tag)
    if function == "SUM":
        return total
    count = of_number(Kind.INTEGER, f"greatest(count({'DISTINCT ' * aggregate.is_distinct}{term}), 1)")
    return arithmetic("/", total, count)
