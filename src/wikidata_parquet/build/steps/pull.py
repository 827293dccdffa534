"""PULL: a remote chunk's bytes come into the work folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.space import CONNECTIONS
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.network import RemoteFile
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.dump_server import fetch_range, open_client

_READ_AHEAD = 4_000_000


def pull(build: Build, chunk: int) -> FileDigest:
    path = build.work.pulled(chunk)
    _fetch(build, chunk, build.plan.offset(chunk + 1))
    files.sync(path)
    return files.digest(path.parent, path.name)


def pulled_file(build: Build, chunk: int) -> Path:
    """The chunk's bytes, fetched again if they have been damaged or deleted since."""
    path = build.work.pulled(chunk)
    if not build.read(Job("pull", chunk), FileDigest, f"chunk {chunk}").matches(path):
        log.info("%s is not as it was pulled", path)
        _fetch(build, chunk, build.plan.offset(chunk + 1), afresh=True)
    return path


class PulledDump(RemoteFile):
    """A remote dump as one file. What a reader needs beyond the pulled chunks is fetched then, and only once."""

    def __init__(self, build: Build) -> None:
        super().__init__(build.plan.source.bytes)
        self._build = build

    def readinto(self, buffer: Any) -> int:
        plan = self._build.plan
        if self._position >= self._size:
            return 0
        chunk, offset = divmod(self._position, plan.chunk_bytes)
        stop = min(self._position + len(buffer), plan.offset(chunk + 1))
        path = self._build.work.pulled(chunk)
        if not path.exists() or plan.offset(chunk) + path.stat().st_size < stop:
            _fetch(self._build, chunk, min(stop + _READ_AHEAD, plan.offset(chunk + 1)))
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            length = file.readinto(memoryview(buffer)[: stop - self._position])
        self._position += length
        return length


def _fetch(build: Build, chunk: int, stop: int, afresh: bool = False) -> None:
    """Extend the chunk's file up to byte `stop` of the source."""
    source, path = build.plan.source, build.work.pulled(chunk)
    with _connection(build, chunk):
        if afresh:
            path.unlink(missing_ok=True)
        if isinstance(source, Dump):
            with open_client(build.settings.contact) as client:
                fetch_range(client, source, range(build.plan.offset(chunk), stop), path)
        else:
            _fetch_copy_file(source, chunk, path)


def _fetch_copy_file(copy: Copy, chunk: int, path: Path) -> None:
    from wikidata_parquet.storage.hub_repo import HubRepo, has_hash  # slow to import, and no dump needs it

    file = copy.files[chunk]
    repo, listed = copy.repo, file.listed
    assert repo
    assert listed
    if not HubRepo(repo).download(copy.fingerprint, file.path, file.bytes, path, lambda: has_hash(path, listed)):
        raise UserError(f"{copy.repo} serves {file.path} with another hash than it lists. Try again later.")


@contextmanager
def _connection(build: Build, chunk: int) -> Iterator[None]:
    """One of the connections, across all jobs. A chunk always takes the same, so its file has one writer."""
    build.work.root.mkdir(parents=True, exist_ok=True)
    with build.work.connections.open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, chunk % CONNECTIONS)
        yield
