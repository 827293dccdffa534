"""Follows a build through its stages, to find the most disk that it can hold at any moment."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.waves import plan_waves, wave_inputs
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.sorting.sizes import SPILL_RATIO, largest_range_bytes, published_ratio

# A wave has a range and a half for each core, or more, so at most this share of it is being sorted at once.
_SORTED_AT_ONCE = 2 / 3
# What a small file or a folder takes beyond its rows: a block, and a footer.
_FILE_BYTES = 5000


class DiskUse(NamedTuple):
    """Bytes on disk."""

    work: float
    destination: float
    together: float  # if both are on one disk, where they share a wave's parts by hard link


@dataclass(frozen=True, kw_only=True)
class Projection:
    """The sizes that a build is expected to reach, in bytes."""

    build: Build
    in_groups: Mapping[Dataset, float]
    group_bytes: float  # of one group
    id_bytes: float  # of the lists of ids, which stay in the work folder
    download_bytes: float  # of the chunks that are pulled ahead
    keys: int  # languages and sites, counted once for each dataset
    scattered: Collection[Dataset] = ()  # whose ids have turned out to be in no order

    def grouped(self, datasets: Iterable[Dataset]) -> float:
        return sum(self.in_groups.get(dataset, 0) for dataset in datasets)

    def published(self, datasets: Iterable[Dataset]) -> float:
        """Returns the most that the parts of some datasets can take."""
        build = self.build
        return sum(
            self.grouped(build.datasets.inputs_of(one)) * published_ratio(one.declaration) + build.base.bytes([one])
            for one in datasets
            if one in build.datasets.published
        )

    @property
    def sent(self) -> list[Dataset]:
        """The datasets whose group files go to the destination."""
        return [one for one in self.build.datasets.grouped if self.build.sends_groups(one)]

    @property
    def kept(self) -> list[Dataset]:
        """The datasets whose group files stay in the work folder, however full its disk is."""
        keeps_all = not self.build.destination.is_local and self.build.settings.keep_group_files == "always"
        return [one for one in self.build.datasets.grouped if keeps_all or one not in self.sent]

    def peak(self) -> DiskUse:
        work, destination, together = map(max, zip(self._converting(), *self._finalising(), strict=True))
        # Each key has a file and a folder in the release, and the records name it.
        small_files = self.keys * _FILE_BYTES * 3
        # The ids of a group exist twice while it is merged.
        ids = self.id_bytes * (1 + min(1, self.group_bytes / max(self.grouped(self.in_groups), 1)))
        return DiskUse(work + ids + small_files, destination + small_files, together + ids + small_files)

    def _converting(self) -> DiskUse:
        """Returns what is held as the last groups are stored. Rows exist twice while they are merged or sent."""
        total, sent, kept = self.grouped(self.in_groups), self.grouped(self.sent), self.grouped(self.kept)
        on_disk = self.build.settings.groups_on_disk
        doubled = min(total, max(1, on_disk - 1) * self.group_bytes)
        # `merge` may copy one dataset of a group once more.
        doubled += max(self.in_groups.values(), default=0) * min(1, self.group_bytes / max(total, 1))
        passing = doubled + self.download_bytes
        return DiskUse(min(total, kept + on_disk * self.group_bytes) + passing, sent, total + passing)

    def _finalising(self) -> Iterator[DiskUse]:
        """Yields what is held as each wave ends."""
        build = self.build
        sent, kept, published = set(self.sent), set(self.kept), 0.0
        for wave in plan_waves(build, self.in_groups):
            reads, parts = set(wave_inputs(build, wave)), self.published(wave)
            fetched = 0 if build.destination.is_local else self.grouped(reads - kept)
            fetched += build.base.bytes({*wave, *reads}) if build.base.needs_downloads else 0
            published += parts
            # Once the sorting has ended, pieces are joined into one part at a time.
            joined = max(min(self.published([one]), one.declaration.part_bytes(build.settings.part_mb)) for one in wave)
            work = self.grouped(kept) + fetched + max(self._spilled(wave), joined)
            destination = self.grouped(sent) + published
            yield DiskUse(work + parts, destination, work + destination)
            kept -= reads
            if not build.destination.reports_usage_late:
                sent -= reads

    def _spilled(self, wave: list[Dataset]) -> float:
        """Returns what the ranges that are being sorted take beyond the parts that they become."""
        build = self.build
        in_all_ranges = in_large_ranges = in_one_range = 0.0
        for dataset in wave:
            table = dataset.declaration
            growth = SPILL_RATIO - (published_ratio(table) if dataset in build.datasets.published else 0)
            size = self.grouped(build.datasets.inputs_of(dataset))
            in_all_ranges += size * growth
            if table.order != ("id",) or dataset in self.scattered:
                in_large_ranges += size * growth
            else:
                in_one_range = max(in_one_range, largest_range_bytes(table, build.settings.part_mb) * growth)
        return min(in_all_ranges * _SORTED_AT_ONCE, in_large_ranges + build.cores * in_one_range)
