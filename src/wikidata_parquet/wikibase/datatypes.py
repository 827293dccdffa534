"""A snak's datatype is that of its property. It can change, or go, without any edit of the entity that has the snak."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.wikibase.compact_snaks import Snaks, change_snaks


class Datatypes:
    def __init__(self, by_property: Mapping[str, str | None]) -> None:
        self._properties = pa.array(list(by_property), pa.string())
        self._datatypes = pa.array(list(by_property.values()), pa.string())

    def apply(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Gives the snaks of these properties their datatypes. Returns `rows` itself if they all have them already."""
        if not len(self._properties):
            return rows
        is_changed = False

        def change(snaks: Snaks) -> Snaks:
            nonlocal is_changed
            places = pc.index_in(snaks["property"].dictionary, self._properties)
            if places.null_count == len(places):
                return snaks
            places, before = places.take(snaks["property"].indices), snaks["datatype"].dictionary_decode()
            after = pc.if_else(places.is_valid(), self._datatypes.take(places), before)
            is_changed |= not after.equals(before)
            return snaks | {"datatype": after.dictionary_encode()}

        changed = change_snaks(rows, change)
        return changed if is_changed else rows
