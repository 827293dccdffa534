"""Opens DuckDB safely, and sorts more rows than fit in memory."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow.parquet as pq

from wikidata_parquet.reader.temporary import no_room, temporary_space

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BATCH_ROWS = 1_000_000
_WAITING_GROUP_ROWS = 4096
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


def _sorted_on_disk(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    import duckdb

    with closing(connect(**_SORT_SETTINGS)) as database:
        try:
            for number, batch in enumerate(batches):
                rows = database.from_arrow(batch.to_arrow())
                (rows.insert_into if number else rows.create)("unsorted")
            yield from map(pl.DataFrame, database.sql("FROM unsorted ORDER BY id").to_arrow_reader(BATCH_ROWS))
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise no_room("the rows that are being sorted", error) from error


def in_places(frames: Iterable[pl.DataFrame], count: int, size: int) -> Iterator[pl.DataFrame]:
    """Sorts by the column `place`, which numbers the `count` rows from 0, and yields `size` rows at a time.

    The range of each frame is known beforehand, so this needs no DuckDB, and a fraction of its memory.
    """
    if count <= size:
        yield pl.concat(frames).sort("place")
        return
    with temporary_space("the rows that are being sorted"), tempfile.TemporaryDirectory(prefix="wikidata-") as folder:
        paths = []
        for number, rows in enumerate(frames):
            paths.append(f"{folder}/{number}.parquet")
            pq.write_table(rows.sort("place").to_arrow(), paths[-1], _WAITING_GROUP_ROWS, compression="lz4")
        waiting = pl.scan_parquet(paths, glob=False)
        for start in range(0, count, size):
            yield waiting.filter(pl.col("place").is_between(start, start + size - 1)).collect().sort("place")
