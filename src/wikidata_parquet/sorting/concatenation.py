"""Copies the row groups of Parquet files into one file, without decoding them, in bounded memory."""

import resource
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pq_glue

# pq-glue keeps all its inputs open, and holds each one of up to 16 MiB in memory until it is done.
_HELD_FILE_BYTES = 2**24
HELD_BYTES = 64_000_000
MOST_OPEN_FILES = 64


def files_at_once() -> int:
    """Returns how many inputs one thread may have open. A job has up to two threads, and a few other files."""
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MOST_OPEN_FILES if allowed < 0 else min(MOST_OPEN_FILES, max(2, allowed // 3 - 4))


def concatenate(paths: Sequence[Path], target: Path) -> int:
    """Returns the number of rows. Inputs that are too many for one call go through larger files beside the target."""
    batches = list(_batches(paths))
    if len(batches) == 1:
        return pq_glue.concat(paths, target)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        larger = [Path(folder, str(number)) for number in range(len(batches))]
        for batch, path in zip(batches, larger, strict=True):
            pq_glue.concat(batch, path)
        return concatenate(larger, target)


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    batch: list[Path] = []
    held, most_files = 0, files_at_once()
    for path in paths:
        if len(batch) == most_files or (held >= HELD_BYTES and len(batch) > 1):
            yield batch
            batch, held = [], 0
        batch.append(path)
        size = path.stat().st_size
        held += size if size <= _HELD_FILE_BYTES else 0
    yield batch
