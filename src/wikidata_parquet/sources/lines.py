"""The lines that belong to a chunk, which is a byte range of the dump as it is packed.

A chunk owns each line whose preceding newline lies in a unit that begins in its range, and reads on to finish the
last one. The first chunk also owns the first line. So every line has one owner, with no pass over the file.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END
from typing import BinaryIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dump import Packing, Seam
from wikidata_parquet.sources.unpack import unpack

MAX_LINE_BYTES = 256_000_000
BATCH_BYTES = 24_000_000

# An entity starts with { and ends with }, so the array's own punctuation can go from both ends of any line.
_SPACE = " \t\r\n\ufeff"
_AROUND_ENTITY = f"[],{_SPACE}"
_ARRAY_ON_A_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\[ *\{[^\n]*+\s*+$")


class ChunkLines:
    """Iterates once over the chunk's entities, as arrays of lines. After that, `seam` is known."""

    def __init__(self, file: BinaryIO, packing: Packing, start: int, end: int) -> None:
        self._size = file.seek(0, SEEK_END)
        self._pieces = unpack(file, packing, start, end)
        self._start, self._end = start, end
        self._first_unit: int | None = None
        self._next_unit = 8 * self._size
        self._closed: bool | None = None
        self._originals: dict[bytes, bytes] = {}

    @property
    def seam(self) -> Seam | None:
        """None if no unit begins in the chunk."""
        return None if self._first_unit is None else Seam(self._first_unit, self._next_unit, self._closed)

    def __iter__(self) -> Iterator[pa.Array]:
        texts: list[bytes] = []
        size = open_line = 0
        for text in self._owned_text():
            newline = text.find(b"\n")
            if open_line + (len(text) if newline < 0 else newline) > MAX_LINE_BYTES:
                raise UserError(
                    f"a line is longer than {MAX_LINE_BYTES // 10**6} MB, which no entity is. "
                    "The source must have one entity a line."
                )
            whole = text.rfind(b"\n") + 1
            open_line = len(text) - whole if whole else open_line + len(text)
            size += len(text)
            if whole and size >= BATCH_BYTES:
                texts.append(text[:whole])
                yield from _in_batches(self._split(texts))
                text, size = text[whole:], open_line
            texts.append(text)
        yield from _in_batches(self._split(texts))

    def original(self, line: bytes) -> bytes:
        """A line of the last batch as the source has it, commas and all."""
        if not self._originals:
            whole = self._untrimmed.view(pa.binary()).to_pylist()
            self._originals = {one.strip(_AROUND_ENTITY.encode()): one.removesuffix(b"\n") for one in whole}
        return self._originals[line]

    def _owned_text(self) -> Iterator[bytes]:
        owning = self._start == 0
        for unit, text in self._pieces:
            if self._first_unit is None:
                self._first_unit = unit
            if unit >= 8 * self._end:
                self._next_unit = min(self._next_unit, unit)
                if not owning:
                    return
                rest, newline, _ = text.partition(b"\n")
                yield rest
                if newline:
                    return
            elif owning:
                yield text
            elif owning := b"\n" in text:
                yield text.partition(b"\n")[2]

    def _split(self, texts: list[bytes]) -> pa.Array:
        """Empties `texts`, which would be one more copy to hold while the lines are converted."""
        text = b"".join(texts)
        texts.clear()
        if self._start == 0 and _ARRAY_ON_A_LINE.match(text):
            with suppress(msgspec.DecodeError, RecursionError):  # as `json.dump` writes a list
                text = b"\n".join(msgspec.json.decode(text.lstrip(_SPACE.encode()), type=list[msgspec.Raw])) + b"]"
        offsets = [0]
        while offsets[-1] < len(text):
            offsets.append(text.find(b"\n", offsets[-1]) + 1 or len(text))
        buffers = [None, pa.py_buffer(np.array(offsets, np.int32)), pa.py_buffer(text)]
        if last := text[-4096:].rstrip(_SPACE.encode()):
            self._closed = last.endswith(b"]")
        self._untrimmed = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
        self._originals = {}
        lines = pc.ascii_trim(self._untrimmed, _AROUND_ENTITY)
        filled = pc.binary_length(lines).cast(pa.bool_())
        return lines.filter(filled) if filled.false_count else lines


def _in_batches(lines: pa.Array) -> Iterator[pa.Array]:
    """Only an array on one line makes more than one."""
    step = max(1, len(lines) // max(1, lines.nbytes // BATCH_BYTES))
    return (lines[start : start + step] for start in range(0, len(lines), step))
