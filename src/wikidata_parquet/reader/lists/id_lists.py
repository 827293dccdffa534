"""Takes the ids from a user's list or table. Its header, its delimiter and its column of ids are found by content."""

import re
from collections.abc import Sequence
from itertools import dropwhile, islice

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.lists.tables import (
    DELIMITERS,
    SAMPLE_LINES,
    Row,
    Table,
    cells_of,
    column_name,
    delimited_table,
    is_comment,
    is_empty,
    json_table,
    place_of,
    split_lines,
    starts_like_json,
)
from wikidata_parquet.reader.lists.user_files import UserFile
from wikidata_parquet.reader.lists.written_ids import ID, id_in, refuse_id
from wikidata_parquet.reader.progress import log

_BETWEEN_WORDS = re.compile(r"[\s,;|]+")
_LIKE_AN_ID = re.compile(r"\b[QPL]\W?[0-9]|wikidata\.org", re.IGNORECASE)
_LIKE_DATA = re.compile(rf"{_LIKE_AN_ID.pattern}|^\W*\w?[0-9]|://", re.IGNORECASE)
_ID_HEADING = re.compile(r"\W*(q|(wikidata|wd|item|entity)?[ _-]?(q?ids?|items?|entity|ur[il])|wikidata)\W*", re.I)
_ADVICE = " Give text with an id first on each line, or a table with a header."


def read_ids(file: UserFile, column: str | None = None) -> pl.Series:
    """`column` names the column of a table to take."""
    text = file.text_of_any_encoding()
    if column is None and pl.Series([text]).str.contains(f"^(?:{ID}\n)+$").item():
        # Such a list comes from `subset`, and can have many millions of ids. As Python objects they would not fit.
        return pl.read_csv(text.encode(), has_header=False, infer_schema=False).to_series()
    if not starts_like_json(text):
        return pl.Series(_from_text(text, file.name, column), dtype=pl.String)
    table = json_table(file.name, text)
    return pl.Series(_from_table(table, column) if table.rows else [], dtype=pl.String)


def _from_text(text: str, where: str, column: str | None) -> list[str]:
    lines, declared = split_lines(text)
    delimiter = declared or _delimiter(lines)
    header = _header(lines, delimiter)
    if header is not None:
        log.info("%s, line %d: taking %.60r for the header.", where, header.number, lines[header.number - 1])
    start = header.number if header else 0
    if header is not None and (len(header.cells) > 1 or column is not None):
        return _from_table(delimited_table(where, lines, header, delimiter), column)
    if column is not None:
        raise UserError(f"{where} has no header, so it has no column {column!r}. Leave out --column.")
    rows = [Row(number, _words(line)) for number, line in enumerate(lines[start:], start + 1)]
    rows = [row for row in rows if row.cells and not is_comment(row.cells[0])]
    headings = _words(lines[start - 1]) if header else []
    if len(headings) > 1 and rows and all(len(row.cells) == len(headings) for row in rows):
        return _from_table(Table(where, list(map(column_name, headings)), rows), column)  # set apart by spaces
    starts_empty = {row.number for row in rows if lines[row.number - 1].startswith(delimiter)}
    if len(starts_empty) < len(rows) and any(len(row.cells) > 1 for row in rows):
        rows = [Row(row.number, ["", *row.cells]) if row.number in starts_empty else row for row in rows]
    return _from_lines(rows, where)


def _words(line: str) -> list[str]:
    return [word for word in _BETWEEN_WORDS.split(line.partition(" # ")[0]) if word.strip("\"'")]


def _delimiter(lines: Sequence[str]) -> str:
    """Returns the delimiter that leaves most ids in cells of their own."""
    sample = list(islice(dropwhile(lambda line: not any(map(id_in, _words(line))), lines), SAMPLE_LINES))

    def score(delimiter: str) -> int:
        if not sample:
            return lines[0].count(delimiter)
        return sum(bool(id_in(cell)) for line in sample for cell in line.split(delimiter))

    return max(DELIMITERS, key=score)


def _header(lines: Sequence[str], delimiter: str) -> Row | None:
    """Finds the header among the lines before the first id. Lines above the header are titles."""
    above: list[Row] = []
    for number, line in enumerate(lines[:SAMPLE_LINES], 1):
        cells = cells_of(line, delimiter)
        words = _words(line)
        is_named = any(map(_ID_HEADING.fullmatch, cells))
        if not words or (is_comment(words[0]) and not is_named and not any(map(id_in, cells[1:]))):
            continue
        ids = [id_ for id_ in map(id_in, [*cells, words[0]]) if id_]
        if ids and is_comment(words[0]) and not above:
            continue
        # A column of statements is often headed by its property, as in qid,P31.
        may_be_header = is_named or _heads_items(cells, lines[number : number + 1], delimiter)
        if ids and not (may_be_header and all(id_.startswith("P") for id_ in ids)):
            break
        above.append(Row(number, cells))
    else:
        # No id was seen, so only a first line that is clearly a header counts as one.
        above = [row for row in above[:1] if len(lines) > SAMPLE_LINES or any(map(_is_query_heading, row.cells))]
    return _likeliest_header(above, lines)


def _is_query_heading(cell: str) -> bool:
    return bool(_ID_HEADING.fullmatch(cell)) or cell.startswith("?") or cell.endswith("Label")


def _heads_items(cells: Sequence[str], next_lines: Sequence[str], delimiter: str) -> bool:
    """Tells whether the next line has an item's id below a cell that is a plain word."""
    below = next_lines[0].split(delimiter) if next_lines else []
    pairs = zip(cells, below, strict=False)
    return any((id_in(under) or "").startswith("Q") and not _LIKE_DATA.search(cell) for cell, under in pairs)


def _likeliest_header(above: Sequence[Row], lines: Sequence[str]) -> Row | None:
    """Prefers a row that names an id column, then the widest row, then the first row after a blank line.

    A row that lacks its id, or has a mistyped one, must not be taken for the header or for a title.
    """

    def is_heading(cell: str) -> bool:
        is_property = re.fullmatch(r"P[0-9]+", cell)
        return bool(is_property) or not re.search(r"(?i)^\W*[QPL]\W?[0-9]|://", cell)

    def width(row: Row) -> int:
        return sum(not is_empty(cell) for cell in row.cells)

    rows = [row for row in above if width(row) and all(map(is_heading, row.cells))]
    if not rows:
        return None
    if named := [row for row in rows if any(map(_ID_HEADING.fullmatch, row.cells))]:
        header = max(named, key=width)
    elif max(map(width, rows)) > 1:
        header = max(rows, key=width)
    else:
        after_blank = [row for row in rows if row.number == 1 or not _words(lines[row.number - 2])]
        header = after_blank[-1] if after_blank else rows[0]
    if any(_ID_HEADING.fullmatch(cell) for cell in header.cells):
        return header
    first_cells = [row.cells[0] for row in above if row.number <= header.number]
    if width(header) == 1:
        return None if any(map(_LIKE_DATA.search, first_cells)) else header
    return None if re.match(r"\W*[0-9]", header.cells[0]) else header


def _from_lines(rows: Sequence[Row], where: str) -> list[str]:
    """Takes every word if the lines hold nothing but ids, and otherwise the first word of each line."""
    longer = [row for row in rows if len(row.cells) > 1]
    only_ids = [
        row for row in longer if all(_LIKE_AN_ID.match(word) or id_in(word) for word in filter(None, row.cells))
    ]
    takes_all = len(only_ids) == len(longer)
    if only_ids and not takes_all and any(len(row.cells) > 2 for row in only_ids):
        raise UserError(
            f"{where}, line {only_ids[0].number}: has several ids, but other lines have an id and text.{_ADVICE}"
        )
    cells = [(row.number, word) for row in rows for word in (row.cells if takes_all else row.cells[:1])]
    return _ids_of(cells, where, "line", "", _ADVICE)


def _from_table(table: Table, column: str | None) -> list[str]:
    where, names, rows, unit = table
    # The header comes again where two exports have been joined into one file.
    rows = [row for row in rows if column_name(row.cells[0]) != names[0] or list(map(column_name, row.cells)) != names]
    if not rows and column is None:
        return []
    place = _id_column(names, rows, where) if column is None else place_of(column, names, where)
    cells = []
    for row in rows:
        cell = "".join(row.cells[place : place + 1])
        if id_in(cell) or not is_comment(row.cells[0]) or (place and len(row.cells) == len(names)):
            if len(row.cells) <= place:
                raise UserError(f"{where}, {unit} {row.number}: has no cell in the column {names[place]!r:.80}.")
            cells.append((row.number, cell))
    return _ids_of(cells, where, unit, f", column {names[place]!r:.80}", " To take another column, use --column NAME.")


def _id_column(names: Sequence[str], rows: Sequence[Row], where: str) -> int:
    """Chooses by whole columns, so that neither a name such as Q7 nor a typing mistake changes the choice."""
    with_ids, mostly_ids = [], []
    for place, name in enumerate(names):
        cells = [row.cells[place] for row in rows if place < len(row.cells) and not is_empty(row.cells[place])]
        if any(map(id_in, cells)) or (not cells and _ID_HEADING.fullmatch(name)):
            with_ids.append(place)
            if 2 * sum(bool(_LIKE_AN_ID.search(cell)) for cell in cells) > len(cells):
                mostly_ids.append(place)
    named = [place for place in with_ids if _ID_HEADING.fullmatch(names[place])]
    places = named or mostly_ids or with_ids
    places = [place for place in places if not id_in(names[place])] or places
    if not places:
        raise UserError(f"{where} has no column of ids such as Q42. Its columns are {', '.join(names):.300}.")
    if len(places) > 1:
        choices = " and ".join(repr(names[place]) for place in places)
        raise UserError(f"{where} has ids in the columns {choices:.300}. Choose one with --column NAME.")
    if len(with_ids) > 1:
        log.info("%s: taking the ids in the column %.80r.", where, names[places[0]])
    return places[0]


def _ids_of(cells: Sequence[tuple[int, str]], where: str, unit: str, column: str, advice: str) -> list[str]:
    ids = []
    for number, cell in cells:
        if id_ := id_in(cell):
            ids.append(id_)
        elif not is_empty(cell):
            refuse_id(cell, f"{where}, {unit} {number}{column}: ", advice)
    if empty := len(cells) - len(ids):
        log.warning("%s: passed over %s empty %s.", where, f"{empty:,}", "cell" if empty == 1 else "cells")
    return ids
