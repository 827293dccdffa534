"""What is particular to a folder as a destination."""

import errno
import os
import threading

import pytest

from support.builds import JobError, build, build_until
from support.check_release import assert_faithful
from support.releases import publish
from wikidata_parquet import UserError, open_release, promote
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.storage.folder.destination import FolderDestination


def test_a_release_is_never_overwritten(tmp_path, small):
    release = build(tmp_path / "one", destination=tmp_path / "out", **small)
    with pytest.raises(JobError, match="plan_chunks: .* exists already"):
        build(tmp_path / "other", destination=tmp_path / "out", **small)
    assert_faithful(small["source"], release)


@pytest.mark.parametrize("kind", ["folder", "file", "link to a folder", "link to elsewhere", "link to nothing"])
def test_a_users_own_latest_is_refused_before_any_work(tmp_path, kind):
    latest = tmp_path / "out/latest"
    (tmp_path / "out/notes").mkdir(parents=True)
    if kind == "folder":
        latest.mkdir()
    elif kind == "file":
        latest.write_text("mine")
    else:
        targets = {"link to a folder": "notes", "link to elsewhere": tmp_path, "link to nothing": "../unmounted"}
        latest.symlink_to(targets[kind])
    with pytest.raises(JobError, match="plan_chunks: .*latest is not a link to one of the releases"):
        publish(tmp_path, "20260901", destination=tmp_path / "out")
    assert sorted(path.name for path in latest.parent.iterdir()) == ["latest", "notes"]
    latest.rename(tmp_path / "out/mine")
    publish(tmp_path, "20260901", destination=tmp_path / "out")
    assert open_release(latest).name == "20260901"


def test_latest_moves_on_after_its_release_was_deleted(tmp_path):
    publish(tmp_path, "20260908")
    (tmp_path / "published/20260908").rename(tmp_path / "gone")
    assert publish(tmp_path, "20260901") == ""
    assert open_release(tmp_path / "published").name == "20260901"


def test_latest_stays_with_its_name(tmp_path):
    publish(tmp_path, "20260901")
    assert "its `name` is other, and that of 20260901 is wikidata" in publish(tmp_path, "20260908", name="other")
    assert open_release(tmp_path / "published").name == "20260901"


def test_a_destination_without_symbolic_links_is_refused_before_any_work(tmp_path, monkeypatch):
    def refuse(*paths, **options):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "symlink", refuse)
    with pytest.raises(JobError, match="plan_chunks: .*symbolic link.*Choose a `destination` on another disk"):
        publish(tmp_path, "20260901")
    assert not (tmp_path / "published").exists()


def test_nothing_moves_latest_between_a_choice_and_its_link(tmp_path):
    publish(tmp_path, "20260901")
    publish(tmp_path, "20260908")
    rival = threading.Thread(target=promote, args=(tmp_path / "published", "20260908"))

    def choose(current):
        rival.start()
        rival.join(0.5)
        return "20260901"

    FolderDestination(tmp_path / "published").update_newest(choose)
    rival.join()
    assert open_release(tmp_path / "published").name == "20260908"
    assert sorted(path.name for path in (tmp_path / "published").iterdir()) == ["20260901", "20260908", "latest"]


def test_a_release_with_a_changed_part_is_not_promoted(tmp_path):
    publish(tmp_path, "20260901")
    publish(tmp_path, "20260908")
    (part,) = tmp_path.glob("published/20260901/wikidata-labels/en/*")
    part.write_bytes(part.read_bytes()[::-1])
    with pytest.raises(UserError, match="wikidata-labels/en/part-.* is missing or damaged"):
        promote(tmp_path / "published", "20260901")
    assert open_release(tmp_path / "published").name == "20260908"


def test_a_build_folder_that_another_build_has_claimed_meanwhile_is_left_alone(tmp_path):
    config = {"destination": tmp_path / "out", "tables": "labels", "release": "same"}
    build_until(tmp_path / "one", Job("plan_chunks"), **config)
    (tmp_path / "out/.build-same").rename(tmp_path / "given up")
    build_until(tmp_path / "other", Job("upload", 0), **config)
    before = set((tmp_path / "out").rglob("*"))
    with pytest.raises(UserError, match="belongs to another build"):
        build(tmp_path / "one", **config)
    assert set((tmp_path / "out").rglob("*")) == before


def test_a_destination_that_is_a_file_is_named(tmp_path, small):
    with pytest.raises(JobError, match="is no writable folder"):
        build(tmp_path, destination=small["source"] / "below", **small)


def test_a_destination_on_another_disk_gets_copies(tmp_path, small, monkeypatch):
    refused = []

    def refuse(*paths):
        refused.append(paths)
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(os, "link", refuse)
    assert_faithful(small["source"], build(tmp_path, **small))
    assert refused
