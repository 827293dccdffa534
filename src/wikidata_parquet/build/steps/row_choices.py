"""Gives each dataset what it needs of the census: which rows stay, and which datatypes they get."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Findings, Published
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromTable
from wikidata_parquet.format.ids import Ordinals
from wikidata_parquet.sorting.copies import VERDICT
from wikidata_parquet.sorting.id_files import map_ids
from wikidata_parquet.sorting.row_choice import RowChoice


class RowChoices:
    def __init__(self, build: Build, findings: Findings, folder: Path) -> None:
        """`folder` has the files that the findings name."""
        self._build, self._datatypes = build, findings.datatypes
        self._verdicts = _mapped(folder, findings.verdicts, "finalise").view(VERDICT)
        self._replaced = _mapped(folder, findings.replaced, "finalise")

    def of(self, dataset: Dataset) -> RowChoice:
        build, table = self._build, dataset.declaration
        wanted = self._mentions(dataset.set) if dataset in build.chosen_by_mentions else None
        # Redirects, tables that are derived anew, and labels that a source brings along belong to no copy of an entity.
        is_derived = isinstance(table.made_from, FromTable)
        is_final = dataset in build.derived_anew if is_derived else table.is_made_anew and wanted is None
        return RowChoice(
            table=table,
            verdicts=self._verdicts[:0] if is_final else self._verdicts,
            replaced=self._replaced,
            wanted=wanted,
            datatypes=self._datatypes if table.work_form == "compact snaks" else {},
            needs_mentions=dataset in build.mentioning,
        )

    def _mentions(self, set_name: str) -> Ordinals:
        """The statements are in an earlier wave, whose group files are gone by now."""
        work = self._build.work
        waves = (self._build.read(Job("publish", number), Published) for number in work.numbers("publish"))
        return _mapped(work.mentions, next(one.mentions[set_name] for one in waves if set_name in one.mentions), "")


def _mapped(folder: Path, file: FileDigest, scope: str) -> NDArray[Any]:
    files.require_intact({file: folder / file.path}, scope)
    return map_ids(folder / file.path)
