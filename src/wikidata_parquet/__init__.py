"""Wikidata dumps as lossless, sorted, language-partitioned Parquet tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wikidata_parquet.copying.copy import copy
    from wikidata_parquet.copying.diff import diff, iter_diff
    from wikidata_parquet.errors import UnknownIdError, UserError
    from wikidata_parquet.reader.release import Release, open_release
    from wikidata_parquet.storage.managing import promote, prune, releases

__all__ = [
    "Release",
    "UnknownIdError",
    "UserError",
    "copy",
    "diff",
    "iter_diff",
    "open_release",
    "promote",
    "prune",
    "releases",
]

_MODULES = {
    "Release": "reader.release",
    "UnknownIdError": "errors",
    "UserError": "errors",
    "copy": "copying.copy",
    "diff": "copying.diff",
    "iter_diff": "copying.diff",
    "open_release": "reader.release",
    "promote": "storage.managing",
    "prune": "storage.managing",
    "releases": "storage.managing",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        """Import a name when it is first used. Every job imports this package, and most need no Polars or Arrow."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
