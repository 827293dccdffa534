"""Sorts the ranges of one task into parts."""

from contextlib import closing

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Task
from wikidata_parquet.build.state.work import task_file
from wikidata_parquet.format.ids import Ordinals
from wikidata_parquet.sorting.id_files import contains, map_ids
from wikidata_parquet.sorting.parquet_files import WorkFile, Writer, part_options
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.range_sorter import RangeSorter
from wikidata_parquet.sorting.records import RangeInput, SortedRange, SortRange
from wikidata_parquet.sorting.runs import Run, sort_rows
from wikidata_parquet.sorting.work_form import to_published


def sort(build: Build, number: int) -> list[SortedRange]:
    task = files.read_record(build.work.tasks / task_file(number), Task, "finalise")
    mentions = {}
    for name in {one.dataset.set for one in task.ranges if one.dataset in build.chosen_by_mentions}:
        path = build.work.tasks / task.mentions[name].path
        files.require_intact({task.mentions[name]: path}, "finalise")
        mentions[name] = map_ids(path)
    doubled = np.array(task.doubled, np.int64)
    with files.fresh_folder(build.work.parts(number)) as folder:
        writer = PartWriter(folder, build.settings.part_mb * 1e6, build.plan.is_on_hub)
        return [_sort_range(build, one, doubled, mentions, writer) for one in task.ranges]


def _sort_range(
    build: Build, sort_range: SortRange, doubled: Ordinals, mentions: dict[str, Ordinals], writer: PartWriter
) -> SortedRange:
    dataset, quarantined = sort_range.dataset, []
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

    result = RangeSorter(sort_range, open_input, is_withheld, writer).sort()
    if quarantined:
        table, content = dataset.declaration, pa.BufferOutputStream()
        run = sort_rows(table, quarantined)
        with closing(Writer(content, part_options(table, on_hub=False))) as out:
            out.write_row_group(to_published(table, run.rows))
        files.write_bytes(build.work.doubled_rows(dataset, sort_range.key, run.ids[0]), content.getvalue().to_pybytes())
    return result
