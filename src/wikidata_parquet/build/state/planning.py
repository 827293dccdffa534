"""Makes the plan of a new build."""

import secrets
from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet.build.state.base import Base, with_choices_of_base
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.manifest import FORMAT_VERSION, Edition, SourceInfo, Update
from wikidata_parquet.format.tables import REDIRECTS, TABLES
from wikidata_parquet.settings import Settings, date_in
from wikidata_parquet.sources.changes import DailyChanges, add_days
from wikidata_parquet.sources.combined import Combined, SingleSource, part_of
from wikidata_parquet.sources.local_dump import LocalDump
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.old_base import OldBase
from wikidata_parquet.sources.redirect_tables import find_redirect_tables
from wikidata_parquet.sources.remote_dump import RemoteDump


def new_plan(
    settings: Settings,
    release: str,
    main: SingleSource,
    base: Base | None,
    cores: int,
    build_id: str,
    launched_in: Path,
) -> Plan:
    origin = SourceInfo(
        name=main.name,
        bytes=main.bytes,
        fingerprint=main.fingerprint,
        date=date_in(main.name) or date_in(release),
        sample=settings.source == "sample",
        folder_date=_earlier_folder_date(main),
    )
    edition = Edition(
        format_version=FORMAT_VERSION, release=release, build=build_id, source=origin, settings=settings.data_settings
    )
    before: list[SingleSource] = []
    if base:
        edition = _as_update(edition, settings, main, base)
        before = [] if base.is_current_format else [_as_source(base)]
    wants_tables = wants_redirect_tables(settings, base.selection if base else None)
    tables = find_redirect_tables(settings, launched_in) if wants_tables else None
    if tables:
        edition = _with_redirects(edition)
    elif REDIRECTS.name in (settings.tables or ()) and not (base and REDIRECTS.name in base.selection.tables):
        raise UserError(
            f"`tables` has {REDIRECTS.name}, which needs the main set and SQL tables, and no trial has it. "
            "Leave it out, or give the folder or URL of those tables as `redirects`."
        )
    parts = [part.in_chunks(settings.chunk_bytes, cores) for part in (*before, main, tables) if part]
    source = Combined.of(parts, len(before)) if len(parts) > 1 else parts[0]
    chunks = min(source.chunks, settings.limit_chunks or source.chunks)
    return Plan(
        work_format=WORK_FORMAT,
        edition=edition,
        destination=settings.destination,
        group_store=settings.group_store,
        source_setting=settings.source_text,
        dumps_url=settings.dumps_url,
        other_inputs=settings.other_inputs,
        source=source,
        chunks=chunks,
        opening=opening_round(chunks, cores),
        lacks_redirects=wants_tables and not tables,
        base=base.location if base and base.is_current_format else "",
    )


def _earlier_folder_date(source: SingleSource) -> str | None:
    """Returns the date of the folder that holds a dump, if that is up to a week before the dump's own."""
    if not isinstance(source, LocalDump | RemoteDump) or not (own := date_in(source.name)):
        return None
    folder = date_in((source.url if isinstance(source, RemoteDump) else source.location).split("/")[-2])
    return folder if folder and add_days(own, -7) <= folder < own else None


def wants_redirect_tables(settings: Settings, of_base: Selection | None) -> bool:
    """A base that has redirects needs no SQL tables, because its updates keep them current."""
    if of_base and (REDIRECTS.name in of_base.tables or not set(REDIRECTS.sets) & set(of_base.sets)):
        return False
    return settings.wants_redirects


def _with_redirects(edition: Edition) -> Edition:
    selection = edition.settings.selection
    tables = tuple(name for name in TABLES if name in (*selection.tables, REDIRECTS.name))
    return replace(edition, settings=replace(edition.settings, selection=replace(selection, tables=tables)))


def _as_update(edition: Edition, settings: Settings, main: SingleSource, base: Base) -> Edition:
    """A file renews only some entities, so the release keeps the base's date. Daily changes go on from that date."""
    if isinstance(main, ParquetMirror):
        raise UserError("the Parquet mirror has no revisions, so it cannot update a base. Leave `base` out.")
    before = base.manifest
    chosen = with_choices_of_base(settings, before.settings, base.selection).data_settings
    source, update = edition.source, Update(base_release=before.release, base_build=before.build)
    if isinstance(main, DailyChanges):
        update = replace(update, first_day=main.days[0].day, last_day=main.last_day, last_revision=main.last_revision)
    else:
        old = before.source
        source = replace(source, date=old.date, folder_date=old.folder_date, sample=old.sample)
    chosen = replace(chosen, excerpt=chosen.excerpt or base.is_partial, subset=before.settings.subset)
    return replace(edition, source=source, settings=chosen, update=update)


def _as_source(base: Base) -> OldBase:
    manifest = base.manifest
    return OldBase(
        name=manifest.release,
        bytes=base.bytes,
        fingerprint=manifest.build,
        location=base.location,
        entities=manifest.counts.published,
    )


def base_location(plan: Plan) -> str:
    """Returns where the base is, whichever way it is read. Without a base, returns no text."""
    old = part_of(plan.source, OldBase)
    return old.location if old else plan.base


def new_build_id() -> str:
    return secrets.token_hex(8)
