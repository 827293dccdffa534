"""The Parquet mirror of Wikidata, on the Hub or in a folder. Each of its files is a chunk."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

from msgspec import Struct

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.source import Access, ChunkLines, S, Source, real_path, stored_path


class MirrorFile(Struct, frozen=True, kw_only=True, array_like=True):
    path: str
    start: int  # the sum of the sizes of the files before it
    bytes: int
    hub_hash: str | None


class ParquetMirror(Source, frozen=True, kw_only=True, tag="copy"):
    """On the Hub, the fingerprint is the commit that is read."""

    files: list[MirrorFile]
    repo: str | None = None
    location: str = ""  # of a folder; see `stored_path`

    @classmethod
    def named_by(cls, places: Sequence[Path | str]) -> Self | None:
        match places:
            case [Path() as folder] if folder.is_dir():
                return cls.in_folder(folder)
            case [str(repo)] if repo.startswith("hf://"):
                return cls.on_hub(repo)
        return None

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        inner = folder / "data" if (folder / "data").is_dir() else folder
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in inner.glob("[!.]*.parquet")}
        files = _in_order(sizes, {}, str(folder))
        return cls(
            name=folder.resolve().name,
            bytes=sum(sizes.values()),
            fingerprint=hashlib.sha256(repr([(file.path, file.bytes) for file in files]).encode()).hexdigest(),
            files=files,
            location=stored_path(folder),
        )

    @classmethod
    def on_hub(cls, source: str) -> Self:
        from wikidata_parquet.network import FEW_TRIES
        from wikidata_parquet.storage.hub.repo import HubRepo, listed_hash

        if not (named := re.fullmatch(r"hf://(?:datasets/)?([\w.-]+/([\w.-]+))(?:@([^/]+))?/?", source)):
            raise UserError(f"`source` cannot be {source!r}. A Parquet mirror on the Hub is hf://datasets/OWNER/NAME.")
        repo = HubRepo(named[1], FEW_TRIES)
        if (commit := repo.head(named[3] or "main")) is None:
            raise UserError(f"the source {source} does not exist, or is private and the Hub token cannot read it.")
        listed = {
            path: file for path, file in repo.listing(commit).items() if re.fullmatch(r"(data/)?[^/]+\.parquet", path)
        }
        sizes = {path: file.size for path, file in listed.items()}
        files = _in_order(sizes, {path: listed_hash(file) for path, file in listed.items()}, source)
        return cls(name=named[2], bytes=sum(sizes.values()), fingerprint=commit, files=files, repo=repo.id)

    @property
    def chunks(self) -> int:
        return len(self.files)

    def offset(self, chunk: int) -> int:
        return self.files[chunk].start if chunk < self.chunks else self.bytes

    @property
    def release_ratio(self) -> float:
        return 0.04

    def memory_mb(self, chunk: int) -> int:
        return 2000  # its Parquet pages are huge

    def brings_mentioned(self, entity_field: str | None) -> bool:
        return entity_field == "labels"

    def downloads_for(self, chunk: int) -> range:
        return range(chunk, chunk + 1) if self.repo else range(0)

    def download(self, chunk: int, access: Access) -> None:
        from wikidata_parquet.storage.hub.repo import HubRepo, has_hash

        file, path = self.files[chunk], access.downloaded(chunk)
        repo, listed = HubRepo(str(self.repo)), str(file.hub_hash)
        if not repo.download(self.fingerprint, file.path, file.bytes, path, lambda: has_hash(path, listed)):
            raise UserError(f"{self.repo} serves {file.path} with another hash than it lists. Try again later.")

    def open_chunk(self, chunk: int, access: Access) -> AbstractContextManager[ChunkLines]:
        from wikidata_parquet.sources.mirror.lines import MirrorLines

        path = access.downloaded(chunk) if self.repo else real_path(self.location) / self.files[chunk].path
        return nullcontext(MirrorLines(path, access.settings.ignore_fields))

    def moved_to(self, found: S) -> S | None:
        """Files are compared by size, and also by hash if both are on the Hub."""
        if not isinstance(found, ParquetMirror) or found.chunks != self.chunks:
            return None
        for old, new in zip(self.files, found.files, strict=True):
            if old.bytes != new.bytes or (self.repo and found.repo and old.hub_hash != new.hub_hash):
                return None
        return found


def _in_order(sizes: Mapping[str, int], hashes: Mapping[str, str], source: str) -> list[MirrorFile]:
    """Sorts the files by the numbers in their names, which are not padded."""
    if not sum(sizes.values()):
        raise UserError(f"the source {source} holds no Parquet files. Give a dump file, or the mirror's folder.")
    files, start = [], 0
    for path in sorted(sizes, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path)):
        files.append(MirrorFile(path=path, start=start, bytes=sizes[path], hub_hash=hashes.get(path)))
        start += sizes[path]
    return files
