"""Sorts the ranges of one task into parts."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Task
from wikidata_parquet.build.state.work import task_file
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.ids import Ordinals
from wikidata_parquet.sorting.id_files import contains, map_ids
from wikidata_parquet.sorting.parquet_files import WorkFile, Writer, part_options
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.range_sorter import sort_ranges
from wikidata_parquet.sorting.records import RangeInput, SortedDataset, SortRange
from wikidata_parquet.sorting.runs import Run, sort_rows
from wikidata_parquet.sorting.work_form import to_published


def sort(build: Build, number: int) -> list[SortedDataset]:
    task = files.read_record(build.work.tasks / task_file(number), Task, "finalise")
    mentions = {}
    for name in {one.dataset.set for one in task.ranges if one.dataset in build.chosen_by_mentions}:
        path = build.work.tasks / task.mentions[name].path
        files.require_intact({task.mentions[name]: path}, "finalise")
        mentions[name] = map_ids(path)
    doubled = np.array(task.doubled, np.int64)
    by_dataset: dict[Dataset, list[SortRange]] = defaultdict(list)
    for one in task.ranges:
        by_dataset[one.dataset].append(one)
    with files.fresh_folder(build.work.parts(number)) as folder:
        return [_sort_dataset(build, ranges, doubled, mentions, folder) for ranges in by_dataset.values()]


def _sort_dataset(
    build: Build, ranges: list[SortRange], doubled: Ordinals, mentions: dict[str, Ordinals], folder: Path
) -> SortedDataset:
    dataset, quarantined = ranges[0].dataset, []
    is_chosen_by_mentions = dataset in build.chosen_by_mentions

    def open_input(source: RangeInput) -> WorkFile:
        path = build.group_store(source.dataset).readable(build.repo(source.dataset), source.path)
        return WorkFile(path, source.dataset.declaration, f"group {source.group}")

    def is_withheld(run: Run) -> NDArray[np.bool_]:
        is_doubled = contains(doubled, run.ids)
        if is_chosen_by_mentions:
            return is_doubled | ~contains(mentions[dataset.set], run.ids)
        if is_doubled.any():
            quarantined.append(run.rows.filter(is_doubled))
        return is_doubled

    writer = PartWriter(dataset, folder, build.settings.part_mb, build.plan.is_on_hub)
    result = sort_ranges(ranges, open_input, is_withheld if is_chosen_by_mentions or len(doubled) else None, writer)
    if quarantined:
        table, content = dataset.declaration, pa.BufferOutputStream()
        run = sort_rows(table, quarantined)
        with closing(Writer(content, part_options(table, on_hub=False))) as out:
            out.write_row_group(to_published(table, run.rows))
        files.write_bytes(build.work.doubled_rows(dataset, ranges[0].key, run.ids[0]), content.getvalue().to_pybytes())
    return result
