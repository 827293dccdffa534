"""The first job: checks the source and the destination, and stores the plan."""

import tempfile
from pathlib import Path

from wikidata_parquet.build.state.base import check_files, check_revisions
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.planning import base_location
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.source import Access
from wikidata_parquet.storage.store import HUB


def plan_chunks(build: Build) -> Plan:
    _check_destination(build)
    check_space(build, build.plan.opening)
    _check_source(build, build.work.root)
    if base := base_location(build.plan):
        if build.settings.takes_changes:
            check_revisions(base)
        if not build.plan.base:  # the reader, which converts it, does not check hashes
            check_files(base)
    build.destination.begin()
    _warn_of_what_is_lacking(build)
    log.info("%d chunks, %d bytes", build.plan.chunks, build.plan.source_bytes)
    return build.plan


def check_without_writing(build: Build) -> None:
    """Refuses in a dry-run what the first job would refuse. The Hub is not asked, so a preview needs no token."""
    if not build.plan.is_on_hub:
        _check_destination(build)
    if build.settings.takes_changes and not (base := base_location(build.plan)).startswith(HUB):
        check_revisions(base)
    with tempfile.TemporaryDirectory() as folder:
        _check_source(build, Path(folder))
    _warn_of_what_is_lacking(build)


def _check_source(build: Build, folder: Path) -> None:
    """The few entities that are put into a base need not have all its languages and sites."""
    access = Access(build.settings, folder)
    build.plan.source.check_start(access.for_any_keys() if build.has_base else access)


def _warn_of_what_is_lacking(build: Build) -> None:
    if build.plan.lacks_lexemes:
        log.warning(
            "%s has no finished dump of lexemes, so this release will have no lexemes. "
            "To have them, give the paths or URLs of both dumps as a list in `source`.",
            build.plan.dumps_url,
        )
    if build.plan.lacks_redirects:
        log.warning(
            "The server of %s has no finished `page` and `redirect` tables, so this release will have no redirects. "
            "To have them, give the folder or URL of those tables as `redirects`.",
            build.plan.dumps_url,
        )


def _check_destination(build: Build) -> None:
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )
