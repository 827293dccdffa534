"""Finds the entities in a file that have been merged or deleted since it was saved. They must not come back."""

import numpy as np

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.steps.base_occurrences import BaseOccurrences
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.deduplication.occurrences import GONE, IN_BASE, Occurrences, new_occurrences
from wikidata_parquet.errors import first_ten
from wikidata_parquet.format.ids import PER_LETTER, entity_ids, id_numbers
from wikidata_parquet.format.kinds import LEXEME_LETTER
from wikidata_parquet.sorting.id_files import IdCollector, contains, distinct, in_id_order
from wikidata_parquet.wikibase.removals import STALE, UNKNOWN, WEAKEST


class StaleLines:
    """A line is stale if the base knows of a later revision than the line's, and has no such entity."""

    def __init__(self, build: Build, of_base: BaseOccurrences) -> None:
        base = build.base.manifest
        assert base
        last_revision = base.update.last_revision if base.update else None
        self._known_revision = last_revision or of_base.highest_revision
        # Only a base that has taken daily changes is known to have every entity. Ids above its highest are made up.
        self._highest_numbers = np.zeros(ord("Z") + 1, np.int64)
        if last_revision and not base.counts.quarantined:
            for letter, number in of_base.highest_numbers.items():
                self._highest_numbers[letter] = number
            if base.source.base_lacked_lexemes:
                self._highest_numbers[ord(LEXEME_LETTER)] = 0
        self._found = IdCollector()

    def demote(self, occurrences: Occurrences) -> Occurrences:
        """Returns the occurrences, which are in the order of their ids, so changed that each stale line loses."""
        ids, of_base = occurrences["id"], occurrences[occurrences["batch"] == IN_BASE]
        is_old = (
            (occurrences["batch"] != IN_BASE)
            & (occurrences["state"] < GONE)
            & (occurrences["revision"] <= self._known_revision)
        )
        is_merged = is_old & contains(of_base["id"][of_base["state"] > GONE], ids)
        is_deleted = is_old & (occurrences["revision"] != UNKNOWN) & ~contains(of_base["id"], ids)
        is_deleted &= id_numbers(ids) <= self._highest_numbers[ids // PER_LETTER]
        occurrences["revision"][is_merged | is_deleted] = STALE
        self._found.add(ids[is_merged | is_deleted])
        return in_id_order([new_occurrences(distinct(ids[is_deleted]), WEAKEST, IN_BASE, GONE), occurrences])

    def warn(self) -> None:
        if len(ids := self._found.in_order()):
            named = first_ten(entity_ids(ids).to_pylist())
            log.warning("These were merged or deleted after the file's revision, which is left out: %s.", named)
