"""The conditions that commands take, and the checks that they name something."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import LEXEME_CLAIMS
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, among, id_set, without
from wikidata_parquet.reader.access.statements import (
    Search,
    all_statement_datasets,
    available_statement_datasets,
    statement_datasets,
    statements,
)

INSTANCE_OF, SUBCLASS_OF = "P31", "P279"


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

    def among(self, ids: Ids) -> "Conditions":
        """Returns these conditions, and that an entity is one of the ids."""
        return replace(self, ids=ids if self.ids is None else ids.filter(among(ids, self.ids)))


def require_known(catalog: Catalog, ids: Iterable[str]) -> None:
    """Refuses an id that is neither an entity of the release nor used in its statements.

    A release of an excerpt, or of one set, uses classes and properties that are not among its entities.
    """
    datasets = all_statement_datasets(catalog) or statement_datasets(catalog, None)
    outside = {id_ for edge in catalog.outside_classes for id_ in edge[:2]}
    unknown = id_set(set(ids) - outside)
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


def require_use_by_items(catalog: Catalog, property_: str) -> None:
    """Refuses a property that only lexemes have. No entity would be chosen, which would look like an answer."""
    of_lexemes = [dataset for dataset in catalog.manifests if dataset.table == LEXEME_CLAIMS.name]
    search = Search(properties=[property_], ranks="any")

    def is_used(datasets: list[Dataset]) -> bool:
        return next(statements(catalog, datasets, search, ["property"]), None) is not None

    if of_lexemes and not is_used(available_statement_datasets(catalog)) and is_used(of_lexemes):
        raise UserError(
            f"only lexemes, forms or senses have {property_}, and conditions choose among those only with --ids. "
            f"Ask `sql` instead: SELECT DISTINCT id FROM lexeme_claims WHERE property = '{property_}'"
        )
