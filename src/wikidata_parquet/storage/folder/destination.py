"""A folder as a destination. Each release is a folder in it, and the link `latest` points to the newest."""

import errno
import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.storage.destination import Choose, Destination
from wikidata_parquet.storage.folder.repo import LATEST, releases_in, repos_in
from wikidata_parquet.storage.repo import Repo

OWNER_MARK = ".owner-"  # A build folder has an empty file of this name and the id of its build.
_LOCK = ".wikidata-parquet.lock"
_DRAFT_LINK = ".wikidata-parquet.link"
_REMAINS = ".wikidata-parquet.removed"


class FolderDestination(Destination):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._latest = self._root / LATEST
        self.location = str(self._root)

    def check_access(self) -> None:
        """Refuse now if `latest` could not be moved later."""
        folder = files.nearest_existing(self._root)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UserError(f"the destination {self._root} cannot be written: {folder} is no writable folder.")
        try:
            with _locked(folder):
                _new_link(folder, LATEST).unlink()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # A full disk has a message of its own.
                raise
            raise UserError(
                f"the destination {self._root} does not allow the symbolic link and the file lock that `{LATEST}` "
                f"needs ({error.strerror}). Choose a `destination` on another disk, and copy the release from there."
            ) from error
        self._check_latest()

    def releases(self) -> list[str]:
        return releases_in(self._root)

    def location_of(self, release: str) -> str:
        return str(self._root / release)

    def repos(self, release: str) -> dict[str, Repo]:
        return repos_in(self._root / release)

    def newest(self) -> list[Manifest]:
        return list(self.manifests(LATEST).values())

    def update_newest(self, choose: Choose) -> None:
        with _locked(self._root):
            self._check_latest()
            if release := choose(self.newest()):
                self.check_whole(release, sizes_only=True)  # `prune` may have held the lock before.
                files.rename(_new_link(self._root, release), self._latest)

    def is_building(self, release: str) -> bool:
        return any((self._root / release).glob(f"{OWNER_MARK}*"))

    def is_link(self, release: str) -> bool:
        return (self._root / release).is_symlink()

    def links_into(self, release: str) -> set[str]:
        root, manifests = self._root.resolve(), self.manifests(release)
        targets = (
            (root / release / repo / path).resolve() for repo, one in manifests.items() for path in _own_files(one)
        )
        return {target.relative_to(root).parts[0] for target in targets if root in target.parents} - {release}

    def remove(self, release: str) -> None:
        """Only the files that the manifests name are deleted, and each manifest goes last. A user's own files stay."""
        folder = self._root / release
        with _locked(self._root):
            self._refuse_to_remove_newest(release)
            for repo, manifest in self.manifests(release).items():
                try:
                    for path in _own_files(manifest):
                        files.unlink_within(folder, Path(repo, path))
                except PermissionError as error:
                    raise UserError(
                        f"{error.filename} cannot be deleted. Make its folder writable, and run `prune` again."
                    ) from error
            if _holds_no_file(folder):
                self._remove_remains(folder)
            else:
                files.remove_empty_folders(folder)

    def free_storage(self, has_removed: bool, yes: bool) -> list[str]:
        """Removes the empty folders that an interrupted `prune` has left, which would block their names."""
        if yes:
            with _locked(self._root):
                files.remove_empty_folders(self._root / _REMAINS)
                for folder in filter(_is_emptied_release, self._root.glob("[!.]*")):
                    self._remove_remains(folder)
        return []

    def _remove_remains(self, folder: Path) -> None:
        """It is moved first, because without its last subfolder it could not be told from a user's empty folder."""
        files.remove_empty_folders(self._root / _REMAINS)
        files.remove_empty_folders(folder.rename(self._root / _REMAINS))

    def _check_latest(self) -> None:
        """Refuse a `latest` that is the user's own."""
        target = Path(os.path.realpath(self._latest))
        links_to_sibling = self._latest.is_symlink() and target.parent == self._root.resolve()
        is_ours = links_to_sibling and (self.newest() or not target.exists())  # Its release may have been deleted.
        if os.path.lexists(self._latest) and not is_ours:
            raise UserError(
                f"{self._latest} is not a link to one of the releases beside it, so it will not be replaced. "
                "Rename it, or choose another `destination`."
            )


def _own_files(manifest: Manifest) -> list[str]:
    return [*(part.path for part in manifest.files), CARD, MANIFEST]


def _holds_no_file(folder: Path) -> bool:
    return folder.is_dir() and not folder.is_symlink() and all(map(_holds_no_file, folder.iterdir()))


def _is_emptied_release(folder: Path) -> bool:
    """Returns whether a folder holds no file, and has either a release's usual name or the folders of repos."""
    if not os.access(folder, os.R_OK) or not _holds_no_file(folder):
        return False
    are_repos = [repo.name.rpartition("-")[2] in TABLES for repo in folder.iterdir()]
    return all(are_repos) and bool(are_repos or re.fullmatch(r"\d{8}(-\d+)?", folder.name))


def _new_link(folder: Path, target: str) -> Path:
    """Make a hidden link, in place of any that a killed process left. The caller must hold the lock."""
    link = folder / _DRAFT_LINK
    if link.is_symlink():
        link.unlink()
    link.symlink_to(target, target_is_directory=True)
    return link


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one process at a time in. Unlike `filelock`, this leaves no file in the user's folder."""
    path = folder / _LOCK
    while True:
        with path.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if _is_still_at(path, lock.fileno()):  # The process that we waited for has removed the file that it held.
                try:
                    yield
                finally:
                    path.unlink()
                return


def _is_still_at(path: Path, descriptor: int) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False
