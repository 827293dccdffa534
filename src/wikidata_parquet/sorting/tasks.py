"""Cuts each key into ranges that can be sorted apart, and shares the ranges out among tasks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import pyarrow as pa

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.ids import ordinals
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting.records import BASE, GroupFile, RangeInput, SortKey, SortRange, Span
from wikidata_parquet.sorting.runs import sort_key

# What sorting costs, in seconds. Only the proportions matter much.
_PER_FILE = 0.0006
_PER_BYTE = {"plain": 7e-9, "compact snaks": 20e-9}
_TASK_SECONDS = (2, 90)
_MEMORY_PER_BYTE = 5  # of a published part


class StoredFile(NamedTuple):
    dataset: Dataset
    group: int
    file: GroupFile


def whole_part(dataset: Dataset, part: Part) -> StoredFile:
    """Describes a base's part, of a table in id order, as input for another table."""
    span = Span((_ordinal(part.min_id),), (_ordinal(part.max_id),), part.rows, part.bytes * _MEMORY_PER_BYTE)
    return StoredFile(dataset, BASE, GroupFile(part.path, part.bytes, part.sha256, part.key, [span]))


def plan_tasks(
    inputs: Mapping[Dataset, Sequence[StoredFile]], base: Mapping[Dataset, Sequence[Part]], part_mb: float, cores: int
) -> list[list[SortRange]]:
    """Returns the tasks, longest first: each worth a process, and short enough to keep all cores busy."""
    by_key: dict[tuple[Dataset, str], list[StoredFile]] = defaultdict(list)
    base_by_key: dict[tuple[Dataset, str], list[Part]] = defaultdict(list)
    for dataset, stored_files in inputs.items():
        for stored in stored_files:
            by_key[dataset, stored.file.key].append(stored)
        for part in base[dataset]:
            base_by_key[dataset, part.key].append(part)
    costs = {place: _cost(place[0], len(stored), _memory(stored)) for place, stored in by_key.items()}
    target = _task_seconds(sum(costs.values()), cores)

    ranges: list[SortRange] = []
    for place in sorted({*by_key, *base_by_key}):
        stored_files = by_key[place]
        if place in base_by_key:
            ranges += _base_ranges(place[0], stored_files, base_by_key[place])
            continue
        parts = math.ceil(sum(stored.file.bytes for stored in stored_files) / (part_mb * 1e6))
        cuts = _cuts(stored_files, max(parts, round(costs[place] / target)))
        ranges += [_range(*place, stored_files, low or (), high) for low, high in pairwise([None, *cuts, None])]

    def cost(one: SortRange) -> float:
        return _cost(one.dataset, len(one.inputs), one.memory + (one.base.bytes * _MEMORY_PER_BYTE if one.base else 0))

    tasks: list[list[SortRange]] = []
    room, remaining = 0.0, sum(map(cost, ranges))
    for one in sorted(ranges, key=cost, reverse=True):
        if room <= cost(one) / 2:
            tasks.append([])
            room = _task_seconds(remaining, cores)
        tasks[-1].append(one)
        room, remaining = room - cost(one), remaining - cost(one)
    return tasks


def _task_seconds(remaining: float, cores: int) -> float:
    """Tasks shrink towards the end, so that all cores finish together however wrong the estimates are."""
    least, most = _TASK_SECONDS
    return min(max(remaining / (1.5 * cores), least), most)


def _cost(dataset: Dataset, files_read: int, memory: int) -> float:
    return _PER_FILE * (files_read + 1) + _PER_BYTE[dataset.declaration.work_form] * memory


def _memory(stored_files: Sequence[StoredFile]) -> int:
    return sum(span.memory for stored in stored_files for span in stored.file.spans)


def _range(
    dataset: Dataset, key: str, stored_files: Sequence[StoredFile], low: SortKey, high: SortKey | None
) -> SortRange:
    inputs, memory = [], 0
    for source, group, file in stored_files:
        numbers = [n for n, span in enumerate(file.spans) if low <= span.high and (high is None or span.low < high)]
        if numbers:
            inputs.append(RangeInput(dataset=source, group=group, path=file.path, row_groups=numbers))
            memory += sum(file.spans[number].memory for number in numbers)
    size = memory and memory * sum(stored.file.bytes for stored in stored_files) // _memory(stored_files)
    return SortRange(dataset=dataset, key=key, low=low, high=high, memory=memory, bytes=size, inputs=inputs)


def _base_ranges(dataset: Dataset, stored_files: Sequence[StoredFile], parts: list[Part]) -> Iterator[SortRange]:
    """Yields a range for each part of one key. If the order is not by id, they overlap until they are sorted."""
    for number, (part, following) in enumerate(zip(parts, [*parts[1:], None], strict=True)):
        low, high = sort_key(part.first, _ordinal(part.min_id)) if number else (), None
        if following:
            high = sort_key(following.first, _ordinal(following.max_id if following.first else following.min_id))
        yield msgspec.structs.replace(
            _range(dataset, part.key, stored_files, low, high), base=part, next_base=following
        )


def _ordinal(id_: str) -> int:
    return int(ordinals(pa.array([id_]))[0])


def _cuts(stored_files: Sequence[StoredFile], count: int) -> list[SortKey]:
    """Returns the keys that make up to `count` ranges of about equal size. Half of a row group counts at each end."""
    spans = [span for stored in stored_files for span in stored.file.spans]
    ends = sorted((key, span.memory / 2) for span in spans for key in (span.low, span.high))
    step, filled = _memory(stored_files) / count, 0.0
    cuts: list[SortKey] = [ends[0][0]]
    for key, memory in ends:
        if filled >= step * len(cuts) and key > cuts[-1]:
            cuts.append(key)
        filled += memory
    return cuts[1:]
