"""Takes the lists and maps of decoded entities apart by their offsets, without copying or exploding them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wikidata_parquet.format.compact_snaks import has_value
from wikidata_parquet.format.schemas import list_of
from wikidata_parquet.wikibase.shape import BadEntityError

Indices = NDArray[np.int64]


class Nested(NamedTuple):
    """The elements of a list or map column. Parent i has those from `offsets[i]` to `offsets[i + 1]`."""

    elements: pa.Array
    offsets: Indices

    def parents(self) -> Indices:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def lengths(self) -> pa.Array:
        return pa.array(np.diff(self.offsets), pa.int32())

    def as_lists(self, elements: pa.Array) -> pa.Array:
        """Returns the parents' lists, with other elements in them."""
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), elements, list_of(elements.type))


def elements_of(column: pa.Array) -> Nested:
    return Nested(column.values, column.offsets.to_numpy().astype(np.int64))


def map_of_lists(column: pa.Array) -> Nested:
    """Returns the elements of all the lists in each map."""
    entries = elements_of(column)
    inner = elements_of(entries.elements.field("value"))
    return Nested(inner.elements, inner.offsets[entries.offsets])


def equals(column: pa.Array, text: str) -> NDArray[np.bool_]:
    return np.asarray(has_value(column, text).fill_null(False))


def require_among(column: pa.Array, known: list[str], otherwise: str) -> None:
    if pc.is_in(column, pa.array([*known, None])).false_count:
        raise BadEntityError(otherwise)


def require_same(keys: pa.Array, repeated: pa.Array, name: str) -> None:
    """The source says these twice and the tables once, so a difference would be lost."""
    differs = pc.not_equal(keys, repeated)
    if differs.true_count:
        key, other = (column.filter(differs)[0].as_py() for column in (keys, repeated))
        raise BadEntityError(f"has an entry under the key {key!r:.80} whose {name} is {other!r:.80}")
