"""A look at the start of a dump, so that the wrong kind of file or a mistyped language is named within seconds."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.unpack import unpack

_FIRST_LINE_BYTES = 4_000_000
_OPENING = rb"(?:\xef\xbb\xbf)?[\s\[]*"
_WRONG_KINDS = {
    rb"\xff\xfe|\xfe\xff|[\[{]\0|\0[\[{]": "is UTF-16 text. Save it as UTF-8",
    rb"(?s).{257}ustar": "is a tar archive. Take the dump out of it",
    _OPENING + rb"(?:@prefix|@base|<http|PREFIX |_:)": "is RDF. Use the JSON dump, whose name ends in all.json.bz2",
    _OPENING + rb"<": "is XML or HTML. Use the JSON dump, whose name ends in all.json.bz2",
    _OPENING + rb'\{\s*"entities"\s*:': "is an API response. Take its entities out, one a line: jq -c '.entities[]'",
    _OPENING + rb"\{[ \t]*\r?\n": "is pretty-printed. Put each entity on one line: jq -c 'arrays[], objects'",
    _OPENING + rb'\{[^\n]*"type"\s*:\s*"lexeme"': "holds lexemes. Use the dump of items and properties",
    _OPENING + rb'\{[^\n]*"type"\s*:\s*"mediainfo"': "holds MediaInfo entities. Use the dump of items and properties",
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
    text, is_whole = bytearray(), True
    for piece in unpack(file, dump.packing, 0, dump.bytes):
        text += piece.text
        if len(text) > max(limit, _FIRST_LINE_BYTES) or (len(text) > limit and b"\n" in text.partition(b"{")[2]):
            is_whole = False
            break
    for pattern, verdict in _WRONG_KINDS.items():
        if re.match(pattern, text):
            raise UserError(f"the source {dump.name} {verdict}.")
    if is_whole and b"{" not in text:
        raise UserError(f"the source {dump.name} holds no entities.")
    return Head(bytes(text), is_whole)
