"""Writes the SQL that reads a table's parts."""

import glob
import math
from collections.abc import Sequence

import duckdb

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids
from wikidata_parquet.reader.access.parts import PartRef, parts_with
from wikidata_parquet.reader.database.files import ReleaseFiles

_MOST_BRANCHES = 32  # of a view, for each set. More would skip more footers, and take longer to plan.
_STATEMENT_COLUMNS = ", ".join(f'"{name}"' for name in TABLES["triples"].column_names)
_UNNESTED_QUALIFIERS = """
    SELECT id, position, statement_property, _snak.* EXCLUDE (hash)
    FROM (SELECT id, position, property AS statement_property, unnest(qualifiers) AS _snak FROM ({rows}))
"""


class Views:
    """Writes the SELECT statement of each view, so that DuckDB can skip whole parts without opening them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.files = catalog, ReleaseFiles()

    def rows(self, table: str, parts: Sequence[PartRef]) -> str:
        if key := TABLES[table].key:
            # DuckDB skips files by a filter on their names, so the language or site is taken from there.
            return f"SELECT * REPLACE (parse_path(filename)[-2] AS {key}) FROM {self._scan(table, parts)}"
        # Each branch states the range of its rows. DuckDB drops the branches that contradict a query's filter.
        branches = []
        for name in dict.fromkeys(ref.set for ref in parts):
            of_set = [ref for ref in parts if ref.set == name]
            step = math.ceil(len(of_set) / _MOST_BRANCHES)
            branches += [self._branch(table, of_set[start : start + step]) for start in range(0, len(of_set), step)]
        return " UNION ALL ".join(branches) or f"SELECT * FROM {self._scan(table, [])}"

    def statements(self, datasets: Sequence[Dataset], ids: Ids | None = None) -> str:
        """Selects the columns of `triples` from datasets of any table of statements.

        With `ids`, the parts that cannot have any of them are left out, as DuckDB would read all their footers.
        """
        return " UNION ALL ".join(self.main_values(self._rows_of(one, ids)) for one in datasets)

    def main_values(self, statements: str) -> str:
        return f"SELECT {_STATEMENT_COLUMNS} FROM ({statements})"

    def each_qualifier(self, statements: str) -> str:
        return _UNNESTED_QUALIFIERS.format(rows=statements)

    def qualifiers(self, datasets: Sequence[Dataset], ids: Ids | None = None) -> str:
        """Like `statements`, for `qualifiers`: from datasets of that table, or of statements that have them nested."""
        selects = []
        for dataset in datasets:
            rows = self._rows_of(dataset, ids)
            selects.append(rows if dataset.table == "qualifiers" else self.each_qualifier(rows))
        return " UNION ALL ".join(selects)

    def _rows_of(self, dataset: Dataset, ids: Ids | None = None) -> str:
        return self.rows(dataset.table, list(parts_with(self._catalog.parts([dataset]), ids)))

    def terms(self, table: str, datasets: Sequence[Dataset]) -> str:
        """Selects `id`, `language` and `value`, and the `place` of a lexeme's term in its list, which counts from 1."""
        by_language = self._catalog.parts(one for one in datasets if one.declaration.key)
        selects = [f"SELECT *, 0 AS place FROM ({self.rows(table, by_language)})"]
        for dataset in datasets:
            if column := dataset.declaration.label_column:
                terms = f"unnest({column}) AS term, generate_subscripts({column}, 1) AS place"
                each = f"SELECT id, {terms} FROM ({self._rows_of(dataset)})"
                selects.append(f"SELECT id, term.language, term.value, place FROM ({each})")
        return " UNION ALL ".join(selects)

    def _branch(self, table: str, parts: Sequence[PartRef]) -> str:
        first, last = parts[0].part, parts[-1].part
        low, high = (first.first[0], last.last[0]) if first.first and last.last else (first.min_id, last.max_id)
        rows = f"SELECT * FROM {self._scan(table, parts)}"
        if high is None:
            return rows
        return f"{rows} WHERE {TABLES[table].order[0]} BETWEEN {literal(low)} AND {literal(high)}"

    def _scan(self, table: str, parts: Sequence[PartRef]) -> str:
        """DuckDB opens the first file to learn the columns. An empty one comes first, so that this costs nothing."""
        paths = [self.files.add_empty_file(table, self._catalog.schema(table)), *map(self._path, parts)]
        rows = sum(ref.part.rows for ref in parts)
        return f"read_parquet({literal(paths)}, hive_partitioning = false, explicit_cardinality = {rows})"

    def _path(self, ref: PartRef) -> str:
        if ref.repo.folder is not None and (path := ref.repo.folder / ref.part.path).exists():
            return glob.escape(str(path))
        return self.files.add_part(ref)  # A part that is missing is an error only for a query that needs it.


def literal(value: str | Sequence[str | None] | None) -> str:
    """Quotes a text, or a list of them, where SQL cannot have parameters."""
    if value is None or isinstance(value, str):
        return str(duckdb.ConstantExpression(value))
    return f"[{', '.join(map(literal, value))}]"
