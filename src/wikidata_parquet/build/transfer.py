"""A group goes to its store, is verified there, leaves the work folder, and comes back for finalise."""

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.jobs import log
from wikidata_parquet.build.records import Merged
from wikidata_parquet.build.work import Job
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.stores.store import Local, Receipt, Store

_RESENDS = 3


def upload(build: Build, group: int) -> None:
    for store, repo, staged in _staged(build, group):
        send(store, repo, staged, f"group {group}")


def verify(build: Build, group: int) -> None:
    for store, repo, staged in _staged(build, group):
        confirm(store, repo, staged, f"group {group}")


def cleanup(build: Build, group: int) -> None:
    policy = build.settings.keep_group_files
    is_roomy = files.free_bytes(build.work.root) >= build.settings.keep_min_free_gb * 1e9
    # A group that had to be made again may be served wrongly for good, as the Hub stores equal content once.
    if policy == "always" or (policy == "auto" and is_roomy) or build.is_done(Job("plan_parts")):
        for store, repo, staged in _staged(build, group):
            store.keep(repo, staged)


def delete_staging(build: Build, group: int) -> None:
    files.remove(build.work.staging(group))


def fetch(build: Build, wave: int) -> None:
    reads = build.parts_plan().waves[wave].reads
    for merged in build.merged_groups():
        for table in merged.tables:
            repo = build.repo(table.dataset)
            wanted = [file.sealed() for file in table.files if table.dataset in reads]
            if wanted and (lost := build.group_store(table.dataset).fetch(repo, wanted)):
                raise DamageError.of(f"{repo}/{lost[0].path}", f"group {merged.group.number}")


def send(store: Store, repo: str, local: Local, scope: str) -> None:
    """`scope` is what must be made again if a local file is lost."""
    for file, path in local.items():
        if not path.exists() or path.stat().st_size != file.bytes:
            raise DamageError.of(path, scope)
    store.put(repo, local)


def confirm(store: Store, repo: str, local: Local, scope: str) -> list[Receipt]:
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
        files.require_sound(local, scope)
    raise UserError(
        f"{repo}/{next(iter(local)).path} is still wrong in the destination after {_RESENDS + 1} uploads. "
        "Nothing is lost: check the destination, and resume."
    )


def _staged(build: Build, group: int) -> list[tuple[Store, str, Local]]:
    merged = build.read(Job("merge", group), Merged, f"group {group}")
    folder = build.work.staging(group)
    # If a group is made again during finalise, the tables that are finished have no use for it.
    waves = build.parts_plan().waves if build.is_done(Job("plan_parts")) else []
    finished = {one for number, wave in enumerate(waves) if build.is_done(Job("publish", number)) for one in wave.reads}
    tables = [(table, build.repo(table.dataset)) for table in merged.tables if table.dataset not in finished]
    return [
        (build.group_store(table.dataset), repo, {file.sealed(): folder / repo / file.path for file in table.files})
        for table, repo in tables
        if table.files
    ]
