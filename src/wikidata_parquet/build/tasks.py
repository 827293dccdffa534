"""The keys of a wave are cut into id ranges, and the ranges are shared out among the tasks that sort them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import GroupFile, IdRange, Input
from wikidata_parquet.tables.catalogue import Dataset

_END = 2**63 - 1
# What sorting costs, in seconds. Only the proportions matter much.
_PER_FILE = 0.0006
_PER_BYTE = 7e-9
_CLAIMS_FACTOR = 2
_TASK_SECONDS = (1, 90)


class Stored(NamedTuple):
    dataset: Dataset
    group: int
    file: GroupFile


def sort_tasks(build: Build, datasets: list[Dataset], stored: dict[Dataset, list[Stored]]) -> list[list[IdRange]]:
    """Tasks long enough to be worth a process and short enough to keep all cores busy, the longest first."""
    by_key: dict[tuple[Dataset, str], list[Stored]] = defaultdict(list)
    for dataset in datasets:
        for one in (one for source in build.inputs_of(dataset) for one in stored[source]):
            by_key[dataset, one.file.key].append(one)
    costs = {place: _cost(place[0], len(inputs), _memory(inputs)) for place, inputs in by_key.items()}
    target = _task_seconds(build, sum(costs.values()))

    ranges: list[IdRange] = []
    for place, inputs in sorted(by_key.items()):
        parts = sum(one.file.bytes for one in inputs) / (build.settings.part_mb * 1e6)
        pieces = round(costs[place] / target) if can_be_joined(place[0]) else 1
        ranges += _key_ranges(*place, inputs, max(math.ceil(parts), pieces))

    def cost(one: IdRange) -> float:
        return _cost(one.dataset, len(one.inputs), one.memory)

    tasks: list[list[IdRange]] = []
    room, remaining = 0.0, sum(map(cost, ranges))
    for id_range in sorted(ranges, key=cost, reverse=True):
        if room <= cost(id_range) / 2:
            tasks.append([])
            room = _task_seconds(build, remaining)
        tasks[-1].append(id_range)
        room, remaining = room - cost(id_range), remaining - cost(id_range)
    return tasks


def _task_seconds(build: Build, remaining: float) -> float:
    """Tasks shrink towards the end, so that all cores finish together however wrong the estimates are."""
    least, most = _TASK_SECONDS
    return min(max(remaining / (1.5 * build.cores), least), most)


def can_be_joined(dataset: Dataset) -> bool:
    """Joining copies row groups, and would leave the key index behind."""
    return dataset.table != "entities"


def _cost(dataset: Dataset, files_read: int, memory: int) -> float:
    return _PER_FILE * (files_read + 1) + _PER_BYTE * memory * (_CLAIMS_FACTOR if dataset.table == "claims" else 1)


def _memory(inputs: list[Stored]) -> int:
    return sum(span.memory for one in inputs for span in one.file.spans)


def _key_ranges(dataset: Dataset, key: str, inputs: list[Stored], count: int) -> Iterator[IdRange]:
    """Up to `count` ranges of about equal size. A row group's rows are taken to lie around its middle."""
    spans = [span for one in inputs for span in one.file.spans]
    total_memory, total_bytes = _memory(inputs), sum(one.file.bytes for one in inputs)
    bounds, filled = {0, _END}, 0
    for span in sorted(spans, key=lambda span: span.low + span.high):
        if filled >= total_memory * (len(bounds) - 1) / count:
            bounds.add((span.low + span.high) // 2)
        filled += span.memory
    for low, high in pairwise(sorted(bounds)):
        overlapping, memory = [], 0
        for source, group, file in inputs:
            if numbers := [number for number, span in enumerate(file.spans) if span.low < high and low <= span.high]:
                overlapping.append(Input(source, group, file.path, numbers))
                memory += sum(file.spans[number].memory for number in numbers)
        yield IdRange(dataset, key, low, high, memory, memory * total_bytes // total_memory, overlapping)
