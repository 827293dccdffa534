"""Picks the winning copy of each id, and finds the redirects and the datatypes of the properties."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Findings, Merged
from wikidata_parquet.build.steps.base_copies import BaseCopies
from wikidata_parquet.build.steps.continuity import check_continuity
from wikidata_parquet.build.steps.stale_lines import StaleLines
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.ids import PER_LETTER, Ordinals, entity_id, entity_ids, is_of_lexeme
from wikidata_parquet.sorting.copies import (
    COPY,
    GONE,
    IN_BASE,
    PARENT,
    UNRANKED,
    VERDICT,
    Copies,
    Ranking,
    first_copy_number,
    new_copies,
    rank_copies,
)
from wikidata_parquet.sorting.id_files import distinct, merged_ids, write_ids
from wikidata_parquet.wikibase.removals import DELETED

_VERDICTS, _REPLACED = "verdicts.ids", "replaced.ids"
_NAMED = 5

DatatypesByCopy = dict[tuple[int, int], str]  # by a property's ordinal, and the number of its copy


@dataclass
class Census:
    entities: Counter[str] = field(default_factory=Counter)  # that have won, by set
    from_base: int = 0  # of those
    lexemes: int = 0  # of those
    superseded: int = 0  # lines whose entity has lost
    unranked: int = 0  # lines whose entity goes to quarantine
    redirects: list[tuple[Ordinals, Ordinals]] = field(default_factory=list)  # ids and their targets
    properties: list[tuple[int, int, int]] = field(default_factory=list)  # the id, copy and state of each winner


def take_census(build: Build, groups: list[Merged], folder: Path) -> tuple[Census, Findings]:
    """Writes the files that the findings name into `folder`."""
    paths: list[Path] = []
    for merged in groups:
        found = {file: build.work.group_ids(merged.group.number) / file.path for file in merged.id_files}
        files.require_intact(found, f"group {merged.group.number}")
        paths += found.values()
    datatypes = {(id_, copy): datatype for merged in groups for id_, copy, datatype in merged.datatypes}
    of_base = BaseCopies(build, folder)
    datatypes |= of_base.datatypes
    extra = list(of_base.paths)
    if build.plan.edition.is_daily_update:
        bad_lines = sum(merged.counts.quarantined for merged in groups)
        suppressed = check_continuity(build, merged_ids(paths + extra, COPY), bad_lines, of_base.highest_revision)
        removals = new_copies(suppressed, DELETED, first_copy_number(build.plan.chunks), GONE)
        extra.append(folder / write_ids(folder, "suppressed.ids", [removals]).path)
    stale_lines = StaleLines(build, of_base) if build.has_base and not build.plan.edition.is_daily_update else None

    census = Census()
    build.work.doubled_reasons.unlink(missing_ok=True)
    with (folder / _VERDICTS).open("wb") as verdicts, (folder / _REPLACED).open("wb") as replaced:
        for window in merged_ids(paths + extra, COPY):
            copies = window[window["state"] != PARENT] if build.has_base else window
            ranking = rank_copies(stale_lines.demote(copies) if stale_lines else copies)
            _refuse_or_note(build, ranking.unranked)
            _count(census, ranking)
            beaten = np.concatenate([ranking.losers, ranking.unranked])
            beaten = beaten[beaten["state"] < GONE]
            verdicts.write(_verdicts(ranking, beaten[beaten["copy"] != IN_BASE]).data)
            replaced.write(np.unique(beaten["id"][beaten["copy"] == IN_BASE]).data)
    for path in extra:
        path.unlink()
    if stale_lines:
        stale_lines.warn()
    return census, Findings(
        verdicts=files.digest(folder, _VERDICTS),
        replaced=files.digest(folder, _REPLACED),
        datatypes=_datatypes_for_snaks(build, census.properties, datatypes),
    )


def _datatypes_for_snaks(
    build: Build, winners: list[tuple[int, int, int]], datatypes: DatatypesByCopy
) -> dict[str, str | None]:
    """Returns the datatypes that have changed since the base, or all if the source's snaks lack them."""
    if not build.has_base:
        return {}
    before = {id_: datatype for (id_, copy), datatype in datatypes.items() if copy == IN_BASE}
    gone = {entity_id(id_): None for id_, _, state in winners if state == GONE}
    final = {id_: datatypes[id_, copy] for id_, copy, _ in winners if (id_, copy) in datatypes}
    lacks_all = build.plan.edition.is_daily_update
    return gone | {entity_id(id_): now for id_, now in final.items() if lacks_all or before.get(id_) != now}


def _refuse_or_note(build: Build, unranked: Copies) -> None:
    if not len(unranked):
        return
    ids = entity_ids(distinct(unranked["id"])).to_pylist()
    if build.settings.bad_entities == "stop":
        named = ", ".join(ids[:_NAMED]) + (" and more" if len(ids) > _NAMED else "")
        raise UserError(
            f"the source has these ids twice: {named}. The copies differ, and no `lastrevid` tells which is the later. "
            "To set their rows aside, resume with bad_entities=quarantine."
        )
    build.work.quarantine.mkdir(exist_ok=True)
    with build.work.doubled_reasons.open("a") as reasons:
        reasons.writelines(f"{id_} has copies that differ and cannot be ranked\n" for id_ in ids)


def _count(census: Census, ranking: Ranking) -> None:
    def lines(copies: Copies) -> int:
        return int(((copies["state"] < GONE) & (copies["copy"] != IN_BASE)).sum())

    states = ranking.winners["state"]
    census.entities.update({name: int((states == number).sum()) for number, name in enumerate(SETS)})
    census.from_base += int((states < GONE).sum()) - lines(ranking.winners)
    census.lexemes += int(((states < GONE) & is_of_lexeme(ranking.winners["id"])).sum())
    census.superseded += lines(ranking.losers)
    census.unranked += lines(ranking.unranked)
    census.redirects.append((ranking.winners["id"][states > GONE], states[states > GONE]))
    properties = ranking.winners[ranking.winners["id"] // PER_LETTER == ord("P")]
    census.properties += properties[["id", "copy", "state"]].tolist()


def _verdicts(ranking: Ranking, beaten: Copies) -> Copies:
    ids = np.unique(beaten["id"])
    verdicts = np.empty(len(ids), VERDICT)
    verdicts["id"], verdicts["copy"] = ids, UNRANKED
    is_ranked = ~np.isin(ids, ranking.unranked["id"])
    verdicts["copy"][is_ranked] = ranking.winners["copy"][ranking.winners["id"].searchsorted(ids[is_ranked])]
    return verdicts
