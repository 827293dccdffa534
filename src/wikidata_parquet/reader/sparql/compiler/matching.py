"""Finds the rules that can give the triples of a pattern, and from them the types of its variables."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from wikidata_parquet.reader.sparql.compiler.wanted import Scope, Wanted
from wikidata_parquet.reader.sparql.graph.declaration import LEFT_OUT, LINKED_IDENTIFIERS, RULES
from wikidata_parquet.reader.sparql.graph.rules import Form, Forms, Key, Rule
from wikidata_parquet.reader.sparql.graph.tables import Tables
from wikidata_parquet.reader.sparql.language.algebra import Constant, QueryError, Triple, Variable
from wikidata_parquet.reader.sparql.language.terms import NO_KIND, Kind, kind_of, named_term, short_name

_NAMELESS = Kind.STATEMENT | Kind.VALUE_NODE
_STATEMENTS = named_term("wds:")


class Match(NamedTuple):
    triple: Triple
    rule: Rule
    slots: tuple[Forms, ...]  # of the rule's forms, those that the pattern can take


def matches(tables: Tables, triple: Triple, scope: Scope, rules: Sequence[Rule] = RULES) -> list[Match]:
    subject, predicate, object_ = map(scope.of, triple.terms)
    found = []
    for rule in rules:
        if (predicates := _possible(rule.predicate, predicate)) and (subjects := _possible(rule.subject, subject)):
            objects = _possible(rule.object, object_)
            if predicate.constants is not None and any(form.value_type for form in objects):
                types = tables.value_types(_properties(predicates[0], predicate))
                objects = tuple(one for one in objects if types is None or one.value_type in (None, *types))
            if objects:
                found.append(Match(triple, rule, (subjects, predicates, objects)))
    # If only absent tables could answer, they stay, so that reading them raises the error.
    return [match for match in found if tables.could_have(match.rule.rows)] or found


def _possible(forms: Forms, wanted: Wanted) -> Forms:
    forms = tuple(form for form in forms if form.kind & wanted.kinds)
    return forms if wanted.constants is None else tuple(form for form in forms if constants_of(form, wanted))


def constants_of(form: Form, wanted: Wanted) -> list[str]:
    """Returns the wanted constants that a form can give."""
    constants = wanted.constants or frozenset()
    if form.constant:
        return [form.constant] * (form.constant in constants)
    return [one for one in constants if kind_of(one) & form.kind and all(key.values_in(one) for key in form.keys)]


def key_values(key: Key, form: Form, wanted: Wanted) -> frozenset[str]:
    return frozenset(value for term in constants_of(form, wanted) for value in key.values_in(term))


def _properties(predicate: Form, wanted: Wanted) -> set[str]:
    return {name for key in predicate.keys for name in key_values(key, predicate, wanted)}


def kinds_of_forms(forms: Iterable[Form]) -> Kind:
    return reduce(or_, (form.kind for form in forms), NO_KIND)


def with_inferred_kinds(tables: Tables, triples: Sequence[Triple], scope: Scope) -> Scope:
    """A variable can be only of the kinds that all its patterns give. The second pass carries that back."""
    for triple in (*triples, *reversed(triples[:-1])):
        found = matches(tables, triple, scope)
        for place, term in enumerate(triple.terms):
            if isinstance(term, Variable):
                kinds = kinds_of_forms(form for match in found for form in match.slots[place])
                scope = scope.narrowed({term: Wanted(kinds)})
    return scope


def require_in_graph(tables: Tables, triple: Triple) -> None:
    """Refuses a pattern that the live service could match, but that a release cannot."""
    for term in (one.term for one in triple.terms if isinstance(one, Constant)):
        name = short_name(term) if kind_of(term) & Kind.IRI else ""
        if what := LEFT_OUT.get(name) or LEFT_OUT.get(f"{name.partition(':')[0]}:"):
            raise QueryError(f"{name} is not supported, because a release has no {what}.")
        if kind_of(term) & LINKED_IDENTIFIERS and tables.value_types([name.partition(":")[2]]) == {"string"}:
            raise QueryError(f"{name} is not supported, because a release has no {LEFT_OUT['wdtn:']}.")
        if kind_of(term) is Kind.NODE_BY_NAME and not term.startswith(_STATEMENTS):
            raise QueryError(
                f"{name} is not supported, because value nodes cannot be found by name. Use psv: and so on."
            )


def require_comparable(variable: Variable, one: Kind, other: Kind) -> None:
    for named, nameless in ((one, other), (other, one)):
        if named & Kind.NODE_BY_NAME and not named & _NAMELESS and nameless and nameless in _NAMELESS:
            raise QueryError(
                f"?{variable.name} is the computed IRI of a statement or value node, which is not supported in a "
                "pattern. Write the IRI out, or compare it in a FILTER."
            )
