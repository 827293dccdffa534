"""Rewrites a line that the decoder has refused so that it fits, or says why it cannot. This is slow, and rare."""

import re
from collections.abc import Collection
from typing import Any

import msgspec

from wikidata_parquet.format.kinds import Kind
from wikidata_parquet.wikibase.line_kinds import is_missing, other_kind
from wikidata_parquet.wikibase.shape import (
    DATAVALUE,
    EXTRA,
    NUMBER,
    SHAPES,
    VALUE_FIELDS,
    WRITTEN,
    BadEntityError,
    List,
    Map,
    MissingEntityError,
    Record,
    Shape,
    ignored_at,
    unknown_field,
)

MAX_DEPTH = 64
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"
_EXPECTED = {"string": "a string", "long": "a 64-bit integer"}

# Fractions stay as their digits, so that a value kept whole is kept exactly.
_parse = msgspec.json.Decoder(float_hook=msgspec.Raw).decode


def repair(line: bytes, kind: Kind, ignore_fields: Collection[str]) -> bytes:
    try:
        entity = _parse(line)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        problem = str(error).removeprefix("JSON is malformed: ")
        if "utf-8" in problem.lower():
            raise BadEntityError("is not UTF-8. Save the source as UTF-8") from error
        advice = ". Each entity needs a line of its own, ended by LF or CRLF" if "trailing char" in problem else ""
        raise BadEntityError(f"is not JSON ({problem}){advice}") from error
    except RecursionError as error:
        raise BadEntityError(_TOO_DEEP) from error
    if not isinstance(entity, dict):
        raise BadEntityError("is not a JSON object")
    _check_depth(entity)
    if is_missing(entity):
        raise MissingEntityError
    if other := other_kind(entity, kind):
        raise BadEntityError(other)
    return msgspec.json.encode(_fit(entity, SHAPES[kind], "", ignore_fields))


def _check_depth(entity: dict[str, Any]) -> None:
    level: list[Any] = [entity]
    for _ in range(MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if type(parent) is dict else parent))
        if not (level := [child for child in children if type(child) in (dict, list)]):
            return
    raise BadEntityError(_TOO_DEEP)


def _fit(value: Any, shape: Shape, path: str, ignore_fields: Collection[str]) -> Any:
    if shape is DATAVALUE:
        return _fit_datavalue(value, path, ignore_fields)
    match shape, value:
        case Record(fields), dict():
            if extra := _extra_field(value, fields, path, ignore_fields):
                raise unknown_field(extra)
            return _order_snaks(
                {
                    name: _fit(item, fields[name], f"{path}{name}.", ignore_fields)
                    for name, item in value.items()
                    if name in fields and item is not None
                }
            )
        case Map(values), dict():
            return {key: _fit(item, values, f"{path}*.", ignore_fields) for key, item in value.items()}
        case List(items), list():
            return [_fit(item, items, path, ignore_fields) for item in value]
        case (Map(), []) | (List(), dict()) if not value:  # PHP has one empty value for both
            return {} if isinstance(shape, Map) else []
        case _ if _is_scalar(_whole(value), shape):
            return _whole(value)
    expected = _EXPECTED[shape] if isinstance(shape, str) else "a list" if isinstance(shape, List) else "an object"
    raise BadEntityError(f"has {msgspec.json.encode(value).decode():.60} at {path[:-1]}, where {expected} belongs")


def _whole(value: Any) -> Any:
    """Tools that hold all numbers as doubles write 42 as 42.0."""
    is_whole = type(value) is msgspec.Raw and re.fullmatch(rb"(0|-?[1-9]\d{0,17})\.0+", bytes(value))
    return int(is_whole[1]) if is_whole else value


def _is_scalar(value: Any, shape: Shape) -> bool:
    if type(value) is int:
        return shape in ("long", NUMBER) and -(2**63) <= value < 2**63
    if type(value) is str:
        return shape in ("string", NUMBER)
    return type(value) is msgspec.Raw and shape is NUMBER


def _extra_field(record: dict[str, Any], known: Collection[str], path: str, ignore_fields: Collection[str]) -> str:
    unknown = record.keys() - known
    unknown = unknown and {name for name in unknown - ignored_at(path, ignore_fields) if record[name] is not None}
    return path + min(unknown) if unknown else ""


def _order_snaks(record: dict[str, Any]) -> dict[str, Any]:
    for name in ("qualifiers", "snaks"):
        if name in record or f"{name}-order" in record:
            snaks = record.get(name, {})
            record[name] = {key: snaks[key] for key in [*record.get(f"{name}-order", []), *snaks] if key in snaks}
            record[f"{name}-order"] = list(record[name])
    return record


def _fit_datavalue(datavalue: Any, path: str, ignore_fields: Collection[str]) -> dict[str, Any]:
    """Returns the JSON as text, with the value beside it if that can be decoded. snaks.py judges the value."""
    fitted: dict[str, Any] = {WRITTEN: msgspec.json.encode(datavalue).decode()}
    value: Any
    match datavalue:
        case {"error": _}:
            return fitted
        case {"type": "string" as kind, "value": str(value)}:
            extra = ""
        case {"type": str(kind), "value": dict(members)} if kind != "string" and kind in VALUE_FIELDS:
            fields = VALUE_FIELDS[kind]
            value = {name: _whole(item) for name, item in members.items() if name in fields and item is not None}
            if not all(_is_scalar(item, fields[name]) for name, item in value.items()):
                return fitted
            value |= {name: bytes(item).decode() for name, item in value.items() if type(item) is msgspec.Raw}
            extra = _extra_field(members, fields, f"{path}value.", ignore_fields)
        case _:
            return fitted
    extra = extra or _extra_field(datavalue, ("type", "value"), path, ignore_fields)
    return fitted | {"type": kind, "value": value, EXTRA: extra or None}
