"""Finds what only the ids of all groups together can tell: which occur twice, and which each set mentions."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Merged
from wikidata_parquet.build.state.work import mentions_file
from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.ids import Ordinals, entity_id
from wikidata_parquet.sorting.id_files import distinct, map_ids, merged_ids, write_ids

# More than this is not a few odd lines but a source that repeats itself, and too many to hand to every task.
MAX_DOUBLED = 100_000


@dataclass(frozen=True)
class Census:
    doubled: list[int]
    doubled_by_set: Counter[str]  # lines, so at least two for each id
    mentions: dict[str, FileDigest]


def count_ids(build: Build, groups: list[Merged], folder: Path) -> Census:
    """Writes the mentions of each set into `folder`."""
    paths: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for merged in groups:
        found = {file: build.work.group_ids(merged.group.number) / file.path for file in merged.id_files}
        files.require_intact(found, f"group {merged.group.number}")
        for file, path in found.items():
            paths[file.set, file.kind].append(path)

    doubled = _doubled(build, [path for name in SETS for path in paths[name, "entities"]])
    doubled_by_set = Counter[str]()
    for name in SETS:
        for ids in map(map_ids, paths[name, "entities"]):
            doubled_by_set[name] += int((ids.searchsorted(doubled, "right") - ids.searchsorted(doubled)).sum())

    mentions = {
        one.set: write_ids(folder, mentions_file(one.set), map(distinct, merged_ids(paths[one.set, "mentions"])))
        for one in build.mentioning
    }
    return Census(doubled.tolist(), doubled_by_set, mentions)


def _doubled(build: Build, paths: list[Path]) -> Ordinals:
    doubled = np.empty(0, np.int64)
    for window in merged_ids(paths):
        doubled = np.union1d(doubled, window[1:][window[1:] == window[:-1]])
        if len(doubled) > MAX_DOUBLED:
            raise UserError(f"over {MAX_DOUBLED:,} ids occur twice in the source. Was it joined from two dumps?")
    if len(doubled) and build.settings.bad_entities == "stop":
        named = ", ".join(map(entity_id, doubled[:5].tolist())) + (" and more" if len(doubled) > 5 else "")
        raise UserError(
            f"the source has these ids twice: {named}. To set their rows aside, resume with bad_entities=quarantine."
        )
    reasons = "".join(f"{entity_id(ordinal)} occurs more than once\n" for ordinal in doubled.tolist())
    if reasons:
        files.write_bytes(build.work.doubled_reasons, reasons.encode())
    return doubled
