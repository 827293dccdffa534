"""Turns decoded entities into the rows of each table, in their work form (see sorting/work_form.py)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.compact_snaks import compact_column_names
from wikidata_parquet.format.datasets import SAFE_KEY, SETS, Dataset
from wikidata_parquet.format.declaration import Column, ListOf, Table
from wikidata_parquet.format.ids import SUB_ENTITY_NUMBER, Ordinals, is_entity_id, is_of_lexeme, ordinals
from wikidata_parquet.format.kinds import ITEM, LEXEME, Kind, SubEntityKind
from wikidata_parquet.format.repeated_references import with_null_repeats
from wikidata_parquet.format.schemas import arrow_type, schema
from wikidata_parquet.format.tables import OWNER, TABLES, TERMS
from wikidata_parquet.format.work_forms import COMPACT_SNAKS
from wikidata_parquet.wikibase.decode import Decoded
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
    rows: dict[Dataset, pa.RecordBatch]  # of the wanted datasets, or their roots, that hold this kind of entity


def entity_rows(kind: Kind, decoded: Decoded, wanted: Collection[Dataset]) -> list[EntityRows]:
    """Returns batches in which no id occurs twice. Raises BadEntityError if an entity needs repair, or is bad."""
    entities = decoded.entities
    if is_entity_id(entities.field("id")).false_count:
        raise BadEntityError("has no id such as Q42, P31 or L7")
    ids = ordinals(entities.field("id"))
    if (is_of_lexeme(ids) != (kind is LEXEME)).any():
        raise BadEntityError("has an id that does not fit its type: only those of lexemes start with L")
    order = ids.argsort(kind="stable")
    earlier = np.arange(len(ids)) - ids[order].searchsorted(ids[order])  # duplicates of the same id
    batches = [entities.take(order[earlier == count]) for count in np.unique(earlier)] if earlier.any() else [entities]
    return [_distinct_entity_rows(kind, Decoded(some, decoded.references), wanted) for some in batches]


def _distinct_entity_rows(kind: Kind, decoded: Decoded, wanted: Collection[Dataset]) -> EntityRows:
    batch, entities = _Batch(kind, decoded), decoded.entities
    datatypes = entities.field("datatype") if "datatype" in entities.type.names else pa.nulls(len(entities))
    roots = dict.fromkeys(root for dataset in wanted for root in dataset.roots)
    typed = batch.ids[np.asarray(datatypes.is_valid())]
    return EntityRows(
        ids={name: batch.ids[batch.is_in_set(name)] for name in SETS},
        revisions={name: entities.field("lastrevid").filter(batch.is_in_set(name)) for name in SETS},
        datatypes=dict(zip(typed.tolist(), datatypes.drop_null().to_pylist(), strict=True)),
        rows={one: batch.work_rows(one.declaration, one.set) for one in roots if one.declaration.kind is kind},
    )


@cache
def scholarly_classes() -> list[str]:
    lines = files(__package__).joinpath("scholarly-classes.tsv").read_text("utf-8").splitlines()
    return [line.split("\t")[0] for line in lines]


class _Records:
    """The entities of a batch, or all their sub-entities of one kind."""

    def __init__(self, records: pa.StructArray, entity_numbers: Indices, references: pa.Array | None = None) -> None:
        self.records, self.entity_numbers = records, entity_numbers
        self.ids = ordinals(records.field("id"))
        self.statements = Statements(records.field("claims"), references)


def _sub_entities(entities: pa.StructArray, sub_kind: SubEntityKind) -> _Records:
    lists = elements_of(entities.field(sub_kind.field))
    ids, parents = lists.elements.field("id"), lists.parents()
    is_well_formed = pc.match_substring_regex(ids, rf"^[^-]+-{sub_kind.letter}{SUB_ENTITY_NUMBER}$").fill_null(False)
    if is_well_formed.false_count or not _owner_ids(ids).equals(entities.field("id").take(parents)):
        raise BadEntityError(
            f"has a {sub_kind.name} whose id is not the lexeme's followed by one such as -{sub_kind.letter}1"
        )
    records = _Records(lists.elements, parents)
    if not np.diff(np.sort(records.ids)).all():
        raise BadEntityError(f"has two {sub_kind.field} with the same id")
    return records


def _owner_ids(part_ids: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(part_ids, "-"), 0)


class _Batch:
    def __init__(self, kind: Kind, decoded: Decoded) -> None:
        entities = decoded.entities
        require_among(entities.field("type"), list(kind.types), f"has the fields of {kind.name}, and another type")
        own = _Records(entities, np.arange(len(entities)), decoded.references)
        self._records = {None: own} | {sub_kind: _sub_entities(entities, sub_kind) for sub_kind in kind.sub_entities}
        self.ids = own.ids
        self._is_scholarly = _find_scholarly(own) if kind is ITEM else np.zeros(len(entities), bool)
        self._of_both_sets: dict[Table, tuple[Indices, pa.RecordBatch]] = {}

    def is_in_set(self, set_name: str) -> NDArray[np.bool_]:
        return self._is_scholarly if set_name == "scholarly" else ~self._is_scholarly

    def work_rows(self, table: Table, set_name: str) -> pa.RecordBatch:
        owners, rows = self._rows_of_both_sets(table)
        members = self.is_in_set(set_name)[owners]
        return with_null_repeats(as_declared(table, rows if members.all() else rows.filter(members)))

    def _rows_of_both_sets(self, table: Table) -> tuple[Indices, pa.RecordBatch]:
        """Returns the number of each row's entity, and the rows."""
        if table not in self._of_both_sets:
            sources = self._records.values() if table.entity_field else [self._records[table.sub_entity]]
            numbers, rows = zip(*(_rows_from(records, table) for records in sources), strict=True)
            self._of_both_sets[table] = np.concatenate(numbers), rows[0] if len(rows) == 1 else pa.concat_batches(rows)
        return self._of_both_sets[table]


def _rows_from(source: _Records, table: Table) -> tuple[Indices, pa.RecordBatch]:
    """Returns the number of each row's entity, and the rows."""
    match table.entity_field:
        case None:
            places, columns = np.arange(len(source.ids)), _own_columns(source.records, table)
        case "claims":
            places, columns = source.statements.owners, source.statements.columns()
        case _:
            places, columns = _keyed_columns(source.records, table)
    return source.entity_numbers[places], pa.record_batch({"id": source.ids[places], **columns})


def _find_scholarly(items: _Records) -> NDArray[np.bool_]:
    statements = items.statements
    states_class = equals(statements.main_snaks.field("property"), "P31") & ~equals(statements.ranks, "deprecated")
    is_class = pc.is_in(statements.main_snaks.field("value").filter(states_class), pa.array(scholarly_classes()))
    is_scholarly = np.zeros(len(items.ids), bool)
    is_scholarly[statements.owners[states_class][np.asarray(is_class)]] = True
    return is_scholarly


def _own_columns(records: pa.StructArray, table: Table) -> Columns:
    """Returns the columns of a table that has one row for each record."""
    return {
        column.name: _as_column(records.field(column.field), column) if column.field else _derived(records, column)
        for column in table.columns[1:]
    }


def _as_column(values: pa.Array, column: Column) -> pa.Array:
    if column.type == TERMS:
        entries = elements_of(values)
        keys, terms = entries.elements.field("key"), entries.elements.field("value")
        require_same(keys, terms.field("language"), "language")
        return entries.as_lists(pa.StructArray.from_arrays([keys, terms.field("value")], ["language", "value"]))
    if column.type == "timestamp":
        try:
            return values.cast(arrow_type(column.type))
        except pa.ArrowInvalid as error:
            raise BadEntityError(f"has a `{column.field}` that is no time such as 2026-09-28T12:00:00Z") from error
    return _without_null_lists(values) if isinstance(column.type, ListOf) else values


def _derived(records: pa.StructArray, column: Column) -> pa.Array:
    """Works out a column that is no field of the JSON."""
    if column is OWNER:
        return _owner_ids(records.field("id"))
    if column.name == "statements":
        return map_of_lists(records.field("claims")).lengths()
    if column.name == "sitelinks":
        return elements_of(records.field("sitelinks")).lengths()
    (keyed,) = (table for table in TABLES.values() if table.key_index == column.name)
    entries = elements_of(records.field(keyed.entity_field))
    return pc.binary_join(entries.as_lists(entries.elements.field("key")), " ")


def _without_null_lists(column: pa.Array) -> pa.Array:
    """A list that the source lacks becomes an empty one."""
    lists = elements_of(column)
    return lists.as_lists(lists.elements)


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
        if pa.types.is_list(field.type):
            columns[field.name] = _without_null_lists(columns[field.name])
    return owners, columns


def as_declared(table: Table, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Keeps the table's columns, in their declared order and types."""
    if table.work_form is COMPACT_SNAKS:
        return rows.select(compact_column_names(table.column_names))
    types = {field.name: field.type for field in schema(table)} | {"id": pa.int64()}
    if table.key:
        types[table.key] = pa.dictionary(pa.int32(), pa.string())
    return rows.select(table.column_names).cast(pa.schema(types))
