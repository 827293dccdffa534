"""Decoded entities to the rows of each table. Offsets and child arrays are reused, not exploded."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.tables import schemas
from wikidata_parquet.tables.catalogue import IDS, INDEXED, KEY_COLUMNS, MENTIONS, SAFE_KEY, SETS, Dataset
from wikidata_parquet.tables.ids import is_entity_id, ordinals
from wikidata_parquet.tables.shape import MisfitError
from wikidata_parquet.tables.snaks import flatten_snaks, mentioned_ids

Indices = NDArray[np.int64]


class Nested(NamedTuple):
    """The elements of a list or map column. Parent i has those from `offsets[i]` to `offsets[i + 1]`."""

    elements: pa.Array
    offsets: Indices

    def parents(self) -> Indices:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def as_lists(self, elements: pa.Array) -> pa.Array:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), elements, schemas.list_of(elements.type))


def entity_rows(entities: pa.StructArray, wanted: Collection[Dataset]) -> dict[Dataset, pa.RecordBatch]:
    """The rows of the wanted datasets. Raises MisfitError if an entity needs repair, or is past it."""
    ids = entities.field("id")
    if is_entity_id(ids).false_count:
        raise MisfitError("has no id such as Q42 or P31")
    _require_among(entities.field("type"), ["item", "property"], "is not an item or a property")
    statements = _map_of_lists(entities.field("claims"))
    mainsnaks = flatten_snaks(statements.elements.field("mainsnak"))
    scholarly = _is_scholarly(statements, mainsnaks)
    numbered = pa.array(ordinals(ids))

    rows = {}
    for table in {"claims" if dataset.table == MENTIONS else dataset.table for dataset in wanted}:
        if table == "claims":
            owners, columns = statements.parents(), _claim_columns(entities.field("claims"), statements, mainsnaks)
        elif table in ("entities", IDS):
            owners, columns = np.arange(len(entities)), [] if table == IDS else _entity_columns(entities)
        else:
            owners, columns = _keyed_columns(entities, table)
        owner_ids = (numbered if table in KEY_COLUMNS else ids).take(owners)
        batch = pa.RecordBatch.from_arrays([owner_ids, *columns], schema=schemas.WORK_SCHEMAS[table])
        for set_name in {dataset.set for dataset in wanted}:
            members = scholarly[owners] == SETS.index(set_name)
            rows[Dataset(set_name, table)] = batch if members.all() else batch.filter(members)
    return {
        dataset: _mentions(rows[Dataset(dataset.set, "claims")]) if dataset.table == MENTIONS else rows[dataset]
        for dataset in wanted
    }


@cache
def scholarly_classes() -> list[str]:
    lines = files(__package__).joinpath("scholarly-classes.tsv").read_text("utf-8").splitlines()
    return [line.split("\t")[0] for line in lines]


def _is_scholarly(statements: Nested, mainsnaks: pa.StructArray) -> NDArray[np.bool_]:
    stated = _equals(mainsnaks.field("property"), "P31") & ~_equals(statements.elements.field("rank"), "deprecated")
    is_class = pc.is_in(mainsnaks.field("value").filter(stated), pa.array(scholarly_classes()))
    scholarly = np.zeros(len(statements.offsets) - 1, bool)
    scholarly[statements.parents()[stated][is_class.to_numpy(zero_copy_only=False)]] = True
    return scholarly


def _entity_columns(entities: pa.StructArray) -> list[pa.Array]:
    try:
        own = [entities.field(field.name).cast(field.type) for field in schemas.SCHEMAS["entities"]][1:]
    except pa.ArrowInvalid as error:
        raise MisfitError("has a `modified` that is no time such as 2026-09-28T12:00:00Z") from error
    maps = (_entries(entities, table) for table in INDEXED)
    return own + [pc.binary_join(entries.as_lists(entries.elements.field("key")), " ") for entries in maps]


def _entries(entities: pa.StructArray, table: str) -> Nested:
    return _list(entities.field("sitelinks" if table == "links" else table))


def _keyed_columns(entities: pa.StructArray, table: str) -> tuple[Indices, list[pa.Array]]:
    """For terms and sitelinks: the entity of each row, and the columns after `id`."""
    entries = _entries(entities, table)
    owners, keys, records = entries.parents(), entries.elements.field("key"), entries.elements.field("value")
    key_column, encoded = KEY_COLUMNS[table], keys.dictionary_encode()
    for key in encoded.dictionary.to_pylist():
        if not SAFE_KEY.fullmatch(key):
            raise MisfitError(f"has the {key_column} {key!r:.80} in its {table}, which is no safe folder name")
    if table == "aliases":
        aliases = _list(records)
        parents, records = aliases.parents(), aliases.elements
        owners, keys, encoded = owners[parents], keys.take(parents), encoded.take(parents)
    _require_same(keys, records.field(key_column), key_column)
    if table == "links":
        badges = _list(records.field("badges"))
        return owners, [encoded, records.field("title"), badges.as_lists(badges.elements)]
    return owners, [encoded, records.field("value")]


def _claim_columns(claims: pa.Array, by_entity: Nested, mainsnaks: pa.StructArray) -> list[pa.Array]:
    statements = by_entity.elements
    _require_among(statements.field("type"), ["statement", "claim"], "has a statement of an unknown type")
    properties = _list(claims).elements
    property_of = _list(properties.field("value")).parents()
    _require_same(properties.field("key").take(property_of), mainsnaks.field("property"), "property")

    rank = statements.field("rank")
    preferred = _equals(rank, "preferred")
    has_preferred = np.zeros(len(properties), bool)
    has_preferred[property_of[preferred]] = True
    truthy = preferred | (_equals(rank, "normal") & ~has_preferred[property_of])
    position = np.arange(len(statements)) - by_entity.offsets[by_entity.parents()]

    references = _list(statements.field("references"))
    reference_fields = [references.elements.field("hash"), _snak_lists(references.elements, "snaks")]
    return [
        *mainsnaks.flatten(),
        rank,
        pa.array(truthy),
        pa.array(position, pa.int32()),
        statements.field("id"),
        _snak_lists(statements, "qualifiers"),
        references.as_lists(pa.StructArray.from_arrays(reference_fields, type=schemas.NARROW_REFERENCE)),
    ]


def _snak_lists(parents: pa.StructArray, name: str) -> pa.Array:
    entries, order = _list(parents.field(name)), _list(parents.field(f"{name}-order"))
    in_order = np.array_equal(order.offsets, entries.offsets) and order.elements.equals(entries.elements.field("key"))
    if len(order.elements) and not in_order:
        raise MisfitError(f"has {name} in another order than {name}-order")
    snaks = _map_of_lists(parents.field(name))
    return snaks.as_lists(flatten_snaks(snaks.elements))


def all_snaks(claims: pa.RecordBatch) -> list[pa.StructArray]:
    """Returns the main snaks, the qualifiers and the references' snaks of these statements."""
    return [claims.to_struct_array(), claims["qualifiers"].flatten(), claims["refs"].flatten().field("snaks").flatten()]


def _mentions(claims: pa.RecordBatch) -> pa.RecordBatch:
    named = pa.chunked_array([ids for some in all_snaks(claims) for ids in mentioned_ids(some)]).unique()
    return pa.record_batch([named.filter(is_entity_id(named))], schema=schemas.WORK_SCHEMAS[MENTIONS])


def _list(column: pa.Array) -> Nested:
    return Nested(column.values, column.offsets.to_numpy().astype(np.int64))


def _map_of_lists(column: pa.Array) -> Nested:
    entries = _list(column)
    inner = _list(entries.elements.field("value"))
    return Nested(inner.elements, inner.offsets[entries.offsets])


def _equals(column: pa.Array, text: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(column, text).fill_null(False))


def _require_among(column: pa.Array, known: list[str], otherwise: str) -> None:
    if pc.is_in(column, pa.array([*known, None])).false_count:
        raise MisfitError(otherwise)


def _require_same(keys: pa.Array, repeated: pa.Array, name: str) -> None:
    """The source says these twice and the tables once, so a difference would be lost."""
    if (differs := pc.not_equal(keys, repeated)).true_count:
        key, other = (column.filter(differs)[0].as_py() for column in (keys, repeated))
        raise MisfitError(f"has an entry under the key {key!r:.80} whose {name} is {other!r:.80}")
