"""Applies what deduplication has found to one dataset's rows, and keeps account of all that this removes or changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet.deduplication.occurrences import UNRANKED, WINNER, Occurrences
from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.ids import Ordinals, owners
from wikidata_parquet.sorting.checksum import RunningTally
from wikidata_parquet.sorting.id_files import IdCollector, contains
from wikidata_parquet.sorting.records import BATCH_COLUMN
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.wikibase.datatypes import with_datatypes
from wikidata_parquet.wikibase.statements import count_values, mentioned_ids


@dataclass(kw_only=True)
class RowChoice:
    """A `RowFilter` for one dataset. By default, it keeps every row as it is."""

    table: Table
    winners: Occurrences = field(default_factory=lambda: np.empty(0, WINNER))  # of the source's ids that have a loser
    replaced: Ordinals = field(default_factory=lambda: np.empty(0, np.int64))  # whose rows in the base are dropped
    wanted: Ordinals | None = None  # if only these entities are published
    datatypes: Mapping[str, str | None] = field(default_factory=dict)  # that snaks must get, by property
    needs_mentions: bool = False

    withheld: RunningTally = field(default_factory=RunningTally)
    added: RunningTally = field(default_factory=RunningTally)
    unranked: list[pa.RecordBatch] = field(default_factory=list)
    mentions: IdCollector = field(default_factory=IdCollector)
    unparsed: int = 0
    base_rows: int = 0  # that have been read

    def wants(self, ids: Ordinals) -> NDArray[np.bool_]:
        """Returns, for each id, whether it is that of a wanted entity, or of a form or sense of one."""
        return np.ones(len(ids), bool) if self.wanted is None else contains(self.wanted, owners(ids))

    def may_want(self, low: int, high: int) -> bool:
        """Returns whether any id from `low` to `high` can be wanted."""
        first, last = owners(np.array([low, high]))
        return self.wanted is None or bool(self.wanted.searchsorted(first) < self.wanted.searchsorted(last, "right"))

    def from_source(self, run: Run) -> Run:
        rows = run.rows.drop_columns(BATCH_COLUMN)
        if not len(self.winners) and self.wanted is None and not self.datatypes:  # as in nearly all of a build
            return Run(self.table, rows)
        ids = owners(run.ids)
        is_withheld = contains(self.winners["id"], ids)
        if is_withheld.any():
            batches = self.winners["batch"][self.winners["id"].searchsorted(ids[is_withheld])]
            if (batches == UNRANKED).any():
                self.unranked.append(rows.take(np.flatnonzero(is_withheld)[batches == UNRANKED]))
            is_withheld[is_withheld.copy()] = batches != np.asarray(run.rows[BATCH_COLUMN])[is_withheld]
        is_withheld |= ~self.wants(ids)
        run, withheld = Run(self.table, rows).split(is_withheld)
        self.withheld.add(withheld)
        if (changed := with_datatypes(run.rows, self.datatypes)) is not run.rows:
            self.withheld.add(run.rows)
            self.added.add(changed)
        return Run(self.table, changed)

    def from_other_table(self, run: Run) -> Run:
        self.base_rows += len(run.rows)
        rows = run.rows.filter(self.wants(run.ids) & ~contains(self.replaced, run.ids))
        self.added.add(rows)
        return Run(self.table, rows)

    def from_base(self, run: Run) -> tuple[Run, NDArray[np.bool_]]:
        self.base_rows += len(run.rows)
        is_anew = self.table.is_made_anew
        is_dropped = np.ones(len(run.rows), bool) if is_anew else contains(self.replaced, owners(run.ids))
        return Run(self.table, with_datatypes(run.rows, self.datatypes)), is_dropped

    def note(self, run: Run) -> Run:
        """Takes the mentions and counts from statements that are published. Returns the run as it is."""
        if self.table.entity_field == "claims" and len(run.rows):
            self.unparsed += count_values(run.rows).unparsed
            if self.needs_mentions:
                self.mentions.add(mentioned_ids(run.rows))
        return run
