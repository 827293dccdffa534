"""Says which markers each job waits for, given the rounds and plans on disk. `before_RULE` is the input of a rule.

Finished jobs are left out of the graph. Snakemake then has no reason to run one again, whatever has happened to
timestamps, code or `.snakemake/`, and the graph stays small however many chunks there are.
"""

from collections.abc import Iterable
from pathlib import Path

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Wave
from wikidata_parquet.build.state.space import pull_window
from wikidata_parquet.build.state.work import Job


class Schedule:
    def __init__(self, build: Build, is_running: bool) -> None:
        """`is_running` is false when Snakemake draws or reports on the workflow, for which it needs every job."""
        self._build = build
        self._marker = build.work.marker
        self._is_running = is_running
        # Taken once: a job that has left its marker during this run may not have been seen to end yet.
        self._finished = {self._marker(*job) for job in build.work.marked_jobs()}
        self._rounds = [build.plan.opening]
        self._waves: list[Wave] = []
        self._catch_up(ended_in_this_run=False)

    def _pending(self, markers: Iterable[str]) -> list[str]:
        return [marker for marker in markers if marker not in self._finished or not self._is_running]

    def under_way(self) -> list[str]:
        """Returns the markers of all that may run now, apart from the next checkpoint."""
        self._catch_up()
        last = self._rounds[-1]
        if self._is_planned:
            return self._pending([self._marker("promote"), self._marker("report")])
        return self._each("partition", range(last.grouped, last.admitted)) + self._each("cleanup", range(last.groups))

    def next_checkpoint(self) -> Job | None:
        self._catch_up()
        if self._is_planned:
            return None
        if self._rounds[-1].grouped < self._build.plan.chunks:
            return Job("plan_group", len(self._rounds) - 1)
        return Job("plan_parts")

    def before_plan_chunks(self) -> list[str]:
        return []

    def before_pull(self, chunk: int) -> list[str]:
        behind = chunk - pull_window(self._build.cores)
        return self._pending([self._marker("plan_chunks")]) + self._each("partition", [behind] if behind >= 0 else [])

    def before_process(self, chunk: int) -> list[str]:
        pulls = self._each("pull", self._build.plan.pulls_for(chunk))
        if self._marker("process", chunk) in self._finished:  # it may have been read from a local copy
            pulls = [marker for marker in pulls if marker in self._finished]
        return self._pending([self._marker("plan_chunks")]) + pulls

    def before_partition(self, chunk: int) -> list[str]:
        return self._each("process", [chunk])

    def before_plan_group(self, number: int) -> list[str]:
        last = self._rounds[number]
        previous = self._pending([self._marker("plan_group", number - 1) if number else self._marker("plan_chunks")])
        chunks = self._each("partition", range(last.grouped, last.awaited))
        return previous + chunks + self._each("cleanup", range(last.cleaned))

    def before_merge(self, group: int) -> list[str]:
        number, cut = [(number, one.group) for number, one in enumerate(self._rounds[1:]) if one.group][group]
        return self._each("plan_group", [number]) + self._each("partition", cut.chunks)

    def merge_threads(self, group: int) -> int:
        """Only the last group gets two cores. Before that, a job that needs two would wait behind chunks."""
        last = self._rounds[-1]
        return 2 if last.grouped == self._build.plan.chunks and group == last.groups - 1 else 1

    def before_upload(self, group: int) -> list[str]:
        return self._each("merge", [group]) + self._each("cleanup", range(group)[-1:])

    def before_verify(self, group: int) -> list[str]:
        return self._each("upload", [group])

    def before_cleanup(self, group: int) -> list[str]:
        return self._each("verify", [group])

    def before_plan_parts(self) -> list[str]:
        return self._each("cleanup", range(self._rounds[-1].groups))

    def before_fetch(self, wave: int) -> list[str]:
        previous = self._marker("publish", wave - 1) if wave else self._marker("plan_parts")
        return self._pending([previous]) + self.before_plan_parts()  # a group may have been made again since

    def before_sort(self, task: int) -> list[str]:
        return self._each("fetch", (number for number, wave in enumerate(self._waves) if task in wave.tasks))

    def before_publish(self, wave: int) -> list[str]:
        return self._each("fetch", [wave]) + self._each("sort", self._waves[wave].tasks)

    def before_promote(self) -> list[str]:
        return self._each("publish", range(len(self._waves)))

    def before_report(self) -> list[str]:
        return self._pending([self._marker("promote")])

    def _each(self, rule: str, numbers: Iterable[int]) -> list[str]:
        return self._pending(self._marker(rule, number) for number in numbers)

    @property
    def is_over(self) -> bool:
        """Whether an earlier run has left nothing to do."""
        return self._marker("report") in self._finished

    @property
    def _is_planned(self) -> bool:
        return self._marker("plan_parts") in self._finished

    def _catch_up(self, ended_in_this_run: bool = True) -> None:
        """Reads the checkpoints that have ended. If one ended in this run, so have all jobs that it waited for."""
        while Path(marker := self._marker("plan_group", len(self._rounds) - 1)).exists():
            if ended_in_this_run:
                self._finished.update([marker, *self.before_plan_group(len(self._rounds) - 1)])
            self._rounds.append(self._build.records.round_before(len(self._rounds)))
        if Path(marker := self._marker("plan_parts")).exists():
            self._finished.add(marker)
            self._waves = self._waves or self._build.records.parts_plan().waves
