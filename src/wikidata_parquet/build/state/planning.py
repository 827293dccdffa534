"""Makes the plan of a new build."""

import secrets

from msgspec.structs import replace

from wikidata_parquet.build.state.base import Base, with_choices_of_base
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import FORMAT_VERSION, Edition, SourceInfo, Update
from wikidata_parquet.settings import Settings, date_in
from wikidata_parquet.sources.combined import Combined, SingleSource, parts_of
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.old_base import OldBase


def new_plan(
    settings: Settings, release: str, main: SingleSource, cores: int, build_id: str, base: Base | None = None
) -> Plan:
    origin = SourceInfo(
        name=main.name,
        bytes=main.bytes,
        fingerprint=main.fingerprint,
        date=date_in(main.name) or date_in(release),
        sample=settings.source == "sample",
    )
    edition = Edition(
        format_version=FORMAT_VERSION, release=release, build=build_id, source=origin, settings=settings.data_settings
    )
    before: list[SingleSource] = []
    if base:
        edition = _as_update(edition, settings, main, base)
        before = [] if base.is_current_format else [_as_source(base)]
    parts = [part.in_chunks(settings.chunk_bytes, cores) for part in (*before, main)]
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
        base=base.location if base and base.is_current_format else "",
    )


def _as_update(edition: Edition, settings: Settings, main: SingleSource, base: Base) -> Edition:
    """A file renews only some entities, so the release keeps the base's date. Daily changes go on from that date."""
    if isinstance(main, ParquetMirror):
        raise UserError("the Parquet mirror has no revisions, so it cannot update a base. Leave `base` out.")
    before = base.manifest
    chosen = with_choices_of_base(settings, before.settings, base.selection).data_settings
    return replace(
        edition,
        source=replace(edition.source, date=before.source.date, sample=before.source.sample or edition.source.sample),
        settings=replace(chosen, excerpt=chosen.excerpt or base.is_partial),
        update=Update(base_release=before.release, base_build=before.build),
    )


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
    first = parts_of(plan.source)[0]
    return first.location if isinstance(first, OldBase) else plan.base


def new_build_id() -> str:
    return secrets.token_hex(8)
