"""The build becomes the release."""

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import Promoted, Published
from wikidata_parquet.build.work import Job
from wikidata_parquet.errors import DamageError


def promote(build: Build) -> Promoted:
    plan = build.parts_plan()
    waves = [build.read(Job("publish", number), Published) for number in range(len(plan.waves))]
    contents = {repo: listed for wave in waves for repo, listed in wave.contents.items()}
    if plan.counts.lines != plan.counts.published + plan.counts.quarantined + plan.counts.left_out:
        raise DamageError("the entities do not add up to the lines of the source")
    if contents.keys() != {build.repo(dataset) for dataset in build.published}:
        raise DamageError("not every table has been published")
    is_newest = build.destination.promote(contents, build.work.papers)
    size = sum(file.bytes for listed in contents.values() for file in listed)
    return Promoted(build.destination.location, is_newest, sum(wave.rows for wave in waves), size)


def delete_work(build: Build) -> None:
    for folder in build.work.transient:
        files.remove(folder)
