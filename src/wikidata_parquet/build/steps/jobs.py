"""Runs a step as a job: it takes a lock, logs, stores the result, tidies up, and last of all leaves the marker."""

import logging
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from wikidata_parquet import files
from wikidata_parquet.build.state.advice import explaining_damage, explaining_full_disk
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.locks import job_lock
from wikidata_parquet.build.state.records import Failure, Usage
from wikidata_parquet.build.state.work import CHUNK_RULES, GROUP_RULES, Job
from wikidata_parquet.errors import UserError

log = logging.getLogger("wikidata_parquet")

_SUBJECTS = dict.fromkeys(CHUNK_RULES, "chunk") | dict.fromkeys(GROUP_RULES, "group")


def run(
    encoded_build: bytes,
    step: Callable[..., object],
    number: str | None = None,
    tidy: Callable[..., None] | None = None,
    recorded: bool = True,
    **options: object,
) -> None:
    """Runs a step, which is named after its rule, unless its record exists.

    `tidy` deletes the files that the step has read, so it runs only after the record is written.
    """
    started = time.time() - time.process_time()  # with the imports
    build = Build.decode(encoded_build)
    job = Job(step.__name__, None if number is None else int(number))
    arguments = (build,) if job.number is None else (build, job.number)
    _log_to(Path(build.work.log(*job)))
    try:
        with explaining_full_disk(), job_lock(build.work, job), explaining_damage(build.release):
            build.work.failure(job).unlink(missing_ok=True)
            if not recorded:
                step(*arguments, **options)
            elif not build.is_done(job):
                files.write_record(build.work.record(job), step(*arguments, **options))
            if tidy:
                tidy(*arguments)
            usage = _usage(started)
            log.info("done: %s", usage)
            files.write_json(Path(build.work.marker(*job)), usage)
    except UserError as error:
        _fail(build, job, str(error))
    except Exception as error:
        log.info("traceback", exc_info=True)
        _fail(build, job, f"{type(error).__name__}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(build: Build, job: Job, cause: str) -> NoReturn:
    subject = job.rule if job.number is None else f"{_SUBJECTS.get(job.rule, job.rule)} {job.number:04}"
    cause = cause.encode(errors="backslashreplace").decode()  # a path need not be text
    failure = Failure(job=str(job), message=f"{subject}: {cause}", log=str(Path(build.work.log(*job)).absolute()))
    log.error("%s", failure)
    with suppress(OSError):
        files.write_json(build.work.failure(job), failure)
    sys.exit(1)


def _log_to(path: Path) -> None:
    """Everything goes to the job's log, and warnings to the terminal as well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    to_file, to_terminal = logging.FileHandler(path, encoding="utf-8"), logging.StreamHandler()
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    if sys.stderr.isatty():
        to_terminal.setFormatter(logging.Formatter("\r\x1b[K%(message)s"))  # in place of the progress bar
    to_terminal.setLevel(logging.WARNING)
    log.handlers = [to_file, to_terminal]
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # a full disk must not bury its own message in tracebacks


def _usage(started: float) -> Usage:
    wall, cpu = round(time.time() - started, 3), round(time.process_time(), 3)
    return Usage(started=started, wall_seconds=wall, cpu_seconds=cpu, peak_memory_mb=_peak_memory_mb())


def _peak_memory_mb() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10**6
    # Linux's getrusage would count what Snakemake held when it started this process.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 // 10**6
