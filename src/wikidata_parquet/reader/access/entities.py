"""Reads whole entities from all tables, in id order and in bounded memory."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, takewhile
from operator import itemgetter

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import ITEM, KINDS, LEXEME, Kind, owner_id
from wikidata_parquet.format.tables import TABLES, tables_of
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, among, between, id_set, in_batches, of_kind, owner_ids, union
from wikidata_parquet.reader.access.languages import with_mul
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.wikibase import rebuild as wikibase
from wikidata_parquet.wikibase.rebuild import Json

# Terms and links lie in thousands of files, so they are read for a window of ids at a time. Statements are streamed.
WINDOW_IDS = 50_000
WINDOW_BYTES = 100_000_000
BATCH_IDS = 1_000_000  # so many of a subset's ids are chosen before their entities are read
_PYTHON_ROWS = 512

Keys = Mapping[str, Collection[str] | None]  # the chosen ones, for `language` and `site`


def entity_tables(catalog: Catalog, kinds: Iterable[Kind] = KINDS) -> list[str]:
    """Returns those of the release's tables that hold the JSON of these kinds of entity."""
    return [table.name for kind in kinds for table in tables_of(kind) if table.name in catalog.selection.tables]


def has_whole_entities(catalog: Catalog) -> bool:
    lacks_tables = any(0 < len(entity_tables(catalog, [kind])) < len(tables_of(kind)) for kind in KINDS)
    return not (catalog.selection.languages or catalog.selection.sites or lacks_tables)


def entities_in_batches(catalog: Catalog, chosen: Iterable[Ids], chosen_set: str | None) -> Iterator[Json]:
    """Yields the entities of ids that come in ascending pieces."""
    for ids in in_batches(chosen, BATCH_IDS):
        entities = entities_of(catalog, ids, chosen_set, None, None, skip_unknown=True)
        yield from progress("Reading", len(ids), "entities", entities)


def entities_of(
    catalog: Catalog,
    ids: Ids,
    chosen_set: str | None,
    languages: Iterable[str] | None,
    sites: Iterable[str] | None,
    skip_unknown: bool,
) -> Iterator[Json]:
    """Yields entities in id order. The error for unknown ids comes after the last one, and any other error at once."""
    codes = None if languages is None else with_mul(catalog, list(languages))
    keys = {"language": codes, "site": catalog.known_keys("site", sites)}
    rebuilt = rebuild(catalog, ids, chosen_set, keys)

    def entities_then_error() -> Iterator[Json]:
        asked = (id_.as_py() for id_ in ids)
        unknown: list[str] = []
        for _, entity in rebuilt:
            unknown += takewhile(entity["id"].__ne__, asked)
            yield entity
        if (unknown := [*unknown, *asked]) and not skip_unknown:
            raise catalog.unknown_ids(unknown, chosen_set)

    return entities_then_error()


def rebuild(catalog: Catalog, ids: Ids, chosen_set: str | None, keys: Keys) -> Iterator[tuple[str, Json]]:
    """Yields the name of the set and the entity, in id order, for each of the ids that the release has."""
    for table in entity_tables(catalog, [ITEM]) if entity_tables(catalog) else ["entities"]:
        catalog.datasets(table, chosen_set)
    streams = [_SetReader(catalog, name, keys).entities(of_kind(ids, ITEM)) for name in catalog.sets(chosen_set)]
    if len(of_lexemes := of_kind(ids, LEXEME)):
        datasets = [one for table in entity_tables(catalog, [LEXEME]) for one in catalog.datasets(table, chosen_set)]
        streams.append(_lexemes_and_parts(catalog, datasets, of_lexemes))
    return heapq.merge(*streams, key=lambda pair: pair[1]["id"])


def _lexemes_and_parts(catalog: Catalog, datasets: list[Dataset], ids: Ids) -> Iterator[tuple[str, Json]]:
    """Builds each lexeme that is asked for, or of which a form or sense is, and yields what was asked for."""
    owners = id_set(pl.Series(owner_ids(ids)))
    tables = {dataset.table: _owned_rows(catalog, catalog.parts([dataset]), owners) for dataset in datasets}
    asked = groupby((id_.as_py() for id_ in ids), owner_id)
    for lexeme in _assemble(tables, list(tables)):
        wanted = next(some for owner, some in asked if owner == lexeme["id"])
        by_id = {one["id"]: one for one in wikibase.with_sub_entities(lexeme)}
        yield from ((datasets[0].set, by_id[id_]) for id_ in wanted if id_ in by_id)


def _owned_rows(catalog: Catalog, parts: list[PartRef], owners: Ids) -> Iterator[pa.RecordBatch | None]:
    """Yields the rows of these entities and of their sub-entities, in id order."""

    def owners_between(low: str, high: str) -> Ids:
        return between(owners, owner_id(low), high)

    def read(file: PartFile, group: RowGroup, _: object) -> pa.RecordBatch | None:
        if not len(some := owners_between(group.low, group.high)):
            return None
        ids = decoded(file.read(group, ["id"]).column(0))
        owned = union([ids.filter(among(owner_ids(ids), some))])
        return file.find(group, owned, file.ref.schema.names[1:]) if len(owned) else None

    return catalog.map_row_groups([ref for ref in parts if len(owners_between(*ref.id_range))], None, read)


class _TooManyRowsError(Exception):
    """The rows of a window take too much memory. This is raised before any of its entities is yielded."""


class _Budget:
    def __init__(self, size: float) -> None:
        self.left = size

    def hold(self, pieces: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
        held = []
        for rows in pieces:
            self.left -= rows.get_total_buffer_size()
            if self.left < 0:
                raise _TooManyRowsError
            held.append(rows)
        return held


class _SetReader:
    def __init__(self, catalog: Catalog, set_name: str, keys: Keys) -> None:
        self._catalog, self._set, self._keys = catalog, set_name, keys
        self._tables = entity_tables(catalog, [ITEM])

    def _parts(self, table: str, keys: Collection[str] | None = None) -> list[PartRef]:
        return self._catalog.parts([Dataset(self._set, table)], keys)

    def _find(self, table: str, ids: Ids | Mapping[str, Ids]) -> Iterator[pa.RecordBatch]:
        keys = self._keys.get(TABLES[table].key or "")
        if isinstance(ids, Mapping):  # an entity has few of the thousands of keys
            keys = {key for key in ids if keys is None or key in keys}
        return self._catalog.look_up(self._parts(table, keys), ids, self._catalog.schema(table).names[1:])

    def entities(self, ids: Ids) -> Iterator[tuple[str, Json]]:
        size = WINDOW_IDS
        while len(ids):
            window = ids[:size]
            budget = _Budget(WINDOW_BYTES if len(window) > 1 else math.inf)
            try:
                yield from ((self._set, one) for one in _assemble(self._read(window, budget), self._tables))
            except _TooManyRowsError:
                size = len(window) // 2
                continue
            ids = ids[len(window) :]
            if budget.left > WINDOW_BYTES * 3 // 4:
                size = min(2 * size, WINDOW_IDS)

    def _read(self, window: Ids, budget: _Budget) -> dict[str, Iterable[pa.RecordBatch | None]]:
        """Returns the rows of each table, in id order. Statements are decoded while the many small files are read."""
        tables: dict[str, Iterable[pa.RecordBatch | None]] = {}
        index = None
        if "entities" in self._tables:
            if not (pieces := budget.hold(self._find("entities", window))):
                return {}
            index = pa.concat_batches(pieces)
            tables["entities"] = _in_order([index.select([c.name for c in TABLES["entities"].columns if c.since == 1])])
            window = union(rows["id"] for rows in pieces)
        if "claims" in self._tables:
            tables["claims"] = self._catalog.map_row_groups(self._parts("claims"), window, _statements)
        for table in (table for table in self._tables if TABLES[table].key):
            column = TABLES[table].key_index
            is_indexed = index is not None and column in index.column_names and not index[column].null_count
            ids = _ids_by_key(index, column) if is_indexed else window
            tables[table] = _in_order(budget.hold(self._find(table, ids)))
        return tables


def _assemble(tables: Mapping[str, Iterable[pa.RecordBatch | None]], names: list[str]) -> Iterator[Json]:
    """Builds entities from rows in id order. `names` are all the tables that could have rows of them."""
    streams = [_by_entity(table, pieces) for table, pieces in tables.items()]
    for id_, found in groupby(heapq.merge(*streams, key=itemgetter(0)), itemgetter(0)):
        rows: dict[str, list[Json]] = {table: [] for table in names}
        for _, table, some in found:
            rows[table] += some
        yield wikibase.entity(id_, rows)


def _in_order(pieces: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    if not pieces:
        return []
    rows = pa.concat_batches(pieces)
    return [rows.take(pc.sort_indices(rows["id"]))]


def _ids_by_key(index: pa.RecordBatch, column: str | None) -> dict[str, Ids]:
    keys = pc.ascii_split_whitespace(index[column])
    pairs = pa.table([keys.flatten(), index["id"].take(keys.value_parent_indices())], ["key", "id"])
    grouped = pl.DataFrame(pairs).group_by("key").agg("id").to_arrow()
    lists = grouped["id"].combine_chunks().cast(pa.list_(pa.string()))
    return {key: ids.values for key, ids in zip(grouped["key"].to_pylist(), lists, strict=True)}


def _statements(file: PartFile, group: RowGroup, ids: Ids) -> pa.RecordBatch | None:
    return file.find(group, ids, TABLES["claims"].column_names[1:])


def _slices(rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if "modified" in rows.column_names:  # as a number: Arrow would import pandas to make a datetime
        rows = rows.drop_columns("modified").append_column("modified", rows["modified"].cast(pa.int64()))
    return (rows.slice(start, _PYTHON_ROWS) for start in range(0, len(rows), _PYTHON_ROWS))


def _by_entity(table: str, pieces: Iterable[pa.RecordBatch | None]) -> Iterator[tuple[str, str, list[Json]]]:
    batches = (batch for piece in pieces if piece is not None for batch in _slices(piece))
    rows = (row for batch in batches for row in batch.to_pylist())
    return ((owner_id(id_), table, list(some)) for id_, some in groupby(rows, itemgetter("id")))
