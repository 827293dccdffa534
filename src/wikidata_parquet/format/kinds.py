"""The kinds of entity, and of sub-entity: a form or sense, which has an id of its own within its lexeme."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, eq=False)
class SubEntityKind:
    name: str
    field: str  # the list in its entity's JSON that holds them
    letter: str  # its id is its entity's, a dash, this letter and a number


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """Entities whose JSON has the same fields, and which therefore share their tables."""

    name: str
    types: tuple[str, ...]  # the values of `type` in the JSON
    sub_entities: tuple[SubEntityKind, ...] = ()


FORM = SubEntityKind(name="form", field="forms", letter="F")
SENSE = SubEntityKind(name="sense", field="senses", letter="S")

ITEM = Kind(name="items and properties", types=("item", "property"))
LEXEME = Kind(name="lexemes", types=("lexeme",), sub_entities=(FORM, SENSE))
KINDS = (ITEM, LEXEME)

LEXEME_LETTER = "L"


def kind_of(id_: str) -> Kind:
    return LEXEME if id_.startswith(LEXEME_LETTER) else ITEM


def owner_id(id_: str) -> str:
    """Returns the lexeme's id for a form or sense, and any other id unchanged."""
    return id_.partition("-")[0]


def sub_entity_number(id_: str) -> int:
    """Returns 12 for L7-F12."""
    return int(id_.partition("-")[2][1:])
