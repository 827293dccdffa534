"""Cuts text into an Arrow array with one entity in each line, without the punctuation of a JSON array."""

import re
from array import array
from contextlib import suppress

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.sources.dumps.documents import SEVERAL_ENTITIES, entity_lines

SPACE = " \t\r\n\ufeff"
# An entity starts with { and ends with }, so the array's own punctuation can go from both ends of any line.
AROUND_ENTITY = f"[],{SPACE}"
_BLANK_LINES = re.compile(rb"\n[%b]*\n" % re.escape(AROUND_ENTITY.encode()))
_SHORT_LINE_BYTES = 64


def split_lines(text: bytes) -> pa.Array:
    """Returns the lines as they are, except that one which holds several entities becomes a line for each."""
    lines = _as_lines(text)
    holds_several = pc.match_substring_regex(lines.view(pa.binary()), SEVERAL_ENTITIES)
    if not holds_several.true_count:
        return lines
    pairs = zip(lines.view(pa.binary()).to_pylist(), holds_several.to_pylist(), strict=True)
    return _as_lines(b"".join(_one_a_line(line) if several else line for line, several in pairs))


def trim_lines(lines: pa.Array) -> pa.Array:
    """Returns the lines without what surrounds their entities, and drops those that hold nothing else."""
    trimmed = pc.ascii_trim(lines, AROUND_ENTITY)
    filled = pc.binary_length(trimmed).cast(pa.bool_())
    return trimmed.filter(filled) if filled.false_count else trimmed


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
    for text in (line.rstrip(b",\r\n "), line.strip(AROUND_ENTITY.encode())):
        with suppress(msgspec.DecodeError):
            return b"\n".join([*entity_lines(text), b""])
    return line
