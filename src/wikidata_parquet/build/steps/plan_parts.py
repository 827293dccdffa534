"""Plans finalise: which datasets form each wave, the tasks that sort them, and the counts that they must come to."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
import pyarrow as pa

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.quarantine import check_bad_share
from wikidata_parquet.build.state.records import PartsPlan, Published, Wave
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.state.waves import plan_waves, wave_inputs
from wikidata_parquet.build.state.work import DECISIONS_FILE, Job, task_file
from wikidata_parquet.build.steps.deduplication import Winners, deduplicate
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.build.steps.late_tables import derived_anew, write_late_table
from wikidata_parquet.build.steps.redirects import Redirects
from wikidata_parquet.build.steps.row_choices import RowChoices
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromRedirects
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.format.manifest import Counts, DataSettings
from wikidata_parquet.sorting.ranges import MOST_READ, StoredKey, stored_keys, whole_part
from wikidata_parquet.sorting.records import LATE, SortRange, Tally
from wikidata_parquet.sorting.sizes import largest_range_bytes
from wikidata_parquet.sorting.tasks import plan_tasks

StoredKeys = dict[Dataset, list[StoredKey]]


def plan_parts(build: Build) -> PartsPlan:
    if build.source_was_edited(build.plan.source):
        raise DamageError(f"the source {build.settings.source_text} was edited while it was being read")
    groups = build.records.merged_groups()
    stored: StoredKeys = defaultdict(list)
    tallies: dict[Dataset, Tally] = defaultdict(Tally)
    for merged in groups:
        for table in merged.tables:
            for file in table.files:
                stored[table.dataset] += stored_keys(table.dataset, merged.group.number, file)
            tallies[table.dataset] += table.tally
    _warn_of_unmatched_keys(build, stored)

    waves: list[Wave] = []
    scattered: set[Dataset] = set()
    first_hops: dict[str, str] = {}
    # After `redo finalise` there are records of earlier tasks, and waves that have been published.
    next_task = max(build.work.numbers("sort"), default=-1) + 1
    with files.fresh_folder(build.work.tasks) as folder:
        winners, decisions = deduplicate(build, groups, folder)
        files.write_record(folder / DECISIONS_FILE, decisions)
        build = _with_final_selection(build, winners)
        late: dict[Dataset, Iterator[pa.RecordBatch]] = {}
        for dataset in build.datasets.published:
            if dataset.declaration.made_from == FromRedirects():
                redirects = Redirects(winners.redirects, build.selection.has(LEXEME))
                late[dataset], first_hops = redirects.rows(), redirects.first_hops()
            elif dataset in build.datasets.derived_anew and not any(
                dataset in wave for wave in _published_waves(build)
            ):
                late[dataset] = derived_anew(build, dataset, groups, RowChoices(build, decisions, folder))
        for dataset, batches in late.items():
            table = write_late_table(dataset, batches, folder)
            stored[dataset] = [one for file in table.files for one in stored_keys(dataset, LATE, file)]
            tallies[dataset] = table.tally
        for datasets in _waves(build, stored):
            inputs = {dataset: _inputs(build, dataset, stored) for dataset in datasets}
            base = {dataset: build.base.parts(dataset) for dataset in datasets}
            is_published = build.is_done(Job("publish", len(waves)))
            tasks = [] if is_published else plan_tasks(inputs, base, build.settings.part_mb, build.cores)
            numbers = list(range(next_task, next_task + len(tasks)))
            for number, ranges in zip(numbers, tasks, strict=True):
                files.write_record(folder / task_file(number), ranges)
                scattered.update(one.dataset for one in ranges if _is_scattered(build, one))
            expected = [
                (one, sum((tallies[source] for source in build.datasets.inputs_of(one)), Tally())) for one in datasets
            ]
            base_rows = {str(dataset): _base_rows(build, dataset) for dataset in datasets}
            waves.append(
                Wave(expected=expected, reads=wave_inputs(build, datasets), tasks=numbers, base_rows=base_rows)
            )
            next_task += len(tasks)
    if scattered and not build.work.numbers("publish"):
        check_space(build, build.records.rounds()[-1], scattered)

    lines = sum((merged.counts for merged in groups), LineCounts())
    return PartsPlan(
        waves=waves,
        counts=_counts(build, lines, winners),
        settings=_data_settings(build, lines),
        id_files=tuple(file for merged in groups for file in merged.id_files),
        first_hops=first_hops,
    )


def _is_scattered(build: Build, one: SortRange) -> bool:
    """Returns whether a range is larger than the forecast of disk space has assumed, as the source is in no order."""
    table = one.dataset.declaration
    return table.order == ("id",) and one.bytes > MOST_READ * largest_range_bytes(table, build.settings.part_mb)


def _with_final_selection(build: Build, winners: Winners) -> Build:
    """Only now is it known whether the source has lexemes. Without any, the release does not get their tables."""
    planned = build.plan.header.settings.selection
    final = build.selection if winners.lexemes else build.selection.without(LEXEME)
    if not final.datasets:
        raise UserError("there is nothing to publish: `tables` has only tables of lexemes, and the source has none.")
    if planned.has(LEXEME) and not winners.lexemes:
        log.warning("The source has no lexemes, so the release goes without their tables.")
    if winners.lexemes and not final.has(LEXEME):
        log.warning("%s lexemes are left out, because none of their tables is chosen.", f"{winners.lexemes:,}")
    if late := set(final.datasets) - set(planned.datasets):
        build.destination.add_repos(sorted(map(build.repo, late)))
    return dataclasses.replace(build, final_selection=final)


def _inputs(build: Build, dataset: Dataset, stored: StoredKeys) -> list[StoredKey]:
    """Returns a dataset's group files, and the base's parts of the other datasets that it is made from."""
    sources = build.datasets.inputs_of(dataset)
    of_base = [whole_part(source, part) for source in sources if source != dataset for part in build.base.parts(source)]
    return [one for source in sources for one in stored[source]] + of_base


def _base_rows(build: Build, dataset: Dataset) -> int:
    return sum(
        part.rows for source in {dataset, *build.datasets.inputs_of(dataset)} for part in build.base.parts(source)
    )


def _data_settings(build: Build, lines: LineCounts) -> DataSettings:
    # A trial stops before the end of its source, so it cannot tell whether that is cut.
    is_cut = build.records.rounds()[-1].read.is_excerpt and not build.settings.limit_chunks
    has_partial_base = bool(build.plan.header.update) and build.plan.header.settings.excerpt
    base = build.base.manifest
    return msgspec.structs.replace(
        build.settings.data_settings,
        selection=build.selection,
        bad_entities="quarantine" if base and base.counts.quarantined else build.settings.bad_entities,
        ignore_fields=tuple(sorted(lines.ignore_fields)),
        excerpt=build.settings.excerpt or is_cut or has_partial_base,
        subset=build.plan.header.settings.subset,
    )


def _counts(build: Build, lines: LineCounts, winners: Winners) -> Counts:
    entities = winners.entities
    lexemes = winners.lexemes if build.selection.has(LEXEME) else 0
    items = entities - Counter(main=winners.lexemes)
    published = sum(items[name] for name in build.selection.sets) + lexemes
    quarantined = lines.quarantined + winners.unranked
    if not lines.lines and not entities.total():
        raise UserError("there is nothing to publish: the source holds no whole entity. Give a longer one.")
    if not entities.total():
        raise UserError(
            f"there is nothing to publish: {lines.lines:,} lines were read, {quarantined:,} of them bad "
            f"and {lines.missing:,} marked as missing."
        )
    check_bad_share(build, msgspec.structs.replace(lines, quarantined=quarantined), is_whole=True)
    # An update has the counts of a build from a dump, which would have neither removals nor losing duplicates.
    missing, superseded = (0, 0) if build.has_base else (lines.missing, winners.superseded)
    passed_over = lines.missing + winners.superseded - missing - superseded
    # What the base lacks may still be lacking. Only a new dump can tell.
    before = build.base.manifest.counts if build.base.manifest else Counts(0, 0, 0, 0, 0)
    return Counts(
        rows=0,
        lines=lines.lines + winners.from_base - passed_over + before.quarantined,
        published=published,
        quarantined=quarantined + before.quarantined,
        left_out=entities.total() - published + missing + superseded,
        bare_labels=lines.bare_labels + before.bare_labels,
        missing=missing,
        unparsed=lines.unparsed,
        superseded=superseded,
        lexemes=lexemes,
    )


def _warn_of_unmatched_keys(build: Build, stored: StoredKeys) -> None:
    for column in ("language", "site"):
        datasets = [dataset for dataset in build.datasets.grouped if dataset.declaration.key == column]
        found = {one.key for dataset in datasets for one in stored[dataset]}
        unmatched = set(build.settings.selection.keys(column) or ()) - found - {"mul"}
        unmatched -= {part.key for dataset in datasets for part in build.base.parts(dataset)}
        if datasets and unmatched:
            log.warning("No row has the %s %s.", column, ", ".join(sorted(unmatched)))


def _published_waves(build: Build) -> Iterator[list[Dataset]]:
    """After `redo finalise`, the settings may be other than those that these waves were planned with."""
    for number in build.work.numbers("publish"):
        published = build.records.read(Job("publish", number), Published)
        datasets = [manifest.dataset for manifest in published.manifests]
        yield datasets + [
            one for one in sorted(build.datasets.mentioning) if one.set in published.mentions and one not in datasets
        ]


def _waves(build: Build, stored: StoredKeys) -> list[list[Dataset]]:
    """Returns the waves that are published already, and then those that hold the rest."""
    published = list(_published_waves(build))
    in_groups = {dataset: sum(one.bytes for one in some) for dataset, some in stored.items()}
    return [*published, *plan_waves(build, in_groups, [dataset for wave in published for dataset in wave])]
