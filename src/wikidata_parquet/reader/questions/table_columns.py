"""The columns that `table` can give, and how each is read from its name, such as P27.label or enwiki.url."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.languages import MUL, first_language
from wikidata_parquet.reader.access.statements import ENTITY, statement_datasets
from wikidata_parquet.reader.questions.conditions import require_known
from wikidata_parquet.reader.values import details
from wikidata_parquet.reader.values.sites import title_in_url, url_prefix
from wikidata_parquet.reader.values.value_types import property_types

DEFAULT_COLUMNS = ("label", "description")
POINT = pl.Struct({"longitude": pl.Float64, "latitude": pl.Float64})

_PROPERTY_COLUMN = re.compile(r"(P[1-9][0-9]*)(\[\])?(?:\.(\w+(?:\.\w+)?))?(\[\])?", re.IGNORECASE | re.ASCII)
_OTHER_COLUMNS = ("label", "description", "aliases", "sitelinks")


@dataclass(frozen=True)
class Attribute:
    """What may follow the dot after a property. Its SQL reads the columns of a statement."""

    sql: str
    why_empty: str = ""  # if a statement with a value can give an empty cell; {} stands for the property
    needs: str = ""  # the test of the statement without which it would mislead, unless `explained_by` is shown
    explained_by: str = ""


_COARSE = "is a decade or coarser, or too far away for a date. {0}.text and {0}.precision have it"
_OFF_EARTH = "is not on Earth. Add {0}.globe to have its {0}.latitude and {0}.longitude"
_OTHER_UNIT = "cannot be brought to the column's commonest unit. Add {0}.unit to have it"
# The empty name is for a column without a dot.
_ATTRIBUTES = {
    ENTITY: dict.fromkeys(("", "label", "description"), Attribute("resolve(value)")),
    "time": {
        "": Attribute("to_date(time)", _COARSE),
        "year": Attribute("to_year(time)", _COARSE),
        "text": Attribute("value"),
        "precision": Attribute("time.precision"),
        "calendar": Attribute("time.calendar"),
    },
    "quantity": {
        "": Attribute("standard_amount(quantity)", _OTHER_UNIT, "has_commonest_unit", "unit"),
        "unit": Attribute("standard_unit(quantity)"),
        "unit.label": Attribute("standard_unit(quantity)"),
        "text": Attribute("value"),
        "written_unit": Attribute("internal.written_unit(quantity)"),
        "written_unit.label": Attribute("internal.written_unit(quantity)"),
    },
    "globecoordinate": {
        "": Attribute("to_point(coordinate)", _OFF_EARTH),
        "latitude": Attribute("coordinate.latitude", _OFF_EARTH, "on_earth(coordinate)", "globe"),
        "longitude": Attribute("coordinate.longitude", _OFF_EARTH, "on_earth(coordinate)", "globe"),
        "globe": Attribute("coordinate.globe"),
    },
    "monolingualtext": {"": Attribute("value"), "language": Attribute("language")},
    "string": {"": Attribute("value")},
}


@dataclass(frozen=True, kw_only=True)
class PropertyColumn:
    property: str
    value_type: str
    attribute_name: str
    attribute: Attribute
    is_list: bool
    look_up: details.LookUp | None = None  # replaces each value, which is then an id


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
            return details.aliases(catalog, list(dict.fromkeys([*first_language(chain), MUL])), chosen_set)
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
    attributes = _ATTRIBUTES[value_type]
    if attribute not in attributes:
        choices = ", ".join(f"{property_}.{name}".rstrip(".") for name in attributes)
        raise UserError(f"there is no column {property_}.{attribute}. For this property's values there is: {choices}.")
    make_look_up = {"label": details.labels, "description": details.descriptions}.get(attribute.rpartition(".")[2])
    if attribute == "description" and catalog.manifest.settings.subset:
        catalog.warn_once(f"{catalog.location} is a subset, and has the descriptions only of its own entities.")
    return PropertyColumn(
        property=property_,
        value_type=value_type,
        attribute_name=attribute,
        attribute=attributes[attribute],
        is_list=is_list,
        look_up=make_look_up(catalog, chain, None) if make_look_up else None,
    )
