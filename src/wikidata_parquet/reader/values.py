"""The values of a condition such as P569=1952-03, as people type them, and the statements that have them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.catalog import Catalog
from wikidata_parquet.reader.id_lists import id_in
from wikidata_parquet.reader.id_sets import Ids, among, id_set, string_array, union
from wikidata_parquet.reader.parts import decoded
from wikidata_parquet.reader.value_types import ENTITY, property_types, snaks

_AMOUNT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_ONE_AMOUNT_WITH_COMMAS = re.compile(r"[+-]?(\d{1,3}(,\d{3})+(\.\d+)?|\d+,\d\d?|\d{1,3}(\.\d{3})+,\d+)")
_DATE = re.compile(r"([+-]?\d{1,16})(?:-(0?\d|1[0-2])(?:-([0-2]?\d|3[01])(?:[T ]00:00:00Z?)?)?)?", re.ASCII)
_STORED_TIME = re.compile(r"[+-]\d+-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_OTHER_ID = re.compile(r"L\d+-[FS]\d+|[EM]\d+", re.IGNORECASE)
_YEAR_PRECISION = 9


@dataclass(frozen=True)
class Values:
    """A statement matches if it has any of these."""

    value_type: str | None  # None matches text of any type
    texts: Ids
    amounts: Sequence[Decimal] = ()
    dates: Sequence[dict[str, int]] = ()  # each has a year, and may have a month and a day

    def subjects(self, statements: pa.RecordBatch) -> Ids:
        """Returns the ids of the matching statements. The column `time` is needed only if there are dates."""
        if self.value_type is not None:
            statements = statements.filter(pc.is_in(statements["value_type"], string_array([self.value_type])))
        found = [statements["id"].filter(among(statements["value"], self.texts))]
        if self.amounts:
            # Doubles narrow the search quickly, but two long amounts can share one.
            written = pl.Series(decoded(statements["value"]))
            near = written.filter(written.cast(pl.Float64, strict=False).is_in(list(map(float, self.amounts))))
            equal = id_set(text for text in near.unique() if Decimal(text) in self.amounts)
            found.append(statements["id"].filter(among(statements["value"], equal)))
        if self.dates:
            times = pl.DataFrame(statements.select(["id", "time"])).unnest("time")
            times = times.filter(pl.col("precision") >= _YEAR_PRECISION)
            found += [string_array(times.filter(**date)["id"]) for date in self.dates]
        return union(found)


def parse_values(catalog: Catalog, property_: str, typed: Sequence[str]) -> Values:
    """Reads the values by the property's type. One that the property cannot have is an error."""
    value_type = property_types(catalog, [property_]).get(property_)
    if any(not text.strip(", ") for text in typed):
        raise UserError(f"a value of {property_} is empty. For any value, give {property_} alone.")
    words = [word.strip() for text in typed for word in text.split(",") if word.strip()]
    if value_type == ENTITY:
        return Values(ENTITY, id_set(_entity(property_, word) for word in words))
    if value_type == "quantity":
        for text in filter(_ONE_AMOUNT_WITH_COMMAS.fullmatch, map(str.strip, typed)):
            raise UserError(
                f"{property_}={text} could be one amount or several. "
                "Write one amount like 1500000 or 1.5, and give several amounts one by one."
            )
        return Values(value_type, id_set([]), amounts=[_amount(property_, word) for word in words])
    if value_type == "time":
        dates = [_date(property_, word) for word in words if not _STORED_TIME.fullmatch(word)]
        return Values(value_type, id_set(words), dates=dates)
    if value_type == "globecoordinate":
        raise UserError(f"{property_} holds coordinates, which cannot be chosen by value. Give {property_} alone.")
    return Values(None, id_set(one for text in typed for one in _strings(catalog, property_, text)))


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
    is_whole = (pl.col("property") == property_) & (pl.col("value") == text)
    return [text] if any(len(some.filter(is_whole)) for some in snaks(catalog, "value")) else text.split(",")
