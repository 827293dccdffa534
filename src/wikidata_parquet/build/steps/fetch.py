"""Makes a wave's group files and its parts of the base readable, downloading those that are not local."""

from pathlib import Path

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Merged
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset


def fetch(build: Build, wave: int) -> None:
    plan, groups = build.records.parts_plan(), build.records.merged_groups()
    if plan.id_files != tuple(file for merged in groups for file in merged.id_files):
        raise DamageError("a group that was made again differs from the one that finalise was planned with", "finalise")
    for dataset in plan.waves[wave].of_base:
        build.base.fetch(dataset)
    fetch_group_files(build, groups, plan.waves[wave].reads)


def fetch_group_files(build: Build, groups: list[Merged], datasets: list[Dataset]) -> list[tuple[int, Path]]:
    """Returns the number of each file's group, and where the file can be read."""
    fetched = []
    for merged in groups:
        for table in (table for table in merged.tables if table.dataset in datasets and table.files):
            store, repo = build.group_store(table.dataset), build.repo(table.dataset)
            if lost := store.fetch(repo, [file.plain() for file in table.files]):
                raise DamageError.of(f"{repo}/{lost[0].path}", f"group {merged.group.number}")
            fetched += [(merged.group.number, store.readable(repo, file.path)) for file in table.files]
    return fetched
