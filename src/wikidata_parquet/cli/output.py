"""Writes the output of the commands, to standard output or to a file."""

import bz2
import gzip
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import msgspec
import polars as pl
import pyarrow.parquet as pq

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.temporary import temporary_space
from wikidata_parquet.wikibase.rebuild import Json

_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
}
_ROW_FORMATS = {".tsv": "tsv", ".csv": "csv", ".parquet": "parquet", ".ndjson": "ndjson", ".jsonl": "ndjson"}
# The format that each ending stands for. The empty ending gives the default.
LABEL_FORMATS = {"": "tsv", ".txt": "tsv"} | _ROW_FORMATS
SUBSET_FORMATS = {"": "ids", ".txt": "ids", ".ids": "ids", ".json": "dump"} | _ROW_FORMATS
# Other programs would take a file with one of these endings for something that is never written here.
_FOREIGN_ENDINGS = {".7z", ".arrow", ".db", ".duckdb", ".feather", ".lz4", ".ods", ".sqlite", ".tar", ".tgz"}
_FOREIGN_ENDINGS |= {".xls", ".xlsx", ".xz", ".zip", ".zst"}
_SPOOL_BYTES = 50_000_000
_SLICE_ROWS = 100_000


def format_of(path: Path | None, asked: str | None, formats: Mapping[str, str]) -> str:
    """Returns the format that was asked for, or else the one that the file's ending stands for."""
    if path is None or path == Path("-"):
        if asked == "parquet" and sys.stdout.isatty():
            raise UserError("Parquet cannot be shown on a terminal. Name a file with --output.")
        return asked or formats[""]
    is_compressed = path.suffix.lower() in _COMPRESSORS
    ending = (path.with_suffix("") if is_compressed else path).suffix.lower()
    form = asked or formats.get(ending)
    if form is None or ending in _FOREIGN_ENDINGS:
        known = ", ".join(filter(None, formats))
        raise UserError(f"{path}: cannot write a {ending} file. End the name with one of {known}.")
    if ending == ".parquet" and form != "parquet":
        raise UserError(f"{path} is named as Parquet, but the format is {form}. Leave out --format.")
    if is_compressed and form == "parquet":
        raise UserError(f"{path}: Parquet is compressed already. Leave out {path.suffix}.")
    return form


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Opens standard output or a new file. The file is compressed if its name says so, and appears only when whole."""
    if path is None or path == Path("-"):
        yield sys.stdout.buffer
        return
    if path.exists():
        raise UserError(f"{path} exists already. Remove it, or choose another name.")
    temporary = files.temporary_name(path)
    try:
        with temporary.open("wb") as file, _COMPRESSORS.get(path.suffix.lower(), nullcontext)(file) as out:
            yield out
        files.sync(temporary)
        files.rename(temporary, path)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_ndjson(out: IO[bytes], entities: Iterable[Json]) -> None:
    for entity in entities:
        out.write(msgspec.json.encode(entity) + b"\n")


def write_dump(out: IO[bytes], entities: Iterable[Json]) -> None:
    """Writes one array with an entity on each line, as Wikimedia writes it."""
    out.write(b"[")
    for number, entity in enumerate(entities):
        out.write((b",\n" if number else b"\n") + msgspec.json.encode(entity))
    out.write(b"\n]\n")


def write_in_order(out: IO[bytes], entities: Iterable[Json], order: Sequence[str]) -> list[str]:
    """Writes entities, which come in id order, in the order asked. Returns the ids that had no entity."""
    lines = ((entity["id"], msgspec.json.encode(entity) + b"\n") for entity in entities)
    is_sorted = all(one < other for one, other in pairwise(order))
    written = set()
    for id_, line in lines if is_sorted else _reordered(lines, order):
        out.write(line)
        written.add(id_)
    return [id_ for id_ in dict.fromkeys(order) if id_ not in written]


def _reordered(lines: Iterable[tuple[str, bytes]], order: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    with (
        temporary_space("the entities that wait for their turn", ", or sort the ids with `LC_ALL=C sort -u`"),
        tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool,
    ):
        places = {id_: (spool.tell(), spool.write(line)) for id_, line in lines}
        for id_ in order:
            if id_ in places:
                start, length = places[id_]
                spool.seek(start)
                yield id_, spool.read(length)


def write_rows(out: IO[bytes], columns: Sequence[str], frames: Iterable[pl.DataFrame], form: str) -> None:
    """Writes frames of text columns. Python does the writing, so that a closed pipe raises BrokenPipeError."""
    if form == "parquet":
        schema = pl.DataFrame(schema=dict.fromkeys(columns, pl.String)).to_arrow().schema
        with pq.ParquetWriter(out, schema, compression="zstd") as writer:
            for frame in frames:
                writer.write_table(frame.to_arrow())
        return
    if form == "csv":
        out.write(",".join(columns).encode() + b"\n")
    for frame in frames:
        for rows in frame.iter_slices(_SLICE_ROWS):
            out.write(_as_text(rows, form).encode())


def _as_text(rows: pl.DataFrame, form: str) -> str:
    if form == "ndjson":
        return rows.write_ndjson()
    if form == "csv":
        # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
        return rows.select(pl.all().str.replace(r"^(\s*[=+@-]|[\t\r])", "'${1}")).write_csv(include_header=False)
    one_line = rows.select(pl.all().str.replace_all(r"[\t\r\n]", " "))
    return one_line.write_csv(separator="\t", include_header=False, quote_style="never")
