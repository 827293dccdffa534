"""Terms and sitelinks between `process` and `sort`. They are most of all rows, so only their text is held as text.

`id` is an ordinal. The key is a dictionary in memory, and is left out of work files, whose records say where it lies.
"""

import numpy as np
import pyarrow as pa

from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.ids import ordinals


def with_key(table: str, key: str, rows: pa.RecordBatch) -> pa.RecordBatch:
    column = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), pa.array([key], pa.string()), safe=False)
    return rows.add_column(1, KEY_COLUMNS[table], column)


def without_key(rows: pa.RecordBatch) -> pa.RecordBatch:
    return rows.remove_column(1)


def from_format_1(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Work files of format 1 have the published columns."""
    rows = without_key(rows) if rows.num_columns > 1 else rows
    return rows.set_column(0, "id", pa.array(ordinals(rows["id"])))
