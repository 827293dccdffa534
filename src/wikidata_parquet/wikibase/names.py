"""Makes the rows of a table of names from the terms of other tables. All rows are in their work form."""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.declaration import FromTerms, Table
from wikidata_parquet.wikibase.rows import as_declared

TermRows = tuple[Table, pa.RecordBatch]  # some rows of one of the tables that the names are from

WINDOW_ROWS = 300_000


def name_rows(table: Table, terms: Sequence[TermRows]) -> pa.RecordBatch:
    """Returns a row for each id and distinct text. `terms` must have either all terms of an id, or none."""
    import polars as pl  # many jobs import this module and make no rows

    from wikidata_parquet.format.folding import fold

    columns = _language_columns(table)
    each = pa.concat_batches(
        [
            _each_term(origin, rows, kind)
            for kind, origins in enumerate(columns.values())
            for origin, rows in terms
            if origin in origins
        ]
    )
    # Each term becomes one integer, so that a single sort orders the terms and brings equal ones together.
    distinct, places = zip(*map(_sorted_codes, each.columns), strict=True)
    shape = [max(len(values), 1) for values in distinct]
    keys = np.sort(np.ravel_multi_index(places, shape))
    ids, texts, kinds, languages = np.unravel_index(keys[np.diff(keys, prepend=-1) != 0], shape)
    is_first = (np.diff(ids, prepend=-1) != 0) | (np.diff(texts, prepend=-1) != 0)

    folded = fold(pl.Series(distinct[1])).to_arrow().cast(pa.string())
    made = {"id": distinct[0].take(ids[is_first]), "name": distinct[1].take(texts[is_first])}
    made["folded"], owners = folded.take(texts[is_first]), is_first.cumsum() - 1
    for kind, column in enumerate(columns):
        is_listed = np.asarray(distinct[2])[kinds] == kind
        ends = np.bincount(owners[is_listed], minlength=is_first.sum()).cumsum()
        lists = pa.ListArray.from_arrays(np.append(0, ends), distinct[3].take(languages[is_listed]))
        made[column] = pc.binary_join(lists, " ")
    return as_declared(table, pa.record_batch(made))


def _language_columns(table: Table) -> Mapping[str, tuple[Table, ...]]:
    assert isinstance(table.made_from, FromTerms)
    return table.made_from.columns


def _each_term(origin: Table, rows: pa.RecordBatch, kind: int) -> pa.RecordBatch:
    """`kind` is the number of the column that lists these languages."""
    if origin.label_column:
        lists = rows[origin.label_column]
        ids, (languages, texts) = rows["id"].take(lists.value_parent_indices()), lists.flatten().flatten()
    else:
        ids, languages, texts = rows["id"], rows["language"], rows["value"]
    kinds = np.full(len(ids), kind, np.int8)
    each = pa.record_batch({"id": ids, "name": texts, "kind": kinds, "language": languages.cast(pa.string())})
    has_text = np.asarray(pc.binary_length(texts).fill_null(0)) > 0
    return each if has_text.all() else each.filter(has_text)


def _sorted_codes(values: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """Returns the distinct values in their order, and the place of each value among them."""
    encoded = values.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    places = np.empty(len(order), np.int64)
    places[np.asarray(order)] = np.arange(len(order))
    return encoded.dictionary.take(order), places.take(encoded.indices)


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
            if complete := [(one, rows[:cut]) for one, rows, cut in cuts if cut]:
                yield name_rows(table, complete)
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
