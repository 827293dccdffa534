"""A base of an earlier format. Its parts lack what a release now has, so its entities are converted again."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from wikidata_parquet.sources.source import Access, ChunkLines, Source, in_batches

if TYPE_CHECKING:
    import pyarrow as pa

_CHUNK_BYTES = 32_000_000


class OldBase(Source, frozen=True, kw_only=True, tag="old base"):
    """The fingerprint is the id of the base's build. A chunk is a range of the rows of `entities`."""

    location: str
    entities: int

    def in_chunks(self, chunk_bytes: int | None, cores: int) -> Self:
        return replace(self, chunk_bytes=chunk_bytes or _CHUNK_BYTES)

    @property
    def chunks(self) -> int:
        return min(self.entities, math.ceil(self.bytes / self.chunk_bytes))

    @property
    def base_chunks(self) -> int:
        return self.chunks

    def offset(self, chunk: int) -> int:
        return self.bytes * min(chunk, self.chunks) // self.chunks

    @property
    def release_ratio(self) -> float:
        return 1.2

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        assert access.read_base
        span = range(self.entities * chunk // self.chunks, self.entities * (chunk + 1) // self.chunks)
        return nullcontext(_EntityLines(access.read_base(self.location, self.fingerprint, span)))


class _EntityLines(ChunkLines):
    def __init__(self, entities: Iterator[dict[str, Any]]) -> None:
        self._entities = entities

    def __iter__(self) -> Iterator["pa.Array"]:
        return in_batches(map(msgspec.json.encode, self._entities))
