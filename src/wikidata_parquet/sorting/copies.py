"""An id can have several copies: lines of the source, removals, and what the base has. This module picks the winner.

Each batch of distinct ids has a number, which its rows carry in the column `copy` until they are sorted. So an id and
that number name one copy.
"""

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.ids import Ordinals, owners
from wikidata_parquet.sorting import id_files
from wikidata_parquet.sorting.id_files import in_id_order, write_ids
from wikidata_parquet.wikibase.removals import DELETED, UNKNOWN, WEAKEST

Copies: TypeAlias = NDArray[Any]  # with the fields of COPY

# `state` is the number of an entity's set, GONE, or the ordinal of a redirect's target. `digest` sums an entity's rows.
COPY = np.dtype([("id", "<i8"), ("revision", "<i8"), ("copy", "<i8"), ("state", "<i8"), ("digest", "<u8")])
GONE = len(SETS)
# The state of a record that is no copy. Its revision is the one before a day's edits of the entity.
PARENT = -1

# For an id of which some rows must be withheld: the copy that is published.
VERDICT = np.dtype([("id", "<i8"), ("copy", "<i8")])
# Two numbers that no batch has: that of the copies in a base's parts, and the verdict on copies that cannot be ranked.
IN_BASE, UNRANKED = -1, -2


def first_copy_number(chunk: int) -> int:
    return chunk << 32


def chunk_of_copy(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """The base comes before the first chunk."""
    return numbers >> 32


def new_copies(ids: Ordinals, revisions: Ordinals | int, number: int, states: Ordinals | int) -> Copies:
    """Returns copies whose digests are still zero, in the order of their ids."""
    copies = np.zeros(len(ids), COPY)
    copies["id"], copies["revision"], copies["copy"], copies["state"] = ids, revisions, number, states
    return in_id_order([copies])


def revision_numbers(revisions: pa.Array) -> Ordinals:
    """Returns the `lastrevid` of some entities, so that none can be taken for a special revision."""
    return np.asarray(revisions.fill_null(UNKNOWN)).clip(UNKNOWN, DELETED - 2)


def add_to_digests(copies: Copies, ids: Ordinals, hashes: NDArray[np.uint64]) -> None:
    """Adds the hashes of some rows, which have these ids, to the copies of their entities in one batch."""
    starts = np.flatnonzero(np.diff(ids, prepend=0))
    np.add.at(copies["digest"], copies["id"].searchsorted(owners(ids[starts])), np.add.reduceat(hashes, starts))


class CopyWriter:
    """Writes a chunk's copies in sorted files of bounded size."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[Copies] = []
        self._count = 0
        self._files: list[FileDigest] = []

    def add(self, copies: Copies) -> None:
        self._waiting.append(copies)
        self._count += len(copies)
        if self._count >= id_files.WINDOW:
            self.flush()

    def flush(self) -> list[FileDigest]:
        """Returns all the files so far."""
        if self._count:
            self._files.append(write_ids(self._folder, f"copies-{len(self._files)}.ids", [in_id_order(self._waiting)]))
        self._waiting, self._count = [], 0
        return self._files


class Ranking(NamedTuple):
    winners: Copies  # one for each id whose copies can be ranked
    losers: Copies  # the other copies of those ids
    unranked: Copies


def rank_copies(copies: Copies) -> Ranking:
    """Ranks copies that are in the order of their ids. Of those that are WEAKEST, the last one read wins."""
    is_repeat = copies["id"][1:] == copies["id"][:-1]
    if not is_repeat.any():
        return Ranking(copies, copies[:0], copies[:0])
    has_rival = np.append(is_repeat, False) | np.append(False, is_repeat)
    rivals = copies[has_rival]
    is_new = rivals["copy"] != IN_BASE
    # A source's copy of unknown revision beats the base's, but cannot be ranked against the source's other copies.
    is_unknown = is_new & (rivals["revision"] == UNKNOWN)
    ranks = np.where(is_unknown, DELETED - 1, rivals["revision"])
    order = np.lexsort((rivals["copy"], ranks, rivals["id"]))
    rivals, ranks, is_new, is_unknown = rivals[order], ranks[order], is_new[order], is_unknown[order]

    lasts = np.flatnonzero(np.diff(rivals["id"], append=0))
    best = np.repeat(lasts, np.diff(lasts, prepend=-1))
    is_tied = is_new & (ranks > WEAKEST) & ((ranks == ranks[best]) | is_unknown[best])
    differs = (rivals["digest"] != rivals["digest"][best]) | (rivals["state"] != rivals["state"][best])
    is_unranked = np.isin(best, best[is_tied & differs])
    is_winner = best == np.arange(len(rivals))
    winners = in_id_order([copies[~has_rival], rivals[is_winner & ~is_unranked]])
    return Ranking(winners, rivals[~is_winner & ~is_unranked], rivals[is_unranked])
