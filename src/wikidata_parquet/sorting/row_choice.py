"""Applies what the census has found to one dataset's rows, and keeps account of all that this removes or changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.ids import Ordinals, owners
from wikidata_parquet.sorting.checksum import RunningTally
from wikidata_parquet.sorting.copies import UNRANKED, Copies
from wikidata_parquet.sorting.id_files import IdCollector, contains
from wikidata_parquet.sorting.records import COPY_COLUMN
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.wikibase.datatypes import with_datatypes
from wikidata_parquet.wikibase.statements import count_unparsed, mentioned_ids


@dataclass(kw_only=True)
class RowChoice:
    table: Table
    verdicts: Copies  # on the source's ids that have a copy to withhold
    replaced: Ordinals  # the ids whose rows in the base are dropped
    wanted: Ordinals | None  # if only these ids are published
    datatypes: Mapping[str, str | None]  # that snaks must get, by property
    needs_mentions: bool

    withheld: RunningTally = field(default_factory=RunningTally)
    added: RunningTally = field(default_factory=RunningTally)
    unranked: list[pa.RecordBatch] = field(default_factory=list)
    mentions: IdCollector = field(default_factory=IdCollector)
    unparsed: int = 0
    base_rows: int = 0  # that have been read

    def from_source(self, run: Run) -> Run:
        """Returns those of a work file's rows that are published, without their copy numbers."""
        rows = run.rows.drop_columns(COPY_COLUMN)
        if not len(self.verdicts) and self.wanted is None and not self.datatypes:  # as in nearly all of a build
            return Run(self.table, rows)
        ids = owners(run.ids)
        is_withheld = contains(self.verdicts["id"], ids)
        if is_withheld.any():
            winners = self.verdicts["copy"][self.verdicts["id"].searchsorted(ids[is_withheld])]
            if (winners == UNRANKED).any():
                self.unranked.append(rows.take(np.flatnonzero(is_withheld)[winners == UNRANKED]))
            is_withheld[is_withheld.copy()] = winners != np.asarray(run.rows[COPY_COLUMN])[is_withheld]
        if self.wanted is not None:
            is_withheld |= ~contains(self.wanted, ids)
        run, withheld = Run(self.table, rows).split(is_withheld)
        self.withheld.add(withheld)
        if (changed := with_datatypes(run.rows, self.datatypes)) is not run.rows:
            self.withheld.add(run.rows)
            self.added.add(changed)
        return Run(self.table, changed)

    def from_other_table(self, run: Run) -> Run:
        """Returns those of the base's rows of another table that are published in this one."""
        assert self.wanted is not None
        self.base_rows += len(run.rows)
        rows = run.rows.filter(contains(self.wanted, run.ids) & ~contains(self.replaced, run.ids))
        self.added.add(rows)
        return Run(self.table, rows)

    def from_base(self, run: Run) -> tuple[Run, NDArray[np.bool_]]:
        """Returns rows of the base's own part with their final datatypes, and which of them are dropped."""
        self.base_rows += len(run.rows)
        is_anew = self.table.is_made_anew
        is_dropped = np.ones(len(run.rows), bool) if is_anew else contains(self.replaced, owners(run.ids))
        return Run(self.table, with_datatypes(run.rows, self.datatypes)), is_dropped

    def note(self, run: Run) -> Run:
        """Takes the mentions and counts from statements that are published. Returns the run as it is."""
        if self.table.entity_field == "claims" and len(run.rows):
            self.unparsed += count_unparsed(run.rows)
            if self.needs_mentions:
                self.mentions.add(mentioned_ids(run.rows))
        return run
