"""A release has two sets of entities, and each set has its own tables. One table of one set is a dataset."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.kinds import Kind
from wikidata_parquet.format.tables import TABLES

SetName = Literal["main", "scholarly"]

SETS: tuple[SetName, ...] = ("main", "scholarly")
SET_MEANINGS = {
    "main": "This is the main set: every entity that is not a scholarly work.",
    "scholarly": "This is the scholarly set: articles, theses and the like, by their `instance of` (P31).",
}

# The one key of a table that is not partitioned by language or site.
ALL = "all"
# Keys become folder names, also on file systems that ignore case.
SAFE_KEY = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")

# What `tables: all` meant when each release format began. A table that is declared later is in no earlier release.
_FIRST_TABLES = {1: {"labels", "descriptions", "aliases", "links", "entities", "claims", "claims_labels"}}
_FIRST_TABLES[2] = {*_FIRST_TABLES[1], "triples"}


class Dataset(NamedTuple):
    set: str
    table: str

    def __str__(self) -> str:
        return f"{self.set}-{self.table}"

    @property
    def declaration(self) -> Table:
        return TABLES[self.table]

    @property
    def root(self) -> "Dataset":
        return Dataset(self.set, self.declaration.root.name)

    @property
    def roots(self) -> list["Dataset"]:
        return [Dataset(self.set, table.name) for table in self.declaration.roots]

    def repo(self, prefix: str) -> str:
        """Returns the name of the dataset's folder, or of its repo on the Hub."""
        return f"{prefix}-scholar-{self.table}" if self.set == "scholarly" else f"{prefix}-{self.table}"


class Selection(Struct, frozen=True):
    """What a release holds. None stands for all languages, or all sites."""

    sets: tuple[SetName, ...] = SETS
    tables: tuple[str, ...] = field(
        default_factory=lambda: tuple(one.name for one in TABLES.values() if not one.optional)
    )
    languages: tuple[str, ...] | None = None
    sites: tuple[str, ...] | None = None

    @property
    def datasets(self) -> list[Dataset]:
        """A release of a later version may have tables that are not declared here. Those are passed over."""
        declared = [TABLES[name] for name in self.tables if name in TABLES]
        return [Dataset(name, table.name) for table in declared for name in self.sets if name in table.sets]

    @property
    def empty_index_columns(self) -> set[str]:
        """The key index leaves out tables that are not published, and those whose few chosen keys are quick to try."""
        left_out = (table for table in TABLES.values() if table.name not in self.tables or self.keys(table.key))
        return {table.key_index for table in left_out if table.key_index}

    def has(self, kind: Kind) -> bool:
        """Returns whether it holds anything of a kind of entity."""
        return any(dataset.declaration.kind is kind for dataset in self.datasets)

    def had_all_tables(self, format_version: int) -> bool:
        """Returns whether it has every table that a version which writes this format builds by default."""
        return _FIRST_TABLES[format_version] <= set(self.tables)

    def with_tables(self, names: Collection[str]) -> "Selection":
        return replace(self, tables=tuple(name for name in TABLES if name in self.tables or name in names))

    def without(self, kind: Kind) -> "Selection":
        return replace(self, tables=tuple(name for name in self.tables if TABLES[name].kind is not kind))

    def keys(self, column: str | None) -> tuple[str, ...] | None:
        """Returns the chosen values of the column `language` or `site`."""
        return {"language": self.languages, "site": self.sites, None: None}[column]


def all_datasets() -> list[Dataset]:
    """Returns every dataset that a release can have, the optional ones too."""
    return Selection(tables=tuple(TABLES)).datasets
