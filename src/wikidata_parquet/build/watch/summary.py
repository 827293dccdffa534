"""What is said at the end of a dry-run, and of a run."""

import math
from collections.abc import Iterator

from humanize import naturalsize

from wikidata_parquet import files
from wikidata_parquet.build.state.advice import redo_command
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import notes
from wikidata_parquet.build.state.naming import nothing_new
from wikidata_parquet.build.state.records import Promoted
from wikidata_parquet.build.state.space import forecast
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.watch.status import Watcher, failures


def preview(build: Build) -> str:
    """Says all that a run would do. Snakemake itself can list only the jobs up to the next checkpoint."""
    if build.is_done(Job("promote")):
        return str(nothing_new(build.plan.header, build.release)) if build.settings.wants_newest else outcome(build)
    status = Watcher(build).status(timed=False)
    plan, last = build.plan, build.records.rounds()[-1]
    ahead = forecast(build, last)
    to_pull, to_convert = status.chunks["INIT"], status.chunks["INIT"] + status.chunks["PULL"]
    downloading = f", and {to_pull:,} of those to download" if any(map(plan.pulls_for, range(plan.chunks))) else ""
    ungrouped = ahead.in_groups - sum(group.bytes for group in status.groups)
    to_cut = min(plan.chunks - last.grouped, max(1, math.ceil(ungrouped / ahead.threshold)))
    under_way = sum(group.stage != "done" for group in status.groups)
    to_sort = "all tables are"
    if status.sort_tasks is not None:
        to_sort = f"{status.sort_tasks - status.sorted_tasks} of {status.sort_tasks} tasks are"
    basis = f"from {last.measured:,} measured chunks" if last.measured else "guessed, as no chunk is measured yet"
    place = build.destination.location
    onto = f" onto {plan.header.update.base_release}" if plan.header.update else ""
    return f"""
Still to do for release {build.release} ({plan.header.source.name}{onto}, {naturalsize(status.source_bytes)}):
  convert   {to_convert:,} of {plan.chunks:,} chunks are still to convert{downloading}
  store     groups of chunks: {under_way} under way, and about {to_cut} more to form
  finalise  {to_sort} still to sort, and then to publish in {place}
Sizes ({basis}):
  release   {naturalsize(ahead.total)}
  disk      {naturalsize(ahead.needed.work)} more for the work folder
  {"write" if build.destination.is_local else "upload":<9} {naturalsize(ahead.upload)} more to the destination"""


def what_is_discarded(build: Build) -> Iterator[str]:
    for release in build.supersedes:
        yield f"The unfinished update {release} is of another base or day. A run discards it."
    if build.begins_again:
        yield (
            f"The release {build.release} {build.begins_again}. "
            "A run discards that unfinished work, and begins again from the source."
        )


def outcome(build: Build) -> str:
    if not build.is_done(Job("promote")):
        return f"The release {build.release} is not finished yet."
    if build.destination.is_local and not build.destination.is_taken():
        command = redo_command(build.release)
        return f"{build.release} is no longer in {build.destination.location}. To build it again, run `{command}`."
    promoted, counts = build.records.read(Job("promote"), Promoted), build.records.parts_plan().counts
    lines = notes(counts)
    if counts.quarantined and build.work.quarantine.exists():  # the count includes the bad lines of a base
        lines.append(f"The quarantine is {build.work.quarantine.absolute()}")
    if not promoted.is_newest:
        lines.append(promoted.held_back or "It did not become `latest` or `main`.")
    figures = f"{counts.published:,} entities, {promoted.rows:,} rows, {naturalsize(promoted.bytes)}"
    return "\n".join([*lines, f"Published {build.release}: {figures}, in {build.destination.location}"])


def what_failed(build: Build) -> str:
    causes = [str(failure) for failure in failures(build)] or [
        "No job has recorded a cause: the run was interrupted, a job was killed (as when memory runs out), "
        f"or the disk is full ({naturalsize(files.free_bytes(build.work.root))} free)."
    ]
    if build.is_done(Job("promote")):
        return "\n".join([*causes, outcome(build)])
    return "\n".join([f"The release {build.release} is not published. Finished work is kept.", *causes])
