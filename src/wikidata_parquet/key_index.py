"""The key index: in which languages and sites each entity has rows, so that a look-up need not open thousands of files.

It lies between the row groups of the `entities` parts, where Parquet readers do not look and the part's hash covers it.
Each row group is followed by a header and a small Parquet file, which has a row for each of the group's. A column is
named after a table, and holds the entity's keys in that table, joined by spaces.
"""

import struct
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet.tables.catalogue import INDEXED

_MARK = b"WDKEYS01"
_HEADER = struct.Struct("<8sI")  # the mark, and the length of what follows


def write_index(sink: pa.NativeFile, entities: pa.RecordBatch) -> None:
    """Of work rows that have just been written to `sink` as a row group."""
    if tables := [table for table in INDEXED if table in entities.schema.names]:
        content = pa.BufferOutputStream()
        pq.write_table(
            pa.table(entities.select(tables)),
            content,
            compression="zstd",
            dictionary_pagesize_limit=2**30,  # bots give millions of entities the same languages
            write_statistics=False,
            write_page_checksum=True,
            store_schema=False,
        )
        sink.write(_HEADER.pack(_MARK, content.tell()))
        sink.write(content.getvalue())


def read_index(file: BinaryIO, row_group_end: int) -> pa.RecordBatch:
    """With columns as dictionaries, and with none if no index follows the row group."""
    file.seek(row_group_end)
    mark, length = _HEADER.unpack(file.read(_HEADER.size))
    if mark != _MARK:
        return pa.RecordBatch.from_arrays([], [])
    content = pa.py_buffer(file.read(length))
    tables = pq.read_metadata(content).schema.names
    index = pq.ParquetFile(content, read_dictionary=tables, page_checksum_verification=True, pre_buffer=False)
    return pa.concat_batches(index.read(use_threads=False).to_batches())
