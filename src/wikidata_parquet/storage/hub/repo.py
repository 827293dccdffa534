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
from huggingface_hub.errors import RemoteEntryNotFoundError, RepositoryNotFoundError, RevisionNotFoundError
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest, digest
from wikidata_parquet.network import MANY_TRIES, RefusedError, download, range_headers, status_of, with_retries
from wikidata_parquet.storage.hub.client import hub_api, xet_errors

T = TypeVar("T")

# The Hub advises 100 files in a commit, and its client's own uploader starts at 250. Larger commits can time out.
_MOST_OPERATIONS = 250
CONNECTIONS = 8
_DOWNLOAD_TRIES = 2
_PATHS_PER_REQUEST = 500
_ATTRIBUTES = ".gitattributes"  # The Hub creates this file.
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
        self._commit_size = _MOST_OPERATIONS

    def _call(self, what: str, call: Callable[[], T], tries: int | None = None) -> T:
        try:
            return with_retries(f"{what} {self.id}", call, tries or self._tries)
        except RefusedError as error:
            raise UserError(f"{error} {_ADVICE.get(error.status, '')}".rstrip()) from error

    def _unless_missing(self, what: str, call: Callable[[], T]) -> T | None:
        def attempt() -> T | None:
            try:
                return call()
            except (RepositoryNotFoundError, RevisionNotFoundError, RemoteEntryNotFoundError):
                return None

        return self._call(what, attempt)

    def head(self, revision: str) -> str | None:
        """Return the commit of a branch or tag, or None if that or the repo does not exist."""
        return self._unless_missing(
            "look up", lambda: self._api.dataset_info(self.id, revision=revision, expand=["sha"]).sha
        )

    def is_private(self) -> bool | None:
        """Returns None if the repo does not exist."""
        return self._unless_missing("look up", lambda: self._api.dataset_info(self.id, expand=["private"]).private)

    def private_bytes(self) -> int | None:
        """Return how much of the account's private storage the repo takes, or None if it is public."""
        info = self._unless_missing(
            "look up", lambda: self._api.dataset_info(self.id, expand=["private", "usedStorage"])
        )
        if info is None:
            return 0
        return (info.used_storage or 0) if info.private else None

    def listing(self, revision: str) -> dict[str, RepoFile]:
        def entries() -> list[object]:
            return list(self._api.list_repo_tree(self.id, recursive=True, revision=revision, repo_type="dataset"))

        found = self._unless_missing("list", entries) or []
        return {file.path: file for file in found if isinstance(file, RepoFile) and file.path != _ATTRIBUTES}

    def look_up(self, revision: str, paths: Sequence[str]) -> dict[str, RepoFile]:
        found: list[object] = []
        for start in range(0, len(paths), _PATHS_PER_REQUEST):
            some = list(paths[start : start + _PATHS_PER_REQUEST])
            ask = partial(self._api.get_paths_info, self.id, some, revision=revision, repo_type="dataset")
            found += self._unless_missing("list", ask) or []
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
        content = self._call(f"read {path} of", lambda: self._get(revision, path, range_headers(span)))
        if len(content) != len(span):
            raise OSError(f"{len(content):,} bytes came where {len(span):,} were asked for")
        return content

    def _get(self, revision: str, path: str, headers: dict[str, str]) -> bytes:
        response = get_session().get(self._url(revision, path), headers=build_hf_headers() | headers)
        hf_raise_for_status(response)
        return response.content

    def download(self, revision: str, path: str, size: int, target: Path, is_intact: Callable[[], bool]) -> bool:
        """Download a file, continuing a partial one, and return whether it arrived intact.

        This is a plain GET, because the client's own download spends two requests of the quota.
        """
        for _ in range(_DOWNLOAD_TRIES):
            download(get_session(), self._url(revision, path), target, range(size), build_hf_headers())
            if is_intact():
                return True
            target.unlink()
        return False

    def _url(self, revision: str, path: str) -> str:
        return hf_hub_url(self.id, path, repo_type="dataset", revision=revision)

    def create(self, private: bool) -> None:
        """Create the repo if it is absent, and check that the token may write to it."""
        if self.is_private() is None:  # Every request to create one counts against a daily quota.
            create = self._api.create_repo
            self._call("create", lambda: create(self.id, repo_type="dataset", private=private, exist_ok=True))
        self._call("write to", lambda: self._api.auth_check(self.id, repo_type="dataset", write=True))

    def create_branch(self, branch: str, start: str) -> None:
        create = self._api.create_branch
        self._call("branch", lambda: create(self.id, branch=branch, revision=start, repo_type="dataset", exist_ok=True))

    def create_tag(self, tag: str, commit: str) -> None:
        create = self._api.create_tag
        self._call("tag", lambda: create(self.id, tag=tag, revision=commit, repo_type="dataset", exist_ok=True))

    def delete_tag(self, tag: str) -> None:
        self._unless_missing("delete a tag of", lambda: self._api.delete_tag(self.id, tag=tag, repo_type="dataset"))

    def squash(self, branch: str, title: str) -> None:
        squash = self._api.super_squash_history
        self._unless_missing(
            "squash a branch of", lambda: squash(self.id, branch=branch, commit_message=title, repo_type="dataset")
        )

    def delete_branch(self, branch: str) -> None:
        delete = self._api.delete_branch
        self._unless_missing("delete a branch of", lambda: delete(self.id, branch=branch, repo_type="dataset"))

    def delete_folder(self, branch: str, title: str, folder: str) -> None:
        """Delete a folder at the top of a branch if it is there. Deleting what is not there would fail the commit."""

        def outstanding() -> list[CommitOperation]:
            tree = self._api.list_repo_tree(self.id, revision=branch, repo_type="dataset")
            return [CommitOperationDelete(folder, is_folder=True) for entry in tree if entry.path == folder]

        self.commit(branch, title, outstanding)

    def commit(
        self, branch: str, title: str, outstanding: Callable[[], list[CommitOperation]], parent: str | None = None
    ) -> None:
        """Commit what `outstanding` returns, in several commits if need be.

        A commit can take effect though its answer is lost, so `outstanding` is asked again after a failure.
        With `parent`, this raises BranchMovedError unless the branch is at that commit.
        """
        create = partial(self._api.create_commit, self.id, commit_message=title, revision=branch, repo_type="dataset")
        committed: set[str] = set()
        pending: list[CommitOperation] | None = None

        def commit_some() -> None:
            nonlocal pending, parent
            operations = pending or [one for one in outstanding() if one.path_in_repo not in committed]
            some, pending = operations[: self._commit_size], None
            try:
                if some:
                    with xet_errors(self.id, branch):
                        made = create(some, parent_commit=parent)
                    parent = parent and made.oid
            except Exception as error:
                status = status_of(error)
                if status == 412:
                    raise BranchMovedError(f"{branch} of {self.id} has changed meanwhile. Try again.") from error
                if status not in (409, 429):  # These say "not now", and smaller commits would only use more quota.
                    self._commit_size = max(len(some) // 2, 1)
                if status != 413 or len(some) == 1:
                    raise
            else:
                committed.update(one.path_in_repo for one in some)
                pending = operations[len(some) :]
                # Commits grow again, so that one short outage does not use up the quota of commits.
                self._commit_size = min(self._commit_size * 5 // 4 + 1, _MOST_OPERATIONS)

        while pending != []:
            self._call("commit to", commit_some, MANY_TRIES)


def listed_hash(file: RepoFile) -> str:
    """Return the hash that the Hub lists. Which of three kinds it is depends on the file and on the repo."""
    if file.lfs:
        return f"sha256:{file.lfs.sha256}"
    return f"xet:{file.xet_hash}" if file.xet_hash else f"git:{file.blob_id}"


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
    """Return whether a file on the Hub has this content. `local` is read only if the Hub lists no SHA-256."""
    if listed.size != file.bytes:
        return False
    if listed.lfs:
        return listed.lfs.sha256 == file.sha256
    return file.matches(local) and has_hash(local, listed_hash(listed))
