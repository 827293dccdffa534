"""The arguments that the public functions share, and how they become the reader's own types."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import TypedDict

from wikidata_parquet.errors import nearest
from wikidata_parquet.format.datasets import SetName
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.questions.conditions import Conditions

Some = str | Iterable[str]  # one or several
Value = str | int | float | Decimal | date


class ConditionArguments(TypedDict, total=False):
    """The conditions of `subset` and `table`. Where one has several classes, values or sites, any of them is enough."""

    instance_of: Some | None
    not_instance_of: Some | None
    subclasses: bool  # True by default
    properties: Some | Mapping[str, Value | Iterable[Value] | None] | None  # None stands for any value
    points_to: Some | None
    truthy: bool  # by default, every statement counts that is not deprecated
    sitelinks: Some | None
    ids: Some | None
    set: SetName | None
    skip_unknown: bool


def listed(some: Value | Iterable[Value] | None) -> list[str] | None:
    if some is None:
        return None
    return [str(some)] if isinstance(some, str) or not isinstance(some, Iterable) else [str(one) for one in some]


def read_conditions(catalog: Catalog, given: ConditionArguments) -> Conditions:
    """Checks the names of the conditions, and follows the redirects of their `ids`."""
    for name in given.keys() - ConditionArguments.__annotations__.keys():
        raise TypeError(f"there is no condition {name!r}.{nearest(name, ConditionArguments.__annotations__)}")
    properties, ids = given.get("properties"), listed(given.get("ids"))
    values = properties if isinstance(properties, Mapping) else dict.fromkeys(listed(properties) or ())
    return Conditions(
        instance_of=listed(given.get("instance_of")),
        not_instance_of=listed(given.get("not_instance_of")),
        subclasses=given.get("subclasses", True),
        properties={name: listed(some) for name, some in values.items()},
        points_to=listed(given.get("points_to")),
        truthy=given.get("truthy", False),
        sitelinks=listed(given.get("sitelinks")),
        ids=None if ids is None else id_set(catalog.resolve(ids)),
        set=given.get("set"),
    )


def require_listed_ids(catalog: Catalog, conditions: Conditions, given: ConditionArguments) -> None:
    if conditions.ids is not None and not given.get("skip_unknown"):
        catalog.require_ids(conditions.ids, conditions.set)
