"""Chooses the datasets that are sorted and published together. One wave's parts are on disk at a time."""

from collections.abc import Collection, Iterator, Mapping

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.format.datasets import Dataset


def wave_inputs(build: Build, datasets: list[Dataset]) -> list[Dataset]:
    """Returns the datasets whose group files a wave reads."""
    return list(dict.fromkeys(source for dataset in datasets for source in build.datasets.inputs_of(dataset)))


def plan_waves(
    build: Build, in_groups: Mapping[Dataset, float], finished: Collection[Dataset] = ()
) -> Iterator[list[Dataset]]:
    """Yields as few waves as hold the datasets that are not finished, given the bytes of each in group files.

    None is larger than the largest dataset, or than `group_min_gb` if that is more. Mentions are known only when the
    statements are published, so what needs them comes in a later wave.
    """

    def size(datasets: list[Dataset]) -> float:
        sources = [source for dataset in datasets for source in build.datasets.inputs_of(dataset)]
        return build.base.bytes({*datasets, *sources}) + sum(in_groups.get(source, 0) for source in sources)

    def needs_mentions(datasets: list[Dataset]) -> bool:
        return any(dataset in build.datasets.chosen_by_mentions for dataset in datasets)

    units = sorted(_sharing_inputs(build), key=lambda unit: (needs_mentions(unit), -size(unit)))
    budget = max(*map(size, units), min(build.settings.group_min_gb, build.settings.group_max_gb) * 1e9)
    wave: list[Dataset] = []
    for unit in (unit for unit in units if unit[0] not in finished):
        if size(wave + unit) > budget or (needs_mentions(unit) and build.datasets.mentioning.intersection(wave)):
            yield wave
            wave = []
        wave = wave + unit
    if wave:
        yield wave


def _sharing_inputs(build: Build) -> list[list[Dataset]]:
    """Puts datasets together that read the same group files, because those are deleted at the end of their wave."""

    def needs(dataset: Dataset) -> set[Dataset]:
        return {*build.datasets.inputs_of(dataset), *([dataset.root] if dataset in build.datasets.derived_anew else [])}

    units: list[list[Dataset]] = []
    for dataset in build.datasets.finalised:
        sharing = [unit for unit in units if any(needs(other) & needs(dataset) for other in unit)]
        units = [unit for unit in units if unit not in sharing]
        units.append([*(other for unit in sharing for other in unit), dataset])
    return units
