"""What all sources share that are made of other sources: the chunks of those are numbered one after another."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.source import Access, ChunkLines, Coverage, Source


class Chain(Source, frozen=True, kw_only=True):
    @property
    def members(self) -> Sequence[Source]:
        """The parts. A subclass stores them in a field whose type names every kind of source that they can be."""
        raise NotImplementedError

    def _numbered(self) -> Iterator[tuple[int, Source]]:
        """Yields each part with the number of its first chunk."""
        first = 0
        for part in self.members:
            yield first, part
            first += part.chunks

    def _part_with(self, chunk: int) -> tuple[int, Source]:
        return next((first, part) for first, part in self._numbered() if chunk < first + part.chunks)

    @property
    def chunks(self) -> int:
        return sum(part.chunks for part in self.members)

    @property
    def base_chunks(self) -> int:
        return sum(part.base_chunks for part in self.members)

    @property
    def lacks_datatypes(self) -> bool:
        return any(part.lacks_datatypes for part in self.members)

    def offset(self, chunk: int) -> int:
        return sum(part.offset(chunk - first) for first, part in self._numbered() if first < chunk)

    @property
    def release_ratio(self) -> float:
        return sum(part.release_ratio * part.bytes for part in self.members) / self.bytes

    def memory_mb(self, chunk: int) -> int:
        first, part = self._part_with(chunk)
        return part.memory_mb(chunk - first)

    @property
    def promises_lexemes(self) -> bool:
        return any(part.promises_lexemes for part in self.members)

    def check_start(self, access: Access) -> None:
        """A language or site that one dump lacks may be in another, unless that has only lexemes."""
        dumps = [part for part in self.members if isinstance(part, Dump) and not part.promises_lexemes]
        for first, part in self._numbered():
            must_have_keys = len(dumps) == 1 and part is dumps[0]
            part.check_start(_from(first, access if must_have_keys else access.for_any_keys()))

    def downloads_for(self, chunk: int) -> range:
        first, part = self._part_with(chunk)
        return _shifted(part.downloads_for(chunk - first), first)

    def readers_of(self, chunk: int) -> range:
        first, part = self._part_with(chunk)
        return _shifted(part.readers_of(chunk - first), first)

    def download(self, chunk: int, access: Access) -> None:
        first, part = self._part_with(chunk)
        part.download(chunk - first, _from(first, access))

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        first, part = self._part_with(chunk)
        return part.open_chunk(chunk - first, _from(first, access))

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        first, part = self._part_with(chunk)
        if chunk == first:
            before = Coverage(follows_excerpt=before.is_excerpt)
        return part.add_coverage(before, chunk - first, found, excerpt)

    @property
    def needs_chunk_crcs(self) -> bool:
        return any(part.needs_chunk_crcs for part in self.members)

    def chunk_crc(self, chunk: int, access: Access) -> int:
        first, part = self._part_with(chunk)
        return part.chunk_crc(chunk - first, _from(first, access)) if part.needs_chunk_crcs else 0

    def was_edited(self, planned: Source, crcs: Mapping[int, int], access: Access) -> bool:
        assert isinstance(planned, Chain)
        for (first, part), before in zip(self._numbered(), planned.members, strict=True):
            own = {chunk - first: crc for chunk, crc in crcs.items() if first <= chunk < first + part.chunks}
            if own and part.needs_chunk_crcs and part.was_edited(before, own, _from(first, access)):
                return True
        return False


def _from(first: int, access: Access) -> Access:
    return dataclasses.replace(access, first_chunk=access.first_chunk + first)


def _shifted(chunks: range, first: int) -> range:
    return range(first + chunks.start, first + chunks.stop)
