"""Rows back to Wikibase JSON, in the form of a current dump. What is null in a row is left out."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from wikidata_parquet.wikibase.snaks import ENTITY_PREFIX

Json = dict[str, Any]

# The tables that hold part of an entity, besides `entities`, and the field that each becomes.
SECTIONS = {
    "labels": "labels",
    "descriptions": "descriptions",
    "aliases": "aliases",
    "claims": "claims",
    "links": "sitelinks",
}
ENTITY_TYPES = {"Q": "item", "P": "property", "L": "lexeme", "M": "mediainfo"}


_NUMBERED = re.compile(r"[QPLM][0-9]+")
_UNNUMBERED = {r"L[0-9]+-F[0-9]+": "form", r"L[0-9]+-S[0-9]+": "sense", r"E[0-9]+": "entity-schema"}


def entity(id_: str, rows: Mapping[str, list[Json]]) -> Json:
    """An entity from its rows in each table. A table that `rows` lacks gives no field, an empty one an empty map."""
    own = next(iter(rows.get("entities", ())), {})
    kind = own.get("type") or ENTITY_TYPES.get(id_[0])
    built = {"type": kind, "datatype": own.get("datatype"), "id": id_}
    for table, field in SECTIONS.items():
        if table in rows and (rows[table] or (table, kind) != ("links", "property")):
            built[field] = _BUILDERS[table](rows[table])
    built |= {name: own.get(name) for name in ("pageid", "ns", "title", "lastrevid")}
    return _present(built | {"modified": _timestamp(own.get("modified"))})


def _present(record: Json) -> Json:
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


_BUILDERS = {"labels": _terms, "descriptions": _terms, "aliases": _aliases, "claims": _claims, "links": _sitelinks}


def _statement(row: Json) -> Json:
    references = [_present({"hash": one["hash"], **_snak_map("snaks", one["snaks"])}) for one in row["refs"]]
    return _present(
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
    return _present(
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
            value = _present({"time": value, **details, "calendarmodel": _uri(time["calendar"])})
        case "monolingualtext":
            value = {"text": value, "language": row["language"]}
        case "quantity":
            quantity = row["quantity"]
            bounds = {"upperBound": quantity["upper_bound_text"], "lowerBound": quantity["lower_bound_text"]}
            value = _present({"amount": value, "unit": _uri(quantity["unit"]), **bounds})
        case "globecoordinate":
            # Dumps do write these as null.
            place = row["coordinate"]
            value = {name: _number(place[name]) for name in ("latitude", "longitude", "altitude", "precision")}
            value |= _present({"globe": _uri(place["globe"])})
        case "unparsed":
            return json.loads(value)
    return {"value": value, "type": row["value_type"]}


def _entity_value(id_: str) -> Json:
    if _NUMBERED.fullmatch(id_):
        return {"entity-type": ENTITY_TYPES[id_[0]], "numeric-id": int(id_[1:]), "id": id_}
    kind = next((kind for pattern, kind in _UNNUMBERED.items() if re.fullmatch(pattern, id_)), None)
    return _present({"entity-type": kind, "id": id_})


def _uri(text: str | None) -> str | None:
    return ENTITY_PREFIX + text if text and _NUMBERED.fullmatch(text) else text


def _number(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else number
