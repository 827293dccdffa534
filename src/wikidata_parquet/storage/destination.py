"""A destination holds published releases, and one of them is the newest."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import msgspec

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import MANIFEST, Manifest, read_edition

# Gets the manifests that users now get by default. Returns the release to put there, or None to change nothing.
Choose = Callable[[Sequence[Manifest]], str | None]


class Destination(Protocol):
    @property
    def location(self) -> str:
        """Where it is, as the `promote` command takes it from any folder."""

    def releases(self) -> list[str]:
        """List the names of its releases."""

    def check_whole(self, release: str) -> None:
        """Refuse a release that lacks a table, or has a file that differs from its manifest."""

    def update_newest(self, choose: Choose) -> None:
        """Make the chosen release the newest. If another process gets in between, `choose` is asked again."""


def parse_manifest(content: bytes, where: str) -> Manifest | None:
    """Returns None if the content is not a manifest of this program."""
    try:
        return msgspec.json.decode(content, type=Manifest) if read_edition(content, where) else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def check_tables(location: str, manifests: Mapping[str, Manifest]) -> None:
    """Refuse unless these manifests, by the names of their repos, are exactly those of one build."""
    first = next(iter(manifests.values()), None)
    if first is None:
        raise not_whole(location, f"it has no readable {MANIFEST}")
    for dataset in first.settings.selection.datasets:
        if (repo := dataset.repo(first.settings.name)) not in manifests:
            raise not_whole(location, f"{repo}/{MANIFEST} is missing or damaged")
    for repo, manifest in manifests.items():
        if manifest.build != first.build:
            raise not_whole(location, f"{repo} is of another build than {first.dataset.repo(first.settings.name)}")


def not_whole(location: str, fault: str) -> UserError:
    return UserError(
        f"{location} cannot become the newest release: {fault}. "
        "If its build is not finished, resume that. Otherwise restore the release, or promote another."
    )
