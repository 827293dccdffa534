"""Says which rows of a table a pattern needs."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wikidata_parquet.reader.database.database import FEW_VALUES
from wikidata_parquet.reader.database.views import literal

ENDLESS = 1e15  # the estimate for what should be read only if nothing else can narrow it
ROWS_OF_ENTITY = 3  # in one table, of one property or language
SHARE_OF_A_PROPERTY = 0.1  # of the rows that are not sorted by it
# How many rows have one value in a column, where that is more than for an entity.
_ROWS_OF_ONE = {"value": 100} | dict.fromkeys(["property", "statement_property", "site_url", "tag", "language"], 10_000)


class Selected(NamedTuple):
    sql: str
    rows: float  # an estimate
    is_required: bool = False  # for a query of a Choice: whether it must be applied, however many rows it has


@dataclass(frozen=True)
class Choice:
    """Which rows are wanted. Further rows do no harm, unless `values` rules them out."""

    values: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by column
    queries: Mapping[str, Selected] = field(default_factory=dict)  # each selects the values that a column may have
    letters: str = "LPQ"  # with which an `id` may start
    value_types: frozenset[str] | None = None  # The columns of other types of value need not be read.

    def renamed(self, names: Mapping[str, str]) -> "Choice":
        """Keeps what it says of these columns, under their new names."""
        return Choice(
            {names[column]: some for column, some in self.values.items() if column in names},
            {names[column]: query for column, query in self.queries.items() if column in names},
            self.letters if names.keys() & {"id", "entity"} else Choice.letters,
            self.value_types,
        )

    def without(self, columns: Collection[str]) -> "Choice":
        return self.renamed({column: column for column in (*self.values, *self.queries, "id") if column not in columns})

    def __and__(self, other: "Choice") -> "Choice":
        values = {**self.values, **{name: some & self.values.get(name, some) for name, some in other.values.items()}}
        largest_first = sorted([*self.queries.items(), *other.queries.items()], key=lambda pair: -pair[1].rows)
        return Choice(values, dict(largest_first), "".join(one for one in self.letters if one in other.letters))

    def either(self, other: "Choice") -> "Choice":
        values = {name: some | other.values[name] for name, some in self.values.items() if name in other.values}
        pairs = {name: (query, other.queries[name]) for name, query in self.queries.items() if name in other.queries}
        queries = {
            name: one if one == two else Selected(f"({one.sql}) UNION ALL ({two.sql})", one.rows + two.rows)
            for name, (one, two) in pairs.items()
        }
        return Choice(values, queries, "".join(sorted({*self.letters, *other.letters})))

    def split_by_count(self, few: int) -> tuple["Choice", "Choice"]:
        """Returns the choice for up to so many ids, and that for more. In a run, one of them gets no id at all."""
        query = self.queries["id"]

        def if_count_is(comparison: str) -> Choice:
            sql = f"FROM ({query.sql}) WHERE (SELECT count(DISTINCT #1) FROM ({query.sql})) {comparison} {few}"
            return replace(self, queries={**self.queries, "id": Selected(sql, query.rows / 2, is_required=True)})

        return if_count_is("<="), if_count_is(">")

    def applied_to(self, selected: Selected) -> Selected:
        """Adds the conditions to some SQL. A query is left out if it has too many rows to be a help."""
        tests = [is_among(column, some) for column, some in self.values.items()]
        rows = selected.rows
        for column, query in self.queries.items():
            if query.is_required or (column not in self.values and query.rows < max(selected.rows, FEW_VALUES)):
                tests.append(f"{column} IN ({query.sql})")
                rows = min(rows, query.rows * _ROWS_OF_ONE.get(column, ROWS_OF_ENTITY))
        if "id" in self.values:
            rows = min(rows, len(self.values["id"]) * ROWS_OF_ENTITY)
        return Selected(f"FROM ({selected.sql}) WHERE {' AND '.join(tests)}" if tests else selected.sql, rows)


def is_among(sql: str, values: Collection[str]) -> str:
    if len(values) > FEW_VALUES:
        return f"{sql} IN (SELECT unnest({literal(sorted(values))}))"
    return f"{sql} IN ({', '.join(map(literal, sorted(values)))})" if values else "false"


def union(pieces: Iterable[Selected]) -> Selected:
    sqls, rows, _ = zip(*pieces, strict=True)
    if len(sqls) == 1:
        return Selected(sqls[0], rows[0])
    return Selected(" UNION ALL BY NAME ".join(f"FROM ({sql})" for sql in sqls), sum(rows))
