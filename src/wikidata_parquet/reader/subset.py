"""The ids of the entities that meet some conditions, in order.

An entity's statements never span two row groups, so each row group is judged on its own and then forgotten.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.reader.catalog import Catalog
from wikidata_parquet.reader.id_lists import parse_ids
from wikidata_parquet.reader.id_sets import Ids, id_set, intersection, merged, string_array, union, without
from wikidata_parquet.reader.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.value_types import ENTITY
from wikidata_parquet.reader.values import Values, parse_values

INSTANCE_OF, SUBCLASS_OF = "P31", "P279"


@dataclass(frozen=True)
class Conditions:
    """All must hold. Within one, any of the values will do."""

    instance_of: Sequence[str] | None = None
    subclasses: bool = True
    properties: Mapping[str, Sequence[str] | None] = field(default_factory=dict)  # None for any value
    sitelinks: Sequence[str] | None = None
    ids: Ids | None = None
    set: str | None = None


class _Test(NamedTuple):
    """For a statement of one property."""

    property: str
    values: Values | None  # None for any value


def matching(catalog: Catalog, conditions: Conditions) -> Iterator[Ids]:
    """Mistakes are raised by this call, before the first piece is asked for."""
    if conditions == Conditions(subclasses=conditions.subclasses):
        raise UserError("a subset needs a condition: a class, a property, a sitelink, a list of ids or a set.")
    candidates = _candidates(catalog, conditions)
    tests = _tests(catalog, conditions)
    if not tests and candidates is not None:
        return iter([candidates])
    datasets = catalog.datasets("claims" if tests else "entities", conditions.set)
    bar = progress("Choosing entities", _rows(catalog.parts(datasets)), "rows")

    def of_dataset(dataset: Dataset) -> Iterator[Ids]:
        for rows, ids in catalog.map_row_groups(catalog.parts([dataset]), candidates, partial(_judge, tests)):
            bar.update(rows)
            yield ids

    return merged(map(of_dataset, datasets))


def _rows(parts: Sequence[PartRef]) -> int:
    return sum(ref.part.rows for ref in parts)


def _candidates(catalog: Catalog, conditions: Conditions) -> Ids | None:
    ids = conditions.ids
    if conditions.sitelinks is None:
        return None if ids is None else without(ids, catalog.absent(ids, conditions.set))
    datasets = catalog.datasets("links", conditions.set)
    parts = catalog.parts(datasets, catalog.known_keys("site", conditions.sitelinks))
    return union(ids for _, ids in catalog.map_row_groups(parts, ids, partial(_judge, [])))


def _tests(catalog: Catalog, conditions: Conditions) -> list[_Test]:
    properties = parse_ids(conditions.properties)
    for name in properties:
        if not name.startswith("P"):
            raise UserError(f"{name} is no property such as P31.")
    classes = parse_ids(conditions.instance_of or ())
    if properties or classes:
        catalog.datasets("claims", conditions.set)
        _require_known(catalog, id_set([*classes, *properties]))
    tests = [
        _Test(name, None if typed is None else parse_values(catalog, name, typed))
        for name, typed in zip(properties, conditions.properties.values(), strict=True)
    ]
    if conditions.instance_of is not None:
        wanted = _with_subclasses(catalog, classes) if conditions.subclasses else id_set(classes)
        tests.append(_Test(INSTANCE_OF, Values(ENTITY, wanted)))
    return tests


def _held_claims(catalog: Catalog) -> list[PartRef]:
    return catalog.parts(dataset for dataset in catalog.manifests if dataset.table == "claims")


def _require_known(catalog: Catalog, ids: Ids) -> None:
    """A release of an excerpt or of one set uses classes and properties that are not among its entities."""
    unknown = catalog.absent(ids, None) if catalog.has("entities", None) else ids

    def used(file: PartFile, group: RowGroup, _: None) -> Ids:
        columns = map(decoded, file.read(group, ["property", "value"]).columns)
        return union(column.filter(pc.is_in(column, ids)) for column in columns)

    uses = catalog.map_row_groups(_held_claims(catalog), None, used)
    while len(unknown):
        if (some := next(uses, None)) is None:
            raise catalog.unknown_ids(unknown.to_pylist(), None)
        unknown = without(unknown, some)


def _with_subclasses(catalog: Catalog, classes: Sequence[str]) -> Ids:
    """From both sets, whichever was chosen: the classes of scholarly works are in the main set."""
    if Dataset("main", "claims") not in catalog.manifests:
        raise UserError(
            f"{catalog.location} lacks the statements of the main set, which say what is a subclass of what. "
            "Name every class, and turn subclasses off."
        )
    parts = _held_claims(catalog)
    bar = progress("Finding subclasses", _rows(parts), "rows")
    pieces = [pl.DataFrame(schema={"id": pl.String, "value": pl.String})]
    for rows, some in catalog.map_row_groups(parts, None, _subclass_edges):
        bar.update(rows)
        pieces += some
    edges = pl.concat(pieces, rechunk=True)

    levels = [pl.Series(classes, dtype=pl.String)]
    while len(levels[-1]):
        # An edge is used once, so a cycle ends.
        leads_there = edges["value"].is_in(levels[-1].implode())
        levels.append(edges["id"].filter(leads_there))
        edges = edges.filter(~leads_there)
    return id_set(pl.concat(levels))


def _subclass_edges(file: PartFile, group: RowGroup, _: None) -> tuple[int, list[pl.DataFrame]]:
    if not _is(file.read(group, ["property"]).column(0), [SUBCLASS_OF]).true_count:
        return group.rows, []
    statements = _standing(file, group, [SUBCLASS_OF])
    edges = statements.filter(_is(statements["value_type"], [ENTITY])).select(["id", "value"])
    return group.rows, [pl.DataFrame(edges)]


def _judge(tests: Sequence[_Test], file: PartFile, group: RowGroup, candidates: Ids | None) -> tuple[int, Ids]:
    if tests:
        has_dates = any(test.values and test.values.dates for test in tests)
        statements = _standing(file, group, [test.property for test in tests], has_dates)
        passing = [_passing(statements, test) for test in tests]
    else:
        passing = [union([file.read(group, ["id"]).column(0)])]
    return group.rows, reduce(intersection, passing if candidates is None else [*passing, candidates])


def _standing(file: PartFile, group: RowGroup, properties: Collection[str], with_time: bool = False) -> pa.RecordBatch:
    """The statements of these properties that are not deprecated."""
    rows = file.read(group, ["id", "property", "value", "value_type", *(["time"] if with_time else []), "rank"])
    return rows.filter(pc.and_not(_is(rows["property"], properties), _is(rows["rank"], ["deprecated"])))


def _passing(statements: pa.RecordBatch, test: _Test) -> Ids:
    rows = statements.filter(_is(statements["property"], [test.property]))
    return union([rows["id"]]) if test.values is None else test.values.subjects(rows)


def _is(column: pa.Array, values: Collection[str]) -> pa.BooleanArray:
    return pc.is_in(column, string_array(values))
