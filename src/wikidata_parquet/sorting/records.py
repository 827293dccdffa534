"""What the stages of sorting tell each other about their files. Light jobs read these too, so Arrow is not imported."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Part

# The place of a row in its table's order: 1 for a null and else 0, then the text, for each column before `id`, and last
# the ordinal of the id. So keys compare as their rows do, and () sorts before every row.
SortKey = tuple[int | str, ...]

# The last column of every work file: the batch of lines that a row came in, which tells duplicates of an id apart.
# Tallies leave it out.
BATCH_COLUMN = "batch"
# In place of a group's number: the input is a part of the base, which is read whole, or a file of a late table.
BASE, LATE = -1, -2


class Tally(Struct, frozen=True, array_like=True):
    """A count of rows and their checksum (see checksum.py). Tallies add up in any order."""

    rows: int = 0
    checksum: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, (self.checksum + other.checksum) % 2**64)

    def __sub__(self, other: "Tally") -> "Tally":
        return self + Tally(-other.rows, -other.checksum)


class Span(Struct, frozen=True, array_like=True):
    """Describes some rows of one key: their lowest and highest sort key, their number, and their bytes in memory."""

    low: SortKey
    high: SortKey
    rows: int
    memory: int


class Slice(Struct, frozen=True, array_like=True):
    """Says where some rows of one key lie in a work file."""

    key: str
    row_group: int
    offset: int
    span: Span
    min_id: str
    max_id: str


def split_by_key(slices: list[Slice], file_bytes: int) -> Iterator[tuple[str, list[Slice], int]]:
    """Yields each key of a file with its slices and its bytes. Keys share row groups, so those are an estimate."""
    by_key = defaultdict(list)
    for piece in slices:
        by_key[piece.key].append(piece)
    memory = sum(piece.span.memory for piece in slices)
    for key, pieces in by_key.items():
        yield key, pieces, round(file_bytes * sum(piece.span.memory for piece in pieces) / memory)


class ChunkFile(FileDigest, frozen=True):
    """A chunk's rows of one dataset."""

    dataset: Dataset
    tally: Tally


class GroupFile(FileDigest, frozen=True):
    """A group's rows of some keys of one dataset."""

    slices: list[Slice]


class RangeInput(Struct, frozen=True, kw_only=True):
    """The slices of one group file that overlap a range."""

    dataset: Dataset
    group: int
    path: str
    slices: list[Slice]


class SortRange(Struct, frozen=True, kw_only=True):
    """The rows of one key whose sort keys are at least `low` and below `high`. The last range has no `high`."""

    dataset: Dataset
    key: str
    low: SortKey
    high: SortKey | None
    memory: int
    bytes: int
    inputs: list[RangeInput]
    base: list[Part] = []  # the base's parts that hold this range
    next_base: Part | None = None  # the one after them, in the same key


class SortedRange(Struct, frozen=True, kw_only=True):
    key: str
    low: SortKey
    parts: list[Part]  # by their paths in the task's folder
    is_kept: bool = False  # the one part is the base's, by its path there, and needs no change


class SortedDataset(Struct, frozen=True, kw_only=True):
    """What one task has made of its ranges of one dataset."""

    dataset: Dataset
    ranges: list[SortedRange]
    written: Tally
    withheld: Tally  # rows that were read and, for a reason, not written
    added: Tally  # rows that no group file has: those with a new datatype, and those from another table of the base
    base_rows: int  # that were read
    unparsed: int  # values in the statements that are published
    mentions: FileDigest | None  # the ids that those statements mention
