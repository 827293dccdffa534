"""A source that is made of several sources. Their chunks are numbered one after another."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from wikidata_parquet.sources.changes import DailyChanges
from wikidata_parquet.sources.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.old_base import OldBase
from wikidata_parquet.sources.redirect_tables import RedirectTables
from wikidata_parquet.sources.remote_dump import RemoteDump
from wikidata_parquet.sources.source import Access, ChunkLines, Coverage, Source

SingleSource = Sample | LocalDump | RemoteDump | ParquetMirror | DailyChanges | OldBase | RedirectTables
P = TypeVar("P", bound=Source)


class Combined(Source, frozen=True, kw_only=True, tag="combined"):
    """It has the name and fingerprint of its main part, which is the one that the setting `source` names."""

    parts: list[SingleSource]
    main_index: int

    @classmethod
    def of(cls, parts: Sequence[SingleSource], main_index: int) -> Self:
        """The parts must have been cut into chunks."""
        main = parts[main_index]
        return cls(
            name=main.name,
            bytes=sum(part.bytes for part in parts),
            fingerprint=main.fingerprint,
            chunk_bytes=main.chunk_bytes,
            parts=list(parts),
            main_index=main_index,
        )

    @property
    def main(self) -> SingleSource:
        return self.parts[self.main_index]

    def _numbered(self) -> Iterator[tuple[int, SingleSource]]:
        """Yields each part with the number of its first chunk."""
        first = 0
        for part in self.parts:
            yield first, part
            first += part.chunks

    def _part_with(self, chunk: int) -> tuple[int, SingleSource]:
        return next((first, part) for first, part in self._numbered() if chunk < first + part.chunks)

    @property
    def chunks(self) -> int:
        return sum(part.chunks for part in self.parts)

    @property
    def base_chunks(self) -> int:
        return sum(part.base_chunks for part in self.parts)

    @property
    def lacks_datatypes(self) -> bool:
        return any(part.lacks_datatypes for part in self.parts)

    def offset(self, chunk: int) -> int:
        return sum(part.offset(chunk - first) for first, part in self._numbered() if first < chunk)

    @property
    def release_ratio(self) -> float:
        return sum(part.release_ratio * part.bytes for part in self.parts) / self.bytes

    def memory_mb(self, chunk: int) -> int:
        first, part = self._part_with(chunk)
        return part.memory_mb(chunk - first)

    def brings_mentioned(self, entity_field: str | None) -> bool:
        return self.main.brings_mentioned(entity_field)

    def check_start(self, access: Access) -> None:
        for first, part in self._numbered():
            part.check_start(_from(first, access))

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
        return part.add_coverage(before, chunk - first, found, excerpt)

    def moved_to(self, found: Any) -> Any:
        """`found` is the main part as it is now. The others stay where they were found."""
        moved = self.main.moved_to(found)
        return moved and self.with_part(moved, in_place_of=self.main)

    def with_part(self, new: SingleSource, in_place_of: SingleSource) -> Self:
        return replace(self, parts=[new if part is in_place_of else part for part in self.parts])

    @property
    def needs_chunk_crcs(self) -> bool:
        return any(part.needs_chunk_crcs for part in self.parts)

    def chunk_crc(self, chunk: int, access: Access) -> int:
        first, part = self._part_with(chunk)
        return part.chunk_crc(chunk - first, _from(first, access)) if part.needs_chunk_crcs else 0

    def was_edited(self, planned: Source, crcs: Mapping[int, int], access: Access) -> bool:
        assert isinstance(planned, Combined)
        for (first, part), before in zip(self._numbered(), planned.parts, strict=True):
            own = {chunk - first: crc for chunk, crc in crcs.items() if first <= chunk < first + part.chunks}
            if own and part.needs_chunk_crcs and part.was_edited(before, own, _from(first, access)):
                return True
        return False


def part_of(source: SingleSource | Combined, kind: type[P]) -> P | None:
    """Returns the source itself or its first part of this kind, if there is one."""
    parts = source.parts if isinstance(source, Combined) else [source]
    return next((part for part in parts if isinstance(part, kind)), None)


def _from(first: int, access: Access) -> Access:
    return dataclasses.replace(access, first_chunk=first)


def _shifted(chunks: range, first: int) -> range:
    return range(first + chunks.start, first + chunks.stop)
