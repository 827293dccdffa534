"""PROCESS: a chunk's lines become a file for each table."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.build.chunk_writer import ChunkWriter
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.intake import Intake
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.pinning import is_same, pin_local, range_crc
from wikidata_parquet.build.quarantine import Quarantine
from wikidata_parquet.build.records import Processed
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.copy_lines import CopyLines
from wikidata_parquet.sources.lines import ChunkLines, is_pretty_printed
from wikidata_parquet.tables.catalogue import IDS, INDEXED, KEY_COLUMNS, SETS, Dataset
from wikidata_parquet.tables.convert import BadLine, Converter
from wikidata_parquet.tables.kinds import map_snaks, pack
from wikidata_parquet.tables.rows import all_snaks

# What carries labels into claims_labels has no claims, so it is of the main set.
_CARRIED_LABELS = Dataset("main", "labels")


def process(build: Build, chunk: int) -> Processed:
    quarantine = Quarantine(build, chunk)
    lines = 0
    converted: Counter[Dataset] = Counter()
    with _open_chunk(build, chunk) as source, files.fresh_folder(build.work.processed(chunk)) as folder:
        writer = ChunkWriter(folder)
        converter = _ChunkConverter(build, source, quarantine)
        for batch in source:
            if isinstance(batch, BadLine):
                lines += 1
                quarantine.add(batch)
                continue
            lines += len(batch)
            for dataset, rows in converter.rows(batch):
                converted[dataset] += len(rows)
                writer.add(dataset, rows)
        tables, id_files, layouts = writer.close()
        quarantine.close()

    entities: dict[str, int] = {name: converted[Dataset(name, IDS)] for name in SETS}
    written = Counter({table.dataset: table.tally.rows for table in tables})
    accounted_for = sum(entities.values()) + quarantine.count + converter.missing
    if accounted_for != lines or any(written[d] != converted[d] for d in build.grouped):
        raise AssertionError(f"{lines} lines gave {dict(converted)}, of which {dict(written)} were written")
    log.info("%d lines: %s, %d in quarantine", lines, entities, quarantine.count)
    counts = Intake(
        lines=lines,
        entities=entities,
        quarantined=quarantine.count,
        bare_labels=source.bare_labels if isinstance(source, CopyLines) else 0,
        ignore_fields=frozenset(build.settings.ignore_fields),
        missing=converter.missing,
        values=converter.values,
        unparsed=converter.unparsed,
        unparsed_example=converter.unparsed_example,
    )
    return Processed(counts, source.seam, range_crc(build, chunk), tables, id_files, layouts)


@contextmanager
def _open_chunk(build: Build, chunk: int) -> Iterator[ChunkLines | CopyLines]:
    plan = build.plan
    if plan.is_remote:
        from wikidata_parquet.build.pull import PulledDump, pulled_file  # a local source needs no HTTP client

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


class _ChunkConverter:
    """Lines to the rows that the settings choose."""

    def __init__(self, build: Build, source: ChunkLines | CopyLines, quarantine: Quarantine) -> None:
        self._selection, self._source, self._quarantine = build.settings.selection, source, quarantine
        self._unindexed = [table for table in INDEXED if table not in build.indexed]
        self._packs_snaks = build.plan.work_format > 1  # all chunks of a build must have the same columns
        self._carried = [dataset for dataset in build.grouped if dataset.table == "claims_labels"]
        wanted = [dataset for dataset in build.grouped if dataset not in self._carried]
        wanted += [*(Dataset(name, IDS) for name in SETS), *build.mentioning]
        self._entities = Converter(wanted, build.settings.ignore_fields)
        self._labels = Converter([_CARRIED_LABELS], build.settings.ignore_fields)
        self.values = self.unparsed = 0
        self.unparsed_example = ""

    @property
    def missing(self) -> int:
        return self._entities.missing

    def rows(self, lines: pa.Array) -> Iterator[tuple[Dataset, pa.RecordBatch]]:
        for result in self._entities.convert(lines):
            if isinstance(result, BadLine):
                self._quarantine.add(BadLine(self._source.original(result.line), result.reason))
                continue
            for dataset in self._carried:
                yield from self._carried_labels(dataset, result[Dataset(dataset.set, IDS)]["id"])
            while result:
                yield self._chosen(*result.popitem())

    def _carried_labels(self, dataset: Dataset, entities: pa.Array) -> Iterator[tuple[Dataset, pa.RecordBatch]]:
        assert isinstance(self._source, CopyLines)
        for result in self._labels.convert(self._source.label_lines(dataset.set, entities)):
            if isinstance(result, BadLine):
                raise UserError(f"in a label map, {result.reason}. To do without them, leave claims_labels out.")
            yield self._chosen(dataset, result[_CARRIED_LABELS])

    def _chosen(self, dataset: Dataset, rows: pa.RecordBatch) -> tuple[Dataset, pa.RecordBatch]:
        if dataset.table == "entities":
            return dataset, rows.drop_columns(self._unindexed)
        if dataset.table == "claims":
            self._count_values(rows)
            return dataset, map_snaks(rows, pack) if self._packs_snaks else rows
        column = KEY_COLUMNS.get(dataset.table)
        keys = column and self._selection.keys(column)
        return dataset, rows.filter(pc.is_in(rows[column], pa.array(keys))) if keys else rows

    def _count_values(self, claims: pa.RecordBatch) -> None:
        for snaks in all_snaks(claims):
            types = snaks.field("value_type")
            is_unparsed = pc.equal(types, "unparsed")
            self.values += len(types) - types.null_count
            self.unparsed += is_unparsed.true_count
            if is_unparsed.true_count and not self.unparsed_example:
                snak = snaks[pc.index(is_unparsed, True).as_py()]
                self.unparsed_example = f"of {snak['property'].as_py()!r:.40}: {snak['value'].as_py():.200}"
