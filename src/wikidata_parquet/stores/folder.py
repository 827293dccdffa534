"""A folder as a store. A build grows in a hidden folder, and one rename makes it the release."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.files import Sealed
from wikidata_parquet.manifest import MANIFEST, Edition
from wikidata_parquet.stores.store import GROUPS

LATEST = "latest"


class FolderStore:
    def __init__(self, root: Path, release: str) -> None:
        self.root = root
        self.released = root / release
        self.building = root / f".build-{release}"

    def begin(self, repos: Sequence[str]) -> None:
        self._refuse_if_taken()
        if (self.root / LATEST).exists() and not (self.root / LATEST).is_symlink():
            raise UserError(f"{self.root / LATEST} is in the way of the link to the newest release. Move it.")
        try:
            files.remove(self.building)
            self.building.mkdir(parents=True)
        except OSError as error:
            raise UserError(f"the destination {self.root} cannot be written: {error.strerror}.") from error

    def put(self, repo: str, sources: Mapping[Sealed, Path]) -> None:
        for file, source in sources.items():
            target = self.in_place(repo, file.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        files.sync(*(self.in_place(repo, file.path) for file in sources))

    def faulty(self, repo: str, expected: Collection[Sealed]) -> list[Sealed]:
        return [file for file in expected if not file.matches(self.in_place(repo, file.path))]

    def in_place(self, repo: str, path: str) -> Path:
        return self.building / repo / path

    def drop_groups(self, repo: str) -> None:
        files.remove(self.in_place(repo, GROUPS))
        for folder in (self.building / repo, self.building):
            with suppress(OSError):
                folder.rmdir()

    def promote(self, edition: Edition, contents: Mapping[str, Sequence[Sealed]]) -> str:
        if (released := _edition_in(self.released)) is None or released.build != edition.build:
            self._refuse_if_taken()
            for repo, expected in contents.items():
                if faulty := self.faulty(repo, expected):
                    raise DamageError(f"{self.in_place(repo, faulty[0].path)} is missing or damaged")
            files.rename(self.building, self.released)
        if edition.displaces(_edition_in(self.root / LATEST)):
            link = self.root / f".{LATEST}-{edition.release}"
            link.unlink(missing_ok=True)
            link.symlink_to(self.released.name, target_is_directory=True)
            files.rename(link, self.root / LATEST)
        return str(self.released.absolute())

    def _refuse_if_taken(self) -> None:
        if self.released.exists():
            raise UserError(
                f"{self.released} exists already, and a release is never overwritten. "
                "Choose another `release` or `destination`, or move that folder away."
            )


def _edition_in(release: Path) -> Edition | None:
    manifest = next(release.glob(f"*/{MANIFEST}"), None)
    return files.read_json(manifest, Edition) if manifest else None
