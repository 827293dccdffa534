"""Turns settings into a build: the one that the work folder holds for them, or else a new one.

This runs whenever Snakemake reads the workflow, also for a dry-run, so it writes nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet.build.state.base import Base, open_base
from wikidata_parquet.build.state.context import Build, reopen
from wikidata_parquet.build.state.naming import (
    check_against_destination,
    could_be_named,
    name_for_dump,
    name_for_update,
)
from wikidata_parquet.build.state.planning import new_plan
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.resuming import Run, as_planned, resume
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import WORK, Job, Work, begun_releases
from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.dumps.dump import leading_name
from wikidata_parquet.sources.finding import Input, Search, find_inputs, places_of
from wikidata_parquet.sources.paths import is_unmatched_glob
from wikidata_parquet.url_secrets import without_secrets


def open_build(
    settings: Settings, cores: int, launched_in: Path, is_job: bool = False, has_query: bool = False
) -> Build:
    """`is_job` is true on a cluster's node, which takes the inputs from the plan.

    `has_query` says that the source's URL had a query, which may name another file than last time.
    """
    if settings.source == "sample" and settings.group_min_gb == Settings().group_min_gb:
        settings = replace(settings, group_min_gb=1e-9, group_target_count=3)
    run = Run(settings=settings, cores=cores, launched_in=launched_in, is_job=is_job)
    places = [] if is_job else places_of(settings.sources, launched_in)
    local = [place for place in places if isinstance(place, Path) and not is_unmatched_glob(place)]
    if local and local == places:  # they need not be there any more
        names = [path.resolve().name if path.is_dir() else path.name for path in local]
        return _open_dump(run, leading_name(names), [])
    if (is_job or not has_query) and (work := _begun_with_same_source(run)):
        return resume(run, work)
    if settings.takes_changes:
        return _open_update(run)
    named = find_inputs("named", Search(settings=settings, launched_in=launched_in))
    return _open_dump(run, leading_name([one.name for one in named]), named)


def _begun_with_same_source(run: Run) -> Work | None:
    """Returns the build that was begun with this very `source`, if any. That spares a look at the source."""
    settings = run.settings
    for work in sorted(begun_releases(), key=lambda work: (not work.is_done(Job("promote")), work.root), reverse=True):
        if work.is_done(Job("promote")) and settings.wants_newest:
            continue
        plan = stored_plan(work)
        is_same_setting = settings.source_text in (plan.places["source"], without_secrets(plan.places["source"] or ""))
        is_same_name = could_be_named(settings, plan.header.source.name, work.root.name)
        if is_same_setting and is_same_name and not (settings.takes_changes and _is_other_update(run, work, plan)):
            return work
    return None


def _is_other_update(run: Run, work: Work, plan: Plan) -> bool:
    """Returns whether the last day or the base is another by now. An update that is stuck must not block later ones."""
    settings, update = run.settings, plan.header.update
    if not update or settings.until not in (None, update.last_day):
        return True
    if settings.release or run.is_job:
        return False
    if settings.base == plan.places["base"] and reopen(work).is_released():  # only its last step is left
        return False
    with suppress(UserError):
        return open_base(settings, run.launched_in).manifest.build not in (update.base_build, plan.header.build)
    return False


def _open_dump(run: Run, source_name: str, named: Sequence[Input]) -> Build:
    """`named` is what a look at the source has given, if there has been one."""
    settings = run.settings
    work = _own_work(name_for_dump(settings, source_name))
    if work.is_begun:
        # A finished `latest` is nothing new, even if the server now has that date in another compression.
        is_over = settings.wants_newest and work.is_done(Job("promote"))
        return resume(run, work, doubts_source=bool(named) and not is_over)
    base = open_base(settings, run.launched_in) if settings.base else None
    named = named or find_inputs("named", Search(settings=settings, launched_in=run.launched_in))
    return _new_build(run, work, new_plan(settings, named, base, run.cores, run.launched_in))


def _open_update(run: Run) -> Build:
    base = open_base(run.settings, run.launched_in)
    try:
        plan = new_plan(run.settings, [], base, run.cores, run.launched_in)
    except NothingNewError:
        if not (published := _published_update(base, run.settings)):
            raise
        settings = as_planned(run.settings, published)
        return Build(settings=settings, release=published.header.release, cores=run.cores, plan=published)
    superseded = _superseded_updates(run.settings)
    work = _own_work(name_for_update(as_planned(run.settings, plan), plan.header, superseded))
    if work.is_begun and work.root.name not in superseded:
        return resume(run, work)
    build = _new_build(run, work, plan)
    build.supersedes = tuple(name for name in superseded if name != build.release)
    build.begins_again = "was begun as another update" if work.is_begun else ""
    return build


def _published_update(base: Base, settings: Settings) -> Plan | None:
    """Returns the update that these settings have published from here, for a report or to tidy up after a kill."""
    for work in reversed(begun_releases()):
        if work.root.name.startswith(settings.until or base.manifest.release):
            plan = stored_plan(work)
            is_published = work.is_done(Job("promote")) or plan.header.build == base.manifest.build
            is_named_so = could_be_named(settings, plan.header.source.name, work.root.name)
            if is_published and is_named_so and plan.header.is_daily_update:
                return plan
    return None


def _superseded_updates(settings: Settings) -> list[str]:
    """Returns the unfinished updates that these settings began, of another base or up to another day.

    No run would resume them, and they would hold disk space and their place in the destination.
    """
    superseded = []
    for work in (work for work in begun_releases() if settings.wants_newest and not work.is_done(Job("promote"))):
        earlier = reopen(work)
        plan = earlier.plan
        is_same_place = (plan.places["base"], plan.destination) == (settings.base, settings.destination)
        is_named_so = could_be_named(settings, plan.header.source.name, earlier.release)
        if plan.header.is_daily_update and is_same_place and is_named_so and not earlier.is_released():
            superseded.append(earlier.release)
    return superseded


def _own_work(release: str) -> Work:
    work = Work(WORK / release)
    if work.is_foreign:
        raise UserError(
            f"{work.root.absolute()} holds files that no build has made, and this build would work there. "
            "Move them away, name another `release`, or run in another folder with --directory."
        )
    return work


def _new_build(run: Run, work: Work, plan: Plan) -> Build:
    """A folder with only an id is of a run that failed in its first job. What that has stored stays this build's."""
    keeps_id = work.build_id.exists() and not work.is_begun
    build_id = work.build_id.read_text() if keeps_id else plan.header.build
    plan = replace(plan, header=replace(plan.header, release=work.root.name, build=build_id))
    check_against_destination(replace(run.settings, name=plan.header.settings.name), plan)
    return Build(settings=as_planned(run.settings, plan), release=work.root.name, cores=run.cores, plan=plan)
