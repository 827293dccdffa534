"""Works out the cells of a table's columns of properties, for the entities in DuckDB's table `chosen`.

A row's `place` is its number there. Every table that is made here is in that order, so a window of it is quick to read.
"""

from collections.abc import Mapping, Sequence
from itertools import count

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.statements import Search, cheapest_dataset, qualifier_datasets, statement_datasets
from wikidata_parquet.reader.database.database import FEW_VALUES, Database
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.table_columns import PropertyColumn
from wikidata_parquet.reader.values.details import LookUp

WINDOW_IDS = 100_000

_VALUE_COLUMNS = {
    "time": "value, time",
    "quantity": "value, quantity",
    "globecoordinate": "coordinate",
    "monolingualtext": "value, language",
}
_TRUTHY = """
    SELECT chosen.rowid AS place, id, position, {columns} FROM ({statements}) JOIN chosen USING (id)
    WHERE property = $property AND value_type = $value_type AND truthy
"""
_RIVALS = "FROM {truthy} WHERE place IN (SELECT place FROM {truthy} GROUP BY place HAVING count(*) > 1)"
_PERIODS = """
    SELECT id, position,
        bool_or(internal.ends(property, snaktype, time)) AS has_ended, max(internal.since(property, time)) AS since
    FROM ({qualifiers})
    WHERE statement_property = $property AND property IN ('P580', 'P582', 'P585') AND id IN (SELECT id FROM {rivals})
    GROUP BY ALL
"""
_LOSERS = """
    SELECT place, position FROM {rivals} LEFT JOIN ({periods}) USING (id, position)
    QUALIFY row_number() OVER (
        PARTITION BY place
        ORDER BY internal.preference(string_split($chain, ' '), {language}, {coordinate}, has_ended, since, position)
    ) > 1
"""
_WITH_UNIT_TEST = """
    WITH _standard AS (SELECT *, standard_unit(quantity) AS _unit FROM {rows})
    SELECT *, has_commonest_unit: _unit = (SELECT _unit FROM _standard GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1)
    FROM _standard
"""


class Cells:
    def __init__(
        self,
        database: Database,
        columns: Mapping[str, PropertyColumn],
        conditions: Conditions,
        languages: Sequence[str],
        rows: int,
    ) -> None:
        self._database, self._catalog, self._columns = database, database.catalog, columns
        self._conditions, self._languages = conditions, languages
        self._few_ids = id_set(database.frame("FROM chosen")["id"]) if columns and rows <= FEW_VALUES else None
        self._has_one_window = rows <= WINDOW_IDS
        self._numbers = count()
        self._tables: dict[str, str] = {}  # of each column's cells
        properties = dict.fromkeys(column.property for column in columns.values())
        for property_ in progress("Reading statements", len(properties), "properties", properties):
            self._add_property({name: one for name, one in columns.items() if one.property == property_})

    def read(self, name: str, places: range) -> pl.Series:
        column = self._columns[name]
        within = f"place >= {places.start} AND place < {places.stop}"
        rows = self._database.frame(f"SELECT place, cell FROM {self._tables[name]} WHERE {within}")
        if column.look_up and self._has_one_window:
            rows = rows.with_columns(cell=column.look_up(rows["cell"]))
        if column.is_list:
            rows = rows.group_by("place").agg("cell")
        every_place = pl.int_range(places.start, places.stop, eager=True).to_frame("place")
        cells = every_place.join(rows, on="place", how="left", maintain_order="left")["cell"]
        return cells.fill_null([]) if column.is_list else cells

    def _store(self, sql: str, **parameters: object) -> str:
        """Returns the name of a new table with the result."""
        self._database.run(f"CREATE TABLE t{(number := next(self._numbers))} AS {sql}", parameters)
        return f"t{number}"

    def _add_property(self, columns: Mapping[str, PropertyColumn]) -> None:
        first = next(iter(columns.values()))
        search = Search(properties=[first.property], ids=self._few_ids)
        datasets = statement_datasets(self._catalog, self._conditions.set, self._conditions.ids)
        datasets = [cheapest_dataset(self._catalog, dataset, search) for dataset in datasets]
        statements = self._database.views.statements(datasets, self._few_ids)
        select = _TRUTHY.format(columns=_VALUE_COLUMNS.get(first.value_type, "value"), statements=statements)
        truthy = self._store(select, property=first.property, value_type=first.value_type)
        for is_list in {column.is_list for column in columns.values()}:
            alike = {name: column for name, column in columns.items() if column.is_list == is_list}
            rows = truthy if is_list else self._one_of_several(truthy, first, datasets)
            if first.value_type == "quantity":
                rows = f"({_WITH_UNIT_TEST.format(rows=rows)})"
            shown = {column.attribute_name.partition(".")[0] for column in alike.values()}
            for name, column in alike.items():
                self._tables[name] = self._cells(name, column, rows, column.attribute.explained_by in shown)
        self._database.run(f"DROP TABLE {truthy}")

    def _one_of_several(self, truthy: str, column: PropertyColumn, datasets: Sequence[Dataset]) -> str:
        """Returns the rows without those that lose to another of their entity."""
        rivals = self._store(_RIVALS.format(truthy=truthy))
        if not self._database.run(f"SELECT count(*) FROM {rivals}"):
            return truthy
        with_qualifiers = qualifier_datasets(self._catalog, datasets)
        if len(with_qualifiers) < len(datasets):
            raise UserError(
                f"some entities have several values of {column.property}, and {self._catalog.location} has neither "
                f"qualifiers nor claims to tell which is current. Ask for all of them, as {column.property}[]."
            )
        qualifiers = self._database.views.qualifiers(with_qualifiers, self._few_ids)
        losers = _LOSERS.format(
            rivals=rivals,
            periods=_PERIODS.format(qualifiers=qualifiers, rivals=rivals),
            language="language" if column.value_type == "monolingualtext" else "NULL::VARCHAR",
            coordinate="coordinate" if column.value_type == "globecoordinate" else "{'latitude': 0, 'globe': 'Q2'}",
        )
        stored = self._store(losers, property=column.property, chain=" ".join(self._languages))
        return f"(FROM {truthy} ANTI JOIN {stored} USING (place, position))"

    def _cells(self, name: str, column: PropertyColumn, rows: str, is_explained: bool) -> str:
        attribute = column.attribute
        cell = attribute.sql
        if attribute.needs and not is_explained:
            cell = f"CASE WHEN {attribute.needs} THEN {cell} END"
        table = self._store(f"SELECT place, position, {cell} AS cell FROM {rows} ORDER BY place, position")
        if attribute.why_empty and (empty := self._database.run(f"SELECT count(*) FROM {table} WHERE cell IS NULL")):
            why = attribute.why_empty.format(column.property)
            self._catalog.warn_once(f"{name} is empty where the value {why}. Empty cells: {empty:,}.")
        return self._looked_up(table, column.look_up) if column.look_up and not self._has_one_window else table

    def _looked_up(self, table: str, look_up: LookUp) -> str:
        """Values are scattered over all ids. Taken in their own order, they make one pass over the labels in all."""
        found = self._store("SELECT NULL::VARCHAR AS id, NULL::VARCHAR AS text WHERE false")
        distinct = self._store(f"SELECT DISTINCT cell FROM {table} ORDER BY cell")
        for start in range(0, self._database.run(f"SELECT count(*) FROM {distinct}"), WINDOW_IDS):
            ids = self._database.frame(f"FROM {distinct} WHERE rowid >= {start} AND rowid < {start + WINDOW_IDS}")
            self._database.insert(found, [ids.with_columns(text=look_up(ids["cell"]))])
        joined = f"{table} LEFT JOIN {found} ON id = cell"
        return self._store(f"SELECT place, text AS cell FROM {joined} ORDER BY place, position")
