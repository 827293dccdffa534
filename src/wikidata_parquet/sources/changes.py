"""Wikimedia's daily changes. Each day's file is a chunk, and the deletion log of all the days is the last chunk."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date, timedelta

from msgspec import Struct

from wikidata_parquet.format.kinds import ITEM, KINDS, LEXEME
from wikidata_parquet.sources.listed_file import ListedFile
from wikidata_parquet.sources.source import Access, ChunkLines, S, Source

START_AFRESH = "Build afresh from a newer dump, and update that."


def add_days(day: str, days: int) -> str:
    """A date in a file's name need not exist, so this counts from the first of its month."""
    return f"{date.fromisoformat(day[:6] + '01') + timedelta(int(day[6:]) - 1 + days):%Y%m%d}"


def end_of(day: str, second: int = 59) -> str:
    """Returns the time up to which a day's file has revisions, as MediaWiki writes times."""
    return f"{date.fromisoformat(day)}T11:59:{second:02}Z"


class Day(Struct, frozen=True, kw_only=True):
    day: str
    file: ListedFile


class DailyChanges(Source, frozen=True, kw_only=True, tag="changes"):
    after: str  # the last day that the base has all changes of
    days: list[Day]
    last_revision: int

    @property
    def last_day(self) -> str:
        return self.days[-1].day

    @property
    def chunks(self) -> int:
        return len(self.days) + 1

    @property
    def lacks_datatypes(self) -> bool:
        return True

    def offset(self, chunk: int) -> int:
        return sum(one.file.bytes for one in self.days[:chunk])

    @property
    def release_ratio(self) -> float:
        return 1.0

    def check_start(self, access: Access) -> None:
        from wikidata_parquet.sources.api import Api

        Api(access).check()

    def downloads_for(self, chunk: int) -> range:
        is_remote = chunk < len(self.days) and self.days[chunk].file.is_remote
        return range(chunk, chunk + 1) if is_remote else range(0)

    def download(self, chunk: int, access: Access) -> None:
        self.days[chunk].file.download(access.downloaded(chunk), access.settings.contact, "changes_url")

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        from wikidata_parquet.sources.api import Api
        from wikidata_parquet.sources.change_lines import DayLines, LogLines

        # The few lexemes that changed would make a misleading table, so a base without lexemes gets none.
        kinds = KINDS if access.settings.selection.has(LEXEME) else (ITEM,)
        if chunk == len(self.days):
            start, end = end_of(self.after, 0), end_of(self.last_day)
            return nullcontext(LogLines(Api(access), kinds, start, end, self.last_revision))
        own, before = self.days[chunk], self.days[chunk - 1].day if chunk else self.after
        path = own.file.checked_path(access.downloaded(chunk))
        return nullcontext(DayLines(path, own.day, add_days(before, 1), Api(access), kinds))

    def moved_to(self, found: S) -> S | None:
        return found if found.fingerprint == self.fingerprint else None
