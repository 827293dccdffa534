"""Ends a wave: accounts for its rows, and stores its parts in the destination."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Published
from wikidata_parquet.build.state.work import Job, mentions_file
from wikidata_parquet.errors import DamageError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromRedirects
from wikidata_parquet.format.manifest import Manifest, Part
from wikidata_parquet.sorting.joining import final_parts
from wikidata_parquet.sorting.records import SortedDataset, Tally
from wikidata_parquet.storage.store import Receipt


def publish(build: Build, number: int) -> Published:
    plan = build.records.parts_plan()
    wave, header = plan.waves[number], replace(build.plan.header, settings=plan.settings)
    results: dict[Dataset, dict[Path, SortedDataset]] = defaultdict(dict)  # each by the folder of its task
    for task in wave.tasks:
        for result in build.records.read(Job("sort", task), list[SortedDataset], "finalise"):
            results[result.dataset][build.work.parts(task)] = result

    manifests, receipts, mentions = [], {}, {}
    for dataset, expected in wave.expected:
        _account_for_rows(dataset, expected, wave.base_rows[str(dataset)], list(results[dataset].values()))
        if dataset in build.datasets.mentioning:
            mentions[dataset.set] = _merge_mentions(build, dataset.set, results[dataset])
        if dataset in build.datasets.published:
            parts, receipts[build.repo(dataset)] = _store_parts(build, dataset, results[dataset])
            manifest = Manifest.of(header, dataset, plan.counts, parts)
            manifest = manifest.with_classes(build.base.outside_classes(dataset))
            has_redirects = dataset.declaration.made_from == FromRedirects()
            manifests.append(replace(manifest, first_hops=plan.first_hops) if has_redirects else manifest)
    statements = [dataset for dataset, _ in wave.expected if dataset.declaration.entity_field == "claims"]
    unparsed = sum(result.unparsed for dataset in statements for result in results[dataset].values())
    return Published(manifests, receipts, mentions, unparsed)


def _store_parts(
    build: Build, dataset: Dataset, results: dict[Path, SortedDataset]
) -> tuple[list[Part], list[Receipt]]:
    ranges = [
        (one, build.base.folder(dataset) if one.is_kept else folder)
        for folder, result in results.items()
        for one in result.ranges
    ]
    kept = {folder / part.path: part for one, folder in ranges if one.is_kept for part in one.parts}
    table = dataset.declaration
    parts = final_parts(ranges, table.part_bytes(build.settings.part_mb), table.largest_part_rows)
    if sum(part.rows for part in parts) != sum(part.rows for one, _ in ranges for part in one.parts):
        raise DamageError(f"the rows of {dataset} do not add up when its parts are joined", "finalise")
    store, repo = build.destination, build.repo(dataset)
    local = {part.plain(): path for part, path in parts.items() if path not in kept}
    store.send(repo, local, "finalise")
    receipts = store.verify(repo, local, "finalise")
    if reused := {part.path: kept[path] for part, path in parts.items() if path in kept}:
        receipts += store.reuse(repo, build.base.repo(dataset), reused)
    return list(parts), receipts


def _merge_mentions(build: Build, set_name: str, results: dict[Path, SortedDataset]) -> FileDigest:
    from wikidata_parquet.sorting.id_files import distinct, merged_ids, write_ids  # other waves need no NumPy

    found = [(one.mentions, folder / one.mentions.path) for folder, one in results.items() if one.mentions]
    for file, path in found:
        files.require_intact({file: path}, "finalise")
    build.work.mentions.mkdir(exist_ok=True)
    windows = map(distinct, merged_ids([path for _, path in found]))
    merged = write_ids(build.work.mentions, mentions_file(set_name), windows)
    files.sync(build.work.mentions / merged.path, build.work.mentions)
    return merged


def delete_wave(build: Build, number: int) -> None:
    wave = build.records.parts_plan().waves[number]
    for task in wave.tasks:
        files.remove(build.work.parts(task))
    for dataset in wave.of_base:
        files.remove(build.work.base_copy(dataset))
    holders = [(build.group_store(dataset), dataset) for dataset in wave.reads]
    holders += [(build.destination, dataset) for dataset, _ in wave.expected if dataset in build.datasets.published]
    for store, dataset in dict.fromkeys(holders):
        store.drop_groups(build.repo(dataset))


def _account_for_rows(dataset: Dataset, expected: Tally, base_rows: int, results: list[SortedDataset]) -> None:
    """Checks that every row that `process` made has been written or withheld, once and unchanged."""
    expected = sum((one.added for one in results), expected)
    found = sum((one.written + one.withheld for one in results), Tally())
    in_parts = sum(part.rows for result in results for one in result.ranges for part in one.parts)
    if found != expected or (not base_rows and in_parts != sum(one.written.rows for one in results)):
        raise DamageError(f"the rows of {dataset} do not add up: the source gave {expected}, and the parts {found}")
    if (read := sum(one.base_rows for one in results)) != base_rows:
        raise DamageError(f"the rows of {dataset} do not add up: the base has {base_rows:,}, and {read:,} were read")
