"""The repos of a release on the Hub, each pinned to a commit and read by byte ranges."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.manifest import MANIFEST, Part
from wikidata_parquet.network import FEW_TRIES, RemoteFile
from wikidata_parquet.reader.repos import Opened, Repo
from wikidata_parquet.reader.temporary import temporary_space
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.storage.folder import LATEST
from wikidata_parquet.storage.hub_repo import HubRepo
from wikidata_parquet.storage.store import HUB

CONNECTIONS = 8
# Requests count against a quota and bytes do not, so a small gap between two wanted ranges is fetched with them.
_GAP_BYTES = 1 << 16
_LOCATION = re.compile(rf"{HUB}(?:datasets/)?(?P<owner>[^/@]+)(?:/(?P<name>[^/@]+))?/?(?:@(?P<tag>[^/@]+))?")


class PinnedRepo:
    folder: Path | None = None

    def __init__(self, repo: HubRepo, commit: str, manifest: bytes) -> None:
        self.name = f"{HUB}{repo.id}"
        self._repo, self._commit, self._manifest = repo, commit, manifest

    def manifest(self) -> bytes:
        return self._manifest

    def sizes(self) -> dict[str, int]:
        return {path: file.size for path, file in self._repo.listing(self._commit).items()}

    def open(self, part: Part) -> Opened:
        file = _RemotePart(self, part)
        return Opened(file, file.expect)

    @contextmanager
    def whole(self, part: Part) -> Iterator[Path]:
        purpose = f"a file of {part.bytes / 1e6:,.1f} MB, of which {CONNECTIONS} are downloaded at a time"
        with temporary_space(purpose), tempfile.TemporaryDirectory(prefix="wikidata-part-") as folder:
            copy = Path(folder) / "part.parquet"
            self._repo.download(self._commit, part.path, part.bytes, copy, is_sound=lambda: True)  # the caller judges
            yield copy

    def fetch(self, path: str, span: range) -> bytes:
        url = hf_hub_url(self._repo.id, path, repo_type="dataset", revision=self._commit)
        wanted = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}

        def get() -> bytes:
            return get_session().get(url, headers=build_hf_headers() | wanted).raise_for_status().content

        content = self._repo.call(f"read {path} of", get)
        if len(content) != len(span):
            raise OSError(f"{len(content):,} bytes came where {len(span):,} were asked for")
        return content


class _RemotePart(RemoteFile):
    """Holds the ranges that were last expected or read. A small file comes whole with its footer."""

    def __init__(self, repo: PinnedRepo, part: Part) -> None:
        super().__init__(part.bytes)
        self._repo, self._part = repo, part
        self._held: dict[range, bytes] = {}

    def expect(self, spans: Iterable[range]) -> None:
        joined: list[range] = []
        for span in sorted(spans, key=lambda span: span.start):
            near = joined and span.start - joined[-1].stop <= _GAP_BYTES
            joined.append(range(joined.pop().start if near else span.start, span.stop))
        self._held = dict(self._holding(span) for span in joined) or self._held

    def _holding(self, span: range) -> tuple[range, bytes]:
        for held, content in self._held.items():
            if held.start <= span.start and span.stop <= held.stop:
                return held, content
        span = range(self._part.bytes) if self._part.bytes <= _GAP_BYTES else span
        self._held[span] = self._repo.fetch(self._part.path, span)
        return span, self._held[span]

    def read(self, size: int = -1, /) -> bytes:
        span = range(self._position, self._part.bytes)[: size if size >= 0 else None]
        if not span:
            return b""
        held, content = self._holding(span)
        self._position = span.stop
        return content[span.start - held.start : span.stop - held.start]


def hub_repos(location: str) -> list[Repo]:
    found = _LOCATION.fullmatch(location)
    if not found or not all(SAFE_NAME.fullmatch(word) for word in (found["owner"], found["name"]) if word):
        raise UserError(f"{location} is none of {HUB}OWNER, {HUB}OWNER@TAG and {HUB}OWNER/NAME@TAG.")
    name = found["name"] or Settings().name
    revision = "main" if found["tag"] in (None, LATEST) else found["tag"]
    candidates = [HubRepo(f"{found['owner']}/{dataset.repo(name)}", FEW_TRIES) for dataset in Selection().datasets]

    def pin(repo: HubRepo) -> Repo | None:
        """A repo that only a trial has used has no manifest on `main`."""
        commit = repo.head(revision)
        if commit is None or not repo.look_up(commit, [MANIFEST]):
            return None
        return PinnedRepo(repo, commit, repo.read(commit, MANIFEST))

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        if repos := [repo for repo in pool.map(pin, candidates) if repo]:
            return repos
        tags = sorted({tag for tags in pool.map(HubRepo.tags, candidates) for tag in tags})
    if tags:
        raise UserError(f"{location} is no release. Put one of these tags after an @: {', '.join(tags)}.")
    raise UserError(
        f"{location} is no release: there is no repo such as {candidates[0].id}. "
        "If it is private, log in with `hf auth login` or set HF_TOKEN."
    )
