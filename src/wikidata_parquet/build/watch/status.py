"""How far a build has come, from its markers. It takes no lock, so it works beside a run."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Failure, Group, Promoted, Usage
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.watch.units import duration, size
from wikidata_parquet.errors import DamageError

STEPS = ("INIT", "PULL", "PROCESS", "PARTITION", "PUSH", "POST_CHECK", "COMPLETE")
STAGES = ("closed", "merged", "pushed", "verified", "done")
_STEP_OF_RULE = {"pull": "PULL", "process": "PROCESS", "partition": "PARTITION"}
_STEP_OF_STAGE = {"pushed": "PUSH", "verified": "POST_CHECK", "done": "COMPLETE"}
_STAGE_OF_RULE = {"merge": "merged", "upload": "pushed", "verify": "verified", "cleanup": "done"}
_FINALISE_SHARE = 0.25  # of a build's time


class GroupStatus(Group, frozen=True):
    stage: str


class Status(Struct, frozen=True):
    release: str
    state: str  # chunks, finalise or published
    chunks: dict[str, int]  # by the last step that each has reached
    source_bytes: int
    processed_bytes: int
    groups: list[GroupStatus]
    sort_tasks: int | None
    sorted_tasks: int
    fraction: float
    bytes_per_second: float | None
    eta_seconds: float | None
    failures: list[Failure]
    location: str | None

    def line(self) -> str:
        if self.state == "published":
            return f"published in {self.location}"
        stages = Counter(group.stage for group in self.groups)
        words = [f"{size(self.processed_bytes)} of {size(self.source_bytes)}"]
        if self.state == "finalise":
            words = [f"finalise: {self.sorted_tasks} of {self.sort_tasks or '?'} tasks sorted"]
        elif self.bytes_per_second:
            words.append(f"{size(self.bytes_per_second)}/s")
        if self.eta_seconds is not None:
            words.append(f"ETA {duration(self.eta_seconds)}")
        if stages and self.state == "chunks":
            words.append(
                "groups: " + ", ".join(f"{stages[stage]} {stage}" for stage in reversed(STAGES) if stages[stage])
            )
        return " | ".join(words)

    def text(self) -> str:
        lines = [f"Release {self.release}: {self.fraction:.0%}, {self.line()}", "", "Chunks by the step reached"]
        lines += [f"  {step:<10} {count:>7,}" for step, count in self.chunks.items()]
        lines += ["", "Groups"] if self.groups else []
        lines += [
            f"  {one.number:>4}  chunks {one.first:04}-{one.last:04}  {size(one.bytes):>10}  {one.stage}"
            for one in self.groups
        ]
        lines += ["", "Failed jobs", *map(str, self.failures)] if self.failures else []
        return "\n".join(lines)


class Watcher:
    """Reads each marker once, however often it is asked."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._usages: dict[Job, Usage] = {}

    def usages(self) -> dict[Job, Usage]:
        for job in self._build.work.marked_jobs() - self._usages.keys():
            with suppress(DamageError):  # Snakemake removes the marker of a job that it runs again
                self._usages[job] = files.read_json(Path(self._build.work.marker(*job)), Usage)
        return self._usages

    def status(self, timed: bool = True) -> Status:
        """Without `timed` there is no rate and no ETA, and no marker is opened."""
        build, plan = self._build, self._build.plan
        marked = build.work.marked_jobs()
        groups = [_group_status(one.group, marked) for one in build.rounds() if one.group]
        steps = _chunk_steps(build, groups, marked)
        processed = sum(
            plan.source.offset(chunk + 1) - plan.source.offset(chunk)
            for chunk, step in enumerate(steps)
            if step not in STEPS[:2]
        )
        waves = build.parts_plan().waves if Job("plan_parts") in marked else []
        tasks = {Job("sort", task) for wave in waves for task in wave.tasks}
        finalising = {*tasks, *(Job("publish", number) for number in range(len(waves))), Job("promote")}
        finalised = len(finalising & marked) / len(finalising)
        promoted = build.read(Job("promote"), Promoted) if Job("promote") in marked else None
        total = plan.source_bytes
        fraction = 1.0 if promoted else (1 - _FINALISE_SHARE) * processed / total + _FINALISE_SHARE * finalised
        is_finalising = set(steps) == {"COMPLETE"}
        elapsed = busy_seconds(self.usages().values()) if timed and processed and not promoted else 0
        return Status(
            release=build.release,
            state="published" if promoted else "finalise" if is_finalising else "chunks",
            chunks={step: steps.count(step) for step in STEPS},
            source_bytes=total,
            processed_bytes=processed,
            groups=groups,
            sort_tasks=len(tasks) if waves else None,
            sorted_tasks=len(tasks & marked),
            fraction=fraction,
            bytes_per_second=processed / elapsed if elapsed and not is_finalising else None,
            eta_seconds=elapsed * (1 - fraction) / fraction if elapsed else None,
            failures=failures(build),
            location=promoted.location if promoted else None,
        )


def failures(build: Build) -> list[Failure]:
    found = []
    for path in sorted(build.work.failures.glob("[!.]*")):
        with suppress(DamageError):  # its job has just been started again
            found.append(files.read_json(path, Failure))
    return found


def busy_seconds(usages: Iterable[Usage]) -> float:
    """The time in which any job ran, so that a night between two runs does not count."""
    busy = until = 0.0
    for start, end in sorted((usage.started, usage.started + usage.wall_seconds) for usage in usages):
        busy += max(0, end - max(start, until))
        until = max(until, end)
    return busy


def _group_status(group: Group, marked: set[Job]) -> GroupStatus:
    stages = ["closed", *(stage for rule, stage in _STAGE_OF_RULE.items() if Job(rule, group.number) in marked)]
    return GroupStatus(group.number, group.first, group.last, group.bytes, group.threshold, stages[-1])


def _chunk_steps(build: Build, groups: list[GroupStatus], marked: set[Job]) -> list[str]:
    steps = ["INIT"] * build.plan.chunks
    for rule, step in _STEP_OF_RULE.items():
        for job in marked:
            if job.rule == rule and isinstance(job.number, int):
                steps[job.number] = step
    for group in groups:
        if group.stage in _STEP_OF_STAGE:
            steps[group.first : group.last + 1] = [_STEP_OF_STAGE[group.stage]] * len(group.chunks)
    return steps
