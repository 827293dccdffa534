"""Judges by its revision numbers whether a day's file follows the day before, and holds the whole day.

Numbers are given out in order, and only those of deleted pages are absent from a whole file. Timestamps prove nothing:
a day's first revision has that of the cut-off, and an imported one can have any.
"""

import math
from typing import NamedTuple

from wikidata_parquet.errors import START_AFRESH, UserError

# Wikidata has some 500,000 revisions a day. No more than this many in a row are taken to be of deleted pages.
_MOST_DELETED_IN_A_ROW = 1000
# A run of Wikimedia's that finds no earlier folder writes only this many of its last revisions, and reports success.
_WITHOUT_EARLIER_RUN = 10


class DayBounds(NamedTuple):
    """What the listing says of a day. `Day` explains the fields."""

    day: str
    last_revision: int
    previous_revision: int | None
    missing_day: str | None


class RevisionNumbers:
    """Takes note of the revisions in a day's file, in any namespace."""

    def __init__(self, day: DayBounds) -> None:
        self._day, self._previous = day, day.previous_revision or 0
        self._count = 0  # of those above the previous day's last
        self._lowest = self._lowest_parent = math.inf

    def add(self, number: int, parent: int) -> None:
        if number > self._previous:
            self._count += 1
            self._lowest = min(self._lowest, number)
        if parent > self._previous:
            self._lowest_parent = min(self._lowest_parent, parent)

    def check(self) -> None:
        """Raises UserError if edits are missing."""
        day = self._day
        if not (evidence := self._evidence_of_hole()):
            return
        what = f"the changes of {day.day} are incomplete"
        if day.missing_day:
            what = f"the changes of {day.missing_day} are missing, and the file of {day.day} does not make up for them"
        raise UserError(
            f"{what}: {evidence}. If another mirror has them, give it as `changes_url`. {START_AFRESH} "
            "To stop before that day, set `until`."
        )

    def _evidence_of_hole(self) -> str:
        day, previous, count = self._day, self._previous, self._count
        is_only_the_end = count == _WITHOUT_EARLIER_RUN and self._lowest == day.last_revision - count + 1
        if is_only_the_end and self._lowest > previous + 1:
            return f"the file has only the last {count} revisions"
        if day.previous_revision is None:
            return "nothing says where the file must begin" if day.missing_day else ""
        if day.last_revision < previous:
            return f"its maxrevid.txt says {day.last_revision}, and the day before ended with revision {previous}"
        first = int(min(self._lowest, day.last_revision + 1))
        # Where a folder is missing, a gap is far more likely to be that day than a deleted page.
        allowed = min(count // (1000 if day.missing_day else 2), _MOST_DELETED_IN_A_ROW)
        if first - previous - 1 > allowed or self._lowest_parent < first:
            return f"the revisions from {previous + 1} to {first - 1} are in no file"
        if (expected := day.last_revision - previous) > 2 * count:
            return f"the file has only {count:,} of the {expected:,} revisions from {previous + 1} on"
        return ""
