"""The first job: checks the source and the destination, and stores the plan."""

import tempfile
from pathlib import Path

from wikidata_parquet.build.state.base import check_revisions
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError, first_ten
from wikidata_parquet.format.days import days_between
from wikidata_parquet.format.declaration import FromTable
from wikidata_parquet.sources.changes.change_files import Day
from wikidata_parquet.sources.source import Access


def plan_chunks(build: Build) -> Plan:
    _check_declarations(build)
    _check_destination(build)
    check_space(build, build.plan.opening)
    _check_source(build, build.work.root)
    if build.settings.takes_changes:
        check_revisions(build.plan.base)
    build.destination.begin()
    _warn_of_what_is_lacking(build)
    log.info("%d chunks, %d bytes", build.plan.chunks, build.plan.source_bytes)
    return build.plan


def check_without_writing(build: Build) -> None:
    """Refuses in a dry-run what the first job would refuse. No remote store is asked, so a preview needs no token."""
    _check_declarations(build)
    if build.destination.is_local:
        _check_destination(build)
    if build.settings.takes_changes and not build.base.needs_downloads:
        check_revisions(build.plan.base)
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
            build.settings.dumps_url,
        )
    if build.plan.lacks_redirects:
        log.warning(
            "The server of %s has no recent, finished `page` and `redirect` tables, so this release will have no "
            "redirects from them. To have them, give the folder or URL of those tables as `redirects`.",
            build.settings.dumps_url,
        )
    if days := build.plan.days:
        taken = {one.day for one in build.plan.inputs if isinstance(one, Day)}
        if lacking := [day for day in days_between(days.redirects_first, days.first) if day not in taken]:
            log.warning(
                "The SQL tables are of %s, and `redirects` may lack the merges of these later days, which have no "
                "daily changes: %s.",
                days.redirects_first,
                first_ten(lacking),
            )


def _check_declarations(build: Build) -> None:
    """A table that takes only some columns of another needs no trial, which spares the job its slow imports."""
    for table in dict.fromkeys(dataset.declaration for dataset in build.datasets.published):
        how = table.made_from
        if isinstance(how, FromTable) and not how.is_tested and (how.rows or table.work_form != how.table.work_form):
            from wikidata_parquet.build.steps.declaration_trial import try_declaration

            try_declaration(table)


def _check_destination(build: Build) -> None:
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )
