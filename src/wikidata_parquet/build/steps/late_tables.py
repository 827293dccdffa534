"""Writes the work files of the tables that need deduplication. They are then sorted and published like any other."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import GroupTable, Merged
from wikidata_parquet.build.steps.fetch import fetch_group_files
from wikidata_parquet.deduplication.row_choice import RowChoice
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.sorting.base_merging import with_ordinals
from wikidata_parquet.sorting.chunk_writer import ChunkWriter
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.sorting.records import GroupFile, Tally
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.sorting.work_form import from_published
from wikidata_parquet.wikibase.derived import derived_rows


def write_late_table(dataset: Dataset, batches: Iterable[pa.RecordBatch], folder: Path) -> GroupTable:
    writer, schema = ChunkWriter(folder), None
    for rows in filter(len, batches):
        schema = schema or rows.schema  # rows from a base and from a work file differ in their dictionaries
        writer.add(dataset, rows.cast(schema), batch=0)
    for file, slices in writer.close().items():
        return GroupTable(dataset, file.tally, [GroupFile(file.path, file.bytes, file.sha256, slices)])
    return GroupTable(dataset, Tally(), [])


def derived_anew(build: Build, dataset: Dataset, groups: list[Merged], of_root: RowChoice) -> Iterator[pa.RecordBatch]:
    """Yields the rows that the statements of the update give: those that stay of the base's, and the new ones."""
    root, table = dataset.root, dataset.declaration
    build.base.fetch(root)
    for part in build.base.parts(root):
        file = WorkFile(build.base.folder(root) / part.path, table.root, "finalise")
        for number in range(file.row_groups):
            run, is_dropped = of_root.from_base(with_ordinals(Run(table.root, file.read(number))))
            yield derived_rows(table, from_published(table.root, run.rows.remove_column(0).filter(~is_dropped)))
    for group, path in fetch_group_files(build, groups, [root]):
        file = WorkFile(path, table.root, f"group {group}")
        for number in range(file.row_groups):
            yield derived_rows(table, of_root.from_source(Run(table.root, file.read(number))).rows)
