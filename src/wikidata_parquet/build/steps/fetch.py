"""Makes a wave's group files and its parts of the base readable, downloading those that are not local."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.errors import DamageError


def fetch(build: Build, wave: int) -> None:
    plan, groups = build.parts_plan(), build.merged_groups()
    if plan.id_files != tuple(file for merged in groups for file in merged.id_files):
        raise DamageError("a group that was made again differs from the one that finalise was planned with", "finalise")
    reads = plan.waves[wave].reads
    for dataset in plan.waves[wave].of_base:
        build.base.fetch(dataset)
    for merged in groups:
        for table in merged.tables:
            repo = build.repo(table.dataset)
            wanted = [file.plain() for file in table.files if table.dataset in reads]
            if wanted and (lost := build.group_store(table.dataset).fetch(repo, wanted)):
                raise DamageError.of(f"{repo}/{lost[0].path}", f"group {merged.group.number}")
