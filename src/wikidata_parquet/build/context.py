"""A build as its steps see it: settings, work folder, records and stores."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.records import Group, Merged, PartsPlan, Plan, Round
from wikidata_parquet.build.work import WORK, Job, Work
from wikidata_parquet.errors import DamageError
from wikidata_parquet.settings import Settings
from wikidata_parquet.stores.folder import FolderStore
from wikidata_parquet.stores.store import HUB, Store
from wikidata_parquet.tables.catalogue import SETS, Dataset

T = TypeVar("T")


@dataclass
class Build:
    settings: Settings
    release: str
    source: str  # where the source is now
    cores: int
    plan: Plan

    @cached_property
    def work(self) -> Work:
        return Work(WORK / self.release)

    def encode(self) -> bytes:
        """For a job in another process."""
        return msgspec.msgpack.encode(self)

    def read(self, job: Job, kind: type[T], scope: str = "") -> T:
        """The record of a finished job. `scope` says what must be made again if it has been lost."""
        return read_work_file(self.work.record(job), kind, scope)

    def group(self, number: int) -> Group:
        return [one.group for one in self.rounds() if one.group][number]

    @cached_property
    def published(self) -> list[Dataset]:
        return self.plan.edition.settings.selection.datasets

    def inputs_of(self, dataset: Dataset) -> list[Dataset]:
        """The datasets whose group files a published one is made from."""
        return [Dataset(name, "labels") for name in SETS] if dataset.table == "claims_labels" else [dataset]

    @cached_property
    def grouped(self) -> list[Dataset]:
        """The datasets that go through chunks and groups."""
        return list(dict.fromkeys(needed for dataset in self.published for needed in self.inputs_of(dataset)))

    def repo(self, dataset: Dataset) -> str:
        return dataset.repo(self.plan.edition.settings.name)

    @cached_property
    def destination(self) -> Store:
        if not self.plan.destination.startswith(HUB):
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
        return self.work.record(job).exists()

    def rounds(self) -> list[Round]:
        """The opening state, and that after each round so far."""
        rounds = [self.plan.opening]
        while self.is_done(job := Job("plan_group", len(rounds) - 1)):
            rounds.append(self.read(job, Round))
        return rounds

    def merged_groups(self) -> list[Merged]:
        numbers = range(self.rounds()[-1].groups)
        return [self.read(Job("merge", number), Merged, f"group {number}") for number in numbers]

    def parts_plan(self) -> PartsPlan:
        return self.read(Job("plan_parts"), PartsPlan, "finalise")


def read_work_file(path: Path, kind: type[T], scope: str = "") -> T:
    try:
        return files.read_json(path, kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamageError(f"{path} is missing or damaged", scope) from error


def redo_command(release: str, scope: str = "") -> str:
    words = ["wikidata-parquet", "redo", "--directory", str(Path.cwd()), "--release", release]
    return shlex.join([*words, *(scope.split() or ["build"])])


def explain_damage(error: DamageError, release: str) -> str:
    return f"{error}. To make it again from the source, run `{redo_command(release, error.scope)}` and then resume."
