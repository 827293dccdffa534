"""Streams the references of a dataset to DuckDB, with only the fields that a query needs.

DuckDB would decode all 24 Parquet columns of `refs`, which takes six times as long as the usual five take here.
"""

from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.schemas import list_of
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import string_array
from wikidata_parquet.reader.access.parts import PartFile, RowGroup

_OF_EVERY_SNAK = ("property", "value", "value_type", "snaktype")
_BY_VALUE_TYPE = {
    "string": "datatype",
    "monolingualtext": "language",
    "quantity": "quantity",
    "time": "time",
    "globecoordinate": "coordinate",
}


class ReferenceStream:
    """Gives `id`, `property`, `position` and `refs` of the statements with references, as often as it is read."""

    def __init__(
        self,
        catalog: Catalog,
        dataset: Dataset,
        properties: Collection[str] | None,
        has_snaks: bool,
        value_types: Collection[str] | None,
    ) -> None:
        self._catalog, self._dataset = catalog, dataset
        self._properties = None if properties is None else string_array(properties)
        columns = catalog.schema(dataset.table)
        reference = columns.field("refs").type.value_type
        names = {
            *_OF_EVERY_SNAK,
            *(name for type_, name in _BY_VALUE_TYPE.items() if value_types is None or type_ in value_types),
        }
        snak = [field for field in reference.field("snaks").type.value_type if has_snaks and field.name in names]
        fields = [reference.field("hash"), *([pa.field("snaks", list_of(pa.struct(snak)))] if has_snaks else [])]
        self._schema = pa.schema(
            [*map(columns.field, ("id", "property", "position")), ("refs", list_of(pa.struct(fields)))]
        )

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__(requested_schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        read = self._catalog.map_row_groups(self._catalog.parts([self._dataset]), None, self._read)
        yield from (rows for rows in read if rows is not None)

    def _read(self, file: PartFile, group: RowGroup, _: object) -> pa.RecordBatch | None:
        is_wanted = None if self._properties is None else pc.is_in(file.read(group, ["property"])[0], self._properties)
        if is_wanted is not None and not is_wanted.true_count:
            return None
        rows = file.read_fields(group, self._schema)
        has_references = pc.list_value_length(rows["refs"]).cast(pa.bool_())
        return rows.filter(has_references if is_wanted is None else pc.and_(has_references, is_wanted)).cast(
            self._schema
        )
