"""Opens the base, which is the release that an update starts from, and refuses one that cannot give an exact result.

Every job imports this module, so the reader is imported only where it is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.format.datasets import SETS, Selection
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.format.kinds import KINDS
from wikidata_parquet.format.manifest import FORMAT_VERSION, DataSettings, Manifest
from wikidata_parquet.format.tables import CLAIMS, ENTITIES, LINKS, TABLES, tables_of
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.sources.changes import DailyChanges, add_days
from wikidata_parquet.sources.source import find_path
from wikidata_parquet.storage.location import HubLocation, parse_location

if TYPE_CHECKING:
    from wikidata_parquet.reader.release import Release


@dataclass(frozen=True, kw_only=True)
class Base:
    location: str  # it goes on meaning this release when another becomes the newest
    manifest: Manifest  # of any one of its tables
    bytes: int

    @property
    def is_current_format(self) -> bool:
        return self.manifest.format_version == FORMAT_VERSION

    @property
    def is_partial(self) -> bool:
        """Whether it was built from only a part of its source."""
        return bool(self.manifest.settings.limit_chunks or self.manifest.settings.excerpt)

    @property
    def selection(self) -> Selection:
        """What its updates hold. If it has every table of an earlier format, they have every table of this one."""
        own = self.manifest.settings.selection
        there_were = {name for name in Selection().tables if TABLES[name].since <= self.manifest.format_version}
        if self.is_current_format or there_were - set(own.tables):
            return own
        return replace(own, tables=Selection().tables)


def open_base(settings: Settings, launched_in: Path) -> Base:
    from wikidata_parquet.reader.catalog import Catalog

    place = _place(settings, launched_in)
    try:
        catalog = Catalog(str(place))
        for table in catalog.selection.tables:
            catalog.datasets(table, None)  # raises if a repo is missing
    except UserError as error:
        raise UserError(f"there is no base to update: {error} Name one with `base`, or build from a dump.") from error
    manifest, folder = catalog.edition, next(iter(catalog.repos.values())).folder
    if isinstance(place, HubLocation):
        place = HubLocation(place.owner, manifest.settings.name, manifest.release)
    size = sum(part.bytes for one in catalog.manifests.values() for part in one.files)
    base = Base(location=str(folder.parent if folder else place), manifest=manifest, bytes=size)
    if problem := next(_problems(base, settings.takes_changes), None):
        raise _cannot_update(base.location, problem)
    return base


def changes_since(base: Base, settings: Settings, launched_in: Path) -> DailyChanges:
    """Returns the days that the base lacks. Raises NothingNewError if there are none."""
    from wikidata_parquet.sources.change_days import find_changes

    source, update = base.manifest.source, base.manifest.update
    date = str(source.date)
    # A dump takes days, so it may lack any change from the day before it began.
    after = update.last_day if update and update.last_day else add_days(source.earliest_date or date, -2)
    changes = find_changes(settings, launched_in, after)
    # Without `release`, changes up to the dump's own day would get the name of the base.
    if changes and (changes.last_day > date or (changes.last_day == date and settings.release)):
        return changes
    limit = f" up to {settings.until}" if settings.until else ""
    raise NothingNewError(f"There is nothing new: {base.location} is of {date}, and no later day{limit} is finished.")


def _place(settings: Settings, launched_in: Path) -> Path | HubLocation:
    """A `base` that is a bare name, and no folder, stands for that release of the destination."""
    if settings.base:
        named = parse_location(settings.base)
        if isinstance(named, HubLocation):
            return named
        path = find_path(settings.base, launched_in)
        if path.exists() or not SAFE_NAME.fullmatch(settings.base):
            return path
    destination = parse_location(settings.destination)
    if isinstance(destination, Path):
        return destination / (settings.base or "")
    return HubLocation(destination.owner, settings.name, None if settings.base == "latest" else settings.base)


def _problems(base: Base, takes_changes: bool) -> Iterator[str]:
    """Yields each reason why an update would not have the rows of a new build."""
    manifest, selection = base.manifest, base.manifest.settings.selection
    tables = set(selection.tables)
    if unknown := tables - TABLES.keys():
        yield f"it has the table {min(unknown)}, which only a later version of wikidata-parquet knows"
    for kind in KINDS:
        listing = tables_of(kind)[0]
        if listing.name not in tables and (selection.has(kind) or not listing.optional):
            yield f"it lacks the table {listing.name}, which has each entity's revision"
    for name in selection.tables:
        if isinstance(origin := TABLES[name].made_from, MentionedRows):
            needed = {origin.table.name, origin.statements.name}
            if needed - tables or selection.sets != SETS:
                yield f"it has {name}, and to renew that takes {' and '.join(sorted(needed))} of both sets"
            if manifest.settings.subset:
                yield f"it is a subset with {name}, and to renew that takes the labels of all entities"
    if not base.is_current_format and ({CLAIMS.name, LINKS.name} - tables or selection.sites):
        yield "it is of format 1, and without claims and all links its statements and sitelinks cannot be counted"
    if not takes_changes:
        return
    if manifest.source.sample:
        yield "it is the built-in sample"
    if manifest.settings.subset:
        yield "it is a subset, and changes are of all entities"
    if base.is_partial:
        yield f"it is {'a trial' if manifest.settings.limit_chunks else 'an excerpt'}, and changes are of all entities"
    if "main" not in selection.sets and any("datatype" in TABLES[name].column_names for name in tables - {"entities"}):
        yield "it lacks the main set, whose properties give statements their datatypes"
    if not manifest.source.date:
        yield "its dump has no date in its name or in `release`, so the first day of changes is unknown"


def _cannot_update(location: str, problem: str) -> UserError:
    return UserError(f"{location} cannot be updated: {problem}. Build afresh from a dump, or name another `base`.")


def with_choices(settings: Settings, name: str, selection: Selection) -> Settings:
    """Returns the settings with this name and selection in place of their own."""
    return replace(settings, name=name, **asdict(selection))


def with_choices_of_base(settings: Settings, chosen: DataSettings, selection: Selection) -> Settings:
    """Gives the settings the base's name and an update's `selection`. Refuses them if they ask for anything else."""
    asked = asdict(without_optional(settings.selection)) | {"name": settings.name}
    allowed = [asdict(without_optional(one)) | {"name": chosen.name} for one in (selection, chosen.selection)]
    for key, value in asked.items():
        is_given = getattr(settings, key) != getattr(Settings(), key)
        if is_given and all(value != one[key] for one in allowed):
            raise UserError(
                f"`{key}` is {spell(value)}, but an update keeps that of its base, which is {spell(allowed[0][key])}. "
                f"Leave `{key}` out, or build afresh from a dump."
            )
    return with_choices(settings, chosen.name, selection)


def without_optional(selection: Selection) -> Selection:
    optional = {table.name for table in TABLES.values() if table.optional}
    return replace(selection, tables=tuple(name for name in selection.tables if name not in optional))


def spell(value: object) -> str:
    """Returns a setting's value as a user would type it."""
    return "all" if value is None else ",".join(value) if isinstance(value, tuple) else str(value)


def check_revisions(location: str) -> None:
    """Refuses a base in which an entity has no revision, because a day's edit could be older than that entity."""
    import polars as pl

    release = _open(location)
    listings = [release.scan(name) for name in release.tables if TABLES[name].lists_entities]
    unknown = sum(rows.select(pl.col("lastrevid").null_count()).collect().item() for rows in listings)
    if unknown:
        problem = f"{unknown:,} of its entities have no revision (`lastrevid`), as when it is from the Parquet mirror"
        raise _cannot_update(location, problem)


def check_files(location: str) -> None:
    if difference := next(_open(location).differences(), None):
        raise _cannot_update(location, f"it is damaged ({difference})")


def read_entities(location: str, build_id: str, span: range) -> Iterator[dict[str, Any]]:
    """Yields the entities that have these row numbers in `entities`, as Wikibase JSON."""
    release = _open(location)
    if release.manifest(ENTITIES.name, release.sets[0]).build != build_id:
        raise UserError(f"the base {location} has been replaced since this build began. Put it back, and resume.")
    return release.entities(release.scan(ENTITIES.name).select("id").slice(span.start, len(span)).collect()["id"])


def _open(location: str) -> "Release":
    from wikidata_parquet.reader.release import open_release

    return open_release(location)
