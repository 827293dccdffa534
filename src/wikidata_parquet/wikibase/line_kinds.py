"""Tells what each line is: an entity of which kind, or something else, so that an error can say what."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.ids import ENTITY_ID
from wikidata_parquet.format.kinds import ITEM, KINDS, LEXEME, Kind
from wikidata_parquet.wikibase.shape import FALLBACK_FIELDS, SHAPES

_SECTIONS = ("labels", "descriptions", "aliases", "claims", "sitelinks", "lemmas", "forms", "senses")
# Nearly every item says what it is before its first nested value. Only the other lines are searched to their end.
_STARTS_AS_ITEM = r'^\s*\{(?:\s*"id"\s*:\s*"[QP]|[^{[]*"type"\s*:\s*"(?:item|property)")'
_IS_LEXEME = r'"type"\s*:\s*"lexeme"|"(?:lemmas|lexicalCategory)"\s*:'
_USE_A_DUMP = "Take the entities from a JSON dump, or from the API's wbgetentities"


def by_kind(lines: pa.Array) -> Iterator[tuple[Kind, pa.Array]]:
    """Yields the lines of each kind that occurs. A line that is no entity at all counts as an item."""
    text = lines.view(pa.binary())
    is_lexeme = pc.invert(pc.match_substring_regex(text, _STARTS_AS_ITEM))
    if is_lexeme.true_count:
        unsure = text.filter(is_lexeme) if is_lexeme.false_count else text
        is_lexeme = pc.replace_with_mask(is_lexeme, is_lexeme, pc.match_substring_regex(unsure, _IS_LEXEME))
    for kind, is_of_kind in ((ITEM, pc.invert(is_lexeme)), (LEXEME, is_lexeme)):
        if is_of_kind.true_count:
            yield kind, lines.filter(is_of_kind) if is_of_kind.false_count else lines


class Removal(NamedTuple):
    id: str
    revision: int | None
    target: str | None  # None for an id that was deleted


def as_removal(text: bytes) -> Removal | None:
    """Reads a line that says that an id is missing, or that it is a redirect. Returns None for any other line."""
    try:
        line = msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if is_missing(line) and _is_id(line.get("id")):
        return Removal(line["id"], None, None)
    if _is_id(line.get("entity")) and _is_id(line.get("redirect")):
        revision = line.get("lastrevid")
        is_known = type(revision) is int and 0 <= revision < 2**62
        return Removal(line["entity"], revision if is_known else None, line["redirect"])
    return None


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(ENTITY_ID, value))


def is_missing(line: dict[str, Any]) -> bool:
    """Returns whether this is what the API answers for an id or a title that has no entity."""
    return line.get("missing") not in (None, False) and not any(line.get(name) for name in _SECTIONS)


def other_kind(line: dict[str, Any], kind: Kind) -> str:
    """Says what the line is and what to do about it, to follow its id. Returns "" for an ordinary entity."""
    fields = {name for name, value in line.items() if value is not None}
    terms = _members(line, "labels", "descriptions", "aliases", "lemmas")
    if line.get("type") not in (None, *(name for one in KINDS for name in one.types)):
        return f"is of type {line['type']!r:.40}, and only items, properties and lexemes are converted"
    if fields & {"representations", "glosses"}:
        return "is a form or a sense without its lexeme. Fetch the whole lexeme"
    if fields & {"error", "errors"} and "id" not in fields:
        error = line.get("error") or line.get("errors")
        return f"is an error response of the API ({error!r:.200}). Fetch those entities again"
    if "entities" in fields and "id" not in fields:
        return "is an API response within other JSON. Take its entities out, one a line: jq -c '.entities[]'"
    if "redirect" in fields:
        return f"is a redirect to {line['redirect']!r:.40}, and no entity. Remove the redirects from the source"
    if "missing" in fields:
        return "is marked as missing, but has content. Fetch it again"
    if "statements" in fields:
        return f"is in the format of the REST API, which leaves out parts of each value. {_USE_A_DUMP}"
    if any(isinstance(member, str) for member in terms + _members(line, "claims", "sitelinks")):
        return f"is a simplified entity, with plain text in place of objects. {_USE_A_DUMP}, and do not simplify them"
    if any(isinstance(term, dict) and term.get(name) for term in terms for name in FALLBACK_FIELDS):
        return "has terms that a language fallback took from other languages. Fetch it without `languagefallback`"
    if fields - SHAPES[kind].fields.keys() and not fields & {"type", *_SECTIONS}:
        return f"is no entity: it has no type, labels or claims. {_USE_A_DUMP}"
    declared = {name for one in KINDS for name in SHAPES[one].fields}
    if foreign := (fields & declared) - SHAPES[kind].fields.keys():
        return f"has the field {min(foreign)}, which {kind.name} do not have"
    return ""


def _members(line: dict[str, Any], *sections: str) -> list[Any]:
    """Returns the values of these maps in one list, with a list's items in place of the list."""
    values = [value for name in sections if isinstance(line.get(name), dict) for value in line[name].values()]
    return [member for value in values for member in (value if isinstance(value, list) else [value])]
