"""A task of finalise: id ranges of some keys are read from the group files, sorted and written as parts.

Only the row groups that overlap a range are read, each decoded once. A range too large for memory is sorted a window
at a time.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.build import spill
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.id_files import contains, map_ids
from wikidata_parquet.build.parquet import WorkFile, Writer
from wikidata_parquet.build.records import IdRange, SortedRange, Tally, Task
from wikidata_parquet.build.runs import ROW_GROUP_ROWS, SMALL_ROWS, Run, sort_rows
from wikidata_parquet.build.work import task_file
from wikidata_parquet.key_index import write_index
from wikidata_parquet.manifest import Part
from wikidata_parquet.tables.catalogue import KEY_COLUMNS
from wikidata_parquet.tables.ids import Ordinals, entity_id, ordinals
from wikidata_parquet.tables.keyed import with_key
from wikidata_parquet.tables.widen import widen


def sort(build: Build, number: int) -> list[SortedRange]:
    task = files.read_record(build.work.tasks / task_file(number), Task, "finalise")
    mentions = {}
    for name in {one.dataset.set for one in task.ranges if one.dataset.table == "claims_labels"} & task.mentions.keys():
        path = build.work.tasks / task.mentions[name].path
        files.require_sound({task.mentions[name]: path}, "finalise")
        mentions[name] = map_ids(path)
    doubled = np.array(task.doubled, np.int64)
    names = (f"{index}.parquet" for index in count())
    with files.fresh_folder(build.work.parts(number)) as folder:
        return [
            _RangeSorter(build, one, mentions.get(one.dataset.set), doubled).sort(folder, names) for one in task.ranges
        ]


class _RangeSorter:
    def __init__(self, build: Build, id_range: IdRange, mentions: Ordinals | None, doubled: Ordinals) -> None:
        self._build, self._range, self._doubled = build, id_range, doubled
        self._mentions = mentions if id_range.dataset.table == "claims_labels" else None
        self._rows_read = self._memory_read = 0
        self._written = self._withheld = Tally()
        self._quarantined: list[pa.RecordBatch] = []

    def sort(self, folder: Path, names: Iterator[str]) -> SortedRange:
        dataset, key, low = self._range.dataset, self._range.key, self._range.low
        parts = list(self._write_parts(self._row_groups(self._windows(folder)), folder, names))
        if self._quarantined:
            self._write_quarantined()
        return SortedRange(dataset, key, low, parts, self._written, self._withheld)

    def _windows(self, folder: Path) -> Iterable[list[pa.RecordBatch]]:
        if self._range.memory <= spill.WINDOW_BYTES:
            return [[run.rows for run in self._runs()]]
        bounds = spill.window_bounds(self._range, (rows["id"] for rows in self._read(only_ids=True)))
        return spill.spilled(self._runs(), bounds, folder)

    def _read(self, only_ids: bool = False) -> Iterator[pa.RecordBatch]:
        """The row groups that overlap the range. One file is open at a time: footers can be large."""
        for source in self._range.inputs:
            path = self._build.group_store(source.dataset).readable(self._build.repo(source.dataset), source.path)
            file = WorkFile(path, source.dataset.table, f"group {source.group}")
            yield from (file.read(number, only_ids) for number in source.row_groups)

    def _runs(self) -> Iterator[Run]:
        """The rows to publish, a row group's worth at a time."""
        for rows in self._read():
            self._rows_read += len(rows)
            self._memory_read += rows.get_total_buffer_size()
            if (table := self._range.dataset.table) in KEY_COLUMNS:
                rows = with_key(table, self._range.key, rows)
            run = self._withhold(Run(rows, ordinals(rows["id"])).within(self._range.low, self._range.high))
            if len(run.rows):
                yield run

    def _withhold(self, run: Run) -> Run:
        if self._mentions is None and not len(self._doubled):
            return run
        withheld = contains(self._doubled, run.ordinals)
        if self._mentions is not None:
            withheld |= ~contains(self._mentions, run.ordinals)
        elif withheld.any():
            self._quarantined.append(run.rows.filter(withheld))
        if not withheld.any():
            return run
        if withheld.all():
            self._withheld += run.tally()
            return run.between(0, 0)
        self._withheld += run.where(withheld).tally()
        return run.where(~withheld)

    def _row_groups(self, windows: Iterable[list[pa.RecordBatch]]) -> Iterator[Run]:
        for batches in windows:
            if any(map(len, batches)):
                run = sort_rows(batches)
                if self._range.dataset.table == "claims_labels":
                    run, repeats = run.distinct()
                    self._withheld += repeats
                self._written += run.tally()
                yield from run.row_groups(self._row_group_rows())

    def _row_group_rows(self) -> int:
        # A part ends between row groups, so a small part needs small ones.
        row_bytes = self._memory_read / self._rows_read * self._range.bytes / self._range.memory
        most = min(self._build.settings.part_mb * 1e6 / 4 / row_bytes, ROW_GROUP_ROWS)
        if self._range.dataset.table != "claims":
            # A look-up decodes a footer and a row group in each of many keys, so both grow with the root of its rows.
            most = min(most, max(32 * self._rows_read**0.5, SMALL_ROWS))
        return max(int(most), 1)

    def _write_parts(self, row_groups: Iterator[Run], folder: Path, names: Iterator[str]) -> Iterator[Part]:
        table, run = self._range.dataset.table, next(row_groups, None)
        while run is not None:
            name, rows, first = next(names), 0, int(run.ordinals[0])
            with (
                pa.OSFile(str(folder / name), "wb") as sink,
                closing(Writer(sink, table, True, self._build.plan.is_on_hub)) as out,
            ):
                while run is not None and (not rows or sink.tell() < self._build.settings.part_mb * 1e6):
                    out.write_row_group(widen(table, run.rows))
                    write_index(sink, run.rows)
                    rows, last = rows + len(run.rows), int(run.ordinals[-1])
                    del run  # it holds its whole window, which must go before the next is read
                    run = next(row_groups, None)
            sealed = files.seal(folder, name)
            yield Part(name, sealed.bytes, sealed.sha256, rows, entity_id(first), entity_id(last))

    def _write_quarantined(self) -> None:
        dataset = self._range.dataset
        path = self._build.work.doubled_rows(dataset, self._range.key, self._range.low)
        content = pa.BufferOutputStream()
        with closing(Writer(content, dataset.table, True)) as writer:
            writer.write_row_group(widen(dataset.table, sort_rows(self._quarantined).rows))
        files.write_bytes(path, content.getvalue().to_pybytes())
