"""The work forms that a table can be declared with. Their functions import Arrow only when they are called."""

from typing import TYPE_CHECKING

from wikidata_parquet.format.declaration import WorkForm
from wikidata_parquet.format.snak_columns import SNAK_COLUMNS

if TYPE_CHECKING:
    import pyarrow as pa


def _expand_snaks(rows: "pa.RecordBatch") -> "pa.RecordBatch":
    from wikidata_parquet.format.compact_snaks import expand_snaks

    return expand_snaks(rows)


def _compact_snaks(rows: "pa.RecordBatch") -> "pa.RecordBatch":
    from wikidata_parquet.format.compact_snaks import compact_snaks

    return compact_snaks(rows)


COMPACT_SNAKS = WorkForm(
    name="compact snaks",
    expand=_expand_snaks,
    compact=_compact_snaks,
    needs_columns=tuple(column.name for column in SNAK_COLUMNS if column.name != "hash"),
    dictionary_columns=("property", "value_type", "datatype", "snaktype", "rank"),
    sort_seconds_per_byte=20e-9,
)
