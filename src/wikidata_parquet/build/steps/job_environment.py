"""Sets up the process of a job. The libraries read these settings as they are imported."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def keep_freed_memory() -> None:
    """Lets the jobs that this process starts use their freed memory again, in place of fresh pages from the kernel.

    That saves 3% of a build, for 60 MB more in a job. glibc reads its settings as a process starts, and so only the
    parent can give them. Arrow's allocator is mimalloc.
    """
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))  # the most that glibc allows
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "5000")  # in milliseconds


@contextmanager
def imports() -> Iterator[None]:
    """Wraps a job's imports. Each job gets one thread, because Snakemake runs one job for each core."""
    os.environ.update(POLARS_MAX_THREADS="1", RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")
    sys.meta_path.insert(0, _NoPandas())
    gc.disable()
    yield
    gc.freeze()  # otherwise each collection walks through all that has been imported: 0.09 s in each job
    gc.enable()


class _NoPandas:
    """Where pandas is installed, Arrow imports it to make its first array. That adds 0.17 s to each job."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)
