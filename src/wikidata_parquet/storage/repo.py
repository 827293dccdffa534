"""A repo is one table of one set of a published release. This is how it is read."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import SAFE_KEY, SETS
from wikidata_parquet.format.manifest import MANIFEST, Manifest, parse_manifest

PART_PATH = re.compile(rf"{SAFE_KEY.pattern}/part-[0-9]+-of-[0-9]+\.parquet")


class Opened(NamedTuple):
    file: Any  # a file object that pyarrow can read
    expect: Callable[[Iterable[range]], None]  # announces the bytes that will be read next, to fetch them together


class Repo(Protocol):
    """It stays as it was when it was opened, also if another release becomes the newest."""

    name: str  # its path or address, for messages
    threads: int  # how many of its files are best read at a time
    is_remote: bool  # whether each read is a request, so that reads are worth joining and caching

    @property
    def folder(self) -> Path | None:
        """The folder in which its files can be read directly, if there is one."""

    def manifest(self) -> bytes:
        """Return the content of manifest.json. `read_manifest` parses it."""

    def published_at(self) -> float:
        """Return when it was published, in seconds since 1970."""

    def sizes(self) -> dict[str, int]:
        """Return the size of every file that is there, by path."""

    def damaged(self, parts: Iterable[FileDigest]) -> list[FileDigest]:
        """Return the parts that are missing or have another hash. On the Hub this goes by the listing."""

    def open(self, part: FileDigest) -> Opened:
        """Open a part, to read ranges of its bytes."""

    def whole(self, part: FileDigest) -> AbstractContextManager[Path]:
        """Provide a part as a local file, whose hash is not checked. A download goes to the temporary folder."""

    def download(self, part: FileDigest, target: Path) -> None:
        """Copy a part to `target` and check its hash. An interrupted download is continued."""


def read_manifest(repo: Repo) -> Manifest:
    """Parse a repo's manifest. Refuses one that is damaged, contradicts itself, or is of a later format."""
    manifest = _parse(repo)
    if contradiction := manifest.contradiction():
        raise UserError(f"{repo.name}/{MANIFEST} is damaged: {contradiction}. Restore it, or fetch it again.")
    return manifest


def _parse(repo: Repo) -> Manifest:
    where = f"{repo.name}/{MANIFEST}"
    try:
        manifest = parse_manifest(repo.manifest(), where)
        if manifest.set not in SETS:
            raise ValueError("it names an unknown set")
        for part in manifest.files:
            if not PART_PATH.fullmatch(part.path):
                raise ValueError(f"it lists the path {part.path!r:.100}")
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise _NoManifestError(
            f"{where} is damaged, or is no manifest of a release ({error}). Fetch it again."
        ) from error
    return manifest


def manifest_if_ours(repo: Repo) -> Manifest | None:
    """Returns None if the file cannot be parsed, or belongs to another program. The manifest may contradict itself."""
    with suppress(_NoManifestError):
        return _parse(repo)
    return None


class _NoManifestError(UserError):
    pass


def damaged_part(repo: Repo, part: FileDigest) -> UserError:
    return UserError(f"{repo.name}/{part.path} is missing, or differs from its manifest. Restore it, and try again.")
