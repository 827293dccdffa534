"""What may change between two runs of one build, and what may not."""

import os
import random
import shutil
from types import SimpleNamespace

import pytest

from support.builds import JobError, build, build_until, follow_advice, manifest, snakemake
from support.check_release import assert_faithful
from support.dumps import item, random_entities, write_dump
from support.wikimedia import make_days, serve
from wikidata_parquet import files
from wikidata_parquet.build.state.opening import open_build
from wikidata_parquet.build.state.records import WORK_FORMAT
from wikidata_parquet.build.state.redo import redo
from wikidata_parquet.build.state.work import WORK, Job, Work
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings


@pytest.mark.parametrize(
    "change",
    [
        {"languages": "en"},
        {"sites": "enwiki"},
        {"sets": "main"},
        {"tables": "claims"},
        {"name": "x"},
        {"destination": "x"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_setting_that_changes_the_data_is_refused_by_name(tmp_path, small, change):
    build_until(tmp_path, Job("process", 0), **small)
    with pytest.raises(UserError, match=f"`{next(iter(change))}` was .* and is now") as refusal:
        build(tmp_path, **small, **change)
    assert follow_advice(str(refusal.value)) == "build"
    build_until(tmp_path, Job("plan_chunks"), **small, **change)


def test_other_settings_may_change_and_the_folder_may_move(tmp_path, small):
    build_until(tmp_path / "here", Job("merge", 0), **small)
    (tmp_path / "here").rename(tmp_path / "there")
    moved = shutil.copy(small["source"], tmp_path)
    changes = {"chunk_mb": 9, "part_mb": 0.01, "group_min_gb": 1, "bad_entities": "quarantine", "ignore_fields": "x"}
    ended = []
    assert_faithful(small["source"], build(tmp_path / "there", ended.append, cores=7, source=moved, **changes))
    assert Job("process", 0) not in ended
    ignored = manifest(tmp_path / "there/published/small")["settings"]["ignore_fields"]
    assert ignored == ["redirects", "sitelinks.*.url", "x"]


def test_a_changed_source_is_refused_however_small_the_change(tmp_path):
    dump = write_dump(tmp_path / "dump.json", [item(f"Q{n}", title="x" * 100_000) for n in range(1, 200)])
    config = {"source": dump, "chunk_mb": 5, "tables": "labels"}
    build_until(tmp_path, Job("process", 0), **config)
    os.utime(dump)
    build_until(tmp_path, Job("partition", 0), **config)
    with dump.open("r+b") as file:
        file.seek(250_000)  # between two probes
        file.write(b"y")
    with pytest.raises(UserError, match=r"`source` \(.*dump.json\) is not what it was"):
        build(tmp_path, **config)


def test_a_source_that_is_replaced_during_a_run_stops_it(tmp_path):
    dump = write_dump(tmp_path / "dump.json", [item("Q1"), item("Q2")])
    with pytest.raises(JobError, match="has changed since this build began"):
        build(tmp_path, lambda job: write_dump(dump, [item("Q3"), item("Q4")]), source=dump)


def test_the_source_may_go_once_it_has_been_read(tmp_path):
    dump = write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 5))
    build_until(tmp_path, Job("plan_parts"), source=dump)
    assert_faithful(dump.rename(tmp_path / "away.json"), build(tmp_path, source=dump))


def test_a_relative_source_is_found_from_either_folder_unless_that_is_ambiguous(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "shell"))
    dump = write_dump(tmp_path / "shell/dump.json", [item("Q1")])
    monkeypatch.chdir(tmp_path)
    for typed in ("dump.json", "shell/dump.json", "~/dump.json"):
        assert open_build(Settings(source=typed), 1, dump.parent).plan.inputs[0].path == dump
    shutil.copy(dump, tmp_path)
    with pytest.raises(UserError, match="Give its full path"):
        open_build(Settings(source="dump.json"), 1, dump.parent)
    with pytest.raises(UserError, match="gone.json cannot be read: No such file"):
        open_build(Settings(source="gone.json"), 1, dump.parent)


def test_a_work_folder_of_a_later_version_is_refused(tmp_path, small):
    build_until(tmp_path, Job("plan_chunks"), **small)
    files.write_record(tmp_path / "work/small/records/plan_chunks.json", {"work_format": WORK_FORMAT + 1})
    with pytest.raises(UserError, match="later version"):
        build(tmp_path, **small)
    with pytest.raises(UserError, match="later version"):
        redo(Work(tmp_path / "work/small"), "build", None)
    assert (tmp_path / "work/small/records/plan_chunks.json").exists()


def test_redo_finalise_deletes_the_parts_and_no_file_of_the_user(tmp_path, small, monkeypatch):
    build_until(tmp_path, Job("sort", 0), **small)
    monkeypatch.chdir(tmp_path)
    (notes := tmp_path / "work/small/parts/notes.txt").write_text("mine")
    redo(Work(WORK / "small"), "finalise", None)
    assert list(notes.parent.iterdir()) == [notes]


def test_the_command_of_a_finished_update_gives_its_report_and_has_nothing_new(tmp_path):
    with serve(make_days(tmp_path / "wiki", 0)) as wiki:
        build(tmp_path, source=wiki.dump, tables="entities", redirects="none")
        config = {"source": "changes", "redirects": "none", **wiki.config}
        build(tmp_path, until=20260929, **config)
        snakemake(tmp_path, base=20260929, **config)
        assert "nothing new" in snakemake(tmp_path, **config).splitlines()[-1]  # though it began with a `base`
        assert "Report created" in snakemake(tmp_path, "--report", tmp_path / "report.html", **config)
        assert build(tmp_path, until=20260929, **config).name == "20260929"


def test_too_little_disk_stops_the_run_before_it_starts_and_as_it_goes(tmp_path, small, monkeypatch):
    disk = SimpleNamespace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    with pytest.raises(JobError, match="plan_chunks: the rest of this build needs about"):
        build(tmp_path, **small)
    disk.free = 3 * small["source"].stat().st_size  # enough for the guess, but tiny files take more
    with pytest.raises(JobError, match="plan_group 0000: the rest of this build needs about"):
        build(tmp_path, **small)
    disk.free = 10**9
    assert_faithful(small["source"], build(tmp_path, **small))


def test_a_build_does_not_go_on_with_another_hash_function(tmp_path, small, monkeypatch):
    build_until(tmp_path, Job("process", 0), **small)
    monkeypatch.setattr("wikidata_parquet.build.state.resuming.version", lambda name: "9.9")
    with pytest.raises(UserError, match="was begun with Polars .* Install that version") as refusal:
        build(tmp_path, **small)
    assert follow_advice(str(refusal.value)) == "build"
