"""The sets and tables of a release. Arrow is not imported here, so that light jobs start fast."""

import re
from typing import Literal, NamedTuple, get_args

SetName = Literal["main", "scholarly"]
TableName = Literal["labels", "descriptions", "aliases", "links", "entities", "claims", "claims_labels"]

SETS: tuple[SetName, ...] = get_args(SetName)
TABLES: tuple[TableName, ...] = get_args(TableName)

# Never published: the ids of a set's entities, to find doubles, and those that its snaks mention, for claims_labels.
IDS = "ids"
MENTIONS = "mentions"

# The column that splits a table into folders. Every other table has the one key ALL.
KEY_COLUMNS = {
    "labels": "language",
    "descriptions": "language",
    "aliases": "language",
    "claims_labels": "language",
    "links": "site",
}
ALL = "all"

# The tables that spread an entity's own rows over keys. The key index lists those.
INDEXED: tuple[TableName, ...] = ("labels", "descriptions", "aliases", "links")

# Keys become folder names, also on file systems that ignore case.
SAFE_KEY = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Dataset(NamedTuple):
    """One table of one set."""

    set: str
    table: str

    def __str__(self) -> str:
        return f"{self.set}-{self.table}"

    def repo(self, prefix: str) -> str:
        return f"{prefix}-scholar-{self.table}" if self.set == "scholarly" else f"{prefix}-{self.table}"
