"""How large a build will be, how large its groups should be, and whether there is room for it."""

import os
from dataclasses import dataclass
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Plan, Round
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.dump import Dump

# Wikimedia allows an address three.
CONNECTIONS = 3

# Guesses for the time before anything is measured: a whole release takes about as much as the dump does as bzip2.
_BYTES_PER_SOURCE_BYTE = {"bz2": 1.0, "gz": 0.66, "plain": 0.057, "copy": 0.04}
_CHOSEN_KEYS_SHARE = 0.1
_LARGEST_TABLE_SHARE = 0.5


def projected_bytes(plan: Plan, measured: int, measured_bytes: int) -> float:
    """The size of all groups together."""
    ratio = measured_bytes / plan.offset(measured) if plan.offset(measured) else _guessed_ratio(plan)
    return ratio * plan.offset(plan.chunks)


def threshold(settings: Settings, projected: float) -> int:
    gigabytes = projected / 1e9 / settings.group_target_count
    return max(1, round(min(max(gigabytes, settings.group_min_gb), settings.group_max_gb) * 1e9))


def pull_window(cores: int) -> int:
    """How many chunks of a remote source may be on disk: one for each core, and those on their way."""
    return cores + CONNECTIONS + 1


def usable_memory_mb() -> int:
    """What all jobs on this machine may declare together. The largest must always be able to run."""
    return max(2000, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 85 // 10**8)


@dataclass(frozen=True)
class Forecast:
    """In bytes. All but the first two are what is still to come."""

    total: float
    threshold: int
    work_disk: float
    destination: float
    upload: float


def forecast(build: Build, last: Round) -> Forecast:
    plan, settings = build.plan, build.settings
    total = projected_bytes(plan, last.measured, last.measured_bytes)
    if last.measured < plan.chunks / 10:
        # A dump starts with its densest entities, which must not get a build refused that would fit.
        total = min(total, last.measured_bytes + projected_bytes(plan, 0, 0))
    groups = [one.group for one in build.rounds() if one.group]
    to_store = total - sum(group.bytes for group in groups if build.is_done(Job("cleanup", group.number)))
    wave, limit = total * _LARGEST_TABLE_SHARE, threshold(settings, total)
    is_local = plan.group_store == "local"
    keeps = is_local or (plan.is_on_hub and settings.keep_group_files == "always")

    # First the groups that are passing through, and later a wave's parts with the group files fetched for them.
    work_disk = max(min(to_store, settings.groups_on_disk * limit), wave * (2 if plan.is_on_hub and not keeps else 1))
    work_disk += to_store if keeps else 0
    if plan.is_remote and last.measured < plan.chunks:
        work_disk += plan.offset(min(pull_window(build.cores), plan.chunks))
    upload = total if is_local else total + to_store
    # A folder frees a wave's groups at once. The Hub's quota can take a day to notice.
    return Forecast(total, limit, work_disk, upload if plan.is_on_hub or is_local else to_store + wave, upload)


def check_space(build: Build, last: Round) -> None:
    """Refuse to go on if what is still to come cannot fit."""
    ahead, root = forecast(build, last), build.work.root
    needed = ahead.work_disk
    if build.plan.is_on_hub:
        if not build.is_done(Job("plan_group", 0)):  # from the guess and the first measure, before any upload
            build.destination.check_room(ahead.destination)
    elif files.same_disk(root, Path(build.plan.destination).expanduser()):
        # Groups that are kept here make way for their parts, a wave at a time.
        needed += ahead.total * _LARGEST_TABLE_SHARE if build.plan.group_store == "local" else ahead.destination
    else:
        build.destination.check_room(ahead.destination)
    files.require_free(root, needed)


def _guessed_ratio(plan: Plan) -> float:
    selection = plan.edition.settings.selection
    tables = [TABLES[name] for name in selection.tables]
    share = sum(table.size_share * (_CHOSEN_KEYS_SHARE if selection.keys(table.key) else 1) for table in tables)
    kind = plan.source.packing if isinstance(plan.source, Dump) else "copy"
    return _BYTES_PER_SOURCE_BYTE[kind] * share * len(selection.sets) / 2
