"""A folder as a destination. Each release is a folder in it, and the link `latest` points to the newest."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import MANIFEST, Manifest
from wikidata_parquet.storage.destination import Choose, check_tables, not_whole, parse_manifest

LATEST = "latest"
_LOCK = ".wikidata-parquet.lock"
_DRAFT_LINK = ".wikidata-parquet.link"


class FolderDestination:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._latest = self._root / LATEST

    @property
    def location(self) -> str:
        return str(self._root)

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
        self._newest()

    def releases(self) -> list[str]:
        folders = {path.parents[1].name for path in self._root.glob(f"[!.]*/[!.]*/{MANIFEST}")}
        return sorted(folders - {LATEST})

    def manifests(self, release: str) -> dict[str, Manifest]:
        """Read the manifests of a release, by the names of their repos."""
        paths = sorted((self._root / release).glob(f"[!.]*/{MANIFEST}"))
        parsed = {path.parent.name: parse_manifest(path.read_bytes(), str(path)) for path in paths}
        return {repo: manifest for repo, manifest in parsed.items() if manifest}

    def check_whole(self, release: str) -> None:
        folder, manifests = self._root / release, self.manifests(release)
        check_tables(str(folder), manifests)
        for repo, manifest in manifests.items():
            if damaged := files.corrupt({part: folder / repo / part.path for part in manifest.files}):
                raise not_whole(str(folder), f"{repo}/{damaged[0].path} is missing or damaged")

    def update_newest(self, choose: Choose) -> None:
        with _locked(self._root):
            if release := choose(self._newest()):
                files.rename(_new_link(self._root, release), self._latest)

    def _newest(self) -> list[Manifest]:
        """Read the manifests behind `latest`. Refuses a `latest` that is the user's own."""
        if not os.path.lexists(self._latest):
            return []
        target = Path(os.path.realpath(self._latest))
        if self._latest.is_symlink() and target.parent == self._root.resolve():
            manifests = list(self.manifests(LATEST).values())
            if manifests or not target.exists():  # The release may have been deleted.
                return manifests
        raise UserError(
            f"{self._latest} is not a link to one of the releases beside it, so it will not be replaced. "
            "Rename it, or choose another `destination`."
        )


def _new_link(folder: Path, target: str) -> Path:
    """Make a hidden link, in place of any that a killed process left. The caller must hold the lock."""
    link = folder / _DRAFT_LINK
    if link.is_symlink():
        link.unlink()
    link.symlink_to(target, target_is_directory=True)
    return link


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one process at a time in. The lock file is removed afterwards."""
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
