"""Reads the tables that are in the order of their ids."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import ITEM
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.parts import PartRef
from wikidata_parquet.reader.database.database import FEW_VALUES, Database
from wikidata_parquet.reader.sparql.graph.choice import ROWS_OF_ENTITY, SHARE_OF_A_PROPERTY, Choice, Selected
from wikidata_parquet.reader.sparql.graph.sizes import parts_by_id

_PROPERTIES = 15_000  # about as many as Wikidata has


class ByIds:
    def __init__(self, database: Database) -> None:
        self._catalog, self._views = database.catalog, database.views

    def select(self, datasets: Sequence[Dataset], choice: Choice, keys: Collection[str] | None = None) -> Selected:
        table, ids = datasets[0].table, choice.values.get("id")
        parts = parts_by_id(self._catalog.parts(datasets, keys), ids, choice.letters)
        if ids is not None and len(ids) <= FEW_VALUES and TABLES[table].key_index and len(parts) > 1:
            parts = self._with_rows_of(parts, ids, str(TABLES[table].key_index))
        selected = self.scan(table, parts)
        if choice.letters == "P":
            rows = min(selected.rows, _PROPERTIES * (1 if table == "entities" else ROWS_OF_ENTITY))
            selected = Selected(f"FROM ({selected.sql}) WHERE id >= 'P' AND id < 'Q'", rows)
        narrowed = selected._replace(rows=selected.rows * (SHARE_OF_A_PROPERTY if "property" in choice.values else 1))
        if query := choice.queries.get("id"):
            # Without any id, DuckDB would have no filter to skip row groups by, and would read ahead for nothing.
            never_empty = query._replace(sql=f"({query.sql}) UNION ALL SELECT ''")
            choice = replace(choice, queries={**choice.queries, "id": never_empty})
        return choice.applied_to(narrowed)

    def _with_rows_of(self, parts: Sequence[PartRef], ids: Collection[str], key_index: str) -> list[PartRef]:
        """Keeps the parts of those languages or sites in which, by the key index, these entities have rows."""
        if key_index not in self._catalog.schema("entities").names or not self._catalog.has("entities", None):
            return list(parts)
        kept = [ref for ref in parts if ref.table == "claims_labels"]
        for name in self._catalog.sets(None):
            entities = self._catalog.parts(self._catalog.datasets("entities", name))
            lists = [
                one for rows in self._catalog.look_up(entities, id_set(ids), [key_index]) for one in rows[1].to_pylist()
            ]
            keys = {key for one in lists for key in (one or "").split()}
            kept += [
                ref for ref in parts if ref.set == name and ref not in kept and (None in lists or ref.part.key in keys)
            ]
        return kept

    def sets_for(self, choice: Choice) -> Sequence[str]:
        """Returns the sets to read statements from. A few known entities are looked up, to leave out the other set."""
        catalog, ids = self._catalog, choice.values.get("id")
        if not catalog.selection.has(ITEM) or choice.letters == "L":
            return []
        if ids is None or len(ids) > FEW_VALUES or not catalog.has("entities", None):
            return catalog.sets(None)
        return [
            name
            for name in catalog.sets(None)
            if any(catalog.look_up(catalog.parts(catalog.datasets("entities", name)), id_set(ids), []))
        ]

    def scan(self, table: str, parts: Sequence[PartRef]) -> Selected:
        return Selected(self._views.rows(table, parts), sum(ref.part.rows for ref in parts))
