"""Decompresses the blocks of a bzip2 file, from any byte on.

Blocks begin at any bit, after a 48-bit mark that can also occur by chance. A mark is real if the bits from it
to a later mark decode and match their CRC.
"""

import io
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import BinaryIO, NamedTuple

import mibz2
import numpy as np

from wikidata_parquet.sources.dumps.units import READ_BYTES, CutShortError, Piece, corrupt_source

_HEADER = b"BZh9"
_BLOCK_MARK = 0x314159265359
_END_MARK = 0x177245385090
_MARK_BITS = 80  # with the CRC that follows
_MAX_BLOCK_BITS = 8 * 2_500_000  # 900,000 symbols of at most 20 bits, and the tables
_MAX_CHANCE_MARKS = 3  # in one block; a whole dump has one such mark in about 170 dumps


class Mark(NamedTuple):
    bit: int
    crc: int | None  # None at the end of a stream


def decompress_bzip2(file: BinaryIO, start: int, end: int) -> Iterator[Piece]:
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
            is_last = mark is None or (mark.bit == expected and not any(marks.ahead(mark.bit)))
            if is_last and 8 * size - expected < _MAX_BLOCK_BITS:
                raise CutShortError(expected // 8, "the last bzip2 block does not end")
            raise corrupt_source(expected // 8, "no valid bzip2 block follows")


# Whatever its shift, a mark covers a whole aligned pair of bytes within its first 32 bits. For each such pair, how many
# bits before it the mark would begin.
_LEADS: dict[int, set[int]] = defaultdict(set)
for _mark, _lead in product((_BLOCK_MARK, _END_MARK), range(16)):
    _LEADS[_mark >> (32 - _lead) & 0xFFFF].add(_lead)
_MAY_BE_MARK = np.isin(np.arange(1 << 16), list(_LEADS))


def find_marks(data: bytes) -> Iterator[Mark]:
    """Yields the marks in order. Only one byte pair in 2,000 needs a closer look, so this is ten times faster than
    the scans of the bzip2 libraries.
    """
    pairs = np.frombuffer(data, ">u2", len(data) // 2)
    for index in np.flatnonzero(_MAY_BE_MARK.take(pairs)).tolist():
        for bit in sorted(16 * index - lead for lead in _LEADS[int(pairs[index])]):
            if 0 <= bit <= 8 * len(data) - _MARK_BITS:
                bits = int.from_bytes(data[bit // 8 : -(-(bit + _MARK_BITS) // 8)]) >> (-bit % 8)
                mark, crc = divmod(bits % (1 << _MARK_BITS), 1 << 32)
                if mark in (_BLOCK_MARK, _END_MARK):
                    yield Mark(bit, crc if mark == _BLOCK_MARK else None)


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
        """Yields the next marks, without scanning further than a block can reach from `bit`."""
        index = 0
        while index < len(self._found) or (8 * self._position < bit + _MAX_BLOCK_BITS and self._scan()):
            if index < len(self._found):
                yield self._found[index]
                index += 1

    def _scan(self) -> bool:
        length = READ_BYTES // 4
        self._file.seek(self._position)
        data = self._file.read(length + _MARK_BITS // 8)
        self._found += (Mark(8 * self._position + bit, crc) for bit, crc in find_marks(data) if bit < 8 * length)
        self._position += length
        return bool(data)


def _read_unit(file: BinaryIO, size: int, mark: Mark, marks: _Marks) -> tuple[bytes, int] | None:
    """Returns the text of the unit at a mark and the bit at which the next unit begins, or None for a chance mark."""
    if mark.crc is None:
        following = -(-(mark.bit + _MARK_BITS) // 8)
        if following == size:
            return b"", 8 * size
        file.seek(following)
        return (b"", 8 * (following + len(_HEADER))) if re.match(rb"(?s)BZh[1-9].", file.read(5)) else None
    for stop in islice(marks.ahead(mark.bit), 1 + _MAX_CHANCE_MARKS):
        with suppress(mibz2.DecodeError):
            return mibz2.decompress(_as_stream(file, mark, stop.bit), threads=1), stop.bit
    return None


def _as_stream(file: BinaryIO, mark: Mark, stop_bit: int) -> bytes:
    """Returns one block as a bzip2 file of its own. The CRC of such a file equals that of its block."""
    file.seek(mark.bit // 8)
    whole, rest = divmod(stop_bit - mark.bit, 8)
    compressed, shift = np.frombuffer(file.read(whole + 2), np.uint8), mark.bit % 8
    block = compressed[:-1] << shift | compressed[1:] >> (8 - shift)
    ending = (int(block[-1]) >> (8 - rest) << _MARK_BITS | _END_MARK << 32 | (mark.crc or 0)) << (-rest % 8)
    return _HEADER + bytes(block[:-1].data) + ending.to_bytes(-(-(rest + _MARK_BITS) // 8))
