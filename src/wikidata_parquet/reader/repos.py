"""What the reader asks of a repo, and the repos of a release in a folder."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pyarrow.fs import LocalFileSystem

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import MANIFEST, Part
from wikidata_parquet.storage.folder import LATEST

_FILES = LocalFileSystem()


class Opened(NamedTuple):
    file: Any  # as pyarrow takes it
    expect: Callable[[Iterable[range]], None]  # says which bytes will be read next, so that they can come together


class Repo(Protocol):
    """One table of one set, as it was when the release was opened."""

    name: str

    @property
    def folder(self) -> Path | None:
        """Where its files can be read in place."""

    def manifest(self) -> bytes: ...

    def sizes(self) -> dict[str, int]:
        """Of every file that is there, by path."""

    def open(self, part: Part) -> Opened: ...

    def whole(self, part: Part) -> AbstractContextManager[Path]:
        """The part as a local file, for the time being."""


class FolderRepo:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder = str(folder), folder

    def manifest(self) -> bytes:
        return (self.folder / MANIFEST).read_bytes()

    def sizes(self) -> dict[str, int]:
        paths = (Path(parent, name) for parent, _, names in os.walk(self.folder, followlinks=True) for name in names)
        return {path.relative_to(self.folder).as_posix(): path.stat().st_size for path in paths if path.exists()}

    def open(self, part: Part) -> Opened:
        return Opened(_FILES.open_input_file(f"{self.name}/{part.path}"), lambda spans: None)

    @contextmanager
    def whole(self, part: Part) -> Iterator[Path]:
        yield self.folder / part.path


def folder_repos(location: Path) -> list[Repo]:
    """Links are followed now, so that a release that is open stays the same when `latest` moves."""
    if not location.is_dir():
        raise UserError(f"{location} is no folder. Give the folder of a release, or hf://OWNER for one on the Hub.")
    if (location / MANIFEST).exists():
        raise UserError(f"{location} is one table of a release. Give the folder above it.")
    folder = (location / LATEST if (location / LATEST).is_dir() else location).resolve()
    if manifests := sorted(folder.glob(f"[!.]*/{MANIFEST}")):
        return [FolderRepo(manifest.parent) for manifest in manifests]
    if releases := sorted({path.parents[1].name for path in folder.glob(f"[!.]*/*/{MANIFEST}")}):
        raise UserError(f"{location} has no `{LATEST}`. Give one of the releases in it: {', '.join(releases)}.")
    raise UserError(f"{location} holds no release: no folder in it has a {MANIFEST}.")
