"""Proves that the daily changes go on from the base: each edit must follow a revision that the update has.

An edit of an old page that the base lacks shows that the base is only some of Wikidata. An edit whose parent is newer
than the base's revision shows that edits lie between the base and the first day.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from wikidata_parquet.build.state.base import SMALLER_RELEASE, cannot_update
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.deduplication.occurrences import GONE, PARENT, Occurrences, chunk_of_batch
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.ids import Ordinals, entity_ids, is_of_lexeme, ordinals
from wikidata_parquet.format.tables import REDIRECTS
from wikidata_parquet.sorting.id_files import contains
from wikidata_parquet.sources.changes.change_files import Day
from wikidata_parquet.wikibase.removals import DELETED, WEAKEST

if TYPE_CHECKING:
    import polars as pl

# Even a whole base lacks a few old pages: a dump drops those that it cannot write, pages are suppressed, and a merge
# can be undone while the dump is written.
_LACKING_SHARE = 0.01
_LACKING_PAGES = 2
# Without `redirects`, an id that is no longer merged looks the same. With one set, so does one that changes its set.
_LACKING_SHARE_WITHOUT_REDIRECTS = 0.05
_LACKING_SHARE_OF_ONE_SET = 0.5
# A day that is missing leaves some percent of the next days' pages behind.
_BEHIND_SHARE = 0.0001


def check_continuity(build: Build, windows: Iterable[Occurrences], bad_lines: int, highest_in_base: int) -> Ordinals:
    """Raises UserError unless the update can be exact. Returns the ids that were suppressed before the base's dump."""
    import polars as pl  # a build without a base imports this module too

    base = build.base.manifest
    assert base
    chosen = [SETS.index(name) for name in build.selection.sets]
    old = pl.concat(_edited_old_pages(window, chosen) for window in windows)
    quarantined = base.counts.quarantined + bad_lines
    is_lexeme = is_of_lexeme(old["id"].to_numpy())
    for name, pages in (("entities", old.filter(~is_lexeme)), ("lexemes", old.filter(is_lexeme))):
        lacking, behind = pages.filter("is_lacking"), pages.filter("is_behind")
        allowed = max(_lacking_share(build) * len(pages), min(_LACKING_PAGES, max(1, len(pages) // 2)))
        if len(lacking) > allowed + quarantined:
            raise UserError(
                f"{build.plan.base} cannot be updated: it is only some of Wikidata. The days edit {len(pages):,} "
                f"{name} that are older than it, and it lacks {len(lacking):,} of them, such as {_named(lacking)}. "
                + SMALLER_RELEASE
            )
        if len(behind) > _BEHIND_SHARE * len(pages) + quarantined:
            problem = (
                f"edits are missing before those that the days have. {len(behind):,} of the {len(pages):,} older "
                f"{name} that they edit had a revision that neither they nor the base have, such as {_named(behind)}"
            )
            raise cannot_update(build.plan.base, problem)

    # A page that was last edited before the dump was made, and is not in it, may have been suppressed in between.
    days = (one for one in build.plan.inputs if isinstance(one, Day))
    known = [one.last_revision for one in days if one.day <= (base.dump_date or "")]
    seen_by_dump = max([0 if base.last_day else highest_in_base, *known])
    return _missing_today(build, old.filter("is_lacking", pl.col("revision") <= seen_by_dump)["id"].to_numpy())


def _edited_old_pages(occurrences: Occurrences, chosen_sets: list[int]) -> "pl.DataFrame":
    """Returns a row for each entity of the chosen sets that existed before its first edit in the days."""
    import polars as pl

    occurrences = occurrences[contains(occurrences["id"][occurrences["state"] == PARENT], occurrences["id"])]
    columns = {name: occurrences[name] for name in ("id", "revision", "state")}
    records = pl.DataFrame(columns | {"chunk": chunk_of_batch(occurrences["batch"])})
    revision, state = pl.col("revision"), pl.col("state")
    edits = records.filter(state == PARENT).select("id", day="chunk", parent="revision")
    others = records.filter(state != PARENT, (state != GONE) | (revision != WEAKEST))
    # What the deletion log says stands for all revisions. A redirect of the base has none to compare.
    known = revision.filter((pl.col("chunk") < pl.col("day")) | (revision == DELETED)).max()
    by_edit = edits.join(others, on="id").group_by("id", "day", "parent")
    # A dump rightly lacks a page that was merged or deleted while it was being written.
    is_chosen, stays = state.is_in(chosen_sets).any(), state.sort_by(revision).last() < GONE
    summed = by_edit.agg(known=known, revision=revision.max(), is_chosen=is_chosen, stays=stays)
    pages = summed.sort("day").group_by("id")
    return (
        pages.agg(
            is_old=(pl.col("parent").first() > 0) & pl.col("is_chosen").any(),
            is_lacking=pl.col("known").first().is_null() & pl.col("stays").first(),
            is_behind=pl.col("known").is_between(0, pl.col("parent"), closed="left").any(),
            revision=revision.max(),
        )
        .filter("is_old")
        .sort("id")
    )


def _lacking_share(build: Build) -> float:
    if build.selection.sets != SETS:
        return _LACKING_SHARE_OF_ONE_SET
    return _LACKING_SHARE if REDIRECTS.name in build.selection.tables else _LACKING_SHARE_WITHOUT_REDIRECTS


def _named(pages: "pl.DataFrame") -> str:
    return ", ".join(entity_ids(pages["id"][:3].to_numpy()).to_pylist())


def _missing_today(build: Build, ids: Ordinals) -> Ordinals:
    from wikidata_parquet.sources.changes.api import Api

    answers = Api(build.access).entities(entity_ids(ids).to_pylist())
    return ordinals(pa.array([id_ for id_, entity in answers if "missing" in entity], pa.string()))
