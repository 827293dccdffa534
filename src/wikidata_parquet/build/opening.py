"""From settings to a build: the one that the work folder holds, if they still agree with it, or a new one.

This runs whenever Snakemake reads the workflow, also for a dry-run, so it writes nothing.
"""

import io
import math
import secrets
from pathlib import Path

import msgspec

from wikidata_parquet.build.context import Build, read_work_file, redo_command
from wikidata_parquet.build.plan_group import opening_round
from wikidata_parquet.build.records import WORK_FORMAT, Plan
from wikidata_parquet.build.work import WORK, Job, Work
from wikidata_parquet.errors import UserError
from wikidata_parquet.manifest import FORMAT_VERSION, Choices, Edition, Origin
from wikidata_parquet.settings import Settings, date_in, release_name
from wikidata_parquet.sources import sample
from wikidata_parquet.sources.dump import Dump, pin, pin_file

# By packing: a chunk is worth a process from the first size on, and takes about 20 s at the second.
_CHUNK_BYTES = {"bz2": (4e6, 64e6), "gz": (8e6, 64e6), "plain": (64e6, 512e6)}
_SAMPLE_CHUNKS = 6


def open_build(settings: Settings, cores: int, launched_in: Path) -> Build:
    is_sample = settings.source == "sample"
    release = release_name(settings, sample.NAME if is_sample else Path(settings.source).name)
    work = Work(WORK / release)
    source = work.sample if is_sample else _find(settings.source, launched_in)
    if is_sample and settings.group_min_gb == Settings().group_min_gb:
        settings = msgspec.structs.replace(settings, group_min_gb=1e-9, group_target_count=3)

    if work.record(Job("plan_chunks")).exists() or work.markers.joinpath("plan_chunks.json").exists():
        plan = stored_plan(work)
        _refuse_changed_settings(plan, settings)
        if source.exists() or not work.record(Job("plan_parts")).exists():
            _refuse_changed_source(plan, source)
    else:
        dump = pin(io.BytesIO(sample.sample_dump()), sample.NAME) if is_sample else pin_file(source)
        plan = _propose(settings, release, dump, cores)
    return Build(settings, release, str(source), cores, plan)


def reopen(work: Work) -> Build:
    """A build as its plan describes it, for those who look at it or mend it but run none of its steps."""
    plan = stored_plan(work)
    return Build(Settings(), plan.edition.release, "", 1, plan)


class _Versioned(msgspec.Struct):
    work_format: int


def stored_plan(work: Work) -> Plan:
    record = work.record(Job("plan_chunks"))
    if read_work_file(record, _Versioned).work_format > WORK_FORMAT:
        raise UserError(f"{work.root} was made by a later version of wikidata-parquet. Upgrade to go on with it.")
    return read_work_file(record, Plan)


def _find(source: str, launched_in: Path) -> Path:
    """With --directory, Snakemake's convention and the shell's completion mean different folders."""
    path = Path(source).expanduser()
    here, there = path.absolute(), launched_in / path
    if here.exists() and there.exists() and not here.samefile(there):
        raise UserError(f"the source {source} could be {here} or {there}. Give its full path.")
    return there if there.exists() else here


def _propose(settings: Settings, release: str, dump: Dump, cores: int) -> Plan:
    is_sample = settings.source == "sample"
    chunk_bytes = math.ceil(dump.bytes / _SAMPLE_CHUNKS) if is_sample else _auto_chunk_bytes(dump, cores)
    if settings.chunk_mb:
        chunk_bytes = _to_bytes(settings.chunk_mb)
    chunks = math.ceil(dump.bytes / chunk_bytes)
    chunks = min(chunks, settings.limit_chunks or chunks)
    origin = Origin(dump.name, dump.bytes, dump.fingerprint, date_in(dump.name) or date_in(release), is_sample)
    edition = Edition(FORMAT_VERSION, release, secrets.token_hex(8), origin, choices(settings))
    opening = opening_round(chunks, cores)
    return Plan(WORK_FORMAT, edition, settings.destination, settings.group_store, dump, chunk_bytes, chunks, opening)


def choices(settings: Settings) -> Choices:
    return Choices(
        settings.name, settings.selection, settings.limit_chunks, settings.bad_entities, settings.ignore_fields
    )


def _to_bytes(megabytes: float) -> int:
    return max(1, round(megabytes * 1e6))


def _auto_chunk_bytes(dump: Dump, cores: int) -> int:
    """Equal chunks, as many for each core, and two each if they are still worth it."""
    least, most = _CHUNK_BYTES[dump.packing]
    turns = max(math.ceil(dump.bytes / most / cores), 2 if dump.bytes > most * cores / 2 else 1)
    return math.ceil(max(dump.bytes / (turns * cores), least))


def _refuse_changed_settings(plan: Plan, settings: Settings) -> None:
    pinned = plan.edition.settings
    before = msgspec.structs.asdict(pinned.selection)
    now = msgspec.structs.asdict(settings.selection)
    before |= {"name": pinned.name, "limit_chunks": pinned.limit_chunks, "group_store": plan.group_store}
    now |= {"name": settings.name, "limit_chunks": settings.limit_chunks, "group_store": settings.group_store}
    if len({Path(one).expanduser().resolve() for one in (plan.destination, settings.destination)}) > 1:
        before["destination"], now["destination"] = plan.destination, settings.destination
    if settings.limit_chunks and settings.chunk_mb and _to_bytes(settings.chunk_mb) != plan.chunk_bytes:
        before["chunk_mb"], now["chunk_mb"] = plan.chunk_bytes / 1e6, settings.chunk_mb
    if changes := [
        f"`{key}` was {_spell(before[key])} and is now {_spell(now[key])}" for key in now if before[key] != now[key]
    ]:
        raise _refusal(plan, "; ".join(changes))


def _refuse_changed_source(plan: Plan, source: Path) -> None:
    dump = pin_file(source)
    if (dump.bytes, dump.fingerprint) != (plan.source.bytes, plan.source.fingerprint):
        raise _refusal(plan, f"`source` ({source}) is not the file that it was")


def _spell(value: object) -> str:
    return "all" if value is None else ",".join(value) if isinstance(value, tuple) else str(value)


def _refusal(plan: Plan, change: str) -> UserError:
    release = plan.edition.release
    return UserError(
        f"the release {release} was begun in this folder, but {change}. Change that back, name another `release`, "
        f"or start this one again with `{redo_command(release)}`."
    )
