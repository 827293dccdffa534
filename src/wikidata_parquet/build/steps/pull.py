"""Downloads a remote chunk into the work folder."""

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.files import FileDigest


def pull(build: Build, chunk: int) -> FileDigest:
    path = build.work.pulled(chunk)
    with build.access.connection(chunk):
        build.plan.source.download(chunk, build.access)
    files.sync(path)
    return files.digest(path.parent, path.name)


def pull_again_if_damaged(build: Build, chunk: int) -> None:
    path = build.work.pulled(chunk)
    if not build.records.read(Job("pull", chunk), FileDigest, f"chunk {chunk}").matches(path):
        log.info("%s has changed since it was downloaded", path)
        with build.access.connection(chunk):
            path.unlink(missing_ok=True)
            build.plan.source.download(chunk, build.access)
