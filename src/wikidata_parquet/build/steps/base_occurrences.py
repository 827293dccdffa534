"""Lists the entities and redirects of a base as occurrences, to be ranked with those of the source."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.deduplication.occurrences import IN_BASE, Occurrences, new_occurrences, revision_numbers
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import FromRedirects
from wikidata_parquet.format.ids import PER_LETTER, id_numbers, ordinals
from wikidata_parquet.sorting.id_files import contains, write_ids
from wikidata_parquet.sorting.parquet_files import WorkFile
from wikidata_parquet.wikibase.removals import UNKNOWN, WEAKEST


class BaseOccurrences:
    def __init__(self, build: Build, folder: Path) -> None:
        """Writes the files into `folder`. Without a base, there are none."""
        self.paths: list[Path] = []
        self.datatypes: dict[tuple[int, int], str] = {}  # by a property's ordinal, and IN_BASE
        self.highest_revision = UNKNOWN
        self.highest_numbers: Counter[int] = Counter()  # of the entities' ids, by the code of their letter

        def write(occurrences: Iterator[Occurrences]) -> None:
            self.paths.append(folder / write_ids(folder, f"base-{len(self.paths)}.ids", occurrences).path)

        for dataset in build.datasets.published if build.has_base else ():
            if dataset.declaration.lists_entities:
                for file in _parts(build, dataset):
                    write(self._entities(dataset, file))
            elif dataset.declaration.made_from == FromRedirects():
                hops = build.base.first_hops(dataset)
                chains = _redirects(pa.array(hops.keys(), pa.string()), pa.array(hops.values(), pa.string()))
                write(iter([chains]))
                for file in _parts(build, dataset):
                    occurrences = (_redirects(*file.read(number).columns) for number in range(file.row_groups))
                    write(some[~contains(chains["id"], some["id"])] for some in occurrences)

    def _entities(self, dataset: Dataset, file: WorkFile) -> Iterator[Occurrences]:
        columns = tuple(name for name in ("id", "datatype", "lastrevid") if name in dataset.declaration.column_names)
        for number in range(file.row_groups):
            rows = file.read(number, columns)
            ids, revisions = ordinals(rows["id"]), revision_numbers(rows["lastrevid"])
            self.highest_revision = max(self.highest_revision, int(revisions.max()))
            letters, numbers = ids // PER_LETTER, id_numbers(ids)
            self.highest_numbers |= Counter(
                {int(one): int(numbers[letters == one].max()) for one in np.unique(letters)}
            )
            if "datatype" in columns:
                typed = rows.filter(pc.is_valid(rows["datatype"]))
                for id_, datatype in zip(ordinals(typed["id"]).tolist(), typed["datatype"].to_pylist(), strict=True):
                    self.datatypes[id_, IN_BASE] = datatype
            yield new_occurrences(ids, revisions, IN_BASE, SETS.index(dataset.set))


def _parts(build: Build, dataset: Dataset) -> Iterator[WorkFile]:
    build.base.fetch(dataset)
    for part in build.base.parts(dataset):
        yield WorkFile(build.base.folder(dataset) / part.path, dataset.declaration, "finalise")


def _redirects(ids: pa.Array, targets: pa.Array) -> Occurrences:
    return new_occurrences(ordinals(ids), WEAKEST, IN_BASE, ordinals(targets))
