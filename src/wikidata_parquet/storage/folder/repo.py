"""Reads the repos of a release in a folder."""

import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest, corrupt, sizes_within
from wikidata_parquet.format.manifest import MANIFEST
from wikidata_parquet.storage.repo import Opened, Repo, damaged_part
from wikidata_parquet.threads import THREADS

LATEST = "latest"


class FolderRepo:
    threads = THREADS
    is_remote = False

    def __init__(self, folder: Path) -> None:
        self.name, self.folder = str(folder), folder

    def manifest(self) -> bytes:
        return (self.folder / MANIFEST).read_bytes()

    def published_at(self) -> float:
        return (self.folder / MANIFEST).stat().st_mtime

    def sizes(self) -> dict[str, int]:
        return sizes_within(self.folder)

    def damaged(self, parts: Iterable[FileDigest]) -> list[FileDigest]:
        return corrupt({part: self.folder / part.path for part in parts})

    def open(self, part: FileDigest) -> Opened:
        from pyarrow import OSFile  # Most jobs of a build use a folder without Arrow, which is slow to import.

        return Opened(OSFile(f"{self.name}/{part.path}"), lambda spans: None)

    def whole(self, part: FileDigest) -> AbstractContextManager[Path]:
        return nullcontext(self.folder / part.path)

    def download(self, part: FileDigest, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            shutil.copyfile(self.folder / part.path, target)
        if not part.matches(target):
            raise damaged_part(self, part)


def repos_in(release: Path) -> dict[str, Repo]:
    """Return the subfolders that have a manifest, by name."""
    return {path.parent.name: FolderRepo(path.parent) for path in sorted(release.glob(f"[!.]*/{MANIFEST}"))}


def releases_in(destination: Path) -> list[str]:
    return sorted({path.parents[1].name for path in destination.glob(f"[!.]*/[!.]*/{MANIFEST}")} - {LATEST})


def pin_folder(location: Path) -> list[Repo]:
    """Links are followed now, so that an open release stays the same when `latest` moves."""
    if not location.is_dir():
        raise UserError(f"{location} is no folder. Give the folder of a release, or hf://OWNER for one on the Hub.")
    if (location / MANIFEST).exists():
        raise UserError(f"{location} is one table of a release. Give the folder above it.")
    folder = (location / LATEST if (location / LATEST).is_dir() else location).resolve()
    if repos := repos_in(folder):
        return list(repos.values())
    if releases := releases_in(folder):
        raise UserError(f"{location} has no `{LATEST}`. Give one of the releases in it: {', '.join(releases)}.")
    raise UserError(f"{location} holds no release: no folder in it has a {MANIFEST}.")
