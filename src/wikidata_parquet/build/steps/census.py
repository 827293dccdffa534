"""Finds what only all ids together can tell: which copy of each wins, the redirects, and the properties' datatypes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Findings, Merged
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import FromRedirects
from wikidata_parquet.format.ids import PER_LETTER, Ordinals, entity_id, entity_ids, is_of_lexeme, ordinals
from wikidata_parquet.sorting.copies import (
    COPY,
    GONE,
    IN_BASE,
    UNRANKED,
    VERDICT,
    Copies,
    Ranking,
    first_copy_number,
    new_copies,
    rank_copies,
    revision_numbers,
)
from wikidata_parquet.sorting.id_files import distinct, merged_ids, write_ids
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.wikibase.removals import WEAKEST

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
    of_base = []
    for dataset in build.published:
        if dataset.declaration.lists_entities or dataset.declaration.made_from == FromRedirects():
            build.base.fetch(dataset)
            for number, part in enumerate(build.base.parts(dataset)):
                copies = _base_copies(dataset, build.base.folder(dataset) / part.path, datatypes)
                of_base.append(folder / write_ids(folder, f"base-{dataset}-{number}.ids", copies).path)

    census = Census()
    build.work.doubled_reasons.unlink(missing_ok=True)
    with (folder / _VERDICTS).open("wb") as verdicts, (folder / _REPLACED).open("wb") as replaced:
        for window in merged_ids(paths + of_base, COPY):
            ranking = rank_copies(window, build.plan.source.base_chunks)
            _refuse_or_note(build, ranking.unranked)
            _count(census, ranking)
            beaten = np.concatenate([ranking.losers, ranking.unranked])
            beaten = beaten[beaten["state"] < GONE]
            verdicts.write(_verdicts(ranking, beaten[beaten["copy"] != IN_BASE]).data)
            replaced.write(np.unique(beaten["id"][beaten["copy"] == IN_BASE]).data)
    for path in of_base:
        path.unlink()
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
    source = build.plan.source
    first_new = first_copy_number(source.base_chunks)
    before = {id_: datatype for (id_, copy), datatype in datatypes.items() if copy < first_new}
    gone = {entity_id(id_): None for id_, _, state in winners if state == GONE}
    final = {id_: datatypes[id_, copy] for id_, copy, _ in winners if (id_, copy) in datatypes}
    return gone | {
        entity_id(id_): now for id_, now in final.items() if source.lacks_datatypes or before.get(id_) != now
    }


def _base_copies(dataset: Dataset, part: Path, datatypes: DatatypesByCopy) -> Iterator[Copies]:
    """Yields the entities or redirects in a part of the base, and adds its properties to `datatypes`."""
    file = WorkFile(part, dataset.declaration, "finalise")
    for number in range(file.row_groups):
        if dataset.declaration.made_from == FromRedirects():
            rows = file.read(number)
            yield new_copies(ordinals(rows["id"]), WEAKEST, IN_BASE, ordinals(rows["target"]))
            continue
        columns = tuple(name for name in ("id", "datatype", "lastrevid") if name in dataset.declaration.column_names)
        rows = file.read(number, columns)
        yield new_copies(ordinals(rows["id"]), revision_numbers(rows["lastrevid"]), IN_BASE, SETS.index(dataset.set))
        if "datatype" not in columns:
            continue
        typed = rows.filter(pc.is_valid(rows["datatype"]))
        for id_, datatype in zip(ordinals(typed["id"]).tolist(), typed["datatype"].to_pylist(), strict=True):
            datatypes[id_, IN_BASE] = datatype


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
