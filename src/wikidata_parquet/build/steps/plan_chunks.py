"""The first job: checks the source and the destination, and stores the plan."""

import tempfile
from pathlib import Path

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.source import Access


def plan_chunks(build: Build) -> Plan:
    _check_destination(build)
    check_space(build, build.plan.opening)
    build.plan.source.check_start(build.access)
    build.destination.begin()
    log.info("%d chunks, %d bytes", build.plan.chunks, build.plan.source_bytes)
    return build.plan


def check_without_writing(build: Build) -> None:
    """Refuses in a dry-run what the first job would refuse. The Hub is not asked, so a preview needs no token."""
    if not build.plan.is_on_hub:
        _check_destination(build)
    with tempfile.TemporaryDirectory() as folder:
        build.plan.source.check_start(Access(build.settings, Path(folder)))


def _check_destination(build: Build) -> None:
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )
