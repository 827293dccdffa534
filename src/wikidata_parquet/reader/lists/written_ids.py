"""Reads an id as people write it: in any case, in quotes, with a prefix, or as a URL."""

import re
from collections.abc import Iterable
from typing import NoReturn

from wikidata_parquet.errors import UserError

# These are also read by Polars and DuckDB.
ID_PREFIX = (
    r"(?:(?:(?:https?:)?//)?[\w.]*wikidata\.org/(?:entity/|wiki/(?:\w+:)?(?:EntityData/)?|prop/(?:direct/)?)|wdt?:)"
)
ID = r"(?:L[1-9][0-9]*-[FS]|[QPL])[1-9][0-9]*"
WRITTEN_ID = rf"""["']?<?{ID_PREFIX}?({ID})(?:\.json|/|[#?]\S*)?>?["']?"""

_WRITTEN = re.compile(WRITTEN_ID, re.IGNORECASE | re.ASCII)
_ON_LEXEME_PAGE = re.compile(r"\b(L[0-9]+)(?:\?[^#]*)?#(?:\1-)?([FS][1-9][0-9]*)\W*$", re.IGNORECASE | re.ASCII)


def id_in(text: str) -> str | None:
    if not (found := _WRITTEN.fullmatch(text.strip())):
        return None
    sub_entity = "#" in text and _ON_LEXEME_PAGE.search(text.strip())
    return (f"{sub_entity[1]}-{sub_entity[2]}" if sub_entity else found[1]).upper()


def parse_ids(texts: Iterable[str]) -> list[str]:
    return [id_in(text) or refuse_id(text) for text in texts]


def parse_property(text: str) -> str:
    (id_,) = parse_ids([text])
    if not id_.startswith("P"):
        raise UserError(f"{id_} is no property such as P31.")
    return id_


def refuse_id(text: str, place: str = "", advice: str = "") -> NoReturn:
    raise UserError(f"{place}{text!r:.80} is no id such as Q42 or P31.{advice}")
