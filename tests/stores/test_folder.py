"""Releases side by side in one folder."""

import errno
import os

import pytest

from support.builds import JobError, build, build_until, contents
from support.check_release import assert_faithful
from support.dumps import item, write_dump
from wikidata_parquet.build.work import Job


def publish(folder, date, **config):
    dump = write_dump(folder / f"wikidata-{date}-all.json.gz", [item(f"Q{date}")])
    build(folder, source=dump, **config)
    return (folder / "published/latest").resolve().name


def test_latest_moves_only_to_a_release_that_is_as_new_and_as_wide(tmp_path):
    build(tmp_path, tables="entities")
    assert (tmp_path / "published/latest").resolve().name == "sample"
    assert publish(tmp_path, 20260901, languages="en") == "20260901"
    assert publish(tmp_path, 20260908) == "20260908"
    first = contents(tmp_path / "published/20260908")
    assert publish(tmp_path, 20260825) == "20260908"
    assert publish(tmp_path, 20260915, sets="main") == "20260908"
    assert publish(tmp_path, 20260922, limit_chunks=1) == "20260908"
    build(tmp_path, release="second-sample", tables="entities")
    assert (tmp_path / "published/latest").resolve().name == "20260908"
    assert publish(tmp_path, 20260929) == "20260929"
    assert contents(tmp_path / "published/20260908") == first


def test_a_release_is_never_overwritten(tmp_path, small):
    release = build(tmp_path / "one", destination=tmp_path / "out", **small)
    with pytest.raises(JobError, match="plan_chunks: .* exists already"):
        build(tmp_path / "other", destination=tmp_path / "out", **small)
    assert_faithful(small["source"], release)


def test_an_abandoned_build_leaves_nothing_in_the_next(tmp_path, small):
    build_until(tmp_path / "one", Job("publish", 0), destination=tmp_path / "out", name="abandoned", **small)
    release = build(tmp_path / "other", destination=tmp_path / "out", **small)
    assert_faithful(small["source"], release)
    assert len(list(release.iterdir())) == 14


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
