"""Compiles triple patterns to SELECT statements over the rules' rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from wikidata_parquet.reader.sparql.compiler.matching import Match, constants_of, key_values, kinds_of_forms, matches
from wikidata_parquet.reader.sparql.compiler.plan import NULL, Binding, Plan, Relation
from wikidata_parquet.reader.sparql.compiler.values import Value, is_of
from wikidata_parquet.reader.sparql.compiler.wanted import Scope, Wanted, kinds_of
from wikidata_parquet.reader.sparql.graph.choice import ENDLESS, Choice, Selected, is_among
from wikidata_parquet.reader.sparql.graph.declaration import NAMED_BY_VALUE, RULES, SITES, VALUE_NODES
from wikidata_parquet.reader.sparql.graph.rules import Form, Forms, Repeats, Rule
from wikidata_parquet.reader.sparql.graph.tables import Tables
from wikidata_parquet.reader.sparql.language.algebra import Constant, Triple, Variable, mentioned
from wikidata_parquet.reader.sparql.language.terms import ENTITY_LETTERS, NO_KIND, Kind

Star = tuple[Triple, ...]  # patterns that are all matched by one row

_ONLY_LOOKED_UP = (VALUE_NODES, SITES)  # To start with one of these would narrow nothing.
_RULES_OF_TABLES = [rule for rule in RULES if rule.rows is not VALUE_NODES]


class _Branch(NamedTuple):
    selected: Selected
    bindings: dict[Variable, Binding]


class Scanner:
    def __init__(self, plan: Plan, tables: Tables) -> None:
        self._plan, self._tables = plan, tables

    def stars(self, triples: Sequence[Triple], scope: Scope) -> list[Star]:
        """Groups the patterns about one statement, reference, page or value node, so that they need no join."""
        each = {triple: matches(self._tables, triple, scope) for triple in triples}
        sure = {triple: found[0] for triple, found in each.items() if len(found) == 1}
        keys: dict[Triple, object] = {}
        for triple, match in sure.items():
            rows = match.rule.rows
            for term, forms in zip(triple.terms, match.slots, strict=True):
                is_second = any(sure[one].rule is match.rule and key == (rows, term) for one, key in keys.items())
                if [form.sql for form in forms] == [form.sql for form in rows.identity] and not is_second:
                    keys[triple] = rows, term
            parents = (one for one in sure if sure[one].rule.rows is rows.parent and one.object == triple.subject)
            if parent := next((one for one in parents if one not in keys), None):
                keys[parent] = triple
        stars: dict[object, list[Triple]] = {}
        for triple in sorted(each, key=keys.__contains__):  # The first of a star has the rows that are read.
            stars.setdefault(keys.get(triple, triple), []).append(triple)
        return list(map(tuple, stars.values()))

    def estimate(self, star: Star, scope: Scope) -> float:
        return sum(
            ENDLESS if some[0].rule.rows in _ONLY_LOOKED_UP else self._branch(some, scope).selected.rows
            for some in self._alternatives(star, scope, RULES)
        )

    def scan(self, star: Star, scope: Scope, rules: Sequence[Rule] = RULES) -> Relation:
        branches = [self._branch(some, scope) for some in self._alternatives(star, scope, rules)]
        if len(branches) > 1 and self._is_enough(branches[0].selected, scope):
            del branches[1:]
        variables = sorted(mentioned(star), key=self._plan.column)
        if not branches:
            sql = f"SELECT {self._plan.select(dict.fromkeys(variables, NULL))} WHERE false"
            return self._plan.add(sql, dict.fromkeys(variables, Binding(NO_KIND)), 0)
        bindings = {one: reduce(Binding.either, (branch.bindings[one] for branch in branches)) for one in variables}
        # Two rules can give the same triple, such as that a statement and its qualifier have no value.
        union = "UNION" if isinstance(star[0].predicate, Constant) and scope.limit is None else "UNION ALL"
        sql = f" {union} ".join(f"({branch.selected.sql})" for branch in branches)
        return self._plan.add(sql, bindings, sum(branch.selected.rows for branch in branches))

    def _is_enough(self, first: Selected, scope: Scope) -> bool:
        """Tries whether one rule alone fills the LIMIT. DuckDB would start on all the others before it knows."""
        is_alone = not any(wanted.source for wanted in scope.wanted.values())
        return (
            scope.limit is not None
            and is_alone
            and first.rows > 100 * scope.limit
            and self._tables.count(first) == scope.limit
        )

    def _alternatives(self, star: Star, scope: Scope, rules: Sequence[Rule]) -> list[list[Match]]:
        each = [matches(self._tables, triple, scope, rules) for triple in star]
        if len(star) == 1:
            return [[match] for match in each[0]]
        return [[found[0] for found in each]] if all(each) else []

    def _branch(self, star: Sequence[Match], scope: Scope) -> _Branch:
        choice, tests = Choice(), [match.rule.when for match in star]
        terms: dict[Variable, str] = {}
        forms_of: dict[Variable, Forms] = {}
        slots = [pair for match in star for pair in zip(match.triple.terms, match.slots, strict=True)]
        shared = {term for term, forms in slots if not all(form.is_only_at_home for form in forms)}
        for term, forms in slots:
            wanted = replace(scope.of(term), home=Choice()) if term in shared else scope.of(term)
            choice &= reduce(Choice.either, (_choice(form, wanted) for form in forms))
            tests.append(any_of([_test(form, wanted, is_alone=len(forms) == 1) for form in forms]))
            if isinstance(term, Variable):
                forms_of.setdefault(term, forms)
                if (first := terms.setdefault(term, sql := term_of(forms))) != sql:
                    tests.append(f"({first}) = ({sql})")

        rows = star[0].rule.rows
        types = frozenset(form.value_type for match in star for form in match.slots[-1] if form.value_type)
        choice = replace(choice, value_types=types)
        nodes = self._nodes(choice, star[0].rule.subject[0].kind) if rows is VALUE_NODES else None
        selected = self._tables.select(rows, choice, nodes)
        tolerated = Repeats.RARELY if scope.may_repeat else Repeats.NEVER
        is_distinct = all(match.rule.repeats > tolerated for match in star)
        columns = self._plan.select({one: terms[one] for one in sorted(terms, key=self._plan.column)})
        joins = "".join(f" {join}" for join in dict.fromkeys(match.rule.join for match in star) if join)
        where = " AND ".join(test for test in dict.fromkeys(tests) if test != "true") or "true"
        sql = f"SELECT {'DISTINCT ' * is_distinct}{columns} FROM ({selected.sql}){joins} WHERE {where}"
        if scope.limit is not None:
            sql += f" LIMIT {scope.limit}"
        bindings = {variable: _binding(forms, scope.of(variable), choice) for variable, forms in forms_of.items()}
        return _Branch(Selected(sql, selected.rows), bindings)

    def _nodes(self, choice: Choice, kind: Kind) -> dict[str, Selected]:
        """Returns the value nodes that are known so far, or else all that any rule gives."""
        if (nodes := choice.queries.get("node")) is None:
            node, home = Variable.fresh(), choice.renamed({NAMED_BY_VALUE: NAMED_BY_VALUE})
            scope = Scope({node: Wanted(kind, home=home)}, may_repeat=True)
            found = self.scan((Triple(Variable.fresh(), Variable.fresh(), node),), scope, _RULES_OF_TABLES)
            nodes = Selected(f"SELECT {self._plan.column(node)} FROM {found.name}", found.rows)
        return {"nodes": nodes._replace(sql=f"SELECT DISTINCT #1 AS node FROM ({nodes.sql})")}


def _choice(form: Form, wanted: Wanted) -> Choice:
    """Tells which rows can give a wanted term in this form."""
    choice = wanted.home.renamed(dict(form.home))
    if wanted.languages is not None and form.language_column and wanted.constants is None:
        choice &= Choice({form.language_column: wanted.languages})
    if form.kind in Kind.ENTITY and form.keys[:1] and form.keys[0].column == "id":
        letters = (letter for letter, kind in ENTITY_LETTERS.items() if kind & form.kind & wanted.kinds)
        choice &= Choice(letters="".join(sorted(letters)))
    for key in form.keys:
        if wanted.constants is not None:
            choice &= Choice({key.column: key_values(key, form, wanted)})
        elif (source := wanted.source) and (value := key.sql(source.column)):
            # DuckDB skips row groups only for a few values, and a whole scan for none. So other terms are left out.
            test = f"{is_of(Value(source.kinds, source.column), form.kind)} AND {key.is_in(source.column)}"
            query = Selected(f"SELECT {value} FROM {source.relation.name} WHERE {test}", source.relation.rows)
            choice &= Choice(queries={key.column: query})
    return choice


def _test(form: Form, wanted: Wanted, is_alone: bool) -> str:
    if wanted.constants is None or form.constant or (form.is_keyed and is_alone):
        return form.when
    return f"{form.when} AND {is_among(f'({form.sql})', constants_of(form, wanted))}"


def any_of(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(f'({test})' for test in tests)})"


def term_of(forms: Forms) -> str:
    if len(forms) == 1:
        return forms[0].sql
    return f"CASE {' '.join(f'WHEN {form.when} THEN {form.sql}' for form in forms)} END"


def _binding(forms: Forms, wanted: Wanted, choice: Choice) -> Binding:
    kinds = kinds_of_forms(forms)
    home = choice.renamed({column: role for role, column in forms[0].home}) if len(forms) == 1 else Choice()
    if wanted.constants is None:
        return Binding(kinds, home=home)
    return Binding(kinds & kinds_of(wanted.constants), constants=wanted.constants, home=home)
