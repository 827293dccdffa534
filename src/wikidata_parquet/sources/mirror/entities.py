"""Rewrites a row of the Parquet mirror as an entity of a dump, so that the same code makes the tables.

Label maps are 97% of the mirror's claims. The decoder passes over them, and each is parsed once for a chunk and set.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw

from wikidata_parquet.wikibase.shape import VALUE_FIELDS, BadEntityError
from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

Json = dict[str, Any]

# The mirror drops a datavalue's type. Each of these fields occurs in only one type, and so shows it.
_TYPE_BY_FIELD = {
    "id": "wikibase-entityid",
    "time": "time",
    "text": "monolingualtext",
    "amount": "quantity",
    "latitude": "globecoordinate",
}
_VALUE_FIELDS = sorted({name for kind in _TYPE_BY_FIELD.values() for name in VALUE_FIELDS[kind]} | {"value", "error"})
_ABSENT = Raw()


def _attribute(field: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", field)


_value_fields = attrgetter(*map(_attribute, _VALUE_FIELDS))


@dataclass(frozen=True)
class MirrorEntity:
    line: bytes
    label_maps: dict[str, Raw]  # by the id that they label; they point into the row's cell
    bare_labels: int  # maps that had collapsed into a string of unknown language


class MirrorDecoder:
    def __init__(self, ignore_fields: Collection[str]) -> None:
        ignored = {field.rpartition(".")[2]: Raw for field in ignore_fields}

        def record(name: str, fields: Mapping[str, Any]) -> Any:
            """Defines a struct. Its Raw fields are not parsed, which is fast and keeps every digit."""
            kinds = {**ignored, **fields}
            names = {_attribute(key): key for key in kinds}
            declared = [(field, kinds[key], _ABSENT if kinds[key] is Raw else None) for field, key in names.items()]
            return msgspec.defstruct(name, declared, rename=names, forbid_unknown_fields=True, gc=False)

        value = record("Value", dict.fromkeys([*_VALUE_FIELDS, "labels", "unit-labels"], Raw))
        broken = {"value": Raw, "error": Raw}
        shared = {"property": str | None, "datatype": str | None, "property-labels": Raw}
        snak = record("Snak", {**shared, **broken, "datavalue": value | str | None}) | str
        snaks = dict[str, list[snak]]  # type: ignore[valid-type]
        lists = {"qualifiers": snaks | None, "references": list[snaks] | None}
        statement = record("Statement", {"mainsnak": snak, "rank": str | None, **lists})
        self._claims = msgspec.json.Decoder(dict[str, list[statement]] | None)  # type: ignore[valid-type]
        self._label_maps: dict[str, Raw] = {}
        self._bare_labels = 0

    def decode(self, id_: str | None, cells: Mapping[str, Any]) -> MirrorEntity:
        """Decodes one row, whose cells are buffers of JSON or None."""
        self._label_maps, self._bare_labels = {}, 0
        entity: Json = {"id": id_}
        for column, cell in cells.items():
            try:
                if cell:
                    entity[column] = self._column(column, cell)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                hint = ". Add it to ignore_fields to build without it" if "unknown field" in str(error) else ""
                raise BadEntityError(f"has {column} that the schema lacks: {error}{hint}") from error
        return MirrorEntity(
            line=msgspec.json.encode(entity), label_maps=self._label_maps, bare_labels=self._bare_labels
        )

    def _column(self, column: str, cell: Any) -> Any:
        if column == "sitelinks":
            return Raw(bytes(cell))
        if column == "claims":
            claims = self._claims.decode(cell) or {}
            return {key: [self._statement(key, one) for one in some] for key, some in claims.items()}
        if column == "aliases":
            aliases = msgspec.json.decode(cell, type=dict[str, list[Any] | None] | None) or {}
            return {key: [_term(one) for one in some or () if one is not None] for key, some in aliases.items()}
        return terms(cell)

    def _statement(self, property_: str, statement: Any) -> Json:
        return {
            "mainsnak": self._snak(property_, statement.mainsnak),
            "rank": statement.rank,
            "qualifiers": statement.qualifiers and self._snaks(statement.qualifiers),
            "references": [{"snaks": self._snaks(snaks)} for snaks in statement.references or ()],
        }

    def _snaks(self, snaks: Json) -> Json:
        return {key: [self._snak(key, snak) for snak in some] for key, some in snaks.items()}

    def _snak(self, property_: str, snak: Any) -> Json:
        if snak is None or type(snak) is str:
            return {"property": snak or property_}
        property_ = snak.property or property_
        self._keep_labels(property_, snak.property_labels)
        value = snak.datavalue
        if type(value) is str:
            value = {"type": "string", "value": value}
        elif value is not None:
            value = self._datavalue(value)
        elif snak.value or snak.error:
            value = {name: field for name in ("value", "error") if (field := getattr(snak, name))}
        snaktype = None if value is None else "value"
        return {"snaktype": snaktype, "property": property_, "datavalue": value, "datatype": snak.datatype}

    def _datavalue(self, value: Any) -> Json:
        fields = {name: field for name, field in zip(_VALUE_FIELDS, _value_fields(value), strict=True) if field}
        for labels, name in ((value.labels, "id"), (value.unit_labels, "unit")):
            if labels and name in fields:
                self._keep_labels(msgspec.json.decode(fields[name], type=str).removeprefix(ENTITY_PREFIX), labels)
        kind = next((kind for name, kind in _TYPE_BY_FIELD.items() if name in fields), None)
        return {"type": kind, "value": fields} if kind and "error" not in fields else fields

    def _keep_labels(self, id_: str, labels: Raw) -> None:
        opening = bytes(memoryview(labels)[:1])
        if opening == b"{":
            self._label_maps[id_] = labels
        elif opening == b'"':
            self._bare_labels += 1


def terms(cell: Any) -> Json:
    """Reads a map of labels or descriptions, as either header of the mirror writes it."""
    found = msgspec.json.decode(cell, type=dict[str, Any] | None) or {}
    return {language: _term(term) for language, term in found.items() if term is not None}


def _term(term: Any) -> Any:
    return {"value": term} if type(term) is str else term
