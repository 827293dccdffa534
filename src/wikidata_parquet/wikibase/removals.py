"""Ids whose entity has been deleted, or merged into another."""

from dataclasses import dataclass

import pyarrow as pa

from wikidata_parquet.wikibase.line_kinds import Removal

# Special revisions: DELETED beats all others, and WEAKEST loses to every entity, even to one whose revision is UNKNOWN.
# STALE is that of an entity which has since been merged or deleted, and loses even to WEAKEST.
DELETED = 2**63 - 1
UNKNOWN = -1
WEAKEST = -2
STALE = -3


@dataclass(frozen=True, kw_only=True)
class Removals:
    """Ids that have no entity as of some revision, because they were deleted or became redirects."""

    ids: pa.Array  # string
    revisions: pa.Array  # int64; null where it is unknown
    targets: pa.Array  # string; null for an id that was deleted

    @classmethod
    def of(cls, removals: list[Removal]) -> "Removals":
        ids, revisions, targets = zip(*removals, strict=True)
        return cls(ids=pa.array(ids), revisions=pa.array(revisions, pa.int64()), targets=pa.array(targets, pa.string()))

    def __len__(self) -> int:
        return len(self.ids)
