"""PROCESS: a chunk's lines become a file for each table."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.build.chunk_writer import ChunkWriter
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.records import Processed
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.lines import ChunkLines
from wikidata_parquet.tables.catalogue import IDS, KEY_COLUMNS, MENTIONS, SETS, Dataset
from wikidata_parquet.tables.convert import BadLine, Converter


def process(build: Build, chunk: int) -> Processed:
    plan = build.plan
    wanted = [*build.grouped, *(Dataset(name, IDS) for name in SETS)]
    wanted += [Dataset(dataset.set, MENTIONS) for dataset in build.published if dataset.table == "claims_labels"]
    converter = Converter(wanted, build.settings.ignore_fields)
    quarantine = _Quarantine(build, chunk)
    lines = 0
    converted: Counter[Dataset] = Counter()

    with Path(build.source).open("rb") as file, files.fresh_folder(build.work.processed(chunk)) as folder:
        writer = ChunkWriter(folder)
        source = ChunkLines(file, plan.source.packing, plan.offset(chunk), plan.offset(chunk + 1))
        for batch in source:
            lines += len(batch)
            for result in converter.convert(batch):
                if isinstance(result, BadLine):
                    quarantine.add(result)
                    continue
                for dataset in wanted:
                    rows = _chosen_keys(build, dataset, result.pop(dataset))
                    converted[dataset] += len(rows)
                    writer.add(dataset, rows)
        tables, id_files, layouts = writer.close()
        quarantine.close()

    entities: dict[str, int] = {name: converted[Dataset(name, IDS)] for name in SETS}
    written = Counter({table.dataset: table.tally.rows for table in tables})
    if sum(entities.values()) + quarantine.count != lines or any(written[d] != converted[d] for d in build.grouped):
        raise AssertionError(f"{lines} lines gave {dict(converted)}, of which {dict(written)} were written")
    log.info("%d lines: %s, %d in quarantine", lines, entities, quarantine.count)
    return Processed(lines, entities, quarantine.count, source.seam, tables, id_files, layouts)


def _chosen_keys(build: Build, dataset: Dataset, rows: pa.RecordBatch) -> pa.RecordBatch:
    column = KEY_COLUMNS.get(dataset.table)
    keys = column and build.settings.selection.keys(column)
    return rows.filter(pc.is_in(rows[column], pa.array(keys))) if keys else rows


class _Quarantine:
    """Bad lines as they were, and their reasons line for line in a second file."""

    def __init__(self, build: Build, chunk: int) -> None:
        self._allowed = build.settings.bad_entities == "quarantine"
        self._paths = [build.work.quarantine / f"chunk-{chunk:04}.{suffix}" for suffix in ("ndjson", "reasons.txt")]
        self.count = 0
        for path in self._paths:
            path.unlink(missing_ok=True)

    def add(self, bad: BadLine) -> None:
        if not self._allowed:
            raise UserError(f"{bad.reason}. To set bad lines aside and go on, resume with bad_entities=quarantine.")
        for path, content in zip(self._paths, (bad.line, bad.reason.replace("\n", r"\n").encode()), strict=True):
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(content + b"\n")
        self.count += 1

    def close(self) -> None:
        if self.count:
            files.sync(*self._paths)
