"""Sends files to a store, and verifies them there. Groups and parts go the same way."""

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Merged
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.storage.store import Local, Receipt, Store

_RESENDS = 3


def send(store: Store, repo: str, local: Local, scope: str) -> None:
    """`scope` is what must be made again if a local file is lost."""
    for file, path in local.items():
        if not path.exists() or path.stat().st_size != file.bytes:
            raise DamageError.of(path, scope)
    store.put(repo, local)


def verify_stored(store: Store, repo: str, local: Local, scope: str) -> list[Receipt]:
    """See that the store has these files, and send again those that it has not."""
    receipts: list[Receipt] = []
    for attempt in range(_RESENDS + 1):
        if attempt:
            log.warning("%s: sending %d wrong or missing files again.", repo, len(local))
            store.put(repo, local)
        receipts += store.verified(repo, local)
        sound = {receipt.path for receipt in receipts}
        if not (local := {file: path for file, path in local.items() if file.path not in sound}):
            return receipts
        files.require_intact(local, scope)
    raise UserError(
        f"{repo}/{next(iter(local)).path} is still wrong in the destination after {_RESENDS + 1} uploads. "
        "Nothing is lost: check the destination, and resume."
    )


def staged_files(build: Build, group: int) -> list[tuple[Store, str, Local]]:
    merged = build.read(Job("merge", group), Merged, f"group {group}")
    folder = build.work.staging(group)
    # If a group is made again during finalise, the tables that are finished have no use for it.
    waves = build.parts_plan().waves if build.is_done(Job("plan_parts")) else []
    finished = {one for number, wave in enumerate(waves) if build.is_done(Job("publish", number)) for one in wave.reads}
    tables = [(table, build.repo(table.dataset)) for table in merged.tables if table.dataset not in finished]
    return [
        (build.group_store(table.dataset), repo, {file.plain(): folder / repo / file.path for file in table.files})
        for table, repo in tables
        if table.files
    ]
