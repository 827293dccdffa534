"""Shares the sorting of some datasets out among tasks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting.ranges import MEMORY_PER_BYTE, KeyRows, StoredKey
from wikidata_parquet.sorting.records import SortRange

_SECONDS_PER_FILE = 0.0006
_TASK_SECONDS = (2, 90)


def plan_tasks(
    inputs: Mapping[Dataset, Sequence[StoredKey]], base: Mapping[Dataset, Sequence[Part]], part_mb: float, cores: int
) -> list[list[SortRange]]:
    """Returns the tasks, longest first: each worth a process, and short enough to keep all cores busy."""
    keys = [rows for dataset in sorted(inputs) for rows in _by_key(dataset, inputs[dataset], base[dataset])]
    costs = [_cost(rows.dataset, len(rows.stored), rows.memory) for rows in keys]
    target = _task_seconds(sum(costs), cores)
    for_each_core = max(sum(costs) / cores, target)
    ranges: list[SortRange] = []
    for rows, seconds in zip(keys, costs, strict=True):
        ranges += rows.ranges(part_mb, wanted=round(seconds / target), least=round(seconds / for_each_core))

    def cost(one: SortRange) -> float:
        return _cost(one.dataset, len(one.inputs), one.memory + sum(part.bytes for part in one.base) * MEMORY_PER_BYTE)

    tasks: list[list[SortRange]] = []
    room, remaining = 0.0, sum(map(cost, ranges))
    for one in sorted(ranges, key=cost, reverse=True):
        is_worth_a_process = remaining >= _TASK_SECONDS[0] / 4
        if not tasks or (room <= cost(one) / 2 and is_worth_a_process):
            tasks.append([])
            room = _task_seconds(remaining, cores)
        tasks[-1].append(one)
        room, remaining = room - cost(one), remaining - cost(one)
    # Small keys share files and row groups, which are read once if the keys are taken in their order.
    return [sorted(task, key=lambda one: (one.dataset, one.key, one.low)) for task in tasks]


def _by_key(dataset: Dataset, stored_keys: Sequence[StoredKey], base: Sequence[Part]) -> Iterator[KeyRows]:
    by_key: dict[str, tuple[list[StoredKey], list[Part]]] = defaultdict(lambda: ([], []))
    for stored in stored_keys:
        by_key[stored.key][0].append(stored)
    for part in base:
        by_key[part.key][1].append(part)
    return (KeyRows(dataset, key, *by_key[key]) for key in sorted(by_key))


def _task_seconds(remaining: float, cores: int) -> float:
    """Tasks shrink towards the end, so that all cores finish together however wrong the estimates are."""
    least, most = _TASK_SECONDS
    return min(max(remaining / (1.5 * cores), least), most)


def _cost(dataset: Dataset, files_read: int, memory: int) -> float:
    return _SECONDS_PER_FILE * (files_read + 1) + dataset.declaration.work_form.sort_seconds_per_byte * memory
