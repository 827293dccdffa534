"""Reads single row groups of a published Parquet file, and caches footers and small results."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from cachetools import LRUCache

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import MANIFEST, Part
from wikidata_parquet.format.schemas import leaves, schema
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.id_sets import ANY_TEXT, Ids, between, slice_between, string_array
from wikidata_parquet.storage.repo import Opened, Repo

# What Arrow raises for a file that is missing or damaged.
UNREADABLE = (OSError, ValueError, IndexError, pa.ArrowException)

_PARSED_FOOTER_GROWTH = 8
_FOOTER_BYTES_PER_COLUMN_CHUNK = 100  # 88 were measured in `triples`
_MOST_GROUPS_IN_REQUEST = 16
_SMALL_GROUP_ROWS = 16_384
_BYTES_OF_A_BATCH = 20_000  # beside its values, with the columns of `claims`
_MOST_CACHED_BYTES = 10_000_000  # a row group of statements would push out hundreds of others


class PartCache:
    """Keeps what was read last, up to a number of bytes. Several threads may use it."""

    def __init__(self, most_bytes: int) -> None:
        self._entries = LRUCache[Hashable, tuple[Any, int]](most_bytes, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: object, size: int) -> None:
        if size <= self._entries.maxsize:
            with self._lock:
                self._entries[key] = (value, size)


class RowGroup(NamedTuple):
    number: int
    rows: int
    low: str  # no id in it is less than this
    high: str
    bounds: Mapping[str, tuple[str, str]]  # the least and greatest value of the columns that a table is sorted by


class PartRef(NamedTuple):
    """Refers to one Parquet file of a release: its manifest entry, and all that is needed to open it."""

    repo: Repo
    set: str
    table: str
    schema: pa.Schema
    part: Part
    cache: PartCache  # shared by the whole release

    def __str__(self) -> str:
        return f"{self.repo.name}/{self.part.path}"

    @property
    def is_in_id_order(self) -> bool:
        return TABLES[self.table].order[0] == "id"

    @property
    def id_range(self) -> tuple[str, str]:
        return (self.part.min_id, self.part.max_id) if self.is_in_id_order else ANY_TEXT

    @property
    def is_left_out(self) -> bool:
        """Tells whether the folder of the part's language or site is absent, as after a download of only some."""
        folder = self.repo.folder
        if not folder or not TABLES[self.table].key:
            return False
        return not (folder / self.part.key).exists() and (folder / MANIFEST).exists()


def parts_with(parts: Iterable[PartRef], ids: Ids | None) -> Iterator[PartRef]:
    """Yields the parts that, by the manifest, can have rows of these ids. Without `ids`, it yields all."""
    return (ref for ref in parts if ids is None or len(between(ids, *ref.id_range)))


class PartFile:
    """Reads one part. It opens the file only if the cache lacks the answer. Each thread needs its own instance."""

    def __init__(self, ref: PartRef) -> None:
        self.ref = ref
        self._name = str(ref)
        self._footer: tuple[pq.FileMetaData, list[RowGroup]] | None = ref.cache.get(self._name)
        self._file: tuple[Opened, pq.ParquetReader] | None = None
        self._runs: dict[int, list[int]] = {}  # by row group, the neighbours to fetch in the same request

    def _open(self) -> tuple[Opened, pq.ParquetReader]:
        """Uses ParquetReader, because ParquetFile is slow to set up and one look-up opens hundreds of small files."""
        if self._file is None:
            opened, reader = self.ref.repo.open(self.ref.part), pq.ParquetReader()
            if self._footer is None and (group_rows := TABLES[self.ref.table].row_group_rows):
                opened.expect([_likely_footer(self.ref, group_rows)])
            reader.open(
                opened.file,
                metadata=self._footer and self._footer[0],
                read_dictionary=_dictionary_columns(self.ref.table, len(self.ref.schema)),
                page_checksum_verification=True,
                pre_buffer=False,
            )
            self._file = opened, reader
        return self._file

    def row_groups(self) -> list[RowGroup]:
        if self._footer is None:
            try:
                metadata = self._open()[1].metadata
                if metadata.num_rows != self.ref.part.rows:
                    raise ValueError(f"it has {metadata.num_rows:,} rows, not {self.ref.part.rows:,}")
                groups = [self._row_group(metadata, number) for number in range(metadata.num_row_groups)]
            except UNREADABLE as error:
                raise damaged(self.ref, error) from error
            self._footer = metadata, groups
            self.ref.cache.put(self._name, self._footer, _PARSED_FOOTER_GROWTH * metadata.serialized_size)
        return self._footer[1]

    def _row_group(self, metadata: pq.FileMetaData, number: int) -> RowGroup:
        group = metadata.row_group(number)
        if self.ref.is_in_id_order:
            ids = group.column(0).statistics if metadata.num_row_groups > 1 else None
            low, high = (ids.min, ids.max) if ids is not None and ids.has_min_max else self.ref.id_range
            return RowGroup(number, group.num_rows, low, high, {})
        bounds = {}
        for name in TABLES[self.ref.table].statistics:
            found = group.column(_leaves(self.ref.table)[name].start).statistics
            if found is not None and found.has_min_max:
                bounds[name] = found.min, found.max
        return RowGroup(number, group.num_rows, *ANY_TEXT, bounds)

    def expect(self, groups: Sequence[RowGroup]) -> None:
        """Announces the row groups that are read next, so that neighbours come from the Hub in one request."""
        if self.ref.repo.is_remote:
            self._runs = _runs(group.number for group in groups)

    def read(self, group: RowGroup, columns: Sequence[str]) -> pa.RecordBatch:
        """Reads columns, which must be named in the table's order. Repetitive text comes dictionary-encoded."""
        return self._read_leaves(group, [leaf for column in columns for leaf in _leaves(self.ref.table)[column]])

    def read_fields(self, group: RowGroup, wanted: pa.Schema) -> pa.RecordBatch:
        """Like `read`, but of a nested column it reads only the fields that `wanted` has."""
        paths = [leaf for field in self.ref.schema for leaf in leaves(field.name, field.type)]
        return self._read_leaves(group, [paths.index(leaf) for one in wanted for leaf in leaves(one.name, one.type)])

    def _read_leaves(self, group: RowGroup, numbers: Sequence[int]) -> pa.RecordBatch:
        try:
            opened, reader = self._open()
            run = map(reader.metadata.row_group, self._runs.get(group.number, [group.number]))
            opened.expect(_span(one.column(leaf)) for one in run for leaf in numbers)
            batches = reader.read_row_group(group.number, numbers, use_threads=False).to_batches()
            return batches[0] if len(batches) == 1 else pa.concat_batches(batches)
        except UNREADABLE as error:
            raise damaged(self.ref, error) from error

    def _cached(self, what: Hashable, ids: Ids, read: Callable[[], pa.RecordBatch]) -> pa.RecordBatch:
        """Caches the rows for a look-up of one id, or on the Hub. A bulk look-up in a folder would gain nothing."""
        if (rows := self.ref.cache.get((self._name, what))) is None:
            rows, keep = read(), len(ids) == 1 or self.ref.repo.is_remote
            if keep and (size := rows.get_total_buffer_size()) < _MOST_CACHED_BYTES:
                self.ref.cache.put((self._name, what), rows, size)
        return rows

    def find(self, group: RowGroup, ids: Ids, columns: Sequence[str]) -> pa.RecordBatch | None:
        """Returns `id` and the other columns for the rows of these ids, or None if the row group has no such rows.

        The rows of a single id are cached, since a row group of statements is too large for that.
        """
        if len(ids) != 1 or group.rows <= _SMALL_GROUP_ROWS:
            return self._find(group, ids, columns)
        key = (self._name, group.number, ids[0].as_py(), *columns)
        if (cached := self.ref.cache.get(key)) is not None:
            return cached
        if (rows := self._find(group, ids, columns)) is not None:
            self.ref.cache.put(key, rows, rows.get_total_buffer_size() + _BYTES_OF_A_BATCH)
        return rows

    def _find(self, group: RowGroup, ids: Ids, columns: Sequence[str]) -> pa.RecordBatch | None:
        """In a large row group the ids are read first, and the other columns only if some id is there."""

        def read(names: Sequence[str]) -> pa.RecordBatch:
            return self._cached((group.number, *names), ids, lambda: self.read(group, names))

        key_column = TABLES[self.ref.table].key
        names = [name for name in columns if name != key_column]
        pieces = [read(["id", *names] if group.rows <= _SMALL_GROUP_ROWS else ["id"])]
        if (pick := _picker(pieces[0].column(0), ids, self.ref.is_in_id_order)) is None:
            return None
        if pieces[0].num_columns <= len(names):
            pieces.append(read(names))
        found = [decoded(column) for piece in pieces for column in pick(piece).columns]
        if key_column in columns:
            found.insert(1, pa.repeat(_scalar(self.ref.part.key), len(found[0])))
        return pa.RecordBatch.from_arrays(found, ["id", *columns])

    def find_all(self, ids: Ids, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        wanted = [(group, some) for group in self.row_groups() if len(some := between(ids, group.low, group.high))]
        if TABLES[self.ref.table].key:
            self.expect([group for group, _ in wanted])
        for group, some in wanted:
            if (rows := self.find(group, some, columns)) is not None:
                yield rows


def _runs(numbers: Iterable[int]) -> dict[int, list[int]]:
    """Cuts ascending numbers into runs of neighbours, and returns the run of each."""
    runs: dict[int, list[int]] = {}
    for number in numbers:
        before = runs.get(number - 1, [])
        runs[number] = before if len(before) < _MOST_GROUPS_IN_REQUEST else []
        runs[number].append(number)
    return runs


def _picker(column: pa.Array, ids: Ids, is_sorted: bool) -> Callable[[pa.RecordBatch], pa.RecordBatch] | None:
    """Returns a function that copies the rows in which `column` has one of the ids, or None if there are none."""
    if len(ids) > 1 or not is_sorted:
        taken = pc.indices_nonzero(pc.is_in(column, ids))
        return (lambda rows: rows.take(taken)) if len(taken) else None
    found = slice_between(column, ids[0].as_py(), ids[0].as_py())
    return (lambda rows: pa.concat_batches([rows[found]])) if found.start < found.stop else None


@cache
def _scalar(key: str) -> pa.Scalar:
    return string_array([key])[0]


def damaged(ref: PartRef, error: Exception) -> UserError:
    """Returns the error for a part that cannot be read."""
    if ref.is_left_out:
        return UserError(
            f"{ref.repo.name} is a partial copy: it lacks the folder {ref.part.key}, which is needed for this. "
            f"Download that, or ask only for {TABLES[ref.table].key}s that are there."
        )
    return UserError(f"{ref} is missing or damaged ({error}). `wikidata-parquet verify` lists all such files.")


def decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column


def _likely_footer(ref: PartRef, group_rows: int) -> range:
    """Estimates where the footer starts. Arrow would fetch the last 64 KiB, and then the rest in a second request."""
    groups = ref.part.rows // group_rows + 2
    columns = max(numbers.stop for numbers in _leaves(ref.table).values())
    size = max(1 << 16, groups * columns * _FOOTER_BYTES_PER_COLUMN_CHUNK)
    return range(max(0, ref.part.bytes - size), ref.part.bytes)


def _span(chunk: pq.ColumnChunkMetaData) -> range:
    start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    return range(start, start + chunk.total_compressed_size)


@cache
def _dictionary_columns(table: str, column_count: int) -> list[int]:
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
