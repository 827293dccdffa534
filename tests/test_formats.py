"""What an earlier version wrote must open, whole, in every later one. These archives are never made again."""

import tarfile
from pathlib import Path

import pytest

from support.builds import build
from support.check_release import assert_faithful, read_entities
from wikidata_parquet import open_release


@pytest.fixture(params=sorted(Path(__file__).parent.glob("formats/*.tar.xz")), ids=lambda path: path.name)
def written(request, tmp_path):
    """A dump, and a folder each in which its build has come to the groups, to finalise, and to its end."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("stage", ["groups", "finalise"])
def test_a_work_folder_resumes(written, stage):
    ended = []
    release = build(written / stage, ended.append, source=written / "dump.json.gz")
    assert ("process", 0) not in ended
    assert_faithful(written / "dump.json.gz", release)


def test_a_release_reads(written):
    release = open_release(written / "finished/published")
    assert not list(release.differences(written / "dump.json.gz"))
    assert all(release.get(entity["id"])["id"] == entity["id"] for entity in read_entities(written / "dump.json.gz"))
