"""How large a build will be, how large its groups should be, and whether there is room for it."""

import os
from dataclasses import dataclass
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Plan, Round
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.source import CONNECTIONS

# Guesses for the time before anything is measured.
_CHOSEN_KEYS_SHARE = 0.1
_LARGEST_TABLE_SHARE = 0.5


def projected_bytes(plan: Plan, measured: int, measured_bytes: int) -> float:
    """Estimates the size of all groups together."""
    read = plan.source.offset(measured)
    return plan.source_bytes * (measured_bytes / read if read else _guessed_ratio(plan))


def threshold(settings: Settings, projected: float) -> int:
    gigabytes = projected / 1e9 / settings.group_target_count
    return max(1, round(min(max(gigabytes, settings.group_min_gb), settings.group_max_gb) * 1e9))


def pull_window(cores: int) -> int:
    """Returns how many chunks of a remote source may be on disk: one for each core, and those on their way."""
    return cores + CONNECTIONS + 1


def usable_memory_mb() -> int:
    """Returns the memory that all jobs here may declare together. It is always enough for the largest job."""
    return max(2000, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 85 // 10**8)


@dataclass(frozen=True)
class Forecast:
    """Projected sizes, in bytes."""

    total: float  # of the release
    in_groups: float  # of that; the rest comes from a base
    threshold: int  # at which a group is cut
    work_disk: float  # still needed in the work folder
    destination: float  # still needed in the destination
    upload: float  # still to be sent there


def forecast(build: Build, last: Round) -> Forecast:
    plan, settings = build.plan, build.settings
    in_groups = projected_bytes(plan, last.measured, last.measured_bytes)
    if last.measured < plan.chunks / 10:
        # A dump starts with its densest entities, which must not get a build refused that would fit.
        in_groups = min(in_groups, last.measured_bytes + projected_bytes(plan, 0, 0))
    of_base = build.base.bytes(build.published)
    total, limit = in_groups + of_base, threshold(settings, in_groups)
    groups = [one.group for one in build.rounds() if one.group]
    to_store = in_groups - sum(group.bytes for group in groups if build.is_done(Job("cleanup", group.number)))
    is_local = plan.group_store == "local"
    keeps = is_local or (plan.is_on_hub and settings.keep_group_files == "always")

    # First the groups that are passing through, and later a wave's parts with the files fetched for them.
    fetched = (in_groups if plan.is_on_hub and not keeps else 0) + (of_base if build.base.is_on_hub else 0)
    work_disk = max(min(to_store, settings.groups_on_disk * limit), (total + fetched) * _LARGEST_TABLE_SHARE)
    work_disk += to_store if keeps else 0
    if last.measured < plan.chunks and plan.pulls_for(last.measured):
        work_disk += plan.source.offset(min(pull_window(build.cores), plan.chunks))
    upload = total if is_local else total + to_store
    # A folder frees a wave's groups at once. The Hub's quota can take a day to notice.
    growth = in_groups * _LARGEST_TABLE_SHARE + of_base
    destination = upload if plan.is_on_hub or is_local else to_store + growth
    return Forecast(
        total=total, in_groups=in_groups, threshold=limit, work_disk=work_disk, destination=destination, upload=upload
    )


def check_space(build: Build, last: Round) -> None:
    """Raises UserError if what is still to come cannot fit."""
    ahead, root = forecast(build, last), build.work.root
    needed = ahead.work_disk
    if build.plan.is_on_hub:
        if not build.is_done(Job("plan_group", 0)):  # from the guess and the first measure, before any upload
            build.destination.check_room(ahead.destination)
    elif files.same_disk(root, Path(build.plan.destination).expanduser()):
        # Groups that are kept here make way for their parts, a wave at a time.
        growth = ahead.in_groups * _LARGEST_TABLE_SHARE + ahead.total - ahead.in_groups
        needed += growth if build.plan.group_store == "local" else ahead.destination
    else:
        build.destination.check_room(ahead.destination)
    files.require_free(root, needed)


def _guessed_ratio(plan: Plan) -> float:
    selection = plan.edition.settings.selection
    tables = {TABLES[name] for name in selection.tables}
    tables |= {table.made_from.statements for table in tables if isinstance(table.made_from, MentionedRows)}
    share = sum(table.size_share * (_CHOSEN_KEYS_SHARE if selection.keys(table.key) else 1) for table in tables)
    return plan.source.release_ratio * share * len(selection.sets) / 2
