"""Sorted ordinals on disk, alone or as the field `id` of records. A real dump's do not fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikidata_parquet import files
from wikidata_parquet.files import FileDigest

WINDOW = 1_000_000
_PLAIN = np.dtype("<i8")
_SAMPLE_EVERY = 1024


def write_ids(folder: Path, name: str, windows: Iterable[NDArray[Any]]) -> FileDigest:
    with (folder / name).open("wb") as file:
        for window in windows:
            file.write(np.ascontiguousarray(window).data)
    return files.digest(folder, name)


def map_ids(path: Path, layout: np.dtype[Any] = _PLAIN) -> NDArray[Any]:
    return np.asarray(np.memmap(path, layout, "r")) if path.stat().st_size else np.empty(0, layout)


def merged_ids(paths: Sequence[Path], layout: np.dtype[Any] = _PLAIN) -> Iterator[NDArray[Any]]:
    """Yields the content of all the files in order, a window at a time. Equal ordinals share a window."""
    if not paths:
        return
    samples = np.sort(np.concatenate([_ids(map_ids(path, layout))[::_SAMPLE_EVERY].copy() for path in paths]))
    step = max(1, WINDOW // _SAMPLE_EVERY)
    for bounds in pairwise([0, *samples[step::step], 2**63 - 1]):
        mapped = (map_ids(path, layout) for path in paths)
        yield in_id_order([whole[slice(*_ids(whole).searchsorted(bounds))].copy() for whole in mapped])


def in_id_order(pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    joined = np.concatenate(pieces)
    return joined.take(joined["id"].argsort(kind="stable")) if joined.dtype.names else np.sort(joined)


def _ids(content: NDArray[Any]) -> NDArray[np.int64]:
    return content["id"] if content.dtype.names else content


def distinct(ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """Returns sorted ordinals without their repeats."""
    first: NDArray[np.int64] = ids[np.append(ids[:1] > 0, ids[1:] != ids[:-1])]
    return first


class IdCollector:
    """Collects distinct ordinals. Repeats are removed each time the number held has doubled, so time stays linear."""

    def __init__(self) -> None:
        self._pieces = [np.empty(0, np.int64)]
        self._added = 0

    def add(self, ids: NDArray[np.int64]) -> None:
        self._pieces.append(ids)
        self._added += len(ids)
        if self._added > max(WINDOW, len(self._pieces[0])):
            self.in_order()

    def in_order(self) -> NDArray[np.int64]:
        joined = np.concatenate(self._pieces)
        self._pieces.clear()
        joined.sort()
        self._pieces, self._added = [distinct(joined)], 0
        return self._pieces[0]


def contains(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Returns, for each of `wanted`, whether the sorted `ids` have it."""
    if not len(ids):
        return np.zeros(len(wanted), bool)
    found: NDArray[np.bool_] = ids[ids.searchsorted(wanted).clip(max=len(ids) - 1)] == wanted
    return found
