"""What local and remote dump files share. A chunk is a byte range of the file as it is compressed."""

import hashlib
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, ClassVar, Self

from msgspec import field
from msgspec.structs import replace

from wikidata_parquet.settings import date_in
from wikidata_parquet.sources.dumps.compression import Compression
from wikidata_parquet.sources.dumps.units import READ_BYTES, CutShortError, corrupt_source
from wikidata_parquet.sources.source import Access, ChunkLines, Coverage, S, Source

_OFFICIAL_NAME = re.compile(r"(wikidata-\d{8}|latest)-(all|lexemes)\.json(\.gz|\.bz2)?")
# A chunk of the first size is worth starting a process for, and one of the second takes up to 20 s.
_CHUNK_BYTES = {"bz2": (2e6, 64e6), "gz": (4e6, 64e6), "plain": (32e6, 512e6)}
# A whole release is about as large as the dump is as bzip2.
_RELEASE_RATIOS = {"bz2": 1.0, "gz": 0.66, "plain": 0.057}
_SPOTS = 8


class Dump(Source, frozen=True, kw_only=True):
    compression: Compression = field(name="packing")  # as stored plans call it
    spot_hash: str = ""  # see `hash_spots`; plans of version 0.2.0 lack it

    least_chunks_per_core: ClassVar[int] = 1

    def open(self, access: Access) -> BinaryIO:
        raise NotImplementedError

    def in_chunks(self, chunk_bytes: int | None, cores: int) -> Self:
        """By default the chunks are equal, and each core gets the same number."""
        least, most = _CHUNK_BYTES[self.compression]
        per_core = max(math.ceil(self.bytes / most / cores), self.least_chunks_per_core)
        return replace(self, chunk_bytes=chunk_bytes or math.ceil(max(self.bytes / (per_core * cores), least)))

    @property
    def chunks(self) -> int:
        return math.ceil(self.bytes / self.chunk_bytes)

    def offset(self, chunk: int) -> int:
        return min(chunk * self.chunk_bytes, self.bytes)

    def span(self, chunk: int) -> range:
        return range(self.offset(chunk), self.offset(chunk + 1))

    @property
    def release_ratio(self) -> float:
        return _RELEASE_RATIOS[self.compression]

    @property
    def promises_lexemes(self) -> bool:
        return is_named_lexemes(self.name)

    def check_start(self, access: Access) -> None:
        from wikidata_parquet.sources.dumps.peek import check_start

        with self.open(access) as file:
            check_start(file, self.compression, self.name, access.settings.languages, access.settings.sites)

    @contextmanager
    def open_chunk(self, chunk: int, access: Access) -> Iterator[ChunkLines]:
        from wikidata_parquet.sources.dumps.lines import DumpLines

        with self.open(access) as file:
            span = self._span_to_read(chunk, file)
            yield DumpLines(file, self.compression, span.start, span.stop, access.settings.excerpt)

    def _span_to_read(self, chunk: int, file: BinaryIO) -> range:
        return self.span(chunk)

    def add_coverage(self, before: Coverage, chunk: int, found: Coverage | None, excerpt: bool) -> Coverage:
        read = before
        if found:
            if found.first_unit != before.next_unit:
                raise corrupt_source(before.next_unit // 8, "neighbouring chunks do not meet")
            read = Coverage(
                next_unit=found.next_unit,
                opened=before.opened or found.opened,
                closed=before.closed if found.closed is None else found.closed,
                cut=before.cut or found.cut,
                follows_excerpt=before.follows_excerpt,
            )
        if chunk == self.chunks - 1:
            self.check_whole(read, excerpt)
        return read

    def check_whole(self, read: Coverage | None, excerpt: bool) -> None:
        """Raises UserError unless all of the file was read and, if it is not meant as an excerpt, it has its end."""
        read = read or Coverage()
        if read.next_unit != 8 * self.bytes:
            raise corrupt_source(read.next_unit // 8, "what follows cannot be decompressed")
        if not excerpt and (read.cut or (self._needs_bracket(read) and not read.closed)):
            raise CutShortError(self.bytes, f"{self.name} does not end in `]`")

    def _needs_bracket(self, read: Coverage) -> bool:
        """Under any other name, an array may lack its `]`, as `head` leaves it. It is published as an excerpt."""
        return bool(_OFFICIAL_NAME.fullmatch(self.name))

    def moved_to(self, found: S) -> S | None:
        if isinstance(found, Dump) and found.bytes == self.bytes and found.has_content_of(self):
            return replace(found, name=self.name, chunk_bytes=self.chunk_bytes)
        return None

    def has_content_of(self, planned: "Dump") -> bool:
        """Compares with a dump of the same size, by the best evidence that both have."""
        if self.checksum_kind and self.checksum_kind == planned.checksum_kind:
            return self.fingerprint == planned.fingerprint
        return planned.spot_hash in ("", self.spot_hash)

    @property
    def checksum_kind(self) -> str:
        """`sha1` or `md5` if the fingerprint is a published checksum of the whole file, and otherwise empty."""
        return self.fingerprint.rpartition(":")[0]

    @property
    def needs_chunk_crcs(self) -> bool:
        """An edit nearly always changes the size of a compressed file, but often not that of plain text."""
        return self.compression == "plain"

    def chunk_crc(self, chunk: int, access: Access) -> int:
        with self.open(access) as file:
            return crc_of(file, self.span(chunk))


def has_published_name(file_name: str) -> bool:
    """Returns whether a dump has the name, with the date, that Wikimedia gave it."""
    return bool(_OFFICIAL_NAME.fullmatch(file_name)) and not file_name.startswith("latest")


def leading_name(names: Sequence[str]) -> str:
    """Returns the file that a release is named and dated after: the newest that is not of lexemes, or the first."""
    return max(names, key=lambda name: (not is_named_lexemes(name), date_in(name) or ""))


def is_named_lexemes(file_name: str) -> bool:
    return "lexemes" in file_name.lower()


def hash_spots(size: int, read: Callable[[range], bytes]) -> str:
    """Hashes a few short stretches from a file's start to its end. That is little enough to ask of a server."""
    length = min(size, max(16, size // 10_000), 1 << 16)
    starts = sorted({(size - length) * spot // (_SPOTS - 1) for spot in range(_SPOTS)})
    return hashlib.sha256(b"".join(read(range(start, start + length)) for start in starts)).hexdigest()


def crc_of(file: BinaryIO, span: range) -> int:
    crc = 0
    file.seek(span.start)
    while data := file.read(min(READ_BYTES, span.stop - file.tell())):
        crc = zlib.crc32(data, crc)
    return crc
