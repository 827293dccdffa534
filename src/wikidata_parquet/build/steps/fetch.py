"""Makes the group files of a wave readable, downloading those that are not local."""

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.errors import DamageError


def fetch(build: Build, wave: int) -> None:
    reads = build.parts_plan().waves[wave].reads
    for merged in build.merged_groups():
        for table in merged.tables:
            repo = build.repo(table.dataset)
            wanted = [file.plain() for file in table.files if table.dataset in reads]
            if wanted and (lost := build.group_store(table.dataset).fetch(repo, wanted)):
                raise DamageError.of(f"{repo}/{lost[0].path}", f"group {merged.group.number}")
