"""Every single change to the file system is a point at which a run may end."""

import errno
import hashlib
import os
import shutil
import sys
from contextlib import contextmanager

import pytest

from support.builds import JobError, build, contents
from wikidata_parquet.errors import UserError

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.symlink", "shutil.copyfile")
listeners = []


def notice(event, arguments):
    if listeners and (event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        listener = listeners.pop()  # it is not to hear itself
        try:
            listener(event, str(arguments[0]))
        finally:
            listeners.append(listener)


sys.addaudithook(notice)


@contextmanager
def before_each_change(listener):
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.clear()


@pytest.fixture(scope="module")
def config(small):
    chunk_mb = 2 * small["chunk_mb"]
    return small | {
        "tables": "entities,claims_labels",
        "sets": "main",
        "languages": "mul",
        "chunk_mb": chunk_mb,
        "group_min_gb": 1e-9,
    }


@pytest.mark.parametrize("half", [0, 1])
def test_a_run_resumes_from_whatever_a_kill_can_leave(tmp_path, config, half):
    """A killed process leaves the files as they are, so a copy of the folder at each point stands for a kill there."""
    run, states = tmp_path / "run", {}

    def copy_state(event, path):
        files = [
            (str(one), one.stat().st_size) for one in sorted(run.rglob("*")) if one.is_file() and one.suffix != ".log"
        ]
        if (state := hashlib.sha256(repr(files).encode()).hexdigest()) not in states:
            states[state] = len(states) % 2 == half and shutil.copytree(run, tmp_path / state, symlinks=True)

    run.mkdir()
    with before_each_change(copy_state):
        release = build(run, **config)
    expected = contents(release)
    assert len(states) > 100
    for state in filter(None, states.values()):
        resumed = build(state, **config)
        assert contents(resumed) == expected
        assert sorted(path.name for path in resumed.parent.iterdir()) == ["latest", "small"]


def test_a_full_disk_at_any_write_is_named_and_loses_nothing(tmp_path, config):
    expected = contents(build(tmp_path / "undisturbed", **config))
    struck = set()

    def fill_disk(event, path):
        is_data = path.startswith(("work", "published")) and not any(word in path for word in ("logs", "failures"))
        if is_data and event in ("open", "shutil.copyfile") and (event, path) not in struck:
            struck.add((event, path))
            raise OSError(errno.ENOSPC, "No space left on device")

    failures = []
    with before_each_change(fill_disk):
        while not (tmp_path / "run/work/small/markers/promote.json").exists():
            try:
                release = build(tmp_path / "run", **config)
            except (JobError, UserError) as error:
                failures.append(str(error))
    assert len(failures) == len(struck) > 50
    assert all("the disk is full" in failure for failure in failures)
    assert contents(release) == expected
