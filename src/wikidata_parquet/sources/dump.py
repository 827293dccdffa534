"""A dump file as a build pins it, and the proof that its chunks together cover it."""

import hashlib
import re
from io import SEEK_END
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec import Struct

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.units import damaged

Packing = Literal["plain", "gz", "bz2"]

_OFFICIAL_NAME = re.compile(r"(wikidata-\d{8}|latest)-all\.json(\.gz|\.bz2)?")
_PROBES = 64
_PROBE_BYTES = 1 << 16
_OTHER_FORMATS = {
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"7z\xbc\xaf": "a 7z archive. Unpack it first",
    b"PAR1": "a Parquet file. For the Parquet copy, give the folder that holds its files",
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
        if head.startswith(magic):
            raise UserError(f"the source {name} is {verdict}. A dump is read as plain text, gzip or bzip2.")
    return "bz2" if head.startswith(b"BZh") else "gz" if head.startswith(b"\x1f\x8b") else "plain"


def pin_file(path: Path) -> Dump:
    try:
        with path.open("rb") as file:
            return pin(file, path.name, path.stat().st_mtime_ns)
    except OSError as error:
        raise UserError(f"the source {path} cannot be read: {error.strerror}.") from error


def join(before: Seam, seam: Seam | None) -> Seam:
    """Extend what has been read by the next chunk, which must begin exactly where that ended."""
    if seam is None:
        return before
    if seam.first_unit != before.next_unit:
        raise damaged(before.next_unit // 8, "neighbouring chunks do not meet")
    return Seam(before.first_unit, seam.next_unit, before.closed if seam.closed is None else seam.closed)


def check_whole(dump: Dump, read: Seam) -> None:
    if read.next_unit != 8 * dump.bytes:
        raise damaged(read.next_unit // 8, "what follows cannot be unpacked")
    if dump.is_official and not read.closed:
        raise UserError(
            f"the source {dump.name} does not end in `]`, so it is cut short. "
            "Fetch it again or, if it is meant as an excerpt, give it a name of its own."
        )
