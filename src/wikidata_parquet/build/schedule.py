"""Which markers the rules ask for, given the rounds and plans on disk.

Finished jobs are left out of the graph. Snakemake then has no reason to run one again, whatever has happened to
timestamps, code or `.snakemake/`, and the graph stays small however many chunks there are.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from wikidata_parquet.build.context import Build
from wikidata_parquet.build.plan_group import round_before
from wikidata_parquet.build.records import PartsPlan, Round
from wikidata_parquet.build.work import Job


class Schedule:
    def __init__(self, build: Build, is_running: Callable[[], bool]) -> None:
        """`is_running` is false when Snakemake draws or reports on the workflow, for which it needs every job."""
        self._build = build
        self._marker = build.work.marker
        self._is_running = is_running
        # Taken once: a job that has left its marker during this run may not have been seen to end yet.
        self._finished = {str(path) for path in build.work.markers.rglob("*.json")}
        self._rounds = [build.plan.opening]
        self._catch_up()

    def pending(self, markers: Iterable[str]) -> list[str]:
        return [marker for marker in markers if marker not in self._finished or not self._is_running()]

    def under_way(self) -> list[str]:
        """All that may run now, beside the next checkpoint."""
        self._catch_up()
        last = self._rounds[-1]
        if self._is_planned:
            return self.pending([self._marker("promote")])
        chunks = [self._marker("partition", chunk) for chunk in range(last.measured, last.admitted)]
        return self.pending(chunks + self._cleanup_of(last.groups))

    def next_checkpoint(self) -> Job | None:
        self._catch_up()
        if self._is_planned:
            return None
        if self._rounds[-1].grouped < self._build.plan.chunks:
            return Job("plan_group", len(self._rounds) - 1)
        return Job("plan_parts")

    def before_round(self, number: int) -> list[str]:
        last = self._rounds[number]
        previous = self._marker("plan_group", number - 1) if number else self._marker("plan_chunks")
        chunks = [self._marker("partition", chunk) for chunk in range(last.measured, last.awaited)]
        return self.pending([previous, *chunks, *self._cleanup_of(last.cleaned)])

    def before_merge(self, group: int) -> list[str]:
        number = next(number for number, cut in enumerate(self._rounds[1:]) if cut.groups > group)
        return self.pending([self._marker("plan_group", number)])

    def before_upload(self, group: int) -> list[str]:
        return self.pending([self._marker("merge", group), *self._cleanup_of(group)])

    def before_plan_parts(self) -> list[str]:
        return self.pending(self._cleanup_of(self._rounds[-1].groups))

    def before_sort(self, task: int) -> list[str]:
        return self._before_wave(next(number for number, wave in enumerate(self._parts.waves) if task in wave.tasks))

    def before_publish(self, wave: int) -> list[str]:
        tasks = self.pending(self._marker("sort", task) for task in self._parts.waves[wave].tasks)
        return tasks + self._before_wave(wave)

    def before_promote(self) -> list[str]:
        return self._before_wave(len(self._parts.waves))

    def _before_wave(self, wave: int) -> list[str]:
        return self.pending([self._marker("publish", wave - 1) if wave else self._marker("plan_parts")])

    def _cleanup_of(self, groups: int) -> list[str]:
        """Groups leave in order, so the last of these stands for all."""
        return [self._marker("cleanup", groups - 1)] if groups else []

    @property
    def _is_planned(self) -> bool:
        return self._marker("plan_parts") in self._finished

    @cached_property
    def _parts(self) -> PartsPlan:
        return self._build.read(Job("plan_parts"), PartsPlan, "finalise")

    def _catch_up(self) -> None:
        """Take in the checkpoints that have ended. All that they waited for has been seen to end as well."""
        while Path(marker := self._marker("plan_group", len(self._rounds) - 1)).exists():
            self._finished.update([marker, *self.before_round(len(self._rounds) - 1)])
            self._rounds.append(round_before(self._build, len(self._rounds)))
        if Path(marker := self._marker("plan_parts")).exists():
            self._finished.add(marker)

    @property
    def last_round(self) -> Round:
        return self._rounds[-1]
