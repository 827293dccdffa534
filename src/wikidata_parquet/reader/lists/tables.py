"""Parses a user's table: CSV or TSV from any spreadsheet, or a result of the Query Service."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from wikidata_parquet.errors import UserError

DELIMITERS = "\t,;|"
# A header is looked for, and a delimiter guessed, in so many lines.
SAMPLE_LINES = 200
# What spreadsheets, R, pandas and databases write where a look-up found nothing.
EMPTY_CELL = r"|-|#?N/?A|#NV|#(VALUE|REF|NAME|NULL|ERROR)[!?]|<NA>|NaN|nan|NULL|null|None|\\N"
_EMPTY = re.compile(EMPTY_CELL, re.IGNORECASE)


class Row(NamedTuple):
    number: int  # of its line, counted from 1
    cells: Sequence[str]


class Table(NamedTuple):
    where: str  # the name of its file
    names: list[str]
    rows: list[Row]
    unit: str = "line"  # what the numbers of the rows count


def places_named(column: str, names: Sequence[str]) -> list[int]:
    """Returns where a header has this name: exactly, or else in another letter case."""
    asked = column_name(column)
    exact = [place for place, name in enumerate(names) if name == asked]
    return exact or [place for place, name in enumerate(names) if name.casefold() == asked.casefold()]


def place_of(column: str, names: Sequence[str], where: str) -> int:
    if not (places := places_named(column, names)):
        raise UserError(f"{where} has no column {column!r}. It has {', '.join(names):.300}.")
    if len(places) > 1:
        raise UserError(f"{where} has {len(places)} columns named {column!r}. Rename all but one.")
    return places[0]


def is_empty(cell: str) -> bool:
    return bool(_EMPTY.fullmatch(cell.strip().strip('"')))


def is_comment(first_cell: str) -> bool:
    return first_cell.lstrip().startswith("#") and not is_empty(first_cell)


def column_name(heading: str) -> str:
    return heading.strip().strip('"').removeprefix("?")


def split_lines(text: str) -> tuple[list[str], str | None]:
    """Returns the lines, and the delimiter if Excel's first line `sep=;` declares one. That line is made blank."""
    lines = re.split(r"\r\n?|\n", text)
    first = next((number for number, line in enumerate(lines) if line), 0)
    if declared := re.match(r'"?sep=(.)', lines[first], re.IGNORECASE):
        lines[first] = ""
    return lines, declared[1] if declared else None


def cells_of(line: str, delimiter: str) -> list[str]:
    """Splits one line that may be a header, or a title above it."""
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter), [])]


def delimited_table(where: str, lines: Sequence[str], header: Row, delimiter: str) -> Table:
    """Parses the lines after the header, and leaves out blank rows."""
    after = (f"{line}\n" for line in lines[header.number :])
    # The Query Service's TSV has quotes that are not those of CSV.
    rows = records(where, after, header.number, delimiter, is_quoted=delimiter != "\t")
    return Table(where, list(map(column_name, header.cells)), [row for row in rows if "".join(row.cells).strip()])


def records(
    where: str, lines: Iterable[str], start: int, delimiter: str, *, is_quoted: bool = True, skips_spaces: bool = True
) -> Iterator[Row]:
    """Parses lines that still have their ends. `start` is the number of the line before them."""
    quote = '"' if is_quoted else None
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=skips_spaces, strict=True)
    try:
        yield from (Row(start + reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise UserError(f"{where}, line {start + reader.line_num}: the quotes do not match ({error}).") from error


def starts_like_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def json_table(where: str, text: str) -> Table:
    """Parses either of the Query Service's JSON formats. An array of strings is a table with the one column `id`."""
    try:
        records: Any = msgspec.json.decode(text)
        if isinstance(records, dict):
            bindings = records["results"]["bindings"]
            records = [{name: cell["value"] for name, cell in binding.items()} for binding in bindings]
        records = [{"id": record} if isinstance(record, str) else record for record in records]
        names = list(dict.fromkeys(name for record in records for name in record))
        cells = [["" if record.get(name) is None else str(record[name]) for name in names] for record in records]
    except (msgspec.DecodeError, AttributeError, KeyError, TypeError, RecursionError) as error:
        raise UserError(
            f"{where} starts like JSON, but is neither an array of ids nor a result of the Query Service. "
            "Give text with one entry on each line, or a table with a header."
        ) from error
    return Table(
        where, [column_name(name) for name in names], list(map(Row, range(1, len(cells) + 1), cells)), "result"
    )
