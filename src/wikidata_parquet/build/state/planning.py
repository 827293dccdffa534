"""Makes the plan of a new build."""

import secrets
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet.build.state.base import Base, with_choices_of_base
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.format.manifest import FORMAT_VERSION, Edition, SourceFile, SourceInfo, Update
from wikidata_parquet.format.tables import REDIRECTS, TABLES, tables_of
from wikidata_parquet.settings import Settings, date_in
from wikidata_parquet.sources.changes import DailyChanges, add_days
from wikidata_parquet.sources.combined import Combined, SingleSource, dump_files, part_of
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
        edition = _with_tables(edition, [REDIRECTS.name])
    elif REDIRECTS.name in (settings.tables or ()) and not (base and REDIRECTS.name in base.selection.tables):
        raise UserError(
            f"`tables` has {REDIRECTS.name}, which needs the main set and SQL tables, and no trial has it. "
            "Leave it out, or give the folder or URL of those tables as `redirects`."
        )
    possible = _possible_tables(settings, edition.settings.selection, main, base)
    may_have_lexemes = edition.settings.selection.with_tables(possible).has(LEXEME)
    wants_lexemes = may_have_lexemes and settings.looks_up_source and not settings.limit_chunks
    lexemes = _lexeme_dump(settings) if wants_lexemes else None
    parts = [part.in_chunks(settings.chunk_bytes, cores) for part in (*before, main, lexemes, tables) if part]
    source = Combined.of(parts, len(before)) if len(parts) > 1 else parts[0]
    if source.promises_lexemes:  # the destination is then checked for their tables at the start
        edition = _with_tables(edition, possible)
    edition = replace(edition, source=_with_files(edition.source, dump_files(source), base))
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
        lacks_lexemes=wants_lexemes and not lexemes,
        possible_tables=possible,
        base=base.location if base and base.is_current_format else "",
    )


def _possible_tables(
    settings: Settings, selection: Selection, main: SingleSource, base: Base | None
) -> tuple[str, ...]:
    """Returns the tables of lexemes that join the selection if the source has any."""
    names = tuple(table.name for table in tables_of(LEXEME) if table.name in (settings.tables or TABLES))
    if selection.has(LEXEME) or not names:
        return ()
    can_have_them = selection.with_tables(names).has(LEXEME) and not isinstance(main, DailyChanges | ParquetMirror)
    if settings.tables and not can_have_them:
        raise UserError(
            f"`tables` has {names[0]}, which needs the main set and a dump of lexemes: daily changes only keep a "
            "base's lexemes current. Leave it out, or give that dump as `source`."
        )
    has_chosen_tables = base and not set(Selection().tables) <= set(selection.tables)
    return names if can_have_them and (settings.tables or not has_chosen_tables) else ()


def _lexeme_dump(settings: Settings) -> RemoteDump | None:
    from wikidata_parquet.sources.dump_server import find_lexeme_dump

    found = find_lexeme_dump(settings.dumps_url, settings.contact)
    if not found and settings.selection.has(LEXEME):
        raise UserError(
            f"`tables` has tables of lexemes, and {settings.dumps_url} has no finished dump of them. "
            "Leave those out, or give both dumps as a list in `source`."
        )
    return found


def _with_files(info: SourceInfo, dumps: Sequence[LocalDump | RemoteDump], base: Base | None) -> SourceInfo:
    """Adds the files if there are several, and the date from which daily changes must be taken to catch up with all.

    Of the files that are put into a base, only its first lexemes can be older than what the base has already.
    """
    files = tuple(SourceFile(name=dump.name, bytes=dump.bytes, fingerprint=dump.fingerprint) for dump in dumps)
    if base:
        dumps = [dump for dump in dumps if dump.promises_lexemes and not base.selection.has(LEXEME)]
    earliest = min(filter(None, [info.earliest_date, *map(_start_date, dumps)]), default=None)
    is_earlier = earliest and info.date and earliest < info.date
    return replace(info, earliest_date=earliest if is_earlier else None, files=files if len(files) > 1 else ())


def _start_date(dump: LocalDump | RemoteDump) -> str | None:
    """Returns a dump's date, or that of its folder if this is up to a week earlier."""
    own = date_in(dump.name)
    folder = date_in(Path(dump.url if isinstance(dump, RemoteDump) else dump.location).parent.name)
    return folder if own and folder and add_days(own, -7) <= folder < own else own


def wants_redirect_tables(settings: Settings, of_base: Selection | None) -> bool:
    """A base that has redirects needs no SQL tables, because its updates keep them current."""
    if of_base and (REDIRECTS.name in of_base.tables or not set(REDIRECTS.sets) & set(of_base.sets)):
        return False
    return settings.wants_redirects


def _with_tables(edition: Edition, names: Sequence[str]) -> Edition:
    selection = edition.settings.selection.with_tables(names)
    return replace(edition, settings=replace(edition.settings, selection=selection))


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
        source = replace(source, date=old.date, earliest_date=old.earliest_date, sample=old.sample)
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
