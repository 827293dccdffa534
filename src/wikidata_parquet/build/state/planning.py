"""Makes the plan of a new build."""

import hashlib
import secrets
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet.build.state.base import Base, with_choices_of_base
from wikidata_parquet.build.state.first_day import checked_source, days_needed, earliest
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.days import add_days
from wikidata_parquet.format.declaration import FORMAT_VERSION
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.format.manifest import DataSettings, ManifestHeader, SourceFile, SourceInfo, Update
from wikidata_parquet.format.tables import REDIRECTS, TABLES
from wikidata_parquet.settings import Settings, date_in, release_name
from wikidata_parquet.sources.changes.change_files import Day
from wikidata_parquet.sources.dumps.dump import leading_name
from wikidata_parquet.sources.dumps.local_dump import LocalDump
from wikidata_parquet.sources.finding import Input, Search, find_inputs
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.mirror.parquet_mirror import ParquetMirror
from wikidata_parquet.sources.redirects.redirect_tables import RedirectTables
from wikidata_parquet.sources.remote.remote_dump import RemoteDump
from wikidata_parquet.sources.small_files import sharing_chunks


def new_plan(settings: Settings, named: Sequence[Input], base: Base | None, cores: int, launched_in: Path) -> Plan:
    """`named` is what the setting `source` names, which is nothing for `changes`. All other inputs are found here.

    Raises NothingNewError if the base lacks no day of changes.
    """
    if base and any(isinstance(one, ParquetMirror) for one in named):
        raise UserError("the Parquet mirror has no revisions, so it cannot update a base. Leave `base` out.")
    chosen = _settings_of_update(settings, base) if base else settings.data_settings
    date = base.manifest.source.date if base else _date_of_dump(settings, named)
    search = Search(settings=settings, launched_in=launched_in, date=date)

    possible = _possible_tables(settings, chosen.selection, named, base)
    may_have_lexemes = chosen.selection.with_tables(possible).has(LEXEME)
    wants_lexemes = may_have_lexemes and settings.looks_up_source and not settings.limit_chunks
    lexemes = _lexeme_dump(search) if wants_lexemes else []
    dumps = [*named, *lexemes]
    if any(one.promises_lexemes for one in dumps):  # the destination is then checked for their tables at the start
        chosen = _with_tables(chosen, possible)

    wants_tables = _wants_redirect_tables(settings, base, dumps)
    tables = _redirect_tables(search, base, wants_tables)
    tables_date = tables[0].date if tables else None
    chosen = _with_tables(chosen, [REDIRECTS.name] if tables else [])

    changes, days, update = list[Input](), None, None
    if base and settings.takes_changes:
        days = days_needed(base, tables_date, settings.until)
        changes = _changes(Search(settings=settings, launched_in=launched_in, days=days), base)
        source, update = _with_changes(base, [one for one in changes if isinstance(one, Day)])
    else:
        source = replace(_described(named, dumps), date=date, sample=settings.source == "sample")
        source = replace(source, redirects_date=tables_date)
        source, update = _put_into(base, source, dumps) if base else (_with_earliest_date(source, dumps), None)

    inputs = [
        *sharing_chunks(_in_chunks(named, settings, cores)),
        *_in_chunks(lexemes, settings, cores),
        *tables,
        *changes,
    ]
    all_chunks = Inputs(inputs).chunks
    chunks = min(all_chunks, settings.limit_chunks or all_chunks)
    return Plan(
        work_format=WORK_FORMAT,
        header=ManifestHeader(
            format_version=FORMAT_VERSION,
            release=release_name(settings, source.name),
            build=new_build_id(),
            source=source,
            settings=chosen,
            update=update,
        ),
        destination=settings.destination,
        group_store=settings.group_store,
        places=settings.places,
        inputs=inputs,
        chunks=chunks,
        opening=opening_round(chunks, cores),
        base=base.location if base else "",
        days=replace(days, last=update.last_day) if days and update else None,
        polars_version=version("polars"),
        lacks_redirects=wants_tables and not tables,
        lacks_lexemes=wants_lexemes and not lexemes,
        added_tables=base.tables_to_add(settings) if base else (),
        possible_tables=possible,
    )


def new_build_id() -> str:
    return secrets.token_hex(8)


# The tables and the inputs


def _settings_of_update(settings: Settings, base: Base) -> DataSettings:
    """What the base lacks of its source, its updates lack too."""
    before = _with_tables(base.manifest.settings, base.tables_to_add(settings))
    chosen = with_choices_of_base(settings, before).data_settings
    return replace(chosen, excerpt=chosen.excerpt or base.is_partial, subset=before.subset)


def _with_tables(chosen: DataSettings, names: Sequence[str]) -> DataSettings:
    return replace(chosen, selection=chosen.selection.with_tables(names))


def _possible_tables(
    settings: Settings, selection: Selection, named: Sequence[Input], base: Base | None
) -> tuple[str, ...]:
    """Returns the tables of lexemes that join the selection if the source has any."""
    names = tuple(name for name in settings.tables or TABLES if TABLES[name].kind is LEXEME)
    if selection.has(LEXEME) or not names:
        return ()
    is_dump = bool(named) and not isinstance(named[0], ParquetMirror)
    can_have_them = selection.with_tables(names).has(LEXEME) and is_dump
    if settings.tables and not can_have_them:
        raise UserError(
            f"`tables` has {names[0]}, which needs the main set and a dump of lexemes: daily changes only keep a "
            "base's lexemes current. Leave it out, or give that dump as `source`."
        )
    has_chosen_tables = base and not selection.had_all_tables(FORMAT_VERSION)
    return names if can_have_them and (settings.tables or not has_chosen_tables) else ()


def _lexeme_dump(search: Search) -> list[Input]:
    found = find_inputs("lexemes", search)
    if not found and search.settings.selection.has(LEXEME):
        raise UserError(
            f"`tables` has tables of lexemes, and {search.settings.dumps_url} has no finished dump of them. "
            "Leave those out, or give both dumps as a list in `source`."
        )
    return found


def _wants_redirect_tables(settings: Settings, base: Base | None, dumps: Sequence[Input]) -> bool:
    """Updates keep a base's redirects current, so it needs the SQL tables again only for lexemes that it gains."""
    if base and not set(REDIRECTS.sets) & set(base.selection.sets):
        return False
    if base and REDIRECTS.name in base.selection.tables:
        if base.selection.has(LEXEME):
            return base.manifest.source.base_lacked_lexemes and settings.wants_redirects
        return any(one.promises_lexemes for one in dumps) and settings.wants_redirects
    return settings.wants_redirects


def _redirect_tables(search: Search, base: Base | None, are_wanted: bool) -> list[RedirectTables]:
    has_redirects = bool(base and REDIRECTS.name in base.selection.tables)
    found = find_inputs("redirects", search) if are_wanted else []
    if not found and not has_redirects and REDIRECTS.name in (search.settings.tables or ()):
        raise UserError(
            f"`tables` has {REDIRECTS.name}, which needs the main set and SQL tables, and no trial has it. "
            "Leave it out, or give the folder or URL of those tables as `redirects`."
        )
    return [replace(one, only_lexemes=has_redirects) for one in found if isinstance(one, RedirectTables)]


def _changes(search: Search, base: Base) -> list[Input]:
    found, manifest = find_inputs("changes", search), base.manifest
    if any(isinstance(one, Day) and one.day >= (manifest.last_day or "") for one in found):
        return found
    limit = f" up to {search.settings.until}" if search.settings.until else ""
    date = manifest.last_day or manifest.source.date
    raise NothingNewError(f"There is nothing new: {base.location} is of {date}, and no later day{limit} is finished.")


def _in_chunks(files: Sequence[Input], settings: Settings, cores: int) -> list[Input]:
    """Each file is cut for its share of the cores, so that many files do not make many more chunks than one."""
    total = sum(file.bytes for file in files)
    return [file.in_chunks(settings.chunk_bytes, max(1, round(cores * file.bytes / total))) for file in files]


# What the manifests say of them


def _date_of_dump(settings: Settings, named: Sequence[Input]) -> str | None:
    return date_in(leading_name([one.name for one in named])) or date_in(settings.release or "")


def _described(named: Sequence[Input], dumps: Sequence[Input]) -> SourceInfo:
    """Describes the named inputs as one, and lists all the dumps if there are several."""
    files = tuple(SourceFile(name=one.name, bytes=one.bytes, fingerprint=one.fingerprint) for one in dumps)
    return SourceInfo(
        name=leading_name([one.name for one in named]),
        bytes=sum(one.bytes for one in named),
        fingerprint=_joined(sorted(one.fingerprint for one in named)) if len(named) > 1 else named[0].fingerprint,
        date=None,
        sample=False,
        files=files if len(files) > 1 else (),
    )


def _joined(fingerprints: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()


def _with_earliest_date(source: SourceInfo, dumps: Sequence[Input]) -> SourceInfo:
    begun = earliest(*map(_start_date, dumps))
    return replace(source, earliest_date=begun) if begun and source.date and begun < source.date else source


def _start_date(dump: Input) -> str | None:
    """Returns a dump's date, or that of its folder if this is up to a week earlier."""
    if not isinstance(dump, LocalDump | RemoteDump):
        return None
    own = date_in(dump.name)
    folder = date_in(Path(dump.url if isinstance(dump, RemoteDump) else dump.location).parent.name)
    return folder if own and folder and add_days(own, -7) <= folder < own else own


def _put_into(base: Base, source: SourceInfo, dumps: Sequence[Input]) -> tuple[SourceInfo, Update]:
    """A file renews only some entities, so daily changes go on where they would for the base.

    Only a base's first lexemes can be older than that.
    """
    before, old = base.manifest, checked_source(base)
    lacks_lexemes = not base.selection.has(LEXEME)
    first_lexemes = [dump for dump in dumps if dump.promises_lexemes and lacks_lexemes]
    source = replace(
        source,
        sample=old.sample,
        dump_date=base.dump_date,
        earliest_date=earliest(old.earliest_date, *map(_start_date, first_lexemes)),
        possible_start=old.possible_start,
        redirects_date=earliest(old.redirects_date, source.redirects_date),
        base_lacked_lexemes=lacks_lexemes or old.base_lacked_lexemes,
    )
    update = before.update or Update(base_release="", base_build="")
    return source, replace(update, base_release=before.release, base_build=before.build, first_day=None)


def _with_changes(base: Base, days: Sequence[Day]) -> tuple[SourceInfo, Update]:
    before, last = base.manifest, days[-1]
    source = SourceInfo(
        name=f"changes-until-{last.day}",
        bytes=sum(one.bytes for one in days),
        fingerprint=_joined([one.fingerprint for one in days]),
        date=max(last.day, str(before.source.date)),
        sample=False,
        dump_date=base.dump_date,
    )
    return source, Update(
        base_release=before.release,
        base_build=before.build,
        first_day=next(one.day for one in days if not one.only_redirects),
        last_day=last.day,
        last_revision=last.last_revision,
    )
