"""A store takes the files of one new release. They are no part of any release until they are published."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.repo import Repo, damaged_part
from wikidata_parquet.threads import map_ahead

log = logging.getLogger(__name__)

GROUPS = "_groups"  # the folder of a repo that holds unfinished files; no language or site can have this name
_RESENDS = 3
_BATCH_BYTES = 5e9  # how much `reuse` downloads before it sends that on

Local = Mapping[FileDigest, Path]  # files, each with its path in a repo, and where they are on this machine


class Receipt(FileDigest, frozen=True):
    """A file that has been verified in a store."""

    listed: str  # the hash by which the store lists it


class Store(ABC):
    """Every method is safe to repeat after an interruption. `repo` is always the name of a repo, without its owner."""

    destination: Destination
    location: str  # where the release will be, as `open_release` takes it
    is_local: bool  # whether stored files are on this machine, so that they need no download and no token
    reports_usage_late: bool  # whether deleted files go on counting against its room for a while
    deduplicates_content: bool  # whether it keeps once the bytes that two files share

    def shares_disk_with(self, path: Path) -> bool:
        return False

    def check_room_to_reuse(self, parts: Iterable[tuple[str, Repo, FileDigest]]) -> None:  # noqa: B027
        """Refuse if `reuse` of these parts is known not to fit. Each comes with its new repo and its published one."""

    def add_repos(self, repos: Sequence[str]) -> None:  # noqa: B027, as a folder needs no preparing
        """Check and create repos that the build turns out to need after it has begun."""

    def send(self, repo: str, local: Local, scope: str = "") -> None:
        """Store local files. `scope` names the work that must be done again if one of them is lost."""
        for file, path in local.items():
            if not path.exists() or path.stat().st_size != file.bytes:
                raise DamageError.of(path, scope)
        self._put(repo, local)

    def verify(self, repo: str, local: Local, scope: str = "") -> list[Receipt]:
        """Check that the store has these files, and send again those that are missing or differ."""
        receipts: list[Receipt] = []
        for attempt in range(_RESENDS + 1):
            if attempt:
                log.warning("%s: sending %d wrong or missing files again.", repo, len(local))
                self._put(repo, local)
            receipts += self._stored(repo, local)
            local = {file: local[file] for file in _without(local, receipts)}
            if not local:
                return receipts
            files.require_intact(local, scope)
        raise UserError(
            f"{repo}/{next(iter(local)).path} is still wrong in the destination after {_RESENDS + 1} uploads. "
            "Nothing is lost: check the destination, and resume."
        )

    def reuse(self, repo: str, source: Repo, parts: Mapping[str, FileDigest]) -> list[Receipt]:
        """Store and verify parts of a published repo. The keys of `parts` are their paths in the new release.

        Within one disk they are hard-linked, and within one Hub repo they are copied by reference. Otherwise their
        bytes are transferred. Parts that are stored already are skipped.
        """
        wanted = {FileDigest(path, part.bytes, part.sha256): part for path, part in parts.items()}
        downloads = self.readable(repo, f"{GROUPS}/_downloads")
        local = {
            file: source.folder / part.path if source.folder else downloads / file.path for file, part in wanted.items()
        }
        receipts = self._stored(repo, local)
        receipts += self._copy_by_reference(repo, source, {file: wanted[file] for file in _without(wanted, receipts)})
        for batch in batches(_without(wanted, receipts), _BATCH_BYTES):
            if not source.folder:
                self.claim_local_folder()
                list(map_ahead(lambda file: source.download(wanted[file], local[file]), batch, source.threads))
            some = {file: local[file] for file in batch}
            try:
                self.send(repo, some)
                receipts += self.verify(repo, some)
            except DamageError as error:
                raise damaged_part(source, wanted[files.corrupt(some)[0]]) from error
            files.remove(downloads)
        return receipts

    @abstractmethod
    def check_access(self) -> None:
        """Refuse if this user cannot write here, or if the build would change or expose what it must not."""

    @abstractmethod
    def check_room(self, needed: float) -> None:
        """Refuse if this many more bytes do not fit."""

    @abstractmethod
    def is_taken(self) -> bool:
        """Return whether any build has published a release of this name."""

    @abstractmethod
    def begin(self) -> None:
        """Create the build's folder or branches. Refuses if they belong to anyone else."""

    @abstractmethod
    def discard(self) -> None:
        """Remove what this build has stored and not released, so that it can begin again."""

    @abstractmethod
    def discard_unowned(self) -> None:
        """Remove a build folder or branches that name no owner, as version 0.2.0 left them.

        The caller must know that they are this build's.
        """

    @abstractmethod
    def keep(self, repo: str, local: Local) -> None:
        """Take over the local copies of stored files, if that saves downloading them later."""

    @abstractmethod
    def fetch(self, repo: str, wanted: Collection[FileDigest]) -> list[FileDigest]:
        """Make stored files readable on this machine. Returns those that turn out to be lost."""

    @abstractmethod
    def readable(self, repo: str, path: str) -> Path:
        """Return where a fetched file can be read."""

    @abstractmethod
    def claim_local_folder(self) -> None:
        """Create the folder that `readable` points into. Refuses if it belongs to anyone else."""

    @abstractmethod
    def drop_groups(self, repo: str) -> None:
        """Remove the group files."""

    @abstractmethod
    def release(self, parts: Mapping[str, Sequence[Receipt]], metadata_files: Mapping[str, Local]) -> None:
        """Turn each repo's stored parts, with its manifest and card, into a release. It is not yet the newest."""

    @abstractmethod
    def tidy_after_release(self) -> None:
        """Remove what is left of the build if `release` was interrupted at its very end."""

    @abstractmethod
    def _put(self, repo: str, local: Local) -> None:
        """Store local files, without any check."""

    @abstractmethod
    def _stored(self, repo: str, local: Local) -> list[Receipt]:
        """Return those of the files that are stored with their size and hash."""

    def _copy_by_reference(self, repo: str, source: Repo, parts: Mapping[FileDigest, FileDigest]) -> list[Receipt]:
        """Have a server copy the parts that it can. `parts` maps each new file to the part of `source`."""
        return []


def _without(wanted: Collection[FileDigest], receipts: Sequence[Receipt]) -> list[FileDigest]:
    stored = {receipt.path for receipt in receipts}
    return [file for file in wanted if file.path not in stored]


def batches(wanted: Sequence[FileDigest], least_bytes: float) -> Iterator[list[FileDigest]]:
    """Cut a list of files after each file that fills a batch. Only the last batch can be smaller."""
    batch: list[FileDigest] = []
    size = 0
    for file in wanted:
        batch.append(file)
        size += file.bytes
        if size >= least_bytes or file is wanted[-1]:
            yield batch
            batch, size = [], 0
