"""The blocks of a bzip2 file, from any byte on.

Blocks begin at any bit, after a 48-bit mark that can also occur by chance. A mark is believed when the bits from it
to a later mark decode and match their CRC.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

import fbz
import indexed_bzip2

from wikidata_parquet.sources.units import READ_BYTES, Piece, damaged

_HEADER = b"BZh9"
_END_MARK = 0x177245385090
_END_BITS = 80  # the mark and the stream's CRC
_SCAN_OVERLAP = 16  # a mark and the fields that the scan reads after it
_MAX_BLOCK_BITS = 8 * 2_500_000  # 900,000 symbols of at most 20 bits, and the tables
_MAX_CHANCE_MARKS = 3  # in one block; a whole dump has one such mark in about 170 dumps


class Mark(NamedTuple):
    bit: int
    crc: int | None  # None at the end of a stream


def unpack_bzip2(file: BinaryIO, start: int, end: int) -> Iterator[Piece]:
    size = file.seek(0, io.SEEK_END)
    marks = _Marks(file, start)
    expected = None  # where the next unit must begin, once one has been found
    if start == 0:
        yield Piece(0, b"")
        expected = 8 * len(_HEADER)
    while expected != 8 * size:
        mark = marks.pop(at_least=expected or 0)
        if expected is None and (mark is None or mark.bit >= 8 * end):
            return
        unit = _read_unit(file, size, mark, marks) if mark and expected in (None, mark.bit) else None
        if mark and unit:
            text, expected = unit
            yield Piece(mark.bit, text)
        elif expected is not None:
            raise damaged(expected // 8, "no sound bzip2 block follows")


class _Marks:
    """The marks of a file in order, scanned as far as they are asked for."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file = file
        self._position = start
        self._found: deque[Mark] = deque()

    def pop(self, at_least: int) -> Mark | None:
        while next(self.ahead(8 * self._position), None):
            if (mark := self._found.popleft()).bit >= at_least:
                return mark
        return None

    def ahead(self, bit: int) -> Iterator[Mark]:
        """The next marks, without scanning further than a block can reach from `bit`."""
        index = 0
        while index < len(self._found) or (8 * self._position < bit + _MAX_BLOCK_BITS and self._scan()):
            if index < len(self._found):
                yield self._found[index]
                index += 1

    def _scan(self) -> bool:
        length = READ_BYTES // 4
        self._file.seek(self._position)
        data = self._file.read(length + _SCAN_OVERLAP)
        scan = fbz.scan(_HEADER + data)
        found = [(block.bit_offset, block.expected_crc) for block in scan.blocks]
        found += [(stream_end.bit_offset, None) for stream_end in scan.stream_ends]
        for bit, crc in sorted(found):
            if 0 <= (bit := bit - 8 * len(_HEADER)) < 8 * length:
                self._found.append(Mark(8 * self._position + bit, crc))
        self._position += length
        return bool(data)


def _read_unit(file: BinaryIO, size: int, mark: Mark, marks: _Marks) -> tuple[bytes, int] | None:
    """The text of the unit at a mark and the bit at which the next begins, or None if there is no such unit."""
    if mark.crc is None:
        following = -(-(mark.bit + _END_BITS) // 8)
        if following == size:
            return b"", 8 * size
        file.seek(following)
        return (b"", 8 * (following + len(_HEADER))) if re.match(rb"(?s)BZh[1-9].", file.read(5)) else None
    for stop in islice(marks.ahead(mark.bit), 1 + _MAX_CHANCE_MARKS):
        try:
            with indexed_bzip2.open(io.BytesIO(_as_stream(file, mark.bit, stop.bit, mark.crc)), 1) as block:
                return block.read(), stop.bit
        except (RuntimeError, ValueError):
            continue
    return None


def _as_stream(file: BinaryIO, first_bit: int, stop_bit: int, crc: int) -> bytes:
    """One block as a bzip2 file of its own, whose combined CRC is then the block's."""
    file.seek(first_bit // 8)
    bits = stop_bit - first_bit
    block = int.from_bytes(file.read(-(-stop_bit // 8) - first_bit // 8)) >> (-stop_bit % 8) & ((1 << bits) - 1)
    stream = (block << _END_BITS | _END_MARK << 32 | crc) << (-bits % 8)
    return _HEADER + stream.to_bytes(-(-(bits + _END_BITS) // 8))
