"""A build as its steps see it. It joins the settings and the plan to the work folder, the base and the stores."""

from dataclasses import dataclass
from functools import cached_property

import msgspec

from wikidata_parquet.build.state.base_parts import BaseParts
from wikidata_parquet.build.state.dataset_flow import DatasetFlow
from wikidata_parquet.build.state.job_records import JobRecords
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import WORK, Job, Work
from wikidata_parquet.format.datasets import Dataset, Selection
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.source import Access
from wikidata_parquet.storage.location import local_store, open_store
from wikidata_parquet.storage.store import Store

_Encoded = tuple[Settings, str, int, Plan | None]


@dataclass(kw_only=True)
class Build:
    settings: Settings
    release: str
    cores: int
    plan: Plan
    begins_again: str = ""  # why the run discards the unfinished work that the work folder holds, if it does
    supersedes: tuple[str, ...] = ()  # unfinished updates under other names, which the run discards too
    final_selection: Selection | None = None  # for `plan_parts`, which settles it

    @cached_property
    def work(self) -> Work:
        return Work(WORK / self.release)

    @cached_property
    def records(self) -> JobRecords:
        return JobRecords(self.work, self.plan.opening)

    @cached_property
    def access(self) -> Access:
        return Access(self.settings, self.work.root)

    def encode(self) -> bytes:
        """Encodes the build for a job. Snakemake stores this for every job, so a plan that is on disk is left out."""
        plan = None if self.work.is_begun else self.plan
        return msgspec.msgpack.encode((self.settings, self.release, self.cores, plan))

    @classmethod
    def decode(cls, encoded: bytes) -> "Build":
        settings, release, cores, plan = msgspec.msgpack.decode(encoded, type=_Encoded)
        work = Work(WORK / release)
        if work.is_begun or not plan:
            plan = stored_plan(work)
        return cls(settings=settings, release=release, cores=cores, plan=plan)

    @cached_property
    def selection(self) -> Selection:
        """What the release holds. Until all of the source has been read, this is what it may come to hold."""
        if self.final_selection:
            return self.final_selection
        if self.is_done(Job("plan_parts")):
            return self.records.parts_plan().settings.selection
        return self.plan.header.settings.selection.with_tables(self.plan.possible_tables)

    @cached_property
    def datasets(self) -> DatasetFlow:
        return DatasetFlow(self.selection, self.plan)

    @property
    def has_base(self) -> bool:
        return bool(self.plan.header.update)

    @cached_property
    def base(self) -> BaseParts:
        return BaseParts(self.plan, self.work)

    def repo(self, dataset: Dataset) -> str:
        return dataset.repo(self.plan.header.settings.name)

    @cached_property
    def destination(self) -> Store:
        return open_store(self.plan.destination, self.plan.header, self.settings.private, self.work.kept)

    @cached_property
    def _kept(self) -> Store:
        return local_store(self.work.kept, self.plan.header)

    def sends_groups(self, dataset: Dataset) -> bool:
        """The destination takes the groups only of those datasets that it was prepared for at the start."""
        return self.plan.group_store != "local" and dataset in self.plan.header.settings.selection.datasets

    def group_store(self, dataset: Dataset) -> Store:
        return self.destination if self.sends_groups(dataset) else self._kept

    def is_done(self, job: Job) -> bool:
        return self.work.is_done(job)

    def source_was_edited(self, now: Inputs) -> bool:
        """Returns whether a chunk that has been converted has other bytes in the inputs as they are now."""
        if not now.needs_chunk_crcs:
            return False
        return now.was_edited(self.plan.inputs, self.records.chunk_crcs(), self.access)

    def is_released(self) -> bool:
        """Returns whether the destination has the release, or some of it. Such a build is never discarded."""
        return self.is_done(Job("promote")) or (self.is_done(Job("plan_parts")) and self.destination.is_taken())


def reopen(work: Work) -> Build:
    """Returns a build as its plan describes it, for commands that look at it or repair it but run none of its steps."""
    plan = stored_plan(work)
    return Build(settings=Settings(), release=plan.header.release, cores=1, plan=plan)
