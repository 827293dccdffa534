"""Turns rows back into Wikibase JSON, in the form of a current dump. What is null in a row is left out."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

Json = dict[str, Any]

# The tables that hold part of an entity, besides `entities`, and the field that each becomes.
SECTIONS = {name: table.entity_field for name, table in TABLES.items() if table.entity_field}
ENTITY_TYPES = {"Q": "item", "P": "property", "L": "lexeme", "M": "mediainfo"}


_NUMBERED = re.compile(r"[QPLM][0-9]+")
_UNNUMBERED = {r"L[0-9]+-F[0-9]+": "form", r"L[0-9]+-S[0-9]+": "sense", r"E[0-9]+": "entity-schema"}


def entity(id_: str, rows: Mapping[str, list[Json]]) -> Json:
    """Builds an entity from its rows, by table. A table without rows gives an empty map, and an absent one no field."""
    own = next(iter(rows.get("entities", ())), {})
    kind = own.get("type") or ENTITY_TYPES.get(id_[0])
    built = {"type": kind, "datatype": own.get("datatype"), "id": id_}
    by_field = {field: rows[table] for table, field in SECTIONS.items() if table in rows}
    for field, build in _BUILDERS.items():
        if field in by_field and (by_field[field] or (field, kind) != ("sitelinks", "property")):
            built[field] = build(by_field[field])
    built |= {name: own.get(name) for name in ("pageid", "ns", "title", "lastrevid")}
    return _without_nulls(built | {"modified": _timestamp(own.get("modified"))})


def _without_nulls(record: Json) -> Json:
    return {name: value for name, value in record.items() if value is not None}


def _grouped(pairs: Iterable[tuple[str, Json]]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for key, member in pairs:
        groups.setdefault(key, []).append(member)
    return groups


def _timestamp(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    return (datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)).isoformat() + "Z"


def _terms(rows: list[Json]) -> Json:
    return {row["language"]: {"language": row["language"], "value": row["value"]} for row in rows}


def _aliases(rows: list[Json]) -> Json:
    return _grouped((row["language"], {"language": row["language"], "value": row["value"]}) for row in rows)


def _sitelinks(rows: list[Json]) -> Json:
    return {row["site"]: {"site": row["site"], "title": row["title"], "badges": row["badges"]} for row in rows}


def _claims(rows: list[Json]) -> Json:
    return _grouped((row["property"] or "", _statement(row)) for row in rows)


# The fields are in the order of a dump.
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
