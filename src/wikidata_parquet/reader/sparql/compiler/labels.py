"""Compiles the label service. It looks up only the entities that the rows have."""

from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.compiler.expressions import Context, Expressions
from wikidata_parquet.reader.sparql.compiler.joins import left_join
from wikidata_parquet.reader.sparql.compiler.plan import NULL, Binding, Relation
from wikidata_parquet.reader.sparql.compiler.values import Value, by_kind, text_of
from wikidata_parquet.reader.sparql.graph.choice import Choice, Selected
from wikidata_parquet.reader.sparql.language.algebra import Label, Variable
from wikidata_parquet.reader.sparql.language.terms import PREFIXES, Kind

_LABELLED = Kind.ITEM | Kind.PROPERTY


def with_label(context: Context, relation: Relation, label: Label) -> Relation:
    plan, expressions = context.plan, Expressions(context, relation)
    subject = expressions.value(label.subject)
    binding = expressions.binding(label.subject, subject)
    # A variable that is bound already stays as it is. Without a label, there is the id or the text.
    terms = [
        plan.term(relation, label.variable),
        _own_text(expressions.named(subject)) if label.table == "labels" else NULL,
    ]
    rows = expressions.relation
    if subject.kinds & _LABELLED and (languages := context.tables.has_languages(label.languages)):
        entity, text = Variable.fresh(), Variable.fresh()
        source = relation.earlier.get(label.subject, relation) if isinstance(label.subject, Variable) else relation
        ids = f"SELECT {by_kind(subject, {_LABELLED: '{0}'})} FROM {source.name}"
        choice = Choice({"language": frozenset(languages)}, {"id": Selected(ids, source.rows, is_required=True)})
        if binding.constants is not None:
            choice &= Choice({"id": binding.constants})
        found = context.tables.table(label.table, choice)
        sql = f"FROM ({found.sql}) WHERE value <> ''"
        if label.table == "aliases":
            sql = f"SELECT id, language, string_agg(DISTINCT value, ', ' ORDER BY value) AS value {sql} GROUP BY ALL"
        best = f"arg_min('@' || language || ' ' || value, list_position({literal(languages)}, language))"
        sql = f"SELECT {plan.select({entity: 'id', text: best})} FROM ({sql}) GROUP BY id"
        texts = plan.add(sql, {entity: Binding(_LABELLED), text: Binding(Kind.TEXT)}, min(found.rows, rows.rows))
        rows = left_join(
            plan, plan.extend(rows, entity, f"coalesce({subject.term}, '')", Binding(subject.kinds)), texts
        )
        terms.insert(1, plan.column(text))

    before = relation.bindings.get(label.variable)
    kinds = Kind.WORDS | before.kinds if before else Kind.WORDS
    rows = plan.extend(rows, label.variable, f"coalesce({', '.join(terms)})", Binding(kinds, is_certain=False))
    return plan.project(rows, [*relation.bindings, label.variable])


def _own_text(subject: Value) -> str:
    if subject.kinds in Kind.ENTITY:
        return f"'\"' || {subject.term}"
    namespace = len(PREFIXES["wd"])
    in_namespace = f"if(starts_with({{0}}, {literal('<' + PREFIXES['wd'])}), {{0}}[{namespace + 2}:], {{0}}[2:])"
    of_iri = by_kind(subject, {Kind.ENTITY: "{0}", Kind.WHOLE_IRI: in_namespace})
    return f"'\"' || coalesce({of_iri}, {text_of(subject, Kind.LITERAL)})"
