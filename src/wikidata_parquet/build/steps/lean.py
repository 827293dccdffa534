"""Setting up the process of a job that works with arrays. The libraries read most of this as they are imported."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.abc import MetaPathFinder
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@contextmanager
def imports() -> Iterator[None]:
    os.environ.update(POLARS_MAX_THREADS="1", RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")
    _keep_freed_memory()
    sys.meta_path.insert(0, _NoPandas())
    gc.disable()
    yield
    gc.freeze()  # or each collection, and there are several at exit, walks through all that has been imported
    gc.enable()


def _keep_freed_memory() -> None:
    """Each batch needs as much as the last. Handing that back and faulting it in again took 5% of the time."""
    os.environ["MIMALLOC_PURGE_DELAY"] = "-1"
    with suppress(AttributeError):  # not glibc
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_MAX, 0)


class _NoPandas(MetaPathFinder):
    """Where pandas is installed, Arrow imports it to make its first array. That takes longer than many a job."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)
