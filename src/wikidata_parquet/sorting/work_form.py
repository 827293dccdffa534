"""Rows in their work form, which is cheaper to sort, write and read than the published one.

- `id` is an ordinal (see format/ids.py).
- The key is a dictionary in memory. Work files leave it out, because their records say where each key's rows lie.
- Work files have a last column `batch` (see records.py).
- A repeated reference is null (see format/repeated_references.py).
- The other columns are as the `work_form` of the table's declaration says.
"""

import numpy as np
import pyarrow as pa

from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.ids import entity_ids, ordinals
from wikidata_parquet.format.repeated_references import in_full, shared


def to_published(table: Table, rows: pa.RecordBatch) -> pa.RecordBatch:
    return in_full(to_published_shared(table, rows))


def to_published_shared(table: Table, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Leaves repeated references shared. That is cheaper to hash, but cannot be written."""
    return table.work_form.expand(shared(rows.set_column(0, "id", entity_ids(np.asarray(rows["id"])))))


def from_published(table: Table, rows: pa.RecordBatch) -> pa.RecordBatch:
    return table.work_form.compact(with_ordinal_ids(rows))


def with_ordinal_ids(rows: pa.RecordBatch) -> pa.RecordBatch:
    return rows.set_column(0, "id", pa.array(ordinals(rows["id"])))


def with_key(table: Table, key: str, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Gives rows from a work file their key column back, if the table has one."""
    if table.key is None:
        return rows
    column = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), pa.array([key], pa.string()), safe=False)
    return rows.add_column(table.column_names.index(table.key), table.key, column)
