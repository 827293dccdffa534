"""The Hub as a destination. A release is a tag in each of its repos, and `main` holds a copy of the newest."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from huggingface_hub import CommitOperation, CommitOperationCopy, CommitOperationDelete

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import all_datasets
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.network import MANY_TRIES
from wikidata_parquet.storage.destination import Choose, Destination, unknown_datasets
from wikidata_parquet.storage.hub import history
from wikidata_parquet.storage.hub.account import writable_account
from wikidata_parquet.storage.hub.branch import build_branch_name
from wikidata_parquet.storage.hub.location import HUB
from wikidata_parquet.storage.hub.pinned import PinnedRepo, pin, tags_of
from wikidata_parquet.storage.hub.repo import BranchMovedError, HubRepo, listed_hash, signed
from wikidata_parquet.storage.repo import PART_PATH, manifest_if_ours

# Each commit whose answer is lost can cost a round.
_ROUNDS = 50


class HubDestination(Destination):
    owner: str

    def __init__(self, owner: str, name: str, tries: int = MANY_TRIES) -> None:
        self.location, self.owner = f"{HUB}{owner}/{name}", owner
        self._name, self._tries = name, tries
        names = [dataset.repo(name) for dataset in all_datasets()]
        self.known_repos = {name: HubRepo(f"{owner}/{name}", tries) for name in names}
        self._unknown_repos: dict[str, HubRepo] = {}  # those that manifests have named, for tables of a later version
        self._tagged: dict[str, dict[str, PinnedRepo]] = {}

    def check_access(self) -> None:
        writable_account(self.owner)

    def releases(self) -> list[str]:
        return tags_of(self.known_repos.values())

    def location_of(self, release: str) -> str:
        return f"{self.location}@{release}"

    def repos(self, release: str) -> dict[str, PinnedRepo]:
        if release not in self._tagged:
            self._tagged[release] = self._pin(release)
        return self._tagged[release]

    def _repos_one_by_one(self, release: str) -> Iterator[PinnedRepo]:
        return (pinned for repo in self.known_repos.values() for pinned in pin([repo], release))

    def _pin(self, revision: str) -> dict[str, PinnedRepo]:
        """The repos of unknown tables come first: after an interruption, the others' manifests must still name them."""
        known = pin(self.known_repos.values(), revision)
        for manifest in _manifests(known):
            for dataset in unknown_datasets(manifest):
                name = dataset.repo(self._name)
                self._unknown_repos.setdefault(name, HubRepo(f"{self.owner}/{name}", self._tries))
        pinned = [*pin(self._unknown_repos.values(), revision), *known]
        return {repo.hub.id.partition("/")[2]: repo for repo in pinned}

    def newest(self) -> list[Manifest]:
        return _manifests(self._pin("main").values())

    def update_newest(self, choose: Choose) -> None:
        """The Hub has no lock. Each commit names its parent instead, and fails if `main` has moved since the choice."""
        for _ in range(_ROUNDS):
            mains = self._pin("main")
            if not (release := choose(_manifests(mains.values()))):
                return
            self.check_whole(release)
            tagged = {name: self.repos(release)[name] for name in self.manifests(release)}
            if tagged.keys() <= mains.keys():  # If not, the release has just named more repos for the next round.
                with suppress(BranchMovedError):
                    if not _switch(mains, tagged):
                        return
        raise UserError(
            f"`main` of {self.location} still differs from {release} after {_ROUNDS} tries. "
            "Wait until nothing else is publishing there, and run the same command again."
        )

    def is_building(self, release: str) -> bool:
        return any(build_branch_name(release) in repo.hub.branches() for repo in self.repos(release).values())

    def is_half_released(self, release: str) -> bool:
        return self.is_building(release)

    def remove(self, release: str) -> None:
        self._refuse_to_remove_newest(release)
        for name in self.manifests(release):
            history.remove_tag(self.repos(release)[name], release)
        del self._tagged[release]

    def free_storage(self, has_removed: bool, yes: bool) -> list[str]:
        ours = [tag for tag in self.releases() if (found := self.one_repo(tag)) and found[1].release == tag]
        return history.squash_mains(list(self._pin("main").values()), ours, has_removed, yes)


def _manifests(repos: Iterable[PinnedRepo]) -> list[Manifest]:
    return list(filter(None, map(manifest_if_ours, repos)))


def _is_users_own(main: PinnedRepo) -> bool:
    """An interrupted promotion can leave files without a manifest, but its last commit then names a build."""
    return not manifest_if_ours(main) and bool(main.files) and not main.hub.last_build(main.commit)


def refuse_users_own(main: PinnedRepo) -> None:
    if _is_users_own(main):
        raise UserError(
            f"the repo {main.hub.id} holds files that wikidata-parquet did not publish, such as {min(main.files)}, "
            "so it will not be changed. Build with another `name`, or move those files out of its `main`."
        )


def _switch(mains: Mapping[str, PinnedRepo], release: Mapping[str, PinnedRepo]) -> bool:
    """Copy a release to `main`, and take other releases off `main` in the other repos. Returns whether any changed."""
    for name in release:
        refuse_users_own(mains[name])
    manifest = _manifests(release.values())[0]
    title = signed(f"Release {manifest.release}", manifest.build)
    changed = [name for name, main in mains.items() if _operations(main, release.get(name)) and not _is_users_own(main)]
    for name in changed:
        main = mains[name]
        main.hub.commit("main", title, partial(_operations, main, release.get(name)), parent=main.commit)
    return bool(changed)


def _operations(main: PinnedRepo, tagged: PinnedRepo | None) -> list[CommitOperation]:
    """List what makes `main` hold the tagged release, or no release. Files that a user has added to `main` stay."""
    wanted = tagged.files if tagged else {}
    operations: list[CommitOperation] = [
        CommitOperationDelete(path, is_folder=False)
        for path in main.files
        if path not in wanted and (path in (CARD, MANIFEST) or PART_PATH.fullmatch(path))
    ]
    for path, file in wanted.items():
        if tagged and (path not in main.files or listed_hash(main.files[path]) != listed_hash(file)):
            operations.append(CommitOperationCopy(path, path, tagged.commit))
    # If this takes several commits, the card and the manifest change last.
    return sorted(operations, key=lambda one: (one.path_in_repo == MANIFEST, one.path_in_repo == CARD))
