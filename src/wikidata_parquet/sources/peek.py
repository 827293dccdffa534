"""A look at the start of a dump, so that the wrong kind of file or a mistyped language is named within seconds."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.lines import MAX_LINE_BYTES, line_too_long
from wikidata_parquet.sources.units import CutShortError
from wikidata_parquet.sources.unpack import unpack

_FIRST_LINE_BYTES = 4_000_000
_OPENING = rb"(?:\xef\xbb\xbf)?[\s\[]*+"
# Of the first entity. A line that starts as an API response may hold entities of any type.
_FIRST_TYPE = _OPENING + rb'\{(?!\s*"(?:entities|warnings)")[^\n]*"type"\s*:\s*'
_WRONG_KINDS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff|[\[{]\0\0\0|\0\0\0[\[{]": "is UTF-32 text. Save it as UTF-8",
    rb"\x1f\x8b|BZh[1-9]|\x28\xb5\x2f\xfd|\xfd7zXZ|PK\x03\x04": "is packed twice. Unpack it first",
    rb"\xff\xfe|\xfe\xff|[\[{]\0|\0[\[{]": "is UTF-16 text. Save it as UTF-8",
    rb"(?s).{257}ustar": "is a tar archive. Take the dump out of it",
    _OPENING + rb"(?:@prefix|@base|<http|PREFIX |_:)": "is RDF. Use the JSON dump, whose name ends in all.json.bz2",
    _OPENING + rb"<": "is XML or HTML. Use the JSON dump, whose name ends in all.json.bz2",
    _FIRST_TYPE + b'"lexeme"': "holds lexemes. Use the dump of items and properties",
    _FIRST_TYPE + b'"mediainfo"': "holds MediaInfo entities. Use the dump of items and properties",
    rb"[^{]{0,64}[\0-\x08]": "is not text. If it is packed, unpack it first: only gzip and bzip2 are read",
}


@dataclass(frozen=True)
class Head:
    text: bytes
    is_whole: bool

    def keys(self, column: str) -> set[str]:
        """The languages or sites that occur."""
        return {key.decode() for key in set(re.findall(rb'"%b"\s*:\s*"([\w-]+)"' % column.encode(), self.text))}


def peek(file: BinaryIO, dump: Dump, limit: int) -> Head:
    """The first entity, and about `limit` bytes of text. Raises UserError if they are not those of a dump."""
    text, is_whole = _read_head(file, dump, limit)
    for pattern, verdict in _WRONG_KINDS.items():
        if re.match(pattern, text):
            raise UserError(f"the source {dump.name} {verdict}.")
    if is_whole and b"{" not in text:
        raise UserError(f"the source {dump.name} holds no entities.")
    return Head(text, is_whole)


def _read_head(file: BinaryIO, dump: Dump, limit: int) -> tuple[bytes, bool]:
    """Returns the start of the text, and whether that is all of it. Reads on until the first entity's line ends."""
    text, most = bytearray(), max(limit, _FIRST_LINE_BYTES)
    read = open_line = 0
    try:
        for piece in unpack(file, dump.packing, 0, dump.bytes):
            text += piece.text[: most - len(text)]
            read += len(piece.text)
            if open_line + len(piece.text.partition(b"\n")[0]) > MAX_LINE_BYTES:
                raise line_too_long()
            whole = piece.text.rfind(b"\n") + 1
            open_line = len(piece.text) - whole if whole else open_line + len(piece.text)
            if read > limit and (b"\n" in text.partition(b"{")[2] or read - open_line > most):
                return bytes(text), False
    except CutShortError:  # whether that is an error depends on `excerpt`, so the last chunk decides
        return bytes(text), False
    return bytes(text), read <= most
