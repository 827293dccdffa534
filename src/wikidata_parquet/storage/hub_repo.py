"""One dataset repo on the Hub. Each method is retried as a whole, and looks again before it changes anything."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import hf_xet
from huggingface_hub import (
    CommitOperation,
    CommitOperationDelete,
    GitCommitInfo,
    GitRefs,
    RepoFile,
    get_session,
    hf_hub_url,
)
from huggingface_hub.errors import (
    HfHubHTTPError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest, digest
from wikidata_parquet.network import MANY_TRIES, RefusedError, download, range_headers, with_retries
from wikidata_parquet.storage.hub_calls import hub_api

T = TypeVar("T")

# The Hub states no limit. This lets a table with a folder for every site switch in one commit; a 413 halves it.
MOST_OPERATIONS = 2000
CONNECTIONS = 8
_DOWNLOADS = 2
_ATTRIBUTES = ".gitattributes"  # the Hub's own
_ADVICE = {
    401: "Log in with `hf auth login`, or set HF_TOKEN to a valid token.",
    403: (
        "Use a token that has the rights. If private storage has run out, free some, "
        "or make the repos public on the Hub and set private=false. Then resume."
    ),
}
_SIGNATURE = re.compile(r"\(build (\w+)\)$")


class BranchMovedError(UserError):
    """A commit was refused, because its parent is no longer the head of the branch."""


def signed(title: str, build: str) -> str:
    """Add a build's id to the title of a commit, where `HubRepo.last_build` finds it."""
    return f"{title} (build {build})"


class HubRepo:
    def __init__(self, repo_id: str, tries: int = MANY_TRIES) -> None:
        self.id, self._tries = repo_id, tries
        self._api = hub_api()
        self._most_operations = MOST_OPERATIONS

    def call(self, what: str, call: Callable[[], T]) -> T:
        try:
            return with_retries(f"{what} {self.id}", call, self._tries)
        except RefusedError as error:
            raise UserError(f"{error} {_ADVICE.get(error.status, '')}".rstrip()) from error

    def _unless_missing(self, what: str, call: Callable[[], T]) -> T | None:
        def attempt() -> T | None:
            try:
                return call()
            except (RepositoryNotFoundError, RevisionNotFoundError, RemoteEntryNotFoundError):
                return None

        return self.call(what, attempt)

    def head(self, revision: str) -> str | None:
        """The commit of a branch or tag, or None if that or the repo does not exist."""
        return self._unless_missing(
            "look up", lambda: self._api.dataset_info(self.id, revision=revision, expand=["sha"]).sha
        )

    def is_private(self) -> bool | None:
        """None if the repo does not exist."""
        return self._unless_missing("look up", lambda: self._api.dataset_info(self.id, expand=["private"]).private)

    def private_bytes(self) -> int | None:
        """What it adds to the account's private storage. None if it is public."""
        info = self._unless_missing(
            "look up", lambda: self._api.dataset_info(self.id, expand=["private", "usedStorage"])
        )
        return 0 if info is None else (info.used_storage or 0) if info.private else None

    def listing(self, revision: str) -> dict[str, RepoFile]:
        def entries() -> list[object]:
            return list(self._api.list_repo_tree(self.id, recursive=True, revision=revision, repo_type="dataset"))

        found = self._unless_missing("list", entries) or []
        return {file.path: file for file in found if isinstance(file, RepoFile) and file.path != _ATTRIBUTES}

    def look_up(self, revision: str, paths: Sequence[str]) -> dict[str, RepoFile]:
        def entries(start: int) -> Sequence[object]:
            some = list(paths[start : start + 500])
            ask = self._api.get_paths_info
            return (
                self._unless_missing("list", lambda: ask(self.id, some, revision=revision, repo_type="dataset")) or []
            )

        found = (file for start in range(0, len(paths), 500) for file in entries(start))
        return {file.path: file for file in found if isinstance(file, RepoFile)}

    def history(self, revision: str) -> list[GitCommitInfo]:
        """List the commits of a revision, the last one first. The list is empty if there is no such revision."""
        commits = partial(self._api.list_repo_commits, self.id, revision=revision, repo_type="dataset")
        return self._unless_missing("list the commits of", commits) or []

    def first_commit(self) -> str:
        return self.history("main")[-1].commit_id

    def last_build(self, revision: str) -> str | None:
        """Return the id of the build that made the last commit: empty if no build did, None without the revision."""
        if not (history := self.history(revision)):
            return None
        signature = _SIGNATURE.search(history[0].title)
        return signature[1] if signature else ""

    def _refs(self) -> GitRefs | None:
        return self._unless_missing("list the refs of", lambda: self._api.list_repo_refs(self.id, repo_type="dataset"))

    def tags(self) -> list[str]:
        refs = self._refs()
        return [tag.name for tag in refs.tags] if refs else []

    def branches(self) -> list[str]:
        refs = self._refs()
        return [branch.name for branch in refs.branches] if refs else []

    def read(self, revision: str, path: str) -> bytes:
        """Return the content of a small file. It is empty if the file does not exist."""
        return self._unless_missing(f"read {path} of", lambda: self._get(revision, path, {})) or b""

    def read_range(self, revision: str, path: str, span: range) -> bytes:
        content = self.call(f"read {path} of", lambda: self._get(revision, path, range_headers(span)))
        if len(content) != len(span):
            raise OSError(f"{len(content):,} bytes came where {len(span):,} were asked for")
        return content

    def _get(self, revision: str, path: str, headers: dict[str, str]) -> bytes:
        response = get_session().get(self._url(revision, path), headers=build_hf_headers() | headers)
        hf_raise_for_status(response)
        return response.content

    def download(self, revision: str, path: str, size: int, target: Path, is_sound: Callable[[], bool]) -> bool:
        """Whether it came sound: a listing shows what was declared, not what is served.

        By a plain GET that goes on from any partial file. The client's own download spends two requests of the quota.
        """
        for _ in range(_DOWNLOADS):
            download(get_session(), self._url(revision, path), target, range(size), build_hf_headers())
            if is_sound():
                return True
            target.unlink()
        return False

    def _url(self, revision: str, path: str) -> str:
        return hf_hub_url(self.id, path, repo_type="dataset", revision=revision)

    def create(self, private: bool) -> None:
        self.call("create", lambda: self._api.create_repo(self.id, repo_type="dataset", private=private, exist_ok=True))
        # Creating a repo that exists succeeds with any token.
        self.call("write to", lambda: self._api.auth_check(self.id, repo_type="dataset", write=True))

    def create_branch(self, branch: str, start: str) -> None:
        create = self._api.create_branch
        self.call("branch", lambda: create(self.id, branch=branch, revision=start, repo_type="dataset", exist_ok=True))

    def create_tag(self, tag: str, commit: str) -> None:
        create = self._api.create_tag
        self.call("tag", lambda: create(self.id, tag=tag, revision=commit, repo_type="dataset", exist_ok=True))

    def squash(self, branch: str, title: str) -> None:
        squash = self._api.super_squash_history
        self._unless_missing(
            "squash the build of", lambda: squash(self.id, branch=branch, commit_message=title, repo_type="dataset")
        )

    def delete_branch(self, branch: str) -> None:
        delete = self._api.delete_branch
        self._unless_missing("remove the build of", lambda: delete(self.id, branch=branch, repo_type="dataset"))

    def delete_folder(self, branch: str, title: str, folder: str) -> None:
        """Delete a folder at the top of a branch if it is there. Deleting what is not there would fail the commit."""

        def outstanding() -> list[CommitOperation]:
            tree = self._api.list_repo_tree(self.id, revision=branch, repo_type="dataset")
            return [CommitOperationDelete(folder, is_folder=True) for entry in tree if entry.path == folder]

        self.commit(branch, title, outstanding)

    def commit(
        self, branch: str, title: str, outstanding: Callable[[], list[CommitOperation]], parent: str | None = None
    ) -> None:
        """Make as few commits as the Hub takes. One may land though its answer is lost, so each try asks what is left.

        With `parent`, this raises BranchMovedError unless the branch is at that commit.
        """
        create = partial(self._api.create_commit, self.id, commit_message=title, revision=branch, repo_type="dataset")

        def attempt() -> None:
            operations, head = outstanding(), parent
            while some := operations[: self._most_operations]:
                try:
                    made = create(some, parent_commit=head)
                except HfHubHTTPError as error:
                    if error.response.status_code == 412:
                        raise BranchMovedError(f"{branch} of {self.id} has changed meanwhile. Try again.") from error
                    if error.response.status_code != 413 or len(some) == 1:
                        raise
                    self._most_operations = len(some) // 2
                else:
                    head = made.oid if parent else None
                    del operations[: len(some)]

        self.call("commit to", attempt)


def listed_hash(file: RepoFile) -> str:
    """Which of three hashes the Hub lists depends on the file and on the kind of repo."""
    return (
        f"sha256:{file.lfs.sha256}" if file.lfs else f"xet:{file.xet_hash}" if file.xet_hash else f"git:{file.blob_id}"
    )


def has_hash(local: Path, listed: str) -> bool:
    kind, _, expected = listed.partition(":")
    if kind == "sha256":
        return digest(local.parent, local.name).sha256 == expected
    if kind == "xet":
        return bool(hf_xet.hash_files([str(local)])[0].hash == expected)
    content = local.read_bytes()
    blob = hashlib.new("sha1" if len(expected) == 40 else "sha256", b"blob %d\0%b" % (len(content), content))
    return blob.hexdigest() == expected


def is_copy(listed: RepoFile, file: FileDigest, local: Path) -> bool:
    if listed.size != file.bytes:
        return False
    if listed.lfs:
        return listed.lfs.sha256 == file.sha256
    return file.matches(local) and has_hash(local, listed_hash(listed))
