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

import pyarrow.parquet as pq
import pytest

from wikidata_parquet import cli
from wikidata_parquet.build import lean
from wikidata_parquet.build.context import explaining_damage
from wikidata_parquet.build.opening import open_build
from wikidata_parquet.build.records import PartsPlan, Round
from wikidata_parquet.build.run_start import start_run
from wikidata_parquet.build.work import Job
from wikidata_parquet.settings import parse_settings

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
FAULTS = {"PYTHONPATH": str(Path(__file__).parent / "faults")}
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="no real dumps beside this checkout")


def snakemake_command(folder, *arguments, **config):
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
    """Run the unfinished jobs in order, calling `after` with each that ends. Returns the folder of the release."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = parse_settings({key: str(value) if isinstance(value, Path) else value for key, value in config.items()})
    with chdir(folder), mock.patch.object(lean, "imports", nullcontext):
        opened = open_build(settings, cores, folder)
        with explaining_damage(opened.release), start_run(opened):
            for job in _jobs(opened):
                if not Path(opened.work.marker(*job)).exists():
                    _run_script(opened, job)
                    after(job)
    return folder / settings.destination / opened.release


def _jobs(opened):
    yield Job("plan_chunks")
    last, number = opened.plan.opening, 0
    while last.grouped < opened.plan.chunks:
        for chunk in range(last.measured, last.awaited):
            yield from (Job("pull", pulled) for pulled in opened.plan.pulls_for(chunk))
            yield from (Job(rule, chunk) for rule in ("process", "partition"))
        yield Job("plan_group", number)
        last, number = opened.read(Job("plan_group", number), Round), number + 1
        if last.group:
            yield from (Job(rule, last.group.number) for rule in ("merge", "upload", "verify", "cleanup"))
    yield Job("plan_parts")
    for number, wave in enumerate(opened.read(Job("plan_parts"), PartsPlan).waves):
        yield Job("fetch", number)
        yield from (Job("sort", task) for task in wave.tasks)
        yield Job("publish", number)
    yield Job("promote")


def _run_script(opened, job):
    wildcards = dict.fromkeys(("chunk", "round", "group", "task", "wave"), str(job.number))
    params = SimpleNamespace(build=opened.encode())
    stand_in = SimpleNamespace(params=params, threads=1, wildcards=SimpleNamespace(**wildcards))
    try:
        runpy.run_path(str(ROOT / "scripts" / f"{job.rule}.py"), {"snakemake": stand_in})
    except SystemExit:
        raise JobError(json.loads(opened.work.failure(job).read_text())["message"]) from None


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
