"""What sorting asks of whoever decides which rows are published."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wikidata_parquet.format.declaration import Table
from wikidata_parquet.sorting.checksum import RunningTally
from wikidata_parquet.sorting.runs import Run


class RowFilter(Protocol):
    table: Table
    withheld: RunningTally  # rows that were read and are not published

    def from_source(self, run: Run) -> Run:
        """Returns those of a work file's rows that are published, without their batch numbers."""

    def from_other_table(self, run: Run) -> Run:
        """Returns those of the base's rows of another table that are published in this one."""

    def from_base(self, run: Run) -> tuple[Run, NDArray[np.bool_]]:
        """Returns rows of the base's own part with their final values, and which of them are dropped."""

    def note(self, run: Run) -> Run:
        """Takes note of rows that are published. Returns the run as it is."""
