"""The end of a wave: its rows are accounted for, and its parts go to the destination."""

from collections import defaultdict
from itertools import groupby, pairwise
from pathlib import Path

import msgspec
import pq_glue

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import PartsPlan, Published, SortedRange, Tally
from wikidata_parquet.build.tasks import can_be_joined
from wikidata_parquet.build.transfer import confirm, send
from wikidata_parquet.build.work import Job
from wikidata_parquet.errors import DamageError
from wikidata_parquet.manifest import Manifest, Part
from wikidata_parquet.tables.catalogue import Dataset

Sorted = list[tuple[SortedRange, Path]]  # with the folder of each


def publish(build: Build, number: int) -> Published:
    plan = build.parts_plan()
    ranges: dict[Dataset, Sorted] = defaultdict(list)
    for task in plan.waves[number].tasks:
        for one in build.read(Job("sort", task), list[SortedRange], "finalise"):
            ranges[one.dataset].append((one, build.work.parts(task)))

    manifests, receipts = [], {}
    for dataset, expected in plan.waves[number].expected:
        parts = _assemble(ranges[dataset], build.settings.part_mb * 1e6 if can_be_joined(dataset) else 0)
        _account(dataset, expected, ranges[dataset], list(parts))
        manifests.append(_manifest(build, plan, dataset, list(parts)))
        local = {part.sealed(): path for part, path in parts.items()}
        send(build.destination, build.repo(dataset), local, "finalise")
        receipts[build.repo(dataset)] = confirm(build.destination, build.repo(dataset), local, "finalise")
    return Published(manifests, receipts)


def delete_wave(build: Build, number: int) -> None:
    wave = build.parts_plan().waves[number]
    for task in wave.tasks:
        files.remove(build.work.parts(task))
    holders = [(build.group_store(dataset), dataset) for dataset in wave.reads]
    for store, dataset in dict.fromkeys([*holders, *((build.destination, dataset) for dataset, _ in wave.expected)]):
        store.drop_groups(build.repo(dataset))


def _assemble(ranges: Sorted, part_bytes: float) -> dict[Part, Path]:
    """Name the parts. A key is sorted in pieces to keep cores busy, and those that fit one part are joined again."""
    named = {}
    ordered = sorted(ranges, key=lambda pair: (pair[0].key, pair[0].low))
    for key, of_key in groupby(ordered, lambda pair: pair[0].key):
        runs: list[list[tuple[Part, Path]]] = []
        for piece, path in ((piece, folder / piece.path) for one, folder in of_key for piece in one.parts):
            if not runs or sum(other.bytes for other, _ in runs[-1]) + piece.bytes > part_bytes:
                runs.append([])
            runs[-1].append((piece, path))
        for index, (part, path) in enumerate(map(_join, runs)):
            named[msgspec.structs.replace(part, path=f"{key}/part-{index:05}-of-{len(runs):05}.parquet")] = path
    return named


def _join(pieces: list[tuple[Part, Path]]) -> tuple[Part, Path]:
    if len(pieces) == 1:
        return pieces[0]
    files.require_sound(dict(pieces), "finalise")
    (first, path), (last, _) = pieces[0], pieces[-1]
    joined = path.with_suffix(".joined")
    rows = pq_glue.concat([path for _, path in pieces], joined)
    sealed = files.seal(joined.parent, joined.name)
    return Part(sealed.path, sealed.bytes, sealed.sha256, rows, first.min_id, last.max_id), joined


def _account(dataset: Dataset, expected: Tally, ranges: Sorted, parts: list[Part]) -> None:
    """Every row that `process` made has been written or withheld, once and unchanged."""
    written = sum((one.written for one, _ in ranges), Tally())
    found = sum((one.withheld for one, _ in ranges), written)
    if found != expected or written.rows != sum(part.rows for part in parts):
        raise DamageError(f"the rows of {dataset} do not add up: the source gave {expected}, and the parts {found}")
    if any(one.key == other.key and one.max_id >= other.min_id for one, other in pairwise(parts)):
        raise DamageError(f"the parts of {dataset} are not in id order")


def _manifest(build: Build, plan: PartsPlan, dataset: Dataset, parts: list[Part]) -> Manifest:
    counts = msgspec.structs.replace(plan.counts, rows=sum(part.rows for part in parts))
    edition = msgspec.structs.asdict(msgspec.structs.replace(build.plan.edition, settings=plan.settings))
    return Manifest(**edition, set=dataset.set, table=dataset.table, counts=counts, files=parts)
