"""Cuts the rows of one key into ranges that can be sorted apart."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec
import pyarrow as pa

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.ids import ordinals
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting.records import BASE, GroupFile, RangeInput, Slice, SortKey, SortRange, Span, split_by_key
from wikidata_parquet.sorting.runs import sort_key
from wikidata_parquet.sorting.sizes import range_bytes

MEMORY_PER_BYTE = 5  # of a published part
# A row group is read once for each range that it overlaps. This limits the sum, as a multiple of reading all once.
MOST_READ = 1.4


class StoredKey(NamedTuple):
    """The rows of one key in one file."""

    key: str
    bytes: int
    rows: RangeInput


class _Cut(NamedTuple):
    """Where one range ends and the next begins. The two keys differ if a manifest cannot tell the place exactly."""

    high: SortKey  # of the range before
    low: SortKey  # of the range after
    base_parts: int = 0  # that come before


def stored_keys(dataset: Dataset, group: int, file: GroupFile) -> Iterator[StoredKey]:
    for key, slices, size in split_by_key(file.slices, file.bytes):
        yield StoredKey(key, max(size, 1), RangeInput(dataset=dataset, group=group, path=file.path, slices=slices))


def whole_part(dataset: Dataset, part: Part) -> StoredKey:
    """Describes a base's part, of a table in id order, as input for another table."""
    span = Span((_ordinal(part.min_id),), (_ordinal(part.max_id),), part.rows, part.bytes * MEMORY_PER_BYTE)
    whole = Slice(part.key, 0, 0, span, part.min_id, part.max_id)
    return StoredKey(part.key, part.bytes, RangeInput(dataset=dataset, group=BASE, path=part.path, slices=[whole]))


class KeyRows:
    """All that goes into one key of one dataset: stored rows, and the base's parts in their order."""

    def __init__(self, dataset: Dataset, key: str, stored: Sequence[StoredKey], base: Sequence[Part]) -> None:
        self.dataset, self._key, self.stored, self._base = dataset, key, stored, base
        self._spans = [piece.span for one in stored for piece in one.rows.slices]
        self._stored_bytes = sum(one.bytes for one in stored)
        self._stored_memory = sum(span.memory for span in self._spans)
        self.memory = self._stored_memory + sum(part.bytes for part in base) * MEMORY_PER_BYTE

    def ranges(self, part_mb: float, wanted: int, least: int) -> list[SortRange]:
        """Returns a range for each part, or `wanted` ranges if that is more. A base's part is never cut.

        If rows are so scattered that this would read them too often, it returns fewer, down to `least`.
        """
        parts = math.ceil(self._stored_bytes / range_bytes(self.dataset.declaration, part_mb))
        count = len(self._base) or max(parts, wanted)
        while True:
            cuts = self._base_cuts(count) if self._base else self._even_cuts(count)
            if count <= max(least, 1) or self._read_again(cuts) <= (MOST_READ - 1) * self.memory:
                return self._ranges(cuts)
            count = max(least, count * 3 // 4)

    def _even_cuts(self, count: int) -> list[_Cut]:
        """Returns the cuts for up to `count` ranges of about equal size. Half of a row group counts at each end."""
        if count <= 1:
            return []
        ends = sorted((key, span.memory / 2) for span in self._spans for key in (span.low, span.high))
        step, filled = self._stored_memory / count, 0.0
        keys = [ends[0][0]]
        for key, memory in ends:
            if filled >= step * len(keys) and key > keys[-1]:
                keys.append(key)
            filled += memory
        return [_Cut(key, key) for key in keys[1:]]

    def _base_cuts(self, count: int) -> list[_Cut]:
        numbers = [len(self._base) * index // count for index in range(1, count)]
        parts = [self._base[number] for number in numbers]
        highs = [sort_key(part.first, _ordinal(part.max_id if part.first else part.min_id)) for part in parts]
        lows = accumulate((sort_key(part.first, _ordinal(part.min_id)) for part in parts), max)
        return list(map(_Cut, highs, lows, numbers))

    def _read_again(self, cuts: list[_Cut]) -> int:
        return sum(span.memory * (len(_overlapped(cuts, span)) - 1) for span in self._spans)

    def _ranges(self, cuts: list[_Cut]) -> list[SortRange]:
        inputs: list[list[RangeInput]] = [[] for _ in range(len(cuts) + 1)]
        memories = [0] * len(inputs)
        for stored in self.stored:
            slices: dict[int, list[Slice]] = defaultdict(list)
            for piece in stored.rows.slices:
                for index in _overlapped(cuts, piece.span):
                    slices[index].append(piece)
                    memories[index] += piece.span.memory
            for index, pieces in slices.items():
                inputs[index].append(msgspec.structs.replace(stored.rows, slices=pieces))
        return [
            SortRange(
                dataset=self.dataset,
                key=self._key,
                low=start.low if start else (),
                high=end.high if end else None,
                memory=memory,
                bytes=memory and memory * self._stored_bytes // self._stored_memory,
                inputs=some,
                base=list(self._base[start.base_parts if start else 0 : end.base_parts if end else None]),
                next_base=self._base[end.base_parts] if end and self._base else None,
            )
            for start, end, some, memory in zip([None, *cuts], [*cuts, None], inputs, memories, strict=True)
        ]


def _overlapped(cuts: list[_Cut], span: Span) -> range:
    """Returns the numbers of the ranges that may have rows of a span."""
    first = bisect_right(cuts, span.low, key=lambda cut: cut.high)
    return range(first, bisect_right(cuts, span.high, key=lambda cut: cut.low) + 1)


def _ordinal(id_: str) -> int:
    return int(ordinals(pa.array([id_]))[0])
