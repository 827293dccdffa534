"""A range that is too large to sort in memory is dealt out into windows on disk, which are then sorted one by one."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from wikidata_parquet.sorting.records import SortKey, SortRange
from wikidata_parquet.sorting.runs import Run

WINDOW_BYTES = 200_000_000
_SAMPLE_EVERY = 1024
_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def window_cuts(sort_range: SortRange, row_groups: Iterable[Run]) -> list[SortKey]:
    """Samples the sort keys of each row group, so that a window's size holds whatever the order of the source."""
    samples: list[SortKey] = []
    rows = 0
    for run in row_groups:
        start, stop = run.position(sort_range.low), run.position(sort_range.high)
        # The phase moves on from one row group to the next, or equal ones would all sample the same places.
        samples += map(run.key, range(start + -rows % _SAMPLE_EVERY, stop, _SAMPLE_EVERY))
        rows += len(run.rows)
    samples.sort()
    memory_in_range = len(samples) * _SAMPLE_EVERY * sort_range.memory // rows
    windows = -(-memory_in_range // (WINDOW_BYTES // 2))
    return sorted({samples[len(samples) * index // windows] for index in range(1, windows)})


def deal_into_windows(runs: Iterable[Run], cuts: list[SortKey], folder: Path) -> Iterator[list[pa.RecordBatch]]:
    """Yields the rows of each window, in the order in which they came."""
    places: list[list[tuple[int, int]]] = [[] for _ in range(len(cuts) + 1)]
    with tempfile.TemporaryFile(dir=folder) as file:
        for run in runs:
            for window, (start, stop) in enumerate(pairwise([0, *map(run.position, cuts), len(run.rows)])):
                if start < stop:
                    packed = pa.BufferOutputStream()
                    with pa.ipc.new_stream(packed, run.rows.schema, options=_PACKING) as stream:
                        stream.write_batch(run.rows[start:stop])
                    places[window].append((file.tell(), file.write(packed.getvalue())))
        for pieces in places:
            batches = []
            for offset, length in pieces:
                file.seek(offset)
                batches.append(pa.ipc.open_stream(file.read(length)).read_next_batch())
            yield batches
