"""Opens DuckDB safely, and uses it to sort more rows than fit in memory."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING, Any

import polars as pl

from wikidata_parquet.reader.temporary import no_room

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BATCH_ROWS = 1_000_000
_SORT_SETTINGS = {"memory_limit": "400MB", "threads": 2}


def connect(**settings: Any) -> "DuckDBPyConnection":
    """Returns a database in memory that downloads no extension, and spills to the temporary folder."""
    import duckdb  # Most commands finish without it.

    spill_folder = f"{tempfile.gettempdir()}/wikidata-duckdb-{uuid.uuid4().hex}"  # DuckDB makes and removes it.
    return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill_folder, **settings})


def sorted_by_id(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yields the rows of the frames in id order. All rows of one id are in the same frame."""
    batches = _batches(frames)
    if (first := next(batches, None)) is None:
        return
    if (second := next(batches, None)) is None:
        yield first.sort("id")
        return
    unfinished = first.clear()
    for batch in _sorted_on_disk(chain([first, second], batches)):
        rows = pl.concat([unfinished, batch.cast(first.schema)])
        is_last_id = rows["id"] == rows["id"][-1]
        unfinished = rows.filter(is_last_id)
        if len(unfinished) < len(rows):
            yield rows.filter(~is_last_id)
    yield unfinished


def _batches(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held, count = [], 0
    for frame in frames:
        held.append(frame)
        count += len(frame)
        if count >= BATCH_ROWS:
            yield pl.concat(held)
            held, count = [], 0
    if count:
        yield pl.concat(held)


class _ArrowStream:
    """Hands DuckDB a frame as a plain Arrow stream. Given the frame itself, it would import pandas."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def _sorted_on_disk(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    import duckdb

    with closing(connect(**_SORT_SETTINGS)) as database:
        try:
            for number, batch in enumerate(batches):
                rows = database.from_arrow(_ArrowStream(batch))
                (rows.insert_into if number else rows.create)("unsorted")
            yield from map(pl.DataFrame, database.sql("FROM unsorted ORDER BY id").to_arrow_reader(BATCH_ROWS))
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise no_room("the rows that are being sorted", error) from error
