"""A run takes over nothing that is not its own, and shows no secret."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from support.builds import FAULTS, build, build_until, contents, snakemake, start_snakemake
from support.dumps import item, write_dump
from wikidata_parquet import cli
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError

USER_FILES = ["dump.json", "papers/thesis.pdf", "processed/2026.csv", "report/notes.html", "quarantine/mended.ndjson"]


WITH_COMMANDS = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}


def status(folder):
    command = ["wikidata-parquet", "status", "--json", "--directory", folder]
    return json.loads(subprocess.check_output(command, env=os.environ | WITH_COMMANDS))


def put_user_files(folder):
    for name in USER_FILES:
        write_dump(folder / name, [item("Q1")])


def test_a_work_folder_with_other_files_is_refused_and_left_alone(tmp_path):
    put_user_files(work := tmp_path / "work/dump")
    before = sorted(work.rglob("*"))
    with pytest.raises(UserError, match="holds files that no build has made"):
        build(tmp_path, source=work / "dump.json")
    assert cli.main(["redo", "build", "--directory", str(tmp_path)]) == 1
    assert sorted(work.rglob("*")) == before
    assert contents(build(tmp_path, source=work / "dump.json", release="other"))


def test_files_that_are_put_into_a_work_folder_later_outlast_the_build_and_redo(tmp_path, small, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build_until(tmp_path, Job("process", 0), **small)
    put_user_files(work := tmp_path / "work/small")
    assert cli.main(["redo", "build"]) == 0
    left = {str(path.relative_to(work)) for path in work.rglob("*") if path.is_file()}
    assert left == {*USER_FILES, "build-id", "jobs.lock"}
    build(tmp_path, **small)
    assert all((work / name).exists() for name in USER_FILES)


def test_a_second_run_is_refused_while_the_first_lives_and_not_after_it_is_killed(tmp_path, small):
    config = small | {"tables": "labels", "group_min_gb": 1e-9}
    with start_snakemake(tmp_path, env=FAULTS | {"COPY_SECONDS": "500"}, **config) as first:
        while not (tmp_path / "work/small/markers/merge").exists():
            assert first.poll() is None
            time.sleep(0.1)
        refusal = snakemake(tmp_path, fails=True, **config)
        assert status(tmp_path)["activity"] == "running"
        os.killpg(first.pid, signal.SIGKILL)
    assert "another run is at work" in refusal
    stopped = status(tmp_path)
    assert (stopped["activity"], stopped["eta_seconds"]) == ("stopped", None)
    resumed = subprocess.run(
        stopped["resume"], shell=True, env=os.environ | WITH_COMMANDS, capture_output=True, text=True
    )
    assert "Published small" in resumed.stderr


def test_a_secret_in_a_url_reaches_the_server_and_nothing_else(tmp_path, server, small):
    url = server.add("dumps", small["source"].name, small["source"].read_bytes())
    config = {"source": url.replace("//", "//me:pa55word@") + "?token=t0ken", "tables": "entities"}
    shown = snakemake(tmp_path, "--dry-run", **config) + snakemake(tmp_path, "--skip-script-cleanup", **config)
    shown += snakemake(tmp_path, "--report", tmp_path / "report.zip", **config)
    zipfile.ZipFile(tmp_path / "report.zip").extractall(tmp_path / "report")
    assert server.credentials == {("Basic " + base64.b64encode(b"me:pa55word").decode(), "token=t0ken")}
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()) + shown.encode()
    assert url.encode() in written
    assert b"pa55word" not in written
    assert b"t0ken" not in written


def test_a_mistake_gets_its_message_alone_also_in_a_dry_run(tmp_path):
    (tmp_path / "dump.json").write_text("<html>")
    for config, message in [
        ({"language": "en"}, "Did you mean languages?"),
        ({"source": "dump.json"}, "is XML or HTML"),
        ({"source": "http://me:pa/55word@127.0.0.1/dump.json"}, "as %2F"),
    ]:
        shown = snakemake(tmp_path, "--dry-run", fails=True, **config)
        assert message in shown.splitlines()[-1]
        assert 'File "' not in shown
        assert "55word" not in shown
    assert not (tmp_path / "work").exists()
