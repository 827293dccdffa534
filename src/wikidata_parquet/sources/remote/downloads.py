"""Downloads byte ranges of a remote dump, and makes sure that the file on the server is still the same."""

import tempfile
from pathlib import Path
from typing import Any, Protocol

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import RemoteFile, download
from wikidata_parquet.sources.dumps.dump import crc_of, hash_spots
from wikidata_parquet.sources.remote.client import open_client, read_range, size_and_version
from wikidata_parquet.sources.source import Access
from wikidata_parquet.url_secrets import with_secrets

_READ_AHEAD = 4_000_000


class PinnedFile(Protocol):
    """What a `RemoteDump` says of its file."""

    @property
    def url(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def bytes(self) -> int: ...
    @property
    def chunk_bytes(self) -> int: ...
    @property
    def spot_hash(self) -> str: ...
    def span(self, chunk: int) -> range: ...


class DownloadedDump(RemoteFile):
    """A remote dump as one file. What is read beyond the downloaded chunks is downloaded then, and kept."""

    def __init__(self, dump: PinnedFile, access: Access) -> None:
        super().__init__(dump.bytes)
        self._dump, self._access = dump, access

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        chunk, offset = divmod(self._position, self._dump.chunk_bytes)
        span, path = self._dump.span(chunk), self._access.downloaded(chunk)
        length = min(len(buffer), len(span) - offset)
        if not path.exists() or path.stat().st_size < offset + length:
            with self._access.connection(chunk):
                download_range(self._dump, span[: offset + length + _READ_AHEAD], path, self._access.settings.contact)
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            length = file.readinto(memoryview(buffer)[:length])
        self._position += length
        return length


class _NewVersionError(UserError):
    """The server gives another version than before. Its bytes may still be the same."""


def download_range(dump: PinnedFile, span: range, target: Path, contact: str | None) -> None:
    """Makes `target` hold these bytes of the dump, going on from what it has."""
    known = {dump.version}
    changed = UserError(
        f"{dump.url} has changed on the server since this build began. Resume with a mirror or a local copy of the "
        "old file, or name another `release` to build from the new one."
    )

    def check_version(response: httpx2.Response) -> None:
        size, version = size_and_version(response, dump.url)
        if size != dump.bytes:
            raise changed
        if version not in known:
            known.add(version)
            raise _NewVersionError

    with open_client(contact) as client:
        while True:
            try:
                return download(client, with_secrets(dump.url), target, span, {}, check_version)
            except _NewVersionError:  # the comparison waits until here, where the connection is free again
                if hash_spots(dump.bytes, lambda spot: read_range(client, dump.url, spot).content) != dump.spot_hash:
                    raise changed from None


def current_version(dump: PinnedFile, contact: str | None) -> str:
    with open_client(contact) as client:
        return size_and_version(read_range(client, dump.url, range(1)), dump.url)[1]


def current_crc(dump: PinnedFile, chunk: int, contact: str | None) -> int:
    """Downloads a chunk again, and returns its checksum."""
    with tempfile.NamedTemporaryFile() as file:
        download_range(dump, dump.span(chunk), Path(file.name), contact)
        return crc_of(file.file, range(dump.chunk_bytes))  # type: ignore[arg-type]
