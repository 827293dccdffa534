"""The rounds that cut groups from measured sizes, and let chunks run ahead by a bounded amount."""

import math
from collections.abc import Callable
from itertools import accumulate

from wikidata_parquet.build.state.records import Group, PartitionSizes, Plan, Round
from wikidata_parquet.build.state.space import projected_bytes, threshold
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.dump import NOTHING_READ, Dump, check_whole, join

# However small chunks are, a round looks no further than this. It keeps Snakemake's graph small.
_MOST_CHUNKS_PER_CORE = 25


def opening_round(chunks: int, cores: int) -> Round:
    """Nothing is measured yet, so the first round waits for twice the cores' worth."""
    return Round(None, 0, 0, 0, 0, NOTHING_READ, min(chunks, 2 * cores), min(chunks, 4 * cores), 0)


def next_round(
    plan: Plan, settings: Settings, cores: int, last: Round, sizes: Callable[[int], PartitionSizes]
) -> Round:
    measured, measured_bytes, read = last.awaited, last.measured_bytes, last.read
    for chunk in range(last.measured, measured):
        measured_bytes += sizes(chunk).bytes
        read = join(read, sizes(chunk).seam)
    if isinstance(plan.source, Dump) and plan.offset(measured) == plan.source.bytes:
        check_whole(plan.source, read, settings.excerpt)
    limit = threshold(settings, projected_bytes(plan, measured, measured_bytes))

    group = None
    waiting = list(accumulate(sizes(chunk).bytes for chunk in range(last.grouped, measured)))
    taken = next((count for count, size in enumerate(waiting, 1) if size >= limit), 0)
    if taken := taken or (len(waiting) if measured == plan.chunks else 0):
        group = Group(last.groups, last.grouped, last.grouped + taken - 1, waiting[taken - 1], limit)
    groups = last.groups + bool(group)
    left_over = (waiting[-1] if waiting else 0) - (group.bytes if group else 0)

    # The latest chunks say most about the next, and the larger guess errs towards less on disk.
    chunk_bytes = max(measured_bytes / measured, waiting[-1] / len(waiting) if waiting else 0, 1)
    to_fill = min(max(0, math.ceil((limit - left_over) / chunk_bytes)), _MOST_CHUNKS_PER_CORE * cores)

    # Of the groups on disk, one is being filled and the rest are on their way out. Some chunks run beyond it, so that
    # no core waits for a round. If only one group may be on disk, it must have left before the next is begun.
    if settings.groups_on_disk > 1:
        awaited, beyond, cleaned = measured + to_fill, 2 * cores, max(0, groups + 2 - settings.groups_on_disk)
    else:
        awaited, beyond, cleaned = measured + (0 if group else to_fill), 0, groups
    admitted = max(last.admitted, awaited + beyond)
    awaited, admitted = min(awaited, plan.chunks), min(admitted, plan.chunks)
    return Round(group, groups, last.grouped + taken, measured, measured_bytes, read, awaited, admitted, cleaned)
