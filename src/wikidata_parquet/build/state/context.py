"""A build as its steps see it: settings, work folder, records and stores."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.state.base_parts import BaseParts
from wikidata_parquet.build.state.records import Group, Merged, PartsPlan, Plan, Published, Round
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import WORK, Job, Work
from wikidata_parquet.format.datasets import SETS, Dataset, Selection
from wikidata_parquet.format.declaration import FromRedirects, MentionedRows
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.source import Access
from wikidata_parquet.storage.folder import FolderStore
from wikidata_parquet.storage.location import open_store
from wikidata_parquet.storage.store import Store

T = TypeVar("T")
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

    def read(self, job: Job, kind: type[T], scope: str = "") -> T:
        """Returns the record of a finished job. `scope` says what must be made again if it has been lost."""
        return files.read_record(self.work.record(job), kind, scope)

    def group(self, number: int) -> Group:
        return [one.group for one in self.rounds() if one.group][number]

    @cached_property
    def selection(self) -> Selection:
        """What the release holds. Until all of the source has been read, this is what it may come to hold."""
        if self.final_selection:
            return self.final_selection
        if self.is_done(Job("plan_parts")):
            return self.parts_plan().settings.selection
        return self.plan.edition.settings.selection.with_tables(self.plan.possible_tables)

    @cached_property
    def published(self) -> list[Dataset]:
        return self.selection.datasets

    def inputs_of(self, dataset: Dataset) -> list[Dataset]:
        """Returns the datasets from whose group files a published one is sorted."""
        origin = dataset.declaration.made_from
        if isinstance(origin, MentionedRows) and (
            self.has_base or not self.plan.source.brings_mentioned(origin.table.entity_field)
        ):
            return [Dataset(name, origin.table.name) for name in SETS]
        return [dataset]

    @cached_property
    def chosen_by_mentions(self) -> list[Dataset]:
        """The datasets that take from their inputs only the entities that their set mentions."""
        return [dataset for dataset in self.published if self.inputs_of(dataset) != [dataset]]

    @cached_property
    def mentioning(self) -> set[Dataset]:
        """The datasets of statements whose mentions are needed."""
        origins = {dataset: dataset.declaration.made_from for dataset in self.chosen_by_mentions}
        return {Dataset(one.set, how.statements.name) for one, how in origins.items() if isinstance(how, MentionedRows)}

    @cached_property
    def finalised(self) -> list[Dataset]:
        """The datasets that finalise goes through: those that are published, and statements for their mentions."""
        return list(dict.fromkeys([*self.published, *sorted(self.mentioning)]))

    @cached_property
    def grouped(self) -> list[Dataset]:
        """The datasets that go through chunks and groups."""
        inputs = dict.fromkeys(needed for dataset in self.finalised for needed in self.inputs_of(dataset))
        return [one for one in inputs if one.declaration.made_from != FromRedirects() and one not in self.derived_anew]

    @cached_property
    def derived_anew(self) -> list[Dataset]:
        """The datasets that an update derives from all of their origin, once that has its final datatypes."""
        return [dataset for dataset in self.published if self.has_base and dataset.declaration.depends_on_datatypes]

    @property
    def has_base(self) -> bool:
        return bool(self.plan.edition.update)

    @cached_property
    def base(self) -> BaseParts:
        return BaseParts(self.plan, self.work)

    def repo(self, dataset: Dataset) -> str:
        return dataset.repo(self.plan.edition.settings.name)

    @cached_property
    def destination(self) -> Store:
        return open_store(self.plan.destination, self.plan.edition, self.settings.private, self.work.kept)

    @cached_property
    def _kept(self) -> FolderStore:
        return FolderStore(self.work.kept, self.plan.edition)

    def sends_groups(self, dataset: Dataset) -> bool:
        """The destination takes the groups only of those datasets that it was prepared for at the start."""
        return self.plan.group_store != "local" and dataset in self.plan.edition.settings.selection.datasets

    def group_store(self, dataset: Dataset) -> Store:
        return self.destination if self.sends_groups(dataset) else self._kept

    def is_done(self, job: Job) -> bool:
        return self.work.is_done(job)

    def round_before(self, number: int) -> Round:
        return self.read(Job("plan_group", number - 1), Round) if number else self.plan.opening

    def rounds(self) -> list[Round]:
        """Returns the state before the first round, and after each round so far."""
        rounds = [self.plan.opening]
        while self.is_done(job := Job("plan_group", len(rounds) - 1)):
            rounds.append(self.read(job, Round))
        return rounds

    def source_was_edited(self, now: Inputs) -> bool:
        """Returns whether a chunk that has been converted has other bytes in the inputs as they are now."""
        if not now.needs_chunk_crcs:
            return False
        records = {n: self.read(Job("process", n), _ChunkCrc, f"chunk {n}") for n in self.work.numbers("process")}
        crcs = {chunk: record.source_crc for chunk, record in records.items() if record.source_crc is not None}
        return now.was_edited(self.plan.inputs, crcs, self.access)

    def is_released(self) -> bool:
        """Returns whether the destination has the release, or some of it. Such a build is never discarded."""
        return self.is_done(Job("promote")) or (self.is_done(Job("plan_parts")) and self.destination.is_taken())

    def merged_groups(self) -> list[Merged]:
        numbers = range(self.rounds()[-1].groups)
        return [self.read(Job("merge", number), Merged, f"group {number}") for number in numbers]

    def published_waves(self) -> list[Published]:
        return [self.read(Job("publish", number), Published) for number in range(len(self.parts_plan().waves))]

    def parts_plan(self) -> PartsPlan:
        return self.read(Job("plan_parts"), PartsPlan, "finalise")


class _ChunkCrc(msgspec.Struct):
    """The one field of `Processed` that is also read from the finished builds of version 0.2.0."""

    source_crc: int | None


def reopen(work: Work) -> Build:
    """Returns a build as its plan describes it, for commands that look at it or mend it but run none of its steps."""
    plan = stored_plan(work)
    return Build(settings=Settings(), release=plan.edition.release, cores=1, plan=plan)
