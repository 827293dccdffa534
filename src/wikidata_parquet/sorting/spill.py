"""A range that is too large to sort in memory is spilled into windows on disk, which are then sorted one by one."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikidata_parquet.sorting.records import SortRange, Span
from wikidata_parquet.sorting.runs import SMALL_ROWS, Run, joined, sort_rows

WINDOW_BYTES = 200_000_000
_SAMPLE_EVERY = 1024
_MEMORY = "(memory)"  # a column of the samples; no table can have this name
_WRITING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


def window_cuts(sort_range: SortRange, row_groups: Iterable[tuple[Run, Span]]) -> Run:
    """Returns the first sort key of each window but the first. Each row group comes with the span that it is in.

    The keys of each are sampled, and weighed by the size of its rows. So a window's size holds whatever the order of
    the source, and also where some entities are a hundred times as large as others.
    """
    table = sort_range.dataset.declaration
    plain = pa.schema([("id", pa.int64()), *((name, pa.string()) for name in table.order[:-1])])
    batches, rows = [], 0
    for run, span in row_groups:
        start, stop = run.position(sort_range.low), run.position(sort_range.high)
        # The phase moves on from one row group to the next, or equal ones would all sample the same places.
        places = np.arange(start + -rows % _SAMPLE_EVERY, stop, _SAMPLE_EVERY)
        memory = pa.array(np.full(len(places), _SAMPLE_EVERY * span.memory / span.rows))
        batches.append(run.rows.select(plain.names).take(places).cast(plain).append_column(_MEMORY, memory))
        rows += len(run.rows)
    samples = sort_rows(table, batches).rows
    memory_before = np.append(0, np.cumsum(samples[_MEMORY]))
    windows = math.ceil(memory_before[-1] / (WINDOW_BYTES / 2))
    shares = np.linspace(0, memory_before[-1], windows, endpoint=False)[1:]
    starts = memory_before.searchsorted(shares, "right") - 1
    return Run(table, samples.select(plain.names).take(np.unique(starts)))


def spill_into_windows(runs: Iterable[Run], cuts: Run, folder: Path) -> Iterator[list[pa.RecordBatch]]:
    """Yields the rows of each window, in the order in which they came. Its disk space is freed at once."""
    with tempfile.TemporaryDirectory(dir=folder) as spilled:
        paths = [Path(spilled, str(window)) for window in range(len(cuts.rows) + 1)]
        for window, rows in _pieces(runs, cuts):
            with (
                paths[window].open("ab") as file,
                pa.ipc.new_stream(file, rows.schema, options=_WRITING) as stream,
            ):
                stream.write_batch(rows)
        for path in filter(Path.exists, paths):
            batches = []
            with pa.OSFile(str(path)) as file:
                while file.tell() < file.size():
                    batches += pa.ipc.open_stream(file, options=_READING)
            path.unlink()
            yield batches


def _pieces(runs: Iterable[Run], cuts: Run) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Yields rows with the number of their window. Where runs have a few rows for many windows, those are gathered."""
    waiting: dict[int, list[pa.RecordBatch]] = defaultdict(list)
    held = 0

    def piece(window: int) -> tuple[int, pa.RecordBatch]:
        return window, joined(waiting.pop(window))

    for run in runs:
        for window, (start, stop) in enumerate(pairwise([0, *run.positions(cuts).tolist(), len(run.rows)])):
            if start < stop:
                waiting[window].append(run.rows.slice(start, stop - start))
                if stop - start >= SMALL_ROWS:
                    yield piece(window)
        held += run.rows.get_total_buffer_size()  # a slice keeps its whole run in memory
        if held >= WINDOW_BYTES // 2:
            yield from map(piece, list(waiting))
            held = 0
    yield from map(piece, list(waiting))
