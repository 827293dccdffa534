"""Works out from a build's markers how far it has come. This holds no lock, so it works beside a run."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from humanize import naturalsize
from msgspec import Struct
from msgspec.structs import asdict, replace
from tqdm import tqdm

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.locks import running_release
from wikidata_parquet.build.state.records import Failure, Group, Promoted, Usage
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import DamageError, UserError

# The names of steps and stages are keys and values of `status --json`.
STEPS = {
    "INIT": "not begun",
    "PULL": "downloaded",
    "PROCESS": "converted",
    "PARTITION": "checked, and waiting for its group",
    "PUSH": "stored with its group",
    "POST_CHECK": "verified in the store",
    "COMPLETE": "cleaned up, and ready for finalise",
}
STAGES = ("closed", "merged", "pushed", "verified", "done")
_STEP_OF_RULE = {"pull": "PULL", "process": "PROCESS", "partition": "PARTITION"}
_STEP_OF_STAGE = {"pushed": "PUSH", "verified": "POST_CHECK", "done": "COMPLETE"}
_STAGE_OF_RULE = {"merge": "merged", "upload": "pushed", "verify": "verified", "cleanup": "done"}
_FINALISE_SHARE = 0.25  # of a build's time


class GroupStatus(Group, frozen=True):
    stage: str


class Status(Struct, frozen=True, kw_only=True):
    release: str
    state: Literal["chunks", "finalise", "published"]  # how far the build has come
    activity: Literal["running", "stopped", "published", "gone"]
    resume: str | None = None  # the command that resumes a stopped build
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
        if self.activity == "gone":
            return f"gone: it was published in {self.location}, and is no longer there"
        if self.activity == "published":
            return f"published in {self.location}"
        words = [f"{naturalsize(self.processed_bytes)} of {naturalsize(self.source_bytes)}"]
        if self.state == "finalise":
            words = [f"finalise: {self.sorted_tasks} of {self.sort_tasks or '?'} tasks sorted"]
        elif self.bytes_per_second:
            words.append(f"{naturalsize(self.bytes_per_second)}/s")
        if self.eta_seconds is not None:
            words.append(f"ETA {tqdm.format_interval(self.eta_seconds)}")
        if self.groups and self.state == "chunks":
            stages = Counter(group.stage for group in self.groups)
            words.append("groups: " + ", ".join(f"{stages[name]} {name}" for name in reversed(STAGES) if stages[name]))
        return " | ".join(words)

    def text(self) -> str:
        activity = "" if self.state == "published" else f"{self.activity} at "
        lines = [f"Release {self.release}: {activity}{self.fraction:.0%}, {self.line()}"]
        if self.activity == "stopped":
            lines.append(f"To resume, run: {self.resume or 'the command that began it'}")
        lines += ["", "Chunks by the step reached"]
        lines += [f"  {step:<10} {count:>7,}  {STEPS[step]}" for step, count in self.chunks.items()]
        if self.groups:
            lines += ["", "Groups"]
        for one in self.groups:
            size = naturalsize(one.bytes)
            lines.append(f"  {one.number:>4}  chunks {one.first:04}-{one.last:04}  {size:>10}  {one.stage}")
        if self.failures:
            lines += ["", "Failed jobs", *map(str, self.failures)]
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
        """Returns the status as the run itself sees it. Without `timed` it has no rate or ETA, and opens no marker."""
        build, plan = self._build, self._build.plan
        marked = build.work.marked_jobs()
        groups = [_group_status(one.group, marked) for one in build.records.rounds() if one.group]
        steps = _chunk_steps(build, groups, marked)
        offset = plan.source.offset
        processed = sum(offset(n + 1) - offset(n) for n, step in enumerate(steps) if step not in ("INIT", "PULL"))
        waves = build.records.parts_plan().waves if Job("plan_parts") in marked else []
        tasks = {Job("sort", task) for wave in waves for task in wave.tasks}
        finalising = {*tasks, *(Job("publish", number) for number in range(len(waves))), Job("promote")}
        finalised = len(finalising & marked) / len(finalising)
        promoted = build.records.read(Job("promote"), Promoted) if Job("promote") in marked else None
        total = plan.source_bytes
        fraction = 1.0 if promoted else (1 - _FINALISE_SHARE) * processed / total + _FINALISE_SHARE * finalised
        is_finalising = set(steps) == {"COMPLETE"}
        elapsed = busy_seconds(self.usages().values()) if timed and processed and not promoted else 0
        return Status(
            release=build.release,
            state="published" if promoted else "finalise" if is_finalising else "chunks",
            activity="published" if promoted else "running",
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


def status_from_outside(build: Build) -> Status:
    """Also finds out whether the run is still alive, and whether a published release is still there."""
    is_running = running_release() == build.release
    status = Watcher(build).status(timed=is_running)
    if status.state == "published":
        with suppress(UserError):  # the Hub cannot be asked now, which does not make the release gone
            activity: Literal["published", "gone"] = "published" if build.destination.is_taken() else "gone"
            return replace(status, activity=activity, location=build.destination.location)
    elif not is_running:
        command = build.work.command.read_text(errors="replace") if build.work.command.exists() else None
        return replace(status, activity="stopped", resume=command)
    return status


def failures(build: Build) -> list[Failure]:
    found = []
    for path in sorted(build.work.failures.glob("[!.]*")):
        with suppress(DamageError):  # its job has just been started again
            found.append(files.read_json(path, Failure))
    return found


def busy_seconds(usages: Iterable[Usage]) -> float:
    """Returns the time in which any job ran. The time between two runs does not count."""
    busy = until = 0.0
    for start, end in sorted((usage.started, usage.started + usage.wall_seconds) for usage in usages):
        busy += max(0, end - max(start, until))
        until = max(until, end)
    return busy


def _group_status(group: Group, marked: set[Job]) -> GroupStatus:
    stages = ["closed", *(stage for rule, stage in _STAGE_OF_RULE.items() if Job(rule, group.number) in marked)]
    return GroupStatus(**asdict(group), stage=stages[-1])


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
