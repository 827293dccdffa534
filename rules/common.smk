# Opens the build, and defines what the other rule files share.
#
# Reads   the config, and work/{release}/records/ and markers/
# Writes  work/.run.lock, and work/{release}/build-id and command.txt, at the start of a real run
#
# Every job's only output is its marker, work/{release}/markers/{rule}/{number}.json. It also writes a record of what it
# found to records/, and a log to logs/. Data files are not outputs, so Snakemake never deletes one.

import atexit
import re
import sys
from contextlib import contextmanager
from functools import cache

from wikidata_parquet.build.commands import command_line
from wikidata_parquet.build.state.advice import explaining_damage
from wikidata_parquet.build.state.memory import usable_memory_mb
from wikidata_parquet.build.state.opening import open_build
from wikidata_parquet.build.state.run_start import start_run
from wikidata_parquet.build.state.schedule import Schedule
from wikidata_parquet.build.steps.job_environment import keep_freed_memory
from wikidata_parquet.build.steps.plan_chunks import check_without_writing
from wikidata_parquet.build.watch.progress import Progress, hide_job_list
from wikidata_parquet.build.watch.report import front_page
from wikidata_parquet.build.watch.summary import outcome, preview, what_failed, what_is_discarded
from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.settings import parse_settings
from wikidata_parquet.sources.source import CONNECTIONS
from wikidata_parquet.url_secrets import URL_SETTINGS, has_secrets, hide_secrets, hide_secrets_in_text


@contextmanager
def without_traceback():
    """Shows a user's mistake as a message alone. Snakemake adds a traceback even to its own WorkflowError."""
    try:
        yield
    except NothingNewError as nothing_new:
        print(nothing_new)
        sys.exit(0)
    except UserError as error:
        logger.error(f"wikidata-parquet: {error}")
        sys.exit(1)


def hide_url_secrets():
    """Snakemake logs its command line, and hands --config to cluster jobs and the whole config to scripts."""
    for key in config.keys() & URL_SETTINGS:
        config[key] = hide_secrets(config[key])
    for words in (sys.argv, workflow.config_settings.config_args or []):
        words[:] = map(hide_secrets_in_text, words)


def slots():
    """Returns the number of jobs that can run at once: --jobs on a cluster, or else --cores."""
    limits = (workflow.resource_settings.nodes, workflow.resource_settings.cores)
    return next((limit for limit in limits if limit and limit < 10_000), 1)


with without_traceback():
    has_query = bool(re.search(r"://.*\?", str(config.get("source"))))
    hide_url_secrets()
    is_job = not workflow.is_main_process
    build = open_build(parse_settings(config), slots(), Path(workflow.rundir), is_job, has_query)

keep_freed_memory()
work = build.work
progress = Progress(build, logger)
ON_ONE_MACHINE = workflow.is_main_process and workflow.resource_settings.nodes is None
ENVIRONMENT = "../envs/wikidata-parquet.yaml"

# A rule's resources mean nothing without a limit. On a cluster, memory is the cluster's to limit.
workflow.register_resource("connections", CONNECTIONS)
if ON_ONE_MACHINE and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", usable_memory_mb())


wildcard_constraints:
    chunk=r"\d+",
    round=r"\d+",
    group=r"\d+",
    task=r"\d+",
    wave=r"\d+",


def encoded_build(wildcards):
    return build.encode()


def scheduled(before):
    """Makes an input function of a method of the schedule. Its wildcard, if it has one, is the method's number."""
    return lambda wildcards: before(schedule(), *map(int, wildcards))


@cache
def schedule():
    """Starts the run. This waits for the first input function, when Snakemake knows whether it is a real run."""
    with without_traceback(), explaining_damage(build.release):
        for notice in what_is_discarded(build):
            logger.warning(notice)
        if workflow.executor_plugin and not is_job and not workflow.dryrun:
            reminder = "  # put the password or query back into the URL" if has_secrets() else ""
            atexit.register(start_run(build, command_line(sys.argv[1:], workflow.rundir) + reminder).close)
        elif build.begins_again:
            sys.exit(0 if workflow.dryrun else 1)
        elif workflow.dryrun and not work.is_begun:
            check_without_writing(build)
        return Schedule(build, is_running=workflow.executor_plugin is not None)


def under_way(wildcards):
    markers = schedule().under_way()
    if workflow.dryrun or (schedule().is_over and workflow.executor_plugin):
        end_with_preview()
    elif not workflow.executor_plugin:
        # A job that was killed after its marker is still flagged as incomplete, which would stop --report.
        workflow.dag.ignore_incomplete = True
        prepare_front_page()
    return markers


@cache
def end_with_preview():
    """Prints the summary at exit, because neither a dry-run nor a run with nothing to do calls `onsuccess`."""
    hide_job_list(logger)
    atexit.register(print, preview(build))


@cache
def prepare_front_page():
    """The config is all that captions/workflow.rst can see."""
    if schedule().is_over:
        config["front_page"] = front_page(build)


def next_checkpoint(wildcards):
    """An input function that asks for an unfinished checkpoint loses its result, so `under_way` is a separate one."""
    if (job := schedule().next_checkpoint()) is None:
        return []
    if job.number is None:
        return checkpoints.plan_parts.get().output
    return checkpoints.plan_group.get(round=f"{job.number:04}").output


onstart:
    # The rate limiter leaves a timer thread behind for every job, and no option turns it off.
    workflow.scheduler.job_rate_limiter = None
    progress.start()


onsuccess:
    progress.stop()
    logger.warning(outcome(build))


onerror:
    progress.stop()
    logger.error(what_failed(build))
