"""Reads the records that finished jobs have left in a work folder."""

from typing import TypeVar

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.state.records import Group, Merged, PartsPlan, Published, Round
from wikidata_parquet.build.state.work import Job, Work

T = TypeVar("T")


class JobRecords:
    def __init__(self, work: Work, opening: Round) -> None:
        """`opening` is the state before the first round."""
        self._work, self._opening = work, opening

    def read(self, job: Job, kind: type[T], scope: str = "") -> T:
        """Returns the record of a finished job. `scope` says what must be made again if it has been lost."""
        return files.read_record(self._work.record(job), kind, scope)

    def group(self, number: int) -> Group:
        return [one.group for one in self.rounds() if one.group][number]

    def round_before(self, number: int) -> Round:
        return self.read(Job("plan_group", number - 1), Round) if number else self._opening

    def rounds(self) -> list[Round]:
        """Returns the state before the first round, and after each round so far."""
        rounds = [self._opening]
        while self._work.is_done(job := Job("plan_group", len(rounds) - 1)):
            rounds.append(self.read(job, Round))
        return rounds

    def merged_groups(self) -> list[Merged]:
        numbers = range(self.rounds()[-1].groups)
        return [self.read(Job("merge", number), Merged, f"group {number}") for number in numbers]

    def published_waves(self) -> list[Published]:
        return [self.read(Job("publish", number), Published) for number in range(len(self.parts_plan().waves))]

    def parts_plan(self) -> PartsPlan:
        return self.read(Job("plan_parts"), PartsPlan, "finalise")

    def chunk_crcs(self) -> dict[int, int]:
        """Returns the checksum of each converted chunk that has one."""
        records = {n: self.read(Job("process", n), _ChunkCrc, f"chunk {n}") for n in self._work.numbers("process")}
        return {chunk: record.source_crc for chunk, record in records.items() if record.source_crc is not None}


class _ChunkCrc(msgspec.Struct):
    """The one field of `Processed` that is also read from the finished builds of version 0.2.0."""

    source_crc: int | None
