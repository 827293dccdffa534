"""Finds the inputs of a build where the settings say, and finds them again when the settings name another place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import NAMED_SOURCE, Settings
from wikidata_parquet.sources.changes.change_files import Day, DayRange, DeletionLog
from wikidata_parquet.sources.dumps.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror.parquet_mirror import ParquetMirror
from wikidata_parquet.sources.paths import local_files
from wikidata_parquet.sources.redirects.redirect_tables import RedirectTables, find_redirect_tables
from wikidata_parquet.sources.remote.listed_file import is_url
from wikidata_parquet.sources.remote.remote_dump import RemoteDump
from wikidata_parquet.sources.source import EarlierInput, Role

# Every kind of source that a plan can hold. Whatever none of them is `named_by` is taken for a dump.
Input = Sample | LocalDump | RemoteDump | ParquetMirror | Day | DeletionLog | RedirectTables | EarlierInput


@dataclass(frozen=True, kw_only=True)
class Search:
    settings: Settings
    launched_in: Path
    pinned: Sequence[Input] = ()  # what a build has begun with, which is looked for in place of the newest
    date: str | None = None  # of the entities, which the redirect tables must not be much older than
    days: DayRange | None = None  # that an update needs


def _find_named(search: Search) -> Sequence[Input]:
    places = places_of(search.settings.sources, search.launched_in)
    for kind in get_args(Input):
        if found := kind.named_by(places):
            return [found]
    return [LocalDump.at(place) if isinstance(place, Path) else _find_remote_dump(place, search) for place in places]


def _find_remote_dump(place: str, search: Search) -> RemoteDump:
    from wikidata_parquet.sources.remote.dump_server import find_dump

    return find_dump(place, search.settings.dumps_url, search.settings.contact, [one.name for one in search.pinned])


def _find_lexemes(search: Search) -> Sequence[Input]:
    from wikidata_parquet.sources.remote.dump_server import find_lexeme_dump

    found = find_lexeme_dump(search.settings.dumps_url, search.settings.contact, [one.name for one in search.pinned])
    return [found] if found else []


def _find_changes(search: Search) -> Sequence[Input]:
    from wikidata_parquet.sources.changes.days import find_changes

    assert search.days
    return find_changes(search.settings, search.launched_in, search.days)


def _find_redirects(search: Search) -> Sequence[Input]:
    pinned = next((one.date for one in search.pinned if isinstance(one, RedirectTables)), None)
    found = find_redirect_tables(search.settings, search.launched_in, search.date, pinned)
    return [found] if found else []


class _Finder(NamedTuple):
    setting: str | None  # that says where to look; without a value there, `dumps_url` does
    find: Callable[[Search], Sequence[Input]]


FINDERS: dict[Role, _Finder] = {
    "named": _Finder("source", _find_named),
    "lexemes": _Finder(None, _find_lexemes),
    "changes": _Finder("changes_url", _find_changes),
    "redirects": _Finder("redirects", _find_redirects),
}


def find_inputs(role: Role, search: Search) -> list[Input]:
    return [replace(one, role=role) for one in FINDERS[role].find(search)]


def matched(planned: Sequence[Input], found: Sequence[Input]) -> list[Input] | None:
    """Returns the planned inputs where they have been found, in any order. None unless the content is the same."""
    left, moved = list(found), []
    for one in planned:
        pairs = ((other, one.moved_to(other)) for other in left)
        other, same = next((pair for pair in pairs if pair[1]), (None, None))
        if not (other and same):
            return None
        left.remove(other)
        moved.append(replace(same, shares_chunk=one.shares_chunk))
    if any(one.shares_chunk for one in moved) and list(map(type, moved)) != list(map(type, planned)):
        raise UserError("small files that share a chunk are read only from this machine. Give their paths again.")
    return None if left else moved


def places_of(sources: Sequence[str], launched_in: Path) -> list[str | Path]:
    """Returns the full path of each local file, and then all that is no path, as text."""
    others = [text for text in dict.fromkeys(sources) if is_url(text) or NAMED_SOURCE.fullmatch(text)]
    return [*local_files((text for text in sources if text not in others), launched_in), *others]
