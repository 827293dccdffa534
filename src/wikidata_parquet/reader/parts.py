"""A published Parquet file, of which only the row groups that can hold an id are read."""

from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.format.schemas import leaves, schema
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.cache import Cache
from wikidata_parquet.reader.id_sets import Ids, between, places
from wikidata_parquet.reader.repos import Opened, Repo

# What Arrow raises for a file that is not what it should be.
UNREADABLE = (OSError, ValueError, IndexError, pa.ArrowException)

_PARSED_FOOTER_GROWTH = 8
_SMALL_GROUP_ROWS = 16_384
_MOST_CACHED_BYTES = 10_000_000  # a row group of statements would push out hundreds of others


class RowGroup(NamedTuple):
    number: int
    rows: int
    low: str
    high: str


class Stored(NamedTuple):
    """A part, and where it is."""

    repo: Repo
    table: str
    schema: pa.Schema
    part: Part
    cache: Cache  # of footers and decoded columns, shared by the release

    def __str__(self) -> str:
        return f"{self.repo.name}/{self.part.path}"

    @property
    def is_left_out(self) -> bool:
        """Tells whether the whole folder of the part's key is absent, as after a download of only some languages."""
        return self.repo.folder is not None and not (self.repo.folder / self.part.key).exists()


class PartFile:
    """For one thread and a short time. The file is opened only if the cache does not have the answer."""

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self._name = str(stored)
        self._footer: tuple[pq.FileMetaData, list[RowGroup]] | None = stored.cache.get(self._name)
        self._file: tuple[Opened, pq.ParquetReader] | None = None

    def _open(self) -> tuple[Opened, pq.ParquetReader]:
        """Not as a ParquetFile, whose set-up costs as much as reading a small file: a look-up opens hundreds."""
        if self._file is None:
            opened, reader = self._stored.repo.open(self._stored.part), pq.ParquetReader()
            reader.open(
                opened.file,
                metadata=self._footer and self._footer[0],
                read_dictionary=_repetitive(self._stored.table, len(self._stored.schema)),
                page_checksum_verification=True,
                pre_buffer=False,
            )
            self._file = opened, reader
        return self._file

    def row_groups(self) -> list[RowGroup]:
        if self._footer is None:
            try:
                metadata = self._open()[1].metadata
                if metadata.num_rows != self._stored.part.rows:
                    raise ValueError(f"it has {metadata.num_rows:,} rows, not {self._stored.part.rows:,}")
                groups = [self._row_group(metadata, number) for number in range(metadata.num_row_groups)]
            except UNREADABLE as error:
                raise damaged(self._stored, error) from error
            self._footer = metadata, groups
            self._stored.cache.put(self._name, self._footer, _PARSED_FOOTER_GROWTH * metadata.serialized_size)
        return self._footer[1]

    def _row_group(self, metadata: pq.FileMetaData, number: int) -> RowGroup:
        part, group = self._stored.part, metadata.row_group(number)
        ids = group.column(0).statistics if metadata.num_row_groups > 1 else None
        bounds = (ids.min, ids.max) if ids is not None and ids.has_min_max else (part.min_id, part.max_id)
        return RowGroup(number, group.num_rows, *bounds)

    def read(self, group: RowGroup, columns: Sequence[str]) -> pa.RecordBatch:
        """Columns in the table's order. The repetitive ones come as dictionaries, until they are made `plain`."""
        numbers = [leaf for column in columns for leaf in _leaves(self._stored.table)[column]]
        try:
            opened, reader = self._open()
            opened.expect(_span(reader.metadata.row_group(group.number).column(leaf)) for leaf in numbers)
            batches = reader.read_row_group(group.number, numbers, use_threads=False).to_batches()
            return batches[0] if len(batches) == 1 else pa.concat_batches(batches)
        except UNREADABLE as error:
            raise damaged(self._stored, error) from error

    def _remembered(self, what: Hashable, ids: Ids, read: Callable[[], pa.RecordBatch]) -> pa.RecordBatch:
        """Whoever asks for many ids at once has no use for the cache, unless reading again means fetching again."""
        if (rows := self._stored.cache.get((self._name, what))) is None:
            rows, keep = read(), len(ids) == 1 or self._stored.repo.folder is None
            if keep and (size := rows.get_total_buffer_size()) < _MOST_CACHED_BYTES:
                self._stored.cache.put((self._name, what), rows, size)
        return rows

    def find(self, group: RowGroup, ids: Ids, columns: Sequence[str]) -> pa.RecordBatch | None:
        """The rows of these ids, with `id` and the columns after it.

        A row group may have no such rows, so the ids come first, unless a second read would cost more than it saves.
        """

        def read(names: Sequence[str]) -> pa.RecordBatch:
            return self._remembered((group.number, *names), ids, lambda: self.read(group, names))

        key_column = TABLES[self._stored.table].key
        stored = [name for name in columns if name != key_column]
        pieces = [read(["id", *stored] if group.rows <= _SMALL_GROUP_ROWS else ["id"])]
        if (pick := _picker(pieces[0].column(0), ids)) is None:
            return None
        if pieces[0].num_columns <= len(stored):
            pieces.append(read(stored))
        found = [plain(column) for piece in pieces for column in pick(piece).columns]
        if key_column in columns:
            found.insert(1, _repeated(self._stored.part.key, len(found[0])))
        return pa.RecordBatch.from_arrays(found, ["id", *columns])

    def find_all(self, ids: Ids, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for group in self.row_groups():
            some = between(ids, group.low, group.high)
            if len(some) and (rows := self.find(group, some, columns)) is not None:
                yield rows


def _picker(column: pa.Array, ids: Ids) -> Callable[[pa.RecordBatch], pa.RecordBatch] | None:
    """What copies out of other columns the rows in which this one has the ids. None if there are none."""
    if len(ids) > 1:
        taken = pc.indices_nonzero(pc.is_in(column, ids))
        return (lambda rows: rows.take(taken)) if len(taken) else None
    found = places(column, ids[0].as_py(), ids[0].as_py())
    return (lambda rows: pa.concat_batches([rows[found]])) if found.start < found.stop else None


def _repeated(key: str, count: int) -> pa.Array:
    """Opening a column costs more than a small file's rows. Not by `pa.repeat`, which would import pandas."""
    offsets = array("i", range(0, len(key) * count + 1, len(key)))
    return pa.Array.from_buffers(pa.string(), count, [None, pa.py_buffer(offsets), pa.py_buffer(key.encode() * count)])


def damaged(stored: Stored, error: Exception) -> UserError:
    """Returns the error for a part that cannot be read."""
    if stored.is_left_out:
        column = TABLES[stored.table].key
        other_way = f", or ask only for {column}s that are there" if column else ""
        return UserError(
            f"{stored.repo.name} is a partial copy: it lacks the folder {stored.part.key}, which is needed for this. "
            f"Download that{other_way}."
        )
    return UserError(f"{stored} is missing or damaged ({error}). `wikidata-parquet verify` lists all such files.")


def plain(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column


def _span(chunk: pq.ColumnChunkMetaData) -> range:
    start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    return range(start, start + chunk.total_compressed_size)


@cache
def _repetitive(table: str, column_count: int) -> list[int]:
    """Returns the text columns to read as dictionaries, by number: to find a name, Arrow would list all columns."""
    columns = [
        one for one in TABLES[table].columns[1:column_count] if one.type == "string" and one.encoding == "DICTIONARY"
    ]
    return [_leaves(table)[one.name].start for one in columns]


@cache
def _leaves(table: str) -> dict[str, range]:
    """Returns the numbers of the Parquet columns that make up each column."""
    numbers, start = {}, 0
    for field in schema(TABLES[table]):
        numbers[field.name] = range(start, start + len(leaves(field.name, field.type)))
        start = numbers[field.name].stop
    return numbers
