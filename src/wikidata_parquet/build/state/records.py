"""The records that each step leaves for the next."""

from collections import Counter
from functools import cached_property

from msgspec import Struct, field

from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Counts, DataSettings, Manifest, ManifestHeader
from wikidata_parquet.sorting.records import ChunkFile, GroupFile, Tally
from wikidata_parquet.sources.changes.change_files import DayRange
from wikidata_parquet.sources.finding import Input
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.source import Coverage, Role
from wikidata_parquet.storage.store import Receipt

WORK_FORMAT = 5


# The ordinal of a property, the number of the batch that has it, and its datatype there.
PropertyType = tuple[int, int, str]


class Group(Struct, frozen=True):
    number: int
    first: int
    last: int
    bytes: int
    threshold: int

    @property
    def chunks(self) -> range:
        return range(self.first, self.last + 1)


class Sizes(Struct, frozen=True, kw_only=True):
    """What the forecast of disk space needs to know of some chunks."""

    datasets: dict[str, int] = {}  # the bytes of each
    ids: int = 0  # the bytes of their lists of ids
    keys: int = 0  # the most that one chunk has, in all its datasets

    def __add__(self, other: "Sizes") -> "Sizes":
        datasets = Counter(self.datasets) + Counter(other.datasets)
        return Sizes(datasets=dict(datasets), ids=self.ids + other.ids, keys=max(self.keys, other.keys))


class Round(Struct, frozen=True, kw_only=True):
    """The state of grouping after one round of plan_group. Each count is a total since the start of the build."""

    group: Group | None = None  # if this round cut one
    groups: int = 0
    grouped: int = 0  # chunks in groups
    measured: int = 0  # chunks whose sizes have been read
    measured_bytes: int = 0
    sizes: Sizes = field(default_factory=Sizes)  # of the measured chunks
    read: Coverage = Coverage()  # what the measured chunks have read
    awaited: int  # chunks that the next round waits for
    admitted: int  # chunks that may run meanwhile
    cleaned: int = 0  # groups whose cleanup the next round waits for


class Plan(Struct, frozen=True, kw_only=True, dict=True):
    work_format: int
    header: ManifestHeader = field(name="edition")  # as stored plans call it
    destination: str
    group_store: str
    places: dict[str, str | None]  # `Settings.places`, as they were in the latest run
    inputs: list[Input]  # each where the latest run found it
    chunks: int  # fewer than the inputs have, in a trial
    opening: Round  # the state before the first round
    base: str = ""  # the release whose parts are further input: a real folder, or hf://OWNER/NAME@TAG
    days: DayRange | None = None  # that the base needs
    polars_version: str = ""  # which gives the checksums

    lacks_redirects: bool = False  # the SQL tables were looked for, and the server has none
    lacks_lexemes: bool = False  # the same, for the dump of lexemes
    added_tables: tuple[str, ...] = ()  # derived ones that the base lacks
    possible_tables: tuple[str, ...] = ()  # those that join the selection if the source turns out to have lexemes

    @cached_property
    def source(self) -> Inputs:
        return Inputs(self.inputs)

    def inputs_for(self, role: Role) -> list[Input]:
        return [one for one in self.inputs if one.role == role]

    @property
    def source_bytes(self) -> int:
        """The bytes in the chunks that this build reads."""
        return self.source.offset(self.chunks)

    def pulls_for(self, chunk: int) -> list[int]:
        """Returns the chunks that must be pulled before this one is converted."""
        return [needed for needed in self.source.downloads_for(chunk) if needed < self.chunks]


class Processed(Struct, frozen=True, kw_only=True):
    counts: LineCounts
    coverage: Coverage | None
    source_crc: int | None
    table_files: list[ChunkFile]
    id_files: list[FileDigest]  # of occurrences (see deduplication/occurrences.py)
    slices_file: FileDigest
    datatypes: tuple[PropertyType, ...] = ()


class KeyAudit(Struct, frozen=True):
    """One entry of an audit sidecar."""

    rows: int
    bytes: int
    min_id: str
    max_id: str


class PartitionSizes(Struct, frozen=True, kw_only=True):
    bytes: int
    coverage: Coverage | None
    sizes: Sizes = field(default_factory=Sizes)


class GroupTable(Struct, frozen=True):
    dataset: Dataset
    tally: Tally
    files: list[GroupFile]


class Merged(Struct, frozen=True, kw_only=True):
    group: Group
    counts: LineCounts
    tables: list[GroupTable]
    id_files: list[FileDigest]
    datatypes: tuple[PropertyType, ...] = ()


class RowDecisions(Struct, frozen=True, kw_only=True):
    """What deduplication tells every task (see deduplication/row_choice.py)."""

    winning_batches: FileDigest  # for each id of the source that has a loser
    replaced: FileDigest  # the ids whose rows in the base are dropped
    datatypes: dict[str, str | None]


class Wave(Struct, frozen=True):
    """Datasets that are sorted and published together. One wave's parts are on disk at a time."""

    expected: list[tuple[Dataset, Tally]]
    reads: list[Dataset]
    tasks: list[int]
    base_rows: dict[str, int] = {}  # that each dataset must read

    @property
    def of_base(self) -> list[Dataset]:
        """The datasets whose parts in the base are read."""
        return list(dict.fromkeys([*self.reads, *(dataset for dataset, _ in self.expected)]))


class PartsPlan(Struct, frozen=True):
    waves: list[Wave]
    counts: Counts
    settings: DataSettings  # for all manifests
    id_files: tuple[FileDigest, ...] = ()  # of all groups, as deduplication read them
    first_hops: dict[str, str] = {}  # for the manifest of `redirects`


class Published(Struct, frozen=True):
    manifests: list[Manifest]
    receipts: dict[str, list[Receipt]]  # by repo
    mentions: dict[str, FileDigest] = {}  # by set, if the wave has its statements
    unparsed: int = 0  # values in the wave's statements


class Promoted(Struct, frozen=True):
    location: str
    is_newest: bool
    rows: int
    bytes: int
    held_back: str = ""  # why it did not become the newest release, with the command that makes it so


class Usage(Struct, frozen=True):
    """The time and memory that a job used. Its marker holds this."""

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
