"""Ids as people write them: on a command line, or in a file from an editor, a spreadsheet or a query service."""

import csv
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
_BETWEEN_WORDS = re.compile(r"[\s,;|]+")
_MISTAKE = re.compile(r"^\W*\w?[0-9]|://|\0")
_MOST_HEADER_LINES = 3
_ADVICE = " Give UTF-8 text with an id first on each line, or a table with a header."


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
    numbered = enumerate(re.split(r"\r\n?|\n", text.replace("\ufeff", "")), 1)
    filled = [(number, line) for number, line in numbered if _words(line)]
    lines = [(number, line) for number, line in filled if not line.lstrip().startswith("#")]
    start = next((at for at, (_, line) in enumerate(lines[: _MOST_HEADER_LINES + 1]) if _is_data(line)), None)
    if start is None:
        start = 1 if len(lines) == 1 else 0  # a header without rows, or no list of ids at all
    if not start:
        return _from_lines(lines, where)
    number, header = lines[start - 1]
    log.info("%s, line %d: taking %.60r for a header", where, number, header)
    delimiter = max(",;\t|", key=header.count)
    if delimiter not in header:
        return _from_lines(lines[start:], where)
    return _from_table([line for line in filled if line[0] > number], delimiter, where)


def _words(line: str) -> list[str]:
    return [word for word in _BETWEEN_WORDS.split(line) if word.strip("\"'")]


def _is_data(line: str) -> bool:
    """Neither a mistyped id nor the start of a cell of several lines must pass for a header."""
    return any(map(id_in, _words(line))) or bool(_MISTAKE.search(_words(line)[0])) or line.count('"') % 2 == 1


def _from_lines(lines: list[tuple[int, str]], where: str) -> Iterator[str]:
    """A line gives all its words if they are ids, and otherwise its first."""
    for number, line in lines:
        first, *others = _words(line)
        yield id_in(first) or _refuse(first, f"{where}, line {number}: ", _ADVICE)
        if others and all(map(id_in, others)):
            yield from parse_ids(others)


def _from_table(lines: list[tuple[int, str]], delimiter: str, where: str) -> Iterator[str]:
    """The column is the first that begins with an id. Before it, a cell such as #MeToo starts no comment."""
    texts = (line for _, line in lines)
    rows = csv.reader(texts, delimiter=delimiter, quotechar=None if delimiter == "\t" else '"', strict=True)
    column = None
    try:
        for cells in rows:
            place = next((at for at, cell in enumerate(cells) if id_in(cell)), 0) if column is None else column
            if id_ := id_in(cell := "".join(cells[place : place + 1])):
                column = place
                yield id_
            elif not cells[0].lstrip().startswith("#"):
                _refuse(cell, f"{where}, line {lines[rows.line_num - 1][0]}, column {place + 1}: ")
    except csv.Error as error:
        raise UserError(f"{where}, line {lines[rows.line_num - 1][0]}: the quotes are amiss ({error}).") from error


def _refuse(text: str, place: str, advice: str = "") -> str:
    raise UserError(f"{place}{text!r:.80} is no id such as Q42 or P31.{advice}")
