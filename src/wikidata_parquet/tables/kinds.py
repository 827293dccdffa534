"""A snak's property, value type, datatype and snak type as one column, its `kind`, between `process` and `sort`.

Each leaf column costs its time in Parquet, and these four occur in only a few thousand combinations.
"""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.tables.schemas import list_of

Snaks = dict[str, pa.Array]  # by field

_PACKED = ("property", "value_type", "datatype", "snaktype")
_BETWEEN, _NULL = b"\xff", b"\xfe"  # no text has these bytes
_OF_STATEMENT = ("rank", "truthy", "position", "statement_id")
# For a reader that should give them as dictionaries.
KIND_LEAVES = ["kind", "qualifiers.list.element.kind", "refs.list.element.snaks.list.element.kind"]


def pack(snaks: Snaks) -> Snaks:
    words = (snaks.pop(name).view(pa.binary()) for name in _PACKED)
    kind = pc.binary_join_element_wise(*words, _BETWEEN, null_handling="replace", null_replacement=_NULL)
    return {"kind": kind, **snaks}


def unpack(snaks: Snaks) -> Snaks:
    """Each distinct kind is split once, and its parts stay dictionaries."""
    if "kind" not in snaks:  # in work format 1
        return snaks
    kinds = snaks.pop("kind").dictionary_encode()
    split = pc.split_pattern(kinds.dictionary, _BETWEEN)
    for place, name in enumerate(_PACKED):
        words = pc.list_element(split, place)
        encoded = pc.if_else(pc.equal(words, _NULL), None, words).view(pa.string()).dictionary_encode()
        snaks[name] = encoded.take(kinds.indices)
    return snaks


def map_snaks(claims: pa.RecordBatch, change: Callable[[Snaks], Snaks]) -> pa.RecordBatch:
    """The statements, with their main snaks, qualifiers and references changed alike."""

    def in_lists(lists: pa.Array) -> pa.Array:
        snaks = lists.flatten()
        return _refilled(lists, change(dict(zip(snaks.type.names, snaks.flatten(), strict=True))))

    columns = dict(zip(claims.column_names, claims.columns, strict=True))
    ids, qualifiers, refs = (columns.pop(name) for name in ("id", "qualifiers", "refs"))
    own = {name: columns.pop(name) for name in _OF_STATEMENT}
    hashes, snaks = refs.flatten().flatten()
    refs = _refilled(refs, {"hash": hashes, "snaks": in_lists(snaks)})
    return pa.record_batch({"id": ids, **change(columns), **own, "qualifiers": in_lists(qualifiers), "refs": refs})


def _refilled(lists: pa.Array, fields: dict[str, pa.Array]) -> pa.Array:
    elements = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.ListArray.from_arrays(pc.subtract(lists.offsets, lists.offsets[0]), elements, list_of(elements.type))
