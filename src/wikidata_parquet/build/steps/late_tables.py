"""Writes the work files of the tables that need deduplication. They are then sorted and published like any other."""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import GroupTable, Merged
from wikidata_parquet.build.steps.fetch import fetch_group_files
from wikidata_parquet.build.steps.row_choices import RowChoices
from wikidata_parquet.deduplication.row_choice import RowChoice
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromTerms, Table
from wikidata_parquet.sorting.base_merging import with_ordinals
from wikidata_parquet.sorting.chunk_writer import ChunkWriter
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.sorting.records import GroupFile, Tally
from wikidata_parquet.sorting.runs import Run
from wikidata_parquet.sorting.work_form import from_published
from wikidata_parquet.wikibase.derived import derived_rows
from wikidata_parquet.wikibase.names import names_of_streams


def write_late_table(dataset: Dataset, batches: Iterable[pa.RecordBatch], folder: Path) -> GroupTable:
    writer, schema = ChunkWriter(folder), None
    for rows in filter(len, batches):
        schema = schema or rows.schema  # rows from a base and from a work file differ in their dictionaries
        writer.add(dataset, rows.cast(schema), batch=0)
    for file, slices in writer.close().items():
        return GroupTable(dataset, file.tally, [GroupFile(file.path, file.bytes, file.sha256, slices)])
    return GroupTable(dataset, Tally(), [])


def derived_anew(build: Build, dataset: Dataset, groups: list[Merged], choices: RowChoices) -> Iterator[pa.RecordBatch]:
    """Yields the rows that the update's roots give: those that stay of the base's, and the new ones."""
    table, grouped = dataset.declaration, dataset.root
    streams = []
    for root in dataset.roots:
        build.base.fetch(root)
        for _, parts in groupby(build.base.parts(root), lambda part: part.key):
            paths = [build.base.folder(root) / part.path for part in parts]
            streams.append(_rows_that_stay(paths, choices.of(root)))
    if isinstance(table.made_from, FromTerms):
        yield from names_of_streams(table, streams)
    else:
        yield from (derived_rows(table, rows) for stream in streams for _, rows in stream)
    # New names have come through the groups, as the terms of one entity are together only while it is converted.
    choice = dataclasses.replace(choices.of(dataset.roots[0]), table=grouped.declaration)
    for group, path in fetch_group_files(build, groups, [grouped]):
        file = WorkFile(path, grouped.declaration, f"group {group}")
        for number in range(file.row_groups):
            yield derived_rows(table, choice.from_source(Run(grouped.declaration, file.read(number))).rows)


def _rows_that_stay(parts: list[Path], choice: RowChoice) -> Iterator[tuple[Table, pa.RecordBatch]]:
    """No file stays open between row groups, because a thousand languages may be read side by side."""
    table = choice.table
    for path in parts:
        for number in range(WorkFile(path, table, "finalise").row_groups):
            run = Run(table, WorkFile(path, table, "finalise").read(number))
            run, is_dropped = choice.from_base(with_ordinals(run))
            yield table, from_published(table, run.rows.remove_column(0).filter(~is_dropped))
