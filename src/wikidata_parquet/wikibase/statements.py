"""Turns decoded statements into columns, with their qualifiers and references."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.compact_snaks import has_value, named_entities
from wikidata_parquet.format.ids import Ordinals, is_entity_id, ordinals
from wikidata_parquet.format.repeated_references import reference_snaks
from wikidata_parquet.wikibase.nested import Indices, elements_of, equals, map_of_lists, require_among, require_same
from wikidata_parquet.wikibase.shape import REFERENCES_NUMBER, BadEntityError
from wikidata_parquet.wikibase.snaks import flatten_snaks


class Statements:
    """The statements in a column of `claims` maps, one after another."""

    def __init__(self, claims: pa.Array, references: pa.Array | None) -> None:
        """`references` has the lists that were cut out of the statements, if any were."""
        self._claims, self._references = claims, references
        self._by_owner = map_of_lists(claims)
        self._statements = self._by_owner.elements
        self.owners = self._by_owner.parents()  # the number of each statement's entity
        self.main_snaks = flatten_snaks(self._statements.field("mainsnak"))
        self.ranks = self._statements.field("rank").dictionary_encode()

    def columns(self) -> dict[str, pa.Array]:
        statements = self._statements
        require_among(statements.field("type"), ["statement", "claim"], "has a statement of an unknown type")
        return {
            **dict(zip(self.main_snaks.type.names, self.main_snaks.flatten(), strict=True)),
            "rank": self.ranks,
            "truthy": self._truthy(),
            "position": pa.array(np.arange(len(statements)) - self._by_owner.offsets[self.owners], pa.int32()),
            "statement_id": statements.field("id"),
            "qualifiers": _snak_lists(statements, "qualifiers"),
            "refs": self._refs(),
        }

    def _refs(self) -> pa.Array:
        """Lists that were cut out are converted once, and shared (see repeated_references.py)."""
        uncut = _reference_lists(self._statements.field("references"))
        if self._references is None:
            return uncut
        numbers = self._statements.field(REFERENCES_NUMBER).dictionary_encode()
        cut = _reference_lists(self._references.take(numbers.dictionary))
        indices = pc.coalesce(numbers.indices, pa.array(len(cut) + np.arange(len(uncut), dtype=np.int32)))
        return pa.DictionaryArray.from_arrays(indices, pa.concat_arrays([cut, uncut]))

    def _truthy(self) -> pa.Array:
        properties = elements_of(self._claims).elements
        property_of = elements_of(properties.field("value")).parents()
        stated = self._statements.field("mainsnak").field("property")
        require_same(properties.field("key").take(property_of), stated, "property")
        is_preferred = equals(self.ranks, "preferred")
        has_preferred = np.zeros(len(properties), bool)
        has_preferred[property_of[is_preferred]] = True
        return pa.array(is_preferred | (equals(self.ranks, "normal") & ~has_preferred[property_of]))


def _reference_lists(lists: pa.Array) -> pa.Array:
    references = elements_of(lists)
    fields = [references.elements.field("hash"), _snak_lists(references.elements, "snaks")]
    return references.as_lists(pa.StructArray.from_arrays(fields, ["hash", "snaks"]))


def _snak_lists(parents: pa.StructArray, name: str) -> pa.Array:
    entries, order = elements_of(parents.field(name)), elements_of(parents.field(f"{name}-order"))
    in_order = np.array_equal(order.offsets, entries.offsets) and order.elements.equals(entries.elements.field("key"))
    if len(order.elements) and not in_order:
        raise BadEntityError(f"has {name} in another order than {name}-order")
    snaks = map_of_lists(parents.field(name))
    return snaks.as_lists(flatten_snaks(snaks.elements))


def all_snaks(rows: pa.RecordBatch) -> list[tuple[pa.StructArray, Indices]]:
    """Returns the main snaks, the qualifiers and the references' snaks of statements, with how often each occurs."""
    once = (rows.to_struct_array(), rows["qualifiers"].flatten())
    return [*((snaks, np.ones(len(snaks), np.int64)) for snaks in once), reference_snaks(rows)]


class ValueCounts(NamedTuple):
    values: int
    unparsed: int
    unparsed_example: str


def count_values(rows: pa.RecordBatch) -> ValueCounts:
    """Counts the values in all snaks of some statements."""
    values, unparsed, example = 0, 0, ""
    for snaks, uses in all_snaks(rows):
        types = snaks.field("value_type")
        is_unparsed = equals(types, "unparsed")
        if not example and is_unparsed.any():
            snak = snaks[is_unparsed.argmax()]
            example = f"of {snak['property'].as_py()!r:.40}: {snak['value'].as_py():.200}"
        values += int(uses.sum(where=np.asarray(types.is_valid())))
        unparsed += int(uses.sum(where=is_unparsed))
    return ValueCounts(values, unparsed, example)


def mentioned_ids(rows: pa.RecordBatch) -> Ordinals:
    """Returns the entities that compact or published statements name as a property, value, unit, calendar or globe."""
    named = []
    for snaks, _ in all_snaks(rows):
        types = snaks.field("value_type")
        named.append(snaks.field("property").unique().cast(pa.string()))
        named.append(snaks.field("value").filter(has_value(types, "wikibase-entityid")))
        if "details" in snaks.type.names:
            details = snaks.field("details").filter(pc.invert(has_value(types, "monolingualtext")))
            named.append(named_entities(details.unique().drop_null()))
        else:
            paths = ("quantity.unit", "time.calendar", "coordinate.globe")
            named += [pc.struct_field(snaks, path.split(".")).drop_null() for path in paths]
    distinct = pa.chunked_array(named).unique()
    return ordinals(distinct.filter(is_entity_id(distinct)))
