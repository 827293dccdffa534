"""Ends a wave: accounts for its rows, and stores its parts in the destination."""

from collections import defaultdict

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import PartsPlan, Published
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Manifest, Part
from wikidata_parquet.sorting.joining import SortedRanges, final_parts
from wikidata_parquet.sorting.records import SortedDataset, Tally


def publish(build: Build, number: int) -> Published:
    plan = build.parts_plan()
    results: dict[Dataset, list[SortedDataset]] = defaultdict(list)
    ranges: dict[Dataset, SortedRanges] = defaultdict(list)
    for task in plan.waves[number].tasks:
        for result in build.read(Job("sort", task), list[SortedDataset], "finalise"):
            results[result.dataset].append(result)
            ranges[result.dataset] += [(one, build.work.parts(task)) for one in result.ranges]

    manifests, receipts = [], {}
    for dataset, expected in plan.waves[number].expected:
        parts = final_parts(ranges[dataset], dataset.declaration.part_bytes(build.settings.part_mb))
        _account_for_rows(dataset, expected, results[dataset], list(parts))
        manifests.append(_manifest(build, plan, dataset, list(parts)))
        local = {part.plain(): path for part, path in parts.items()}
        build.destination.send(build.repo(dataset), local, "finalise")
        receipts[build.repo(dataset)] = build.destination.verify(build.repo(dataset), local, "finalise")
    return Published(manifests, receipts)


def delete_wave(build: Build, number: int) -> None:
    wave = build.parts_plan().waves[number]
    for task in wave.tasks:
        files.remove(build.work.parts(task))
    holders = [(build.group_store(dataset), dataset) for dataset in wave.reads]
    for store, dataset in dict.fromkeys([*holders, *((build.destination, dataset) for dataset, _ in wave.expected)]):
        store.drop_groups(build.repo(dataset))


def _account_for_rows(dataset: Dataset, expected: Tally, results: list[SortedDataset], parts: list[Part]) -> None:
    """Checks that every row that `process` made has been written or withheld, once and unchanged."""
    written = sum((one.written for one in results), Tally())
    found = sum((one.withheld for one in results), written)
    if found != expected or written.rows != sum(part.rows for part in parts):
        raise DamageError(f"the rows of {dataset} do not add up: the source gave {expected}, and the parts {found}")


def _manifest(build: Build, plan: PartsPlan, dataset: Dataset, parts: list[Part]) -> Manifest:
    counts = msgspec.structs.replace(plan.counts, rows=sum(part.rows for part in parts))
    edition = msgspec.structs.asdict(msgspec.structs.replace(build.plan.edition, settings=plan.settings))
    return Manifest(**edition, set=dataset.set, table=dataset.table, counts=counts, files=parts)
