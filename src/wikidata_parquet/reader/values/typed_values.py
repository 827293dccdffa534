"""Reads the values of a condition such as P569=1952-03 as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.statements import ENTITY, Search, available_statement_datasets, statements
from wikidata_parquet.reader.lists.written_ids import id_in
from wikidata_parquet.reader.values.value_types import property_types

_AMOUNT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_ONE_AMOUNT_WITH_COMMAS = re.compile(r"[+-]?(\d{1,3}(,\d{3})+(\.\d+)?|\d+,\d\d?|\d{1,3}(\.\d{3})+,\d+)")
_DATE = re.compile(r"([+-]?\d{1,16})(?:-(0?\d|1[0-2])(?:-([0-2]?\d|3[01])(?:[T ]00:00:00(?:\.0+)?Z?)?)?)?", re.ASCII)
_STORED_TIME = re.compile(r"[+-]\d+-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_OTHER_ID = re.compile(r"L\d+-[FS]\d+|[EM]\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Values:
    """A statement matches if it has any of these."""

    value_type: str | None  # None matches text of any type
    texts: Sequence[str] = ()  # ids, strings, or times as they are written
    amounts: Sequence[Decimal] = ()  # in their standard unit
    dates: Sequence[dict[str, int]] = ()  # each has a year, and may have a month and a day


def parse_values(catalog: Catalog, property_: str, typed: Sequence[str]) -> Values:
    """Reads the values by the property's type. One that the property cannot have is an error."""
    value_type = property_types(catalog, [property_]).get(property_)
    if any(not text.strip(", ") for text in typed):
        raise UserError(f"a value of {property_} is empty. For any value, give {property_} alone.")
    words = [word.strip() for text in typed for word in text.split(",") if word.strip()]
    if value_type == ENTITY:
        return Values(ENTITY, [_entity(property_, word) for word in words])
    if value_type == "quantity":
        for text in filter(_ONE_AMOUNT_WITH_COMMAS.fullmatch, map(str.strip, typed)):
            raise UserError(
                f"{property_}={text} could be one amount or several. "
                "Write one amount like 1500000 or 1.5, and give several amounts one by one."
            )
        return Values(value_type, amounts=[_amount(property_, word) for word in words])
    if value_type == "time":
        dates = [_date(property_, word) for word in words if not _STORED_TIME.fullmatch(word)]
        return Values(value_type, list(filter(_STORED_TIME.fullmatch, words)), dates=dates)
    if value_type == "globecoordinate":
        raise UserError(f"{property_} holds coordinates, which cannot be chosen by value. Give {property_} alone.")
    return Values(None, [one for text in typed for one in _strings(catalog, property_, text)])


def _entity(property_: str, word: str) -> str:
    if _OTHER_ID.fullmatch(word):
        return word.upper()
    if id_ := id_in(word):
        return id_
    raise UserError(f"{property_} holds entities, and {word!r:.80} is no id such as Q42.")


def _amount(property_: str, word: str) -> Decimal:
    if not _AMOUNT.fullmatch(word):
        raise UserError(f"{property_} holds amounts, and {word!r:.80} is no number such as 1500000 or 1.5.")
    return Decimal(word)


def _date(property_: str, word: str) -> dict[str, int]:
    if not (found := _DATE.fullmatch(word)):
        raise UserError(f"{property_} holds dates, and {word!r:.80} is no date such as 1952-03-11, 1952-03 or 1952.")
    year, month, day = (int(number or 0) for number in found.groups())
    return {"year": year} | {name: number for name, number in (("month", month), ("day", day)) if number}


def _strings(catalog: Catalog, property_: str, text: str) -> list[str]:
    """Splits text at its commas, unless a space follows one or some statement has the whole text as its value."""
    if "," not in text or ", " in text:
        return [text]
    search = Search(properties=[property_], values=id_set([text]), ranks="any")
    uses = statements(catalog, available_statement_datasets(catalog), search, ["id"])
    return text.split(",") if next(uses, None) is None else [text]
