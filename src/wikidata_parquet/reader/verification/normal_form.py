"""Removes from an entity's JSON the differences of style between dumps of different years and the API.

This is plain code on parsed JSON. It shares none with the conversion, so that it cannot share its mistakes.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Any

from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.kinds import KINDS, LEXEME, kind_of, sub_entity_number
from wikidata_parquet.format.tables import tables_of
from wikidata_parquet.wikibase.rebuild import ENTITY_TYPES, Json, with_sub_entities
from wikidata_parquet.wikibase.rows import scholarly_classes
from wikidata_parquet.wikibase.shape import SHAPES, map_paths
from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

_LETTERS = {kind: letter for letter, kind in ENTITY_TYPES.items()}
_MAPS = {path for kind in KINDS for path in map_paths(SHAPES[kind])}
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def set_of(entity: Json) -> str:
    if kind_of(entity["id"]) is LEXEME:
        return "main"
    statements = (entity.get("claims") or {}).get("P31") or []
    values = (one["mainsnak"].get("datavalue") or {} for one in statements if one.get("rank") != "deprecated")
    classes = [_value_id(value.get("value")) for value in values if "error" not in value]
    return "scholarly" if any(one in scholarly_classes() for one in classes) else "main"


def selected(entity: Json, selection: Selection) -> Json:
    """Returns the part of an entity that a release with this selection should have."""
    tables = tables_of(kind_of(entity["id"]))
    for table in tables:
        field, keys = table.entity_field, selection.keys(table.key)
        if table.name not in selection.tables:
            fields = {field, *(column.field for column in table.columns)} - {"type"}
            for record in _records_in(entity, table):
                for name in record.keys() & fields:
                    del record[name]
        elif field and keys and entity.get(field):
            entity[field] = {key: value for key, value in entity[field].items() if key in keys}
    for table in tables:
        if table.sub_entity and table.name not in selection.tables:  # such a sub-entity is known only by its statements
            entity[table.sub_entity.field] = [one for one in _records_in(entity, table) if one.get("claims")]
    return entity


def _records_in(entity: Json, table: Table) -> list[Json]:
    """Returns those of an entity and its sub-entities that give a table its rows."""
    if table.sub_entity:
        return entity.get(table.sub_entity.field) or []
    return with_sub_entities(entity) if table.entity_field else [entity]


def count_rows(entity: Json, table: Table) -> int:
    """Returns how many rows an entity that was rebuilt has in one of its tables."""
    records = _records_in(entity, table)
    if not table.entity_field:
        return len(records)
    members = (member for record in records for member in record.get(table.entity_field, {}).values())
    return sum(len(member) if isinstance(member, list) else 1 for member in members)


def normal_form(entity: Json, ignore_fields: Collection[str]) -> Json:
    normal: Json = _normal(entity, "", frozenset(ignore_fields))
    normal.setdefault("type", ENTITY_TYPES.get(entity["id"][:1]))
    for sub_kind in kind_of(entity["id"]).sub_entities:
        with suppress(*_MALFORMED, IndexError):
            normal[sub_kind.field].sort(key=lambda one: sub_entity_number(one["id"]))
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
    if path.endswith("claims.*.") and record.get("type") in ("statement", "claim"):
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
