"""A build as its steps see it: settings, work folder, records and stores."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.records import WORK_FORMAT, Group, Merged, PartsPlan, Plan, Published, Round
from wikidata_parquet.build.work import WORK, Job, Work
from wikidata_parquet.errors import DamageError, LaterVersionError, UserError
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.stores.folder import FolderStore
from wikidata_parquet.stores.store import HUB, Store
from wikidata_parquet.tables.catalogue import INDEXED, KEY_COLUMNS, MENTIONS, SETS, Dataset, TableName

T = TypeVar("T")
_Encoded = tuple[Settings, str, str, int, Plan | None]


@dataclass
class Build:
    settings: Settings
    release: str
    source: str  # where a local source is now
    cores: int
    plan: Plan
    begins_again: bool = False  # the work folder holds unfinished work of an earlier version, which the run discards

    @cached_property
    def work(self) -> Work:
        return Work(WORK / self.release)

    def encode(self) -> bytes:
        """For a job in another process. Snakemake stores this for every job, so it has the plan only until that is."""
        plan = None if self.work.is_begun else self.plan
        return msgspec.msgpack.encode((self.settings, self.release, self.source, self.cores, plan))

    @classmethod
    def decode(cls, encoded: bytes) -> "Build":
        settings, release, source, cores, plan = msgspec.msgpack.decode(encoded, type=_Encoded)
        work = Work(WORK / release)
        return cls(settings, release, source, cores, stored_plan(work) if work.is_begun or not plan else plan)

    def read(self, job: Job, kind: type[T], scope: str = "") -> T:
        """The record of a finished job. `scope` says what must be made again if it has been lost."""
        return files.read_record(self.work.record(job), kind, scope)

    def group(self, number: int) -> Group:
        return [one.group for one in self.rounds() if one.group][number]

    @cached_property
    def published(self) -> list[Dataset]:
        return self.plan.edition.settings.selection.datasets

    def inputs_of(self, dataset: Dataset) -> list[Dataset]:
        """The datasets whose group files a published one is made from."""
        is_derived = dataset.table == "claims_labels" and isinstance(self.plan.source, Dump)
        return [Dataset(name, "labels") for name in SETS] if is_derived else [dataset]

    @cached_property
    def mentioning(self) -> list[Dataset]:
        """The sets whose mentions choose their claims_labels. The Parquet copy brings those along instead."""
        return [Dataset(one.set, MENTIONS) for one in self.published if self.inputs_of(one) != [one]]

    @cached_property
    def grouped(self) -> list[Dataset]:
        """The datasets that go through chunks and groups."""
        return list(dict.fromkeys(needed for dataset in self.published for needed in self.inputs_of(dataset)))

    @cached_property
    def indexed(self) -> list[TableName]:
        """The tables of the key index. Where keys were chosen, they are few enough to look into each."""
        selection = self.plan.edition.settings.selection
        return [table for table in INDEXED if table in selection.tables and not selection.keys(KEY_COLUMNS[table])]

    def repo(self, dataset: Dataset) -> str:
        return dataset.repo(self.plan.edition.settings.name)

    @cached_property
    def destination(self) -> Store:
        if not self.plan.is_on_hub:
            return FolderStore(Path(self.plan.destination).expanduser(), self.plan.edition)
        from wikidata_parquet.stores.hub import HubStore  # its client takes longer to import than many a job runs

        return HubStore(self.plan.destination.removeprefix(HUB), self.plan.edition, self.settings.private, self._kept)

    @cached_property
    def _kept(self) -> FolderStore:
        return FolderStore(self.work.kept, self.plan.edition)

    def group_store(self, dataset: Dataset) -> Store:
        is_local = self.plan.group_store == "local" or dataset not in self.published
        return self._kept if is_local else self.destination

    def is_done(self, job: Job) -> bool:
        return self.work.is_done(job)

    def rounds(self) -> list[Round]:
        """The opening state, and that after each round so far."""
        rounds = [self.plan.opening]
        while self.is_done(job := Job("plan_group", len(rounds) - 1)):
            rounds.append(self.read(job, Round))
        return rounds

    def merged_groups(self) -> list[Merged]:
        numbers = range(self.rounds()[-1].groups)
        return [self.read(Job("merge", number), Merged, f"group {number}") for number in numbers]

    def published_waves(self) -> list[Published]:
        return [self.read(Job("publish", number), Published) for number in range(len(self.parts_plan().waves))]

    def parts_plan(self) -> PartsPlan:
        return self.read(Job("plan_parts"), PartsPlan, "finalise")


class _Versioned(msgspec.Struct):
    work_format: int


def stored_plan(work: Work) -> Plan:
    record = work.record(Job("plan_chunks"))
    with explaining_damage(work.root.name):
        if files.read_record(record, _Versioned).work_format > WORK_FORMAT:
            raise LaterVersionError(work.root)
        return files.read_record(record, Plan)


def redo_command(release: str, scope: str = "") -> str:
    words = ["wikidata-parquet", "redo", "--directory", str(Path.cwd()), "--release", release]
    return shlex.join([*words, *(scope.split() or ["build"])])


@contextmanager
def explaining_damage(release: str) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        command = redo_command(release, error.scope)
        raise UserError(f"{error}. To make it again from the source, run `{command}` and then resume.") from error
