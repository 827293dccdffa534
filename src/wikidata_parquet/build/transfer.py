"""PUSH, POST_CHECK and COMPLETE: a group goes to its store, is verified there, and leaves the work folder."""

from collections.abc import Mapping
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.records import GroupTable, Merged
from wikidata_parquet.build.work import Job
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.files import Sealed
from wikidata_parquet.stores.store import Store

_RESENDS = 3


def upload(build: Build, group: int) -> None:
    for table, staged in _staged(build, group):
        if missing := [path for path in staged.values() if not path.exists()]:
            raise DamageError(f"{missing[0]} is missing", f"group {group}")
        build.group_store(table.dataset).put(build.repo(table.dataset), staged)


def verify(build: Build, group: int) -> None:
    for table, staged in _staged(build, group):
        confirm(build.group_store(table.dataset), build.repo(table.dataset), staged, f"group {group}")


def cleanup(build: Build, group: int) -> int:
    """Returns the number of files that are in the store for good."""
    return sum(len(staged) for _, staged in _staged(build, group))


def delete_staging(build: Build, group: int) -> None:
    files.remove(build.work.staging(group))


def confirm(store: Store, repo: str, local: Mapping[Sealed, Path], scope: str) -> None:
    """See that the store has these files, and send again those that it has not."""
    for attempt in range(_RESENDS + 1):
        if not (faulty := store.faulty(repo, local)):
            return
        for file in faulty:
            if not file.matches(local[file]):
                raise DamageError(f"{local[file]} is missing or damaged", scope)
        if attempt < _RESENDS:
            log.warning("%s: sending %d wrong or missing files again, such as %s", repo, len(faulty), faulty[0].path)
            store.put(repo, {file: local[file] for file in faulty})
    raise UserError(
        f"{repo}/{faulty[0].path} is still wrong in the destination after {_RESENDS + 1} uploads. "
        "Nothing is lost: check the destination, and resume."
    )


def _staged(build: Build, group: int) -> list[tuple[GroupTable, dict[Sealed, Path]]]:
    merged = build.read(Job("merge", group), Merged, f"group {group}")
    folder = build.work.staging(group)
    return [
        (table, {file.sealed(): folder / build.repo(table.dataset) / file.path for file in table.files})
        for table in merged.tables
        if table.files
    ]
