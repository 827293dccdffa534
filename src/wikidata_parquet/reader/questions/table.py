"""Makes a table with one row for each entity, a window of ids at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import polars as pl

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, in_batches, string_array
from wikidata_parquet.reader.access.statements import Search, no_statements, statement_datasets, statements
from wikidata_parquet.reader.engine import sorted_by_id
from wikidata_parquet.reader.questions.subset import Conditions, matching
from wikidata_parquet.reader.questions.table_columns import PropertyColumn, parse_column
from wikidata_parquet.reader.values.details import LookUp, in_order_of

DEFAULT_COLUMNS = ("label", "description")
WINDOW_IDS = 50_000

_STATEMENT_KEYS = ["id", "property", "value_type", "position"]


def entity_table(
    catalog: Catalog, conditions: Conditions, names: Iterable[str], languages: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, in id order. A mistake in a column or a condition is raised at once, by this call."""
    wanted = [name for name in dict.fromkeys(names) if name.lower() != "id"]
    columns = {name: parse_column(catalog, name, languages, conditions.set) for name in wanted}
    return _frames(catalog, matching(catalog, conditions), columns, conditions)


def _frames(
    catalog: Catalog, chosen: Iterator[Ids], columns: Mapping[str, PropertyColumn | LookUp], conditions: Conditions
) -> Iterator[pl.DataFrame]:
    windows = in_batches(chosen, WINDOW_IDS)
    first_windows = list(islice(windows, 2)) or [string_array([])]
    of_properties = [column for column in columns.values() if isinstance(column, PropertyColumn)]
    reader = _StatementReader(catalog, of_properties, conditions, has_one_window=len(first_windows) == 1)
    for window in chain(first_windows, windows):
        ids, rows = pl.Series("id", window), reader.read(window)
        frame = ids.to_frame()
        for name, column in columns.items():
            values = _values(catalog, name, column, ids, rows) if isinstance(column, PropertyColumn) else column(ids)
            frame = frame.with_columns(values.alias(name))
        yield frame


def _values(catalog: Catalog, name: str, column: PropertyColumn, ids: pl.Series, rows: pl.DataFrame) -> pl.Series:
    rows = rows.filter(property=column.property, value_type=column.value_type)
    if not column.is_list:
        rows = rows.unique("id", keep="first")
    rows = rows.select("id", value=column.value)
    if rows["value"].has_nulls() and rows["value"].dtype == pl.Date:
        catalog.warn_once(f"{name} is empty where a year is too far away for a date. {column.property}.year has them.")
    if rows["value"].has_nulls() and rows["value"].dtype == pl.Struct:
        catalog.warn_once(
            f"{name} is empty for places that are not on Earth. {column.property}.globe names their globes."
        )
    if column.look_up:
        rows = rows.with_columns(value=column.look_up(rows["value"]))
    if column.is_list:
        return in_order_of(ids, rows.group_by("id").agg("value")).fill_null([])
    return in_order_of(ids, rows)


class _StatementReader:
    """Reads the truthy statements of some properties for one window of ids after another.

    Each window would have to read all rows of the properties in `triples`. So if there are several windows, those rows
    are read once and sorted by id.
    """

    def __init__(
        self, catalog: Catalog, columns: Sequence[PropertyColumn], conditions: Conditions, has_one_window: bool
    ) -> None:
        self._catalog = catalog
        self._datasets = statement_datasets(catalog, conditions.set, conditions.ids) if columns else []
        self._properties = {column.property for column in columns}
        needed = (name for column in columns for name in column.value.meta.root_names())
        self._columns = list(dict.fromkeys([*_STATEMENT_KEYS, *needed]))
        self._ahead = no_statements(catalog, self._columns)  # the sorted rows that no window has taken yet
        self._sorted = None
        if not has_one_window and any(dataset.table == "triples" for dataset in self._datasets):
            self._sorted = sorted_by_id(self._search(None))

    def _search(self, ids: Ids | None) -> Iterator[pl.DataFrame]:
        search = Search(properties=self._properties, ids=ids, ranks="truthy")
        return statements(self._catalog, self._datasets, search, self._columns)

    def read(self, window: Ids) -> pl.DataFrame:
        """Returns the statements of these ids, in the source's order."""
        pieces = self._search(window) if self._sorted is None else self._take(self._sorted, pl.Series(window))
        return pl.concat([self._ahead.clear(), *pieces]).sort("position")

    def _take(self, sorted_rows: Iterator[pl.DataFrame], window: pl.Series) -> Iterator[pl.DataFrame]:
        while True:
            end = self._ahead["id"].search_sorted(window[-1], side="right")
            yield self._ahead[:end].filter(pl.col("id").is_in(window.implode()))
            self._ahead = self._ahead[end:]
            if len(self._ahead) or (more := next(sorted_rows, None)) is None:
                return
            self._ahead = more
