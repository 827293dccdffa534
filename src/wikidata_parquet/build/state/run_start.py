"""What a run does before its first job. A dry-run does none of it."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from wikidata_parquet import files
from wikidata_parquet.build.state.advice import explaining_full_disk
from wikidata_parquet.build.state.context import Build, reopen
from wikidata_parquet.build.state.locks import job_lock, no_jobs_running, run_lock
from wikidata_parquet.build.state.records import WORK_FORMAT
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import WORK, Job, Work

_SNAKEMAKE_LOCKS = Path(".snakemake/locks")


def start_run(build: Build, command: str = "") -> TextIO:
    """Takes the folder for this run, and checks that the build can go on. Returns the lock, which must stay open.

    `command` is kept for `status`, which shows it as the way to resume.
    """
    with explaining_full_disk(), ExitStack() as on_failure:
        lock = on_failure.enter_context(run_lock())
        lock.write(build.release)
        lock.flush()
        _clear_locks_of_dead_runs()
        for release in build.supersedes:
            _discard(work := Work(WORK / release))
            work.delete_folder()
        if build.begins_again:
            _discard(build.work)
        if build.work.is_begun:
            _note_moved_source(build)
            _check_resumption(build)
        else:
            _claim_work_folder(build)
        if command:
            files.write_bytes(build.work.command, os.fsencode(command))
        on_failure.pop_all()
    return lock


def discard_stored_work(build: Build) -> None:
    """Removes an unfinished build from its destination. Builds of work format 2 left no mark of ownership there."""
    if build.plan.work_format <= 2:
        build.destination.discard_unowned()
    build.destination.discard()


def _clear_locks_of_dead_runs() -> None:
    """No other run is alive, so a lock of Snakemake's that names our markers was left by one that was killed."""
    for path in _SNAKEMAKE_LOCKS.glob("*.lock"):
        if any(Path(line).parts[:3:2] == (WORK.name, "markers") for line in path.read_text().splitlines()):
            path.unlink()


def _discard(work: Work) -> None:
    with no_jobs_running(work):
        earlier = reopen(work)
        files.write_bytes(work.build_id, earlier.plan.header.build.encode())  # work format 2 had no such file
        discard_stored_work(earlier)
        work.delete_all_work()


def _claim_work_folder(build: Build) -> None:
    files.write_bytes(build.work.build_id, build.plan.header.build.encode())
    with job_lock(build.work, Job("plan_chunks")):
        if not build.work.is_begun:  # the first job of a killed run may have ended meanwhile
            build.work.delete_all_work()  # an interrupted `redo build` leaves some behind


def _note_moved_source(build: Build) -> None:
    """Jobs read the source's place from the plan on disk. An earlier version's plan is never rewritten."""
    if build.plan.work_format == WORK_FORMAT and build.plan != stored_plan(build.work):
        files.write_record(build.work.record(Job("plan_chunks")), build.plan)


def _check_resumption(build: Build) -> None:
    """Since the last run, a token may have expired or the disk may have filled."""
    files.remove_matching(build.work.root, ["failures/*.json"])
    if not build.is_done(Job("promote")):
        build.destination.check_access()
        if not build.is_done(Job("plan_parts")):
            check_space(build, build.records.rounds()[-1])
