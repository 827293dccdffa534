"""Writes the output of the commands, to standard output or to a file."""

import bz2
import gzip
import logging
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import msgspec

from wikidata_parquet import files
from wikidata_parquet.cli.rows import TERMINAL, TSV_FILE
from wikidata_parquet.errors import UserError, printable
from wikidata_parquet.reader.progress import log
from wikidata_parquet.reader.temporary import temporary_space
from wikidata_parquet.wikibase.rebuild import Json

_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
}
# The format that each ending stands for. The empty ending gives the default.
ROW_FORMATS = {"": "tsv", ".txt": "tsv", ".tsv": "tsv", ".csv": "csv", ".ndjson": "ndjson", ".jsonl": "ndjson"}
ROW_FORMATS |= {".parquet": "parquet", ".geoparquet": "parquet"}
SUBSET_FORMATS = ROW_FORMATS | {"": "ids", ".txt": "ids", ".ids": "ids", ".json": "dump", ".nt": "ntriples"}
SPARQL_FORMATS = ROW_FORMATS | {".json": "json", ".srj": "json"}
# Other programs would take a file with one of these endings for something that is never written here.
_FOREIGN_ENDINGS = {".7z", ".arrow", ".db", ".duckdb", ".feather", ".lz4", ".ods", ".sqlite", ".tar", ".tgz"}
_FOREIGN_ENDINGS |= {".geojson", ".rdf", ".ttl", ".gpkg", ".shp", ".xls", ".xlsx", ".xz", ".zip", ".zst"}
_SPOOL_BYTES = 50_000_000


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


@contextmanager
def showing_messages() -> Iterator[None]:
    """Shows the reader's notes and progress bars on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def format_of(path: Path | None, asked: str | None, formats: Mapping[str, str]) -> str:
    """Returns the format that was asked for, or else the one that the file's ending stands for."""
    if path is None or path == Path("-"):
        if asked == "parquet" and sys.stdout.isatty():
            raise UserError("Parquet cannot be shown on a terminal. Name a file with --output.")
        return asked or (TERMINAL if sys.stdout.isatty() else formats[""])
    is_compressed = path.suffix.lower() in _COMPRESSORS
    ending = (path.with_suffix("") if is_compressed else path).suffix.lower()
    form = asked or formats.get(ending)
    if form is None or ending in _FOREIGN_ENDINGS:
        known = ", ".join(filter(None, formats))
        raise UserError(f"{path}: cannot write a {ending} file. End the name with one of {known}.")
    if formats.get(ending) == "parquet" and form != "parquet":
        raise UserError(f"{path} is named as Parquet, but the format is {form}. Leave out --format.")
    if is_compressed and form == "parquet":
        raise UserError(f"{path}: Parquet is compressed already. Leave out {path.suffix}.")
    return TSV_FILE if form == "tsv" else form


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


def write_ndjson(out: IO[bytes], entities: Iterable[Json]) -> int:
    """Writes an entity on each line, and returns their number."""
    count = 0
    for entity in entities:
        out.write(msgspec.json.encode(entity) + b"\n")
        count += 1
    return count


def write_dump(out: IO[bytes], entities: Iterable[Json]) -> int:
    """Writes one array with an entity on each line, as Wikimedia does, and returns their number."""
    count = 0
    out.write(b"[")
    for entity in entities:
        out.write((b",\n" if count else b"\n") + msgspec.json.encode(entity))
        count += 1
    out.write(b"\n]\n")
    return count


def write_in_order(out: IO[bytes], entities: Iterable[Json], order: Sequence[str]) -> None:
    """Writes entities, which come in id order, in the order asked."""
    lines = ((entity["id"], msgspec.json.encode(entity) + b"\n") for entity in entities)
    is_sorted = all(one < other for one, other in pairwise(order))
    out.writelines(line for _, line in (lines if is_sorted else _reordered(lines, order)))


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
