"""The interface of every source: it is cut into numbered chunks, and each chunk gives lines of entity JSON.

A source is a record, which a build stores in its plan. Every job imports every kind of source, so their modules import
Arrow and HTTP clients only inside the methods that need them.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeVar
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct, structs

from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from wikidata_parquet.wikibase.convert import BadLine
    from wikidata_parquet.wikibase.removals import Removals

S = TypeVar("S", bound="Source")
# Why a build reads a source: the setting `source` names it, it comes along with a dump, or it is of the daily changes.
Role = Literal["named", "lexemes", "changes", "redirects"]

# Wikimedia allows three connections from one address.
CONNECTIONS = 3
# Each batch has a fixed cost of 20 ms. Above 32 MiB, the C library asks the kernel for fresh memory every time.
BATCH_BYTES = 32_000_000


class Coverage(Struct, frozen=True, kw_only=True):
    """The stretch of a file that one or more chunks have read, and what they saw of the file's two ends."""

    first_unit: int = 0  # the bit at which the first unit begins (see units.py)
    next_unit: int = 0  # the bit at which the first unit of the next chunk must begin
    opened: bool = False  # whether the file's text starts with `[`
    closed: bool | None = None  # whether the text that was read ends in `]`; None if there was no text
    cut: bool = False  # whether the file ends within a line, a bzip2 block or a gzip member
    follows_excerpt: bool = False  # whether an earlier file of the source was an excerpt

    @property
    def is_excerpt(self) -> bool:
        """Whether a file that was read to its end is only the start of a dump, or an earlier file was."""
        return self.cut or (self.opened and not self.closed) or self.follows_excerpt


class Parents(NamedTuple):
    """For each entity that a day has edited, the revision before the first of those edits: 0 if it is new."""

    ids: list[str]
    revisions: list[int]


class ChunkLines:
    """The entities of one chunk, to be read once. The attributes are final after that."""

    is_current = False  # whether they beat every other occurrence of their ids, even a later revision
    coverage: Coverage | None = None
    bare_labels = 0  # labels that were left out because the source gives no language

    def __iter__(self) -> Iterator["pa.Array | Removals | Parents | BadLine"]:
        """Yields batches of lines with one entity each, ids that are gone, and what could not be made into a line."""
        raise NotImplementedError

    def original(self, line: bytes) -> bytes:
        """Returns a line of the last batch as the source has it, for the quarantine."""
        return line

    def mentioned_lines(self, set_name: str, ids: "pa.Array") -> "pa.Array":
        """Returns a line for each entity that these entities of the last batch mention, once for each set.

        Only a source that `brings_mentioned` has such lines.
        """
        raise NotImplementedError


def in_batches(lines: Iterable[bytes]) -> Iterator["pa.Array"]:
    import pyarrow as pa

    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= BATCH_BYTES:
            yield pa.array(batch, pa.string())
            batch, size = [], 0
    yield pa.array(batch, pa.string())


@dataclass(frozen=True)
class Access:
    """What a job needs to read a source: the run's settings, and the work folder that holds downloads."""

    settings: Settings
    folder: Path
    first_chunk: int = 0  # the number that the source's chunk 0 has in the build

    def for_any_keys(self) -> "Access":
        """Returns this without the chosen languages and sites, to check a file that need not have them."""
        return replace(self, settings=structs.replace(self.settings, languages=None, sites=None))

    def downloaded(self, chunk: int) -> Path:
        return download_path(self.folder, self.first_chunk + chunk)

    def connection(self, chunk: int) -> AbstractContextManager[None]:
        """Waits for one of the connections that all jobs share. A chunk always gets the same, so it has one writer."""
        return self.lock("connections.lock", (self.first_chunk + chunk) % CONNECTIONS)

    @contextmanager
    def lock(self, name: str, slot: int = 0) -> Iterator[None]:
        """Waits until no other job holds this slot of the lock file."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX, 1, slot)
            yield


def download_path(folder: Path, chunk: int) -> Path:
    return folder / "pulled" / f"{chunk:04}"


def find_path(given: str, launched_in: Path) -> Path:
    """Returns the full form of a path, which may be relative to --directory or to the shell's folder."""
    path = Path(given).expanduser()
    here, there = path.absolute(), launched_in / path
    if here.exists() and there.exists() and not here.samefile(there):
        raise UserError(f"{given} could be {here} or {there}. Give its full path.")
    return there if there.exists() else here


def stored_path(path: Path) -> str:
    """Returns a full path in a form that a plan can hold. A path need not be valid text, and JSON must be."""
    return quote(os.fsencode(path.absolute()))


def real_path(stored: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(stored)))


class Source(Struct, frozen=True, kw_only=True):
    """What a source holds, where it is now, and how it is cut into chunks."""

    name: str
    bytes: int
    fingerprint: str  # identifies the source in manifests
    chunk_bytes: int = 0  # of each chunk, if the source can be cut anywhere
    role: Role = "named"
    shares_chunk: bool = False  # with the source before it (see small_files.py)

    # Planning

    @classmethod
    def named_by(cls, places: Sequence[Path | str]) -> Self | None:
        """Returns the source if the setting `source` names one of this kind. It gives local files as full paths."""
        return None

    def in_chunks(self, chunk_bytes: int | None, cores: int) -> Self:
        """Returns the source cut into chunks: of this size if it can, and by default of a size that suits the cores."""
        return self

    @property
    def chunks(self) -> int:
        raise NotImplementedError

    @property
    def promises_lexemes(self) -> bool:
        """Whether it is known to have lexemes before it is read. Any dump may turn out to have some."""
        return False

    def offset(self, chunk: int) -> int:
        """Returns how many of the source's bytes come before a chunk. Past the last chunk, that is all of them."""
        return self.bytes * min(chunk, self.chunks) // self.chunks

    @property
    def release_ratio(self) -> float:
        """A guess at the size of a whole release, as a multiple of the source's size."""
        return 1.0

    def memory_mb(self, chunk: int) -> int:
        """Returns the memory that the job which converts a chunk may need."""
        return 1200

    def brings_mentioned(self, entity_field: str | None) -> bool:
        """Returns whether a chunk holds this field, such as `labels`, of the entities that its statements mention."""
        return False

    # Reading

    def check_start(self, access: Access) -> None:
        """Raises UserError, within seconds, if the source is the wrong kind of file or does not fit the settings."""

    def downloads_for(self, chunk: int) -> range:
        """Returns the chunks that must be downloaded before this one is read. A local chunk needs none."""
        return range(0)

    def readers_of(self, chunk: int) -> range:
        """Returns the chunks that may read this one's download, which is kept until they are converted."""
        return range(chunk, chunk + 1)

    def download(self, chunk: int, access: Access) -> None:
        """Completes the file `access.downloaded(chunk)`. The caller holds the chunk's connection."""
        raise NotImplementedError

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        raise NotImplementedError

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        """Adds what a chunk has read to what all chunks before it have. Raises UserError if any text was missed."""
        return before

    # Knowing a source again

    def moved_to(self, found: S) -> S | None:
        """Returns `found` cut into this source's chunks if it has the same content, wherever it is. Otherwise None."""
        return found if type(found) is type(self) and found.fingerprint == self.fingerprint else None

    @property
    def needs_chunk_crcs(self) -> bool:
        """Whether `moved_to` could miss an edit. A build then keeps each chunk's checksum, for the next two methods."""
        return False

    def chunk_crc(self, chunk: int, access: Access) -> int:
        """Returns the checksum of a chunk that has just been read."""
        raise NotImplementedError

    def was_edited(self, planned: "Source", crcs: Mapping[int, int], access: Access) -> bool:
        """Returns whether chunks of `planned` that were read with these checksums now have other bytes here."""
        raise NotImplementedError


class EarlierInput(Source, frozen=True, kw_only=True, tag="earlier"):
    """An input in the plan of an earlier version, of a kind that is no longer read. Reports need only its size."""

    chunk_count: int
    role: Role = "changes"

    @property
    def chunks(self) -> int:
        return self.chunk_count
