"""Finds the local files that paths and globs name."""

import re
from collections.abc import Iterable
from glob import glob
from pathlib import Path

from wikidata_parquet.sources.source import find_path


def local_files(given: Iterable[str], launched_in: Path) -> list[Path]:
    """Returns each file once, as its full path. What matches nothing is returned as if it were a file's name."""
    by_target: dict[Path, Path] = {}
    for text in given:
        for path in _paths(text, launched_in):
            by_target.setdefault(path.resolve(), path)
    return list(by_target.values())


def is_unmatched_glob(path: Path) -> bool:
    return bool(re.search(r"[*?[]", str(path))) and not path.exists()


def _paths(text: str, launched_in: Path) -> list[Path]:
    """A file's own name may hold a star or a comma. Only if there is no such file are they a glob or a list."""
    path = find_path(text, launched_in)
    if path.exists():
        return [path]
    # Path.glob takes no absolute pattern, and would match hidden files.
    matches = (glob(str(Path(text).expanduser()), root_dir=root, recursive=True) for root in (Path(), launched_in))  # noqa: PTH207
    paths = [find_path(name, launched_in) for name in sorted(set().union(*matches))]
    if not paths and "," in text:
        pieces = filter(None, map(str.strip, text.split(",")))
        return [one for piece in pieces for one in _paths(piece, launched_in)] or [path]
    return [one for one in paths if not one.is_dir()] or [path]
