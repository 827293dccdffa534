"""Reads statements, qualifiers and references from whichever table has the least to read."""

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.reader.database.database import FEW_VALUES, Database
from wikidata_parquet.reader.sparql.graph.choice import SHARE_OF_A_PROPERTY, Choice, Selected, union
from wikidata_parquet.reader.sparql.graph.id_order import ByIds
from wikidata_parquet.reader.sparql.graph.reference_stream import ReferenceStream
from wikidata_parquet.reader.sparql.graph.sizes import parts_by_value, rows_by_value

# Reading one entity from `claims` takes as long as reading so many rows in bulk.
_ROWS_FOR_AN_ENTITY = 250_000
_OF_STATEMENT = {"id": "id", "statement_property": "property"}
# Every dump gives a reference its hash. One that lacks it is not shared between statements.
_EACH_REFERENCE = """
    SELECT * EXCLUDE (hash, number), coalesce(hash, md5(concat_ws(' ', id, position, number))) AS reference FROM (
        SELECT COLUMNS('^(id|position|statement_id)$'), property AS statement_property,
            unnest(refs, max_depth := 2), generate_subscripts(refs, 1) AS number
        FROM ({})
    )
"""
EACH = {
    "references": _EACH_REFERENCE,
    "reference_snaks": f"SELECT * EXCLUDE (snaks), unnest(snaks, max_depth := 2) FROM ({_EACH_REFERENCE})",
}


class StatementTables:
    def __init__(self, database: Database) -> None:
        self._database, self._catalog, self._views = database, database.catalog, database.views
        self._by_ids = ByIds(database)
        self._streams: dict[tuple[object, ...], str] = {}

    def claims(self, choice: Choice) -> Selected:
        pieces = [self._by_ids.select([dataset], choice) for dataset in self._nested_datasets(choice)]
        return union(pieces or [self._by_ids.scan("claims", [])])

    def sorted_by_value(self, table: str, choice: Choice) -> Selected:
        """Reads `triples` or `qualifiers`, or their columns from `claims` if that is less to read, or all there is."""
        pieces = []
        for name in self._by_ids.sets_for(choice):
            if self._catalog.has(table, name):
                pieces += self._from_either(Dataset(name, table), choice)
            else:
                pieces.append(self._from_nested(table, self._catalog.datasets("claims", name)[0], choice))
        pieces += [self._from_nested(table, dataset, choice) for dataset in self._lexeme_claims(choice)]
        return union(pieces or [choice.applied_to(self._by_ids.scan(table, []))])

    def references(self, table: str, choice: Choice) -> Selected:
        """Reads one of the tables of EACH."""
        of_statements, pieces = choice.renamed(_OF_STATEMENT), []
        for dataset in self._nested_datasets(choice):
            for_few, for_many = _few_or_many(of_statements, self._catalog.manifests[dataset].counts.rows)
            pieces += [self._by_ids.select([dataset], for_few)] if for_few else []
            pieces += [for_many.applied_to(self._stream(table, dataset, for_many))] if for_many else []
        each = (one._replace(sql=EACH[table].format(one.sql)) for one in pieces or [self._by_ids.scan("claims", [])])
        return union(each)

    def forget_streams(self) -> None:
        """Call this between queries."""
        while self._streams:
            self._database.connection.unregister(self._streams.popitem()[1])

    def _stream(self, table: str, dataset: Dataset, choice: Choice) -> Selected:
        properties, has_snaks = choice.values.get("property"), table == "reference_snaks"
        if (key := (dataset, properties, has_snaks, choice.value_types)) not in self._streams:
            self._streams[key] = f"references_in_{dataset.set}_{dataset.table}_{len(self._streams)}"
            stream = ReferenceStream(self._catalog, dataset, properties, has_snaks, choice.value_types)
            self._database.connection.register(self._streams[key], stream)
        rows = self._catalog.manifests[dataset].counts.rows
        return Selected(f"FROM {self._streams[key]}", rows if properties is None else rows * SHARE_OF_A_PROPERTY)

    def _from_either(self, dataset: Dataset, choice: Choice) -> list[Selected]:
        claims = Dataset(dataset.set, "claims") if self._catalog.has("claims", dataset.set) else None
        if claims and (choice.letters == "P" or len(choice.values.get("id", ())) == 1):
            return [self._from_nested(dataset.table, claims, choice)]
        parts = parts_by_value(self._catalog.parts([dataset]), choice.values)
        whole = self._by_ids.scan(dataset.table, parts)._replace(rows=rows_by_value(parts, choice.values))
        if not claims or whole.rows < 4 * _ROWS_FOR_AN_ENTITY:
            return [choice.applied_to(whole)]
        for_few, for_many = _few_or_many(choice, whole.rows)
        pieces = [self._from_nested(dataset.table, claims, for_few)] if for_few else []
        return pieces + ([for_many.applied_to(whole)] if for_many else [])

    def _from_nested(self, table: str, dataset: Dataset, choice: Choice) -> Selected:
        if table == "triples":
            statements = self._by_ids.select([dataset], choice)
            return statements._replace(sql=self._views.main_values(statements.sql))
        statements = self._by_ids.select([dataset], choice.renamed(_OF_STATEMENT))
        qualifiers = statements._replace(sql=self._views.each_qualifier(statements.sql))
        return choice.without(_OF_STATEMENT).applied_to(qualifiers)

    def _nested_datasets(self, choice: Choice) -> list[Dataset]:
        of_items = [self._catalog.datasets("claims", name)[0] for name in self._by_ids.sets_for(choice)]
        return of_items + self._lexeme_claims(choice)

    def _lexeme_claims(self, choice: Choice) -> list[Dataset]:
        is_needed = choice.letters == "L" or ("L" in choice.letters and self._catalog.selection.has(LEXEME))
        return self._catalog.datasets("lexeme_claims", None) if is_needed else []


def _few_or_many(choice: Choice, rows: float) -> tuple[Choice | None, Choice | None]:
    """Returns the choice for reading single entities, and that for reading so many rows in bulk. One may be enough."""
    few = min(FEW_VALUES, int(rows // _ROWS_FOR_AN_ENTITY))
    ids, query = choice.values.get("id"), choice.queries.get("id")
    if not few or choice.letters == "P" or (ids is not None and len(ids) <= few):
        return choice, None
    if ids is not None or query is None:
        return None, choice
    return choice.split_by_count(few)
