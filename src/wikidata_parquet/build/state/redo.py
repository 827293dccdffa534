"""Forgets some finished work, so that the next run makes it again from the source."""

from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build, reopen
from wikidata_parquet.build.state.locks import no_jobs_running, run_lock
from wikidata_parquet.build.state.planning import new_build_id
from wikidata_parquet.build.state.run_start import discard_stored_work
from wikidata_parquet.build.state.work import CHUNK_RULES, GROUP_RULES, Job, Work
from wikidata_parquet.errors import LaterVersionError, UserError


def redo(work: Work, scope: str, number: int | None) -> str:
    """Forgets a chunk, a group, finalise or the whole build. Returns words for what will be made again."""
    with run_lock(), no_jobs_running(work):
        if scope == "build":
            return _redo_build(work)
        build = reopen(work)
        if build.is_done(Job("promote")):
            raise _published(build)
        if scope == "finalise":
            _forget_fetches(work)
            _forget(work, Job("plan_parts"))
            work.delete_parts()
            return "the tables that are not finished"
        assert number is not None
        return _redo_chunk(build, number) if scope == "chunk" else _redo_group(build, number)


def _redo_build(work: Work) -> str:
    try:
        build = reopen(work)
    except LaterVersionError:
        raise
    except UserError:
        pass  # With no plan there is no destination to ask. The next run keeps the id, and so owns what is there.
    else:
        if build.is_done(Job("plan_parts")) and build.destination.is_taken():
            raise _published(build)
        discard_stored_work(build)
        files.write_bytes(work.build_id, new_build_id().encode())
    work.delete_all_work()
    return "the whole build"


def _redo_chunk(build: Build, chunk: int) -> str:
    if chunk not in range(build.plan.chunks):
        raise UserError(f"there is no chunk {chunk}: the last is {build.plan.chunks - 1}.")
    for group in (one.group for one in build.records.rounds()):
        if group and chunk in group.chunks and build.is_done(Job("merge", group.number)):
            return _redo_group(build, group.number)
    _forget_chunk(build.work, chunk)
    return f"chunk {chunk}"


def _redo_group(build: Build, number: int) -> str:
    if number not in range(groups := build.records.rounds()[-1].groups):
        raise UserError(f"there is no group {number}: {groups} have been cut.")
    group = build.records.group(number)
    _forget_fetches(build.work)
    for rule in reversed(GROUP_RULES):
        _forget(build.work, Job(rule, number))
    for chunk in group.chunks:
        _forget_chunk(build.work, chunk)
    return f"group {number} (chunks {group.first} to {group.last})"


def _forget_fetches(work: Work) -> None:
    for wave in set(work.numbers("fetch")) - set(work.numbers("publish")):
        _forget(work, Job("fetch", wave))


def _forget_chunk(work: Work, chunk: int) -> None:
    for rule in reversed(CHUNK_RULES):
        _forget(work, Job(rule, chunk))
    work.pulled(chunk).unlink(missing_ok=True)


def _forget(work: Work, job: Job) -> None:
    for path in (Path(work.marker(*job)), work.record(job), work.failure(job)):
        path.unlink(missing_ok=True)


def _published(build: Build) -> UserError:
    return UserError(
        f"{build.destination.location} is published, and a release is never overwritten. "
        "To build it again, name another `release`."
    )
