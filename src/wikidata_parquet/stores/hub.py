"""The Hugging Face Hub as a store. A build grows on a branch of each repo, and `main` waits for promotion."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from huggingface_hub import CommitOperation, CommitOperationAdd
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import Sealed, unsound
from wikidata_parquet.manifest import CARD, Edition
from wikidata_parquet.network import FEW_TRIES
from wikidata_parquet.settings import Selection
from wikidata_parquet.stores.folder import FolderStore
from wikidata_parquet.stores.hub_account import FREE_PRIVATE_BYTES, writable_account
from wikidata_parquet.stores.hub_promotion import Promotion
from wikidata_parquet.stores.hub_repo import HubRepo, is_copy, listed_hash
from wikidata_parquet.stores.store import GROUPS, HUB, Local, Receipt

_DOWNLOADS = 8
_PROVISIONAL_CARD = b"""---
license: cc0-1.0
viewer: false
---
# A build in progress

This branch holds unfinished work of wikidata-parquet. Finished releases are on `main` and under tags.
"""


class HubStore:
    def __init__(self, owner: str, edition: Edition, private: bool, mirror: FolderStore) -> None:
        """`mirror` holds the local copies of group files, kept or fetched."""
        disable_progress_bars()  # a run has its own
        self._owner, self._edition, self._private, self._mirror = owner, edition, private, mirror
        self._branch = f"build-{edition.release}"
        # Its presence says that the branch has been cleared of whatever an abandoned build left.
        self._stamp = f"{GROUPS}/build-{edition.build}"

    @property
    def location(self) -> str:
        return f"{HUB}{self._owner}/{self._edition.settings.name}@{self._edition.release}"

    def _repo(self, name: str) -> HubRepo:
        return HubRepo(f"{self._owner}/{name}")

    def _repos(self, selection: Selection) -> list[HubRepo]:
        """For the checks at the start of a run, which do not wait long."""
        names = [dataset.repo(self._edition.settings.name) for dataset in selection.datasets]
        return [HubRepo(f"{self._owner}/{name}", FEW_TRIES) for name in names]

    def check_access(self) -> None:
        writable_account(self._owner)

    def check_room(self, needed: float) -> None:
        used = [repo.private_bytes() for repo in self._repos(self._edition.settings.selection)]
        is_private = any(used) or (self._private and any(size is not None for size in used))
        free = FREE_PRIVATE_BYTES - sum(size or 0 for size in used)
        if is_private and needed > free and not writable_account(self._owner).is_paid:
            raise UserError(
                f"this build needs about {needed / 1e9:.1f} GB of private storage, and a free account has at most "
                f"{free / 1e9:.1f} GB left. Set private=false, keep groups off the Hub with group_store=local, "
                "choose fewer tables, or use a paid plan."
            )

    def is_taken(self) -> bool:
        return any(self._edition.release in repo.tags() for repo in self._repos(Selection()))

    def begin(self) -> None:
        """Only by trying can a fine-grained token be seen to have the rights."""
        for repo in self._repos(self._edition.settings.selection):
            repo.create(self._private)

    def discard(self) -> None:
        for repo in self._repos(self._edition.settings.selection):
            repo.delete_branch(self._branch)

    def put(self, repo: str, local: Local) -> None:
        hub = self._repo(repo)
        opening: dict[str, Path | bytes] = {}
        if not hub.look_up(self._branch, [self._stamp]):
            self._clear_branch(hub)
            opening = {self._stamp: self._edition.build.encode(), CARD: _PROVISIONAL_CARD}

        def outstanding() -> list[CommitOperation]:
            contents: dict[str, Path | bytes] = {file.path: path for file, path in local.items()}
            return [CommitOperationAdd(path, content) for path, content in (opening | contents).items()]

        hub.commit(self._branch, f"Add {len(local)} files", outstanding)

    def _clear_branch(self, hub: HubRepo) -> None:
        if hub.head(self._branch) is None:
            hub.create(self._private)
            hub.create_branch(self._branch)
        if hub.listing(self._branch).keys() - {CARD}:
            hub.delete(self._branch, "Remove what is not of this build", lambda path: True)
            hub.squash(self._branch)

    def verified(self, repo: str, local: Local) -> list[Receipt]:
        listed = self._repo(repo).look_up(self._branch, [file.path for file in local])
        return [
            Receipt(file.path, file.bytes, file.sha256, listed_hash(listed[file.path]))
            for file, path in local.items()
            if file.path in listed and is_copy(listed[file.path], file, path)
        ]

    def keep(self, repo: str, local: Local) -> None:
        for file, path in local.items():
            if path.exists():
                self.readable(repo, file.path).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self.readable(repo, file.path))

    def fetch(self, repo: str, wanted: Collection[Sealed]) -> list[Sealed]:
        hub = self._repo(repo)
        lacking = unsound({file: self.readable(repo, file.path) for file in wanted})
        listed = hub.look_up(self._branch, [file.path for file in lacking])

        def is_lost(file: Sealed) -> bool:
            target = self.readable(repo, file.path)
            if file.path not in listed or listed[file.path].size != file.bytes:
                return True
            return not hub.download(self._branch, file.path, file.bytes, target, lambda: file.matches(target))

        with ThreadPoolExecutor(_DOWNLOADS) as pool:
            return [file for file, lost in zip(lacking, pool.map(is_lost, lacking), strict=True) if lost]

    def readable(self, repo: str, path: str) -> Path:
        return self._mirror.readable(repo, path)

    def drop_groups(self, repo: str) -> None:
        """Deleted files count as storage until no history holds them."""
        hub = self._repo(repo)
        hub.delete(self._branch, "Remove the groups", lambda path: path == GROUPS)
        hub.squash(self._branch)
        self._mirror.drop_groups(repo)

    def promote(self, parts: Mapping[str, Sequence[Receipt]], papers: Mapping[str, Local]) -> bool:
        promotions = [
            Promotion(self._repo(repo), self._branch, self._edition, expected, papers[repo])
            for repo, expected in parts.items()
        ]
        for promotion in promotions:
            promotion.check()
        displace = all(promotion.may_displace() for promotion in promotions)
        for promotion in promotions:
            promotion.finish(displace)
        return displace
