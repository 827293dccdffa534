"""Converts a chunk's lines into a file for each dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.pinning import is_same, pin_local, range_crc
from wikidata_parquet.build.state.quarantine import Quarantine
from wikidata_parquet.build.state.records import IdFile, IdKind, Processed
from wikidata_parquet.build.state.work import SLICES_FILE
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.format.ids import Ordinals, entity_ids
from wikidata_parquet.sorting.chunk_writer import ChunkWriter
from wikidata_parquet.sorting.id_files import write_ids
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.copy_lines import CopyLines
from wikidata_parquet.sources.lines import ChunkLines, is_pretty_printed
from wikidata_parquet.wikibase.compact_snaks import has_value
from wikidata_parquet.wikibase.convert import BadLine, Converter
from wikidata_parquet.wikibase.rows import EntityRows
from wikidata_parquet.wikibase.statements import all_snaks, mentioned_ids


def process(build: Build, chunk: int) -> Processed:
    with _open_chunk(build, chunk) as lines, files.fresh_folder(build.work.processed(chunk)) as folder:
        conversion = _ChunkConversion(build, lines, Quarantine(build, chunk), ChunkWriter(folder))
        counts = conversion.run()
        slices = conversion.writer.close()
        files.write_json(folder / SLICES_FILE, {str(file.dataset): some for file, some in slices.items()})
        id_files = [
            IdFile.of(write_ids(folder, f"{set_name}-{kind}.ids", [np.sort(np.concatenate(ids))]), set_name, kind)
            for (set_name, kind), ids in conversion.ids.items()
        ]
        slices_file = files.digest(folder, SLICES_FILE)

    written = Counter({file.dataset: file.tally.rows for file in slices})
    if (
        sum(counts.entities.values()) + counts.quarantined + counts.missing != counts.lines
        or written != conversion.rows
    ):
        raise AssertionError(f"{counts} gave the rows {dict(conversion.rows)}, of which {dict(written)} were written")
    log.info("%s", counts)
    return Processed(
        counts=counts,
        seam=lines.seam,
        source_crc=range_crc(build, chunk),
        table_files=list(slices),
        id_files=id_files,
        slices_file=slices_file,
    )


@contextmanager
def _open_chunk(build: Build, chunk: int) -> Iterator[ChunkLines | CopyLines]:
    plan = build.plan
    if plan.is_remote:
        from wikidata_parquet.build.steps.pull import PulledDump, pulled_file  # a local source needs no HTTP client

        path, *_ = [pulled_file(build, needed) for needed in plan.pulls_for(chunk)]
    elif isinstance(plan.source, Copy):
        path = Path(build.source, plan.source.files[chunk].path)
    elif not is_same(plan.source, pin_local(path := Path(build.source))):
        raise UserError(f"the source {path} has changed since this build began.")

    if isinstance(plan.source, Copy):
        yield CopyLines(path, build.settings.ignore_fields)
    else:
        with BufferedReader(PulledDump(build)) if plan.is_remote else path.open("rb") as file:
            start, end = plan.offset(chunk), plan.offset(chunk + 1)
            if not plan.is_remote and is_pretty_printed(file, plan.source.packing):
                # The first chunk reads all of it, and the others nothing.
                start, end = plan.source.bytes if chunk else 0, plan.source.bytes
            yield ChunkLines(file, plan.source.packing, start, end, build.settings.excerpt)


class _ChunkConversion:
    """Turns lines into the rows that the settings choose, and counts what becomes of them."""

    def __init__(
        self, build: Build, lines: ChunkLines | CopyLines, quarantine: Quarantine, writer: ChunkWriter
    ) -> None:
        self._build, self._lines, self._quarantine, self.writer = build, lines, quarantine, writer
        # A source may bring the rows of mentioned entities along, in place of their being chosen at finalise.
        self._brought = {
            dataset: Converter([Dataset("main", origin.table.name)], build.settings.ignore_fields)
            for dataset in build.grouped
            if isinstance(origin := dataset.declaration.made_from, MentionedRows)
        }
        self._converted = [dataset for dataset in build.grouped if dataset not in self._brought]
        self._converter = Converter({*self._converted, *build.mentioning}, build.settings.ignore_fields)
        self._counts = LineCounts(ignore_fields=frozenset(build.settings.ignore_fields))
        self.ids: dict[tuple[str, IdKind], list[Ordinals]] = defaultdict(list)
        self.rows: Counter[Dataset] = Counter()

    def run(self) -> LineCounts:
        for batch in self._lines:
            if isinstance(batch, BadLine):
                self._counts += LineCounts(lines=1)
                self._quarantine.add(batch)
                continue
            self._counts += LineCounts(lines=len(batch))
            for result in self._converter.convert(batch):
                if isinstance(result, BadLine):
                    self._quarantine.add(BadLine(self._lines.original(result.line), result.reason))
                else:
                    self._add_entities(result)
        self._quarantine.close()
        bare_labels = self._lines.bare_labels if isinstance(self._lines, CopyLines) else 0
        others = LineCounts(
            quarantined=self._quarantine.count, missing=self._converter.missing, bare_labels=bare_labels
        )
        return self._counts + others

    def _add_entities(self, entities: EntityRows) -> None:
        self._counts += LineCounts(entities={set_name: len(ids) for set_name, ids in entities.ids.items()})
        for set_name, ids in entities.ids.items():
            self.ids[set_name, "entities"].append(ids)
        for dataset in self._build.mentioning:
            self.ids[dataset.set, "mentions"].append(mentioned_ids(entities.rows[dataset]))
        for dataset in self._brought:
            self._add_brought_rows(dataset, entities.ids[dataset.set])
        for dataset in self._converted:
            self._add_rows(dataset, entities.rows.pop(dataset))

    def _add_brought_rows(self, dataset: Dataset, ids: Ordinals) -> None:
        assert isinstance(self._lines, CopyLines)
        for result in self._brought[dataset].convert(self._lines.label_lines(dataset.set, entity_ids(ids))):
            if isinstance(result, BadLine):
                raise UserError(f"in a label map, {result.reason}. To do without them, leave {dataset.table} out.")
            self._add_rows(dataset, *result.rows.values())

    def _add_rows(self, dataset: Dataset, rows: pa.RecordBatch) -> None:
        table = dataset.declaration
        if keys := self._build.settings.selection.keys(table.key):
            rows = rows.filter(pc.is_in(rows[table.key], pa.array(keys)))
        for column in self._build.empty_index_columns:
            if column in rows.column_names:
                rows = rows.set_column(rows.column_names.index(column), column, pa.nulls(len(rows), pa.string()))
        if table.entity_field == "claims":
            self._counts += _count_values(rows)
        self.rows[dataset] += len(rows)
        self.writer.add(dataset, rows)


def _count_values(statements: pa.RecordBatch) -> LineCounts:
    counts = LineCounts()
    for snaks in all_snaks(statements):
        types = snaks.field("value_type")
        is_unparsed, example = has_value(types, "unparsed"), ""
        if is_unparsed.true_count:
            snak = snaks[pc.index(is_unparsed, True).as_py()]
            example = f"of {snak['property'].as_py()!r:.40}: {snak['value'].as_py():.200}"
        values = len(types) - types.null_count
        counts += LineCounts(values=values, unparsed=is_unparsed.true_count, unparsed_example=example)
    return counts
