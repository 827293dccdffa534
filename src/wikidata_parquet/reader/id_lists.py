"""Ids as people write them: on a command line, or in a file from an editor, a spreadsheet or a query service."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.progress import log

# These two are also read by Polars.
ID_PREFIX = r"(?:(?:https?://)?[\w.]*wikidata\.org/(?:entity/|wiki/(?:\w+:)?(?:EntityData/)?|prop/(?:direct/)?)|wdt?:)"
ID = r"[QPL][1-9][0-9]*"

_WRITTEN = re.compile(rf"""["'<]?{ID_PREFIX}?({ID})(?:\.json|/|[#?]\S*)?["'>]?""", re.IGNORECASE | re.ASCII)
_BETWEEN_CELLS = re.compile(r"[\s,;|]+")


def id_in(text: str) -> str | None:
    found = _WRITTEN.fullmatch(text.strip())
    return found[1].upper() if found else None


def parse_ids(texts: Iterable[str]) -> list[str]:
    return [id_in(text) or _refuse(text, "") for text in texts]


def read_ids(name: str) -> list[str]:
    """From a file, or from standard input if the name is a dash."""
    where = "standard input" if name == "-" else name
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UserError(f"{where} cannot be read: {error.strerror}.") from error
    # Ids are ASCII, and the encoding of what stands beside them does not matter.
    return list(_listed(content.decode("utf-8-sig", "replace"), where))


def _listed(text: str, where: str) -> Iterator[str]:
    """A line gives all its cells if they are ids and there is no header, and otherwise its first."""
    header, has_ids = "", False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        cells = [cell for cell in _BETWEEN_CELLS.split(line) if cell.strip("\"'\ufeff")]
        if not cells or cells[0].startswith("#"):
            continue
        if first := id_in(cells[0].lstrip("\ufeff")):
            others = [id_in(cell) for cell in cells[1:]]
            yield first
            yield from (other for other in others if other and all(others) and not header)
            has_ids = True
        elif has_ids or header or any(map(id_in, cells)) or re.search(r"[0-9\0]", cells[0]):
            _refuse(cells[0], f"{where}, line {number}: ", " Put ids first on their lines, in UTF-8 text.")
        else:
            header = line.strip()
            log.info("%s, line %d: taking %.60r for a header", where, number, header)


def _refuse(text: str, place: str, advice: str = "") -> str:
    raise UserError(f"{place}{text!r:.80} is no id such as Q42 or P31.{advice}")
