"""INIT: see that the source is a dump and the destination can take the release, then pin the plan."""

from io import BufferedReader
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.records import Plan
from wikidata_parquet.build.space import check_space
from wikidata_parquet.build.work import Job
from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.sources.dump import Dump
from wikidata_parquet.sources.peek import Head, peek
from wikidata_parquet.sources.sample import sample_dump

# The first entities of a real dump are countries and the like, which have nearly every language and site.
_KEYS_BYTES = 30_000_000


def plan_chunks(build: Build) -> Plan:
    settings, plan = build.settings, build.plan
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )
    check_space(build, plan.opening)
    if isinstance(plan.source, Dump):
        head = _peek(build, plan.source, _KEYS_BYTES if settings.languages or settings.sites else 0)
        _check_keys(head, "language", settings.languages or ())
        _check_keys(head, "site", settings.sites or ())
    build.destination.begin()
    log.info("%d chunks of %d bytes", plan.chunks, plan.chunk_bytes)
    return plan


def check_resumption(build: Build) -> None:
    """At the start of a later run, when a token may be missing or the disk may have filled."""
    files.remove(build.work.failures)
    if build.work.is_begun and not build.is_done(Job("promote")):
        build.destination.check_access()
        if not build.is_done(Job("plan_parts")):
            check_space(build, build.rounds()[-1])


def _peek(build: Build, dump: Dump, limit: int) -> Head:
    if build.plan.edition.source.sample:
        files.write_bytes(build.work.sample, sample_dump())
    if not dump.served:
        with Path(build.source).open("rb") as file:
            return peek(file, dump, limit)
    from wikidata_parquet.build.pull import PulledDump  # a local source needs no HTTP client

    # An earlier try was never pinned, and may have pulled another file or other ranges.
    files.remove(build.work.pulled(0).parent)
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
