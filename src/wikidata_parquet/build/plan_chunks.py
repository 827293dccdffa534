"""INIT: see that the source is a dump and the destination can take the release, then pin the plan."""

from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.records import Plan
from wikidata_parquet.build.space import check_space
from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.sources.peek import Head, peek
from wikidata_parquet.sources.sample import sample_dump

_KIND_BYTES = 2_000_000
# The first entities of a real dump are countries and the like, which have nearly every language and site.
_KEYS_BYTES = 30_000_000


def plan_chunks(build: Build) -> Plan:
    settings, plan = build.settings, build.plan
    if plan.edition.source.sample:
        files.write_bytes(build.work.sample, sample_dump())
    with Path(build.source).open("rb") as file:
        head = peek(file, plan.source, _KEYS_BYTES if settings.languages or settings.sites else _KIND_BYTES)
    _check_keys(head, "language", settings.languages or ())
    _check_keys(head, "site", settings.sites or ())
    build.destination.check_access()
    if build.destination.is_taken():
        raise UserError(
            f"{build.destination.location} exists already, and a release is never overwritten. Name another `release`."
        )
    check_space(build, plan.opening)
    build.destination.begin()
    log.info("%d chunks of %d bytes", plan.chunks, plan.chunk_bytes)
    return plan


def _check_keys(head: Head, column: str, chosen: tuple[str, ...]) -> None:
    found = head.keys(column) if chosen else set()
    hints = " ".join(
        f"The {column} {key} matches nothing{'' if head.is_whole else ' at the start'} in the source."
        + nearest(key, found)
        for key in chosen
        if key not in found and key != "mul"
    )
    if hints and head.is_whole:
        raise UserError(f"{hints} Correct `{column}s`.")
    if hints:
        log.warning("%s It may come later, so the build goes on.", hints)
