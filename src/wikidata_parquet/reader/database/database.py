"""Opens DuckDB on a release, with the definitions that every question shares."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from importlib.resources import files
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.days import add_days
from wikidata_parquet.reader import engine
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.statements import available_statement_datasets
from wikidata_parquet.reader.database.views import Views, literal
from wikidata_parquet.reader.temporary import no_room

# For the commands that promise bounded memory. What does not fit is spilled to the temporary folder.
# With four threads, the memory that each reserves for a join and a DISTINCT is too much for five million ids.
BOUNDED = {"memory_limit": "600MB", "threads": 2}
# For queries that users write.
ROOMY = {"memory_limit": f"{max(2000, 250 * (os.cpu_count() or 1))}MB"}
# Up to so many values of a join are passed on to a scan, which then skips the row groups without them.
FEW_VALUES = 1000

_SETTINGS = f"""
    SET GLOBAL TimeZone = 'UTC';
    SET GLOBAL parquet_metadata_cache = true;
    SET GLOBAL dynamic_or_filter_threshold = {FEW_VALUES};
    CREATE SCHEMA internal;
"""
# DuckDB takes our file system for a local one, so it would fetch a range again for each scan, and wide gaps with it.
_REMOTE_SETTINGS = """
    SET GLOBAL cache_local_files = true;
    SET GLOBAL validate_external_file_cache = 'NO_VALIDATION';
    SET GLOBAL external_file_cache_local_max_block_size = 524288;
    SET GLOBAL external_file_cache_request_sizing = 'EXACT';
    SET GLOBAL parquet_prefetch_column_gap = 65536;
"""
_SOURCES = """
    CREATE MACRO internal.today() AS DATE {today};
    CREATE VIEW internal.redirects AS SELECT id AS _id, target AS _target FROM ({redirects});
    CREATE VIEW internal.units AS FROM read_csv(
        {units}, delim = '\t', header = false, auto_detect = false, buffer_size = 100000, max_line_size = 1000,
        columns = {{_unit: 'VARCHAR', _factor: 'DOUBLE', _standard: 'VARCHAR'}}
    );
"""
# Subclasses are found in both sets, whichever was chosen: the classes of scholarly works are in the main set.
_SUBCLASS_OF = """
    CREATE VIEW internal.subclass_of AS
    SELECT id AS _id, value AS _class, truthy AS _truthy FROM ({statements})
    WHERE property = 'P279' AND rank <> 'deprecated' AND value_type = 'wikibase-entityid'
    UNION ALL FROM internal.outside_classes
"""


class Database:
    """No part is read until a query needs it."""

    def __init__(self, catalog: Catalog, **settings: Any) -> None:
        self.catalog, self.views = catalog, Views(catalog)
        self.connection = engine.connect(**({"threads": catalog.threads} if catalog.is_remote else {}) | settings)
        self.connection.register_filesystem(self.views.files)
        self.connection.execute(_SETTINGS)
        if catalog.is_remote:
            self.connection.execute(_REMOTE_SETTINGS)
        day = catalog.manifest.source.date
        sources = _SOURCES.format(
            today=literal(str(date.fromisoformat(add_days(day, 0)) if day else date.today())),
            redirects=self.views.rows("redirects", catalog.available_parts("redirects")),
            units=literal(self.views.files.add_content("units.tsv", _resource("unit-conversions.tsv").encode())),
        )
        self.connection.execute(sources + _resource("values.sql"))
        self._has_classes = False

    @property
    def knows_classes(self) -> bool:
        datasets = available_statement_datasets(self.catalog)
        return any(dataset.set == "main" for dataset in datasets) or bool(datasets and self.catalog.outside_classes)

    def define_classes(self) -> None:
        """Adds the definitions of classes.sql, which take the statements of the main set."""
        if self._has_classes:
            return
        datasets = available_statement_datasets(self.catalog)
        if not self.knows_classes:
            raise UserError(
                f"{self.catalog.location} lacks the statements of the main set, which say what is a subclass of what. "
                "Name every class, and turn subclasses off."
            )
        self.run(
            "CREATE TABLE internal.outside_classes AS SELECT _edge[1], _edge[2], _edge[3] = 'True' "
            "FROM (SELECT string_split(unnest(string_split(nullif($edges, ''), ' ')), ',') AS _edge)",
            {"edges": " ".join(",".join(map(str, edge)) for edge in self.catalog.outside_classes)},
        )
        self.run(_SUBCLASS_OF.format(statements=self.views.statements(datasets)) + ";" + _resource("classes.sql"))
        self._has_classes = True

    def run(self, sql: str, parameters: Mapping[str, object] | None = None) -> Any:
        """Returns the first value of the result, if there is one."""
        with self._explaining_errors():
            return next((row[0] for row in self.connection.execute(sql, parameters).fetchall()), None)

    def batches(self, sql: str, rows: int, parameters: Mapping[str, object] | None = None) -> Iterator[pa.RecordBatch]:
        """Other statements may be run while the batches are read."""
        with self._explaining_errors(), self.connection.cursor() as cursor:
            yield from cursor.sql(sql, params=parameters).to_arrow_reader(rows)

    def frame(self, sql: str, parameters: Mapping[str, object] | None = None) -> pl.DataFrame:
        with self._explaining_errors():
            return pl.DataFrame(self.connection.sql(sql, params=parameters).to_arrow_table())

    def insert(self, table: str, frames: Iterable[pl.DataFrame]) -> None:
        with self._explaining_errors():
            for frame in frames:
                self.connection.from_arrow(frame.to_arrow()).insert_into(table)

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if own := own_message(error):
                raise UserError(own) from error
            if isinstance(error, duckdb.ParserException | duckdb.BinderException):
                raise UserError(f"DuckDB refuses the SQL for this ({error!s:.300}). Please report it.") from error
            if "max_temp_directory_size" in str(error) or "wikidata-duckdb-" in str(error):
                raise no_room("the rows that are being joined and sorted", error) from error
            if "Out of Memory" in str(error):
                cause = str(error).partition("\n")[0]  # the rest is advice on settings that users cannot change here
                raise UserError(f"this needs more memory than it may take ({cause}). Ask for fewer rows.") from error
            raise UserError(
                f"{self.catalog.location} cannot be read ({error}). `wikidata-parquet verify` lists damaged files."
            ) from error


def own_message(error: Exception) -> str:
    """An error of ours from reading a part comes back from DuckDB as the text of a Python traceback."""
    return str(error).partition(f"\n{UserError.__name__}: ")[2]


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
