"""A dump file on this machine, and the built-in sample, which becomes such a file in the work folder."""

import hashlib
import io
import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, Self

from msgspec.structs import replace

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import pipe_error
from wikidata_parquet.sources.dumps.compression import compression_of
from wikidata_parquet.sources.dumps.dump import Dump, crc_of, hash_spots
from wikidata_parquet.sources.paths import is_unmatched_glob
from wikidata_parquet.sources.source import Access, Source, real_path, stored_path

log = logging.getLogger(__name__)

_PROBES = 64
_PROBE_BYTES = 1 << 16
_SAMPLE_CHUNKS = 6


class LocalDump(Dump, frozen=True, kw_only=True, tag="dump"):
    location: str = ""  # see `stored_path`
    written: int | None = None  # the file's modification time, in nanoseconds

    @classmethod
    def at(cls, path: Path) -> Self:
        if is_unmatched_glob(path):
            raise UserError(f"the source {path} matches no file.")
        try:
            # Opening a named pipe would wait for a writer, so this comes first.
            if path.is_fifo() or path.is_char_device() or path.is_socket() or str(path) == "-":
                raise pipe_error(str(path))
            with path.open("rb") as file:
                return replace(cls.of(file, path.name), location=stored_path(path), written=path.stat().st_mtime_ns)
        except OSError as error:
            raise UserError(f"the source {path} cannot be read: {error.strerror}.") from error

    @classmethod
    def of(cls, file: BinaryIO, name: str) -> Self:
        """The fingerprint is a hash of evenly spread probes, which cover all of a file of up to 4 MB."""
        size = file.seek(0, os.SEEK_END)
        if not size:
            raise UserError(f"the source {name} is empty.")
        digest = hashlib.sha256()
        for start in (*range(0, size, max(_PROBE_BYTES, size // _PROBES)), max(0, size - _PROBE_BYTES)):
            digest.update(_read(file, range(start, start + _PROBE_BYTES)))
        return cls(
            name=name,
            bytes=size,
            fingerprint=digest.hexdigest(),
            compression=compression_of(_read(file, range(8)), name),
            spot_hash=hash_spots(size, lambda span: _read(file, span)),
        )

    @property
    def path(self) -> Path:
        return real_path(self.location)

    def open(self, access: Access) -> BinaryIO:
        if self.at(self.path).fingerprint != self.fingerprint:
            raise UserError(f"the source {self.path} has changed since this build began.")
        return self.path.open("rb")

    def _span_to_read(self, chunk: int, file: BinaryIO) -> range:
        """A pretty-printed file cannot be cut at newlines, so the first chunk reads all of it and the rest nothing."""
        from wikidata_parquet.sources.dumps.lines import is_pretty_printed

        if is_pretty_printed(file, self.compression):
            return range(self.bytes if chunk else 0, self.bytes)
        return self.span(chunk)

    def has_content_of(self, planned: Dump) -> bool:
        if self.fingerprint == planned.fingerprint:
            return True
        if isinstance(planned, LocalDump) or not super().has_content_of(planned):
            return False
        if not (kind := planned.checksum_kind):
            return True
        log.warning("Comparing %s with its published checksum, which reads all of it.", self.path)
        with self.path.open("rb") as file:
            return f"{kind}:{hashlib.file_digest(file, kind).hexdigest()}" == planned.fingerprint

    def was_edited(self, planned: Source, crcs: Mapping[int, int], access: Access) -> bool:
        if not self.path.is_file():  # it may be deleted once it has been read
            return False
        if isinstance(planned, LocalDump) and planned.written == self.path.stat().st_mtime_ns:
            return False
        with self.path.open("rb") as file:
            return any(crc_of(file, self.span(chunk)) != crc for chunk, crc in crcs.items())


class Sample(Dump, frozen=True, kw_only=True, tag="sample"):
    @classmethod
    def named_by(cls, places: Sequence[Path | str]) -> Self | None:
        return cls.make() if list(places) == ["sample"] else None

    @classmethod
    def make(cls) -> Self:
        from wikidata_parquet.sources.dumps.sample import NAME, sample_dump

        made = LocalDump.of(io.BytesIO(sample_dump()), NAME)
        return cls(**{name: getattr(made, name) for name in cls.__struct_fields__})

    def in_chunks(self, chunk_bytes: int | None, cores: int) -> Self:
        return replace(self, chunk_bytes=chunk_bytes or math.ceil(self.bytes / _SAMPLE_CHUNKS))

    @property
    def promises_lexemes(self) -> bool:
        return True

    def check_start(self, access: Access) -> None:
        from wikidata_parquet.sources.dumps.sample import sample_dump

        files.write_bytes(access.folder / self.name, sample_dump())
        super().check_start(access)

    def open(self, access: Access) -> BinaryIO:
        return (access.folder / self.name).open("rb")

    def has_content_of(self, planned: Dump) -> bool:
        return self.fingerprint == planned.fingerprint


def _read(file: BinaryIO, span: range) -> bytes:
    file.seek(span.start)
    return file.read(len(span))
