"""The conditions that commands take, and the ids of the entities that meet them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, among, id_set, string_array, without
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup
from wikidata_parquet.reader.access.statements import (
    ENTITY,
    Ranks,
    Search,
    all_statement_datasets,
    available_statement_datasets,
    no_statements,
    statement_datasets,
    statements,
)
from wikidata_parquet.reader.engine import sorted_by_id
from wikidata_parquet.reader.lists.written_ids import parse_property
from wikidata_parquet.reader.values.typed_values import Values, parse_values

INSTANCE_OF, SUBCLASS_OF = "P31", "P279"
_EXCLUDED = -1  # takes the place of a condition's number, for the ids that must not be chosen


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """All conditions must hold. Within one, any of the values is enough. Values are text, as the user typed it."""

    instance_of: Sequence[str] | None = None
    not_instance_of: Sequence[str] | None = None
    subclasses: bool = True
    properties: Mapping[str, Sequence[str] | None] = field(default_factory=dict)  # None stands for any value
    points_to: Sequence[str] | None = None
    truthy: bool = False
    sitelinks: Sequence[str] | None = None
    ids: Ids | None = None  # from `Catalog.resolve`
    set: str | None = None

    @property
    def are_empty(self) -> bool:
        return self.ids is None and self == Conditions(subclasses=self.subclasses, truthy=self.truthy)

    @property
    def ranks(self) -> Ranks:
        return "truthy" if self.truthy else "not deprecated"


def matching(catalog: Catalog, conditions: Conditions) -> Iterator[Ids]:
    """Yields the ids that meet the conditions, in ascending pieces. A mistake is raised at once, by this call."""
    if conditions.are_empty:
        raise UserError("this needs a condition: a class, a property, a value, a sitelink, a list of ids or a set.")
    required = [_subjects(catalog, conditions, *test) for test in _statement_tests(catalog, conditions)]
    if conditions.sitelinks is not None:
        sites = catalog.known_keys("site", conditions.sitelinks)
        required.append(_ids_in(catalog, catalog.parts(catalog.datasets("links", conditions.set), sites), conditions))
    if not required and conditions.ids is not None:
        present = without(conditions.ids, catalog.absent(conditions.ids, conditions.set))
        required.append(iter([pl.DataFrame({"id": present})]))
    if not required:
        required.append(_ids_in(catalog, catalog.parts(catalog.datasets("entities", conditions.set)), conditions))

    numbered = dict(enumerate(required))
    if conditions.not_instance_of is not None:
        classes = _classes(catalog, conditions, conditions.not_instance_of)
        numbered[_EXCLUDED] = _subjects(catalog, conditions, INSTANCE_OF, classes)
    return _in_all(numbered, len(required))


def _in_all(numbered: Mapping[int, Iterable[pl.DataFrame]], required: int) -> Iterator[Ids]:
    """Yields the ids that every required condition gives, and that are not excluded."""
    tagged = (rows.with_columns(number=pl.lit(number, pl.Int32)) for number, some in numbered.items() for rows in some)
    for rows in sorted_by_id(tagged):
        met = rows.group_by("id", maintain_order=True).agg(count=pl.n_unique("number"), least=pl.min("number"))
        yield string_array(met.filter(pl.col("count") == required, pl.col("least") != _EXCLUDED)["id"])


def _ids_in(catalog: Catalog, parts: Sequence[PartRef], conditions: Conditions) -> Iterator[pl.DataFrame]:
    def read(file: PartFile, group: RowGroup, listed: Ids | None) -> pl.DataFrame:
        ids = file.read(group, ["id"]).column(0)
        return pl.DataFrame({"id": ids if listed is None else ids.filter(among(ids, listed))})

    yield from catalog.map_row_groups(parts, conditions.ids, read)


def _subjects(
    catalog: Catalog, conditions: Conditions, property_: str | None, values: Values | None
) -> Iterator[pl.DataFrame]:
    """Yields the ids that have a statement of the property with one of the values. None stands for any."""
    datasets = statement_datasets(catalog, conditions.set, conditions.ids)
    search = Search(properties=None if property_ is None else [property_], ids=conditions.ids, ranks=conditions.ranks)
    if values is None:
        return statements(catalog, datasets, search, ["id"], pl.DataFrame.unique)
    return statements(catalog, datasets, values.narrow(search), values.columns, values.subjects)


def _statement_tests(catalog: Catalog, conditions: Conditions) -> Iterator[tuple[str | None, Values | None]]:
    """Yields a property and its values for each condition that asks for a statement."""
    for typed_name, typed_values in conditions.properties.items():
        name = parse_property(typed_name)
        require_known(catalog, [name])
        yield name, None if typed_values is None else parse_values(catalog, name, typed_values)
    if conditions.points_to is not None:
        targets = catalog.resolve(conditions.points_to)
        require_known(catalog, targets)
        yield None, Values(ENTITY, id_set(targets))
    if conditions.instance_of is not None:
        yield INSTANCE_OF, _classes(catalog, conditions, conditions.instance_of)


def require_known(catalog: Catalog, ids: Iterable[str]) -> None:
    """Refuses an id that is neither an entity of the release nor used in its statements.

    A release of an excerpt, or of one set, uses classes and properties that are not among its entities.
    """
    datasets = all_statement_datasets(catalog) or statement_datasets(catalog, None)
    unknown = id_set(ids)
    if catalog.has("entities", None):
        unknown = catalog.absent(unknown, None)
    as_property = [Search(properties=[id_], ranks="any") for id_ in unknown.to_pylist() if id_.startswith("P")]
    as_value = Search(values=unknown, ranks="any")
    uses = chain(  # The cheapest searches come first, and the others are not started if those find every id.
        *(islice(statements(catalog, datasets, search, ["property"]), 1) for search in as_property),
        statements(catalog, datasets, replace(as_value, properties=[INSTANCE_OF, SUBCLASS_OF]), ["value"]),
        statements(catalog, datasets, as_value, ["value"]),
    )
    while len(unknown):
        if (some := next(uses, None)) is None:
            raise catalog.unknown_ids(unknown.to_pylist(), None)
        unknown = without(unknown, id_set(some.to_series()))


def _classes(catalog: Catalog, conditions: Conditions, typed: Sequence[str]) -> Values:
    classes = catalog.resolve(typed)
    require_known(catalog, classes)
    ids = _with_subclasses(catalog, classes, conditions.ranks) if conditions.subclasses else id_set(classes)
    return Values(ENTITY, ids)


def _with_subclasses(catalog: Catalog, classes: Sequence[str], ranks: Ranks) -> Ids:
    """Adds the subclasses at any depth. Both sets are read: the classes of scholarly works are in the main set."""
    datasets = available_statement_datasets(catalog)
    if all(dataset.set != "main" for dataset in datasets):
        raise UserError(
            f"{catalog.location} lacks the statements of the main set, which say what is a subclass of what. "
            "Name every class, and turn subclasses off."
        )
    search, columns = Search(properties=[SUBCLASS_OF], value_types=[ENTITY], ranks=ranks), ["id", "value"]
    edges = pl.concat([no_statements(catalog, columns), *statements(catalog, datasets, search, columns)], rechunk=True)

    levels = [pl.Series(classes, dtype=pl.String)]
    while len(levels[-1]):
        # Each edge is used only once, so a cycle ends.
        leads_there = edges["value"].is_in(levels[-1].implode())
        levels.append(edges["id"].filter(leads_there))
        edges = edges.filter(~leads_there)
    return id_set(pl.concat(levels))
