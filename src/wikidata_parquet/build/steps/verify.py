"""Checks that the store has a group's files with their sizes and hashes, and sends again what differs."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.steps.transfer import staged_files


def verify(build: Build, group: int) -> None:
    for store, repo, staged in staged_files(build, group):
        store.verify(repo, staged, f"group {group}")
