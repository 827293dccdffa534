"""The release whose parts a build takes as further input. It is only ever read."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.work import Work
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.manifest import Manifest, Part
from wikidata_parquet.storage.location import pin_release
from wikidata_parquet.storage.repo import Repo, damaged_part, read_manifest
from wikidata_parquet.threads import map_ahead


class BaseParts:
    """A build without a base has one with no parts."""

    def __init__(self, plan: Plan, work: Work) -> None:
        self._location, self._update, self._work = plan.base, plan.header.update, work

    @cached_property
    def _repos(self) -> dict[Dataset, tuple[Repo, Manifest]]:
        found = [(repo, read_manifest(repo)) for repo in (pin_release(self._location) if self._location else [])]
        if self._update and any(manifest.build != self._update.base_build for _, manifest in found):
            raise UserError(
                f"{self._location} is no longer the release that this build began with. Put that back, and resume."
            )
        repos = {manifest.dataset: (repo, manifest) for repo, manifest in found}
        if found and (lacking := set(found[0][1].settings.selection.datasets) - repos.keys()):
            raise UserError(f"{self._location} has lost its table {min(lacking)}. Put that back, and resume.")
        return repos

    @property
    def manifest(self) -> Manifest | None:
        """That of any one of its tables."""
        return next((manifest for _, manifest in self._repos.values()), None)

    def first_hops(self, dataset: Dataset) -> dict[str, str]:
        return self._repos[dataset][1].first_hops if dataset in self._repos else {}

    def outside_classes(self, dataset: Dataset) -> list[tuple[str, str, bool]]:
        return self._repos[dataset][1].outside_classes if dataset in self._repos else []

    def repo(self, dataset: Dataset) -> Repo:
        return self._repos[dataset][0]

    def parts(self, dataset: Dataset) -> list[Part]:
        """Returns a dataset's parts, each key's in their order."""
        return sorted(self._repos[dataset][1].files, key=lambda part: part.path) if dataset in self._repos else []

    def bytes(self, datasets: Iterable[Dataset]) -> int:
        return sum(part.bytes for dataset in datasets for part in self.parts(dataset))

    @property
    def needs_downloads(self) -> bool:
        return any(repo.is_remote for repo, _ in self._repos.values())

    def folder(self, dataset: Dataset) -> Path:
        """Returns where a dataset's parts can be read, once they are fetched."""
        return self.repo(dataset).folder or self._work.base_copy(dataset)

    def fetch(self, dataset: Dataset) -> None:
        """Makes a dataset's parts readable, and checks their hashes."""
        local = {part: self.folder(dataset) / part.path for part in self.parts(dataset)}
        if lacking := files.corrupt(local):
            repo = self.repo(dataset)
            if not repo.is_remote:
                raise damaged_part(repo, lacking[0])
            for part in lacking:
                local[part].unlink(missing_ok=True)
            list(map_ahead(lambda part: repo.download(part, local[part]), lacking, repo.threads))
