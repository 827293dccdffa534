"""Picks the winning occurrence of each id, and finds the redirects and the datatypes of the properties."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Merged, RowDecisions
from wikidata_parquet.build.steps.base_occurrences import BaseOccurrences
from wikidata_parquet.build.steps.continuity import check_continuity
from wikidata_parquet.build.steps.stale_lines import StaleLines
from wikidata_parquet.deduplication.occurrences import (
    GONE,
    IN_BASE,
    OCCURRENCE,
    PARENT,
    UNRANKED,
    WINNER,
    Occurrences,
    Ranking,
    first_batch_number,
    new_occurrences,
    rank_occurrences,
)
from wikidata_parquet.errors import UserError, first_ten
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.ids import PER_LETTER, Ordinals, entity_id, entity_ids, is_of_lexeme
from wikidata_parquet.sorting.id_files import distinct, merged_ids, write_ids
from wikidata_parquet.wikibase.removals import DELETED

_WINNING_BATCHES, _REPLACED = "winning_batches.ids", "replaced.ids"

DatatypesByOccurrence = dict[tuple[int, int], str]  # by a property's ordinal, and the number of its batch


@dataclass
class Winners:
    entities: Counter[str] = field(default_factory=Counter)  # that have won, by set
    from_base: int = 0  # of those
    lexemes: int = 0  # of those
    superseded: int = 0  # lines whose entity has lost
    unranked: int = 0  # lines whose entity goes to quarantine
    redirects: list[tuple[Ordinals, Ordinals]] = field(default_factory=list)  # ids and their targets
    properties: list[tuple[int, int, int]] = field(default_factory=list)  # the id, batch and state of each winner


def deduplicate(build: Build, groups: list[Merged], folder: Path) -> tuple[Winners, RowDecisions]:
    """Writes the files that the decisions name into `folder`."""
    paths: list[Path] = []
    for merged in groups:
        found = {file: build.work.group_ids(merged.group.number) / file.path for file in merged.id_files}
        files.require_intact(found, f"group {merged.group.number}")
        paths += found.values()
    datatypes = {(id_, batch): datatype for merged in groups for id_, batch, datatype in merged.datatypes}
    of_base = BaseOccurrences(build, folder)
    datatypes |= of_base.datatypes
    extra = list(of_base.paths)
    if build.plan.header.is_daily_update:
        bad_lines = sum(merged.counts.quarantined for merged in groups)
        suppressed = check_continuity(build, merged_ids(paths + extra, OCCURRENCE), bad_lines, of_base.highest_revision)
        removals = new_occurrences(suppressed, DELETED, first_batch_number(build.plan.chunks), GONE)
        extra.append(folder / write_ids(folder, "suppressed.ids", [removals]).path)
    stale_lines = StaleLines(build, of_base) if build.has_base and not build.plan.header.is_daily_update else None

    winners = Winners()
    build.work.duplicate_reasons.unlink(missing_ok=True)
    with (folder / _WINNING_BATCHES).open("wb") as winning_batches, (folder / _REPLACED).open("wb") as replaced:
        for window in merged_ids(paths + extra, OCCURRENCE):
            occurrences = window[window["state"] != PARENT] if build.has_base else window
            ranking = rank_occurrences(stale_lines.demote(occurrences) if stale_lines else occurrences)
            _refuse_or_note(build, ranking.unranked)
            _count(winners, ranking)
            beaten = np.concatenate([ranking.losers, ranking.unranked])
            beaten = beaten[beaten["state"] < GONE]
            winning_batches.write(_winning_batches(ranking, beaten[beaten["batch"] != IN_BASE]).data)
            replaced.write(np.unique(beaten["id"][beaten["batch"] == IN_BASE]).data)
    for path in extra:
        path.unlink()
    if stale_lines:
        stale_lines.warn()
    return winners, RowDecisions(
        winning_batches=files.digest(folder, _WINNING_BATCHES),
        replaced=files.digest(folder, _REPLACED),
        datatypes=_datatypes_for_snaks(build, winners.properties, datatypes),
    )


def _datatypes_for_snaks(
    build: Build, winners: list[tuple[int, int, int]], datatypes: DatatypesByOccurrence
) -> dict[str, str | None]:
    """Returns the datatype of each property whose snaks may have another.

    Daily changes have none, and a file that is put in after them may be older than any change of one.
    """
    if not build.has_base:
        return {}
    gone = {entity_id(id_): None for id_, _, state in winners if state == GONE}
    final = {id_: datatypes[id_, batch] for id_, batch, _ in winners if (id_, batch) in datatypes}
    if not build.plan.header.last_day:
        unchanged = {id_ for id_, batch in datatypes if batch == IN_BASE}
        unchanged -= {id_ for (id_, _), datatype in datatypes.items() if datatype != final.get(id_)}
        final = {id_: datatype for id_, datatype in final.items() if id_ not in unchanged}
    return gone | {entity_id(id_): datatype for id_, datatype in final.items()}


def _refuse_or_note(build: Build, unranked: Occurrences) -> None:
    if not len(unranked):
        return
    ids = entity_ids(distinct(unranked["id"])).to_pylist()
    if build.settings.bad_entities == "stop":
        raise UserError(
            f"the source has these ids twice: {first_ten(ids)}. The duplicates differ, and no `lastrevid` tells which "
            "is the later. To set their rows aside, resume with bad_entities=quarantine."
        )
    build.work.quarantine.mkdir(exist_ok=True)
    with build.work.duplicate_reasons.open("a") as reasons:
        reasons.writelines(f"{id_} has duplicates that differ and cannot be ranked\n" for id_ in ids)


def _count(winners: Winners, ranking: Ranking) -> None:
    def lines(occurrences: Occurrences) -> int:
        return int(((occurrences["state"] < GONE) & (occurrences["batch"] != IN_BASE)).sum())

    states = ranking.winners["state"]
    winners.entities.update({name: int((states == number).sum()) for number, name in enumerate(SETS)})
    winners.from_base += int((states < GONE).sum()) - lines(ranking.winners)
    winners.lexemes += int(((states < GONE) & is_of_lexeme(ranking.winners["id"])).sum())
    winners.superseded += lines(ranking.losers)
    winners.unranked += lines(ranking.unranked)
    winners.redirects.append((ranking.winners["id"][states > GONE], states[states > GONE]))
    properties = ranking.winners[ranking.winners["id"] // PER_LETTER == ord("P")]
    winners.properties += properties[["id", "batch", "state"]].tolist()


def _winning_batches(ranking: Ranking, beaten: Occurrences) -> Occurrences:
    ids = np.unique(beaten["id"])
    winning_batches = np.empty(len(ids), WINNER)
    winning_batches["id"], winning_batches["batch"] = ids, UNRANKED
    is_ranked = ~np.isin(ids, ranking.unranked["id"])
    winning_batches["batch"][is_ranked] = ranking.winners["batch"][ranking.winners["id"].searchsorted(ids[is_ranked])]
    return winning_batches
