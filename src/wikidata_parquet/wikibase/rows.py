"""Turns decoded entities into the rows of each table, in their work form (see sorting/work_form.py)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.datasets import SAFE_KEY, SETS, Dataset
from wikidata_parquet.format.declaration import FromEntities, FromTable, Table
from wikidata_parquet.format.ids import Ordinals, is_entity_id, ordinals
from wikidata_parquet.format.schemas import schema
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.wikibase.compact_snaks import compact_column_names
from wikidata_parquet.wikibase.nested import Indices, elements_of, equals, map_of_lists, require_among, require_same
from wikidata_parquet.wikibase.shape import BadEntityError
from wikidata_parquet.wikibase.statements import Statements

Columns = dict[str, pa.Array]


@dataclass(frozen=True, kw_only=True)
class EntityRows:
    """What a batch of entities has given."""

    ids: dict[str, Ordinals]  # of the entities, by set
    revisions: dict[str, pa.Array]  # of those entities
    datatypes: dict[int, str]  # of the properties, by ordinal
    rows: dict[Dataset, pa.RecordBatch]


def entity_rows(entities: pa.StructArray, wanted: Collection[Dataset]) -> list[EntityRows]:
    """Returns batches in which no id occurs twice. Raises BadEntityError if an entity needs repair, or is bad."""
    if is_entity_id(entities.field("id")).false_count:
        raise BadEntityError("has no id such as Q42 or P31")
    ids = ordinals(entities.field("id"))
    order = ids.argsort(kind="stable")
    earlier = np.arange(len(ids)) - ids[order].searchsorted(ids[order])  # copies of the same id
    batches = [entities.take(order[earlier == count]) for count in np.unique(earlier)] if earlier.any() else [entities]
    return [_distinct_entity_rows(some, wanted) for some in batches]


def _distinct_entity_rows(entities: pa.StructArray, wanted: Collection[Dataset]) -> EntityRows:
    batch, datatypes = _Batch(entities), entities.field("datatype")
    typed = batch.ids[np.asarray(datatypes.is_valid())]
    return EntityRows(
        ids={name: batch.ids[batch.is_in_set(name)] for name in SETS},
        revisions={name: entities.field("lastrevid").filter(batch.is_in_set(name)) for name in SETS},
        datatypes=dict(zip(typed.tolist(), datatypes.drop_null().to_pylist(), strict=True)),
        rows={dataset: batch.rows(dataset.declaration, dataset.set) for dataset in wanted},
    )


@cache
def scholarly_classes() -> list[str]:
    lines = files(__package__).joinpath("scholarly-classes.tsv").read_text("utf-8").splitlines()
    return [line.split("\t")[0] for line in lines]


class _Batch:
    def __init__(self, entities: pa.StructArray) -> None:
        require_among(entities.field("type"), ["item", "property"], "is not an item or a property")
        self._entities = entities
        self._statements = Statements(entities.field("claims"))
        self.ids = ordinals(entities.field("id"))
        self._is_scholarly = self._find_scholarly()
        self._of_both_sets: dict[Table, tuple[Indices, pa.RecordBatch]] = {}
        self._of_one_set: dict[tuple[Table, str], pa.RecordBatch] = {}

    def is_in_set(self, set_name: str) -> NDArray[np.bool_]:
        return self._is_scholarly if set_name == "scholarly" else ~self._is_scholarly

    def rows(self, table: Table, set_name: str) -> pa.RecordBatch:
        if (table, set_name) not in self._of_one_set:
            if isinstance(table.made_from, FromTable):
                rows = table.made_from.rows(self.rows(table.made_from.table, set_name))
            else:
                owners, rows = self._rows_of_both_sets(table)
                members = self.is_in_set(set_name)[owners]
                rows = rows if members.all() else rows.filter(members)
            self._of_one_set[table, set_name] = _as_declared(table, rows)
        return self._of_one_set[table, set_name]

    def _rows_of_both_sets(self, table: Table) -> tuple[Indices, pa.RecordBatch]:
        """Returns the number of each row's entity, and the rows."""
        if table not in self._of_both_sets:
            match table.made_from:
                case FromEntities(None):
                    owners, columns = np.arange(len(self.ids)), self._own_columns(table)
                case FromEntities("claims"):
                    owners, columns = self._statements.owners, self._statements.columns()
                case _:
                    owners, columns = _keyed_columns(self._entities, table)
            self._of_both_sets[table] = owners, pa.record_batch({"id": self.ids[owners], **columns})
        return self._of_both_sets[table]

    def _find_scholarly(self) -> NDArray[np.bool_]:
        statements = self._statements
        states_class = equals(statements.main_snaks.field("property"), "P31") & ~equals(statements.ranks, "deprecated")
        is_class = pc.is_in(statements.main_snaks.field("value").filter(states_class), pa.array(scholarly_classes()))
        is_scholarly = np.zeros(len(self.ids), bool)
        is_scholarly[statements.owners[states_class][np.asarray(is_class)]] = True
        return is_scholarly

    def _own_columns(self, table: Table) -> Columns:
        entities = self._entities
        columns = {name: entities.field(name) for name in ("type", "datatype", "pageid", "ns", "title", "lastrevid")}
        try:
            columns["modified"] = entities.field("modified").cast(schema(table).field("modified").type)
        except pa.ArrowInvalid as error:
            raise BadEntityError("has a `modified` that is no time such as 2026-09-28T12:00:00Z") from error
        columns["statements"] = map_of_lists(entities.field("claims")).lengths()
        columns["sitelinks"] = elements_of(entities.field("sitelinks")).lengths()
        for keyed in TABLES.values():
            if keyed.key_index:
                entries = elements_of(entities.field(keyed.entity_field))
                columns[keyed.key_index] = pc.binary_join(entries.as_lists(entries.elements.field("key")), " ")
        return columns


def _keyed_columns(entities: pa.StructArray, table: Table) -> tuple[Indices, Columns]:
    """Reads a map from each language or site to one record, or to a list of them."""
    assert table.key
    entries = elements_of(entities.field(table.entity_field))
    owners, keys, records = entries.parents(), entries.elements.field("key"), entries.elements.field("value")
    encoded = keys.dictionary_encode()
    for key in encoded.dictionary.to_pylist():
        if not SAFE_KEY.fullmatch(key):
            raise BadEntityError(f"has the {table.key} {key!r:.80} in its {table.name}, which is no safe folder name")
    if pa.types.is_list(records.type) or pa.types.is_large_list(records.type):
        lists = elements_of(records)
        parents, records = lists.parents(), lists.elements
        owners, keys, encoded = owners[parents], keys.take(parents), encoded.take(parents)
    require_same(keys, records.field(table.key), table.key)
    columns = {name: records.field(name) for name in table.column_names[1:]} | {table.key: encoded}
    for field in schema(table):
        if pa.types.is_list(field.type):  # a list that the source lacks becomes an empty one
            lists = elements_of(columns[field.name])
            columns[field.name] = lists.as_lists(lists.elements)
    return owners, columns


def _as_declared(table: Table, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Keeps the table's columns, in their declared order and types."""
    if table.work_form == "compact snaks":
        return rows.select(compact_column_names(table.column_names))
    types = {field.name: field.type for field in schema(table)} | {"id": pa.int64()}
    if table.key:
        types[table.key] = pa.dictionary(pa.int32(), pa.string())
    return rows.select(table.column_names).cast(pa.schema(types))
