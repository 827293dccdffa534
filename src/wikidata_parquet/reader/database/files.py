"""A file system through which DuckDB reads the parts of a release.

DuckDB's own hf:// needs an extension, which it would download. This needs none, and shares the reader's pinned
commits, token and retries.
"""

import io
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

from wikidata_parquet.network import RemoteFile
from wikidata_parquet.reader.access.parts import PartRef, damaged

PROTOCOL = "wikidata"


class ReleaseFiles(AbstractFileSystem):  # type: ignore[misc]
    protocol = PROTOCOL
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, PartRef | bytes] = {}

    def add_part(self, ref: PartRef) -> str:
        return self._add(f"{ref.set}-{ref.table}/{ref.part.path}", ref)

    def add_content(self, name: str, content: bytes) -> str:
        return self._add(name, content)

    def add_empty_file(self, table: str, schema: pa.Schema) -> str:
        """Adds a Parquet file with a table's columns and no rows, and returns its path."""
        return self._add(f"{table}/empty/columns.parquet", _empty_file(schema))

    def _add(self, path: str, file: PartRef | bytes) -> str:
        self._files[path] = file
        return f"{PROTOCOL}://{path}"

    def info(self, path: str, **_: Any) -> Mapping[str, Any]:
        if (file := self._files.get(self._strip_protocol(path))) is None:
            raise FileNotFoundError(path)
        return {"name": path, "type": "file", "size": len(file) if isinstance(file, bytes) else file.part.bytes}

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        name = self._strip_protocol(path)
        return [name] if name in self._files else []

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)  # A pinned file never changes, so DuckDB may cache it.

    def _open(self, path: str, *_: Any, **__: Any) -> io.IOBase:
        file = self._files[path]
        return io.BytesIO(file) if isinstance(file, bytes) else _SharedPart(file)


@cache
def _empty_file(schema: pa.Schema) -> bytes:
    content = io.BytesIO()
    pq.ParquetWriter(content, schema).close()
    return content.getvalue()


class _SharedPart(RemoteFile):
    """DuckDB's threads seek and read in one file object at the same time, so each has its own position."""

    def __init__(self, ref: PartRef) -> None:
        super().__init__(ref.part.bytes)
        self._ref = ref
        self._positions: dict[int, int] = {}

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        thread = threading.get_ident()
        self._positions[thread] = offset + (0, self._positions.get(thread, 0), self._size)[whence]
        return self._positions[thread]

    def read(self, size: int = -1, /) -> bytes:
        try:
            with self._ref.repo.open(self._ref.part).file as file:
                file.seek(self.tell())
                content: bytes = file.read(size)
        except OSError as error:
            raise damaged(self._ref, error) from error
        self.seek(len(content), io.SEEK_CUR)
        return content
