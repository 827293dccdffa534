"""Turns the redirects that have won into rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wikidata_parquet.format.ids import Ordinals, entity_ids, is_of_lexeme
from wikidata_parquet.sorting.id_files import contains
from wikidata_parquet.sorting.runs import ROW_GROUP_ROWS


class Redirects:
    def __init__(self, found: list[tuple[Ordinals, Ordinals]], with_lexemes: bool) -> None:
        """`found` are sorted ids with their direct targets."""
        ids, targets = map(np.concatenate, zip(*found, strict=True))
        is_kept = with_lexemes | ~is_of_lexeme(ids)
        self._ids, self._targets = ids[is_kept], targets[is_kept]

    def rows(self) -> Iterator[pa.RecordBatch]:
        ids, ends = follow_chains(self._ids, self._targets)
        for start in range(0, len(ids), ROW_GROUP_ROWS):
            some = slice(start, start + ROW_GROUP_ROWS)
            yield pa.record_batch({"id": ids[some], "target": entity_ids(ends[some])})

    def first_hops(self) -> dict[str, str]:
        """Returns the direct target of each id whose target is a redirect too."""
        is_chain = contains(self._ids, self._targets)
        ids, targets = (entity_ids(some[is_chain]).to_pylist() for some in (self._ids, self._targets))
        return dict(zip(ids, targets, strict=True))


def follow_chains(ids: Ordinals, targets: Ordinals) -> tuple[Ordinals, Ordinals]:
    """Returns the sorted `ids` with the ends of their chains. Those that lead into a cycle are left out."""
    targets = targets.copy()
    unfinished = np.flatnonzero(contains(ids, targets))
    for _ in range(len(ids).bit_length()):  # each round doubles the steps that have been taken
        targets[unfinished] = targets[ids.searchsorted(targets[unfinished])]
        unfinished = unfinished[contains(ids, targets[unfinished])]
    return np.delete(ids, unfinished), np.delete(targets, unfinished)
