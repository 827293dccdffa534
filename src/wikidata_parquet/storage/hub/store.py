"""The Hugging Face Hub as a store. A build grows on a branch of each repo, and a tag makes it the release."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationCopy
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest, corrupt
from wikidata_parquet.format.manifest import ManifestHeader
from wikidata_parquet.network import FEW_TRIES
from wikidata_parquet.storage.folder.store import FolderStore
from wikidata_parquet.storage.hub.account import FREE_PRIVATE_BYTES, writable_account
from wikidata_parquet.storage.hub.branch import BuildBranch
from wikidata_parquet.storage.hub.destination import HubDestination, refuse_users_own
from wikidata_parquet.storage.hub.pinned import PinnedRepo, pin
from wikidata_parquet.storage.hub.repo import CONNECTIONS, HubRepo, is_copy, listed_hash, signed
from wikidata_parquet.storage.hub.tagging import Tagging, tagged_by_another
from wikidata_parquet.storage.repo import Repo, damaged_part
from wikidata_parquet.storage.store import GROUPS, Local, Receipt, Store

log = logging.getLogger(__name__)


class HubStore(Store):
    is_local, reports_usage_late, deduplicates_content = False, True, True

    def __init__(self, owner: str, header: ManifestHeader, private: bool, local_copies: FolderStore) -> None:
        """`local_copies` holds the files that are kept on this machine, or fetched to it."""
        disable_progress_bars()  # A run shows its own progress.
        self._owner, self._header, self._private, self._local_copies = owner, header, private, local_copies
        name = header.settings.name
        self.destination = destination = HubDestination(owner, name)
        self.location = destination.location_of(header.release)
        self._repos = destination.known_repos
        # Someone is watching the checks at the start of a run, so they do not wait long.
        self._quick_repos = HubDestination(owner, name, FEW_TRIES).known_repos
        self._selected = [dataset.repo(name) for dataset in header.settings.selection.datasets]
        self._branches = {name: BuildBranch(repo, header) for name, repo in self._repos.items()}

    def check_access(self) -> None:
        writable_account(self._owner)
        self._check_repos(self._selected)
        self._check_branches()

    def _check_repos(self, names: Sequence[str]) -> None:
        for main in pin([self._quick_repos[name] for name in names], "main"):
            refuse_users_own(main)
            self._check_visibility(main.hub)

    def add_repos(self, repos: Sequence[str]) -> None:
        self._check_repos(repos)
        for name in repos:
            self._repos[name].create(self._private)
            self._prepare_to_write(name)

    def _check_branches(self) -> None:
        """Refuse another's branch in any repo of the name: two builds of different tables must not share a tag."""
        for repo in self._quick_repos.values():
            BuildBranch(repo, self._header).exists()

    def _check_visibility(self, repo: HubRepo) -> None:
        if self._private and repo.is_private() is False:
            raise UserError(
                f"the repo {repo.id} is public, and this build is private. Make the repo private in its settings on "
                "the Hub, or set private=false to publish openly."
            )

    def check_room(self, needed: float) -> None:
        used = [self._quick_repos[name].private_bytes() for name in self._selected]
        is_private = any(used) or (self._private and any(size is not None for size in used))
        free = FREE_PRIVATE_BYTES - sum(size or 0 for size in used)
        if is_private and needed > free and not writable_account(self._owner).is_paid:
            raise UserError(
                f"this build needs about {needed / 1e9:.1f} GB of private storage, and a free account has at most "
                f"{free / 1e9:.1f} GB left. Keep groups off the Hub with group_store=local, choose fewer tables, use a "
                "paid plan, or set private=false and make the repos that exist public in their settings on the Hub."
            )

    def is_taken(self) -> bool:
        """A branch with the release's name counts too, because readers could not tell it from the tag."""
        return any(repo.head(self._header.release) for repo in self._quick_repos.values())

    def begin(self) -> None:
        for name in self._selected:
            # The rights of a fine-grained token can only be found out by trying.
            self._quick_repos[name].create(self._private)
        try:
            for name in self._selected:
                self._prepare_to_write(name)
            self._check_branches()
        except UserError:
            self.discard()  # A build that lost a race must not stand in the winner's way.
            raise
        if not self._private and (hidden := [name for name in self._selected if self._repos[name].is_private()]):
            log.warning(
                "These repos exist as private ones, and stay private although private=false: %s. "
                "To publish them, make them public in their settings on the Hub.",
                ", ".join(hidden),
            )

    def _prepare_to_write(self, name: str) -> None:
        """Check that the branch is this build's, and that the repo has not been made public meanwhile."""
        repo, branch = self._repos[name], self._branches[name]
        has_branch = branch.exists()
        if not has_branch and repo.is_private() is None:
            # `private` may have changed since the build began, so it is not trusted to make anything public.
            log.warning("%s has been deleted during the build. It is made again, as a private repo.", repo.id)
            repo.create(private=True)
        self._check_visibility(repo)
        if not has_branch:
            branch.create()

    def discard(self) -> None:
        for branch in self._branches.values():
            branch.delete()

    def discard_unowned(self) -> None:
        for name in self._selected:
            self._branches[name].delete_if_unowned()

    def _put(self, repo: str, local: Local) -> None:
        def operations() -> list[CommitOperation]:
            return [CommitOperationAdd(file.path, path) for file, path in local.items()]

        self._prepare_to_write(repo)
        title = signed(f"Add {len(local)} files", self._header.build)
        self._repos[repo].commit(self._branches[repo].name, title, operations)

    def _stored(self, repo: str, local: Local) -> list[Receipt]:
        listed = self._repos[repo].look_up(self._branches[repo].name, [file.path for file in local])
        return [
            Receipt(file.path, file.bytes, file.sha256, listed_hash(listed[file.path]))
            for file, path in local.items()
            if file.path in listed and is_copy(listed[file.path], file, path)
        ]

    def _copy_by_reference(self, repo: str, source: Repo, parts: Mapping[FileDigest, FileDigest]) -> list[Receipt]:
        hub, branch = self._repos[repo], self._branches[repo].name
        if not parts or not isinstance(source, PinnedRepo) or source.hub.id.lower() != hub.id.lower():
            return []
        tagged = PinnedRepo(hub, source.parts_commit, is_main=False)
        if damaged := tagged.damaged(parts.values()):
            raise damaged_part(source, damaged[0])

        def operations() -> list[CommitOperation]:
            return [CommitOperationCopy(part.path, file.path, tagged.commit) for file, part in parts.items()]

        self._prepare_to_write(repo)
        hub.commit(branch, signed(f"Reuse {len(parts)} files", self._header.build), operations)
        listed = {path: listed_hash(file) for path, file in hub.look_up(branch, [new.path for new in parts]).items()}
        return [
            Receipt(file.path, file.bytes, file.sha256, listed[file.path])
            for file, part in parts.items()
            if listed.get(file.path) == listed_hash(tagged.files[part.path])
        ]

    def claim_local_folder(self) -> None:
        self._local_copies.begin()

    def keep(self, repo: str, local: Local) -> None:
        self._local_copies.begin()
        for file, path in local.items():
            if path.exists():
                self.readable(repo, file.path).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self.readable(repo, file.path))

    def fetch(self, repo: str, wanted: Collection[FileDigest]) -> list[FileDigest]:
        self._local_copies.begin()
        hub, branch = self._repos[repo], self._branches[repo].name
        lacking = corrupt({file: self.readable(repo, file.path) for file in wanted})
        listed = hub.look_up(branch, [file.path for file in lacking])

        def is_lost(file: FileDigest) -> bool:
            target = self.readable(repo, file.path)
            if file.path not in listed or listed[file.path].size != file.bytes:
                return True
            return not hub.download(branch, file.path, file.bytes, target, lambda: file.matches(target))

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            return [file for file, lost in zip(lacking, pool.map(is_lost, lacking), strict=True) if lost]

    def readable(self, repo: str, path: str) -> Path:
        return self._local_copies.readable(repo, path)

    def drop_groups(self, repo: str) -> None:
        """The branch is squashed too, because deleted files count as storage while any history holds them."""
        hub, branch = self._repos[repo], self._branches[repo]
        if branch.exists():
            title = signed("Remove the groups", self._header.build)
            hub.delete_folder(branch.name, title, GROUPS)
            hub.squash(branch.name, title)
        self._local_copies.drop_groups(repo)

    def release(self, parts: Mapping[str, Sequence[Receipt]], metadata_files: Mapping[str, Local]) -> None:
        """Check all repos before tagging any."""
        unfinished = []
        for name, repo in self._repos.items():
            if name in parts:
                tagging = Tagging(repo, self._branches[name].name, self._header, parts[name], metadata_files[name])
                if not tagging.is_done():
                    self._prepare_to_write(name)
                    tagging.check_parts()
                    unfinished.append(tagging)
            elif repo.head(self._header.release):
                raise tagged_by_another(repo, self._header.release)
        for tagging in unfinished:
            tagging.finish()
        self.tidy_after_release()

    def tidy_after_release(self) -> None:
        self.discard()
