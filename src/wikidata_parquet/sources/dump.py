"""A dump file as a build pins it, and the proof that its chunks together cover it."""

import hashlib
import re
from io import SEEK_END
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec import Struct

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.units import CutShortError, damaged

Packing = Literal["plain", "gz", "bz2"]

_OFFICIAL_NAME = re.compile(r"(wikidata-\d{8}|latest)-all\.json(\.gz|\.bz2)?")
_PROBES = 64
_PROBE_BYTES = 1 << 16
_OTHER_FORMATS = {
    rb"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    # Both formats allow a "skippable frame" at the start. pzstd writes one.
    rb"[\x50-\x5f]\x2a\x4d\x18": "packed with zstd (or lz4). Unpack it first",
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18": "packed with lz4. Unpack it first",
    rb"\xfd7zXZ": "packed with xz. Unpack it first",
    rb"\x5d\0\0": "packed with lzma. Unpack it first",
    rb"LZIP": "packed with lzip. Unpack it first",
    rb"\x89LZO": "packed with lzop. Unpack it first",
    rb"\x1f\x9d": "packed with compress. Unpack it first",
    rb"\xff\x06\0\0sNaP|\x82SNAPPY": "packed with Snappy. Unpack it first",
    rb"\x78[\x01\x9c\xda]": "packed with zlib. Unpack it first",
    rb"PK\x03\x04": "a zip archive. Unpack it first",
    rb"7z\xbc\xaf": "a 7z archive. Unpack it first",
    rb"Rar!": "a RAR archive. Unpack it first",
    rb"PAR1": "a Parquet file. For the Parquet copy, give the folder that holds its files",
}


class Served(Struct, frozen=True):
    """Where a remote dump is, and what its server says of its version."""

    url: str
    etag: str | None
    modified: str | None


class Dump(Struct, frozen=True, tag="dump"):
    name: str
    packing: Packing
    bytes: int
    fingerprint: str
    written: int | None = None  # a local file's time, in nanoseconds
    served: Served | None = None

    @property
    def is_official(self) -> bool:
        return bool(_OFFICIAL_NAME.fullmatch(self.name))


class Seam(Struct, frozen=True):
    """How a chunk, or a run of chunks, joins its neighbours."""

    first_unit: int
    next_unit: int
    closed: bool | None  # whether its text ends in `]`; None if it has none
    opened: bool = False  # whether the source's text starts with `[`
    cut: bool = False  # whether the source ends within a line, a bzip2 block or a gzip member

    @property
    def is_excerpt(self) -> bool:
        """Whether the source, read to its end, shows that it is only the start of a dump."""
        return self.cut or (self.opened and not self.closed)


NOTHING_READ = Seam(0, 0, None)


def pin(file: BinaryIO, name: str, written: int | None = None) -> Dump:
    """Identify a dump from evenly spread probes, which cover all of a small file."""
    size = file.seek(0, SEEK_END)
    if not size:
        raise UserError(f"the source {name} is empty.")
    digest = hashlib.sha256()
    for position in (*range(0, size, max(_PROBE_BYTES, size // _PROBES)), max(0, size - _PROBE_BYTES)):
        file.seek(position)
        digest.update(file.read(_PROBE_BYTES))
    file.seek(0)
    return Dump(name, packing_of(file.read(8), name), size, digest.hexdigest(), written)


def packing_of(head: bytes, name: str) -> Packing:
    """By content: browsers unpack a download and leave its name."""
    for magic, verdict in _OTHER_FORMATS.items():
        if re.match(magic, head):
            raise UserError(f"the source {name} is {verdict}. A dump is read as plain text, gzip or bzip2.")
    return "bz2" if head.startswith(b"BZh") else "gz" if head.startswith(b"\x1f\x8b") else "plain"


def pin_file(path: Path) -> Dump:
    try:
        # Opening a named pipe would wait for a writer, so this comes first.
        if path.is_fifo() or path.is_char_device() or path.is_socket() or str(path) == "-":
            raise pipe_error(str(path))
        with path.open("rb") as file:
            return pin(file, path.name, path.stat().st_mtime_ns)
    except OSError as error:
        raise UserError(f"the source {path} cannot be read: {error.strerror}.") from error


def pipe_error(source: str) -> UserError:
    return UserError(
        f"the source {source} is a pipe or a device, and a dump is read more than once. "
        "Save it to a file, plain or packed with gzip or bzip2, and give that file's path."
    )


def join(before: Seam, seam: Seam | None) -> Seam:
    """Extend what has been read by the next chunk, which must begin exactly where that ended."""
    if seam is None:
        return before
    if seam.first_unit != before.next_unit:
        raise damaged(before.next_unit // 8, "neighbouring chunks do not meet")
    return Seam(
        first_unit=before.first_unit,
        next_unit=seam.next_unit,
        closed=before.closed if seam.closed is None else seam.closed,
        opened=before.opened or seam.opened,
        cut=before.cut or seam.cut,
    )


def check_whole(dump: Dump, read: Seam, excerpt: bool = False) -> None:
    """Raises UserError unless the chunks cover the dump and, if it is not meant as an excerpt, it has its end."""
    if read.next_unit != 8 * dump.bytes:
        raise damaged(read.next_unit // 8, "what follows cannot be unpacked")
    # A local array under a name of its own may lack its `]`, as `head` leaves it. It is published as an excerpt.
    needs_bracket = dump.is_official or (dump.served is not None and read.opened)
    if not excerpt and (read.cut or (needs_bracket and not read.closed)):
        raise CutShortError(dump.bytes, f"{dump.name} does not end in `]`")
