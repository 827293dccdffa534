"""Decompresses the members of a gzip file, from any byte on. A member of any length is read in bounded memory."""

import io
from collections.abc import Generator, Iterator
from typing import BinaryIO

from isal import igzip_lib

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps.units import READ_BYTES, CutShortError, Piece, corrupt_source

MAGIC = b"\x1f\x8b\x08"
_INPUT_BYTES = 1 << 16
# The magic occurs by chance every 17 MB. What follows it then fails to inflate long before this much text.
_TRIAL_BYTES = 1 << 18


def decompress_gzip(file: BinaryIO, start: int, end: int) -> Iterator[Piece]:
    size = file.seek(0, io.SEEK_END)
    position = 0 if start == 0 else next((at for at in _candidates(file, start, end) if _inflates(file, at)), size)
    while position < size:
        position = yield from _member(file, position)
        position = _skip_padding(file, position)


def _member(file: BinaryIO, start: int) -> Generator[Piece, None, int]:
    """Yields the member's text, checks its CRC, and returns the byte after it."""
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    file.seek(start)
    while not inflater.eof:
        data = file.read(_INPUT_BYTES) if inflater.needs_input else b""
        try:
            text = inflater.decompress(data, READ_BYTES)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub is no exception
            raise corrupt_source(file.tell(), f"gzip: {error}") from error
        if inflater.needs_input and not (data or text or inflater.eof):
            raise CutShortError(file.tell(), "the last gzip member does not end")
        if text or inflater.eof:
            yield Piece(8 * start, text)
    return file.tell() - len(inflater.unused_data)


def _candidates(file: BinaryIO, start: int, end: int) -> Iterator[int]:
    for position in range(start, end, READ_BYTES):
        file.seek(position)
        data = file.read(min(READ_BYTES, end - position) + len(MAGIC) - 1)
        found = -1
        while (found := data.find(MAGIC, found + 1)) >= 0:
            yield position + found


def _inflates(file: BinaryIO, start: int) -> bool:
    inflated = 0
    try:
        for piece in _member(file, start):
            inflated += len(piece.text)
            if inflated >= _TRIAL_BYTES:
                break
    except CutShortError:
        return inflated > 0
    except UserError:
        return False
    return True


def _skip_padding(file: BinaryIO, position: int) -> int:
    """Tapes and some archivers pad a member with zeros, which gzip accepts."""
    file.seek(position)
    while (data := file.read(512)).startswith(b"\0"):
        position += len(data) - len(data.lstrip(b"\0"))
        file.seek(position)
    return position
