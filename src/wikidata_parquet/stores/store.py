"""What the steps of a build ask of a destination. Every method may be repeated after an interruption."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from wikidata_parquet.files import Sealed
from wikidata_parquet.manifest import Edition

# Group files live under one prefix, which no key can be.
GROUPS = "_groups"


class Store(Protocol):
    """The repos of one build. Nothing in them is part of a release until `promote`."""

    def begin(self, repos: Sequence[str]) -> None:
        """Refuse if the release cannot be published here, and clear away what an abandoned build left."""

    def put(self, repo: str, sources: Mapping[Sealed, Path]) -> None:
        """Store local files, each under its path in the repo."""

    def faulty(self, repo: str, expected: Collection[Sealed]) -> list[Sealed]:
        """The files that are not there with this size and hash."""

    def in_place(self, repo: str, path: str) -> Path:
        """Where a stored file can be read."""

    def drop_groups(self, repo: str) -> None:
        """Remove the group files."""

    def promote(self, edition: Edition, contents: Mapping[str, Sequence[Sealed]]) -> str:
        """Make these files of each repo the release, and say where it is."""
