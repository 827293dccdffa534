"""Picks the winner of each id that occurs more than once: in the source, in removals, or in the base.

Each batch of distinct ids has a number, which its rows carry in the column `batch` until they are sorted. So an id and
that number name one occurrence.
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

Occurrences: TypeAlias = NDArray[Any]  # with the fields of OCCURRENCE

# `state` is the number of an entity's set, GONE, or the ordinal of a redirect's target. `digest` sums an entity's rows.
OCCURRENCE = np.dtype([("id", "<i8"), ("revision", "<i8"), ("batch", "<i8"), ("state", "<i8"), ("digest", "<u8")])
GONE = len(SETS)
# The state of a record that is no occurrence. Its revision is the one before a day's edits of the entity.
PARENT = -1

# For an id of which some rows must be withheld: the occurrence that is published.
WINNER = np.dtype([("id", "<i8"), ("batch", "<i8")])
# Two numbers that no batch has: that of a base's rows, and the winner of an id whose duplicates cannot be ranked.
IN_BASE, UNRANKED = -1, -2


def first_batch_number(chunk: int) -> int:
    return chunk << 32


def chunk_of_batch(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """The base comes before the first chunk."""
    return numbers >> 32


def new_occurrences(ids: Ordinals, revisions: Ordinals | int, number: int, states: Ordinals | int) -> Occurrences:
    """Returns occurrences whose digests are still zero, in the order of their ids."""
    occurrences = np.zeros(len(ids), OCCURRENCE)
    occurrences["id"], occurrences["revision"] = ids, revisions
    occurrences["batch"], occurrences["state"] = number, states
    return in_id_order([occurrences])


def revision_numbers(revisions: pa.Array) -> Ordinals:
    """Returns the `lastrevid` of some entities, so that none can be taken for a special revision."""
    return np.asarray(revisions.fill_null(UNKNOWN)).clip(UNKNOWN, DELETED - 2)


def add_to_digests(occurrences: Occurrences, ids: Ordinals, hashes: NDArray[np.uint64]) -> None:
    """Adds the hashes of some rows, which have these ids, to the occurrences of their entities in one batch."""
    starts = np.flatnonzero(np.diff(ids, prepend=0))
    places = occurrences["id"].searchsorted(owners(ids[starts]))
    np.add.at(occurrences["digest"], places, np.add.reduceat(hashes, starts))


class OccurrenceWriter:
    """Writes a chunk's occurrences in sorted files of bounded size."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[Occurrences] = []
        self._count = 0
        self._files: list[FileDigest] = []

    def add(self, occurrences: Occurrences) -> None:
        self._waiting.append(occurrences)
        self._count += len(occurrences)
        if self._count >= id_files.WINDOW:
            self.flush()

    def flush(self) -> list[FileDigest]:
        """Returns all the files so far."""
        if self._count:
            name = f"occurrences-{len(self._files)}.ids"
            self._files.append(write_ids(self._folder, name, [in_id_order(self._waiting)]))
        self._waiting, self._count = [], 0
        return self._files


class Ranking(NamedTuple):
    winners: Occurrences  # one for each id whose occurrences can be ranked
    losers: Occurrences  # the other occurrences of those ids
    unranked: Occurrences


def rank_occurrences(occurrences: Occurrences) -> Ranking:
    """Ranks occurrences that are in the order of their ids. Of those that are WEAKEST, the last one read wins."""
    is_repeat = occurrences["id"][1:] == occurrences["id"][:-1]
    if not is_repeat.any():
        return Ranking(occurrences, occurrences[:0], occurrences[:0])
    has_rival = np.append(is_repeat, False) | np.append(False, is_repeat)
    rivals = occurrences[has_rival]
    is_new = rivals["batch"] != IN_BASE
    # A line of unknown revision beats the base, but cannot be ranked against the source's other lines.
    is_unknown = is_new & (rivals["revision"] == UNKNOWN)
    ranks = np.where(is_unknown, DELETED - 1, rivals["revision"])
    order = np.lexsort((rivals["batch"], ranks, rivals["id"]))
    rivals, ranks, is_new, is_unknown = rivals[order], ranks[order], is_new[order], is_unknown[order]

    lasts = np.flatnonzero(np.diff(rivals["id"], append=0))
    best = np.repeat(lasts, np.diff(lasts, prepend=-1))
    is_tied = is_new & (ranks > WEAKEST) & ((ranks == ranks[best]) | is_unknown[best])
    differs = (rivals["digest"] != rivals["digest"][best]) | (rivals["state"] != rivals["state"][best])
    is_unranked = np.isin(best, best[is_tied & differs])
    is_winner = best == np.arange(len(rivals))
    winners = in_id_order([occurrences[~has_rival], rivals[is_winner & ~is_unranked]])
    return Ranking(winners, rivals[~is_winner & ~is_unranked], rivals[is_unranked])
