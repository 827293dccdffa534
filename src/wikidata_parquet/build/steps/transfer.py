"""Lists the files of a group that `upload`, `verify` and `cleanup` work on."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Merged
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.storage.store import Local, Store


def staged_files(build: Build, group: int) -> list[tuple[Store, str, Local]]:
    """Return the store, the repo and the local files of each table in a group."""
    merged = build.records.read(Job("merge", group), Merged, f"group {group}")
    folder = build.work.staging(group)
    # If a group is made again during finalise, the tables that are finished have no use for it.
    waves = build.records.parts_plan().waves if build.is_done(Job("plan_parts")) else []
    finished = {one for number, wave in enumerate(waves) if build.is_done(Job("publish", number)) for one in wave.reads}
    tables = [(table, build.repo(table.dataset)) for table in merged.tables if table.dataset not in finished]
    return [
        (build.group_store(table.dataset), repo, {file.plain(): folder / repo / file.path for file in table.files})
        for table, repo in tables
        if table.files
    ]
