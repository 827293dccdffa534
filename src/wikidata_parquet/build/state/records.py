"""What each step leaves for the next."""

from typing import Literal

from msgspec import Struct

from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Counts, DataSettings, Edition, Manifest
from wikidata_parquet.sorting.records import ChunkFile, GroupFile, SortRange, Tally
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.dump import Dump, Seam
from wikidata_parquet.storage.store import HUB, Receipt

WORK_FORMAT = 3


IdKind = Literal["entities", "mentions"]


class Group(Struct, frozen=True):
    number: int
    first: int
    last: int
    bytes: int
    threshold: int

    @property
    def chunks(self) -> range:
        return range(self.first, self.last + 1)


class Round(Struct, frozen=True):
    """The state of grouping after one round of plan_group. All counts of chunks are from the first on."""

    group: Group | None  # if this round cut one
    groups: int
    grouped: int  # chunks in groups
    measured: int  # chunks whose sizes have been read
    measured_bytes: int
    read: Seam  # of the measured chunks
    awaited: int  # chunks that the next round waits for
    admitted: int  # chunks that may run meanwhile
    cleaned: int  # groups whose cleanup the next round waits for


class Plan(Struct, frozen=True):
    work_format: int
    edition: Edition
    destination: str
    group_store: str
    asked: str | None  # the setting `source`, if it is remote
    source: Dump | Copy
    chunk_bytes: int  # of a dump
    chunks: int
    opening: Round

    @property
    def is_remote(self) -> bool:
        return self.asked is not None

    @property
    def is_on_hub(self) -> bool:
        return self.destination.startswith(HUB)

    def offset(self, chunk: int) -> int:
        """The source bytes before a chunk."""
        if isinstance(self.source, Dump):
            return min(chunk * self.chunk_bytes, self.source.bytes)
        return self.source.files[chunk].start if chunk < len(self.source.files) else self.source.bytes

    def pulls_for(self, chunk: int) -> range:
        """The chunks to pull before one is processed. A dump's last line runs on into the next."""
        return range(chunk, min(chunk + 1 + isinstance(self.source, Dump), self.chunks) if self.is_remote else chunk)


class IdFile(FileDigest, frozen=True):
    """A file of sorted ordinals: those of a set's entities, or of the entities that its statements mention."""

    set: str
    kind: IdKind

    @classmethod
    def of(cls, file: FileDigest, set_name: str, kind: IdKind) -> "IdFile":
        return cls(file.path, file.bytes, file.sha256, set_name, kind)


class Processed(Struct, frozen=True, kw_only=True):
    counts: LineCounts
    seam: Seam | None
    source_crc: int | None
    table_files: list[ChunkFile]
    id_files: list[IdFile]
    slices_file: FileDigest


class KeyAudit(Struct, frozen=True):
    """One entry of an audit sidecar."""

    rows: int
    bytes: int
    min_id: str
    max_id: str


class PartitionSizes(Struct, frozen=True):
    bytes: int
    seam: Seam | None


class GroupTable(Struct, frozen=True):
    dataset: Dataset
    tally: Tally
    files: list[GroupFile]


class Merged(Struct, frozen=True, kw_only=True):
    group: Group
    counts: LineCounts
    tables: list[GroupTable]
    id_files: list[IdFile]


class Task(Struct, frozen=True):
    ranges: list[SortRange]
    doubled: list[int]  # the ordinals of ids that occur twice, whose rows go to quarantine
    mentions: dict[str, FileDigest]


class Wave(Struct, frozen=True):
    """Datasets that are sorted and published together. One wave's parts are on disk at a time."""

    expected: list[tuple[Dataset, Tally]]
    reads: list[Dataset]
    tasks: list[int]


class PartsPlan(Struct, frozen=True):
    waves: list[Wave]
    counts: Counts
    settings: DataSettings  # for all manifests


class Published(Struct, frozen=True):
    manifests: list[Manifest]
    receipts: dict[str, list[Receipt]]  # by repo


class Promoted(Struct, frozen=True):
    location: str
    is_newest: bool
    rows: int
    bytes: int
    held_back: str = ""  # why it did not become the newest release, with the command that makes it so


class Usage(Struct, frozen=True):
    """The content of a marker."""

    started: float
    wall_seconds: float
    cpu_seconds: float
    peak_memory_mb: int


class Failure(Struct, frozen=True):
    job: str
    message: str
    log: str

    def __str__(self) -> str:
        return f"{self.message}\n  log: {self.log}"
