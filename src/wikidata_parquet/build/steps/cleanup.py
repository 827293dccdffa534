"""Removes a verified group from the work folder, keeping a copy if that saves a download."""

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps.transfer import staged_files


def cleanup(build: Build, group: int) -> None:
    policy = build.settings.keep_group_files
    has_room = files.free_bytes(build.work.root) >= build.settings.keep_min_free_gb * 1e9
    # A group that is made again during finalise is always kept. The Hub stores equal content only once,
    # so if it served the first upload wrongly, it would serve this one wrongly too.
    if policy == "always" or (policy == "auto" and has_room) or build.is_done(Job("plan_parts")):
        for store, repo, staged in staged_files(build, group):
            store.keep(repo, staged)


def delete_staging(build: Build, group: int) -> None:
    files.remove(build.work.staging(group))
