"""Sets up the process of a job. The libraries read these settings as they are imported."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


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
