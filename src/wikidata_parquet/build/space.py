"""How large a build will be, how large its groups should be, and whether there is room for it."""

from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import Plan, Round
from wikidata_parquet.build.work import Job
from wikidata_parquet.settings import Settings
from wikidata_parquet.stores.store import HUB
from wikidata_parquet.tables.catalogue import KEY_COLUMNS

# Guesses for the time before anything is measured: a whole release takes about as much as the dump does as bzip2.
_BYTES_PER_SOURCE_BYTE = {"bz2": 1.0, "gz": 0.66, "plain": 0.057}
_TABLE_SHARES = {"claims": 0.75, "descriptions": 0.09, "labels": 0.08}
_OTHER_TABLE_SHARE = 0.02
_CHOSEN_KEYS_SHARE = 0.1
_LARGEST_TABLE_SHARE = 0.5


def projected_bytes(plan: Plan, last: Round) -> float:
    """The size of all groups together."""
    ratio = last.measured_bytes / plan.offset(last.measured) if last.measured else _guessed_ratio(plan)
    return ratio * plan.offset(plan.chunks)


def threshold(settings: Settings, projected: float) -> int:
    gigabytes = projected / 1e9 / settings.group_target_count
    return max(1, round(min(max(gigabytes, settings.group_min_gb), settings.group_max_gb) * 1e9))


def check_space(build: Build, last: Round) -> None:
    """Refuse to go on if what is still to come cannot fit."""
    plan, settings = build.plan, build.settings
    total = projected_bytes(plan, last)
    if last.measured < plan.chunks / 10:
        # A dump starts with its densest entities, which must not get a build refused that would fit.
        total = min(total, last.measured_bytes + projected_bytes(plan, plan.opening))
    rounds = build.rounds()
    stored = sum(one.group.bytes for one in rounds if one.group and build.is_done(Job("cleanup", one.group.number)))
    wave = total * _LARGEST_TABLE_SHARE
    is_local, on_hub = plan.group_store == "local", plan.destination.startswith(HUB)
    keeps = is_local or (on_hub and settings.keep_group_files == "always")

    # First the groups that are passing through, and later a wave's parts with the group files fetched for them.
    passing = min(total - stored, settings.groups_on_disk * threshold(settings, total))
    in_work = max(passing, wave * (2 if on_hub and not keeps else 1)) + (total - stored if keeps else 0)
    if on_hub:
        if len(rounds) == 1:
            # The quota can take a day to notice that groups have been removed, so they count beside the parts.
            build.destination.check_room(total if is_local else 2 * total)
    elif files.same_disk(build.work.root, Path(plan.destination).expanduser()):
        in_work += wave + (0 if is_local else total - stored)
    else:
        build.destination.check_room(total if is_local else total - stored + wave)
    files.require_free(build.work.root, in_work)


def _guessed_ratio(plan: Plan) -> float:
    selection = plan.edition.settings.selection
    share = sum(
        _TABLE_SHARES.get(table, _OTHER_TABLE_SHARE)
        * (_CHOSEN_KEYS_SHARE if table in KEY_COLUMNS and selection.keys(KEY_COLUMNS[table]) else 1)
        for table in selection.tables
    )
    return _BYTES_PER_SOURCE_BYTE[plan.source.packing] * share * len(selection.sets) / 2
