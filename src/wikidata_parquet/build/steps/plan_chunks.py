"""INIT: see that the source is a dump and the destination can take the release, then pin the plan."""

import tempfile
from copy import copy
from io import BufferedReader
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.state.work import Work
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.peek import Head, peek
from wikidata_parquet.sources.sample import sample_dump

# The first entities of a real dump are countries and the like, which have nearly every language and site.
_KEYS_BYTES = 30_000_000


def plan_chunks(build: Build) -> Plan:
    _check_destination(build)
    check_space(build, build.plan.opening)
    _check_source(build)
    build.destination.begin()
    log.info("%d chunks of %d bytes", build.plan.chunks, build.plan.chunk_bytes)
    return build.plan


def check_without_writing(build: Build) -> None:
    """Refuses in a dry-run what the first job would refuse. The Hub is not asked, so a preview needs no token."""
    if not build.plan.is_on_hub:
        _check_destination(build)
    with tempfile.TemporaryDirectory() as folder:
        elsewhere = copy(build)
        elsewhere.work = Work(Path(folder))
        _check_source(elsewhere)


def _check_destination(build: Build) -> None:
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )


def _check_source(build: Build) -> None:
    settings = build.settings
    if isinstance(build.plan.source, Dump):
        head = _peek(build, build.plan.source, _KEYS_BYTES if settings.languages or settings.sites else 0)
        _check_keys(head, "language", settings.languages or ())
        _check_keys(head, "site", settings.sites or ())


def _peek(build: Build, dump: Dump, limit: int) -> Head:
    if is_sample := build.plan.edition.source.sample:
        files.write_bytes(build.work.sample, sample_dump())
    if not dump.served:
        with (build.work.sample if is_sample else Path(build.source)).open("rb") as file:
            return peek(file, dump, limit)
    from wikidata_parquet.build.steps.pull import PulledDump  # a local source needs no HTTP client

    return peek(BufferedReader(PulledDump(build)), dump, limit)


def _check_keys(head: Head, column: str, chosen: tuple[str, ...]) -> None:
    found = head.keys(column) if chosen else set()
    hints = " ".join(
        f"The {column} {key} matches nothing {'in' if head.is_whole else 'at the start of'} the source."
        + nearest(key, found)
        for key in chosen
        if key not in found and key != "mul"
    )
    if hints and head.is_whole:
        raise UserError(f"{hints} Correct `{column}s`.")
    if hints:
        log.warning("%s It may come later, so the build goes on.", hints)
