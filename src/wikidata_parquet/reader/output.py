"""What the commands write, and where."""

import bz2
import gzip
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import msgspec
import polars as pl

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.wikibase import Json

_PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
}
_FORMATS = {".json": "dump", ".ndjson": "ndjson", ".jsonl": "ndjson"}
_SPOOL_BYTES = 50_000_000
_SLICE_ROWS = 100_000


def format_of(path: Path | None) -> str:
    """What a subset's file is meant to hold, by its name."""
    unpacked = path.with_suffix("") if path and path.suffix.lower() in _PACKERS else path
    return _FORMATS.get(unpacked.suffix.lower(), "ids") if unpacked else "ids"


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a new file that is packed as its name says and appears only when it is whole."""
    if path is None or path == Path("-"):
        yield sys.stdout.buffer
        return
    if path.exists():
        raise UserError(f"{path} exists already. Remove it, or choose another name.")
    temporary = files.temporary_name(path)
    try:
        with temporary.open("wb") as file, _PACKERS.get(path.suffix.lower(), nullcontext)(file) as packed:
            yield packed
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
    """One array with an entity on each line, as Wikimedia writes it."""
    out.write(b"[")
    for number, entity in enumerate(entities):
        out.write((b",\n" if number else b"\n") + msgspec.json.encode(entity))
    out.write(b"\n]\n")


def write_in_order(out: IO[bytes], entities: Iterable[Json], order: Sequence[str]) -> list[str]:
    """Entities are read in id order, so they wait in a temporary file. Returns the ids that had none."""
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        places = {entity["id"]: (spool.tell(), spool.write(msgspec.json.encode(entity) + b"\n")) for entity in entities}
        for start, length in (places[id_] for id_ in order if id_ in places):
            spool.seek(start)
            out.write(spool.read(length))
    return [id_ for id_ in dict.fromkeys(order) if id_ not in places]


def write_labels(out: IO[bytes], labels: pl.DataFrame, form: str) -> None:
    """Python does the writing, so that a closed pipe is the error that it always is."""
    if form == "csv":
        out.write(labels.clear().write_csv().encode())
    for rows in labels.iter_slices(_SLICE_ROWS):
        if form == "tsv":
            one_line = rows.with_columns(pl.col("label").str.replace_all(r"[\t\r\n]", " "))
            text = one_line.write_csv(separator="\t", include_header=False, quote_style="never")
        else:
            text = rows.write_csv(include_header=False) if form == "csv" else rows.write_ndjson()
        out.write(text.encode())
