"""Rows that are too many to sort in memory are dealt into windows of ids on disk."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikidata_parquet.build.records import IdRange
from wikidata_parquet.build.runs import Run
from wikidata_parquet.tables.ids import ordinals

WINDOW_BYTES = 200_000_000
_SAMPLE_EVERY = 256
_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def window_bounds(id_range: IdRange, row_groups: Iterable[pa.Array]) -> list[int]:
    """From the ids of each row group, so that a window's size holds whatever the order of the source."""
    samples, rows = [], 0
    for ids in row_groups:
        # The phase moves on from one row group to the next, or equal ones would all sample the same places.
        samples.append(ordinals(ids.take(np.arange(-rows % _SAMPLE_EVERY, len(ids), _SAMPLE_EVERY))))
        rows += len(ids)
    inside = np.sort(np.concatenate(samples))
    inside = inside[(id_range.low <= inside) & (inside < id_range.high)]
    windows = -(-len(inside) * _SAMPLE_EVERY * id_range.memory // (rows * WINDOW_BYTES // 2))
    cuts = (int(inside[len(inside) * index // windows]) for index in range(1, windows))
    return sorted({id_range.low, id_range.high, *cuts})


def spilled(runs: Iterable[Run], bounds: list[int], folder: Path) -> Iterator[list[pa.RecordBatch]]:
    """The rows of each window, in the order in which they came."""
    places: dict[tuple[int, int], list[tuple[int, int]]] = {window: [] for window in pairwise(bounds)}
    with tempfile.TemporaryFile(dir=folder) as file:
        for run in runs:
            for (low, high), pieces in places.items():
                if low <= run.ordinals[-1] and run.ordinals[0] < high:
                    packed = pa.BufferOutputStream()
                    with pa.ipc.new_stream(packed, run.rows.schema, options=_PACKING) as stream:
                        stream.write_batch(run.within(low, high).rows)
                    pieces.append((file.tell(), file.write(packed.getvalue())))
        for pieces in places.values():
            batches = []
            for offset, length in pieces:
                file.seek(offset)
                batches.append(pa.ipc.open_stream(file.read(length)).read_next_batch())
            yield batches
