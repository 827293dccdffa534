"""Several dump files that are read as one source. Each has its own packing, and is local or on a server."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from msgspec.structs import replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import date_in
from wikidata_parquet.sources.chain import Chain
from wikidata_parquet.sources.dump import is_named_lexemes
from wikidata_parquet.sources.local_dump import LocalDump
from wikidata_parquet.sources.remote_dump import RemoteDump
from wikidata_parquet.sources.source import Access, ChunkLines, Coverage, Source


def leading_name(names: Sequence[str]) -> str:
    """Returns the file that a release is named and dated after: the newest that is not of lexemes, or the first."""
    return max(names, key=lambda name: (not is_named_lexemes(name), date_in(name) or ""))


class DumpList(Chain, frozen=True, kw_only=True, tag="dump list"):
    files: list[LocalDump | RemoteDump]

    @classmethod
    def of(cls, files: Sequence[LocalDump | RemoteDump]) -> Self:
        return cls(
            name=leading_name([file.name for file in files]),
            bytes=sum(file.bytes for file in files),
            fingerprint=hashlib.sha256(" ".join(sorted(file.fingerprint for file in files)).encode()).hexdigest(),
            files=list(files),
        )

    @property
    def members(self) -> Sequence[Source]:
        return self.files

    def in_chunks(self, chunk_bytes: int | None, cores: int) -> Self:
        """Each file is cut for its share of the cores, so that many files do not make many more chunks than one."""
        files = [file.in_chunks(chunk_bytes, max(1, round(cores * file.bytes / self.bytes))) for file in self.files]
        return replace(self, files=files, chunk_bytes=chunk_bytes or 0)

    @contextmanager
    def open_chunk(self, chunk: int, access: Access) -> Iterator[ChunkLines]:
        with self._naming_the_file(chunk), super().open_chunk(chunk, access) as lines:
            yield lines

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        with self._naming_the_file(chunk):
            return super().add_coverage(before, chunk, found, excerpt)

    @contextmanager
    def _naming_the_file(self, chunk: int) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"in {self._part_with(chunk)[1].name}, {error}") from error

    def moved_to(self, found: Any) -> Any:
        """The files may now be listed in another order."""
        if not isinstance(found, DumpList) or len(found.files) != len(self.files):
            return None
        left, moved = list(found.files), []
        for planned in self.files:
            same = next((file for file in left if planned.moved_to(file)), None)
            if not same:
                return None
            left.remove(same)
            moved.append(planned.moved_to(same))
        return replace(self, files=moved)
