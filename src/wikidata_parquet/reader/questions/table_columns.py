"""The columns that `table` can give, and how each is read from its name, such as P27.label or enwiki.url."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.languages import MUL
from wikidata_parquet.reader.access.statements import ENTITY, statement_datasets
from wikidata_parquet.reader.questions.subset import require_known
from wikidata_parquet.reader.values import details
from wikidata_parquet.reader.values.sites import title_in_url, url_prefix
from wikidata_parquet.reader.values.value_types import property_types

POINT = pl.Struct({"longitude": pl.Float64, "latitude": pl.Float64})

_EARTH = "Q2"
_MOST_YEARS = 262_000  # before or after the year 0, in a date of Polars
_PROPERTY_COLUMN = re.compile(r"(P[1-9][0-9]*)(\[\])?(?:\.(\w+))?(\[\])?", re.IGNORECASE | re.ASCII)
_OTHER_COLUMNS = ("label", "description", "aliases", "sitelinks")


@dataclass(frozen=True, kw_only=True)
class PropertyColumn:
    property: str
    value_type: str
    value: pl.Expr  # computed from a statement
    is_list: bool
    look_up: details.LookUp | None = None  # replaces each value, which is then an id


def _fields(column: str, *names: str) -> dict[str, pl.Expr]:
    return {name: pl.col(column).struct.field(name) for name in names}


def _date() -> pl.Expr:
    """An unknown month or day counts as the first, and a day past the end of its month as the last."""
    year, month, day = _fields("time", "year", "month", "day").values()
    year = pl.when(year.abs() <= _MOST_YEARS).then(year + (year < 0))  # Wikidata's -1 is 1 BCE, which is the year 0.
    month = month.fill_null(1).clip(1, 12)
    return pl.date(year, month, day.fill_null(1).clip(1, pl.date(year, month, 1).dt.days_in_month()))


def _point() -> pl.Expr:
    longitude, latitude, globe = _fields("coordinate", "longitude", "latitude", "globe").values()
    return pl.when(globe.fill_null(_EARTH) == _EARTH).then(pl.struct(longitude, latitude))


def _attributes(value_type: str) -> dict[str, pl.Expr]:
    """Returns what may follow the dot for one type of value. The empty name is for a column without a dot."""
    text = pl.col("value")
    by_type = {
        ENTITY: {"": text, "label": text, "description": text},
        "time": {"": _date(), "text": text, **_fields("time", "year", "precision", "calendar")},
        "quantity": {"": pl.col("quantity").struct.field("amount"), "text": text, **_fields("quantity", "unit")},
        "globecoordinate": {"": _point(), **_fields("coordinate", "latitude", "longitude", "globe")},
        "monolingualtext": {"": text, "language": pl.col("language")},
    }
    return by_type.get(value_type, {"": text})


def parse_column(
    catalog: Catalog, name: str, chain: Sequence[str], chosen_set: str | None
) -> PropertyColumn | details.LookUp:
    if found := _PROPERTY_COLUMN.fullmatch(name):
        statement_datasets(catalog, chosen_set)
        is_list = bool(found[2] or found[4])
        return _property_column(catalog, found[1].upper(), (found[3] or "").lower(), is_list, chain)
    match name.lower().split("."):
        case ["label"]:
            return details.labels(catalog, chain, chosen_set)
        case ["description"]:
            return details.descriptions(catalog, chain, chosen_set)
        case ["aliases" | "aliases[]"]:
            return details.aliases(catalog, list(dict.fromkeys([*chain[:1], MUL])), chosen_set)
        case ["sitelinks"]:
            return details.sitelink_counts(catalog, chosen_set)
        case [site] | [site, "title"] if "wik" in site:
            return details.titles(catalog, site, chosen_set)
        case [site, "url"] if "wik" in site:
            titles, prefix = details.titles(catalog, site, chosen_set), url_prefix(site)
            return lambda ids: prefix + titles(ids).map_elements(title_in_url, pl.String)
    raise UserError(
        f"there is no column {name!r:.80}.{nearest(name, _OTHER_COLUMNS)} Ask for {', '.join(_OTHER_COLUMNS)}, "
        "a property such as P569, P27.label or P106[], or a site such as enwiki or enwiki.url."
    )


def _property_column(
    catalog: Catalog, property_: str, attribute: str, is_list: bool, chain: Sequence[str]
) -> PropertyColumn:
    require_known(catalog, [property_])
    value_type = property_types(catalog, [property_]).get(property_, ENTITY if attribute else "string")
    attributes = _attributes(value_type)
    if attribute not in attributes:
        choices = ", ".join(f"{property_}.{name}".rstrip(".") for name in attributes)
        raise UserError(f"there is no column {property_}.{attribute}. For this property's values there is: {choices}.")
    make_look_up = {"label": details.labels, "description": details.descriptions}.get(attribute)
    return PropertyColumn(
        property=property_,
        value_type=value_type,
        value=attributes[attribute],
        is_list=is_list,
        look_up=make_look_up(catalog, chain, None) if make_look_up else None,
    )
