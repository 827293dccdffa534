"""Wikimedia's daily changes as sources: a file for each day, and the deletion log of all those days."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date

from msgspec import Struct

from wikidata_parquet.format.kinds import ITEM, KINDS, LEXEME, Kind
from wikidata_parquet.sources.changes.revision_numbers import DayBounds
from wikidata_parquet.sources.remote.listed_file import ListedFile
from wikidata_parquet.sources.source import Access, ChunkLines, S, Source


class DayRange(Struct, frozen=True, kw_only=True):
    """The days that a base needs. Those before `first` are taken as far back as the server has them all."""

    first: str
    possible_first: str  # the base may also lack edits from this day on
    redirects_first: str  # the base's redirects lack the merges from this day on
    previous_revision: int | None = None  # the last one before `first`, if the base records it
    last: str | None = None  # by default the last finished day
    advice: str = ""  # for the case that `first` has expired


class _OneChunk(Source, frozen=True, kw_only=True):
    @property
    def chunks(self) -> int:
        return 1


class Day(_OneChunk, frozen=True, kw_only=True, tag="day"):
    """The fingerprint is the file's published checksum."""

    day: str
    file: ListedFile
    last_revision: int  # from maxrevid.txt
    previous_revision: int | None = None  # the file must begin just above this
    missing_day: str | None = None  # the first of the days before it that have no folder
    only_redirects: bool = False  # the base has the entities of this day already

    def downloads_for(self, chunk: int) -> range:
        return range(1 if self.file.is_remote else 0)

    def download(self, chunk: int, access: Access) -> None:
        self.file.download(access.downloaded(chunk), access.settings.contact, "changes_url")

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        from wikidata_parquet.sources.changes.api import Api
        from wikidata_parquet.sources.changes.lines import DayLines

        path = self.file.checked_path(access.downloaded(chunk))
        bounds = DayBounds(self.day, self.last_revision, self.previous_revision, self.missing_day)
        return nullcontext(DayLines(path, bounds, self.only_redirects, Api(access), _kinds(access)))

    def moved_to(self, found: S) -> S | None:
        is_same = isinstance(found, Day) and found.previous_revision == self.previous_revision
        return super().moved_to(found) if is_same else None


class DeletionLog(_OneChunk, frozen=True, kw_only=True, tag="deletion log"):
    after: str  # the day before the first
    last_day: str

    def check_start(self, access: Access) -> None:
        from wikidata_parquet.sources.changes.api import Api

        Api(access).check()

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        from wikidata_parquet.sources.changes.api import Api
        from wikidata_parquet.sources.changes.lines import LogLines

        start, end = _cut_off(self.after, second=0), _cut_off(self.last_day, second=59)
        return nullcontext(LogLines(Api(access), _kinds(access), start, end))


def _cut_off(day: str, second: int) -> str:
    """Returns a time in the minute in which a day's file ends, as MediaWiki writes times."""
    return f"{date.fromisoformat(day)}T11:59:{second:02}Z"


def _kinds(access: Access) -> tuple[Kind, ...]:
    """The few lexemes that changed would make a misleading table, so a base without lexemes gets none."""
    return KINDS if access.settings.selection.has(LEXEME) else (ITEM,)
