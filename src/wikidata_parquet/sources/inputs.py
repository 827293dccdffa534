"""Reads the inputs of a build as one source. Their chunks are numbered one after another."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate

from wikidata_parquet.sources.dumps.dump import Dump
from wikidata_parquet.sources.small_files import bundled, naming_the_file
from wikidata_parquet.sources.source import Access, ChunkLines, Coverage, Source


class Inputs:
    """Each method does what that of `Source` does, with the build's chunk numbers."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._dumps = [source for source in sources if isinstance(source, Dump)]
        self._sources = sources = bundled(sources)
        *self._first_chunks, self.chunks = accumulate((source.chunks for source in sources), initial=0)
        *self._first_bytes, self.bytes = accumulate((source.bytes for source in sources), initial=0)

    def _numbered(self) -> Iterator[tuple[int, Source]]:
        """Yields each source with the number of its first chunk."""
        return zip(self._first_chunks, self._sources, strict=True)

    def _source_of(self, chunk: int) -> tuple[int, Source]:
        index = bisect_right(self._first_chunks, chunk) - 1
        return self._first_chunks[index], self._sources[index]

    def offset(self, chunk: int) -> int:
        index = bisect_right(self._first_chunks, chunk) - 1
        return self._first_bytes[index] + self._sources[index].offset(chunk - self._first_chunks[index])

    def guessed_release_bytes(self, chunks: int) -> float:
        """Returns a guess at what the first chunks give. A byte of bzip2 counts for far more than one of plain JSON."""
        begun = ((first, source) for first, source in self._numbered() if first < chunks)
        return sum(source.release_ratio * source.offset(chunks - first) for first, source in begun)

    def memory_mb(self, chunk: int) -> int:
        first, source = self._source_of(chunk)
        return source.memory_mb(chunk - first)

    def brings_mentioned(self, entity_field: str | None) -> bool:
        return any(source.brings_mentioned(entity_field) for source in self._sources)

    def check_start(self, access: Access) -> None:
        """A language or site that one dump lacks may be in another, unless that has only lexemes."""
        of_items = [dump for dump in self._dumps if not dump.promises_lexemes] or self._dumps
        for first, source in self._numbered():
            source.check_start(_from(first, access if of_items == [source] else access.for_any_keys()))

    def downloads_for(self, chunk: int) -> range:
        first, source = self._source_of(chunk)
        return _shifted(source.downloads_for(chunk - first), first)

    def readers_of(self, chunk: int) -> range:
        first, source = self._source_of(chunk)
        return _shifted(source.readers_of(chunk - first), first)

    def download(self, chunk: int, access: Access) -> None:
        first, source = self._source_of(chunk)
        source.download(chunk - first, _from(first, access))

    @contextmanager
    def open_chunk(self, chunk: int, access: Access) -> Iterator[ChunkLines]:
        first, source = self._source_of(chunk)
        with self._naming_the_file(source), source.open_chunk(chunk - first, _from(first, access)) as lines:
            yield lines

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        first, source = self._source_of(chunk)
        if chunk == first:
            before = Coverage(follows_excerpt=before.is_excerpt)
        with self._naming_the_file(source):
            return source.add_coverage(before, chunk - first, found, excerpt)

    def _naming_the_file(self, source: Source) -> AbstractContextManager[None]:
        return naming_the_file(source) if isinstance(source, Dump) and len(self._dumps) > 1 else nullcontext()

    @property
    def needs_chunk_crcs(self) -> bool:
        return any(source.needs_chunk_crcs for source in self._sources)

    def chunk_crc(self, chunk: int, access: Access) -> int | None:
        first, source = self._source_of(chunk)
        return source.chunk_crc(chunk - first, _from(first, access)) if source.needs_chunk_crcs else None

    def was_edited(self, planned: Sequence[Source], crcs: Mapping[int, int], access: Access) -> bool:
        for (first, source), before in zip(self._numbered(), bundled(planned), strict=True):
            own = {chunk - first: crc for chunk, crc in crcs.items() if first <= chunk < first + source.chunks}
            if own and source.needs_chunk_crcs and source.was_edited(before, own, _from(first, access)):
                return True
        return False


def _from(first: int, access: Access) -> Access:
    return dataclasses.replace(access, first_chunk=first)


def _shifted(chunks: range, first: int) -> range:
    return range(first + chunks.start, first + chunks.stop)
