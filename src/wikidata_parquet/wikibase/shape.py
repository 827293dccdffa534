"""The declared shape of an entity in the source's JSON. The decoder and the repair of odd lines both follow it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from wikidata_parquet.format.kinds import FORM, ITEM, LEXEME, SENSE, Kind, SubEntityKind

Shape: TypeAlias = "Literal['string', 'long', 'double'] | Record | Map | List"


@dataclass(frozen=True, eq=False)
class Record:
    fields: dict[str, Shape]


@dataclass(frozen=True)
class Map:
    values: Shape


@dataclass(frozen=True)
class List:
    items: Shape


class BadEntityError(Exception):
    """Some line cannot become rows as it stands. The message completes a sentence that starts with its id."""


class MissingEntityError(BadEntityError):
    """The line only says that an id has no entity."""


# genson puts a scalar that stands in place of a record into the field whose name ends in the scalar's type.
AS_TEXT = "as__string"
AS_NUMBER = "as__number"
NUMBER = Record({AS_TEXT: "string", AS_NUMBER: "double"})

VALUE_FIELDS: dict[str, dict[str, Shape]] = {
    "string": {AS_TEXT: "string"},
    "wikibase-entityid": {"entity-type": "string", "numeric-id": "long", "id": "string"},
    "time": {
        "time": "string",
        "timezone": "long",
        "before": "long",
        "after": "long",
        "precision": NUMBER,
        "calendarmodel": "string",
    },
    "monolingualtext": {"text": "string", "language": "string"},
    "quantity": {"amount": "string", "unit": "string", "upperBound": "string", "lowerBound": "string"},
    "globecoordinate": {
        "latitude": NUMBER,
        "longitude": NUMBER,
        "altitude": NUMBER,
        "precision": NUMBER,
        "globe": "string",
    },
}
VALUE = Record({name: shape for fields in VALUE_FIELDS.values() for name, shape in fields.items()})

# The repair adds these to a datavalue: its JSON as written, and the path of a field that its type lacks.
WRITTEN = "(written)"
EXTRA = "(extra)"
DATAVALUE = Record({"value": VALUE, "type": "string", WRITTEN: "string", EXTRA: "string"})

SNAK = Record(
    {"snaktype": "string", "property": "string", "hash": "string", "datavalue": DATAVALUE, "datatype": "string"}
)
REFERENCE = Record({"hash": "string", "snaks": Map(List(SNAK)), "snaks-order": List("string")})
STATEMENT = Record(
    {
        "mainsnak": SNAK,
        "type": "string",
        "qualifiers": Map(List(SNAK)),
        "qualifiers-order": List("string"),
        "id": "string",
        "rank": "string",
        "references": List(REFERENCE),
    }
)
TERM = Record({"language": "string", "value": "string"})
_CLAIMS = Map(List(STATEMENT))
_PAGE: dict[str, Shape] = {"pageid": "long", "ns": "long", "title": "string", "lastrevid": "long", "modified": "string"}
_FORM = Record({"id": "string", "representations": Map(TERM), "grammaticalFeatures": List("string"), "claims": _CLAIMS})
_SENSE = Record({"id": "string", "glosses": Map(TERM), "claims": _CLAIMS})

# The fields are in the order of a dump.
SHAPES: dict[Kind | SubEntityKind, Record] = {
    ITEM: Record(
        {
            "type": "string",
            "datatype": "string",
            "id": "string",
            "labels": Map(TERM),
            "descriptions": Map(TERM),
            "aliases": Map(List(TERM)),
            "claims": _CLAIMS,
            "sitelinks": Map(Record({"site": "string", "title": "string", "badges": List("string")})),
            **_PAGE,
        }
    ),
    LEXEME: Record(
        {
            "type": "string",
            "id": "string",
            "lemmas": Map(TERM),
            "lexicalCategory": "string",
            "language": "string",
            "claims": _CLAIMS,
            FORM.field: List(_FORM),
            SENSE.field: List(_SENSE),
            **_PAGE,
        }
    ),
    FORM: _FORM,
    SENSE: _SENSE,
}

# An item and a list of references, once those have been cut out of its statements (see reference_text.py).
REFERENCES_NUMBER = "(references)"
_NUMBERED_STATEMENT = Record(STATEMENT.fields | {REFERENCES_NUMBER: "long"})
ITEM_WITHOUT_REFERENCES = Record(SHAPES[ITEM].fields | {"claims": Map(List(_NUMBERED_STATEMENT))})
REFERENCES = Record({"references": STATEMENT.fields["references"]})


# These fields mark a line as something other than an entity. Ignoring them would publish that line as if it were one.
FALLBACK_FIELDS = ("for-language", "source-language")
_MARKS_OF_OTHER_LINES = ("missing", "redirect", "statements")


def ignored_at(path: str, ignore_fields: Collection[str]) -> set[str]:
    """Returns the ignored names in the record at `path`, which is empty or ends in a dot. Bare names always count."""
    split = (field.rpartition(".") for field in ignore_fields)
    names = {name for parent, dot, name in split if parent + dot in ("", path)}
    return names.difference(FALLBACK_FIELDS if path else _MARKS_OF_OTHER_LINES)


def declared_fields(shape: Shape, path: str = "") -> Iterator[tuple[str, Shape]]:
    """Yields the path and the shape of each field that the tables hold, down to a snak's datavalue."""
    match shape:
        case Record(fields) if shape is not DATAVALUE:
            for name, field in fields.items():
                yield path + name, field
                yield from declared_fields(field, f"{path}{name}.")
        case Map(values):
            yield from declared_fields(values, f"{path}*.")
        case List(items):
            yield from declared_fields(items, path)


def map_paths(shape: Shape) -> list[str]:
    """Returns the paths of the maps, whose keys are data and not field names. In a path, a star stands for a key."""
    return [path for path, field in declared_fields(shape) if isinstance(field, Map)]


def unknown_field(path: str) -> BadEntityError:
    return BadEntityError(f"has a field the schema lacks: {path}. Add it to ignore_fields to build without it")
