"""Unpacks a dump from any byte on, however it is packed."""

from collections.abc import Iterator
from typing import BinaryIO

from wikidata_parquet.sources.bzip2 import unpack_bzip2
from wikidata_parquet.sources.gzip import unpack_gzip
from wikidata_parquet.sources.packing import Packing
from wikidata_parquet.sources.units import READ_BYTES, Piece


def unpack(file: BinaryIO, packing: Packing, start: int, end: int) -> Iterator[Piece]:
    """Yields the text from the first unit that begins in the byte range to the end of the file.

    It yields nothing if no unit begins in the range.
    """
    return {"plain": _unpack_plain, "gz": unpack_gzip, "bz2": unpack_bzip2}[packing](file, start, end)


def _unpack_plain(file: BinaryIO, start: int, end: int) -> Iterator[Piece]:
    file.seek(position := start)
    while text := file.read(min(end - position, READ_BYTES) if position < end else READ_BYTES // 16):
        yield Piece(8 * position, text)
        position += len(text)
