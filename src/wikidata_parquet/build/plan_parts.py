"""The plan of finalise: each key is cut into id ranges, ranges are shared out among tasks, and tasks form waves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wikidata_parquet import files
from wikidata_parquet.build.census import count_ids
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.pinning import has_been_edited
from wikidata_parquet.build.records import GroupFile, IdRange, Input, Intake, PartsPlan, Tally, Task, Wave
from wikidata_parquet.build.work import Job, task_file
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.manifest import Counts
from wikidata_parquet.tables.catalogue import KEY_COLUMNS, Dataset

_END = 2**63 - 1
# What sorting costs, in seconds. Only the proportions matter much.
_PER_FILE = 0.0006
_PER_BYTE = 7e-9
_CLAIMS_FACTOR = 2
_TASK_SECONDS = (2, 90)


class _Stored(NamedTuple):
    dataset: Dataset
    group: int
    file: GroupFile


def plan_parts(build: Build) -> PartsPlan:
    if Path(build.source).is_file() and has_been_edited(build):
        raise DamageError(f"the source {build.source} was edited while it was being read")
    groups = build.merged_groups()
    stored: dict[Dataset, list[_Stored]] = defaultdict(list)
    tallies: dict[Dataset, Tally] = defaultdict(Tally)
    for merged in groups:
        for table in merged.tables:
            stored[table.dataset] += [_Stored(table.dataset, merged.group.number, file) for file in table.files]
            tallies[table.dataset] += table.tally
    _warn_of_unmatched_keys(build, stored)

    waves: list[Wave] = []
    # After `redo finalise` there are records of earlier tasks, and waves that have been published.
    first_task = max(build.work.numbers("sort"), default=-1) + 1
    with files.fresh_folder(build.work.tasks) as folder:
        census = count_ids(build, groups, folder)
        for datasets in _waves(build, stored):
            tasks = [] if build.is_done(Job("publish", len(waves))) else _tasks(build, datasets, stored)
            for number, some in enumerate(tasks, first_task):
                files.write_record(folder / task_file(number), Task(some, census.doubled, census.mentions))
            expected = [(one, sum((tallies[source] for source in build.inputs_of(one)), Tally())) for one in datasets]
            reads = list(dict.fromkeys(source for dataset in datasets for source in build.inputs_of(dataset)))
            waves.append(Wave(expected, reads, list(range(first_task, first_task := first_task + len(tasks)))))

    intake = sum((merged.intake for merged in groups), Intake())
    entities = Counter(intake.entities) - census.doubled_by_set
    published = sum(entities[name] for name in build.settings.selection.sets)
    quarantined = intake.quarantined + census.doubled_by_set.total()
    if not entities.total():
        raise UserError(f"there is nothing to publish: {intake.lines} lines were read, {quarantined} of them bad.")
    left_out = entities.total() - published
    return PartsPlan(waves, Counts(0, intake.lines, published, quarantined, left_out, intake.bare_labels))


def _warn_of_unmatched_keys(build: Build, stored: dict[Dataset, list[_Stored]]) -> None:
    for column, chosen in (("language", build.settings.languages), ("site", build.settings.sites)):
        datasets = [dataset for dataset in build.grouped if KEY_COLUMNS.get(dataset.table) == column]
        found = {one.file.key for dataset in datasets for one in stored[dataset]}
        if datasets and (unmatched := sorted(set(chosen or ()) - found - {"mul"})):
            log.warning("No row has the %s %s.", column, ", ".join(unmatched))


def _waves(build: Build, stored: dict[Dataset, list[_Stored]]) -> Iterator[list[Dataset]]:
    """As few waves as keep each within the size of the largest table, or of a smallest group if that is more."""
    # The labels and all that is made from them go together, so that their group files are needed once.
    units: dict[object, list[Dataset]] = defaultdict(list)
    for dataset in build.published:
        units["labels" if build.mentioning and build.inputs_of(dataset)[0].table == "labels" else dataset].append(
            dataset
        )

    def size(datasets: list[Dataset]) -> int:
        sources = {source for dataset in datasets for source in build.inputs_of(dataset)}
        return sum(one.file.bytes for source in sources for one in stored[source])

    ordered = sorted(units.values(), key=size, reverse=True)
    budget = max(size(ordered[0]), min(build.settings.group_min_gb, build.settings.group_max_gb) * 1e9)
    wave: list[Dataset] = []
    for unit in ordered:
        if size(wave + unit) > budget:
            yield wave
            wave = []
        wave = wave + unit
    yield wave


def _tasks(build: Build, datasets: list[Dataset], stored: dict[Dataset, list[_Stored]]) -> list[list[IdRange]]:
    """Tasks long enough to be worth a process and short enough to keep all cores busy, the longest first."""
    by_key: dict[tuple[Dataset, str], list[_Stored]] = defaultdict(list)
    for dataset in datasets:
        for one in (one for source in build.inputs_of(dataset) for one in stored[source]):
            by_key[dataset, one.file.key].append(one)
    costs = {place: _cost(place[0], len(inputs), _memory(inputs)) for place, inputs in by_key.items()}
    least, most = _TASK_SECONDS
    target = min(max(sum(costs.values()) / (2 * build.cores), least), most)

    ranges: list[IdRange] = []
    for place, inputs in sorted(by_key.items()):
        parts = sum(one.file.bytes for one in inputs) / (build.settings.part_mb * 1e6)
        ranges += _key_ranges(*place, inputs, max(math.ceil(parts), round(costs[place] / target)))

    def cost(one: IdRange) -> float:
        return _cost(one.dataset, len(one.inputs), one.memory)

    tasks: list[list[IdRange]] = []
    filled = target
    for id_range in sorted(ranges, key=cost, reverse=True):
        if filled + cost(id_range) / 2 >= target:
            tasks.append([])
            filled = 0
        tasks[-1].append(id_range)
        filled += cost(id_range)
    return tasks


def _cost(dataset: Dataset, files_read: int, memory: int) -> float:
    return _PER_FILE * (files_read + 1) + _PER_BYTE * memory * (_CLAIMS_FACTOR if dataset.table == "claims" else 1)


def _memory(inputs: list[_Stored]) -> int:
    return sum(span.memory for one in inputs for span in one.file.spans)


def _key_ranges(dataset: Dataset, key: str, inputs: list[_Stored], count: int) -> Iterator[IdRange]:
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
