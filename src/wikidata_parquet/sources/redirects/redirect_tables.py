"""The SQL tables `redirect` and `page` of one date, which together say which ids are redirects.

Each file is a chunk, so that each is downloaded on its own. The second chunk reads both.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.days import add_days
from wikidata_parquet.format.kinds import LEXEME_LETTER
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.remote.listed_file import ListedFile
from wikidata_parquet.sources.source import Access, ChunkLines, S, Source

if TYPE_CHECKING:
    from wikidata_parquet.sources.remote.listing import Listing
    from wikidata_parquet.wikibase.removals import Removals

# The tables are made on the 1st and the 20th, so this allows for one run that has failed, and for one under way.
MOST_DAYS_OLDER = 45


class RedirectTables(Source, frozen=True, kw_only=True, tag="redirect tables"):
    date: str
    files: list[ListedFile]  # `redirect`, then `page`
    only_lexemes: bool = False  # the base's other redirects are newer than these

    @property
    def chunks(self) -> int:
        return len(self.files)

    def offset(self, chunk: int) -> int:
        return sum(file.bytes for file in self.files[:chunk])

    @property
    def release_ratio(self) -> float:
        return 0.01

    def downloads_for(self, chunk: int) -> range:
        return range(chunk + 1 if self.files[chunk].is_remote else 0)

    def readers_of(self, chunk: int) -> range:
        return range(self.chunks)

    def download(self, chunk: int, access: Access) -> None:
        self.files[chunk].download(access.downloaded(chunk), access.settings.contact, "redirects")

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        files = self.files if chunk else []
        paths = [file.checked_path(access.downloaded(number)) for number, file in enumerate(files)]
        return nullcontext(_Redirects(paths, LEXEME_LETTER if self.only_lexemes else ""))

    def moved_to(self, found: S) -> S | None:
        same = super().moved_to(found)
        return same and replace(same, only_lexemes=self.only_lexemes)


class _Redirects(ChunkLines):
    def __init__(self, paths: list[Path], prefix: str) -> None:
        self._paths, self._prefix = paths, prefix

    def __iter__(self) -> Iterator["Removals"]:
        if self._paths:
            from wikidata_parquet.sources.redirects.sql_rows import read_redirects

            redirect_table, page_table = self._paths
            yield from read_redirects(redirect_table, page_table, self._prefix)


def find_redirect_tables(
    settings: Settings, launched_in: Path, entities_date: str | None, pinned_date: str | None
) -> RedirectTables | None:
    """Returns None if `redirects` is `none`, or is `auto` and the server has no finished tables of a suitable date."""
    from wikidata_parquet.network import RefusedError
    from wikidata_parquet.sources.remote.listing import Listing, server_root

    if settings.redirects == "none":
        return None
    if settings.redirects == "auto":
        root = Listing(f"{server_root(settings.dumps_url)}/wikidatawiki", settings.contact)
        oldest = add_days(entities_date, -MOST_DAYS_OLDER) if entities_date else ""
        dates = []
        with suppress(RefusedError):
            dates = [pinned_date] if pinned_date else [day for day in root.dates() if day >= oldest]
        for day in reversed(dates):
            with suppress(RefusedError):  # a date's page links its files whether or not a mirror has them
                if tables := _tables_in(root / day, needs_checksums=True):
                    return tables
        return None
    folder = Listing.at(settings.redirects, settings.contact, launched_in)
    advice = "Set `redirects` to the folder of one date, such as wikidatawiki/20260920, or to `none`."
    try:
        tables = _tables_in(folder, needs_checksums=False)
    except UserError as error:
        raise UserError(f"{error} {advice}") from error
    if not tables:
        raise UserError(f"{folder.place} lacks wikidatawiki-DATE-redirect.sql.gz or -page.sql.gz. {advice}")
    return tables


def _tables_in(folder: "Listing", needs_checksums: bool) -> RedirectTables | None:
    """On a server, a file that has no checksum yet is still being written."""
    names = folder.names()
    dates = {found[1] for name in names if (found := re.fullmatch(r"wikidatawiki-(\d{8})-page\.sql\.gz", name))}
    for date in sorted(dates, reverse=True):
        wanted = [f"wikidatawiki-{date}-{table}.sql.gz" for table in ("redirect", "page")]
        checksums = folder.checksums(names)
        if all(name in names and (name in checksums or not needs_checksums) for name in wanted):
            files = [folder.file(name, checksums.get(name, "")) for name in wanted]
            size = sum(file.bytes for file in files)
            return RedirectTables(name=wanted[0], bytes=size, fingerprint=f"{date} {size}", date=date, files=files)
    return None
