"""Joins relations as SPARQL does, where an unbound variable goes with any term.

DuckDB builds its hash table from the right side. Its own choice of sides and order is off, because it knows less of the
sizes than the manifests tell us.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from wikidata_parquet.reader.sparql.compiler.matching import require_comparable
from wikidata_parquet.reader.sparql.compiler.plan import PLACE, UNBOUND, Binding, Plan, Relation, one_home
from wikidata_parquet.reader.sparql.language.algebra import Variable


def join(plan: Plan, left: Relation, right: Relation) -> Relation:
    shared = left.bindings.keys() & right.bindings.keys()
    bindings = {**left.bindings, **right.bindings} | {
        one: _both(one, left.bindings[one], right.bindings[one]) for one in shared
    }
    if not (shared & left.certain & right.certain) and shared & left.certain:
        left, right = right, left
    tables, condition = _compatible(plan, left, right)
    sides = tables if left.rows >= right.rows else tables[::-1]
    sql = f"SELECT {_merged(plan, left, right, right.is_ordered)} FROM {' JOIN '.join(sides)} ON {condition}"
    # The right side was told the terms of the left, so its estimate already counts only the rows that match.
    rows = right.rows if shared else left.rows * right.rows
    return plan.add(sql, bindings, rows, left.is_ordered or right.is_ordered)


def left_join(plan: Plan, left: Relation, right: Relation) -> Relation:
    bindings = dict(left.bindings)
    for variable, binding in right.bindings.items():
        before = bindings.get(variable, UNBOUND)
        bindings[variable] = before if before.is_certain else before.either(binding)
    tables, condition = _compatible(plan, left, right)
    is_keyed = left.certain & right.certain and right.rows > 10 * left.rows
    sides = f"{tables[1]} RIGHT JOIN {tables[0]}" if is_keyed else " LEFT JOIN ".join(tables)
    sql = f"SELECT {_merged(plan, left, right, takes_place=False)} FROM {sides} ON {condition}"
    joined = plan.add(sql, bindings, left.rows, left.is_ordered)
    return replace(joined, earlier={one: at for one, at in left.first_sources.items() if one in left.certain})


def minus(plan: Plan, left: Relation, right: Relation) -> Relation:
    """A row is taken away only by one with which it has a bound variable in common."""
    if not (shared := [plan.column(one) for one in left.bindings if one in right.bindings]):
        return left
    tables, condition = _compatible(plan, left, right)
    if not left.certain & right.certain:
        condition += f" AND ({' OR '.join(f'a.{column} = b.{column}' for column in shared)})"
    return plan.add(
        f"SELECT a.* FROM {' ANTI JOIN '.join(tables)} ON {condition}", left.bindings, left.rows, left.is_ordered
    )


def union(plan: Plan, relations: Sequence[Relation]) -> Relation:
    variables = list(dict.fromkeys(variable for relation in relations for variable in relation.bindings))
    bindings = {
        one: reduce(Binding.either, (some.bindings.get(one, UNBOUND) for some in relations)) for one in variables
    }
    selects = (
        f"SELECT {plan.select({one: plan.term(relation, one) for one in variables})} FROM {relation.name}"
        for relation in relations
    )
    return plan.add(" UNION ALL ".join(selects), bindings, sum(relation.rows for relation in relations))


def _both(variable: Variable, one: Binding, other: Binding) -> Binding:
    if one.constants is None and other.constants is None:
        require_comparable(variable, one.kinds, other.kinds)
    if not (one.is_certain and other.is_certain):
        return one if one.is_certain else other if other.is_certain else one.either(other)
    constants = other.constants if one.constants is None else one.constants
    return Binding(one.kinds & other.kinds, True, constants, one_home(one.home, other.home))


def _compatible(plan: Plan, left: Relation, right: Relation) -> tuple[list[str], str]:
    """Returns the two tables, which are called a and b, and the condition under which their rows go together."""
    tables = [f"{left.name} AS a", f"{right.name} AS b"]
    shared = [variable for variable in left.bindings if variable in right.bindings]
    tests = {}
    for variable in shared:
        column = plan.column(variable)
        unbound = [
            f"{name}.{column} IS NULL" for name, side in (("a", left), ("b", right)) if variable not in side.certain
        ]
        tests[variable] = f"({' OR '.join([f'a.{column} = b.{column}', *unbound])})"
    if not left.certain & right.certain and (key := next((one for one in shared if one in right.certain), None)):
        # Without one plain equality, DuckDB compares all pairs. So each right row is offered under a second, empty key.
        tables[1] = f"(SELECT *, unnest([{plan.column(key)}, '']) AS offered FROM {right.name}) AS b"
        tests[key] = f"coalesce(a.{plan.column(key)}, '') = offered"
    return tables, " AND ".join(tests.values()) or "true"


def _merged(plan: Plan, left: Relation, right: Relation, takes_place: bool) -> str:
    terms = plan.columns(right.bindings, "b")
    for variable, column in plan.columns(left.bindings, "a").items():
        is_enough = variable in left.certain or variable not in terms
        terms[variable] = column if is_enough else f"coalesce({column}, {terms[variable]})"
    return plan.select(terms, f"a.{PLACE}" if left.is_ordered else f"b.{PLACE}" if takes_place else None)
