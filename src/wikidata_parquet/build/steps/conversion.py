"""Turns a chunk's lines into the rows that the settings choose, and counts what becomes of them."""

from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.quarantine import Quarantine
from wikidata_parquet.build.state.records import PropertyType
from wikidata_parquet.deduplication.occurrences import (
    GONE,
    PARENT,
    OccurrenceWriter,
    add_to_digests,
    first_batch_number,
    new_occurrences,
    revision_numbers,
)
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.format.ids import Ordinals, entity_ids, is_entity_id, ordinals
from wikidata_parquet.sorting.checksum import Hashes
from wikidata_parquet.sorting.chunk_writer import ChunkWriter
from wikidata_parquet.sources.source import ChunkLines, Parents
from wikidata_parquet.wikibase.convert import BadLine, Converter
from wikidata_parquet.wikibase.derived import rows_of, selected_rows
from wikidata_parquet.wikibase.removals import DELETED, UNKNOWN, Removals
from wikidata_parquet.wikibase.rows import EntityRows
from wikidata_parquet.wikibase.statements import count_values


class ChunkConversion:
    def __init__(self, build: Build, chunk: int, lines: ChunkLines, folder: Path) -> None:
        self._build, self._lines, self._quarantine = build, lines, Quarantine(build, chunk)
        self.writer, self.occurrences = ChunkWriter(folder), OccurrenceWriter(folder)
        # A source may bring the rows of mentioned entities along, in place of their being chosen at finalise.
        self._brought = {
            dataset: Converter([Dataset("main", origin.table.name)], build.settings.ignore_fields)
            for dataset in build.datasets.grouped
            if isinstance(origin := dataset.declaration.made_from, MentionedRows)
        }
        self._converted = [dataset for dataset in build.datasets.grouped if dataset not in self._brought]
        self._converter = Converter(self._converted, build.settings.ignore_fields, build.has_base)
        self._counts = LineCounts(ignore_fields=frozenset(build.settings.ignore_fields))
        self._batch_numbers = count(first_batch_number(chunk))
        self.datatypes: list[PropertyType] = []
        self.rows: Counter[Dataset] = Counter()

    def run(self) -> LineCounts:
        for batch in self._lines:
            if isinstance(batch, BadLine):
                self._counts += LineCounts(lines=1)
                self._quarantine.add(batch.line, batch.reason)
                continue
            if isinstance(batch, Removals):
                self._add_removals(batch)
                continue
            if isinstance(batch, Parents):
                ids, revisions = ordinals(pa.array(batch.ids)), np.array(batch.revisions)
                self.occurrences.add(new_occurrences(ids, revisions, next(self._batch_numbers), PARENT))
                continue
            self._counts += LineCounts(lines=len(batch))
            for result in self._converter.convert(batch):
                if isinstance(result, BadLine):
                    self._quarantine.add(self._lines.original(result.line), result.reason)
                else:
                    self._add_entities(result)
            if self._converter.removals:
                self._add_removals(Removals.of(self._converter.removals))
                self._converter.removals.clear()
        self._quarantine.close()
        others = LineCounts(
            quarantined=self._quarantine.count, missing=self._converter.missing, bare_labels=self._lines.bare_labels
        )
        return self._counts + others

    def _add_entities(self, entities: EntityRows) -> None:
        self._counts += LineCounts(entities={set_name: len(ids) for set_name, ids in entities.ids.items()})
        number = next(self._batch_numbers)
        self.datatypes += [(id_, number, datatype) for id_, datatype in entities.datatypes.items()]
        occurrences = {}
        for name, ids in entities.ids.items():
            revisions = DELETED if self._lines.is_current else revision_numbers(entities.revisions[name])
            occurrences[name] = new_occurrences(ids, revisions, number, SETS.index(name))
        for dataset in self._brought:
            self._add_brought_rows(dataset, entities.ids[dataset.set])
        roots = {root: self._selected(root, entities.rows.pop(root)) for root in list(entities.rows)}
        for dataset in (dataset for dataset in self._converted if dataset.roots[0] in roots):
            add_to_digests(occurrences[dataset.set], *self._add_rows(dataset, rows_of(dataset, roots), number))
        for of_set in occurrences.values():
            self.occurrences.add(of_set)

    def _add_removals(self, removals: Removals) -> None:
        named = pa.concat_arrays([removals.ids, removals.targets.drop_null()])
        if odd := named.filter(pc.invert(is_entity_id(named))):
            raise UserError(f"a redirect or deletion names {odd[0].as_py()!r:.40}, which is no id. Correct the source.")
        targets = np.full(len(removals), GONE)
        targets[np.asarray(removals.targets.is_valid())] = ordinals(removals.targets.drop_null())
        revisions = np.asarray(removals.revisions.fill_null(UNKNOWN))
        self.occurrences.add(new_occurrences(ordinals(removals.ids), revisions, next(self._batch_numbers), targets))

    def _add_brought_rows(self, dataset: Dataset, ids: Ordinals) -> None:
        for result in self._brought[dataset].convert(self._lines.mentioned_lines(dataset.set, entity_ids(ids))):
            if isinstance(result, BadLine):
                raise UserError(f"in a label map, {result.reason}. To do without them, leave {dataset.table} out.")
            (rows,) = result.rows.values()
            self._add_rows(dataset, self._selected(dataset, rows), next(self._batch_numbers))

    def _selected(self, dataset: Dataset, rows: pa.RecordBatch) -> pa.RecordBatch:
        return selected_rows(dataset.declaration, rows, self._build.plan.header.settings.selection)

    def _add_rows(self, dataset: Dataset, rows: pa.RecordBatch, batch: int) -> tuple[Ordinals, Hashes]:
        """Returns the id and the hash of each row."""
        if dataset.declaration.entity_field == "claims":
            self._counts += LineCounts(**count_values(rows)._asdict())
        self.rows[dataset] += len(rows)
        return np.asarray(rows["id"]), self.writer.add(dataset, rows, batch)
