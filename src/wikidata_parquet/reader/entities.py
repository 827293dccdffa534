"""Whole entities, gathered from all tables in id order and in bounded memory."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, takewhile
from operator import itemgetter

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.contents import Contents
from wikidata_parquet.reader.id_sets import Ids, union
from wikidata_parquet.reader.languages import with_mul
from wikidata_parquet.reader.parts import PartFile, RowGroup, Stored
from wikidata_parquet.wikibase import rebuild as wikibase
from wikidata_parquet.wikibase.rebuild import SECTIONS, Json

# Terms and links lie in thousands of files, so those of a window of ids are held at once. Statements stream past.
WINDOW_IDS = 50_000
WINDOW_BYTES = 100_000_000
_PYTHON_ROWS = 512

Keys = Mapping[str, Collection[str] | None]  # the chosen ones, for `language` and `site`


def entity_tables(contents: Contents) -> list[str]:
    return [table for table in ("entities", *SECTIONS) if table in contents.selection.tables]


def entities_of(
    contents: Contents,
    ids: Ids,
    chosen_set: str | None,
    languages: Iterable[str] | None,
    sites: Iterable[str] | None,
    skip_unknown: bool,
) -> Iterator[Json]:
    """In id order. Unknown ids are raised after the last entity, and every other mistake at once."""
    codes = None if languages is None else with_mul(contents, list(languages))
    keys = {"language": codes, "site": contents.known_keys("site", sites)}
    rebuilt = rebuild(contents, ids, chosen_set, keys)

    def accounted() -> Iterator[Json]:
        asked = (id_.as_py() for id_ in ids)
        unknown: list[str] = []
        for _, entity in rebuilt:
            unknown += takewhile(entity["id"].__ne__, asked)
            yield entity
        if (unknown := [*unknown, *asked]) and not skip_unknown:
            raise contents.unknown_ids(unknown, chosen_set)

    return accounted()


def rebuild(contents: Contents, ids: Ids, chosen_set: str | None, keys: Keys) -> Iterator[tuple[str, Json]]:
    """Those of the ids that the release has, in order, each with the name of its set."""
    for table in entity_tables(contents) or ["entities"]:
        contents.datasets(table, chosen_set)
    streams = [_SetReader(contents, name, keys).entities(ids) for name in contents.sets(chosen_set)]
    return heapq.merge(*streams, key=lambda pair: pair[1]["id"])


class _TooManyRowsError(Exception):
    """For one window. It is raised before any of the window's entities is given out."""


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
    def __init__(self, contents: Contents, set_name: str, keys: Keys) -> None:
        self._contents, self._set, self._keys = contents, set_name, keys
        self._tables = entity_tables(contents)

    def _parts(self, table: str) -> list[Stored]:
        return self._contents.parts([Dataset(self._set, table)], self._keys.get(TABLES[table].key or ""))

    def _find(self, table: str, ids: Ids | Mapping[str, Ids]) -> Iterator[pa.RecordBatch]:
        return self._contents.find(self._parts(table), ids, self._contents.schema(table).names[1:])

    def entities(self, ids: Ids) -> Iterator[tuple[str, Json]]:
        size = WINDOW_IDS
        while len(ids):
            window = ids[:size]
            budget = _Budget(WINDOW_BYTES if len(window) > 1 else math.inf)
            try:
                yield from self._assemble(self._read(window, budget))
            except _TooManyRowsError:
                size = len(window) // 2
                continue
            ids = ids[len(window) :]
            if budget.left > WINDOW_BYTES * 3 // 4:
                size = min(2 * size, WINDOW_IDS)

    def _read(self, window: Ids, budget: _Budget) -> dict[str, Iterable[pa.RecordBatch | None]]:
        """The rows of each table, in id order. Statements are decoded while the many small files are read."""
        tables: dict[str, Iterable[pa.RecordBatch | None]] = {}
        index = None
        if "entities" in self._tables:
            if not (pieces := budget.hold(self._find("entities", window))):
                return {}
            index = pa.concat_batches(pieces)
            tables["entities"] = _in_order([index.select([c.name for c in TABLES["entities"].columns if c.since == 1])])
            window = union(rows["id"] for rows in pieces)
        if "claims" in self._tables:
            tables["claims"] = self._contents.visit(self._parts("claims"), window, _statements)
        for table in (table for table in self._tables if TABLES[table].key):
            column = TABLES[table].key_index
            is_indexed = index is not None and column in index.column_names and not index[column].null_count
            ids = _ids_by_key(index, column) if is_indexed else window
            tables[table] = _in_order(budget.hold(self._find(table, ids)))
        return tables

    def _assemble(self, tables: dict[str, Iterable[pa.RecordBatch | None]]) -> Iterator[tuple[str, Json]]:
        streams = [_by_entity(table, pieces) for table, pieces in tables.items()]
        for id_, found in groupby(heapq.merge(*streams, key=itemgetter(0)), itemgetter(0)):
            rows: dict[str, list[Json]] = {table: [] for table in self._tables}
            for _, table, some in found:
                rows[table] += some
            yield self._set, wikibase.entity(id_, rows)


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
    return ((id_, table, list(some)) for id_, some in groupby(rows, itemgetter("id")))
