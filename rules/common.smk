# Needs the config. Gives the build, the paths in its work folder, and the input functions of the other files.
#
# Every edge between jobs is a marker, and every rule's only output is its marker.

from wikidata_parquet.build.context import explain_damage
from wikidata_parquet.build.opening import open_build
from wikidata_parquet.build.schedule import Schedule
from wikidata_parquet.build.summary import failures, outcome
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.settings import parse_settings


def slots():
    """How many jobs can run at once: --jobs on a cluster, or else --cores."""
    limits = [workflow.resource_settings.nodes, workflow.resource_settings.cores]
    return min((limit for limit in limits if limit and limit < 10_000), default=1)


try:
    build = open_build(parse_settings(config), slots(), Path(workflow.workdir_init))
    schedule = Schedule(build, is_running=lambda: workflow.executor_plugin is not None)
except UserError as error:
    raise WorkflowError(str(error)) from None

work = build.work
ENVIRONMENT = "../envs/wikidata-parquet.yaml"


wildcard_constraints:
    chunk=r"\d+",
    round=r"\d+",
    group=r"\d+",
    task=r"\d+",
    wave=r"\d+",


def encoded_build(wildcards):
    return build.encode()


def pending(marker):
    """A marker as an input, for as long as its job is unfinished."""
    return lambda wildcards: schedule.pending([marker.format(**wildcards)])


def under_way(wildcards):
    return schedule.under_way()


def next_checkpoint(wildcards):
    """Asking for an unfinished checkpoint discards all else that a function would return, so this one stands alone."""
    if (job := schedule.next_checkpoint()) is None:
        return []
    if job.rule == "plan_parts":
        return checkpoints.plan_parts.get().output
    return checkpoints.plan_group.get(round=f"{job.number:04}").output


onstart:
    # The rate limiter leaves a timer thread behind for every job, and no option turns it off.
    workflow.scheduler.job_rate_limiter = None


onsuccess:
    logger.warning(outcome(build))


onerror:
    logger.warning(failures(build))
