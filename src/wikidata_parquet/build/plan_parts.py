"""The plan of finalise: which tables form each wave, its tasks, and the counts that it must come to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.census import Census, count_ids
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.intake import Intake
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.pinning import has_been_edited
from wikidata_parquet.build.quarantine import check_intake
from wikidata_parquet.build.records import PartsPlan, Published, Tally, Task, Wave
from wikidata_parquet.build.tasks import Stored, sort_tasks
from wikidata_parquet.build.work import Job, task_file
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.manifest import Choices, Counts
from wikidata_parquet.tables.catalogue import KEY_COLUMNS, Dataset


def plan_parts(build: Build) -> PartsPlan:
    if Path(build.source).is_file() and has_been_edited(build):
        raise DamageError(f"the source {build.source} was edited while it was being read")
    groups = build.merged_groups()
    stored: dict[Dataset, list[Stored]] = defaultdict(list)
    tallies: dict[Dataset, Tally] = defaultdict(Tally)
    for merged in groups:
        for table in merged.tables:
            stored[table.dataset] += [Stored(table.dataset, merged.group.number, file) for file in table.files]
            tallies[table.dataset] += table.tally
    _warn_of_unmatched_keys(build, stored)

    waves: list[Wave] = []
    # After `redo finalise` there are records of earlier tasks, and waves that have been published.
    first_task = max(build.work.numbers("sort"), default=-1) + 1
    with files.fresh_folder(build.work.tasks) as folder:
        census = count_ids(build, groups, folder)
        for datasets in _waves(build, stored):
            tasks = [] if build.is_done(Job("publish", len(waves))) else sort_tasks(build, datasets, stored)
            for number, some in enumerate(tasks, first_task):
                files.write_record(folder / task_file(number), Task(some, census.doubled, census.mentions))
            expected = [(one, sum((tallies[source] for source in build.inputs_of(one)), Tally())) for one in datasets]
            reads = list(dict.fromkeys(source for dataset in datasets for source in build.inputs_of(dataset)))
            waves.append(Wave(expected, reads, list(range(first_task, first_task := first_task + len(tasks)))))

    intake = sum((merged.intake for merged in groups), Intake())
    # A trial stops before the end of its source, so it cannot tell whether that is cut.
    is_cut = build.rounds()[-1].read.is_excerpt and not build.settings.limit_chunks
    settings = msgspec.structs.replace(
        Choices.of(build.settings),
        ignore_fields=tuple(sorted(intake.ignore_fields)),
        excerpt=build.settings.excerpt or is_cut,
    )
    return PartsPlan(waves, _counts(build, intake, census), settings)


def _counts(build: Build, intake: Intake, census: Census) -> Counts:
    entities = Counter(intake.entities) - census.doubled_by_set
    published = sum(entities[name] for name in build.settings.selection.sets)
    quarantined = intake.quarantined + census.doubled_by_set.total()
    if not intake.lines:
        raise UserError("there is nothing to publish: the source holds no whole entity. Give a longer one.")
    if not entities.total():
        raise UserError(
            f"there is nothing to publish: {intake.lines:,} lines were read, {quarantined:,} of them bad "
            f"and {intake.missing:,} marked as missing."
        )
    check_intake(build, msgspec.structs.replace(intake, quarantined=quarantined), is_whole=True)
    return Counts(
        rows=0,
        lines=intake.lines,
        published=published,
        quarantined=quarantined,
        left_out=entities.total() - published + intake.missing,
        bare_labels=intake.bare_labels,
        missing=intake.missing,
        unparsed=intake.unparsed,
    )


def _warn_of_unmatched_keys(build: Build, stored: dict[Dataset, list[Stored]]) -> None:
    for column, chosen in (("language", build.settings.languages), ("site", build.settings.sites)):
        datasets = [dataset for dataset in build.grouped if KEY_COLUMNS.get(dataset.table) == column]
        found = {one.file.key for dataset in datasets for one in stored[dataset]}
        if datasets and (unmatched := sorted(set(chosen or ()) - found - {"mul"})):
            log.warning("No row has the %s %s.", column, ", ".join(unmatched))


def _waves(build: Build, stored: dict[Dataset, list[Stored]]) -> Iterator[list[Dataset]]:
    """Yields the waves that are published, and then as few as hold the rest.

    None of the rest is larger than the largest table, or than a smallest group if that is more.
    """
    # After `redo finalise`, the settings may be other than those that the published waves were planned with.
    finished: list[Dataset] = []
    for number in sorted(build.work.numbers("publish")):
        datasets = [manifest.dataset for manifest in build.read(Job("publish", number), Published).manifests]
        finished += datasets
        yield datasets

    # The labels and all that is made from them go together, so that their group files are needed once.
    units: dict[object, list[Dataset]] = defaultdict(list)
    for dataset in build.published:
        is_of_labels = build.mentioning and build.inputs_of(dataset)[0].table == "labels"
        units["labels" if is_of_labels else dataset].append(dataset)

    def size(datasets: list[Dataset]) -> int:
        sources = {source for dataset in datasets for source in build.inputs_of(dataset)}
        return sum(one.file.bytes for source in sources for one in stored[source])

    ordered = sorted(units.values(), key=size, reverse=True)
    budget = max(size(ordered[0]), min(build.settings.group_min_gb, build.settings.group_max_gb) * 1e9)
    wave: list[Dataset] = []
    for unit in (unit for unit in ordered if unit[0] not in finished):
        if size(wave + unit) > budget:
            yield wave
            wave = []
        wave = wave + unit
    if wave:
        yield wave
