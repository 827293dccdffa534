"""Reads what a user gives in a file or on standard input: a query, or a list of names, titles or identifiers."""

import csv
import io
import re
import sys
from pathlib import Path

import polars as pl

from wikidata_parquet.errors import UserError

_OTHER_FILES = {
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16. Save it as UTF-8",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or a zip file. Save it as CSV",
    (b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd"): "is compressed. Unpack it first",
    (b"<?xml", b"<!DOCTYPE", b"<html"): "is XML or HTML. Save it as CSV",
}
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet")


def source_name(name: str) -> str:
    return "standard input" if name == "-" else name


def read_content(name: str) -> bytes:
    """Reads a file, or standard input if the name is a dash. Parquet comes back as CSV. Other formats are refused."""
    where = source_name(name)
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        if content.startswith(b"PAR1"):
            table = pl.read_parquet(io.BytesIO(content))
            content = table.select(pl.selectors.string() | pl.selectors.integer()).write_csv().encode()
    except (OSError, pl.exceptions.PolarsError) as error:
        raise UserError(f"{where} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    for starts, message in _OTHER_FILES.items():
        if content.startswith(starts):
            raise UserError(f"{where} {message}.")
    if b"\0" in content:
        raise UserError(f"{where} has NUL bytes, so it is UTF-16 or is not text. Save it as UTF-8.")
    return content


def read_text(name: str) -> str:
    content = read_content(name)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{source_name(name)}, line {line}: is not UTF-8. Save it as UTF-8.") from error


def read_texts(name: str, column: str | None) -> list[str]:
    """Returns each line, or each cell in one column of a table with a header. Blank ones are left out."""
    text = read_text(name)
    is_table = column is not None or name.lower().endswith(_TABLE_ENDINGS)
    texts = _cells(text, source_name(name), column) if is_table else re.split(r"\r\n?|\n", text)
    return [one for one in texts if one.strip()]


def _cells(text: str, where: str, column: str | None) -> list[str]:
    text = re.sub(r'(?i)^"?sep=."?\s*\n', "", text.lstrip("\r\n"))
    first_line = re.split(r"[\r\n]", text, maxsplit=1)[0]
    delimiter = max(",\t;", key=first_line.count)
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=delimiter, quotechar=None if delimiter == "\t" else '"', strict=True)
    try:
        header = [cell.strip().strip('"').removeprefix("?") for cell in next(rows, [])]
        if column not in header:
            raise UserError(
                f"{where} is read as a table, whose first row is {', '.join(header):.300}. Choose one of those with "
                "--column NAME. If it has just a query on each line, give it on standard input, without --column."
            )
        place, cells = header.index(column), []
        for row in rows:
            if len(header) > 1 and any(row[len(header) :]):
                raise UserError(f"{where}, line {rows.line_num}: has more cells than the header. Put text in quotes.")
            cells.append(delimiter.join(row) if len(header) == 1 else "".join(row[place : place + 1]))
    except csv.Error as error:
        raise UserError(f"{where}, line {rows.line_num}: the quotes do not match ({error}).") from error
    return cells
