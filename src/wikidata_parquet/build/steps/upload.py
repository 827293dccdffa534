"""Sends a group's files to their store."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.steps.transfer import staged_files


def upload(build: Build, group: int) -> None:
    for store, repo, staged in staged_files(build, group):
        store.send(repo, staged, f"group {group}")
