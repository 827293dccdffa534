"""Writes rows for every command: as TSV, CSV, NDJSON, Parquet or GeoParquet, or as a table on a terminal."""

import json
import shutil
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import polars as pl
import pyarrow.parquet as pq

from wikidata_parquet.errors import printable
from wikidata_parquet.reader.release import POINT

TERMINAL = "terminal"  # the format that is used on a terminal if none is asked for
TSV_FILE = "tsv file"  # as opposed to a pipe, which stays exact

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. It takes the quotes off first.
_FORMULA = r'^("?\s*[=+@-]|[\t\r])'
_NUMBER_OR_TIME = r"^[+-]\d+(\.\d+|-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?)?$"

_SLICE_ROWS = 100_000
_TERMINAL_ROWS = 1_000  # in one printed table
_GEOMETRY_TYPES: dict[pl.DataType, str] = {POINT: "Point", pl.List(POINT): "MultiPoint"}
_MOMENTS = {pl.Date(): pl.Datetime("ms"), pl.List(pl.Date): pl.List(pl.Datetime("ms"))}


def write_rows(
    out: IO[bytes],
    frames: Iterable[pl.DataFrame],
    form: str,
    *,
    tsv_header: bool = True,
    own_headings: Sequence[str] = (),
) -> int:
    """Writes frames that all have the same columns, and returns the number of rows. The first frame may be empty.

    `own_headings` are those of the first columns, if these come from the user's own file. They stay as they were.
    Python does the writing, and not Polars, so that a closed pipe raises BrokenPipeError.
    """
    count = 0
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        return count

    def slices(size: int) -> Iterator[pl.DataFrame]:
        nonlocal count
        for frame in chain([first], frames):
            count += len(frame)
            yield from frame.iter_slices(size)

    if form == "parquet":
        _write_parquet(out, first.clear(), slices(_SLICE_ROWS), len(own_headings))
    elif form == TERMINAL:
        out.writelines(map(_for_terminal, slices(_TERMINAL_ROWS)))
        out.write(b"" if count else _for_terminal(first))
    else:
        has_header = form == "csv" or (form in ("tsv", TSV_FILE) and tsv_header)
        headings = [*(heading or None for heading in own_headings), *first.columns[len(own_headings) :]]
        header = [pl.DataFrame([headings], dict.fromkeys(first.columns, pl.String), orient="row")] if has_header else []
        for rows in chain(header, slices(_SLICE_ROWS)):
            lines = _as_lines(rows, form, len(own_headings))
            out.write((printable(lines) if out.isatty() else lines).encode())
    return count


def _ours(own_columns: int, *types: pl.DataType | type[pl.DataType]) -> pl.Expr:
    """Selects the columns of these types that follow the user's own."""
    return pl.selectors.by_dtype(*types) - pl.selectors.by_index(range(own_columns))


def _as_lines(rows: pl.DataFrame, form: str, own_columns: int) -> str:
    if form == "ndjson":
        return rows.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson()
    if form in ("csv", TSV_FILE):
        texts = _ours(own_columns, pl.String, pl.Categorical, pl.Enum).cast(pl.String)
        would_run = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER_OR_TIME)
        rows = rows.with_columns(pl.when(would_run).then(texts.str.replace("^", "'")).otherwise(texts))
    if form == "csv":
        return _flat(rows).write_csv(include_header=False)
    one_line = _flat(rows).with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]", " "))
    return one_line.write_csv(separator="\t", include_header=False, quote_style="never")


def _for_terminal(rows: pl.DataFrame) -> bytes:
    """Control characters are taken out, because a terminal would obey them."""
    cells = _flat(rows).select(pl.all().cast(pl.String).fill_null("").str.replace_all(r"\p{Cc}", " "))
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        fmt_str_lengths=10_000,
        tbl_width_chars=shutil.get_terminal_size().columns,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        return printable(f"{cells}\n").encode()


def _flat(rows: pl.DataFrame) -> pl.DataFrame:
    """Turns into text what a cell cannot hold: places as WKT, lists and structs as JSON, and bytes as hex digits."""
    return pl.DataFrame([_flat_column(column).alias(column.name) for column in rows])


def _flat_column(column: pl.Series) -> pl.Series:
    if column.dtype in _GEOMETRY_TYPES:
        return pl.Series(list(map(_wkt, column.to_list())), dtype=pl.String)
    if column.dtype.is_nested():
        wrapped = column.to_frame("v").to_struct().struct.json_encode()
        return pl.select(pl.when(column.is_not_null()).then(wrapped.str.slice(len('{"v":')).str.head(-1))).to_series()
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _wkt(place: Any) -> str | None:
    if isinstance(place, list):
        points = [f"({point['longitude']} {point['latitude']})" for point in place if point]
        return f"MULTIPOINT ({', '.join(points)})" if points else None
    return place and f"POINT ({place['longitude']} {place['latitude']})"


def _wkb(place: Any) -> bytes | None:
    if isinstance(place, list):
        points = [point for point in map(_wkb, place) if point]
        return struct.pack("<BII", 1, 4, len(points)) + b"".join(points) if points else None
    return place and struct.pack("<BIdd", 1, 1, place["longitude"], place["latitude"])


def _write_parquet(out: IO[bytes], empty: pl.DataFrame, frames: Iterable[pl.DataFrame], own_columns: int) -> None:
    """Columns of places make the file GeoParquet, whose default coordinates are longitude and latitude on Earth."""
    places = {name: _GEOMETRY_TYPES[kind] for name, kind in empty.schema.items() if kind in _GEOMETRY_TYPES}

    def encoded(rows: pl.DataFrame) -> Any:
        geometries = (pl.Series(name, list(map(_wkb, rows[name].to_list())), pl.Binary) for name in places)
        # pandas turns a date into one of Python's, which has no year before 1. It keeps a timestamp as it is.
        moments = (_ours(own_columns, date).cast(moment) for date, moment in _MOMENTS.items())
        return rows.with_columns(*geometries, *moments).to_arrow()

    schema = encoded(empty).schema
    if places:
        columns = {name: {"encoding": "WKB", "geometry_types": [kind]} for name, kind in places.items()}
        geo = {"version": "1.1.0", "primary_column": next(iter(places)), "columns": columns}
        schema = schema.with_metadata({"geo": json.dumps(geo)})
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        for rows in frames:
            writer.write_table(encoded(rows))
