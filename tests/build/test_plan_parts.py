"""Finalise can be planned again after some of its waves are published."""

import random

from support.builds import build, build_until
from support.check_release import assert_faithful
from support.dumps import random_entities, write_dump
from wikidata_parquet import cli
from wikidata_parquet.build.state.work import Job


def test_no_table_is_skipped_if_the_size_of_waves_changes_before_redo_finalise(tmp_path):
    dump = write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 30))
    build_until(tmp_path, Job("publish", 0), source=dump, group_min_gb=1e-9)
    assert not (tmp_path / "published/dump").exists()
    assert cli.main(["redo", "--directory", str(tmp_path), "finalise"]) == 0
    release = build(tmp_path, source=dump, group_min_gb=1)
    assert len(list(release.glob("*/manifest.json"))) == 20
    assert_faithful(dump, release)
