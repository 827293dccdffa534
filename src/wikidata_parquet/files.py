"""Writes files so that a crash leaves either the old or the new content, and checks them by size and hash."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.threads import THREADS, map_in_shares

T = TypeVar("T")
S = TypeVar("S", bound="FileDigest")


class FileDigest(Struct, frozen=True):
    """The path of a file within some folder or repo, with the size and hash of its content."""

    path: str
    bytes: int
    sha256: str

    def plain(self) -> "FileDigest":
        """Return a copy without the fields that a subclass adds."""
        return FileDigest(self.path, self.bytes, self.sha256)

    def matches(self, file: Path) -> bool:
        try:
            return _size_and_hash(file) == (self.bytes, self.sha256)
        except FileNotFoundError:
            return False


def digest(folder: Path, path: str) -> FileDigest:
    return FileDigest(path, *_size_and_hash(folder / path))


def _size_and_hash(file: Path) -> tuple[int, str]:
    with file.open("rb", buffering=0) as content:
        sha256 = hashlib.sha256()
        while data := content.read(1 << 16):  # hashlib.file_digest would first clear 256 kB, for each tiny file
            sha256.update(data)
        return content.tell(), sha256.hexdigest()


def corrupt(local: Mapping[S, Path]) -> list[S]:
    """Return the digests whose file is missing, or has another content."""
    matching = map_in_shares(lambda file: file.matches(local[file]), list(local), THREADS)
    return [file for file, matches in zip(local, matching, strict=True) if not matches]


def require_intact(local: Mapping[S, Path], scope: str = "") -> None:
    """Raise DamageError if a file is corrupt. `scope` names the work that must then be done again."""
    if lost := corrupt(local):
        raise DamageError.of(local[lost[0]], scope)


def sync(*paths: Path | str) -> None:
    """Flush files to the disk. This is fastest for many files at once, after all have been written."""
    list(map_in_shares(_sync, paths, THREADS))


def _sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def rename(old: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    old.replace(new)
    sync(new.parent)


def temporary_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")


def write_bytes(path: Path, content: bytes) -> None:
    temporary = temporary_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary.write_bytes(content)
    sync(temporary)
    rename(temporary, path)


def write_json(path: Path, record: object) -> None:
    write_bytes(path, msgspec.json.encode(record))


class _Checksummed(Struct):
    crc32: int
    record: msgspec.Raw


def write_record(path: Path, record: object) -> None:
    """Write JSON with its own checksum, for a file whose hash is stored nowhere else."""
    content = msgspec.json.encode(record)
    write_json(path, _Checksummed(zlib.crc32(content), msgspec.Raw(content)))


def read_record(path: Path, kind: type[T], scope: str = "") -> T:
    checked = read_json(path, _Checksummed, scope)
    if zlib.crc32(checked.record) != checked.crc32:
        raise DamageError.of(path, scope)
    return msgspec.json.decode(checked.record, type=kind)


def read_json(path: Path, kind: type[T], scope: str = "") -> T:
    """Read a work file. `scope` names the work that must be done again if the file is lost."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamageError.of(path, scope) from error


@contextmanager
def fresh_folder(folder: Path) -> Iterator[Path]:
    """Provide an empty folder to fill. It replaces `folder` if the block ends without an error."""
    temporary = temporary_name(folder)
    remove(temporary)
    temporary.mkdir(parents=True)
    try:
        yield temporary
        sync(*(f"{parent}/{name}" for parent, _, names in os.walk(temporary) for name in names), temporary)
    except BaseException:
        remove(temporary)
        raise
    remove(folder)
    rename(temporary, folder)


def remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def unlink_within(root: Path, path: Path) -> None:
    """Delete a file below `root`. If a folder on the way to it is a link, delete that link instead."""
    links = (root / step for step in reversed(path.parents[:-1]) if (root / step).is_symlink())
    next(links, root / path).unlink(missing_ok=True)


def remove_matching(root: Path, patterns: Sequence[str]) -> None:
    """Remove the files and folders that match some globs, and then the folders that they have left empty."""
    for pattern in patterns:
        for path in list(root.glob(pattern)):
            if path.is_dir() and not path.is_symlink():
                remove(path)
            else:
                path.unlink(missing_ok=True)
    for top in {pattern.partition("/")[0] for pattern in patterns}:
        remove_empty_folders(root / top)


def remove_empty_folders(top: Path) -> None:
    for folder in (folder for folder, _, names in os.walk(top, topdown=False) if not names):
        with suppress(OSError):
            Path(folder).rmdir()


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.absolute().parents) if folder.exists())


def same_disk(one: Path, other: Path) -> bool:
    return nearest_existing(one).stat().st_dev == nearest_existing(other).stat().st_dev


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def require_free(folder: Path, needed: float, work: str = "build") -> None:
    if needed > (free := free_bytes(folder)):
        raise UserError(
            f"the rest of this {work} needs about {needed / 1e9:,.1f} GB on the disk of {folder.absolute()}, which has "
            f"{free / 1e9:,.1f} GB free. Free some space or choose fewer tables. Work that is done is kept."
        )


def sizes_within(folder: Path) -> dict[str, int]:
    """Returns the size of every file in a folder, at any depth, by its relative path."""
    root, sizes = str(folder), {}
    for parent, _, names in os.walk(root, followlinks=True):
        for path in (f"{parent}/{name}" for name in names):
            with suppress(FileNotFoundError):  # A link may lead nowhere.
                sizes[path[len(root) + 1 :]] = os.path.getsize(path)  # noqa: PTH202, as a Path costs five times that
    return sizes
