"""The parts of a table as one Polars LazyFrame."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from wikidata_parquet.reader.parts import PartFile, RowGroup, Stored, damaged, plain
from wikidata_parquet.reader.pruning import Possible, possible
from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.schemas import SCHEMAS
from wikidata_parquet.threads import map_ahead

_THREADS = 4


def scan_parts(table: str, parts: Sequence[Stored]) -> pl.LazyFrame:
    schema = pl.DataFrame(pa.Table.from_batches([], SCHEMAS[table])).schema
    if not parts:
        return pl.LazyFrame(schema=schema)
    paths = [stored.repo.folder / stored.part.path for stored in parts if stored.repo.folder]
    if not paths:
        # Polars' own hf:// knows neither HF_ENDPOINT nor how to wait for a quota.
        return register_io_source(partial(_fetch, table, parts), schema=schema, is_pure=True, explain_name=table)
    for stored, path in zip(parts, paths, strict=True):
        try:
            path.stat()
        except OSError as error:
            raise damaged(stored, error) from error
    return pl.scan_parquet(paths, schema=schema, glob=False, hive_partitioning=False)


def _fetch(
    table: str,
    parts: Sequence[Stored],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    first_rows: int | None,
    batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """`first_rows` counts the rows before the filter."""
    wanted = SCHEMAS[table].names if columns is None else columns
    needed = {*wanted, *(() if predicate is None else predicate.meta.root_names())} or {"id"}
    names = [name for name in SCHEMAS[table].names if name in needed]

    def read(place: tuple[Stored, RowGroup]) -> pa.RecordBatch:
        stored, group = place
        rows = PartFile(stored).read(group, names)[: group.rows]
        return pa.RecordBatch.from_arrays([plain(column) for column in rows.columns], names)

    places = _possible_groups(parts, possible(predicate)) if first_rows is None else _first_groups(parts, first_rows)
    for rows in map_ahead(read, places, _THREADS):
        frame = pl.DataFrame(rows)
        yield (frame if predicate is None else frame.filter(predicate)).select(wanted or names)


def _possible_groups(parts: Sequence[Stored], test: Possible) -> Iterator[tuple[Stored, RowGroup]]:
    def of_part(stored: Stored) -> list[tuple[Stored, RowGroup]]:
        part = stored.part
        key = {KEY_COLUMNS.get(stored.table, ""): (part.key, part.key)}
        groups = PartFile(stored).row_groups() if test(key | {"id": (part.min_id, part.max_id)}) else []
        return [(stored, group) for group in groups if test(key | {"id": (group.low, group.high)})]

    return (place for places in map_ahead(of_part, parts, _THREADS) for place in places)


def _first_groups(parts: Sequence[Stored], rows: int) -> Iterator[tuple[Stored, RowGroup]]:
    for stored in parts:
        for group in PartFile(stored).row_groups():
            yield stored, group._replace(rows=min(group.rows, rows))
            if (rows := rows - group.rows) <= 0:
                return
