"""Reads the repos of a release on the Hub. Each is pinned to one commit, and read by byte ranges."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from huggingface_hub import RepoFile

from wikidata_parquet.errors import UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import all_datasets
from wikidata_parquet.format.manifest import MANIFEST
from wikidata_parquet.network import FEW_TRIES, RemoteFile
from wikidata_parquet.storage.hub.location import HUB, HubLocation
from wikidata_parquet.storage.hub.repo import CONNECTIONS, HubRepo
from wikidata_parquet.storage.repo import Opened, Repo, damaged_part, manifest_if_ours

# Requests count against a quota and bytes do not, so a small gap between two wanted ranges is fetched with them.
_GAP_BYTES = 1 << 16


class PinnedRepo:
    folder: Path | None = None
    threads = CONNECTIONS
    is_remote = True

    def __init__(self, hub: HubRepo, commit: str, is_main: bool) -> None:
        self.name = f"{HUB}{hub.id}"
        self.hub, self.commit = hub, commit
        self._manifest = hub.read(commit, MANIFEST)
        self._parts_commit = None if is_main else commit

    @cached_property
    def files(self) -> dict[str, RepoFile]:
        return self.hub.listing(self.commit)

    @property
    def parts_commit(self) -> str:
        """The commit that queries read. For `main` it is that of the release's tag, if there is one.

        During a promotion `main` has parts of two releases, and `prune` erases its old commits.
        """
        if self._parts_commit is None:
            manifest = manifest_if_ours(self)
            tagged = manifest and self.hub.head(manifest.release)
            is_same = tagged and self.hub.read(tagged, MANIFEST) == self._manifest
            self._parts_commit = tagged if tagged and is_same else self.commit
        return self._parts_commit

    def manifest(self) -> bytes:
        """It is empty if there is none, as on `main` of a repo that only a trial has used."""
        return self._manifest

    def published_at(self) -> float:
        return self.hub.history(self.commit)[0].created_at.timestamp()

    def sizes(self) -> dict[str, int]:
        return {path: file.size for path, file in self.files.items()}

    def damaged(self, parts: Iterable[FileDigest]) -> list[FileDigest]:
        def is_listed(part: FileDigest) -> bool:
            file = self.files.get(part.path)
            return file is not None and file.size == part.bytes and (not file.lfs or file.lfs.sha256 == part.sha256)

        return [part for part in parts if not is_listed(part)]

    def open(self, part: FileDigest) -> Opened:
        file = _RemotePart(self, part)
        return Opened(file, file.expect)

    @contextmanager
    def whole(self, part: FileDigest) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="wikidata-part-") as folder:
            copy = Path(folder) / "part.parquet"
            self.hub.download(self.commit, part.path, part.bytes, copy, lambda: True)
            yield copy

    def download(self, part: FileDigest, target: Path) -> None:
        if not self.hub.download(self.parts_commit, part.path, part.bytes, target, lambda: part.matches(target)):
            raise damaged_part(self, part)


class _RemotePart(RemoteFile):
    """Keeps the ranges that were last expected or read. A small file is fetched whole."""

    def __init__(self, repo: PinnedRepo, part: FileDigest) -> None:
        super().__init__(part.bytes)
        self._repo, self._path = repo, part.path
        self._fetched: dict[range, bytes] = {}

    def expect(self, spans: Iterable[range]) -> None:
        joined: list[range] = []
        for span in sorted(spans, key=lambda span: span.start):
            is_near = joined and span.start - joined[-1].stop <= _GAP_BYTES
            joined.append(range(joined.pop().start if is_near else span.start, span.stop))
        self._fetched = dict(self._range_around(span) for span in joined) or self._fetched

    def _range_around(self, span: range) -> tuple[range, bytes]:
        for fetched, content in self._fetched.items():
            if fetched.start <= span.start and span.stop <= fetched.stop:
                return fetched, content
        span = range(self._size) if self._size <= _GAP_BYTES else span
        self._fetched[span] = self._repo.hub.read_range(self._repo.parts_commit, self._path, span)
        return span, self._fetched[span]

    def read(self, size: int = -1, /) -> bytes:
        span = range(self._position, self._size)[: size if size >= 0 else None]
        if not span:
            return b""
        fetched, content = self._range_around(span)
        self._position = span.stop
        return content[span.start - fetched.start : span.stop - fetched.start]


def pin(repos: Iterable[HubRepo], revision: str) -> list[PinnedRepo]:
    """Pin those of the repos that exist and have this branch or tag."""

    def pin_one(repo: HubRepo) -> PinnedRepo | None:
        commit = repo.head(revision)
        return PinnedRepo(repo, commit, revision == "main") if commit else None

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return [repo for repo in pool.map(pin_one, repos) if repo]


def tags_of(repos: Iterable[HubRepo]) -> list[str]:
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return sorted({tag for tags in pool.map(HubRepo.tags, repos) for tag in tags})


def pin_hub(location: HubLocation) -> list[Repo]:
    """Pin the repos of the tables that this version knows. NAME may also be the name of one repo of the release."""

    def repos_of(name: str) -> list[HubRepo]:
        return [HubRepo(f"{location.owner}/{dataset.repo(name)}", FEW_TRIES) for dataset in all_datasets()]

    def published(repos: list[HubRepo]) -> list[Repo]:
        return [repo for repo in pin(repos, location.tag or "main") if repo.manifest()]

    candidates = repos_of(location.name)
    if repos := published(candidates):
        return _without_left_sample(repos)
    named_repo = HubRepo(f"{location.owner}/{location.name}", FEW_TRIES)
    for manifest in filter(None, map(manifest_if_ours, published([named_repo]))):
        if repos := published(repos_of(manifest.settings.name)):
            return _without_left_sample(repos)
    if tags := tags_of([*candidates, named_repo]):
        raise UserError(f"{location} is no release. Put one of these tags after an @: {', '.join(tags)}.")
    raise UserError(
        f"{location} is no release: there is no repo such as {candidates[0].id}. "
        "If it is private, log in with `hf auth login` or set HF_TOKEN."
    )


def _without_left_sample(repos: list[Repo]) -> list[Repo]:
    """If the sample was published first, it stays on `main` of those repos that a later release does not use."""
    return [repo for repo in repos if not ((manifest := manifest_if_ours(repo)) and manifest.source.sample)] or repos
