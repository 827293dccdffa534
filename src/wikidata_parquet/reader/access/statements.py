"""Searches the main values of statements: in `triples` where a release has it, and otherwise in `claims`.

The two tables have the same columns for this. Only `triples` is sorted so that most row groups can be skipped.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.format.tables import CLAIMS, LEXEME_CLAIMS
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import ANY_TEXT, LAST_TEXT, Ids, among, between, of_kind, string_array
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded, parts_with
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.threads import map_ahead

ENTITY = "wikibase-entityid"

Ranks = Literal["any", "not deprecated", "truthy"]
_Place = tuple[PartRef, RowGroup]


@dataclass(frozen=True, kw_only=True)
class Search:
    """Says which statements are wanted. A field that is None does not narrow the search."""

    properties: Collection[str] | None = None
    values: Ids | None = None
    value_types: Collection[str] | None = None
    ids: Ids | None = None
    ranks: Ranks = "not deprecated"
    # These two only save reading. Rows that they would rule out can still be in the result.
    may_be_between: Callable[[str, str], bool] | None = None  # whether a wanted value can lie between two values
    unwanted_properties: Collection[str] = ()

    def may_match(self, properties: tuple[str, str], values: tuple[str, str]) -> bool:
        """Tells whether a wanted statement can be among rows with these least and greatest properties and values."""
        low, high = properties
        if self.properties is not None and not any(low <= name <= high for name in self.properties):
            return False
        if low == high and low in self.unwanted_properties:
            return False
        if self.values is not None and not len(between(self.values, *values)):
            return False
        return self.may_be_between is None or self.may_be_between(*values)


def statement_datasets(catalog: Catalog, chosen_set: str | None, ids: Ids | None = None) -> list[Dataset]:
    """Returns the dataset to search for each set. It is an error if a set has no statements.

    The statements of lexemes come along only if `ids` has a lexeme, form or sense.
    """
    names = catalog.sets(chosen_set)
    datasets = [catalog.datasets("triples" if catalog.has("triples", name) else "claims", name)[0] for name in names]
    if ids is not None and len(of_kind(ids, LEXEME)) and catalog.selection.has(LEXEME) and "main" in names:
        datasets += catalog.datasets(LEXEME_CLAIMS.name, chosen_set)
    return datasets


def all_statement_datasets(catalog: Catalog) -> list[Dataset]:
    """Like `available_statement_datasets`, and then the statements of lexemes, if they are there."""
    of_lexemes = [dataset for dataset in catalog.manifests if dataset.table == LEXEME_CLAIMS.name]
    return available_statement_datasets(catalog) + of_lexemes


def available_statement_datasets(catalog: Catalog) -> list[Dataset]:
    """Like `statement_datasets` for both sets, but leaves out a set whose statements are not there."""
    names = [name for name in catalog.sets(None) if catalog.has("triples", name) or catalog.has("claims", name)]
    return [dataset for name in names for dataset in statement_datasets(catalog, name)]


def qualifier_datasets(catalog: Catalog, of_statements: Sequence[Dataset]) -> list[Dataset]:
    """Returns where the qualifiers of some datasets of statements are. A set that has them nowhere is left out."""
    found = []
    for dataset in of_statements:
        places = [dataset.table] if dataset.table == LEXEME_CLAIMS.name else ["qualifiers", "claims"]
        found += [one for table in places if (one := Dataset(dataset.set, table)) in catalog.manifests][:1]
    return found


def cheapest_dataset(catalog: Catalog, dataset: Dataset, search: Search) -> Dataset:
    """For a few ids, `claims` has fewer row groups to read than `triples`."""
    has_choice = dataset.table == "triples" and catalog.has("claims", dataset.set)
    if has_choice and search.ids is not None and len(search.ids) < len(_places(catalog, dataset, search)):
        return Dataset(dataset.set, "claims")
    return dataset


def statements(
    catalog: Catalog,
    datasets: Sequence[Dataset],
    search: Search,
    columns: Sequence[str],
    then: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
) -> Iterator[pl.DataFrame]:
    """Yields these columns of the wanted statements, in frames that are not empty and in no particular order.

    `then` is applied to each frame in the thread that has read it.
    """
    cheapest = (cheapest_dataset(catalog, dataset, search) for dataset in datasets)
    places = [place for dataset in cheapest for place in _places(catalog, dataset, search)]

    def read(place: _Place) -> pl.DataFrame | None:
        rows = _read(place, search, columns)
        return then(pl.DataFrame(rows)) if len(rows) else None

    for rows in progress("Reading statements", len(places), "row groups", map_ahead(read, places, catalog.threads)):
        if rows is not None and len(rows):
            yield rows


def _places(catalog: Catalog, dataset: Dataset, search: Search) -> list[_Place]:
    def has_ids(low: str, high: str) -> bool:
        return search.ids is None or len(between(search.ids, low, high)) > 0

    def of_part(ref: PartRef) -> list[_Place]:
        return [
            (ref, group)
            for group in PartFile(ref).row_groups()
            if has_ids(group.low, group.high)
            and search.may_match(group.bounds.get("property", ANY_TEXT), group.bounds.get("value", ANY_TEXT))
        ]

    parts = [ref for ref in parts_with(catalog.parts([dataset]), search.ids) if _part_may_match(ref.part, search)]
    return list(chain.from_iterable(map_ahead(of_part, parts, catalog.threads)))


def _part_may_match(part: Part, search: Search) -> bool:
    if not part.first or not part.last:
        return True
    first, last = ([LAST_TEXT if text is None else text for text in row] for row in (part.first, part.last))
    if first[0] == last[0]:
        return search.may_match((first[0], last[0]), (first[1], last[1]))
    if search.properties is None or any(first[0] < name < last[0] for name in search.properties):
        return True
    in_first = search.may_match((first[0], first[0]), (first[1], LAST_TEXT))
    return in_first or search.may_match((last[0], last[0]), ("", last[1]))


def _read(place: _Place, search: Search, columns: Sequence[str]) -> pa.RecordBatch:
    ref, group = place
    repetitive = {"property": search.properties, "value_type": search.value_types}
    allowed = {name: string_array(some) for name, some in repetitive.items() if some is not None}
    sorted_sets = {name: some for name, some in (("value", search.values), ("id", search.ids)) if some is not None}
    rank_column = {"any": None, "not deprecated": "rank", "truthy": "truthy"}[search.ranks]
    needed = {*columns, *allowed, *sorted_sets, rank_column}

    rows = PartFile(ref).read(group, [name for name in CLAIMS.column_names if name in needed])
    for name, some in allowed.items():
        rows = rows.filter(pc.is_in(rows[name], some))
    for name, some in sorted_sets.items():
        rows = rows.filter(among(decoded(rows[name]), some))
    if search.ranks == "truthy":
        rows = rows.filter(rows["truthy"])
    elif search.ranks == "not deprecated":
        rows = rows.filter(pc.invert(pc.is_in(rows["rank"], string_array(["deprecated"]))))
    return pa.RecordBatch.from_arrays([decoded(rows[name]) for name in columns], list(columns))
