"""The parts of a table as one Polars LazyFrame."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.contents import Contents
from wikidata_parquet.reader.languages import MUL, known_codes, with_mul
from wikidata_parquet.reader.parts import PartFile, RowGroup, Stored, damaged, plain
from wikidata_parquet.reader.pruning import Possible, possible
from wikidata_parquet.threads import map_ahead

_THREADS = 4


def scan_parts(contents: Contents, table: str, parts: Sequence[Stored]) -> pl.LazyFrame:
    schema = pl.DataFrame(pa.Table.from_batches([], contents.schema(table))).schema
    if not parts:
        return pl.LazyFrame(schema=schema)
    paths = [stored.repo.folder / stored.part.path for stored in parts if stored.repo.folder]
    if not paths:
        # Polars' own hf:// knows neither HF_ENDPOINT nor how to wait for a quota.
        return register_io_source(partial(_fetch, parts), schema=schema, is_pure=True, explain_name=table)
    for stored, path in zip(parts, paths, strict=True):
        try:
            path.stat()
        except OSError as error:
            raise damaged(stored, error) from error
    return pl.scan_parquet(paths, schema=schema, glob=False, hive_partitioning=False)


def scan_languages(contents: Contents, datasets: Sequence[Dataset], asked: Sequence[str]) -> pl.LazyFrame:
    """Scans the terms in some languages and in `mul`.

    A `mul` label comes only where it stands in for a missing one, so that one language still has one row for each id.
    """
    table = datasets[0].table

    def scan(codes: Collection[str]) -> pl.LazyFrame:
        return scan_parts(contents, table, contents.parts(datasets, codes))

    languages = [known_codes(contents, typed) for typed in asked]
    if table not in ("labels", "claims_labels") or not asked or [MUL] in languages:
        return scan(with_mul(contents, asked))
    named = scan([code for codes in languages for code in codes])
    in_all = scan([MUL]).select("id")
    for codes in languages:
        in_all = scan(codes).filter(pl.col("value").is_not_null()).select("id").join(in_all, on="id", how="semi")
    return pl.concat([named, scan([MUL]).join(in_all, on="id", how="anti", maintain_order="left")])


def _fetch(
    parts: Sequence[Stored],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    first_rows: int | None,
    batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """`first_rows` counts the rows before the filter."""
    wanted = parts[0].schema.names if columns is None else columns
    needed = {*wanted, *(() if predicate is None else predicate.meta.root_names())} or {"id"}
    names = [name for name in parts[0].schema.names if name in needed]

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
        key = {TABLES[stored.table].key or "": (part.key, part.key)}
        groups = PartFile(stored).row_groups() if test(key | {"id": (part.min_id, part.max_id)}) else []
        return [(stored, group) for group in groups if test(key | {"id": (group.low, group.high)})]

    return (place for places in map_ahead(of_part, parts, _THREADS) for place in places)


def _first_groups(parts: Sequence[Stored], rows: int) -> Iterator[tuple[Stored, RowGroup]]:
    for stored in parts:
        for group in PartFile(stored).row_groups():
            yield stored, group._replace(rows=min(group.rows, rows))
            if (rows := rows - group.rows) <= 0:
                return
