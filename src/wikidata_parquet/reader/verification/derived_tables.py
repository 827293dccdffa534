"""Compares each derived table with what its origin gives, by the checksum of their rows.

The origin is read from the release, whose entities have been compared with the dump. If the release lacks it, it is
converted from the dump.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa

from wikidata_parquet.errors import DamageError, first_ten
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import FromRedirects, FromTable, FromTerms, MentionedRows
from wikidata_parquet.format.ids import Ordinals, ordinals, owners
from wikidata_parquet.format.kinds import KINDS, Kind
from wikidata_parquet.format.repeated_references import in_full
from wikidata_parquet.format.tables import TABLES, tables_of
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import union
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.sorting.checksum import RunningTally
from wikidata_parquet.sorting.id_files import IdCollector, contains
from wikidata_parquet.sorting.records import Tally
from wikidata_parquet.sorting.work_form import from_published
from wikidata_parquet.sources.source import in_batches
from wikidata_parquet.wikibase.convert import Converter
from wikidata_parquet.wikibase.derived import derived_rows, rows_of, selected_rows
from wikidata_parquet.wikibase.names import TermRows, names_of_streams
from wikidata_parquet.wikibase.rows import EntityRows
from wikidata_parquet.wikibase.statements import mentioned_ids

Batches = Iterable[pa.RecordBatch]


@dataclass(frozen=True, kw_only=True)
class DumpSample:
    """The entities of the dump that are compared."""

    lines: Callable[[], Iterator[bytes]]
    ids: Ordinals | None  # None if they are all of the dump's
    kinds: Sequence[Kind]  # that the lines can stand for


class DerivedTables:
    def __init__(self, catalog: Catalog, dump: DumpSample) -> None:
        self._catalog, self._dump = catalog, dump
        self._is_subset = bool(catalog.manifest.settings.subset)

    def differences(self) -> Iterator[str]:
        for dataset in self._catalog.manifests:
            how, repo = dataset.declaration.made_from, self._catalog.repos[dataset].name
            try:
                if isinstance(how, FromTable | FromTerms):
                    problem = self._compare_derived(dataset)
                elif isinstance(how, MentionedRows):
                    problem = self._compare_mentioned(dataset, how)
                else:
                    problem = self._check_redirects(dataset) if how == FromRedirects() else ""
            except (DamageError, pa.ArrowInvalid) as error:
                problem = f"cannot be compared with its origin, because {error}"
            if problem:
                yield f"{repo}: {problem}"

    def _compare_derived(self, dataset: Dataset) -> str:
        origins = " and ".join(root.table for root in dataset.roots)
        if all(root in self._catalog.manifests for root in dataset.roots):
            return self._compare(dataset, self._derived_from_release(dataset), [], origins)
        if not self._can_convert(dataset, dataset.declaration.kind):
            return ""
        scopes = [self._dump.ids, self._ids_in(dataset) if self._is_subset else None]
        return self._compare(dataset, self._converted([dataset]), scopes, origins)

    def _derived_from_release(self, dataset: Dataset) -> Batches:
        table, how = dataset.declaration, dataset.declaration.made_from
        if isinstance(how, FromTable):
            is_projection = not how.rows and how.table is table.root and table.work_form == how.table.work_form
            origin = self._published(dataset.root, table.column_names if is_projection else None)
            return (derived_rows(table, rows) for rows in origin)
        by_key = groupby(self._catalog.parts(dataset.roots), lambda ref: (ref.table, ref.part.key))
        streams = [_terms(list(parts)) for _, parts in by_key]
        return progress(f"Deriving {dataset}", None, "batches", names_of_streams(table, streams))

    def _compare_mentioned(self, dataset: Dataset, how: MentionedRows) -> str:
        statements, sources = Dataset(dataset.set, how.statements.name), [Dataset(one, how.table.name) for one in SETS]
        has_sources = not self._is_subset and all(source in self._catalog.manifests for source in sources)
        if not has_sources and not self._can_convert(dataset, how.table.kind):
            return ""
        if statements in self._catalog.manifests:
            mentions = _collected(map(mentioned_ids, self._published(statements)))
        elif self._dump.ids is None and not self._is_subset and how.statements.kind in self._dump.kinds:
            mentions = _collected(map(mentioned_ids, self._converted([statements])))
        else:  # its rows can be checked, but not which entities it should have
            mentions = self._ids_in(dataset)
        origin = (rows for one in sources for rows in self._published(one)) if has_sources else self._converted(sources)
        origins = f"{how.statements.name} and {how.table.name}"
        return self._compare(dataset, _within(origin, mentions), [None if has_sources else self._dump.ids], origins)

    def _check_redirects(self, dataset: Dataset) -> str:
        """The SQL tables are no part of the dump. But no redirect may be an entity, or lead to another redirect."""
        catalog, wrong = self._catalog, []
        parts = catalog.parts([dataset])
        listings = [ref for kind in KINDS for ref in catalog.available_parts(tables_of(kind)[0].name)]
        for rows in catalog.map_row_groups(parts, None, lambda file, group, _: file.read(group, ["id", "target"])):
            for among, column in ((listings, "id"), (parts, "target")):
                wrong += [found["id"] for found in catalog.look_up(among, union([rows[column]]), [])]
        ids = union(wrong).to_pylist()
        return f"has redirects that are also an entity or a target: {first_ten(ids)}" if ids else ""

    def _compare(self, dataset: Dataset, expected: Batches, scopes: list[Ordinals | None], origin: str) -> str:
        """Only the rows of those entities count that are in all the scopes. None stands for every entity."""
        found: Batches = self._published(dataset)
        for ids in (ids for ids in scopes if ids is not None):
            found, expected = _within(found, ids), _within(expected, ids)
        has, should_have = _tally(found), _tally(expected)
        if has.rows != should_have.rows:
            return f"has {has.rows:,} rows, and from {origin} it should have {should_have.rows:,}"
        return "" if has == should_have else f"has other rows than it should have from {origin}"

    def _can_convert(self, dataset: Dataset, kind: Kind | None) -> bool:
        if kind not in self._dump.kinds:
            log.warning("%s is not compared, because that takes every line of the dump of its entities.", dataset)
        return kind in self._dump.kinds

    def _published(self, dataset: Dataset, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yields a dataset's rows in their work form."""
        names = [name for name in self._catalog.schema(dataset.table).names if name in (columns or [name])]
        parts = self._catalog.parts([dataset])
        shown = progress(f"Reading {dataset}", len(parts), "files", parts)
        return self._catalog.map_row_groups(shown, None, lambda file, group, _: _work_rows(file, group, names))

    def _converted(self, datasets: Sequence[Dataset]) -> Iterator[pa.RecordBatch]:
        converter = Converter(datasets, self._catalog.manifest.settings.ignore_fields)
        results = (result for lines in in_batches(self._dump.lines()) for result in converter.convert(lines))
        selection = self._catalog.selection
        for result in (result for result in results if isinstance(result, EntityRows)):
            roots = {one: in_full(selected_rows(one.declaration, rows, selection)) for one, rows in result.rows.items()}
            yield from (rows_of(dataset, roots) for dataset in datasets if dataset.roots[0] in roots)

    def _ids_in(self, dataset: Dataset) -> Ordinals:
        parts = self._catalog.parts([dataset])
        found = self._catalog.map_row_groups(parts, None, lambda file, group, _: file.read(group, ["id"]))
        return _collected(owners(ordinals(rows["id"])) for rows in found)


def _work_rows(file: PartFile, group: RowGroup, columns: Sequence[str]) -> pa.RecordBatch:
    rows = pa.record_batch(list(map(decoded, file.read(group, columns).columns)), columns)
    return from_published(TABLES[file.ref.table], rows)


def _terms(parts: Sequence[PartRef]) -> Iterator[TermRows]:
    """No file stays open between row groups, because a thousand languages may be read side by side."""
    for ref in parts:
        for group in PartFile(ref).row_groups():
            yield TABLES[ref.table], _work_rows(PartFile(ref), group, ref.schema.names)


def _collected(pieces: Iterable[Ordinals]) -> Ordinals:
    collector = IdCollector()
    for ids in pieces:
        collector.add(ids)
    return collector.in_order()


def _within(batches: Batches, ids: Ordinals) -> Iterator[pa.RecordBatch]:
    return (rows.filter(contains(ids, owners(ordinals(rows["id"])))) for rows in batches)


def _tally(batches: Batches) -> Tally:
    running = RunningTally()
    for rows in batches:
        running.add(rows)
    return running.total()
