"""Compiles the expressions over one relation."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from wikidata_parquet.errors import nearest
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.functions import ON_TERMS, Function
from wikidata_parquet.reader.sparql.compiler.joins import left_join
from wikidata_parquet.reader.sparql.compiler.plan import Binding, Plan, Relation
from wikidata_parquet.reader.sparql.compiler.values import ERROR, Value, by_kind, constant, of_truth
from wikidata_parquet.reader.sparql.graph.choice import Choice, Selected
from wikidata_parquet.reader.sparql.graph.declaration import STATEMENT_IRI, STATEMENT_TERM
from wikidata_parquet.reader.sparql.graph.tables import Tables
from wikidata_parquet.reader.sparql.language.algebra import (
    Aggregate,
    Call,
    Constant,
    Exists,
    Expression,
    Group,
    QueryError,
    Variable,
)
from wikidata_parquet.reader.sparql.language.terms import Kind, named_term

# A function may write its argument twice, so the SQL of nested ones would double at each level.
_LONGEST_SQL = 4000


@dataclass(frozen=True)
class Context:
    """What all expressions of a query share."""

    plan: Plan
    tables: Tables
    functions: Mapping[str, Function]
    # Adds a variable to a relation that is bound in the rows for which a pattern has a solution.
    mark_matches: Callable[[Relation, Group, Variable], Relation]


class Expressions:
    """EXISTS and the IRIs of statements take joins, so `relation` grows. Select the values from its last state."""

    def __init__(
        self, context: Context, relation: Relation, aggregates: Mapping[Aggregate, Variable] | None = None
    ) -> None:
        self._context, self._plan, self.relation, self._aggregates = context, context.plan, relation, aggregates or {}

    def value(self, expression: Expression) -> Value:
        match expression:
            case Constant():
                return constant(expression.term)
            case Variable():
                binding = self.relation.bindings.get(expression)
                return Value(binding.kinds, self._plan.column(expression)) if binding else ERROR
            case Aggregate():
                if expression not in self._aggregates:
                    raise QueryError("an aggregate, such as COUNT, cannot stand inside another.")
                return self.value(self._aggregates[expression])
            case Exists():
                self.relation = self._context.mark_matches(self.relation, expression.group, mark := Variable.fresh())
                return of_truth(f"{self._plan.column(mark)} IS NOT NULL")
        return self._call(expression)

    def _call(self, call: Call) -> Value:
        functions = self._context.functions
        if call.function not in functions:
            hint = nearest(call.function, map(str.lower, functions))
            raise QueryError(f"the function {call.function} is not supported.{hint}")
        values = [self.value(argument) for argument in call.arguments]
        try:
            inspect.signature(functions[call.function]).bind(*values)
        except TypeError as error:
            raise QueryError(f"the function {call.function} does not take {len(values)} arguments.") from error
        is_compared_by_name = call.function not in ("IF", "COALESCE") and any(
            one.kinds & Kind.NODE_BY_NAME for one in values
        )
        if call.function not in ON_TERMS or is_compared_by_name:
            values = list(map(self.named, values))
        value = functions[call.function](*values)
        return self.as_column(value) if len(value.term) > _LONGEST_SQL else value

    def as_column(self, value: Value) -> Value:
        if value.term.isidentifier():
            return value
        variable, binding = Variable.fresh(), Binding(value.kinds, is_certain=False)
        self.relation = self._plan.extend(self.relation, variable, value.term, binding)
        return Value(value.kinds, self._plan.column(variable))

    def binding(self, expression: Expression, value: Value) -> Binding:
        """Returns what is known of a variable that is bound to an expression."""
        if isinstance(expression, Variable) and expression in self.relation.bindings:
            return self.relation.bindings[expression]
        if value.constant:
            return Binding(value.kinds, constants=frozenset([value.constant]))
        return Binding(value.kinds, is_certain=False)

    def named(self, value: Value) -> Value:
        """Returns the value with whole IRIs in place of the terms of statements and value nodes."""
        if value.kinds & Kind.STATEMENT:
            term = f"coalesce({self._statement_iri(value)}, {value.term})"
            value = Value(value.kinds & ~Kind.STATEMENT | Kind.NODE_BY_NAME, term)
        return with_named_nodes(value)

    def _statement_iri(self, value: Value) -> str:
        plan, statement, iri = self._plan, Variable.fresh(), Variable.fresh()
        homes = [one.home for name, one in self.relation.bindings.items() if plan.column(name) == value.term]
        rows = plan.extend(self.relation, statement, f"coalesce({value.term}, '')", Binding(value.kinds))
        # Other terms are left out, because with too many ids DuckDB would skip no row group.
        entity = by_kind(Value(value.kinds, plan.column(statement)), {Kind.STATEMENT: "split_part({0}, ' ', 1)[2:]"})
        ids = Selected(f"SELECT {entity} FROM {rows.name}", rows.rows, is_required=True)
        choice = Choice(queries={"id": ids}) & (homes[0] if homes else Choice()).renamed(
            {"entity": "id", "property": "property"}
        )
        claims = self._context.tables.table("claims", choice)
        sql = f"SELECT {plan.select({statement: STATEMENT_TERM, iri: STATEMENT_IRI})} FROM ({claims.sql})"
        names = plan.add(sql, {statement: Binding(Kind.STATEMENT), iri: Binding(Kind.NODE_BY_NAME)}, claims.rows)
        self.relation = left_join(plan, rows, replace(names, rows=max(names.rows, 11 * rows.rows)))
        return plan.column(iri)


def with_named_nodes(value: Value) -> Value:
    if not value.kinds & Kind.VALUE_NODE:
        return value
    term = by_kind(value, {Kind.VALUE_NODE: f"{literal(named_term('wdv:'))} || md5({{0}})", Kind.ANY: "{0}"})
    return Value(value.kinds & ~Kind.VALUE_NODE | Kind.NODE_BY_NAME, term)
