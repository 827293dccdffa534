"""Rows in id order: sorting them, and cutting them into row groups."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wikidata_parquet.build.records import Span, Tally
from wikidata_parquet.tables.checksum import checksum
from wikidata_parquet.tables.ids import PER_LETTER, Ordinals, ordinals

# As Arrow, before claims are widened. A look-up decodes a row group, and a footer grows with their number.
ROW_GROUP_BYTES = 18_000_000
ROW_GROUP_ROWS = 131_072
SMALL_ROWS = 4096  # fewer are not worth a row group of their own, which costs as much as a thousand rows


class Run(NamedTuple):
    """Rows in id order, with the ordinals of their ids."""

    rows: pa.RecordBatch
    ordinals: Ordinals

    def between(self, start: int, stop: int) -> "Run":
        return Run(self.rows.slice(start, stop - start), self.ordinals[start:stop])

    def within(self, low: int, high: int) -> "Run":
        return self.between(*map(int, self.ordinals.searchsorted([low, high])))

    def where(self, mask: np.typing.NDArray[np.bool_]) -> "Run":
        return Run(self.rows.filter(mask), self.ordinals[mask])

    def distinct(self) -> tuple["Run", Tally]:
        """The first row of each id, and the tally of the others."""
        repeated = np.diff(self.ordinals, prepend=0) == 0
        return (self.where(~repeated), self.where(repeated).tally()) if repeated.any() else (self, Tally())

    def tally(self) -> Tally:
        return Tally(len(self.rows), checksum(self.rows, self.ordinals)) if len(self.rows) else Tally()

    def span(self) -> Span:
        return Span(int(self.ordinals[0]), int(self.ordinals[-1]), len(self.rows), self.rows.nbytes)

    def row_groups(self, most_rows: int = ROW_GROUP_ROWS) -> Iterator["Run"]:
        """About equal pieces, cut between entities."""
        count = len(self.rows)
        pieces = max(-(-count // most_rows), -(-self.rows.nbytes // ROW_GROUP_BYTES)) if count else 0
        starts = self.ordinals.searchsorted(self.ordinals[[count * piece // pieces for piece in range(pieces)]])
        return (self.between(start, stop) for start, stop in pairwise(sorted({*starts.tolist(), count})))

    def narrow_row_groups(self) -> Iterator["Run"]:
        """The same with properties apart. They are scattered among items, and would widen every row group's range."""
        for letter in range(self.ordinals[0] // PER_LETTER, self.ordinals[-1] // PER_LETTER + 1):
            yield from self.within(letter * PER_LETTER, (letter + 1) * PER_LETTER).row_groups()


def sort_rows(batches: list[pa.RecordBatch]) -> Run:
    """Sort by id, keeping the order of each entity's rows. Empties `batches`, so that their memory is freed early."""
    rows = batches[0] if len(batches) == 1 else pa.concat_batches(batches)
    batches.clear()
    keys = ordinals(rows["id"])
    if (keys[1:] >= keys[:-1]).all():
        return Run(rows, keys)
    order = keys.argsort(kind="stable")
    return Run(rows.take(order), keys[order])
