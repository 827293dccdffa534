"""A folder as a store. A build grows in a hidden folder, and one rename makes it the release."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.manifest import ManifestHeader
from wikidata_parquet.storage.folder.destination import OWNER_MARK, FolderDestination
from wikidata_parquet.storage.repo import Repo
from wikidata_parquet.storage.store import GROUPS, Local, Receipt, Store


class FolderStore(Store):
    is_local, reports_usage_late, deduplicates_content = True, False, False

    def __init__(self, root: Path, header: ManifestHeader) -> None:
        self.destination = FolderDestination(root)
        self._root, self._header = root, header
        self._released = root / header.release
        self._building = root / f".build-{header.release}"
        self._owner_mark = f"{OWNER_MARK}{header.build}"
        self._draft = root / f"{self._building.name}.{header.build}"
        self.location = self.destination.location_of(header.release)

    def check_access(self) -> None:
        self.destination.check_access()
        self._has_build_folder()

    def check_room(self, needed: float) -> None:
        files.require_free(self._root, needed)

    def shares_disk_with(self, path: Path) -> bool:
        return files.same_disk(path, self._root)

    def check_room_to_reuse(self, parts: Iterable[tuple[str, Repo, FileDigest]]) -> None:
        """A hard link takes no room."""
        can_link = cache(lambda folder: folder and self.shares_disk_with(folder))
        copied = [(repo, part) for repo, source, part in parts if not can_link(source.folder)]
        needed = sum(part.bytes for repo, part in copied if not self.readable(repo, part.path).exists())
        files.require_free(self._root, needed, "copy")

    def is_taken(self) -> bool:
        return os.path.lexists(self._released)

    def begin(self) -> None:
        """Prepare the folder under another name, so that it never exists without an owner."""
        if self._has_build_folder():
            return
        try:
            self._draft.mkdir(parents=True, exist_ok=True)
            (self._draft / self._owner_mark).touch()
            files.sync(self._draft)
            files.rename(self._draft, self._building)
        except OSError:
            shutil.rmtree(self._draft, ignore_errors=True)
            if not self._has_build_folder():  # Another job or build may have come first.
                raise

    def discard(self) -> None:
        files.remove(self._draft)
        if (self._building / self._owner_mark).exists():
            # Moved first, so that an interruption cannot leave a part of it without its owner.
            self._building.rename(self._draft)
            files.remove(self._draft)

    def discard_unowned(self) -> None:
        if not any(self._building.glob(f"{OWNER_MARK}*")):
            files.remove(self._building)

    def _has_build_folder(self) -> bool:
        """Return whether this build has its folder. Refuses a folder of that name that belongs to anyone else."""
        if not os.path.lexists(self._building):
            return False
        if (self._building / self._owner_mark).exists():
            return True
        if any(self._building.glob(f"{OWNER_MARK}*")):
            raise UserError(
                f"{self._building.absolute()} belongs to another build of this release. Name another `release`, or "
                "give that build up: run `wikidata-parquet redo build` in its folder, or delete this hidden folder."
            )
        raise UserError(
            f"{self._building.absolute()} was not made by this build, so it will not be changed. "
            "Rename it, or name another `release`."
        )

    def _put(self, repo: str, local: Local) -> None:
        self.begin()
        targets = {file: self.readable(repo, file.path) for file in local}
        for file, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)  # It may be a hard link to the local file.
            # A group is always copied, so that `verify` can repair one copy from the other.
            if file.path.startswith(GROUPS) or not _link(local[file], target):
                shutil.copyfile(local[file], target)
        files.sync(*targets.values())

    def _stored(self, repo: str, local: Local) -> list[Receipt]:
        paths = {file: self.readable(repo, file.path) for file in local}
        lost = {*files.corrupt(paths), *(file for file, path in paths.items() if path.is_symlink())}
        return [Receipt(file.path, file.bytes, file.sha256, file.sha256) for file in local if file not in lost]

    def claim_local_folder(self) -> None:
        self.begin()

    def keep(self, repo: str, local: Local) -> None:
        """Nothing needs keeping, because stored files are read where they are."""

    def fetch(self, repo: str, wanted: Collection[FileDigest]) -> list[FileDigest]:
        """Only sizes are compared: each page has a CRC, which is checked as it is read."""
        paths = {file: self.readable(repo, file.path) for file in wanted}
        return [file for file, path in paths.items() if not path.exists() or path.stat().st_size != file.bytes]

    def readable(self, repo: str, path: str) -> Path:
        return self._building.joinpath(repo, path)

    def drop_groups(self, repo: str) -> None:
        if self._has_build_folder():
            files.remove(self.readable(repo, GROUPS))

    def release(self, parts: Mapping[str, Sequence[Receipt]], metadata_files: Mapping[str, Local]) -> None:
        if not self.is_taken():
            for repo, expected in parts.items():
                self._put(repo, metadata_files[repo])
                self._check_final(repo, [*expected, *metadata_files[repo]])
            files.rename(self._building, self._released)
        builds = {manifest.build for manifest in self.destination.manifests(self._header.release).values()}
        if builds != {self._header.build}:
            raise UserError(f"{self.location} has been made by something else meanwhile. Move it away, and resume.")
        self.tidy_after_release()

    def tidy_after_release(self) -> None:
        (self._released / self._owner_mark).unlink(missing_ok=True)
        files.remove(self._draft)

    def _check_final(self, repo: str, expected: Sequence[FileDigest]) -> None:
        """Verify the files again, and remove what earlier tries of this build left beside them."""
        folder = self._building / repo
        files.require_intact({file: folder / file.path for file in expected})
        for stray in files.sizes_within(folder).keys() - {file.path for file in expected}:
            (folder / stray).unlink()
        files.remove_empty_folders(folder)


def _link(source: Path, target: Path) -> bool:
    """Try to make a hard link, and return whether that worked. It fails between two disks, for one."""
    try:
        # On Linux, a hard link to a symbolic link would be a symbolic link too.
        target.hardlink_to(source.resolve() if source.is_symlink() else source)
    except OSError:
        return False
    return True
