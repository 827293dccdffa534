"""Where one build stores its files until they are a release. Every method may be repeated after an interruption."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from wikidata_parquet.files import FileDigest
from wikidata_parquet.storage.destination import Destination

# Group files live under one prefix, which no key can be.
GROUPS = "_groups"
HUB = "hf://"

Local = Mapping[FileDigest, Path]  # files by their paths in a repo, and where each is now


class Receipt(FileDigest, frozen=True):
    """A file that has been verified in a store, with the hash by which the store lists it."""

    listed: str


class Store(Protocol):
    """The repos of one build. Nothing in them is part of a release until `release`."""

    def check_access(self) -> None:
        """Refuse if this user cannot write here, or if the build would touch or expose what it must not."""

    def check_room(self, needed: float) -> None:
        """Refuse if this many more bytes cannot fit."""

    def is_taken(self) -> bool:
        """Whether some build has published a release of this name."""

    def begin(self) -> None:
        """Claim the build's folder or branches. Refuses if they belong to anyone else."""

    def discard(self) -> None:
        """Remove what this build has stored and not released, so that it can begin again."""

    def discard_unowned(self) -> None:
        """Remove a build folder or branches that name no owner, as version 0.2.0 left them.

        The caller must know that they are this build's. Those that name an owner stay.
        """

    def put(self, repo: str, local: Local) -> None:
        """Store local files, each under its path in the repo."""

    def verified(self, repo: str, local: Local) -> list[Receipt]:
        """Those of the files that are stored with their size and hash."""

    def keep(self, repo: str, local: Local) -> None:
        """Take over local copies of stored files, if that spares a fetch."""

    def fetch(self, repo: str, wanted: Collection[FileDigest]) -> list[FileDigest]:
        """Make stored files readable. Returns those that turn out to be lost."""

    def readable(self, repo: str, path: str) -> Path:
        """Where a fetched file can be read."""

    def drop_groups(self, repo: str) -> None:
        """Remove the group files."""

    def release(self, parts: Mapping[str, Sequence[Receipt]], metadata_files: Mapping[str, Local]) -> None:
        """Make each repo's stored parts, with its manifest and card, a release. It is not yet the newest."""

    @property
    def destination(self) -> Destination:
        """Where the release will stand among the others."""

    @property
    def location(self) -> str:
        """Where the release is, as the reader takes it."""
