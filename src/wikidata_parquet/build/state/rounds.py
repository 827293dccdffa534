"""The rounds that cut groups from measured sizes, and let chunks run ahead by a bounded amount."""

import math
from collections.abc import Callable
from itertools import accumulate

from wikidata_parquet.build.state.records import Group, PartitionSizes, Plan, Round
from wikidata_parquet.build.state.space import projected_bytes, threshold
from wikidata_parquet.settings import Settings

# However small chunks are, a round looks no further than this. It keeps Snakemake's graph small.
_MOST_CHUNKS_PER_CORE = 25


def opening_round(chunks: int, cores: int) -> Round:
    """Nothing is measured yet, so the first round waits for two chunks for each core."""
    return Round(awaited=min(chunks, 2 * cores), admitted=min(chunks, 4 * cores))


def next_round(
    plan: Plan, settings: Settings, cores: int, last: Round, sizes: Callable[[int], PartitionSizes]
) -> Round:
    measured, measured_bytes, read = last.awaited, last.measured_bytes, last.read
    measured_sizes = last.sizes
    for chunk in range(last.measured, measured):
        measured_sizes += sizes(chunk).sizes
        measured_bytes += sizes(chunk).bytes
        read = plan.source.add_coverage(read, chunk, sizes(chunk).coverage, settings.excerpt)
    limit = threshold(settings, projected_bytes(plan, measured, measured_bytes))

    group = None
    waiting = list(accumulate(sizes(chunk).bytes for chunk in range(last.grouped, measured)))
    taken = next((count for count, size in enumerate(waiting, 1) if size >= limit), 0)
    if not taken and measured == plan.chunks:
        taken = len(waiting)
    if taken:
        first = last.grouped
        group = Group(
            number=last.groups, first=first, last=first + taken - 1, bytes=waiting[taken - 1], threshold=limit
        )
    groups = last.groups + bool(group)
    left_over = (waiting[-1] if waiting else 0) - (group.bytes if group else 0)

    # The next chunks are most like the latest ones. Of two guesses at their size, the larger puts less on disk.
    chunk_bytes = max(measured_bytes / measured, waiting[-1] / len(waiting) if waiting else 0, 1)
    to_fill = min(max(0, math.ceil((limit - left_over) / chunk_bytes)), _MOST_CHUNKS_PER_CORE * cores)

    # Of the groups on disk, one is being filled and the rest are on their way out. Some chunks run beyond it, so that
    # no core waits for a round. If only one group may be on disk, it must have left before the next is begun.
    if settings.groups_on_disk > 1:
        awaited, beyond, cleaned = measured + to_fill, 2 * cores, max(0, groups + 2 - settings.groups_on_disk)
    else:
        awaited, beyond, cleaned = measured + (0 if group else to_fill), 0, groups
    return Round(
        group=group,
        groups=groups,
        grouped=last.grouped + taken,
        measured=measured,
        measured_bytes=measured_bytes,
        sizes=measured_sizes,
        read=read,
        awaited=min(awaited, plan.chunks),
        admitted=min(max(last.admitted, awaited + beyond), plan.chunks),
        cleaned=cleaned,
    )
