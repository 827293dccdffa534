"""Makes a table with one row for each entity. DuckDB works out the cells, which are then read a window at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing

import polars as pl

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.database.database import BOUNDED, Database
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.subset import SubsetQuery
from wikidata_parquet.reader.questions.table_cells import WINDOW_IDS, Cells
from wikidata_parquet.reader.questions.table_columns import PropertyColumn, parse_column
from wikidata_parquet.reader.values.details import LookUp


def entity_table(
    catalog: Catalog, conditions: Conditions, names: Iterable[str], languages: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, in id order. A mistake in a column or a condition is raised at once, by this call."""
    wanted = [name for name in dict.fromkeys(names) if name.lower() != "id"]
    columns = {name: parse_column(catalog, name, languages, conditions.set) for name in wanted}
    database = Database(catalog, **BOUNDED)
    return _frames(database, SubsetQuery(database, conditions), columns, conditions, languages)


def joined_table(
    catalog: Catalog, conditions: Conditions, names: Sequence[str], languages: Sequence[str], ids: pl.Series
) -> pl.DataFrame:
    """Returns the columns with a row for each of the ids, which is empty unless that meets the conditions."""
    frames = entity_table(catalog, conditions.among(id_set(ids)), names, languages)
    rows = pl.concat(progress("Adding columns", None, "batches", frames))
    rows = ids.to_frame("id").join(rows, on="id", how="left", maintain_order="left", coalesce=False).drop("id")
    return rows.rename({"id_right": "id"}) if "id" in map(str.lower, names) else rows.drop("id_right")


def _frames(
    database: Database,
    query: SubsetQuery,
    columns: Mapping[str, PropertyColumn | LookUp],
    conditions: Conditions,
    languages: Sequence[str],
) -> Iterator[pl.DataFrame]:
    with closing(database):
        count = database.run(f"CREATE TABLE chosen AS {query.sql}", query.parameters)
        of_properties = {name: column for name, column in columns.items() if isinstance(column, PropertyColumn)}
        cells = Cells(database, of_properties, conditions, languages, count)
        for start in range(0, max(count, 1), WINDOW_IDS):
            places = range(start, min(start + WINDOW_IDS, count))
            frame = database.frame(f"SELECT id FROM chosen WHERE rowid >= {start} AND rowid < {places.stop}")
            for name, column in columns.items():
                values = cells.read(name, places) if isinstance(column, PropertyColumn) else column(frame["id"])
                frame = frame.with_columns(values.alias(name))
            yield frame
