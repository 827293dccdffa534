"""Opens the base, which is the release that an update starts from, and refuses one that cannot give an exact result.

Every job imports this module, so the reader is imported only where it is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS, Selection
from wikidata_parquet.format.declaration import FORMAT_VERSION, MentionedRows
from wikidata_parquet.format.kinds import KINDS
from wikidata_parquet.format.manifest import DataSettings, Manifest
from wikidata_parquet.format.tables import TABLES, tables_of
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.sources.source import find_path
from wikidata_parquet.storage.lineage import head_of, list_releases
from wikidata_parquet.storage.location import destination_of, is_path, lasting_location

SMALLER_RELEASE = (
    "To keep a smaller release current, build it from a whole dump with fewer tables and languages, as "
    "config/small.yaml does. To have only some entities, take them from each update with `wikidata-parquet copy`."
)


@dataclass(frozen=True, kw_only=True)
class Base:
    location: str  # it goes on meaning this release when another becomes the newest
    manifest: Manifest  # of any one of its tables
    dump_date: str | None  # of the dump that it descends from

    @property
    def is_partial(self) -> bool:
        """Whether it was built from only a part of its source."""
        return bool(self.manifest.settings.limit_chunks or self.manifest.settings.excerpt)

    @property
    def selection(self) -> Selection:
        return self.manifest.settings.selection

    def tables_to_add(self, settings: Settings) -> tuple[str, ...]:
        """Returns the tables that can be derived from its own: those named, or all if it has every default table."""
        has = self.selection.tables
        wanted = settings.tables or (TABLES if self.selection.had_all_tables(FORMAT_VERSION) else ())
        lacking = (name for name in wanted if name not in has)
        return tuple(name for name in lacking if all(root.name in has for root in TABLES[name].roots))


def open_base(settings: Settings, launched_in: Path) -> Base:
    from wikidata_parquet.reader.access.catalog import Catalog

    try:
        place, dump_date = (_named(settings, launched_in), None) if settings.base else _head(settings)
        catalog = Catalog(place)
        for table in catalog.selection.tables:
            catalog.datasets(table, None)  # raises if a repo is missing
    except UserError as error:
        raise UserError(f"there is no base to update: {error} Name one with `base`, or build from a dump.") from error
    manifest = catalog.manifest
    location = lasting_location(place, catalog.repos[manifest.dataset], manifest)
    base = Base(location=location, manifest=manifest, dump_date=manifest.dump_date or dump_date)
    if settings.takes_changes and (part := _only_a_part(base)):
        raise UserError(
            f"{location} cannot be updated: it is {part}, and changes are of all entities. {SMALLER_RELEASE}"
        )
    if problem := next(_problems(base, settings.takes_changes), None):
        raise cannot_update(base.location, problem)
    return base


def _head(settings: Settings) -> tuple[str, str | None]:
    """Returns where the default base is, and the date of its dump. Without any, opening the destination says why."""
    destination = destination_of(settings)
    if head := head_of(destination, list_releases(destination)):
        return destination.location_of(head.name), head.dump_date or None
    return destination.location, None


def _named(settings: Settings, launched_in: Path) -> str:
    """A `base` that is a bare name, and no folder, stands for that release of the destination."""
    assert settings.base
    if not is_path(settings.base):
        return settings.base
    path = find_path(settings.base, launched_in)
    if path.exists() or not SAFE_NAME.fullmatch(settings.base):
        return str(path)
    return destination_of(settings).location_of(settings.base)


def _problems(base: Base, takes_changes: bool) -> Iterator[str]:
    """Yields each reason why an update would not have the rows of a new build."""
    manifest, selection = base.manifest, base.manifest.settings.selection
    tables = set(selection.tables)
    if manifest.format_version < FORMAT_VERSION:
        yield f"it is of release format {manifest.format_version}"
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
        if TABLES[name].depends_on_datatypes and (root := TABLES[name].root.name) not in tables:
            yield f"it has {name}, and to renew that takes {root}"
    if not takes_changes:
        return
    if manifest.source.sample:
        yield "it is the built-in sample"
    if "main" not in selection.sets and any(TABLES[name].root.entity_field == "claims" for name in tables):
        yield "it lacks the main set, whose properties give statements their datatypes"
    if not manifest.source.date:
        yield "its dump has no date in its name or in `release`, so the first day of changes is unknown"


def _only_a_part(base: Base) -> str:
    settings = base.manifest.settings
    marks = {"a subset": settings.subset, "a trial": settings.limit_chunks, "an excerpt": settings.excerpt}
    return next((name for name, mark in marks.items() if mark), "")


def cannot_update(location: str, problem: str) -> UserError:
    return UserError(f"{location} cannot be updated: {problem}. Build afresh from a dump, or name another `base`.")


def with_choices(settings: Settings, name: str, selection: Selection) -> Settings:
    """Returns the settings with this name and selection in place of their own."""
    return replace(settings, name=name, **asdict(selection))


def with_choices_of_base(settings: Settings, chosen: DataSettings) -> Settings:
    """Gives the settings the base's name, selection and ignored fields. Refuses them if they ask for anything else."""
    asked = asdict(without_optional(settings.selection)) | {"name": settings.name}
    allowed = asdict(without_optional(chosen.selection)) | {"name": chosen.name}
    for key, value in asked.items():
        if getattr(settings, key) != getattr(Settings(), key) and value != allowed[key]:
            raise UserError(
                f"`{key}` is {as_typed(value)}, but an update keeps that of its base, which is "
                f"{as_typed(allowed[key])}. Leave `{key}` out, or build afresh from a dump."
            )
    ignored = tuple(dict.fromkeys([*settings.ignore_fields, *chosen.ignore_fields]))
    return with_choices(replace(settings, ignore_fields=ignored), chosen.name, chosen.selection)


def without_optional(selection: Selection) -> Selection:
    optional = {table.name for table in TABLES.values() if table.optional}
    return replace(selection, tables=tuple(name for name in selection.tables if name not in optional))


def as_typed(value: object) -> str:
    """Returns a setting's value as a user would type it."""
    return "all" if value is None else ",".join(value) if isinstance(value, tuple) else str(value)


def check_revisions(location: str) -> None:
    """Refuses a base in which an entity has no revision, because a day's edit could be older than that entity."""
    import polars as pl

    from wikidata_parquet.reader.release import open_release

    release = open_release(location)
    listings = [release.scan(name) for name in release.tables if TABLES[name].lists_entities]
    unknown = sum(rows.select(pl.col("lastrevid").null_count()).collect().item() for rows in listings)
    if unknown:
        problem = f"{unknown:,} of its entities have no revision (`lastrevid`), as when it is from the Parquet mirror"
        raise cannot_update(location, problem)
