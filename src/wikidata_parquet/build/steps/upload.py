"""Sends a group's files to their store."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.steps.transfer import send, staged_files


def upload(build: Build, group: int) -> None:
    for store, repo, staged in staged_files(build, group):
        send(store, repo, staged, f"group {group}")
