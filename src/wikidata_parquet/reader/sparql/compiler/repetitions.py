"""Compiles a path with *, + or ? to a search that starts from whichever end is known better."""

from collections.abc import Callable

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.plan import Binding, Plan, Relation
from wikidata_parquet.reader.sparql.compiler.wanted import Scope, Wanted, kinds_of
from wikidata_parquet.reader.sparql.graph.choice import ENDLESS
from wikidata_parquet.reader.sparql.language.algebra import Constant, Group, Repetition, Triple, Union, Variable
from wikidata_parquet.reader.sparql.language.terms import Kind

Compile = Callable[[Group, Scope], Relation]

# How many nodes a path is taken to reach. Most paths lead up a hierarchy, so that far more lie behind than ahead.
_AHEAD, _BEHIND = 10, 1000


def estimate(path: Repetition, scope: Scope) -> float:
    return min(scope.of(path.subject).count * _AHEAD, scope.of(path.object).count * _BEHIND, ENDLESS)


def repetition(plan: Plan, path: Repetition, scope: Scope, compile_: Compile) -> Relation:
    near, far, first, second = path.subject, path.object, path.step.start, path.step.end
    if (
        scope.of(near).count * _AHEAD > scope.of(far).count * _BEHIND
        or scope.of(near).count == ENDLESS > scope.of(far).count
    ):
        near, far, first, second = far, near, second, first
    wanted = scope.of(near)
    edges = compile_(path.step.pattern, Scope({} if path.allows_many else {first: wanted}, may_repeat=True))
    start, end = plan.column(first), plan.column(second)
    starts = _starts(wanted) or (_all_nodes(plan, wanted, compile_) if path.allows_none else None)

    pairs = f"SELECT DISTINCT {start} AS origin, {end} AS reached FROM {edges.name}"
    near_kinds, far_kinds = edges.bindings[first].kinds, edges.bindings[second].kinds
    if starts and not (path.allows_none and path.allows_many):
        pairs += f" WHERE {start} IN ({starts[0]})"
    if starts and path.allows_none:
        staying = f"SELECT DISTINCT #1 AS origin, #1 AS reached FROM ({starts[0]})"
        pairs = staying if path.allows_many else f"{staying} UNION {pairs}"
        near_kinds, far_kinds = starts[1], far_kinds | starts[1]
    if path.allows_many:
        # The edges are read in every round, so they are kept.
        kept = f"edges AS MATERIALIZED (SELECT {start} AS tail, {end} AS head FROM {edges.name})"
        further = "SELECT origin, head FROM edges JOIN found ON tail = reached"
        pairs = f"WITH RECURSIVE {kept}, found(origin, reached) AS (({pairs}) UNION {further}) FROM found"

    terms: dict[Variable, str] = {}
    bindings: dict[Variable, Binding] = {}
    tests = ["true"]
    for term, column, kinds in ((near, "origin", near_kinds), (far, "reached", far_kinds)):
        if isinstance(term, Constant) or term in terms:
            tests.append(f"{column} = {literal(term.term) if isinstance(term, Constant) else terms[term]}")
        else:
            terms[term], bindings[term] = column, Binding(kinds)
    sql = f"SELECT {plan.select(terms)} FROM ({pairs}) WHERE {' AND '.join(tests)}"
    return plan.add(sql, bindings, min(estimate(path, scope), edges.rows * _AHEAD))


def _starts(wanted: Wanted) -> tuple[str, Kind] | None:
    if wanted.constants is not None:
        return f"SELECT unnest({literal(sorted(wanted.constants))}::VARCHAR[])", kinds_of(wanted.constants)
    return wanted.source and (f"SELECT {wanted.source.column} FROM {wanted.source.relation.name}", wanted.source.kinds)


def _all_nodes(plan: Plan, wanted: Wanted, compile_: Compile) -> tuple[str, Kind]:
    """A path of no steps leads from every subject and object of the graph to itself."""
    node, predicate, other = Variable.fresh(), Variable.fresh(), Variable.fresh()
    either = Union((Group((Triple(node, predicate, other),)), Group((Triple(other, predicate, node),))))
    nodes = compile_(Group((either,)), Scope({node: wanted}, may_repeat=True))
    return f"SELECT {plan.column(node)} FROM {nodes.name}", nodes.bindings[node].kinds
