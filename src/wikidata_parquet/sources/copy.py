"""The Parquet copy of Wikidata, on the Hub or in a folder, as a build pins it. Each of its files is a chunk."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from wikidata_parquet.errors import UserError


class CopyFile(Struct, frozen=True, array_like=True):
    path: str
    start: int  # the bytes of the files before it
    bytes: int
    listed: str | None  # its hash on the Hub


class Copy(Struct, frozen=True, tag="copy"):
    name: str
    bytes: int
    fingerprint: str  # on the Hub, the commit
    repo: str | None
    files: list[CopyFile]


def pin_folder(folder: Path) -> Copy:
    inner = folder / "data" if (folder / "data").is_dir() else folder
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in inner.glob("[!.]*.parquet")}
    files = _in_order(sizes, {}, str(folder))
    fingerprint = hashlib.sha256(repr([(file.path, file.bytes) for file in files]).encode()).hexdigest()
    return Copy(folder.resolve().name, sum(sizes.values()), fingerprint, None, files)


def pin_repo(source: str) -> Copy:
    from wikidata_parquet.network import FEW_TRIES  # the Hub's client is slow to import, and only needed here
    from wikidata_parquet.storage.hub_repo import HubRepo, listed_hash

    if not (named := re.fullmatch(r"hf://(?:datasets/)?([\w.-]+/([\w.-]+))(?:@([^/]+))?/?", source)):
        raise UserError(f"`source` cannot be {source!r}. A Parquet copy on the Hub is hf://datasets/OWNER/NAME.")
    repo = HubRepo(named[1], FEW_TRIES)
    if (commit := repo.head(named[3] or "main")) is None:
        raise UserError(f"the source {source} does not exist, or is private and the Hub token cannot read it.")
    listed = {
        path: file for path, file in repo.listing(commit).items() if re.fullmatch(r"(data/)?[^/]+\.parquet", path)
    }
    sizes = {path: file.size for path, file in listed.items()}
    files = _in_order(sizes, {path: listed_hash(file) for path, file in listed.items()}, source)
    return Copy(named[2], sum(sizes.values()), commit, repo.id, files)


def _in_order(sizes: Mapping[str, int], hashes: Mapping[str, str], source: str) -> list[CopyFile]:
    """The numbers in the names are not padded."""
    if not sum(sizes.values()):
        raise UserError(f"the source {source} holds no Parquet files. Give a dump file, or a folder of the copy's.")
    files, start = [], 0
    for path in sorted(sizes, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path)):
        files.append(CopyFile(path, start, sizes[path], hashes.get(path)))
        start += sizes[path]
    return files
