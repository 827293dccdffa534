"""Removes from an entity's JSON the differences of style between dumps of different years and the API.

This is plain code on parsed JSON. It shares none with the conversion, so that it cannot share its mistakes.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Any

from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.wikibase.rebuild import ENTITY_TYPES, SECTIONS, Json
from wikidata_parquet.wikibase.rows import scholarly_classes
from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

_LETTERS = {kind: letter for letter, kind in ENTITY_TYPES.items()}
# The paths of the maps whose keys are data, not field names. In `ignore_fields`, a star stands for such a key.
_MAPS = (*SECTIONS.values(), "claims.*.qualifiers", "claims.*.references.snaks")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def set_of(entity: Json) -> str:
    statements = (entity.get("claims") or {}).get("P31") or []
    values = (one["mainsnak"].get("datavalue") or {} for one in statements if one.get("rank") != "deprecated")
    classes = [_value_id(value.get("value")) for value in values if "error" not in value]
    return "scholarly" if any(one in scholarly_classes() for one in classes) else "main"


def selected(entity: Json, selection: Selection) -> Json:
    """Returns the part of an entity that a release with this selection should have."""
    if "entities" not in selection.tables:
        entity = {name: value for name, value in entity.items() if name in ("type", "id", *SECTIONS.values())}
    for table, name in SECTIONS.items():
        keys = selection.keys(TABLES[table].key)
        if table not in selection.tables:
            entity.pop(name, None)
        elif keys and entity.get(name):
            entity[name] = {key: value for key, value in entity[name].items() if key in keys}
    return entity


def normal_form(entity: Json, ignore_fields: Collection[str]) -> Json:
    normal: Json = _normal(entity, "", frozenset(ignore_fields))
    normal.setdefault("type", ENTITY_TYPES.get(entity["id"][:1]))
    with suppress(*_MALFORMED):
        normal["modified"] = datetime.fromisoformat(normal["modified"]).timestamp()
    return normal


def _normal(value: Any, path: str, ignored: frozenset[str]) -> Any:
    if type(value) is list:
        return [_normal(member, path, ignored) for member in value]
    if type(value) is float and value.is_integer():
        return int(value)
    if type(value) is not dict:
        return value
    if path[:-1] in _MAPS:
        members = {key: _normal(member, f"{path}*.", ignored) for key, member in value.items()}
        return _filled(members)
    known = (name for name in value if name not in ignored and path + name not in ignored)
    record = _filled({name: _normal(value[name], f"{path}{name}.", ignored) for name in known})
    with suppress(*_MALFORMED):
        _restyle(record, path)
    return record


def _filled(members: Json) -> Json:
    return {name: member for name, member in members.items() if member not in (None, [], {})}


def _restyle(record: Json, path: str) -> None:
    if path == "claims.*." and record.get("type") in ("statement", "claim"):
        del record["type"]
    for name in ("qualifiers", "snaks"):
        order = record.pop(f"{name}-order", [])
        if name in record:
            record[f"{name}-order"] = [key for key in dict.fromkeys([*order, *record[name]]) if key in record[name]]
    if path.endswith("datavalue.value."):
        if id_ := _value_id(record):
            record["id"] = id_
            # Fields that only repeat the id are optional. A field that contradicts the id stays, as a difference.
            if id_[1:] == str(record.get("numeric-id")):
                del record["numeric-id"]
            if not id_[1:].isdecimal() or _LETTERS.get(record.get("entity-type", ""), "E") == id_[0]:
                record.pop("entity-type", None)
        for name in record.keys() & {"unit", "calendarmodel", "globe"}:
            record[name] = record[name].removeprefix(ENTITY_PREFIX)
        if "latitude" in record:
            for name in record.keys() & {"latitude", "longitude", "altitude", "precision"}:
                record[name] = float(record[name])


def _value_id(value: Any) -> str | None:
    with suppress(*_MALFORMED):
        return str(value.get("id") or _LETTERS[value["entity-type"]] + str(value["numeric-id"]))
    return None
