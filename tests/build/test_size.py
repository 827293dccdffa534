"""Open files, disk and memory stay within what is stated, however a source is cut."""

import os
import random
import resource
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from support.builds import JobError, build, manifest
from support.check_release import assert_faithful
from support.dumps import item, random_entities, write_dump
from wikidata_parquet import files
from wikidata_parquet.build.state.memory import usable_memory_mb
from wikidata_parquet.build.state.opening import reopen
from wikidata_parquet.build.state.space import project
from wikidata_parquet.build.state.work import begun_releases
from wikidata_parquet.settings import parse_settings
from wikidata_parquet.sorting import concatenation, merging, ranges, runs, spill, tasks
from wikidata_parquet.wikibase import convert


def test_a_group_may_have_more_chunks_than_files_can_be_open_and_opens_each_once(tmp_path, monkeypatch):
    dump = write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 60))
    opened, open_at_once, work_file = Counter(), [], merging.WorkFile

    def counting(path, *arguments):
        opened[path] += 1
        open_at_once.append(len(list(Path("/dev/fd").iterdir())))
        return work_file(path, *arguments)

    monkeypatch.setattr(merging, "WorkFile", counting)
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (21, 21))
    assert concatenation.files_at_once() == 3
    assert_faithful(dump, build(tmp_path, source=dump, chunk_mb=dump.stat().st_size / 12e6))
    assert len({path.parent for path in opened}) > 9
    assert set(opened.values()) == {1}
    assert max(open_at_once) - min(open_at_once) <= 3


def test_an_update_is_right_where_one_range_serves_several_parts_of_the_base(tmp_path, monkeypatch):
    rng = random.Random(0)
    entities = random_entities(rng, 150)
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 2000)
    base = build(tmp_path, source=write_dump(tmp_path / "old.json", entities[:120]), part_mb=0.004)
    changed = [one | {"lastrevid": one["lastrevid"] + 1, "labels": {}} for one in entities[100:]]
    parts_in_range, of_key = [], ranges.KeyRows.ranges

    def noting(*arguments, **options):
        found = of_key(*arguments, **options)
        parts_in_range.extend((one.dataset.table, len(one.base)) for one in found)
        return found

    monkeypatch.setattr(ranges.KeyRows, "ranges", noting)
    monkeypatch.setattr(ranges, "MOST_READ", 1.01)
    monkeypatch.setattr(spill, "WINDOW_BYTES", 5000)
    monkeypatch.setattr(spill, "_SAMPLE_EVERY", 3)
    release = build(tmp_path, source=write_dump(tmp_path / "new.json", changed), base=base, part_mb=0.004)
    assert {table for table, count in parts_in_range if count > 1} >= {"claims", "triples"}
    assert_faithful(write_dump(tmp_path / "all.json", entities[:100] + changed), release)


def test_the_forecast_bounds_the_disk_of_one_table_whose_ranges_are_spilled(tmp_path, monkeypatch):
    entities = sorted(random_entities(random.Random(0), 3000), key=lambda entity: entity["id"])
    dump = write_dump(tmp_path / "dump.json", entities)
    folder, sizes, sync, unlink = tmp_path / "build", [], files.sync, os.unlink

    def measuring(function):
        def measured(*arguments, **options):
            stats = (
                path.stat() for path in folder.rglob("*") if path.is_file() and path.suffix not in (".json", ".log")
            )
            sizes.append(sum({stat.st_ino: stat.st_size for stat in stats}.values()))
            return function(*arguments, **options)

        return measured

    monkeypatch.setattr(files, "sync", measuring(sync))
    monkeypatch.setattr(os, "unlink", measuring(unlink))
    monkeypatch.setattr(spill, "WINDOW_BYTES", 1_000_000)
    monkeypatch.setattr(spill, "_SAMPLE_EVERY", 16)
    monkeypatch.setattr(tasks, "_TASK_SECONDS", (0, 90))
    config = {"source": str(dump), "tables": "claims", "sets": "main", "chunk_mb": 1, "group_min_gb": 1e-4}
    build(folder, **config)
    with chdir(folder):
        built = replace(reopen(begun_releases()[0]), settings=parse_settings(config))
        forecast = project(built, built.records.rounds()[-1]).peak().together
    assert max(sizes) <= forecast <= 1.3 * max(sizes)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 2_000_000_000}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 2_000_000_000}),
        ("4:cpu,memory:/docker/hidden\n0::/", {"memory/memory.limit_in_bytes": 2_000_000_000}),
    ],
)
def test_the_memory_limit_of_a_container_is_respected(tmp_path, membership, limits):
    assert usable_memory_mb(tmp_path) > 1700
    files.write_bytes(tmp_path / "proc/self/cgroup", membership.encode())
    for name, limit in limits.items():
        files.write_bytes(tmp_path / "sys/fs/cgroup" / name, f"{limit}\n".encode())
    assert usable_memory_mb(tmp_path) == 1700


def test_an_entity_that_is_too_large_to_convert_is_a_bad_line(tmp_path, monkeypatch):
    monkeypatch.setattr(convert, "MAX_ENTITY_BYTES", 10**6)
    huge = item("Q2", labels={"en": {"language": "en", "value": "x" * 10**6}})
    dump = write_dump(tmp_path / "dump.json", [item("Q1"), huge, item("Q3")])
    with pytest.raises(JobError, match="Q2 is larger than 1 MB"):
        build(tmp_path, source=dump)
    release = build(tmp_path, source=dump, bad_entities="quarantine")
    assert manifest(release)["counts"]["published"] == 2
