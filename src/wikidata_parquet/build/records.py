"""What each step leaves for the next."""

from msgspec import Struct

from wikidata_parquet.build.intake import Intake
from wikidata_parquet.files import Sealed
from wikidata_parquet.manifest import Choices, Counts, Edition, Manifest, Part
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.dump import Dump, Seam
from wikidata_parquet.stores.store import HUB, Receipt
from wikidata_parquet.tables.catalogue import Dataset

WORK_FORMAT = 3


class Tally(Struct, frozen=True, array_like=True):
    """Rows and their checksum, which add up in any order."""

    rows: int = 0
    checksum: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, (self.checksum + other.checksum) % 2**64)

    def __sub__(self, other: "Tally") -> "Tally":
        return self + Tally(-other.rows, -other.checksum)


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


class Span(Struct, frozen=True, array_like=True):
    """Some rows of one key: their lowest and highest ordinal, and how much they take as Arrow."""

    low: int
    high: int
    rows: int
    memory: int


class Slice(Struct, frozen=True, array_like=True):
    """Where some rows of one key lie in a chunk's table file."""

    key: str
    row_group: int
    offset: int
    span: Span
    min_id: str
    max_id: str


class IdFile(Sealed, frozen=True):
    """Sorted ordinals: of a set's entities, or of those that it mentions."""

    dataset: Dataset


class ChunkTable(Sealed, frozen=True):
    dataset: Dataset
    tally: Tally


class Processed(Struct, frozen=True):
    intake: Intake
    seam: Seam | None
    source_crc: int | None
    tables: list[ChunkTable]
    id_files: list[IdFile]
    layouts: Sealed


class KeyAudit(Struct, frozen=True):
    """One entry of an audit sidecar."""

    rows: int
    bytes: int
    min_id: str
    max_id: str


class PartitionSizes(Struct, frozen=True):
    bytes: int
    by_dataset: dict[str, int]
    seam: Seam | None


class GroupFile(Sealed, frozen=True):
    key: str
    spans: list[Span]  # one for each row group


class GroupTable(Struct, frozen=True):
    dataset: Dataset
    tally: Tally
    files: list[GroupFile]


class Merged(Struct, frozen=True):
    group: Group
    intake: Intake
    tables: list[GroupTable]
    id_files: list[IdFile]


class Input(Struct, frozen=True):
    dataset: Dataset
    group: int
    path: str
    row_groups: list[int]


class IdRange(Struct, frozen=True):
    """The rows of one key whose ordinals are at least `low` and below `high`."""

    dataset: Dataset
    key: str
    low: int
    high: int
    memory: int
    bytes: int
    inputs: list[Input]


class Task(Struct, frozen=True):
    ranges: list[IdRange]
    doubled: list[int]  # the ordinals of ids that occur twice, whose rows go to quarantine
    mentions: dict[str, Sealed]


class Wave(Struct, frozen=True):
    """Datasets that are sorted and published together. One wave's parts are on disk at a time."""

    expected: list[tuple[Dataset, Tally]]
    reads: list[Dataset]
    tasks: list[int]


class PartsPlan(Struct, frozen=True):
    waves: list[Wave]
    counts: Counts
    settings: Choices  # for all manifests


class SortedRange(Struct, frozen=True):
    dataset: Dataset
    key: str
    low: int
    parts: list[Part]  # by their paths in the task's folder
    written: Tally
    withheld: Tally  # in quarantine, repeats, or labels that the set does not mention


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
