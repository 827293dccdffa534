"""Lists of ids on disk, as sorted ordinals. A real dump's do not fit in memory, so they are merged in windows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.ids import Ordinals

WINDOW = 8_000_000
_LAYOUT = np.dtype("<i8")
_SAMPLE_EVERY = 4096


def write_ids(folder: Path, name: str, windows: Iterable[Ordinals]) -> FileDigest:
    with (folder / name).open("wb") as file:
        for window in windows:
            file.write(window.astype(_LAYOUT, copy=False).data)
    return files.digest(folder, name)


def map_ids(path: Path) -> Ordinals:
    return np.asarray(np.memmap(path, _LAYOUT, "r")) if path.stat().st_size else np.empty(0, _LAYOUT)


def merged_ids(paths: Sequence[Path]) -> Iterator[Ordinals]:
    """Yields the ordinals of all the files in order, a window at a time. Equal ordinals share a window."""
    if not paths:
        return
    samples = np.sort(np.concatenate([map_ids(path)[::_SAMPLE_EVERY].copy() for path in paths]))
    step = max(1, WINDOW // _SAMPLE_EVERY)
    for bounds in pairwise([0, *samples[step::step], 2**63 - 1]):
        pieces = [ids[slice(*ids.searchsorted(bounds))].copy() for ids in map(map_ids, paths)]
        yield np.sort(np.concatenate(pieces))


def distinct(ids: Ordinals) -> Ordinals:
    """Returns sorted ordinals without their repeats."""
    first: Ordinals = ids[np.diff(ids, prepend=0) > 0]
    return first


def contains(ids: Ordinals, wanted: Ordinals) -> NDArray[np.bool_]:
    """Returns, for each of `wanted`, whether the sorted `ids` have it."""
    if not len(ids):
        return np.zeros(len(wanted), bool)
    found: NDArray[np.bool_] = ids[ids.searchsorted(wanted).clip(max=len(ids) - 1)] == wanted
    return found
