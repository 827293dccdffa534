"""How large a build will be, how large its groups should be, and whether there is room for it."""

from collections.abc import Collection
from dataclasses import dataclass

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.disk_use import DiskUse, Projection
from wikidata_parquet.build.state.records import Plan, Round
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.source import CONNECTIONS

_CHOSEN_KEYS_SHARE = 0.1  # a guess, for the time before anything is measured


def projected_bytes(plan: Plan, measured: int, measured_bytes: float) -> float:
    """Returns what some bytes of the first chunks come to in all chunks."""
    whole, so_far = map(plan.source.guessed_release_bytes, (plan.chunks, measured))
    return measured_bytes * whole / so_far if so_far else measured_bytes


def threshold(settings: Settings, projected: float) -> int:
    gigabytes = projected / 1e9 / settings.group_target_count
    return max(1, round(min(max(gigabytes, settings.group_min_gb), settings.group_max_gb) * 1e9))


def pull_window(cores: int) -> int:
    """Returns how many chunks of a remote source may be on disk: one for each core, and those on their way."""
    return cores + CONNECTIONS + 1


def project(build: Build, last: Round, scattered: Collection[Dataset] = ()) -> Projection:
    """Returns the sizes to expect, by what was known after one round."""
    plan, sizes = build.plan, last.sizes
    measured = {one: sizes.datasets.get(str(one), 0) for one in build.datasets.grouped}
    guessed = {one: size + _guessed_bytes(plan, one) for one, size in measured.items()}
    in_groups = {one: projected_bytes(plan, last.measured, size) for one, size in measured.items()}
    # A dump starts with its densest entities, which must not get a build refused that would fit.
    if not last.measured or (last.measured < plan.chunks / 10 and sum(guessed.values()) < sum(in_groups.values())):
        in_groups = guessed
    total = sum(in_groups.values())
    is_pulling = last.measured < plan.chunks and plan.pulls_for(last.measured)
    return Projection(
        build=build,
        in_groups=in_groups,
        group_bytes=threshold(build.settings, total) + total / max(plan.chunks, 1),  # a group ends with a whole chunk
        id_bytes=sizes.ids * plan.chunks / max(last.measured, 1),  # not by the release: SQL tables give little else
        download_bytes=plan.source.offset(min(pull_window(build.cores), plan.chunks)) if is_pulling else 0,
        keys=sizes.keys,
        scattered=scattered,
    )


def _guessed_bytes(plan: Plan, dataset: Dataset) -> float:
    table = dataset.declaration
    share = table.size_share * (_CHOSEN_KEYS_SHARE if plan.header.settings.selection.keys(table.key) else 1)
    return plan.source.guessed_release_bytes(plan.chunks) * share / len(table.sets)


@dataclass(frozen=True)
class Forecast:
    """Projected sizes, in bytes."""

    total: float  # of the release
    in_groups: float  # of that; the rest comes from a base
    threshold: int  # at which a group is cut
    needed: DiskUse  # at most, beyond what is there now
    upload: float  # still to be sent to the destination


def forecast(build: Build, last: Round, scattered: Collection[Dataset] = ()) -> Forecast:
    projection = project(build, last, scattered)
    peak, in_groups = projection.peak(), projection.grouped(build.datasets.grouped)
    groups = [one.group for one in build.records.rounds() if one.group]
    stored_share = sum(one.bytes for one in groups if build.is_done(Job("cleanup", one.number))) / max(in_groups, 1)
    sent = projection.grouped(projection.sent) * stored_share
    in_work = last.measured_bytes - (in_groups - projection.grouped(projection.kept)) * stored_share
    total = in_groups + build.base.bytes(build.datasets.published)
    return Forecast(
        total=total,
        in_groups=in_groups,
        threshold=threshold(build.settings, in_groups),
        needed=DiskUse(peak.work - in_work, peak.destination - sent, peak.together - last.measured_bytes),
        upload=total + projection.grouped(projection.sent) - sent,
    )


def check_space(build: Build, last: Round, scattered: Collection[Dataset] = ()) -> None:
    """Raises UserError if what is still to come cannot fit."""
    needed, store, root = forecast(build, last, scattered).needed, build.destination, build.work.root
    if store.shares_disk_with(root):
        files.require_free(root, needed.together)
        return
    if not (store.reports_usage_late and build.is_done(Job("plan_group", 0))):  # which is before any upload
        store.check_room(needed.destination)
    files.require_free(root, needed.work)
