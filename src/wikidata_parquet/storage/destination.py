"""A destination holds published releases, and one of them is the newest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SAFE_KEY, Dataset
from wikidata_parquet.format.manifest import MANIFEST, Manifest, disagreement
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.storage.repo import Repo, manifest_if_ours

# Gets the manifests of the newest release. Returns the release that is to take its place, or None to change nothing.
Choose = Callable[[Sequence[Manifest]], str | None]


class Destination(ABC):
    location: str  # as the commands take it, from any working directory
    owner: str | None = None  # the account that the cards name, if there is one

    @abstractmethod
    def check_access(self) -> None:
        """Refuse if this user cannot change the releases here."""

    @abstractmethod
    def releases(self) -> list[str]:
        """List the folders or tags that may be releases. `manifests` is empty for those that are not."""

    @abstractmethod
    def location_of(self, release: str) -> str:
        """Return where one of its releases is, as `open_release` takes it."""

    @abstractmethod
    def repos(self, release: str) -> Mapping[str, Repo]:
        """Return the repos of a release by name, also those of tables that this version does not know."""

    @abstractmethod
    def newest(self) -> list[Manifest]:
        """Read the manifests that users get by default. During a promotion they can be of two releases."""

    @abstractmethod
    def update_newest(self, choose: Choose) -> None:
        """Make the chosen release the newest. If another process gets in between, `choose` is asked again."""

    @abstractmethod
    def is_building(self, release: str) -> bool:
        """Return whether a build of this name has begun and not finished."""

    @abstractmethod
    def remove(self, release: str) -> None:
        """Remove a release, unless it has become the newest. What an interruption leaves is still listed."""

    @abstractmethod
    def free_storage(self, has_removed: bool, yes: bool) -> list[str]:
        """Free what is left of removed releases, also by an earlier run, if `yes` is set. Returns notes."""

    def is_half_released(self, release: str) -> bool:
        """Return whether its build was interrupted while it made the release visible, repo by repo."""
        return False

    def is_link(self, release: str) -> bool:
        return False

    def links_into(self, release: str) -> set[str]:
        """Return the other releases that hold some of its files, because it has links to them."""
        return set()

    def one_repo(self, release: str) -> tuple[Repo, Manifest] | None:
        """Return any repo of a release with its manifest, reading as few as possible."""
        foreign = None  # as when one table is a link into another release
        for repo in self._repos_one_by_one(release):
            if manifest := manifest_if_ours(repo):
                if manifest.release == release:
                    return repo, manifest
                foreign = foreign or (repo, manifest)
        return foreign

    def _repos_one_by_one(self, release: str) -> Iterable[Repo]:
        return self.repos(release).values()

    def manifests(self, release: str) -> dict[str, Manifest]:
        """Read the manifests of a release, by the names of their repos."""
        found = {name: manifest_if_ours(repo) for name, repo in self.repos(release).items()}
        return {name: manifest for name, manifest in found.items() if manifest}

    def damage(self, release: str, sizes_only: bool = False) -> str:
        """Say what is missing or damaged in a release. Returns an empty string if it is whole."""
        repos, manifests = self.repos(release), self.manifests(release)
        if not manifests:
            return f"it has no readable {MANIFEST}"
        first_name, first = next(iter(manifests.items()))
        # A table that this version does not know need not have a scholarly set.
        unknown = [dataset for dataset in unknown_datasets(first) if dataset.set == "main"]
        for dataset in (*first.settings.selection.datasets, *unknown):
            if (name := dataset.repo(first.settings.name)) not in manifests:
                return f"{name}/{MANIFEST} is missing or damaged"
        for name, manifest in manifests.items():
            if manifest.build != first.build:
                return f"{name} is of another build than {first_name}"
            if contradiction := manifest.contradiction():
                return f"{name}/{MANIFEST} is damaged: {contradiction}"
            sizes = repos[name].sizes()
            damaged = [part.path for part in manifest.files if sizes.get(part.path) != part.bytes]
            if not damaged and not sizes_only:
                damaged = [part.path for part in repos[name].damaged(manifest.files)]
            if damaged:
                return f"{name}/{damaged[0]} is missing or damaged"
        return disagreement(list(manifests.values()))

    def check_whole(self, release: str, sizes_only: bool = False) -> None:
        if damage := self.damage(release, sizes_only):
            raise UserError(
                f"{release} cannot become the newest release of {self.location}: {damage}. "
                "If its build is not finished, resume that. Otherwise restore the release, or promote another."
            )

    def _refuse_to_remove_newest(self, release: str) -> None:
        if any(manifest.release == release for manifest in self.newest()):
            raise UserError(f"{release} has just become the newest release of {self.location}. Run `prune` again.")


def unknown_datasets(manifest: Manifest) -> list[Dataset]:
    """List the datasets that a release may have for tables of a later version."""
    selection = manifest.settings.selection
    tables = [table for table in selection.tables if table not in TABLES and SAFE_KEY.fullmatch(table)]
    return [Dataset(set_name, table) for table in tables for set_name in selection.sets]
