"""Takes names, titles or identifiers from a user's list or table."""

from collections.abc import Iterator

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.lists.tables import (
    DELIMITERS,
    SAMPLE_LINES,
    Row,
    Table,
    cells_of,
    column_name,
    delimited_table,
    json_table,
    split_lines,
    starts_like_json,
)
from wikidata_parquet.reader.lists.user_files import UserFile

_TABLE_ENDINGS = (".csv", ".tsv")
_NO_DELIMITER = "\0"  # which no file has


def read_texts(file: UserFile, column: str | None = None) -> list[str]:
    """Returns each line, or each cell in one column of a table with a header. Blank ones are left out."""
    text = file.text()
    if column is None and not file.is_parquet and not file.name.lower().endswith(_TABLE_ENDINGS):
        return [line for line in split_lines(text)[0] if line.strip()]
    is_json = starts_like_json(text) and text.rstrip().endswith(("]", "}"))
    table = json_table(file.name, text) if is_json else _table_with(column, file.name, text)
    if column is None or (table.names and column_name(column) not in table.names):
        raise UserError(
            f"{file.name} is read as a table, whose first row is {', '.join(table.names):.300}. Choose one of those "
            "with --column NAME. If it has just a query on each line, give it on standard input, without --column."
        )
    return [cell for cell in _cells(table, column) if cell.strip()] if table.rows else []


def _table_with(column: str | None, where: str, text: str) -> Table:
    """The header is the first line that names the column, or else the first line. Lines above it are titles."""
    lines, declared = split_lines(text)
    headers = []
    for number, line in enumerate(lines[:SAMPLE_LINES], 1):
        if line.strip():
            delimiter = declared or max(DELIMITERS, key=line.count)
            headers.append((Row(number, cells_of(line, delimiter)), delimiter))
    named = [one for one in headers if column and column_name(column) in map(column_name, one[0].cells)]
    if not named:
        return Table(where, [column_name(cell) for header, _ in headers[:1] for cell in header.cells], [])
    header, delimiter = named[0]
    # In a table of one column, a comma is part of the text, as in "Adams, Douglas".
    is_one_column = len(header.cells) == 1 and not where.lower().endswith(".tsv")
    return delimited_table(where, lines, header, _NO_DELIMITER if is_one_column else delimiter)


def _cells(table: Table, column: str) -> Iterator[str]:
    place = table.place_of(column)
    for row in table.rows:
        if any(row.cells[len(table.names) :]):
            raise UserError(f"{table.where}, line {row.number}: has more cells than the header. Put text in quotes.")
        yield "".join(row.cells[place : place + 1])
