"""Reads the rows that a copy keeps, from the tables that it cannot take over file by file."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from wikidata_parquet.deduplication.row_choice import RowChoice
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset, Selection
from wikidata_parquet.format.declaration import FromRedirects, MentionedRows
from wikidata_parquet.format.ids import Ordinals, ordinals
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.sorting.runs import Run, row_group_bytes, row_group_rows
from wikidata_parquet.sorting.work_form import from_published
from wikidata_parquet.wikibase.derived import selected_rows


class KeptRows:
    def __init__(self, source: Catalog, selection: Selection, ids: Ordinals | None) -> None:
        """`ids` are those of a subset. With None, all entities are kept."""
        self._source, self._selection, self._ids = source, selection, ids
        # The key index of a table that the copy has only in part would be untrue, so its column becomes null.
        self._untrue_columns = selection.empty_index_columns - source.selection.empty_index_columns
        self._surveys: dict[Dataset, RowChoice] = {}  # for each dataset of statements that has been read to its end
        for table in (TABLES[name] for name in selection.tables):
            origin = table.made_from
            if (
                ids is not None
                and isinstance(origin, MentionedRows)
                and origin.statements.name not in source.selection.tables
            ):
                raise UserError(
                    f"{source.location} has no table {origin.statements.name} to tell which rows of {table.name} a "
                    f"subset needs. Choose `tables` other than {table.name}."
                )

    def are_all(self, dataset: Dataset) -> bool:
        """Tells whether the files of a dataset need no change."""
        if dataset.declaration.lists_chosen_languages and self._selection.languages != self._source.selection.languages:
            return False
        return self._ids is None and self._untrue_columns.isdisjoint(self._source.schema(dataset.table).names)

    def row_groups(self, dataset: Dataset, parts: Sequence[PartRef]) -> Iterator[Run]:
        """Yields the kept rows of one key's parts, regrouped so that a sparse subset gets no tiny row groups."""
        table = dataset.declaration
        held: list[pa.RecordBatch] = []
        count = size = 0
        choice, there = self._choice(dataset), sum(ref.part.rows for ref in parts)
        expected = there if choice.wanted is None else min(there, len(choice.wanted))
        most_rows, most_bytes = row_group_rows(table, expected), row_group_bytes(table)
        for rows in self._read(dataset, parts, choice):
            if held and (count + len(rows) > most_rows or size + rows.nbytes > most_bytes):
                yield Run(table, pa.concat_batches(held))
                held, count, size = [], 0, 0
            held.append(rows)
            count, size = count + len(rows), size + rows.nbytes
        if held:
            yield Run(table, pa.concat_batches(held))

    def unparsed(self) -> int:
        """Counts the values in the copy's statements that are kept as JSON text."""
        in_source = self._source.manifest.counts.unparsed
        kept, there = (_statement_datasets(one) for one in (self._selection, self._source.selection))
        if not in_source or not kept:
            return 0
        if self._ids is None and kept == there:
            return in_source
        return sum(self._survey(dataset).unparsed for dataset in kept)

    def _choice(self, dataset: Dataset) -> RowChoice:
        table, wanted = dataset.declaration, self._ids
        if wanted is not None and isinstance(table.made_from, MentionedRows):
            wanted = self._survey(Dataset(dataset.set, table.made_from.statements.name)).mentions.in_order()
        elif wanted is not None and table.made_from == FromRedirects():  # also those that values are or lead to
            statements = [one for one in _statement_datasets(self._source.selection) if one in self._source.manifests]
            wanted = np.unique(np.concatenate([wanted, *(self._survey(one).mentions.in_order() for one in statements)]))
        return RowChoice(table=table, wanted=wanted, needs_mentions=self._ids is not None)

    def _survey(self, dataset: Dataset) -> RowChoice:
        """Returns what the kept statements of a dataset mention. They are read unless their own table has been."""
        if dataset not in self._surveys:
            parts = self._source.parts(self._source.datasets(dataset.table, dataset.set))
            deque(self._read(dataset, parts, self._choice(dataset)), maxlen=0)
        return self._surveys[dataset]

    def _read(self, dataset: Dataset, parts: Sequence[PartRef], choice: RowChoice) -> Iterator[pa.RecordBatch]:
        """Yields the chosen rows in their work form. Of a row group that has none, only the ids are read."""
        table = dataset.declaration
        has_targets = table.made_from == FromRedirects()

        def may_hold(low: str, high: str) -> bool:
            return has_targets or table.order[0] != "id" or choice.may_want(*ordinals(pa.array([low, high])))

        def read(file: PartFile, group: RowGroup, _: object) -> pa.RecordBatch | None:
            if not may_hold(group.low, group.high):
                return None
            ids = file.read(group, ["id"]).column(0)
            is_kept = choice.wants(ordinals(ids))
            if has_targets:
                is_kept |= choice.wants(ordinals(file.read(group, ["target"]).column(0)))
            if not is_kept.any():
                return None
            names = file.ref.schema.names
            others = file.read(group, names[1:]).filter(is_kept)
            rows = pa.record_batch([ids.filter(is_kept), *map(decoded, others.columns)], names)
            return from_published(table, selected_rows(table, rows, self._selection))

        likely = [ref for ref in parts if may_hold(*ref.id_range)]
        for rows in self._source.map_row_groups(progress("Choosing rows", len(likely), "files", likely), None, read):
            if rows is not None and len(rows):
                yield choice.note(Run(table, rows)).rows
        if table.entity_field == "claims":
            self._surveys[dataset] = choice


def _statement_datasets(selection: Selection) -> list[Dataset]:
    return [dataset for dataset in selection.datasets if dataset.declaration.entity_field == "claims"]
