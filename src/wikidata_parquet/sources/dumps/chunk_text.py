"""The text that belongs to a chunk, which is a byte range of the dump as it is compressed.

A chunk owns each line whose preceding newline lies in a unit that begins in its range, and reads on to finish the
last one. The first chunk also owns the first line. So every line has one owner, with no pass over the whole file.
"""

from collections.abc import Iterator
from io import SEEK_END
from typing import BinaryIO

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps.compression import Compression
from wikidata_parquet.sources.dumps.decompress import decompress
from wikidata_parquet.sources.dumps.units import CutShortError, Piece

MAX_LINE_BYTES = 128_000_000  # such a line of several entities takes 0.9 GB to convert
ONE_A_LINE = "Put each entity on a line of its own: jq -c 'arrays[], objects | (.entities // [.])[]'"


class ChunkText:
    """Yields the chunk's text in pieces, once. After that, its attributes say where it began and ended."""

    def __init__(self, file: BinaryIO, compression: Compression, start: int, end: int, excerpt: bool) -> None:
        self.file_bytes = file.seek(0, SEEK_END)
        self.start, self.end, self.excerpt = start, end, excerpt
        self.first_unit: int | None = None  # stays None if no unit begins in the chunk
        self.next_unit = 8 * self.file_bytes
        self.ends_file = self.is_cut = False
        self._pieces = decompress(file, compression, start, end)

    def __iter__(self) -> Iterator[bytes]:
        owning = self.start == 0
        for unit, text in self._pieces_to_the_end():
            if self.first_unit is None:
                self.first_unit = unit
            if unit >= 8 * self.end:
                self.next_unit = min(self.next_unit, unit)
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
            if not self.excerpt:
                raise
            self.is_cut = True
        self.ends_file = True


def unfinished_line_bytes(before: int, text: bytes) -> int:
    """Returns the length of the line that is unfinished after `text`, given that before it. Refuses a huge line."""
    newline = text.find(b"\n")
    if before + (len(text) if newline < 0 else newline) > MAX_LINE_BYTES:
        raise UserError(f"a line is longer than {MAX_LINE_BYTES // 10**6} MB, which no entity is. {ONE_A_LINE}")
    return before + len(text) if newline < 0 else len(text) - text.rfind(b"\n") - 1
