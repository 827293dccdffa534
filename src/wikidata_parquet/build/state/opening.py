"""From settings to a build: the one that the work folder holds, if they still agree with it, or a new one.

This runs whenever Snakemake reads the workflow, also for a dry-run, so it writes nothing.
"""

import dataclasses
from pathlib import Path

import msgspec

from wikidata_parquet.build.state.context import Build, explaining_damage, redo_command, stored_plan
from wikidata_parquet.build.state.pinning import find_local, has_been_edited, is_remote, is_same, pin_local, pin_source
from wikidata_parquet.build.state.proposal import new_build_id, propose, to_bytes
from wikidata_parquet.build.state.records import WORK_FORMAT
from wikidata_parquet.build.state.work import WORK, Job, Work, begun_releases
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings, release_name
from wikidata_parquet.sources import sample
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.url_secrets import printable


def open_build(
    settings: Settings, cores: int, launched_in: Path, check_source: bool = True, has_query: bool = False
) -> Build:
    """`has_query` says that the source's URL had a query, which may name another file than last time."""
    local, source = None, None
    if settings.source == "sample":
        release = release_name(settings, sample.NAME)
        local = Work(WORK / release).sample
        if settings.group_min_gb == Settings().group_min_gb:
            settings = msgspec.structs.replace(settings, group_min_gb=1e-9, group_target_count=3)
    elif not is_remote(settings.source):
        local = find_local(settings.source, launched_in)
        release = release_name(settings, local.resolve().name if local.is_dir() else local.name)
    elif (has_query and check_source) or not (release := _pinned_release(settings)):
        source = pin_source(settings, None)
        release = release_name(settings, source.name)

    work = Work(WORK / release)
    if work.is_foreign:
        raise UserError(
            f"{work.root.absolute()} holds files that no build has made, and this build would work there. "
            "Move them away, name another `release`, or run in another folder with --directory."
        )
    if not work.is_begun:
        build_id = work.build_id.read_text() if work.build_id.exists() else new_build_id()
        plan = propose(settings, release, source or pin_source(settings, local), cores, build_id)
        return Build(settings, release, str(local or ""), cores, plan)

    build = Build(settings, release, str(local or ""), cores, stored_plan(work))
    _refuse_changed_settings(build)
    if build.plan.work_format < WORK_FORMAT and not _is_released(build):
        return _begun_again(build, local)
    if settings.source == "sample" and build.plan.edition.source.sample:
        return build
    # A local source may be deleted once all of it has been read.
    if local and check_source and (local.exists() or not build.is_done(Job("plan_parts"))):
        source = pin_local(local)
    with explaining_damage(release):
        if source and (not is_same(build.plan.source, source) or (local and has_been_edited(build))):
            raise _refusal(build, f"`source` ({settings.source}) is not what it was")
    return build


def reopen(work: Work) -> Build:
    """A build as its plan describes it, for those who look at it or mend it but run none of its steps."""
    plan = stored_plan(work)
    return Build(Settings(), plan.edition.release, "", 1, plan)


def _is_released(build: Build) -> bool:
    return build.is_done(Job("promote")) or (build.is_done(Job("plan_parts")) and build.destination.is_taken())


def _begun_again(earlier: Build, local: Path | None) -> Build:
    """Plans an earlier version's unfinished build anew, provided that its source is still there."""
    settings, pinned = earlier.settings, earlier.plan.source
    if isinstance(pinned, Dump) and pinned.served:
        served = msgspec.structs.replace(pinned.served, url=printable(pinned.served.url))
        pinned = msgspec.structs.replace(pinned, served=served)
        settings = msgspec.structs.replace(settings, source=served.url)
    try:
        source = pin_source(settings, local)
    except UserError as error:
        raise UserError(
            f"the release {earlier.release} was begun by an earlier version, so it must begin again from its source. "
            f"But {error} Put the source back, or finish the build with that version."
        ) from error
    if not is_same(pinned, source):
        raise _refusal(earlier, f"`source` ({earlier.settings.source}) is not what it was")
    plan = propose(earlier.settings, earlier.release, pinned, earlier.cores, new_build_id())
    return dataclasses.replace(earlier, plan=plan, begins_again=True)


def _pinned_release(settings: Settings) -> str:
    """The release that this remote source has been resolved to before, so that no network is needed. Or nothing."""
    for work in reversed(begun_releases()):
        plan = stored_plan(work)
        is_over = work.is_done(Job("promote")) and settings.source_moves and not settings.release
        is_same_setting = printable(plan.asked or "") == settings.source
        if is_same_setting and release_name(settings, plan.source.name) == work.root.name and not is_over:
            return work.root.name
    return ""


def _refuse_changed_settings(build: Build) -> None:
    plan, settings, pinned = build.plan, build.settings, build.plan.edition.settings
    before = msgspec.structs.asdict(pinned.selection)
    now = msgspec.structs.asdict(settings.selection)
    before |= {"name": pinned.name, "limit_chunks": pinned.limit_chunks, "group_store": plan.group_store}
    now |= {"name": settings.name, "limit_chunks": settings.limit_chunks, "group_store": settings.group_store}
    if len({Path(one).expanduser().resolve() for one in (plan.destination, settings.destination)}) > 1:
        before["destination"], now["destination"] = plan.destination, settings.destination
    if settings.limit_chunks and settings.chunk_mb and plan.chunk_bytes not in (0, to_bytes(settings.chunk_mb)):
        before["chunk_mb"], now["chunk_mb"] = plan.chunk_bytes / 1e6, settings.chunk_mb
    if changed := [key for key in now if before[key] != now[key]]:
        changes = (f"`{key}` was {_spell(before[key])} and is now {_spell(now[key])}" for key in changed)
        raise _refusal(build, "; ".join(changes))


def _spell(value: object) -> str:
    return "all" if value is None else ",".join(value) if isinstance(value, tuple) else str(value)


def _refusal(build: Build, change: str) -> UserError:
    again = "" if build.is_done(Job("promote")) else f" To start this one again, run `{redo_command(build.release)}`."
    return UserError(
        f"the release {build.release} was begun in this folder, but {change}. "
        f"Change that back, or name another `release`.{again}"
    )
