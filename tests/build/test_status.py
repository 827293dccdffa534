import json
import logging
import shutil
import time
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import pytest

from support.builds import JobError, build, build_until
from support.dumps import item, write_dump
from wikidata_parquet import cli
from wikidata_parquet.build.state.opening import reopen
from wikidata_parquet.build.state.records import Usage
from wikidata_parquet.build.state.work import Job, Work
from wikidata_parquet.build.watch import progress
from wikidata_parquet.build.watch.report import report
from wikidata_parquet.build.watch.status import busy_seconds
from wikidata_parquet.build.watch.summary import preview
from wikidata_parquet.settings import Settings


@pytest.fixture
def status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def ask(*arguments):
        capsys.readouterr()
        assert cli.main(["status", *arguments]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if arguments else out

    return ask


def test_status_follows_chunks_and_groups_to_the_end(tmp_path, small, status):
    seen = {}
    build(tmp_path, lambda job: seen.update({job: status("--json")}), **small | {"group_min_gb": 1e-9})
    reached = {job: {step: n for step, n in one["chunks"].items() if n} for job, one in seen.items()}
    assert reached[Job("plan_chunks")] == {"INIT": 4}
    assert reached[Job("process", 1)] == {"INIT": 2, "PROCESS": 1, "PARTITION": 1}
    assert reached[Job("upload", 0)] == {"INIT": 2, "PARTITION": 1, "PUSH": 1}
    assert reached[Job("verify", 1)] == {"INIT": 2, "POST_CHECK": 1, "COMPLETE": 1}
    stages = [
        seen[Job(rule, 0)]["groups"][0]["stage"] for rule in ("plan_group", "merge", "upload", "verify", "cleanup")
    ]
    assert stages == ["closed", "merged", "pushed", "verified", "done"]
    fractions = [one["fraction"] for one in seen.values()]
    assert fractions == sorted(fractions)
    assert seen[Job("sort", 0)]["state"] == "finalise"
    assert seen[Job("sort", 0)]["eta_seconds"] > 0
    assert f"100%, published in {tmp_path}/published/small" in status()
    assert [one["activity"] for one in seen.values()] == ["running"] * (len(seen) - 1) + ["published"]
    shutil.rmtree(tmp_path / "published")
    assert status("--json")["activity"] == "gone"
    assert "gone: it was published in" in status()


def test_the_command_names_its_version_and_settings(capsys):
    for arguments in (["--version"], ["run", "--cores", "1", "--help"]):
        with pytest.raises(SystemExit, match="0"):
            cli.main(arguments)
    shown = capsys.readouterr().out
    assert shown.startswith(f"wikidata-parquet {version('wikidata-parquet')}\n")
    assert all(f"\n  {key}" in shown for key in Settings.__struct_fields__)


def test_status_shows_a_failed_job_with_its_log_until_it_is_mended(tmp_path, status):
    config = {"source": write_dump(tmp_path / "dump.json", [item("Q1"), item("Q2", **{"<b>": 1})])}
    with pytest.raises(JobError):
        build(tmp_path, **config)
    (failure,) = status("--json")["failures"]
    assert "Q2 has a field" in Path(failure["log"]).read_text()
    assert "chunk 0000: Q2 has a field" in status()
    build(tmp_path, bad_entities="quarantine", **config)
    assert not status("--json")["failures"]
    report(reopen(Work(Path("work/dump"))))
    assert "Q2 has a field the schema lacks: &lt;b&gt;" in Path("work/dump/report/quarantine.html").read_text()


def test_status_without_a_build_says_so(tmp_path, capsys):
    assert cli.main(["status", "--directory", str(tmp_path)]) == 1
    assert "no build has been begun" in capsys.readouterr().err


def test_time_between_runs_does_not_count():
    assert busy_seconds(Usage(start, wall, 0, 0) for start, wall in [(0, 10), (2, 3), (8, 4), (1000, 5)]) == 17


def test_the_preview_and_the_log_lines_tell_the_remainder(tmp_path, small, monkeypatch, caplog):
    build_until(tmp_path, Job("upload", 0), **small | {"group_min_gb": 1e-9})
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    caplog.set_level(logging.INFO)
    with chdir(tmp_path):
        opened = reopen(Work(Path("work/small")))
        text = preview(opened)
        (shown := progress.Progress(opened, logging.getLogger("run"))).start()
        while not caplog.messages:
            time.sleep(0.01)
        shown.stop()
    assert "2 of 4 chunks are still to convert" in text
    assert "1 under way" in text
    assert "from 2 measured chunks" in text
    assert caplog.messages[0].startswith("Progress: 38% | ")
    assert caplog.messages[0].endswith("groups: 1 pushed")
