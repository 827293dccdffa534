"""A user's table with all its rows and cells as they were, to which commands add their own columns."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.lists.tables import (
    DELIMITERS,
    SAMPLE_LINES,
    Row,
    column_name,
    is_comment,
    is_empty,
    json_table,
    place_of,
    places_named,
    records,
    split_lines,
    starts_like_json,
)
from wikidata_parquet.reader.lists.user_files import UserFile
from wikidata_parquet.reader.lists.written_ids import id_in, refuse_id
from wikidata_parquet.reader.progress import log

_OUR_PREFIX = "wikidata_"
_NO_DELIMITER = "\0"  # which no file has
_RDF_LITERAL = r'^"(.*)"(?:@[\w-]+|\^\^<.*>)$'  # as in the Query Service's TSV


@dataclass(frozen=True)
class Sheet:
    where: str  # the name of its file
    headings: Sequence[str]  # as they are written; they may repeat
    cells: pl.DataFrame  # an empty one is null
    numbers: Sequence[int]  # of the rows, for messages
    unit: str = "line"  # what those numbers count

    def texts(self, column: str) -> pl.Series:
        cells = self.cells.to_series(place_of(column, list(map(column_name, self.headings)), self.where))
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise UserError(f"{self.where}: the column {column!r} holds {cells.dtype}. Give one of text or numbers.")
        if cells.dtype.is_float():  # as pandas makes of whole numbers with gaps
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0").alias("text")
        return cells.cast(pl.String).str.replace(_RDF_LITERAL, "${1}").alias("text")

    def ids(self, column: str) -> pl.Series:
        """Returns the id in each row, and null for an empty cell, a comment, or the header once more."""
        ids = []
        for row, cell in enumerate(self.texts(column)):
            ids.append(id_ := cell and id_in(cell))
            if cell and not id_ and not (is_empty(cell) or is_comment(cell) or places_named(column, [cell.strip()])):
                refuse_id(cell, f"{self.place(row, column)}: ", " Empty that cell, or name another column.")
        return pl.Series("id", [id_ or None for id_ in ids], pl.String)

    def place(self, row: int, column: str) -> str:
        return f"{self.where}, {self.unit} {self.numbers[row]}, column {column!r:.80}"

    def beside(self, ours: pl.DataFrame) -> pl.DataFrame:
        """Returns its own columns and then ours, which get a prefix where their name is taken."""
        taken, added = {*self.cells.columns, *map(column_name, self.headings)}, []
        for column in ours:
            name = column.name
            while name in taken:
                name = _OUR_PREFIX + name
            taken.add(name)
            added.append(column.alias(name))
        return self.cells.hstack(added)


SheetSource = pl.DataFrame | Sheet | str | os.PathLike[str]


def as_sheet(source: SheetSource, column: str) -> Sheet:
    if isinstance(source, Sheet):
        return source
    if isinstance(source, pl.DataFrame):
        return _of_frame("the frame", source)
    if isinstance(source, str | os.PathLike):
        return read_sheet(UserFile.at(os.fspath(source)), column)
    raise UserError("give a file's path or a Polars DataFrame. For a frame of pandas, pass polars.from_pandas(frame).")


def read_sheet(file: UserFile, column: str | None) -> Sheet:
    """The header is the line that names the column, and lines above it are titles.

    If no line does, the sheet has the first for its header, and no rows. That is enough to say which columns there are.
    """
    if file.frame is not None:
        return _of_frame(file.name, file.frame)
    text = file.text()
    if starts_like_json(text) and text.rstrip().endswith(("]", "}")):
        where, names, rows, unit = json_table(file.name, text)
        return _of_rows(where, names or [column or "id"], rows, unit)
    lines = list(io.StringIO(text, newline=""))
    if not (found := _header(lines, split_lines(text[:1000])[1], column)):
        raise UserError(f"{file.name} is empty. Give a table with a header.")
    start, delimiter = found
    names = _first_record(lines[start:], delimiter)
    if column is None or not places_named(column, names):
        return _of_rows(file.name, names, [], "line")
    if any(line.strip() and not split_lines(line)[1] for line in lines[:start]):
        log.info("%s, line %d: taking %.60r for the header.", file.name, start + 1, lines[start].strip())
    while not lines[-1].strip(" \r\n"):
        lines.pop()
    header, *rows = _rows(file.name, lines[start:], start, delimiter)
    return _of_rows(file.name, header.cells, rows, "line")


def _first_record(lines: Iterable[str], delimiter: str) -> list[str]:
    shortened = (line[:100_000] for line in islice(lines, SAMPLE_LINES))
    try:
        return list(map(column_name, next(csv.reader(shortened, delimiter=delimiter, skipinitialspace=True), [])))
    except csv.Error:
        return []


def _header(lines: Sequence[str], declared: str | None, column: str | None) -> tuple[int, str] | None:
    """Returns the index of the header's line, and the delimiter. A title may name the column too, but is narrower."""
    sample = lines[:SAMPLE_LINES]
    starts = [start for start, line in enumerate(sample) if line.strip() and not split_lines(line)[1]]
    readings = {
        (start, delimiter): _first_record(sample[start:], delimiter)
        for start in starts
        for delimiter in declared or DELIMITERS
    }
    named = [place for place, names in readings.items() if column is not None and places_named(column, names)]
    places = named or [place for place in readings if place[0] == starts[0]]
    if not places:
        return None
    start, delimiter = max(places, key=lambda place: (sum(map(bool, readings[place])), len(readings[place])))
    # In a table of one column, a comma is part of the text, as in "Adams, Douglas".
    return start, delimiter if len(readings[start, delimiter]) > 1 else _NO_DELIMITER


def _rows(where: str, lines: Sequence[str], start: int, delimiter: str) -> list[Row]:
    """Spreadsheets quote cells between tabs as they do in CSV. Most other programs write quotes there as text."""
    skips_spaces = lines[0].count(f"{delimiter} ") == lines[0].count(delimiter) > 0
    may_be_unquoted = delimiter in ("\t", _NO_DELIMITER)
    if not (may_be_unquoted and lines[0].startswith("?")):
        try:
            return list(records(where, lines, start, delimiter, skips_spaces=skips_spaces))
        except UserError:
            if not may_be_unquoted:
                raise
    return list(records(where, lines, start, delimiter, is_quoted=False, skips_spaces=skips_spaces))


def _of_rows(where: str, headings: Sequence[str], rows: Sequence[Row], unit: str) -> Sheet:
    for row in rows:
        if "".join(row.cells[len(headings) :]).strip():
            raise UserError(f"{where}, line {row.number}: has more cells than the header. Put text in quotes.")
    columns: dict[str, pl.Series] = {}
    for place, heading in enumerate(headings):
        name = heading
        while name in columns or (name != heading and name in headings):
            name += f"_{place + 1}"
        cells = [(row.cells[place] or None) if place < len(row.cells) else None for row in rows]
        columns[name] = pl.Series(name, cells, pl.String)
    return Sheet(where, headings, pl.DataFrame(columns), [row.number for row in rows], unit)


def _of_frame(where: str, frame: pl.DataFrame) -> Sheet:
    return Sheet(where, frame.columns, frame, range(1, len(frame) + 1), "row")
