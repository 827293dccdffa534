"""Gives each dataset its share of what deduplication has decided: which rows stay, and which datatypes they get."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Published, RowDecisions
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.deduplication.occurrences import WINNER
from wikidata_parquet.deduplication.row_choice import RowChoice
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromTable, FromTerms
from wikidata_parquet.format.ids import Ordinals
from wikidata_parquet.format.work_forms import COMPACT_SNAKS
from wikidata_parquet.sorting.id_files import map_ids


class RowChoices:
    def __init__(self, build: Build, decisions: RowDecisions, folder: Path) -> None:
        """`folder` has the files that the decisions name."""
        self._build, self._datatypes = build, decisions.datatypes
        self._winning_batches = _mapped(folder, decisions.winning_batches, "finalise").view(WINNER)
        self._replaced = _mapped(folder, decisions.replaced, "finalise")

    def of(self, dataset: Dataset) -> RowChoice:
        build, table = self._build, dataset.declaration
        wanted = self._mentions(dataset.set) if dataset in build.datasets.chosen_by_mentions else None
        # Redirects, tables that are derived anew, and labels that a source brings along have no duplicates.
        is_derived = isinstance(table.made_from, FromTable | FromTerms)
        is_final = dataset in build.datasets.derived_anew if is_derived else table.is_made_anew and wanted is None
        return RowChoice(
            table=table,
            winners=self._winning_batches[:0] if is_final else self._winning_batches,
            replaced=self._replaced,
            wanted=wanted,
            datatypes=self._datatypes if table.work_form is COMPACT_SNAKS else {},
            needs_mentions=dataset in build.datasets.mentioning,
        )

    def _mentions(self, set_name: str) -> Ordinals:
        """The statements are in an earlier wave, whose group files are gone by now."""
        work = self._build.work
        waves = (self._build.records.read(Job("publish", number), Published) for number in work.numbers("publish"))
        return _mapped(work.mentions, next(one.mentions[set_name] for one in waves if set_name in one.mentions), "")


def _mapped(folder: Path, file: FileDigest, scope: str) -> NDArray[Any]:
    files.require_intact({file: folder / file.path}, scope)
    return map_ids(folder / file.path)
