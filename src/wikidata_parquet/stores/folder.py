"""A folder as a store. A build grows in a hidden folder, and one rename makes it the release."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.files import Sealed
from wikidata_parquet.manifest import MANIFEST, Edition, read_edition
from wikidata_parquet.newest import displaces
from wikidata_parquet.stores.store import GROUPS, Local, Receipt

LATEST = "latest"


class FolderStore:
    def __init__(self, root: Path, edition: Edition) -> None:
        self._root, self._edition = root, edition
        self._released = root / edition.release
        self._building = root / f".build-{edition.release}"

    @property
    def location(self) -> str:
        return str(self._released.absolute())

    def check_access(self) -> None:
        folder = files.nearest_existing(self._root)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UserError(f"the destination {self._root} cannot be written: {folder} is no writable folder.")
        if (self._root / LATEST).exists() and not (self._root / LATEST).is_symlink():
            raise UserError(f"{self._root / LATEST} is in the way of the link to the newest release. Move it.")

    def check_room(self, needed: float) -> None:
        files.require_free(self._root, needed)

    def is_taken(self) -> bool:
        return self._released.exists()

    def begin(self) -> None:
        files.remove(self._building)

    def discard(self) -> None:
        files.remove(self._building)

    def put(self, repo: str, local: Local) -> None:
        targets = {file: self.readable(repo, file.path) for file in local}
        for file, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            # A group is always copied, so that `verify` has a second one to mend it from.
            if file.path.startswith(GROUPS) or not _link(local[file], target):
                shutil.copyfile(local[file], target)
        files.sync(*targets.values())

    def verified(self, repo: str, local: Collection[Sealed]) -> list[Receipt]:
        lost = set(files.unsound({file: self.readable(repo, file.path) for file in local}))
        return [Receipt(file.path, file.bytes, file.sha256, file.sha256) for file in local if file not in lost]

    def keep(self, repo: str, local: Local) -> None:
        """The store is read in place."""

    def fetch(self, repo: str, wanted: Collection[Sealed]) -> list[Sealed]:
        """Only sizes are compared: each page has a CRC, which is checked as it is read."""
        paths = {file: self.readable(repo, file.path) for file in wanted}
        return [file for file, path in paths.items() if not path.exists() or path.stat().st_size != file.bytes]

    def readable(self, repo: str, path: str) -> Path:
        return self._building.joinpath(repo, path)

    def drop_groups(self, repo: str) -> None:
        files.remove(self.readable(repo, GROUPS))

    def promote(self, parts: Mapping[str, Sequence[Receipt]], papers: Mapping[str, Local]) -> bool:
        if not self.is_taken():
            for repo, expected in parts.items():
                self.put(repo, papers[repo])
                self._check_final(repo, [*expected, *papers[repo]])
            files.rename(self._building, self._released)
        elif (released := _edition_in(self._released)) is None or released.build != self._edition.build:
            raise UserError(f"{self.location} has been made by something else meanwhile. Move it away, and resume.")
        if is_newest := displaces(self._edition, _edition_in(self._root / LATEST)):
            link = self._root / f".{LATEST}-{self._edition.release}"
            link.unlink(missing_ok=True)
            link.symlink_to(self._released.name, target_is_directory=True)
            files.rename(link, self._root / LATEST)
        return is_newest

    def _check_final(self, repo: str, expected: Sequence[Sealed]) -> None:
        """The repo holds these files and no others, however long ago they were verified."""
        folder = self._building / repo
        files.require_sound({file: folder / file.path for file in expected})
        paths = {f"{folder}/{file.path}" for file in expected}
        for parent, _, names in os.walk(folder, topdown=False):
            for stray in {f"{parent}/{name}" for name in names} - paths:
                Path(stray).unlink()
            with suppress(OSError):
                Path(parent).rmdir()


def _link(source: Path, target: Path) -> bool:
    """Whether the two now name one file, which takes one file system that has hard links."""
    target.unlink(missing_ok=True)
    with suppress(OSError):
        target.hardlink_to(source)
    return target.exists()


def _edition_in(release: Path) -> Edition | None:
    manifest = next(release.glob(f"*/{MANIFEST}"), None)
    return read_edition(manifest.read_bytes(), str(manifest)) if manifest else None
