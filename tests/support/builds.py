"""Two ways to run a build: the real `snakemake`, and the same scripts one after another in this process."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import chdir, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import pytest

from wikidata_parquet import cli
from wikidata_parquet.build.state.advice import explaining_damage
from wikidata_parquet.build.state.opening import open_build
from wikidata_parquet.build.state.run_start import start_run
from wikidata_parquet.build.state.schedule import Schedule
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps import job_environment
from wikidata_parquet.settings import Settings, parse_settings
from wikidata_parquet.sorting import (
    chunk_writer,
    concatenation,
    id_files,
    merging,
    runs,
    slices,
    spill,
    tasks,
)
from wikidata_parquet.sources.dumps import lines

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
FAULTS = {"PYTHONPATH": str(Path(__file__).parent / "faults")}
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="no real dumps beside this checkout")


def require_loopback(config):
    """The servers default to Wikimedia's, which no test may ask."""
    source, used = str(config.get("source")), []
    if source == "changes":
        used = ["api_url", "changes_url" if "changes_url" in config else "dumps_url"]
    elif re.fullmatch(r"latest|[\d-]{8,10}", source):
        used = ["dumps_url"]
    for key in used:
        host = urlsplit(str(config.get(key, getattr(Settings(), key)))).hostname
        assert host in (None, "127.0.0.1", "localhost"), f"`{key}` must be on loopback"


def snakemake_command(folder, *arguments, **config):
    require_loopback(config)
    settings = ["--config", *(f"{key}={value}" for key, value in config.items())] if config else []
    options = ["--snakefile", ROOT / "Snakefile", "--directory", folder, "--cores", "2"]
    return [sys.executable, "-m", "snakemake", *map(str, [*options, *arguments, *settings])]


def snakemake(folder, *arguments, fails=False, env=None, **config):
    """Returns all that it printed."""
    done = subprocess.run(
        snakemake_command(folder, *arguments, **config),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        timeout=500,
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def start_snakemake(folder, *arguments, env=None, **config):
    """As the leader of a process group of its own. What it prints goes to snakemake.log."""
    folder.mkdir(exist_ok=True)
    with (folder / "snakemake.log").open("w") as log:
        command = snakemake_command(folder, *arguments, **config)
        return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}), start_new_session=True)


class JobError(Exception):
    """With the message that the user would see."""


def build(folder, after=lambda job: None, cores=1, **config):
    """Run the unfinished jobs one by one, calling `after` with each that ends. Returns the folder of the release."""
    require_loopback(config)
    folder.mkdir(parents=True, exist_ok=True)
    settings = parse_settings({key: str(value) if isinstance(value, Path) else value for key, value in config.items()})
    with chdir(folder), mock.patch.object(job_environment, "imports", nullcontext):
        opened = open_build(settings, cores, folder)
        with explaining_damage(opened.release), start_run(opened):
            schedule = Schedule(opened, is_running=True)

            def make(marker):
                if not Path(marker).exists():
                    rule, *number = Path(marker).relative_to(opened.work.markers).with_suffix("").parts
                    job = Job(rule, *map(int, number))
                    for earlier in getattr(schedule, f"before_{rule}")(*map(int, number)):
                        make(earlier)
                    _run_script(opened, job)
                    after(job)

            while checkpoint := schedule.next_checkpoint():
                for marker in schedule.before_plan_parts():  # the groups that have been cut leave first
                    make(marker)
                make(opened.work.marker(*checkpoint))
            make(opened.work.marker("promote"))
    return folder / settings.destination / opened.release


def _run_script(opened, job):
    wildcards = dict.fromkeys(("chunk", "round", "group", "task", "wave"), str(job.number))
    params = SimpleNamespace(build=opened.encode())
    stand_in = SimpleNamespace(params=params, threads=1, wildcards=SimpleNamespace(**wildcards))
    try:
        runpy.run_path(str(ROOT / "scripts" / f"{job.rule}.py"), {"snakemake": stand_in})
    except SystemExit:
        raise JobError(json.loads(opened.work.failure(job).read_text())["message"]) from None


def shrink_buffers(monkeypatch, rng):
    """Makes runs, shared row groups and spilled windows occur in a small dump as they do in a real one."""
    for module, name, sizes in [
        (lines, "BATCH_BYTES", [30_000, 10**6]),
        (chunk_writer, "BUFFER_BYTES", [50_000, 10**6]),
        (slices, "SMALL_ROWS", [5, 50]),
        (merging, "FILE_ROW_GROUPS", [2, 256]),
        (merging, "SMALL_ROWS", [5, 50]),
        (merging, "BUFFER_BYTES", [2_000, 10**6]),
        (runs, "ROW_GROUP_BYTES", [2_000, 50_000]),
        (spill, "WINDOW_BYTES", [3_000, 100_000]),
        (spill, "_SAMPLE_EVERY", [3]),
        (tasks, "_TASK_SECONDS", [(0.005, 0.005), (2, 90)]),
        (id_files, "WINDOW", [20]),
        (id_files, "_SAMPLE_EVERY", [3]),
        (concatenation, "MOST_OPEN_FILES", [2, 64]),
        (runs, "SMALL_ROWS", [5, 5000]),
        (spill, "SMALL_ROWS", [5, 5000]),
    ]:
        monkeypatch.setattr(module, name, rng.choice(sizes))


def rows(release, repo, key="all"):
    parts = sorted((release / repo / key).glob("*.parquet"))
    return [row for part in parts for row in pq.ParquetFile(part).read().to_pylist()]


def manifest(release, repo="wikidata-entities"):
    return json.loads((release / repo / "manifest.json").read_text())


def contents(release):
    """All rows of a release, by repo and key."""
    keys = sorted(folder for folder in release.glob("*/*") if folder.is_dir())
    return {(key.parent.name, key.name): rows(release, key.parent.name, key.name) for key in keys}


class StoppedError(Exception):
    pass


def build_until(folder, job, **config):
    """Stop when this job has ended."""

    def stop(ended):
        if ended == job:
            raise StoppedError

    with pytest.raises(StoppedError):
        build(folder, stop, **config)


def follow_advice(message):
    """Run the `redo` command that a message gives. Returns what it is for."""
    words = shlex.split(re.search(r"`wikidata-parquet (redo .*?)`", message)[1])
    with chdir(ROOT):
        assert cli.main(words) == 0
    return " ".join(words[5:])
