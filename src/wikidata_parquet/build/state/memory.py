"""How much memory the jobs on this machine may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_USABLE_SHARE = 0.85
# By the name of a controller, which is empty in version 2 of control groups.
_LIMIT_FILES = {"": ("sys/fs/cgroup", "memory.max"), "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes")}


def usable_memory_mb(root: Path = Path("/")) -> int:
    """Returns the memory that all jobs here may declare together. Snakemake runs a job that declares more alone."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min([installed, *_control_group_limits(root)]) * _USABLE_SHARE / 1e6)


def _control_group_limits(root: Path) -> Iterator[int]:
    """Yields the limits that a container, systemd or a cluster has set on this process, or on a group above its own."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            folder, name = _LIMIT_FILES[controller]
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # a container hides the groups above it, and `max` is no limit
                    yield int((root / folder / group / name).read_text())
