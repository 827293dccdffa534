"""Makes the rows of a table of names from the terms of other tables. All rows are in their work form."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.declaration import FromTerms, Table
from wikidata_parquet.wikibase.rows import as_declared

if TYPE_CHECKING:
    import polars as pl

TermRows = tuple[Table, pa.RecordBatch]  # some rows of one of the tables that the names are from

WINDOW_ROWS = 500_000


def name_rows(table: Table, terms: Sequence[TermRows]) -> pa.RecordBatch:
    """Returns a row for each id and distinct text. `terms` must have either all terms of an id, or none."""
    import polars as pl  # many jobs import this module and make no rows

    from wikidata_parquet.format.folding import fold

    columns = _language_columns(table)
    each = pl.concat(
        _each_term(origin, rows).with_columns(kind=pl.lit(number, pl.Int8))
        for number, origins in enumerate(columns.values())
        for origin, rows in terms
        if origin in origins
    )
    each = each.filter(pl.col("name") != "").sort("id", "name", "kind", "language")
    differs = {name: (each[name] != each[name].shift()).fill_null(True).to_numpy() for name in each.columns}
    starts_name = differs["id"] | differs["name"]
    is_distinct = starts_name | differs["kind"] | differs["language"]

    rows = each.select("id", "name").filter(starts_name)
    rows = rows.with_columns(folded=fold(rows["name"]))
    made = {name: rows[name].to_arrow() for name in rows.columns}
    owners = starts_name.cumsum() - 1
    for number, column in enumerate(columns):
        is_listed = is_distinct & (each["kind"] == number).to_numpy()
        made[column] = _joined(each["language"].filter(is_listed), np.bincount(owners[is_listed], minlength=len(rows)))
    return as_declared(table, pa.record_batch(made))


def _language_columns(table: Table) -> dict[str, tuple[Table, ...]]:
    assert isinstance(table.made_from, FromTerms)
    return dict(table.made_from.columns)


def _each_term(origin: Table, rows: pa.RecordBatch) -> "pl.DataFrame":
    import polars as pl

    if origin.label_column:
        lists = rows[origin.label_column]
        ids, (languages, texts) = rows["id"].take(lists.value_parent_indices()), lists.flatten().flatten()
    else:
        ids, languages, texts = rows["id"], rows["language"], rows["value"]
    return pl.DataFrame({"id": ids, "name": texts, "language": languages.cast(pa.string())})


def _joined(languages: "pl.Series", counts: NDArray[np.int64]) -> pa.Array:
    """Joins so many of the languages for each row."""
    lists = pa.ListArray.from_arrays(np.append(0, counts.cumsum()), languages.to_arrow().cast(pa.string()))
    return pc.binary_join(lists, " ")


def names_of_streams(table: Table, streams: Sequence[Iterator[TermRows]]) -> Iterator[pa.RecordBatch]:
    """Yields the rows for whole tables of terms, in bounded memory.

    Each stream has the row groups of one language, in id order. The one that is furthest behind is read next.
    """
    last_ids = [(-1, number) for number in range(len(streams))]
    held: list[TermRows] = []
    unused = 0
    while last_ids:
        _, number = heapq.heappop(last_ids)
        if terms := next(streams[number], None):
            held.append(terms)
            unused += len(terms[1])
            heapq.heappush(last_ids, (terms[1]["id"][-1].as_py() if len(terms[1]) else -1, number))
        if held and (unused >= WINDOW_ROWS or not last_ids):
            complete_until = last_ids[0][0] if last_ids else np.iinfo(np.int64).max
            cuts = [(one, rows, np.asarray(rows["id"]).searchsorted(complete_until, "right")) for one, rows in held]
            yield name_rows(table, [(one, rows[:cut]) for one, rows, cut in cuts])
            held, unused = [(one, rows[cut:]) for one, rows, cut in cuts if cut < len(rows)], 0


def in_languages(table: Table, rows: pa.RecordBatch, languages: Collection[str]) -> pa.RecordBatch:
    """Narrows the lists of languages, and drops each name that is left with none."""
    import polars as pl

    is_kept = np.zeros(len(rows), bool)
    for column in _language_columns(table):
        lists = pl.Series(rows[column]).str.split(" ").list.filter(pl.element().is_in(list(languages))).list.join(" ")
        rows = rows.set_column(rows.column_names.index(column), column, lists.to_arrow().cast(pa.string()))
        is_kept |= (lists != "").to_numpy()
    return rows.filter(is_kept)
