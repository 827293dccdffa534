"""How rows are put into Parquet files and taken out again, in work files and published ones alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet.build.runs import ROW_GROUP_ROWS
from wikidata_parquet.errors import DamageError
from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.keyed import from_format_1
from wikidata_parquet.tables.kinds import KIND_LEAVES
from wikidata_parquet.tables.schemas import SCHEMAS, WORK_SCHEMAS

# Measured on real entities. Every other column repeats enough for a dictionary.
_TERMS = {"id": "DELTA_BYTE_ARRAY", "value": "DELTA_LENGTH_BYTE_ARRAY"}
_ENCODINGS = {
    "labels": _TERMS,
    "aliases": _TERMS,
    "claims_labels": _TERMS,
    "descriptions": {"id": "DELTA_BYTE_ARRAY"},
    "links": {"id": "DELTA_BYTE_ARRAY", "title": "DELTA_LENGTH_BYTE_ARRAY"},
    "entities": dict.fromkeys(("id", "title"), "DELTA_BYTE_ARRAY")
    | dict.fromkeys(("pageid", "lastrevid", "modified"), "DELTA_BINARY_PACKED"),
    "claims": {"statement_id": "DELTA_BYTE_ARRAY", "value": "DELTA_LENGTH_BYTE_ARRAY"},
}


class Writer:
    """A Parquet file with the columns of the rows that it is first given."""

    def __init__(self, sink: Path | pa.NativeFile, table: str, published: bool = False, on_hub: bool = False) -> None:
        """Pages cut by content let the Hub store once what two releases share. They take a sixth longer to write."""
        self._sink, self._options = sink, _options(table, published) | {"use_content_defined_chunking": on_hub}
        self._writer: pq.ParquetWriter | None = None

    def write_row_group(self, rows: pa.RecordBatch) -> None:
        self._writer = self._writer or pq.ParquetWriter(self._sink, rows.schema, **self._options)
        self._writer.write_batch(rows, row_group_size=len(rows))

    def close(self) -> None:
        if self._writer:
            self._writer.close()


@cache
def _options(table: str, published: bool) -> dict[str, Any]:
    schema, encodings = (SCHEMAS if published else WORK_SCHEMAS)[table], _ENCODINGS[table]
    if schema.field("id").type == pa.int64():
        encodings = encodings | {"id": "PLAIN"}
    options = {
        "compression": "zstd",
        "compression_level": 1,
        "data_page_version": "1.0",  # version 2 leaves the levels uncompressed: 40% more for claims
        "column_encoding": encodings,
        "use_dictionary": [leaf for leaf in _leaves(pa.struct(schema)) if leaf not in encodings],
        "write_statistics": False,
        "write_page_checksum": True,
        "write_batch_size": 16_384,
        "max_rows_per_page": ROW_GROUP_ROWS,
        "store_schema": False,
    }
    if table == "claims" and not published:
        options["use_dictionary"] = KIND_LEAVES  # for the others it would save 4% of the bytes, at a tenth more time
    if published:
        options |= {
            "write_statistics": ["id", "property"],
            "sorting_columns": [pq.SortingColumn(0)],
            "write_page_index": True,
        }
    return options


def _leaves(kind: pa.DataType, path: str = "") -> list[str]:
    if pa.types.is_struct(kind):
        return [leaf for field in kind for leaf in _leaves(field.type, f"{path}{field.name}.")]
    return _leaves(kind.value_type, f"{path}list.element.") if pa.types.is_list(kind) else [path[:-1]]


class WorkFile:
    """A Parquet file of this build. Whatever makes it unreadable is damage, and `scope` says what to make again."""

    def __init__(self, path: Path, table: str, scope: str) -> None:
        self._path, self._table, self._scope = path, table, scope
        self._reader = pq.ParquetReader()  # a ParquetFile takes as long to set up as most files take to read
        with self._reading():
            open_ = partial(self._reader.open, pa.OSFile(str(path)), page_checksum_verification=True, pre_buffer=False)
            open_()
            if table == "claims" and "kind" in self._reader.schema_arrow.names:  # not in work format 1
                open_(metadata=self._reader.metadata, read_dictionary=KIND_LEAVES)

    def read(self, row_group: int, only_ids: bool = False) -> pa.RecordBatch:
        with self._reading():
            (rows,) = self._reader.read_row_group(row_group, [0] if only_ids else None, use_threads=False).to_batches()
        return from_format_1(rows) if self._table in KEY_COLUMNS and rows["id"].type == pa.string() else rows

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, IndexError, pa.ArrowNotImplementedError) as error:
            raise DamageError(f"{self._path} is missing or damaged ({error})", self._scope) from error
