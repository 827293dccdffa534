"""Looks at the start of a dump, so that the wrong kind of file or a mistyped language is named within seconds."""

import logging
import re
from collections.abc import Sequence
from io import SEEK_END
from typing import BinaryIO

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.sources.dumps.chunk_text import unfinished_line_bytes
from wikidata_parquet.sources.dumps.compression import Compression
from wikidata_parquet.sources.dumps.decompress import decompress
from wikidata_parquet.sources.dumps.units import CutShortError

log = logging.getLogger(__name__)

# The first entities of a real dump are countries and the like, which have nearly every language and site.
_KEYS_BYTES = 30_000_000
_FIRST_LINE_BYTES = 4_000_000
_OPENING = rb"(?:\xef\xbb\xbf)?[\s\[]*+"
_ONLY_MEDIAINFO = rb'(?s)(?!.*"type"\s*:\s*"(?:item|property|lexeme)").*"type"\s*:\s*"mediainfo"'
_WRONG_KINDS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff|[\[{]\0\0\0|\0\0\0[\[{]": "is UTF-32 text. Save it as UTF-8",
    rb"\x1f\x8b|BZh[1-9]|\x28\xb5\x2f\xfd|\xfd7zXZ|PK\x03\x04": "is compressed twice. Decompress it first",
    rb"\xff\xfe|\xfe\xff|[\[{]\0|\0[\[{]": "is UTF-16 text. Save it as UTF-8",
    rb"(?s).{257}ustar": "is a tar archive. Take the dump out of it",
    _OPENING + rb"(?:@prefix|@base|<http|PREFIX |_:)": "is RDF. Use the JSON dump, whose name ends in all.json.bz2",
    _OPENING + rb"<": "is XML or HTML. Use the JSON dump, whose name ends in all.json.bz2",
    _ONLY_MEDIAINFO: "holds MediaInfo entities, which are not converted. Use the dump of items and properties",
    rb"[^{]{0,64}[\0-\x08]": "is not text. If it is compressed, decompress it first: only gzip and bzip2 are read",
}


def check_start(
    file: BinaryIO,
    compression: Compression,
    name: str,
    languages: Sequence[str] | None = None,
    sites: Sequence[str] | None = None,
) -> None:
    """Raises UserError if the file does not start like a dump, and names chosen languages and sites that it lacks."""
    text, is_whole = _read_start(file, compression, 0)
    for pattern, description in _WRONG_KINDS.items():
        if re.match(pattern, text):
            raise UserError(f"the source {name} {description}.")
    if is_whole and b"{" not in text:
        raise UserError(f"the source {name} holds no entities.")
    for column, chosen in (("language", languages), ("site", sites)):
        if chosen and _lacking(chosen, _keys_in(text, column)):
            _check_keys(file, compression, column, chosen)


def _keys_in(text: bytes, column: str) -> set[str]:
    return {key.decode() for key in set(re.findall(rb'"%b"\s*:\s*"([\w-]+)"' % column.encode(), text))}


def _lacking(chosen: Sequence[str], found: set[str]) -> list[str]:
    return [key for key in chosen if key not in found and key != "mul"]


def _check_keys(file: BinaryIO, compression: Compression, column: str, chosen: Sequence[str]) -> None:
    """Reads further into the file, which takes time and memory. Usual keys are in the first entity already."""
    text, is_whole = _read_start(file, compression, _KEYS_BYTES)
    found = _keys_in(text, column)
    where = "in the source" if is_whole else "at the start of the source"
    hints = " ".join(
        f"The {column} {key} matches nothing {where}.{nearest(key, found)}" for key in _lacking(chosen, found)
    )
    if hints and is_whole:
        raise UserError(f"{hints} Correct `{column}s`.")
    if hints:
        log.warning("%s It may come later, so the build goes on.", hints)


def _read_start(file: BinaryIO, compression: Compression, limit: int) -> tuple[bytes, bool]:
    """Returns about `limit` bytes of text, but at least the first entity's line, and whether that is all the text."""
    text, most = bytearray(), max(limit, _FIRST_LINE_BYTES)
    read = unfinished = 0
    try:
        for piece in decompress(file, compression, 0, file.seek(0, SEEK_END)):
            text += piece.text[: most - len(text)]
            read += len(piece.text)
            unfinished = unfinished_line_bytes(unfinished, piece.text)
            if read > limit and (b"\n" in text.partition(b"{")[2] or read - unfinished > most):
                return bytes(text), False
    except CutShortError:  # whether that is an error depends on `excerpt`, so the last chunk decides
        return bytes(text), False
    return bytes(text), read <= most
