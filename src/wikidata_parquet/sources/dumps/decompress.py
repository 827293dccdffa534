"""Decompresses a dump from any byte on, however it is compressed."""

from collections.abc import Iterator
from typing import BinaryIO

from wikidata_parquet.sources.dumps.bzip2 import decompress_bzip2
from wikidata_parquet.sources.dumps.compression import Compression
from wikidata_parquet.sources.dumps.gzip import decompress_gzip
from wikidata_parquet.sources.dumps.units import READ_BYTES, Piece


def decompress(file: BinaryIO, compression: Compression, start: int, end: int) -> Iterator[Piece]:
    """Yields the text from the first unit that begins in the byte range to the end of the file.

    It yields nothing if no unit begins in the range.
    """
    return {"plain": _decompress_plain, "gz": decompress_gzip, "bz2": decompress_bzip2}[compression](file, start, end)


def _decompress_plain(file: BinaryIO, start: int, end: int) -> Iterator[Piece]:
    file.seek(position := start)
    while text := file.read(min(end - position, READ_BYTES) if position < end else READ_BYTES // 16):
        yield Piece(8 * position, text)
        position += len(text)
