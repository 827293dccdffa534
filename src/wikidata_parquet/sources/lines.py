"""The lines that belong to a chunk, which is a byte range of the dump as it is packed.

A chunk owns each line whose preceding newline lies in a unit that begins in its range, and reads on to finish the
last one. The first chunk also owns the first line. So every line has one owner, with no pass over the file.
"""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.documents import SEVERAL_ENTITIES, entity_lines
from wikidata_parquet.sources.dump import Packing, Seam
from wikidata_parquet.sources.units import CutShortError, Piece
from wikidata_parquet.sources.unpack import unpack

MAX_LINE_BYTES = 256_000_000
BATCH_BYTES = 24_000_000

# An entity starts with { and ends with }, so the array's own punctuation can go from both ends of any line.
_SPACE = " \t\r\n\ufeff"
_AROUND_ENTITY = f"[],{_SPACE}"
_BLANK_LINES = re.compile(rb"\n[%b]*\n" % re.escape(_AROUND_ENTITY.encode()))
_SHORT_LINE_BYTES = 64
_OPENING_BRACKET = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[")
_PRETTY_PRINTED = re.compile(rb"(?:\xef\xbb\xbf)?[\s\[]*+\{[ \t]*\r?\n")
_HEAD_BYTES = 4096
_ONE_A_LINE = "Put each entity on a line of its own: jq -c 'arrays[], objects | (.entities // [.])[]'"


class ChunkLines:
    """Iterates once over the chunk's entities, as arrays of lines. After that, `seam` is known.

    With `excerpt`, the source may end anywhere, and a last line that is not whole is left out.
    """

    def __init__(self, file: BinaryIO, packing: Packing, start: int, end: int, excerpt: bool = False) -> None:
        self._size = file.seek(0, SEEK_END)
        self._pieces = unpack(file, packing, start, end)
        self._start, self._end, self._excerpt = start, end, excerpt
        self._first_unit: int | None = None
        self._next_unit = 8 * self._size
        self._closed: bool | None = None
        self._opened = self._cut = self._ends_source = False
        self._originals: dict[bytes, bytes] = {}

    @property
    def seam(self) -> Seam | None:
        """None if no unit begins in the chunk."""
        if self._first_unit is None:
            return None
        return Seam(self._first_unit, self._next_unit, self._closed, self._opened, self._cut)

    def __iter__(self) -> Iterator[pa.Array]:
        texts: list[bytes] = []
        size = open_line = 0
        head, is_pretty = b"", False
        for text in self._owned_text():
            if self._start == 0 and len(head) < _HEAD_BYTES:
                head += text[:_HEAD_BYTES]
                self._opened, is_pretty = bool(_OPENING_BRACKET.match(head)), bool(_PRETTY_PRINTED.match(head))
            newline = text.find(b"\n")
            if open_line + (len(text) if newline < 0 else newline) > MAX_LINE_BYTES:
                raise line_too_long()
            whole = text.rfind(b"\n") + 1
            open_line = len(text) - whole if whole else open_line + len(text)
            size += len(text)
            if is_pretty:
                self._check_pretty_printed(size)
            elif whole and size >= BATCH_BYTES:
                texts.append(text[:whole])
                yield from _in_batches(self._split(texts))
                text, size = text[whole:], open_line
            texts.append(text)
        if is_pretty:
            texts = [self._compact(b"".join(texts))]
        elif self._ends_source and open_line:
            texts = [self._without_cut_line(b"".join(texts))]
        yield from _in_batches(self._split(texts))

    def original(self, line: bytes) -> bytes:
        """A line of the last batch as the source has it, commas and all."""
        if not self._originals:
            whole = self._untrimmed.view(pa.binary()).to_pylist()
            self._originals = {one.strip(_AROUND_ENTITY.encode()): one.removesuffix(b"\n") for one in whole}
        return self._originals[line]

    def _owned_text(self) -> Iterator[bytes]:
        owning = self._start == 0
        for unit, text in self._pieces_to_the_end():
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

    def _pieces_to_the_end(self) -> Iterator[Piece]:
        try:
            yield from self._pieces
        except CutShortError:
            if not self._excerpt:
                raise
            self._cut = True
        self._ends_source = True

    def _without_cut_line(self, text: bytes) -> bytes:
        """The source's last line has no newline. It is dropped if it stops in the middle of its JSON."""
        start = text.rfind(b"\n") + 1
        problems = ""
        for last in (text[start:], text[start:].strip(_AROUND_ENTITY.encode())):
            try:
                entity_lines(last)
                return text
            except msgspec.DecodeError as error:
                problems += str(error)
        if not self._cut and "truncated" not in problems:
            return text  # the converter says what else is wrong with it
        if not self._excerpt:
            raise CutShortError(self._size, "the last line does not end")
        self._cut = True
        return text[:start]

    def _check_pretty_printed(self, size: int) -> None:
        """An entity then has many lines, so the source is parsed in one piece."""
        if size > MAX_LINE_BYTES:
            raise UserError(f"the source is pretty-printed and over {MAX_LINE_BYTES // 10**6} MB. {_ONE_A_LINE}")
        if self._end < self._size:
            raise UserError("the source is pretty-printed, so it cannot be read in chunks. Download it first.")

    def _compact(self, text: bytes) -> bytes:
        try:
            return b"\n".join([*entity_lines(text), b"]"])
        except msgspec.DecodeError as error:
            raise UserError(f"the source is pretty-printed, but is not whole JSON ({error}). Save it again.") from error

    def _split(self, texts: list[bytes]) -> pa.Array:
        """Empties `texts`, which would be one more copy to hold while the lines are converted."""
        text = b"".join(texts)
        texts.clear()
        if last := text[-4096:].rstrip(_SPACE.encode()) or text.rstrip(_SPACE.encode()):
            self._closed = last.endswith(b"]")
        untrimmed = _as_lines(text)
        holds_several = pc.match_substring_regex(untrimmed.view(pa.binary()), SEVERAL_ENTITIES)
        if holds_several.true_count:
            pairs = zip(untrimmed.view(pa.binary()).to_pylist(), holds_several.to_pylist(), strict=True)
            untrimmed = _as_lines(b"".join(_one_a_line(line) if several else line for line, several in pairs))
        self._untrimmed, self._originals = untrimmed, {}
        lines = pc.ascii_trim(untrimmed, _AROUND_ENTITY)
        filled = pc.binary_length(lines).cast(pa.bool_())
        return lines.filter(filled) if filled.false_count else lines


def is_pretty_printed(file: BinaryIO, packing: Packing) -> bool:
    """Returns whether the source spreads an entity over many lines. One chunk must then read all of it."""
    head = b""
    with suppress(UserError):  # the chunk that has the damage reports it
        for piece in unpack(file, packing, 0, file.seek(0, SEEK_END)):
            head += piece.text[:_HEAD_BYTES]
            if len(head) >= _HEAD_BYTES:
                break
    return bool(_PRETTY_PRINTED.match(head))


def line_too_long() -> UserError:
    return UserError(f"a line is longer than {MAX_LINE_BYTES // 10**6} MB, which no entity is. {_ONE_A_LINE}")


def _as_lines(text: bytes) -> pa.Array:
    """Returns the lines, each with its newline, without copying the text. Blank lines may be left out."""
    offsets = _line_offsets(text, most=1 + len(text) // _SHORT_LINE_BYTES)
    if offsets[-1] < len(text):  # so many lines that most may be blank, and too many to visit one by one
        text = _BLANK_LINES.sub(b"\n", text)
        offsets = _line_offsets(text, most=len(text))
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(text)])


def _line_offsets(text: bytes, most: int) -> "array[int]":
    offsets, end = array("i", [0]), 0
    for _ in range(most):
        if end == len(text):
            break
        end = text.find(b"\n", end) + 1 or len(text)
        offsets.append(end)
    return offsets


def _one_a_line(line: bytes) -> bytes:
    """Returns a line for each entity in this one. If it is not JSON it stays, and the converter says what is wrong."""
    for text in (line.rstrip(b",\r\n "), line.strip(_AROUND_ENTITY.encode())):
        with suppress(msgspec.DecodeError):
            return b"\n".join([*entity_lines(text), b""])
    return line


def _in_batches(lines: pa.Array) -> Iterator[pa.Array]:
    """Only a line that held many entities, or a pretty-printed source, makes more than one."""
    step = max(1, len(lines) // max(1, lines.nbytes // BATCH_BYTES))
    return (lines[start : start + step] for start in range(0, len(lines), step))
