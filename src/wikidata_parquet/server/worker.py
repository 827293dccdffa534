"""Runs in the processes that answer queries. A process can be stopped whatever it is doing, and a thread cannot."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
import psutil

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.sparql.answers import Answer, ResultFormat
from wikidata_parquet.reader.sparql.engine import Engine

SPILL_PER_MEMORY = 10  # A query may use so many times its memory in the temporary folder.

_WATCH_SECONDS = 0.05
_SMALL_PROCESS_BYTES = 500_000_000


class TooLargeError(UserError):
    pass


class FailedError(UserError):
    """The query is right, but the release cannot be read."""


@dataclass(frozen=True)
class Setup:
    location: str
    lasting_location: str  # which goes on meaning the release, also when another becomes the newest
    build: str
    languages: tuple[str, ...]
    memory_mb: int
    folder: Path  # Each process spills into a folder here that is named by its id.


def write_answer(setup: Setup, query: str, form: ResultFormat, path: Path) -> None:
    engine = _engine(setup)
    with _watched(setup.memory_mb * 1_000_000), path.open("wb") as file:
        compiled = engine.compile(query, setup.languages)
        try:
            with Answer(engine, compiled) as answer:
                file.writelines(answer.text(form))
        except (UserError, OSError) as error:
            is_too_large = isinstance(error.__cause__, duckdb.OutOfMemoryException)
            raise (TooLargeError if is_too_large else FailedError)(str(error)) from None


@cache
def _engine(setup: Setup) -> Engine:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the server ends the others.
    try:
        if (catalog := Catalog(setup.location)).manifest.build != setup.build:
            catalog = Catalog(setup.lasting_location)
    except UserError as error:
        raise FailedError(str(error)) from None
    if catalog.manifest.build != setup.build:
        raise FailedError(f"{setup.location} has been replaced by another build. Start the server again.")
    return Engine(
        catalog,
        memory_limit=f"{setup.memory_mb // 2}MB",  # The rest is for what DuckDB does not count.
        temp_directory=str(setup.folder / str(os.getpid())),
        max_temp_directory_size=f"{setup.memory_mb * SPILL_PER_MEMORY}MB",
    )


@contextmanager
def _watched(most_bytes: int) -> Iterator[None]:
    """Ends the process if it grows too large, for its limit or for what the machine has left, or if the server dies."""
    done, process, server = threading.Event(), psutil.Process(), os.getppid()

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            used, machine = process.memory_info().rss, psutil.virtual_memory()
            is_crowded = used > _SMALL_PROCESS_BYTES and machine.available < machine.total / 20
            if used > most_bytes or is_crowded or os.getppid() != server:
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
