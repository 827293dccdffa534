"""Turns rows back into Wikibase JSON, in the form of a current dump. What is null in a row is left out."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from wikidata_parquet.format.declaration import ColumnType
from wikidata_parquet.format.kinds import KINDS, Kind, SubEntityKind, kind_of, sub_entity_number
from wikidata_parquet.format.tables import TABLES, TERMS
from wikidata_parquet.wikibase.shape import SHAPES
from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

Json = dict[str, Any]

# The fields that hold an entity's terms, statements, sitelinks and sub-entities, and not a single value.
CONTENT_FIELDS = tuple(
    dict.fromkeys(name for kind in KINDS for name, shape in SHAPES[kind].fields.items() if not isinstance(shape, str))
)
ENTITY_TYPES = {"Q": "item", "P": "property", "L": "lexeme", "M": "mediainfo"}

_NUMBERED = re.compile(r"[QPLM][0-9]+")
_UNNUMBERED = {r"L[0-9]+-F[0-9]+": "form", r"L[0-9]+-S[0-9]+": "sense", r"E[0-9]+": "entity-schema"}


def entity(id_: str, rows: Mapping[str, list[Json]]) -> Json:
    """Builds an entity from its rows and those of its sub-entities, by table.

    A table without rows gives an empty map or list, and an absent table no field.
    """
    kind = kind_of(id_)
    rows_by_id = _by_id(id_, rows) if kind.sub_entities else {id_: rows}
    built = {"type": ENTITY_TYPES.get(id_[0])} | _fields(id_, rows_by_id[id_])
    if built["type"] == "property" and not built.get("sitelinks"):
        built.pop("sitelinks", None)
    for sub_kind in kind.sub_entities:
        ids = sorted((one for one in rows_by_id if one.startswith(f"{id_}-{sub_kind.letter}")), key=sub_entity_number)
        if ids or any(TABLES[table].sub_entity is sub_kind for table in rows):
            built[sub_kind.field] = [_in_order(sub_kind, _fields(one, rows_by_id[one])) for one in ids]
    return _in_order(kind, built)


def with_sub_entities(entity: Json) -> list[Json]:
    """Returns an entity, and then its forms and senses."""
    fields = (sub_kind.field for sub_kind in kind_of(entity["id"]).sub_entities)
    return [entity, *(one for field in fields for one in entity.get(field) or ())]


def _by_id(owner: str, rows: Mapping[str, list[Json]]) -> dict[str, Mapping[str, list[Json]]]:
    """Distributes the rows of each table among an entity and its sub-entities."""
    grouped = {table: _grouped((row["id"], row) for row in some) for table, some in rows.items()}
    ids = {owner}.union(*grouped.values())
    return {id_: {table: by_id.get(id_, []) for table, by_id in grouped.items()} for id_ in ids}


def _fields(id_: str, rows: Mapping[str, list[Json]]) -> Json:
    built: Json = {"id": id_}
    for table, some in rows.items():
        if field := TABLES[table].entity_field:
            built[field] = _BUILDERS[field](some)
        elif some:
            for column in TABLES[table].columns:
                if column.field and (value := some[0][column.name]) is not None:
                    built[column.field] = _as_field(value, column.type)
    return built


def _as_field(value: Any, column_type: ColumnType) -> Any:
    if column_type is TERMS:
        return _terms(value)
    return _timestamp(value) if column_type == "timestamp" else value


def _in_order(kind: Kind | SubEntityKind, fields: Json) -> Json:
    return {name: fields[name] for name in SHAPES[kind].fields if fields.get(name) is not None}


def _without_nulls(record: Json) -> Json:
    return {name: value for name, value in record.items() if value is not None}


def _grouped(pairs: Iterable[tuple[str, Json]]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for key, member in pairs:
        groups.setdefault(key, []).append(member)
    return groups


def _timestamp(milliseconds: int) -> str:
    return (datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)).isoformat() + "Z"


def _terms(rows: list[Json]) -> Json:
    return {row["language"]: {"language": row["language"], "value": row["value"]} for row in rows}


def _aliases(rows: list[Json]) -> Json:
    return _grouped((row["language"], {"language": row["language"], "value": row["value"]}) for row in rows)


def _sitelinks(rows: list[Json]) -> Json:
    return {row["site"]: {"site": row["site"], "title": row["title"], "badges": row["badges"]} for row in rows}


def _claims(rows: list[Json]) -> Json:
    return _grouped((row["property"] or "", _statement(row)) for row in rows)


_BUILDERS = {"labels": _terms, "descriptions": _terms, "aliases": _aliases, "claims": _claims, "sitelinks": _sitelinks}


def _statement(row: Json) -> Json:
    references = [_without_nulls({"hash": one["hash"], **_snak_map("snaks", one["snaks"])}) for one in row["refs"]]
    return _without_nulls(
        {
            "mainsnak": _snak(row),
            "type": "statement",
            **(_snak_map("qualifiers", row["qualifiers"]) if row["qualifiers"] else {}),
            "id": row["statement_id"],
            "rank": row["rank"],
            "references": references or None,
        }
    )


def _snak_map(name: str, rows: list[Json]) -> Json:
    snaks = _grouped((row["property"] or "", _snak(row)) for row in rows)
    return {name: snaks, f"{name}-order": list(snaks)}


def _snak(row: Json) -> Json:
    return _without_nulls(
        {
            "snaktype": row["snaktype"],
            "property": row["property"],
            "hash": row["hash"],
            "datavalue": _datavalue(row),
            "datatype": row["datatype"],
        }
    )


def _datavalue(row: Json) -> Any:
    value = row["value"]
    match row["value_type"]:
        case None:
            return None
        case "wikibase-entityid":
            value = _entity_value(value)
        case "time":
            time = row["time"]
            details = {name: time[name] for name in ("timezone", "before", "after", "precision")}
            value = _without_nulls({"time": value, **details, "calendarmodel": _uri(time["calendar"])})
        case "monolingualtext":
            value = {"text": value, "language": row["language"]}
        case "quantity":
            quantity = row["quantity"]
            bounds = {"upperBound": quantity["upper_bound_text"], "lowerBound": quantity["lower_bound_text"]}
            value = _without_nulls({"amount": value, "unit": _uri(quantity["unit"]), **bounds})
        case "globecoordinate":
            # Dumps do write these as null.
            place = row["coordinate"]
            value = {name: _number(place[name]) for name in ("latitude", "longitude", "altitude", "precision")}
            value |= _without_nulls({"globe": _uri(place["globe"])})
        case "unparsed":
            return json.loads(value)
    return {"value": value, "type": row["value_type"]}


def _entity_value(id_: str) -> Json:
    if _NUMBERED.fullmatch(id_):
        return {"entity-type": ENTITY_TYPES[id_[0]], "numeric-id": int(id_[1:]), "id": id_}
    kind = next((kind for pattern, kind in _UNNUMBERED.items() if re.fullmatch(pattern, id_)), None)
    return _without_nulls({"entity-type": kind, "id": id_})


def _uri(text: str | None) -> str | None:
    return ENTITY_PREFIX + text if text and _NUMBERED.fullmatch(text) else text


def _number(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else number
