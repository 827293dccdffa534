"""What the steps of a build ask of a destination. Every method may be repeated after an interruption."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from wikidata_parquet.files import Sealed

# Group files live under one prefix, which no key can be.
GROUPS = "_groups"
HUB = "hf://"

Local = Mapping[Sealed, Path]  # files by their paths in a repo, and where each is now


class Receipt(Sealed, frozen=True):
    """A file that has been verified in a store, with the hash by which the store lists it."""

    listed: str


class Store(Protocol):
    """The repos of one build. Nothing in them is part of a release until `promote`."""

    def check_access(self) -> None:
        """Refuse if this user cannot write here."""

    def check_room(self, needed: float) -> None:
        """Refuse if this many more bytes cannot fit."""

    def is_taken(self) -> bool:
        """Whether some build has published a release of this name."""

    def begin(self) -> None:
        """Make way for a new build."""

    def discard(self) -> None:
        """Remove what this build has stored and not released, so that it can begin again."""

    def put(self, repo: str, local: Local) -> None:
        """Store local files, each under its path in the repo."""

    def verified(self, repo: str, local: Local) -> list[Receipt]:
        """Those of the files that are stored with their size and hash."""

    def keep(self, repo: str, local: Local) -> None:
        """Take over local copies of stored files, if that spares a fetch."""

    def fetch(self, repo: str, wanted: Collection[Sealed]) -> list[Sealed]:
        """Make stored files readable. Returns those that turn out to be lost."""

    def readable(self, repo: str, path: str) -> Path:
        """Where a fetched file can be read."""

    def drop_groups(self, repo: str) -> None:
        """Remove the group files."""

    def promote(self, parts: Mapping[str, Sequence[Receipt]], papers: Mapping[str, Local]) -> bool:
        """Make each repo's stored parts, with its manifest and card, the release.

        Returns whether it became the one that users get by default.
        """

    @property
    def location(self) -> str:
        """Of the release, as the reader takes it."""
