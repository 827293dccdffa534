"""Writes work files and published parts, and reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.schemas import leaves, schema
from wikidata_parquet.sorting.records import BATCH_COLUMN
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS

_SMALL_DICTIONARY = 100
_COMMON_OPTIONS = {
    "compression": "zstd",
    "compression_level": 1,
    "data_page_version": "1.0",  # version 2 leaves the levels uncompressed: 40% more for claims
    "write_page_checksum": True,
    "write_batch_size": 16_384,
    "max_rows_per_page": ROW_GROUP_ROWS,
    "dictionary_pagesize_limit": 2**22,  # bots give millions of entities the same long lists of languages
    "store_schema": False,
}


class Writer:
    """A Parquet file with the columns of the rows that it is first given."""

    def __init__(self, sink: Path | pa.NativeFile, options: dict[str, Any]) -> None:
        self._sink, self._options = sink, options
        self._writer: pq.ParquetWriter | None = None

    def write_row_group(self, rows: pa.RecordBatch) -> None:
        for number, column in enumerate(rows.columns):
            if isinstance(column, pa.DictionaryArray) and len(column.dictionary) > _SMALL_DICTIONARY:
                # Arrow would store the whole dictionary in each row group, with the values that it does not use.
                used = column.indices.dictionary_encode()
                column = pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))
                rows = rows.set_column(number, rows.schema.field(number), column)
        self._writer = self._writer or pq.ParquetWriter(self._sink, rows.schema, **self._options)
        self._writer.write_batch(rows, row_group_size=len(rows))

    def close(self) -> None:
        if self._writer:
            self._writer.close()


@cache
def part_options(table: Table, content_defined_chunking: bool = False) -> dict[str, Any]:
    encodings = _encodings(table)
    return _COMMON_OPTIONS | {
        "column_encoding": encodings,
        "use_dictionary": [leaf for leaf in _leaves(table) if leaf not in encodings],
        "write_statistics": list(table.statistics),
        "sorting_columns": [pq.SortingColumn(_leaves(table).index(name)) for name in table.order],
        "write_page_index": True,
        # Such pages let a store that deduplicates keep once what two releases share. They take a sixth longer.
        "use_content_defined_chunking": content_defined_chunking,
    }


@cache
def work_file_options(table: Table) -> dict[str, Any]:
    encodings = _encodings(table) | {"id": "PLAIN"}
    # In snaks, more dictionaries would save 4% of the bytes, at a tenth more time.
    dictionaries = _dictionary_leaves(table) or [leaf for leaf in _leaves(table) if leaf not in encodings]
    dictionaries = [*dictionaries, BATCH_COLUMN]
    return _COMMON_OPTIONS | {"column_encoding": encodings, "use_dictionary": dictionaries, "write_statistics": False}


def _encodings(table: Table) -> dict[str, str]:
    return {column.name: column.encoding for column in table.columns if column.encoding != "DICTIONARY"}


def _leaves(table: Table) -> list[str]:
    return [leaf for field in schema(table) for leaf in leaves(field.name, field.type)]


@cache
def _dictionary_leaves(table: Table) -> list[str]:
    """Returns the leaves that are dictionaries in memory too."""
    return [leaf for leaf in _leaves(table) if leaf.rpartition(".")[2] in table.work_form.dictionary_columns]


class WorkFile:
    """A Parquet file of this build or its base. If it cannot be read, `scope` says which work must be done again."""

    def __init__(self, path: Path, table: Table, scope: str, has_key: bool = False) -> None:
        self._path, self._scope = path, scope
        dictionaries = [table.key] if has_key and table.key else _dictionary_leaves(table)
        self._reader = pq.ParquetReader()  # a ParquetFile takes as long to set up as most files take to read
        with self._reading():
            self._reader.open(
                pa.OSFile(str(path)),
                read_dictionary=dictionaries or None,
                page_checksum_verification=True,
                pre_buffer=False,
            )

    @property
    def row_groups(self) -> int:
        return int(self._reader.num_row_groups)

    def read(self, row_group: int, columns: tuple[str, ...] | None = None) -> pa.RecordBatch:
        with self._reading():
            numbers = columns and sorted(self._reader.column_name_idx(name) for name in columns)
            (rows,) = self._reader.read_row_group(row_group, numbers, use_threads=False).to_batches()
        return rows

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, pa.ArrowNotImplementedError) as error:
            raise DamageError(f"{self._path} is missing or damaged ({error})", self._scope) from error
