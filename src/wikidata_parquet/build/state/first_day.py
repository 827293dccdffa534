"""Works out from which day on a base may lack edits.

A dump is no snapshot: it takes days, and may lack any edit from the day before it began. Its date is known only from
the name that Wikimedia gave it. Under any other name, its last edit tells when it ended.
"""

from msgspec.structs import replace

from wikidata_parquet.build.state.base import SMALLER_RELEASE, Base
from wikidata_parquet.format.days import add_days
from wikidata_parquet.format.manifest import SourceInfo
from wikidata_parquet.format.tables import ENTITIES, LEXEMES
from wikidata_parquet.settings import date_in
from wikidata_parquet.sources.changes.change_files import DayRange
from wikidata_parquet.sources.dumps.dump import has_published_name, is_named_lexemes

# One dump has ended before the next week's begins.
_LONGEST_DUMP_DAYS = 7
_OLD_OR_PARTIAL = (
    "It has no later edit, so its dump is older than its name says, or has only some of Wikidata's entities. "
    f"Build afresh from a newer, whole dump. {SMALLER_RELEASE}"
)


def days_needed(base: Base, tables_date: str | None, until: str | None) -> DayRange:
    """`tables_date` is that of the SQL tables which the update reads, if it reads any."""
    manifest, source = base.manifest, checked_source(base)
    assert source.date
    first = add_days(manifest.last_day, 1) if manifest.last_day else add_days(source.date, -1)
    previous_revision = manifest.update.last_revision if manifest.update else None
    if source.earliest_date and source.earliest_date <= first:
        first, previous_revision = add_days(source.earliest_date, -1), None
    return DayRange(
        first=first,
        possible_first=earliest(first, source.possible_start) or first,
        redirects_first=earliest(first, source.redirects_date, tables_date) or first,
        previous_revision=previous_revision,
        last=until,
        advice=_OLD_OR_PARTIAL if source.earliest_date != manifest.source.earliest_date else "",
    )


def checked_source(base: Base) -> SourceInfo:
    """Returns what the base's manifest says of its source, with the dates moved back where its entities demand it."""
    manifest, source = base.manifest, base.manifest.source
    if not source.date or manifest.is_daily_update:
        return source
    is_checked = manifest.last_day or source.dump_date  # when a file was put in
    was_found_by_date = ":" in source.fingerprint  # it then has its published checksum
    if not (is_checked or was_found_by_date):
        last_edit = _last_edit(base, ENTITIES.name) or source.date
        if not has_published_name(source.name) or add_days(last_edit, 1) < source.date:
            source = _possibly_begun_before(source, min(last_edit, source.date))
            if (latest_start := add_days(last_edit, 1)) < str(source.earliest_date or source.date):
                source = replace(source, earliest_date=latest_start)
    has_undated_lexemes = any(is_named_lexemes(one.name) and not date_in(one.name) for one in source.files or [source])
    if has_undated_lexemes and LEXEMES.name in base.selection.tables:
        source = _possibly_begun_before(source, _last_edit(base, LEXEMES.name) or str(source.date))
    return source


def _possibly_begun_before(source: SourceInfo, ended: str) -> SourceInfo:
    return replace(source, possible_start=earliest(source.possible_start, add_days(ended, -_LONGEST_DUMP_DAYS)))


def _last_edit(base: Base, table: str) -> str | None:
    import polars as pl

    from wikidata_parquet.reader.release import open_release

    latest = pl.col("modified").max().dt.strftime("%Y%m%d")
    day: str | None = open_release(base.location).scan(table).select(latest).collect().item()
    return day


def earliest(*days: str | None) -> str | None:
    return min(filter(None, days), default=None)
