"""A file that a user gives: a query, a list or a table. Whatever is not text or Parquet is refused by name."""

import io
from pathlib import Path
from typing import IO

import polars as pl

from wikidata_parquet.errors import UserError

MOST_FILE_BYTES = 250_000_000
MOST_LINE_BYTES = 32_000_000
_OTHER_FILES = {
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16. Save it as UTF-8",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or a zip file. Save it as CSV",
    (b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd"): "is compressed. Decompress it first",
    (b"<?xml", b"<!DOCTYPE", b"<html"): "is XML or HTML. Save it as CSV",
}


class UserFile:
    def __init__(self, name: str, content: bytes) -> None:
        """`name` is for messages. Parquet gives a `frame`, and as text the CSV of its text and whole numbers."""
        self.name = name
        self.frame = self._read_parquet(content) if content.startswith(b"PAR1") else None
        if self.frame is not None:
            content = self.frame.select(pl.selectors.string() | pl.selectors.integer()).write_csv().encode()
        self._content = content
        for starts, message in _OTHER_FILES.items():
            if content.startswith(starts):
                raise UserError(f"{name} {message}.")
        if b"\0" in self._content:
            raise UserError(f"{name} has NUL bytes, so it is UTF-16 or is not text. Save it as UTF-8.")

    @classmethod
    def read(cls, name: str, file: IO[bytes]) -> "UserFile":
        content = file.read(MOST_FILE_BYTES + 1)
        if len(content) > MOST_FILE_BYTES:
            raise UserError(f"{name} is larger than {MOST_FILE_BYTES // 10**6} MB. Give it in several pieces.")
        for start in range(0, len(content) - MOST_LINE_BYTES, MOST_LINE_BYTES // 2):
            if all(content.find(end, start, start + MOST_LINE_BYTES) < 0 for end in (b"\n", b"\r")):
                raise UserError(f"{name} has a line of over {MOST_LINE_BYTES // 10**6} MB. Put one entry on each line.")
        return cls(name, content)

    @classmethod
    def at(cls, path: str | Path) -> "UserFile":
        if not str(path):
            raise UserError("the name of a file is empty. Give a path, or - for standard input.")
        try:
            with Path(path).open("rb") as file:
                return cls.read(str(path), file)
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from error

    def _read_parquet(self, content: bytes) -> pl.DataFrame:
        try:
            return pl.read_parquet(io.BytesIO(content))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise UserError(f"{self.name} cannot be read: {error}.") from error

    def text(self) -> str:
        try:
            return self._content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self._content.count(b"\n", 0, error.start) + 1
            raise UserError(f"{self.name}, line {line}: is not UTF-8. Save it as UTF-8.") from error

    def text_of_any_encoding(self) -> str:
        """Returns text in which only ASCII is sure to be right. That is enough for ids."""
        return self._content.decode("utf-8", "replace").replace("\ufeff", "")
