"""Finds the days of changes that an update takes, and refuses if the listing shows that one of them is lost."""

from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet.errors import START_AFRESH, UserError
from wikidata_parquet.format.days import add_days
from wikidata_parquet.network import RefusedError
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.changes.change_files import Day, DayRange, DeletionLog
from wikidata_parquet.sources.remote.listing import Listing, server_root


def find_changes(settings: Settings, launched_in: Path, wanted: DayRange) -> list[Day | DeletionLog]:
    """Returns the finished days in their order, and then their deletion log. Returns nothing if no day is new."""
    given = settings.changes_url or f"{server_root(settings.dumps_url)}/other/incr/wikidatawiki"
    root = Listing.at(given, settings.contact, launched_in)
    if wanted.last and wanted.last < wanted.first:
        return []
    try:
        dates = root.dates()
    except RefusedError as error:
        raise UserError(f"{error} Check `changes_url`.") from error
    if not dates:
        raise UserError(f"{root.place} has no folders of daily changes, such as 20260930. Check `changes_url`.")
    if not (needed := _needed_days(root, dates, wanted)):
        return []
    days = [*_earlier_days(root, dates, wanted), *needed]
    after, last_day = add_days(min(days[0].day, wanted.first), -1), days[-1].day
    log = DeletionLog(name="the deletion log", bytes=0, fingerprint=after + last_day, after=after, last_day=last_day)
    whole = _linked(root, dates, [one for one in days if not one.only_redirects], wanted)
    return [*(one for one in days if one.only_redirects), *whole, log]


def _needed_days(root: Listing, dates: list[str], wanted: DayRange) -> list[Day]:
    if dates[0] > wanted.first:
        raise UserError(
            f"the base needs the changes of {wanted.first}, which have expired: "
            f"the oldest in {root.place} are of {dates[0]}. {wanted.advice or START_AFRESH}"
        )
    found = {day: _finished_day(root / day, day) for day in dates if wanted.first <= day <= (wanted.last or day)}
    days = [one for one in found.values() if one]
    if wanted.last and not found.get(wanted.last):
        latest = f" The last finished day before it is {days[-1].day}." if days else ""
        raise UserError(
            f"{root.place} has no finished changes of {wanted.last}.{latest} Change `until`, or leave it out."
        )
    if days and (failed := next((day for day, one in found.items() if not one and day < days[-1].day), None)):
        good = [one.day for one in days if one.day < failed]
        raise UserError(
            f"the changes of {failed} in {root.place} were never finished, and no later day makes up for them. "
            + START_AFRESH
            + (f" To update as far as is possible, set until={good[-1]}." if good else "")
        )
    return days


def _earlier_days(root: Listing, dates: list[str], wanted: DayRange) -> list[Day]:
    """Goes back from the first day. Before a hole only merges count, because the hole may have undone any edit."""
    days: list[Day] = []
    oldest, last_whole = min(wanted.possible_first, wanted.redirects_first), wanted.first
    for day in (day for day in reversed(dates) if oldest <= day < wanted.first):
        if not (found := _finished_day(root / day, day)):
            continue
        if day >= wanted.possible_first and day == add_days(last_whole, -1):
            days, last_whole = [found, *days], day
        elif day >= wanted.redirects_first:
            days.insert(0, replace(found, only_redirects=True))
    return days


def _linked(root: Listing, dates: list[str], days: list[Day], wanted: DayRange) -> list[Day]:
    """Gives each day the revision that its file must follow. Only reading the file can tell whether it does."""
    expected = min(days[0].day, wanted.first)
    previous = wanted.previous_revision if expected == wanted.first else None
    before = max((day for day in dates if day < expected), default=None)
    # After a folder that this mirror lacks, an older one says nothing about a day that the base does not need.
    if previous is None and before and (before == add_days(expected, -1) or days[0].day != expected):
        previous = _last_revision(root / before) if "maxrevid.txt" in (root / before).names() else None
    linked = []
    for one in days:
        linked.append(replace(one, previous_revision=previous, missing_day=expected if expected < one.day else None))
        previous, expected = one.last_revision, add_days(one.day, 1)
    return linked


def _finished_day(folder: Listing, day: str) -> Day | None:
    names, name = folder.names(), f"wikidatawiki-{day}-pages-meta-hist-incr.xml.bz2"
    if "status.txt" not in names or folder.text("status.txt").strip() not in ("done", "done:all"):
        return None
    checksum = folder.checksums(names).get(name)
    lacking = {name, "maxrevid.txt"} - names
    if lacking or not checksum:
        what = min(lacking, default=f"the checksum of {name}")
        raise UserError(f"{folder.place} lacks {what}. Give a whole copy of the changes as `changes_url`.")
    file = folder.file(name, checksum)
    return Day(
        name=name, bytes=file.bytes, fingerprint=checksum, day=day, file=file, last_revision=_last_revision(folder)
    )


def _last_revision(folder: Listing) -> int:
    text = folder.text("maxrevid.txt").strip()
    if not text.isdecimal():
        raise UserError(f"{folder.place}/maxrevid.txt holds no number. Give a whole copy as `changes_url`.")
    return int(text)
