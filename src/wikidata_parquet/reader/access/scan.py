"""Presents the parts of a table as one Polars LazyFrame."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import LAST_TEXT
from wikidata_parquet.reader.access.languages import MUL, known_codes, with_mul
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, damaged, decoded
from wikidata_parquet.reader.access.pruning import BoundsTest, bounds_test
from wikidata_parquet.threads import map_ahead

_THREADS = 4


def scan_parts(catalog: Catalog, table: str, parts: Sequence[PartRef]) -> pl.LazyFrame:
    schema = pl.DataFrame(pa.Table.from_batches([], catalog.schema(table))).schema
    if not parts:
        return pl.LazyFrame(schema=schema)
    paths = [ref.repo.folder / ref.part.path for ref in parts if ref.repo.folder]
    if not paths:
        # Polars' own hf:// knows neither HF_ENDPOINT nor how to wait for a quota.
        return register_io_source(partial(_fetch, parts), schema=schema, is_pure=True, explain_name=table)
    for ref, path in zip(parts, paths, strict=True):
        try:
            path.stat()
        except OSError as error:
            raise damaged(ref, error) from error
    return pl.scan_parquet(paths, schema=schema, glob=False, hive_partitioning=False)


def scan_languages(catalog: Catalog, datasets: Sequence[Dataset], asked: Sequence[str]) -> pl.LazyFrame:
    """Scans the terms in some languages and in `mul`.

    A `mul` label comes only where it stands in for a missing one, so that one language still has one row for each id.
    """
    table = datasets[0].table

    def scan(codes: Collection[str]) -> pl.LazyFrame:
        return scan_parts(catalog, table, catalog.parts(datasets, codes))

    languages = [known_codes(catalog, typed) for typed in asked]
    if not _has_one_name_for_each_language(table) or not asked or [MUL] in languages:
        return scan(with_mul(catalog, asked))
    named = scan([code for codes in languages for code in codes])
    in_all = scan([MUL]).select("id")
    for codes in languages:
        in_all = scan(codes).filter(pl.col("value").is_not_null()).select("id").join(in_all, on="id", how="semi")
    return pl.concat([named, scan([MUL]).join(in_all, on="id", how="anti", maintain_order="left")])


def _has_one_name_for_each_language(table: str) -> bool:
    return TABLES[table].has_mul and TABLES[table].entity_field != "aliases"


def _fetch(
    parts: Sequence[PartRef],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    first_rows: int | None,
    batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """Yields rows from the Hub for Polars. `first_rows` limits the rows that are read, before any filter."""
    wanted = parts[0].schema.names if columns is None else columns
    needed = {*wanted, *(() if predicate is None else predicate.meta.root_names())} or {"id"}
    names = [name for name in parts[0].schema.names if name in needed]

    def read(place: tuple[PartRef, RowGroup]) -> pa.RecordBatch:
        ref, group = place
        rows = PartFile(ref).read(group, names)[: group.rows]
        return pa.RecordBatch.from_arrays([decoded(column) for column in rows.columns], names)

    places = _possible_groups(parts, bounds_test(predicate)) if first_rows is None else _first_groups(parts, first_rows)
    for rows in map_ahead(read, places, _THREADS):
        frame = pl.DataFrame(rows)
        yield (frame if predicate is None else frame.filter(predicate)).select(wanted or names)


def _possible_groups(parts: Sequence[PartRef], test: BoundsTest) -> Iterator[tuple[PartRef, RowGroup]]:
    def of_part(ref: PartRef) -> list[tuple[PartRef, RowGroup]]:
        part = ref.part
        key = {TABLES[ref.table].key or "": (part.key, part.key)}
        if part.first and part.last:
            key[TABLES[ref.table].order[0]] = part.first[0] or "", part.last[0] or LAST_TEXT
        groups = PartFile(ref).row_groups() if test(key | {"id": ref.id_range}) else []
        return [(ref, group) for group in groups if test(key | {"id": (group.low, group.high), **group.bounds})]

    return (place for places in map_ahead(of_part, parts, _THREADS) for place in places)


def _first_groups(parts: Sequence[PartRef], rows: int) -> Iterator[tuple[PartRef, RowGroup]]:
    for ref in parts:
        for group in PartFile(ref).row_groups():
            yield ref, group._replace(rows=min(group.rows, rows))
            if (rows := rows - group.rows) <= 0:
                return
