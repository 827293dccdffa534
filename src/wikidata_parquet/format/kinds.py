"""The kinds of entity, and the parts of an entity that have ids of their own."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, eq=False)
class PartKind:
    name: str
    field: str  # the list in its entity's JSON that holds such parts
    letter: str  # its id is its entity's, a dash, this letter and a number


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """Entities whose JSON has the same fields, and which therefore share their tables."""

    name: str
    types: tuple[str, ...]  # the values of `type` in the JSON
    parts: tuple[PartKind, ...] = ()


FORM = PartKind(name="form", field="forms", letter="F")
SENSE = PartKind(name="sense", field="senses", letter="S")

ITEM = Kind(name="items and properties", types=("item", "property"))
LEXEME = Kind(name="lexemes", types=("lexeme",), parts=(FORM, SENSE))
KINDS = (ITEM, LEXEME)

LEXEME_LETTER = "L"


def kind_of(id_: str) -> Kind:
    return LEXEME if id_.startswith(LEXEME_LETTER) else ITEM


def owner_id(id_: str) -> str:
    """Returns L7 for L7-F1. An entity is its own owner."""
    return id_.partition("-")[0]


def part_number(id_: str) -> int:
    """Returns 12 for L7-F12."""
    return int(id_.partition("-")[2][1:])
