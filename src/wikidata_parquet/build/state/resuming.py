"""Takes up a build that has begun: follows its inputs to where they are now, and refuses any other change."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import asdict, replace

from wikidata_parquet.build.state.advice import explaining_damage, redo_command
from wikidata_parquet.build.state.base import as_typed, open_base, with_choices, with_choices_of_base, without_optional
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.planning import new_plan
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import Job, Work
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.tables import REDIRECTS
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.changes.change_files import Day
from wikidata_parquet.sources.finding import FINDERS, Input, Search, find_inputs, matched, places_of
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.source import Role
from wikidata_parquet.storage.location import is_gone


@dataclass(frozen=True, kw_only=True)
class Run:
    """How Snakemake was started."""

    settings: Settings
    cores: int
    launched_in: Path
    is_job: bool


def as_planned(settings: Settings, plan: Plan) -> Settings:
    """The plan's selection also goes by the base, and by the optional tables that the source gives."""
    planned = plan.header.settings
    if plan.header.update:
        return with_choices_of_base(settings, planned)
    return with_choices(settings, planned.name, planned.selection)


def resume(run: Run, work: Work, doubts_source: bool = False) -> Build:
    """With `doubts_source`, the source is looked at again even if the settings name it as they did."""
    plan = stored_plan(work)
    build = Build(settings=as_planned(run.settings, plan), release=work.root.name, cores=run.cores, plan=plan)
    if run.is_job:
        return build
    _refuse_changed_settings(build, build.settings if plan.header.update else run.settings)
    build = _with_base_where_it_is(build, run)
    if plan.work_format < WORK_FORMAT and not build.is_released():
        return _begun_again(build, run, "was begun by an earlier version, whose work files this one cannot check")
    if plan.polars_version not in ("", version("polars")) and not build.is_released():
        raise UserError(
            f"the release {build.release} was begun with Polars {plan.polars_version}, and another version may give "
            f"other checksums. Install that version and resume, or run `{redo_command(build.release)}`."
        )
    inputs = list(plan.inputs)
    for role in (role for role in FINDERS if _must_look(build, run, role, doubts_source)):
        moved = _found_again(build, run, role)
        if moved is None and role == "changes" and not build.is_released():
            return _begun_again(build, run, "was begun with other daily files than there are now")
        if moved is None:
            raise _other_content(build, role)
        inputs = [moved.pop(0) if one.role == role else one for one in inputs]
    return _with_inputs(build, inputs)


def _must_look(build: Build, run: Run, role: Role, doubts_source: bool) -> bool:
    """Returns whether the inputs of a role may have moved or changed. Otherwise no server is asked."""
    settings, plan, setting = run.settings, build.plan, FINDERS[role].setting
    is_named_otherwise = setting is not None and settings.places[setting] != plan.places[setting]
    if not plan.inputs_for(role):  # none can be added now, so new SQL tables are looked for only to refuse them
        is_lacking = role == "redirects" and REDIRECTS.name not in build.selection.tables
        return is_lacking and is_named_otherwise and settings.wants_redirects
    if role == "named":
        local = [place for place in places_of(settings.sources, run.launched_in) if isinstance(place, Path)]
        if local:  # they may be deleted once all of them have been read
            return all(path.exists() for path in local) or not build.is_done(Job("plan_parts"))
        if doubts_source:
            return True
    if build.is_done(Job("promote")) or plan.work_format < WORK_FORMAT:
        return False
    lacks_day = any(isinstance(one, Day) and one.missing_day for one in plan.inputs)
    if role == "changes" and (lacks_day or any(build.work.failures.glob("*.json"))):  # it may have come by now
        return True
    names_server = settings.looks_up_source or settings.takes_changes or settings.dumps_url != Settings().dumps_url
    return is_named_otherwise or (names_server and settings.dumps_url != plan.places["dumps_url"])


def _found_again(build: Build, run: Run, role: Role) -> list[Input] | None:
    """Returns the inputs of a role where they are now, or None if what is there has another content."""
    plan, planned = build.plan, build.plan.inputs_for(role)
    search = Search(settings=run.settings, launched_in=run.launched_in, pinned=planned, days=plan.days)
    found = find_inputs(role, search)
    is_left_to_server = role == "lexemes" or (role == "redirects" and run.settings.redirects == "auto")
    # A mirror need not have what only comes along. That is still read from where it was.
    return planned if is_left_to_server and not found else matched(planned, found)


def _with_inputs(build: Build, inputs: Sequence[Input]) -> Build:
    with explaining_damage(build.release):
        if inputs != build.plan.inputs and build.source_was_edited(Inputs(inputs)):
            raise _other_content(build, "named")
    if build.is_done(Job("promote")):
        return build
    return dataclasses.replace(build, plan=replace(build.plan, inputs=list(inputs), places=build.settings.places))


def _other_content(build: Build, role: Role) -> UserError:
    setting = FINDERS[role].setting or "dumps_url"
    before, now = build.plan.places[setting], build.settings.places[setting]
    if role == "named":
        return _refusal(build, f"`source` ({now}) is not what it was")
    if before == now:
        return _refusal(build, f"{build.settings.dumps_url} has other {role} than it began with")
    return _refusal(build, f"`{setting}` was {before} and is now {now}")


def _begun_again(earlier: Build, run: Run, why: str) -> Build:
    """Plans an unfinished build anew under its name, provided that its source and its base are still there."""
    header, settings = earlier.plan.header, run.settings
    if settings.takes_changes:
        settings = replace(settings, until=header.last_day)
    try:
        named = [] if settings.takes_changes else _found_again(earlier, run, "named")
        base_settings = replace(settings, base=earlier.plan.base)
        base = open_base(base_settings, run.launched_in) if header.update else None
        plan = None if named is None else new_plan(settings, named, base, run.cores, run.launched_in)
    except UserError as error:
        way_out = " Put the source back, or finish the build with that version."
        raise UserError(
            f"the release {earlier.release} {why}, so it must begin again from its source. But {error}"
            + (way_out if earlier.plan.work_format < WORK_FORMAT else "")
        ) from error
    if not plan:
        raise _other_content(earlier, "named")
    plan = replace(plan, header=replace(plan.header, release=earlier.release))
    return dataclasses.replace(earlier, settings=as_planned(run.settings, plan), plan=plan, begins_again=why)


def _with_base_where_it_is(build: Build, run: Run) -> Build:
    """Lets `base` name another place of the same release, and refuses any other change of it.

    The same text means the same base, though it may say "the newest" and another release is the newest by now.
    """
    plan, before, now = build.plan, build.plan.places["base"], build.settings.base
    update = plan.header.update
    has_moved = update and is_gone(plan.base) and not build.is_released()
    if before == now and not has_moved:
        return build
    base = open_base(run.settings, run.launched_in) if update and (now or run.settings.takes_changes) else None
    if not (base and update and base.manifest.build == update.base_build):
        change = f"`base` was {before or 'not given'} and is now {now or 'not given'}"
        raise _refusal(build, f"its base is no longer in {plan.base}" if before == now else change)
    return (
        build if build.is_done(Job("promote")) else dataclasses.replace(build, plan=replace(plan, base=base.location))
    )


def _refuse_changed_settings(build: Build, settings: Settings) -> None:
    plan, planned = build.plan, build.plan.header.settings
    before, now = asdict(planned.selection), asdict(settings.selection)
    if settings.tables is None:  # "all" means those that there were when the build began
        before["tables"] = without_optional(planned.selection).tables
        now["tables"] = before["tables"] if planned.selection.had_all_tables(plan.header.format_version) else None
    before |= {"name": planned.name, "limit_chunks": planned.limit_chunks, "group_store": plan.group_store}
    now |= {"name": settings.name, "limit_chunks": settings.limit_chunks, "group_store": settings.group_store}
    if len({Path(one).expanduser().resolve() for one in (plan.destination, settings.destination)}) > 1:
        before["destination"], now["destination"] = plan.destination, settings.destination
    if settings.limit_chunks and settings.chunk_mb and plan.inputs[0].chunk_bytes not in (0, settings.chunk_bytes):
        before["chunk_mb"], now["chunk_mb"] = plan.inputs[0].chunk_bytes / 1e6, settings.chunk_mb
    if settings.takes_changes != plan.header.is_daily_update:
        before["source"], now["source"] = plan.places["source"], settings.source_text
    elif settings.until:
        before["until"], now["until"] = plan.header.last_day, settings.until
    if changed := [key for key in now if before[key] != now[key]]:
        changes = (f"`{key}` was {as_typed(before[key])} and is now {as_typed(now[key])}" for key in changed)
        raise _refusal(build, "; ".join(changes))


def _refusal(build: Build, change: str) -> UserError:
    again = "" if build.is_done(Job("promote")) else f" To start this one again, run `{redo_command(build.release)}`."
    return UserError(
        f"the release {build.release} was begun in this folder, but {change}. "
        f"Change that back, or name another `release`.{again}"
    )
