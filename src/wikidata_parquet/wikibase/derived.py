"""Narrows converted rows to what a release holds, and derives other tables from them. All are in their work form."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import Dataset, Selection
from wikidata_parquet.format.declaration import FromTable, FromTerms, Table, refused_declaration
from wikidata_parquet.format.repeated_references import REFS, in_full, shared
from wikidata_parquet.wikibase.names import in_languages, name_rows
from wikidata_parquet.wikibase.rows import as_declared


def selected_rows(table: Table, rows: pa.RecordBatch, selection: Selection) -> pa.RecordBatch:
    """Keeps the chosen languages or sites, and empties the columns of the key index that would be untrue."""
    if keys := selection.keys(table.key):
        rows = rows.filter(pc.is_in(rows[table.key], pa.array(keys)))
    if selection.languages and table.lists_chosen_languages:
        rows = in_languages(table, rows, selection.languages)
    for column in selection.empty_index_columns.intersection(rows.column_names):
        rows = rows.set_column(rows.column_names.index(column), column, pa.nulls(len(rows), pa.string()))
    return rows


def rows_of(dataset: Dataset, converted: Mapping[Dataset, pa.RecordBatch]) -> pa.RecordBatch:
    """Returns a dataset's rows for some entities, given their rows in each of its roots."""
    table = dataset.declaration
    if isinstance(table.made_from, FromTerms):
        return name_rows(table, [(root.declaration, converted[root]) for root in dataset.roots])
    return derived_rows(table, converted[dataset.root])


def derived_rows(table: Table, root_rows: pa.RecordBatch) -> pa.RecordBatch:
    """Returns what some entities' rows of `table.root` give."""
    how = table.made_from
    if not isinstance(how, FromTable):
        return root_rows
    rows = derived_rows(how.table, root_rows)
    needs_refs = how.needs_refs if how.rows else REFS in table.column_names
    if not needs_refs and REFS in rows.column_names:
        rows = rows.drop_columns(REFS)
    if table.work_form != how.table.work_form:
        rows = how.table.work_form.expand(shared(rows))
    rows = in_full(rows)
    if not how.rows:
        return as_declared(table, rows)
    derived = as_declared(table, how.rows(rows))
    if derived["id"].null_count or not np.isin(derived["id"], rows["id"]).all():
        raise refused_declaration(table, "each row must have the id of the entity that it is derived from")
    if table.key and pc.is_in(derived[table.key].cast(pa.string()), rows[table.key].cast(pa.string())).false_count:
        raise refused_declaration(table, f"each row must keep its {table.key}")
    return derived
