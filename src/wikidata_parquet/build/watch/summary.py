"""What is said at the end of a dry-run, and of a run."""

import math
from itertools import accumulate

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build, redo_command
from wikidata_parquet.build.state.line_counts import notes
from wikidata_parquet.build.state.records import Promoted
from wikidata_parquet.build.state.space import forecast
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.watch.status import STEPS, Watcher, failures
from wikidata_parquet.build.watch.units import size


def preview(build: Build) -> str:
    """Snakemake can list only the jobs up to the next checkpoint. This is the whole remainder."""
    status = Watcher(build).status(timed=False)
    if status.state == "published":
        return outcome(build)
    plan, last = build.plan, build.rounds()[-1]
    ahead = forecast(build, last)
    short_of = dict(zip(STEPS[1:], accumulate(status.chunks.values()), strict=False))
    steps = [f"{step} {count:,}" for step, count in short_of.items() if step != "PULL" or plan.pulls_for(0)]
    ungrouped = ahead.total - sum(group.bytes for group in status.groups)
    to_cut = min(plan.chunks - last.grouped, max(1, math.ceil(ungrouped / ahead.threshold)))
    under_way = sum(group.stage != "done" for group in status.groups)
    to_sort = "all" if status.sort_tasks is None else f"{status.sort_tasks - status.sorted_tasks} tasks"
    basis = f"from {last.measured:,} measured chunks" if last.measured else "a guess, as no chunk is measured yet"
    return "\n".join(
        [
            f"Still to do for release {build.release} ({plan.source.name}, {size(status.source_bytes)}):",
            f"  chunks    {', '.join(steps)}, of {plan.chunks:,}",
            f"  groups    {under_way} under way and about {to_cut} to cut, of {size(ahead.threshold)}",
            f"  finalise  {to_sort} to sort, then promotion to {plan.destination}",
            f"Projected ({basis}):",
            f"  release   {size(ahead.total)}",
            f"  disk      {size(ahead.work_disk)} more for the work folder",
            f"  upload    {size(ahead.upload)}",
        ]
    )


def begins_again(build: Build) -> str:
    return (
        f"The release {build.release} was begun by an earlier version, whose work files this one cannot check. "
        "A run discards that unfinished work, and begins again from the source."
    )


def outcome(build: Build) -> str:
    if not build.is_done(Job("promote")):
        return f"The release {build.release} is not finished yet."
    promoted, counts = build.read(Job("promote"), Promoted), build.parts_plan().counts
    lines = notes(counts)
    if counts.quarantined:
        lines.append(f"The quarantine is {build.work.quarantine.absolute()}")
    if not promoted.is_newest:
        lines.append(promoted.held_back or "It did not become `latest` or `main`.")
    if not build.plan.is_on_hub and not build.destination.is_taken():
        command = redo_command(build.release)
        return f"{build.release} is no longer in {build.destination.location}. To build it again, run `{command}`."
    figures = f"{counts.published:,} entities, {promoted.rows:,} rows, {size(promoted.bytes)}"
    return "\n".join([*lines, f"Published {build.release}: {figures}, in {build.destination.location}"])


def what_failed(build: Build) -> str:
    causes = [str(failure) for failure in failures(build)] or [
        "No job has recorded a cause: the run was interrupted, a job was killed (as when memory runs out), "
        f"or the disk is full ({size(files.free_bytes(build.work.root))} free)."
    ]
    if build.is_done(Job("promote")):
        return "\n".join([*causes, outcome(build)])
    return "\n".join([f"The release {build.release} is not published. Finished work is kept.", *causes])
