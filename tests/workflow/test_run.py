"""The real `snakemake`, from a dump to the rows of its release."""

import json
import os
import pty
import random
import re
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from itertools import pairwise

import pytest

from support.builds import (
    FAULTS,
    ROOT,
    SHARED,
    build,
    build_until,
    contents,
    follow_advice,
    needs_shared,
    rows,
    snakemake,
    snakemake_command,
    start_snakemake,
)
from support.check_release import assert_faithful
from support.dumps import item, random_entities, write_dump
from wikidata_parquet.build.state.work import Job

RULES = {"all"} | {script.stem for script in (ROOT / "scripts").glob("*.py")}


def test_the_sample_from_dry_run_to_report(tmp_path):
    folder = tmp_path / "it's a café"
    preview = snakemake(folder, "--dry-run")
    assert re.search(r"(?m)^process +\d", preview)
    assert "6 of 6 chunks are still to convert" in preview.splitlines()[-7]
    assert [path.name for path in folder.iterdir()] == [".snakemake"]

    log = snakemake(folder, "--max-jobs-per-timespan", "1/1h")  # the workflow turns the rate limiter off
    release = folder / "published/sample"
    assert f"in {release}" in log
    assert_faithful(folder / "work/sample/sample.json.bz2", release)
    assert len(list(folder.glob("work/sample/markers/cleanup/*"))) >= 3
    assert "made up" in (release / "wikidata-claims/README.md").read_text()
    kinds = {row["value_type"] for repo in ("claims", "scholar-claims") for row in rows(release, f"wikidata-{repo}")}
    assert len(kinds) == 8  # six types, unparsed, and none
    assert not [path for path in folder.glob("[wp]*/**/") if not any(path.iterdir())]

    snakemake(folder, "--report", report := tmp_path / "report.zip")
    pages = {name.rpartition("/")[2]: zipfile.ZipFile(report).read(name) for name in zipfile.ZipFile(report).namelist()}
    assert b"<td>wikidata-scholar-claims</td>" in pages["tables.html"]
    front = re.search(r"workflow_desc = (.*)", pages["report.html"].decode())[1]
    assert "Published sample: 340 entities" in front
    assert b'metadata = {"Details' in pages["report.html"]  # without any, the report opens on the graph
    assert b"340 lines were read" in pages["quarantine.html"]
    assert pages["groups.html"].count(b"<rect") >= 3
    assert b"<td>process</td>" in pages["jobs.html"]
    assert set(re.findall(r'label = "(\w+)"', snakemake(folder, "--rulegraph"))) == RULES - {"pull"}

    shutil.rmtree(folder / ".snakemake")
    moved = folder.rename(tmp_path / "moved")
    for marker in moved.glob("work/sample/markers/process/*"):
        os.utime(marker)
    for arguments in (["--dry-run"], ["--cores", "7"]):
        assert re.search(f"(?s)Nothing to be done.*Published sample.*{moved}", snakemake(moved, *arguments))
    shutil.rmtree(moved / "published")
    assert follow_advice(snakemake(moved)) == "build"


def test_the_snakefile_and_light_jobs_import_neither_arrow_nor_an_http_client():
    imports = re.findall(r"(?m)^from wikidata_parquet.*", (ROOT / "rules/common.smk").read_text())
    imports += [f"import wikidata_parquet.build.steps.{step}" for step in ("pull", "partition", "plan_group")]
    code = "\n".join([*imports, "import sys; print(*sys.modules)"])
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyarrow", "polars", "numpy", "httpx2", "huggingface_hub"}.intersection(loaded)


@needs_shared
@pytest.mark.parametrize(
    ("name", "every"),
    [
        ("entities.json.bz2", 10),
        ("dump-2021-head.json.gz", 1),
        ("dump-2015-head.json.bz2", 1),
        ("dump-2014-head.json.gz", 1),
        ("api-entities.ndjson.gz", 1),
    ],
)
def test_real_dumps(real_release, name, every):
    assert_faithful(SHARED / name, real_release(name), every)


def test_mistakes_are_told_without_a_traceback(tmp_path):
    refusal = snakemake(tmp_path, fails=True, langauges="en")
    assert "Did you mean languages?" in refusal
    entities = [item(f"Q{number}") for number in range(1, 4000)]
    entities[130]["colour"] = "red"
    dump = write_dump(tmp_path / "my {dump}; $(x).json", entities)
    failure = snakemake(tmp_path, fails=True, source=dump, chunk_mb=0.01)
    told = failure.partition("is not published")[2]
    assert re.search(r"chunk 0001: Q131 has a field the schema lacks: colour\..*\n  log: .*/process/0001.log", told)
    assert len(list(tmp_path.glob("work/*/markers/process/*"))) < 8
    assert "Traceback" not in refusal + failure


def test_a_slow_store_holds_processing_back_but_does_not_stop_it(tmp_path):
    dump = write_dump(tmp_path / "dump.json", [item(f"Q{number}") for number in range(1000, 2200)])
    sizes = {"chunk_mb": dump.stat().st_size / 23.9e6, "group_max_gb": 1.5e-6, "tables": "labels"}
    slow = FAULTS | {"COPY_SECONDS": "1.5"}
    with start_snakemake(tmp_path, env=slow, source=dump, **sizes) as run:
        most = 0
        while run.poll() is None:
            with suppress(FileNotFoundError):
                most = max(most, len(list(tmp_path.glob("work/dump/p*ed/*"))))
            time.sleep(0.05)
    assert len(rows(tmp_path / "published/dump", "wikidata-labels", "en")) == 1200

    def spans(rule):
        usages = (json.loads(path.read_text()) for path in tmp_path.glob(f"work/dump/markers/{rule}/*"))
        return sorted((usage["started"], usage["started"] + usage["wall_seconds"]) for usage in usages)

    uploads = spans("upload")
    assert len(uploads) >= 6
    assert most <= 3 * 24 / len(uploads) + 2 * 2 < 24
    assert any(start < stop and begin < end for start, end in spans("process") for begin, stop in uploads)
    assert all(earlier[1] < later[0] for earlier, later in pairwise(uploads))


def test_a_remote_dump_is_built_while_it_comes_and_is_never_whole_on_disk(tmp_path, server):
    rng = random.Random(0)
    entities = [entity | {"title": rng.randbytes(30_000).hex()} for entity in random_entities(rng, 150)]
    dump = write_dump(tmp_path / "wikidata-20260928-all.json.gz", entities, unit_bytes=900_000)
    server.add("20260928", dump.name, dump.read_bytes())
    config = {"source": "latest", "dumps_url": server.url, "chunk_mb": dump.stat().st_size / 13.9e6}
    assert "14 of those to download" in snakemake(tmp_path / "run", "--dry-run", **config)
    assert not (tmp_path / "run/work").exists()

    server.bytes_served, server.bytes_per_second, most = 0, 400_000, 0
    with start_snakemake(tmp_path / "run", **config) as run:
        while not (server.connections and list(tmp_path.glob("run/work/*/markers/process/*"))):
            assert run.poll() is None
            most = max(most, len(list(tmp_path.glob("run/work/*/pulled/*"))))
            time.sleep(0.02)
        os.killpg(run.pid, 9)
    assert server.bytes_served < dump.stat().st_size
    requests = server.requests
    assert "Still to do for release 20260928" in snakemake(tmp_path / "run", "--dry-run", "--nolock", **config)
    assert server.requests == requests

    with start_snakemake(tmp_path / "run", **config) as run:
        while run.poll() is None:
            with suppress(FileNotFoundError):
                most = max(most, len(list(tmp_path.glob("run/work/*/pulled/*"))))
            time.sleep(0.02)
    assert_faithful(dump, tmp_path / "run/published/20260928")
    assert most <= 9
    assert 2 <= server.most_connections <= 3
    assert server.bytes_served <= 1.1 * dump.stat().st_size


def test_a_group_that_is_lost_during_finalise_is_made_again(tmp_path, small):
    config = small | {"tables": "claims,labels", "group_min_gb": 3e-5}  # so that each is a wave
    build_until(tmp_path / "run", Job("publish", 0), **config)
    next(tmp_path.glob("run/published/.build-small/wikidata-labels/_groups/chunks-0000-*")).unlink()
    assert follow_advice(snakemake(tmp_path / "run", fails=True, **config)) == "group 0"
    snakemake(tmp_path / "run", **config)
    assert contents(tmp_path / "run/published/small") == contents(build(tmp_path / "undisturbed", **config))


def on_a_terminal(command):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        command, stdout=terminal, stderr=terminal, env=os.environ | FAULTS | {"COLUMNS": "120", "COPY_SECONDS": "0.1"}
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
    return shown


def test_a_terminal_gets_a_summary_or_a_bar_in_place_of_the_jobs(tmp_path):
    shown = on_a_terminal(snakemake_command(tmp_path, "--dry-run", tables="labels"))
    assert b"6 of 6 chunks are still to convert" in shown
    assert b"jobid" not in shown
    shown = on_a_terminal(snakemake_command(tmp_path, tables="labels"))
    assert re.search(rb"\d+% \|#+[\d ]+\| .* of .*/s \| ETA \d+:\d\d", shown)
    assert b"Finished jobid" not in shown
    assert b"Published sample" in shown


def test_a_relative_source_is_found_where_the_command_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(write_dump(tmp_path / "dump.json", [item("Q1")]).parent)
    assert "Still to do for release dump" in snakemake(tmp_path / "run", "--dry-run", source="dump.json")
