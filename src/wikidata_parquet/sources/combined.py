"""The source that the setting `source` names, together with what a build reads besides: a base, lexemes, redirects."""

from collections.abc import Sequence
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from wikidata_parquet.sources.chain import Chain
from wikidata_parquet.sources.changes import DailyChanges
from wikidata_parquet.sources.dump_list import DumpList
from wikidata_parquet.sources.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.old_base import OldBase
from wikidata_parquet.sources.redirect_tables import RedirectTables
from wikidata_parquet.sources.remote_dump import RemoteDump
from wikidata_parquet.sources.source import Source

SingleSource = Sample | LocalDump | RemoteDump | DumpList | ParquetMirror | DailyChanges | OldBase | RedirectTables
P = TypeVar("P", bound=Source)


class Combined(Chain, frozen=True, kw_only=True, tag="combined"):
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

    @property
    def members(self) -> Sequence[Source]:
        return self.parts

    def brings_mentioned(self, entity_field: str | None) -> bool:
        return self.main.brings_mentioned(entity_field)

    def moved_to(self, found: Any) -> Any:
        """`found` is the main part as it is now. The others stay where they were found."""
        moved = self.main.moved_to(found)
        return moved and self.with_part(moved, in_place_of=self.main)

    def with_part(self, new: SingleSource, in_place_of: SingleSource) -> Self:
        return replace(self, parts=[new if part is in_place_of else part for part in self.parts])


def dump_files(source: Source) -> list[LocalDump | RemoteDump]:
    """Returns all the dump files that a source reads."""
    if isinstance(source, Chain):
        return [file for member in source.members for file in dump_files(member)]
    return [source] if isinstance(source, LocalDump | RemoteDump) else []


def part_of(source: SingleSource | Combined, kind: type[P]) -> P | None:
    """Returns the source itself or its first part of this kind, if there is one."""
    parts = source.parts if isinstance(source, Combined) else [source]
    return next((part for part in parts if isinstance(part, kind)), None)
