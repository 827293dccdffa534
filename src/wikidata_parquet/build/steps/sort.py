"""Sorts the ranges of one task into parts."""

from collections import defaultdict
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import RowDecisions
from wikidata_parquet.build.state.work import DECISIONS_FILE, mentions_file, task_file
from wikidata_parquet.build.steps.row_choices import RowChoices
from wikidata_parquet.deduplication.row_choice import RowChoice
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import MentionedRows
from wikidata_parquet.sorting.concatenation import files_at_once
from wikidata_parquet.sorting.id_files import write_ids
from wikidata_parquet.sorting.parquet_files import WorkFile, Writer, part_options
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.range_sorter import Inputs, RangeSorter
from wikidata_parquet.sorting.records import LATE, SortedDataset, SortedRange, SortRange
from wikidata_parquet.sorting.runs import sort_rows
from wikidata_parquet.sorting.slices import SliceReader
from wikidata_parquet.sorting.work_form import to_published


def sort(build: Build, number: int) -> list[SortedDataset]:
    by_dataset: dict[Dataset, list[SortRange]] = defaultdict(list)
    for one in files.read_record(build.work.tasks / task_file(number), list[SortRange], "finalise"):
        by_dataset[one.dataset].append(one)
    decisions = files.read_record(build.work.tasks / DECISIONS_FILE, RowDecisions, "finalise")
    choices = RowChoices(build, decisions, build.work.tasks)
    with files.fresh_folder(build.work.parts(number)) as folder:
        return [_sort_dataset(build, ranges, choices.of(dataset), folder) for dataset, ranges in by_dataset.items()]


def _sort_dataset(build: Build, ranges: list[SortRange], choice: RowChoice, folder: Path) -> SortedDataset:
    dataset = ranges[0].dataset

    def base_part(source: Dataset, path: str) -> WorkFile:
        return WorkFile(build.base.folder(source) / path, source.declaration, "finalise", has_key=True)

    # Keys share files, so those stay open. The footers of other tables are too large for that.
    @lru_cache(files_at_once() if dataset.declaration.key else 0)
    def group_file(source: Dataset, group: int, path: str) -> SliceReader:
        if group == LATE:
            return SliceReader(WorkFile(build.work.tasks / path, source.declaration, "finalise"))
        stored = build.group_store(source).readable(build.repo(source), path)
        return SliceReader(WorkFile(stored, source.declaration, f"group {group}"))

    writer = PartWriter(dataset, folder, build.settings.part_mb, build.destination.deduplicates_content)
    done: list[SortedRange] = []
    for sorter in (RangeSorter(one, Inputs(base_part, group_file), choice, writer) for one in ranges):
        if dataset in build.datasets.published:
            done += sorter.write()
        else:  # only their mentions are needed
            for run in sorter.row_groups():
                choice.withheld.add(run.rows)
    if choice.unranked and not isinstance(dataset.declaration.made_from, MentionedRows):
        _quarantine(build, ranges[0], choice.unranked)
    mentions = [choice.mentions.in_order()]
    return SortedDataset(
        dataset=dataset,
        ranges=done,
        written=writer.written.total() + writer.merged.total(),
        withheld=choice.withheld.total(),
        added=choice.added.total(),
        base_rows=choice.base_rows,
        unparsed=choice.unparsed,
        mentions=write_ids(folder, mentions_file(dataset.set), mentions) if choice.needs_mentions else None,
    )


def _quarantine(build: Build, first: SortRange, batches: list[pa.RecordBatch]) -> None:
    table, content = first.dataset.declaration, pa.BufferOutputStream()
    run = sort_rows(table, batches)
    with closing(Writer(content, part_options(table))) as out:
        out.write_row_group(to_published(table, run.rows))
    files.write_bytes(build.work.duplicate_rows(first.dataset, first.key, run.ids[0]), content.getvalue().to_pybytes())
