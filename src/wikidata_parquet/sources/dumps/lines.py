"""The entities of one chunk of a dump, as batches of lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END
from typing import BinaryIO

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps.chunk_text import MAX_LINE_BYTES, ONE_A_LINE, ChunkText, unfinished_line_bytes
from wikidata_parquet.sources.dumps.compression import Compression
from wikidata_parquet.sources.dumps.decompress import decompress
from wikidata_parquet.sources.dumps.documents import entity_lines
from wikidata_parquet.sources.dumps.line_arrays import AROUND_ENTITY, SPACE, split_lines, trim_lines
from wikidata_parquet.sources.dumps.units import CutShortError
from wikidata_parquet.sources.source import BATCH_BYTES, ChunkLines, Coverage

_OPENING_BRACKET = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[")
_PRETTY_PRINTED = re.compile(rb"(?:\xef\xbb\xbf)?[\s\[]*+\{[ \t]*\r?\n")
_HEAD_BYTES = 4096


class DumpLines(ChunkLines):
    """With `excerpt`, the file may end anywhere, and a last line that is not whole is left out."""

    def __init__(self, file: BinaryIO, compression: Compression, start: int, end: int, excerpt: bool = False) -> None:
        self._text = ChunkText(file, compression, start, end, excerpt)
        self._closed: bool | None = None
        self._originals: dict[bytes, bytes] = {}

    def __iter__(self) -> Iterator[pa.Array]:
        texts: list[bytes] = []
        size = unfinished = 0
        head, is_pretty = b"", False
        for text in self._text:
            if self._text.start == 0 and len(head) < _HEAD_BYTES:
                head += text[:_HEAD_BYTES]
                is_pretty = bool(_PRETTY_PRINTED.match(head))
            unfinished = unfinished_line_bytes(unfinished, text)
            size += len(text)
            if is_pretty:
                self._check_pretty_printed(size)
            elif size >= BATCH_BYTES and unfinished < len(text):
                whole = len(text) - unfinished
                texts.append(text[:whole])
                yield from _in_batches(self._split(texts))
                text, size = text[whole:], unfinished
            texts.append(text)
        if is_pretty:
            texts = [self._compact(b"".join(texts))]
        elif self._text.ends_file and unfinished:
            texts = [self._without_cut_line(b"".join(texts))]
        yield from _in_batches(self._split(texts))
        if self._text.first_unit is not None:
            self.coverage = Coverage(
                first_unit=self._text.first_unit,
                next_unit=self._text.next_unit,
                opened=bool(_OPENING_BRACKET.match(head)),
                closed=self._closed,
                cut=self._text.is_cut,
            )

    def original(self, line: bytes) -> bytes:
        if not self._originals:
            whole = self._untrimmed.view(pa.binary()).to_pylist()
            self._originals = {one.strip(AROUND_ENTITY.encode()): one.removesuffix(b"\n") for one in whole}
        return self._originals[line]

    def _without_cut_line(self, text: bytes) -> bytes:
        """Drops the file's last line, which has no newline, if it stops in the middle of its JSON."""
        start = text.rfind(b"\n") + 1
        problems = ""
        for last in (text[start:], text[start:].strip(AROUND_ENTITY.encode())):
            try:
                entity_lines(last)
                return text
            except msgspec.DecodeError as error:
                problems += str(error)
        if not self._text.is_cut and "truncated" not in problems:
            return text  # the converter says what else is wrong with it
        if not self._text.excerpt:
            raise CutShortError(self._text.file_bytes, "the last line does not end")
        self._text.is_cut = True
        return text[:start]

    def _check_pretty_printed(self, size: int) -> None:
        """Refuses a pretty-printed source unless it can be parsed in one piece, as its entities span many lines."""
        if size > MAX_LINE_BYTES:
            raise UserError(f"the source is pretty-printed and over {MAX_LINE_BYTES // 10**6} MB. {ONE_A_LINE}")
        if self._text.end < self._text.file_bytes:
            raise UserError("the source is pretty-printed, so it cannot be read in chunks. Download it first.")

    def _compact(self, text: bytes) -> bytes:
        try:
            return b"\n".join([*entity_lines(text), b"]"])
        except msgspec.DecodeError as error:
            raise UserError(f"the source is pretty-printed, but is not whole JSON ({error}). Save it again.") from error

    def _split(self, texts: list[bytes]) -> pa.Array:
        """Returns the lines in `texts`, and empties that list to free its memory while they are converted."""
        text = b"".join(texts)
        texts.clear()
        if last := text[-4096:].rstrip(SPACE.encode()) or text.rstrip(SPACE.encode()):
            self._closed = last.endswith(b"]")
        self._untrimmed, self._originals = split_lines(text), {}
        return trim_lines(self._untrimmed)


def is_pretty_printed(file: BinaryIO, compression: Compression) -> bool:
    """Returns whether the source spreads an entity over many lines. One chunk must then read all of it."""
    head = b""
    with suppress(UserError):  # the chunk that has the damage reports it
        for piece in decompress(file, compression, 0, file.seek(0, SEEK_END)):
            head += piece.text[:_HEAD_BYTES]
            if len(head) >= _HEAD_BYTES:
                break
    return bool(_PRETTY_PRINTED.match(head))


def _in_batches(lines: pa.Array) -> Iterator[pa.Array]:
    """Cuts lines into batches. There are several only if one line held many entities, or was pretty-printed."""
    step = max(1, len(lines) // max(1, lines.nbytes // BATCH_BYTES))
    return (lines[start : start + step] for start in range(0, len(lines), step))
