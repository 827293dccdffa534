"""The locks that keep two runs, or two processes of one job, apart. The system frees a lock when its process dies."""

import fcntl
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from wikidata_parquet.build.state.work import RUN_LOCK, Job, Work
from wikidata_parquet.errors import UserError

# `status` holds the run lock for an instant when it looks whether a run is alive.
_PATIENCE_SECONDS = 0.2


def run_lock() -> TextIO:
    """Locks the current folder for one run, until the returned file is closed."""
    RUN_LOCK.parent.mkdir(exist_ok=True)
    lock = RUN_LOCK.open("a+")
    if not _try_to_lock(lock, fcntl.LOCK_EX):
        time.sleep(_PATIENCE_SECONDS)
        if not _try_to_lock(lock, fcntl.LOCK_EX):
            lock.close()
            raise UserError(
                f"another run is at work in {RUN_LOCK.absolute().parents[1]}. "
                "Let it end, or stop it. `wikidata-parquet status` shows how far it has come."
            )
    lock.truncate(0)
    return lock


def running_release() -> str | None:
    """Returns the name of the release that a live run in the current folder is building."""
    with suppress(FileNotFoundError), RUN_LOCK.open() as lock:
        if not _try_to_lock(lock, fcntl.LOCK_SH):
            return lock.read()
    return None


def _try_to_lock(lock: TextIO, kind: int) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def job_lock(work: Work, job: Job) -> Iterator[None]:
    """Waits for any other process of a job: one can outlive a killed Snakemake, and the next run starts it again."""
    with work.lock.open("a") as lock:
        # Each job locks its own byte of the lock file.
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, zlib.crc32(str(job).encode()))
        yield


@contextmanager
def no_jobs_running(work: Work) -> Iterator[None]:
    with work.lock.open("a") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise UserError("jobs of this build are still running. Let them end, or stop them, first.") from error
        yield
