"""A snak's datatype is that of its property. It can change, or go, without any edit of the entity that has the snak."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.compact_snaks import Snaks, change_snaks


def with_datatypes(rows: pa.RecordBatch, by_property: Mapping[str, str | None]) -> pa.RecordBatch:
    """Gives the snaks of some properties their datatypes. Returns `rows` itself if they all have them already."""
    is_changed = False

    def change(snaks: Snaks) -> Snaks:
        """Works on the two columns' dictionaries and indices, without decoding them."""
        nonlocal is_changed
        properties, before = snaks["property"], snaks["datatype"]
        names = properties.dictionary.to_pylist()
        is_given = pa.array([name in by_property for name in names], pa.bool_()).take(properties.indices)
        given = pa.array([by_property.get(name) for name in names], pa.string())
        dictionary = pa.concat_arrays([before.dictionary, given.drop_null()]).unique()
        indices = pc.index_in(given, dictionary).take(properties.indices)
        indices = pc.if_else(is_given.fill_null(False), indices, before.indices)
        is_changed |= not indices.equals(before.indices)
        return snaks | {"datatype": pa.DictionaryArray.from_arrays(indices, dictionary)}

    changed = change_snaks(rows, change) if by_property else rows
    return changed if is_changed else rows
