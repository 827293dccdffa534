"""Opens DuckDB safely, and sorts more rows than fit in memory."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow.parquet as pq

from wikidata_parquet.reader.temporary import temporary_space

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_WAITING_GROUP_ROWS = 4096


def connect(**settings: Any) -> "DuckDBPyConnection":
    """Returns a database in memory that downloads no extension, and spills to the temporary folder."""
    import duckdb  # Most commands finish without it.

    spill_folder = f"{tempfile.gettempdir()}/wikidata-duckdb-{uuid.uuid4().hex}"  # DuckDB makes and removes it.
    return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill_folder, **settings})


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
