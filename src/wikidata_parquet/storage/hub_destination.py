"""The Hub as a destination. A release is a tag in each of its repos, and `main` holds a copy of the newest."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from huggingface_hub import CommitOperation, CommitOperationCopy, CommitOperationDelete, RepoFile

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.network import MANY_TRIES
from wikidata_parquet.storage.destination import Choose, check_tables, not_whole, parse_manifest
from wikidata_parquet.storage.hub_repo import BranchMovedError, HubRepo, listed_hash, signed
from wikidata_parquet.storage.store import HUB

_ROUNDS = 10
_PART = re.compile(r"[^/]+/part-\d+-of-\d+\.parquet")


@dataclass(frozen=True)
class Snapshot:
    """What a repo holds at one commit."""

    repo: HubRepo
    commit: str
    files: dict[str, RepoFile]
    manifest: Manifest | None

    @property
    def is_users_own(self) -> bool:
        """An interrupted promotion can leave files without a manifest. Its last commit then names a build."""
        return bool(self.files) and not self.manifest and not self.repo.last_build(self.commit)


def take_snapshot(repo: HubRepo, revision: str) -> Snapshot | None:
    """Returns None if the repo or the revision does not exist."""
    if not (commit := repo.head(revision)):
        return None
    files = repo.listing(commit)
    manifest = parse_manifest(repo.read(commit, MANIFEST), f"{repo.id}/{MANIFEST}") if MANIFEST in files else None
    return Snapshot(repo, commit, files, manifest)


def refuse_users_own(main: Snapshot | None) -> None:
    if main and main.is_users_own:
        raise UserError(
            f"the repo {main.repo.id} holds files that wikidata-parquet did not publish, such as {min(main.files)}, "
            "so it will not be changed. Build with another `name`, or move those files out of its `main`."
        )


class HubDestination:
    def __init__(self, owner: str, name: str, tries: int = MANY_TRIES) -> None:
        self.location = f"{HUB}{owner}/{name}"
        names = [dataset.repo(name) for dataset in Selection().datasets]
        self.repos = {name: HubRepo(f"{owner}/{name}", tries) for name in names}
        self._whole: dict[str, dict[str, Snapshot]] = {}

    def releases(self) -> list[str]:
        return sorted({tag for repo in self.repos.values() for tag in repo.tags()})

    def check_whole(self, release: str) -> None:
        self._whole_release(release)

    def update_newest(self, choose: Choose) -> None:
        """The Hub has no lock. Each commit names its parent instead, and fails if `main` has moved since the choice."""
        for _ in range(_ROUNDS):
            mains = self._snapshots("main")
            if not (release := choose([main.manifest for main in mains.values() if main.manifest])):
                return
            with suppress(BranchMovedError):
                if not _switch(mains, self._whole_release(release)):
                    return
        raise UserError(
            f"`main` of {self.location} still differs from {release} after {_ROUNDS} tries. "
            "Wait until nothing else is publishing there, and run the same command again."
        )

    def _snapshots(self, revision: str) -> dict[str, Snapshot]:
        found = {name: take_snapshot(repo, revision) for name, repo in self.repos.items()}
        return {name: snapshot for name, snapshot in found.items() if snapshot}

    def _whole_release(self, release: str) -> dict[str, Snapshot]:
        """Return the repos of a release by name, after comparing the Hub's listings with their manifests."""
        if release not in self._whole:
            location, tagged = f"{self.location}@{release}", self._snapshots(release)
            manifests = {name: snapshot.manifest for name, snapshot in tagged.items() if snapshot.manifest}
            check_tables(location, manifests)
            for name, manifest in manifests.items():
                for part in manifest.files:
                    listed = tagged[name].files.get(part.path)
                    if not listed or listed.size != part.bytes or (listed.lfs and listed.lfs.sha256 != part.sha256):
                        raise not_whole(location, f"{name}/{part.path} is missing or damaged")
            self._whole[release] = {name: tagged[name] for name in manifests}
        return self._whole[release]


def _switch(mains: Mapping[str, Snapshot], release: Mapping[str, Snapshot]) -> bool:
    """Copy a release to `main`, and take other releases off `main` in the other repos. Returns whether any changed."""
    for name in release:
        refuse_users_own(mains[name])
    manifest = next(snapshot.manifest for snapshot in release.values() if snapshot.manifest)
    title = signed(f"Release {manifest.release}", manifest.build)
    changed = [name for name, main in mains.items() if _operations(main, release.get(name)) and not main.is_users_own]
    for name in changed:
        main = mains[name]
        main.repo.commit("main", title, partial(_operations, main, release.get(name)), parent=main.commit)
    return bool(changed)


def _operations(main: Snapshot, tagged: Snapshot | None) -> list[CommitOperation]:
    """List what makes `main` hold the tagged release, or none. Files that a user has added to `main` stay."""
    wanted = tagged.files if tagged else {}
    stale = [path for path in main.files if path not in wanted and (path in (CARD, MANIFEST) or _PART.fullmatch(path))]
    operations: list[CommitOperationCopy | CommitOperationDelete] = [
        CommitOperationDelete(path, is_folder=False) for path in stale
    ]
    for path, file in wanted.items():
        if tagged and (path not in main.files or listed_hash(main.files[path]) != listed_hash(file)):
            operations.append(CommitOperationCopy(path, path, tagged.commit))
    # If this takes several commits, the card and the manifest change in the last.
    return sorted(
        operations, key=lambda operation: (operation.path_in_repo == MANIFEST, operation.path_in_repo == CARD)
    )
