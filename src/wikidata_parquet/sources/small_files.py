"""Lets many small files share a chunk, because starting a job costs far more than converting one of them."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps.local_dump import LocalDump
from wikidata_parquet.sources.source import BATCH_BYTES, Access, ChunkLines, Coverage, Source

if TYPE_CHECKING:
    import pyarrow as pa

S = TypeVar("S", bound=Source)

_FEW_FILES = 8  # up to so many keep their own chunks


def sharing_chunks(files: Sequence[S]) -> list[S]:
    """Marks each local file that fits into one chunk together with the files before it."""
    marked, room = [], 0.0
    for file in files:
        share = file.bytes / file.chunk_bytes if isinstance(file, LocalDump) and len(files) > _FEW_FILES else 2
        marked.append(replace(file, shares_chunk=share <= room))
        room = room - share if share <= room else 1 - share
    return marked


def bundled(sources: Sequence[Source]) -> list[Source]:
    """Returns the sources with one `SmallFiles` in place of those that share a chunk."""
    runs: list[list[Source]] = []
    for source in sources:
        runs += [] if source.shares_chunk else [[]]
        runs[-1].append(source)
    return [
        SmallFiles(name=run[0].name, bytes=sum(one.bytes for one in run), fingerprint="", files=run)
        if run[1:]
        else run[0]
        for run in runs
    ]


@contextmanager
def naming_the_file(source: Source) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"in {source.name}, {error}") from error


class SmallFiles(Source, frozen=True, kw_only=True):
    """No plan stores this: it has the files one by one."""

    files: list[Source]

    @property
    def chunks(self) -> int:
        return 1

    @property
    def release_ratio(self) -> float:
        return sum(file.release_ratio * file.bytes for file in self.files) / self.bytes

    def check_start(self, access: Access) -> None:
        for file in self.files:
            file.check_start(access)

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        return nullcontext(_JoinedLines(self.files, access))

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        return Coverage(follows_excerpt=before.follows_excerpt or bool(found and found.is_excerpt))

    @property
    def needs_chunk_crcs(self) -> bool:
        return any(file.needs_chunk_crcs for file in self.files)

    def chunk_crc(self, chunk: int, access: Access) -> int:
        return zlib.crc32(repr([file.chunk_crc(0, access) for file in self.files]).encode())

    def was_edited(self, planned: Source, crcs: Mapping[int, int], access: Access) -> bool:
        """The files may be deleted once they have been read."""
        are_there = all(isinstance(file, LocalDump) and file.path.is_file() for file in self.files)
        return are_there and self.chunk_crc(0, access) != crcs[0]


class _JoinedLines(ChunkLines):
    def __init__(self, files: Sequence[Source], access: Access) -> None:
        self._files, self._access = files, access
        self.coverage = Coverage()

    def __iter__(self) -> Iterator["pa.Array"]:
        import pyarrow as pa

        held, size = [], 0
        for lines in (lines for file in self._files for lines in self._read(file)):
            held.append(lines)
            size += lines.nbytes
            if size >= BATCH_BYTES:
                yield pa.concat_arrays(held)
                held, size = [], 0
        if held:
            yield pa.concat_arrays(held)

    def _read(self, file: Source) -> Iterator["pa.Array"]:
        with naming_the_file(file), file.open_chunk(0, self._access) as lines:
            yield from lines
            if file.add_coverage(Coverage(), 0, lines.coverage, self._access.settings.excerpt).is_excerpt:
                self.coverage = Coverage(follows_excerpt=True)
