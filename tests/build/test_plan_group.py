"""Rounds of grouping, on sizes that are only numbers."""

import random
from itertools import pairwise
from pathlib import Path

import pytest

from wikidata_parquet.build.state.planning import new_plan
from wikidata_parquet.build.state.records import PartitionSizes
from wikidata_parquet.build.state.rounds import next_round
from wikidata_parquet.build.state.space import projected_bytes
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.dumps.local_dump import LocalDump
from wikidata_parquet.sources.source import Coverage

MB = 10**6


def rounds(sizes, cores=4, **config):
    settings = Settings(source="dump", chunk_mb=64, **config)
    dump = LocalDump(name="dump", compression="bz2", bytes=64 * MB * len(sizes), fingerprint="")
    plan = new_plan(settings, [dump], None, cores, Path())
    found = [plan.opening]

    def measure(chunk):
        assert chunk < found[-1].awaited <= found[-1].admitted
        span = plan.inputs[0].span(chunk)
        return PartitionSizes(bytes=sizes[chunk], coverage=Coverage(first_unit=8 * span.start, next_unit=8 * span.stop))

    while found[-1].grouped < len(sizes):
        found.append(next_round(plan, settings, cores, found[-1], measure))
        assert len(found) <= 3 * len(sizes)
    return found


@pytest.mark.parametrize("groups_on_disk", [1, 2, 3, 5])
@pytest.mark.parametrize(("before", "after"), [(30, 120), (120, 30), (60, 0), (0, 60)])
def test_groups_are_consecutive_and_pass_their_threshold_by_less_than_a_chunk(before, after, groups_on_disk):
    rng = random.Random(0)
    sizes = [round(size * MB * rng.uniform(0.8, 1.2)) for size in [before] * 700 + [after] * 900]
    groups = [one.group for one in rounds(sizes, groups_on_disk=groups_on_disk) if one.group]
    assert [chunk for group in groups for chunk in group.chunks] == list(range(len(sizes)))
    assert [group.number for group in groups] == list(range(len(groups)))
    for group in groups:
        assert group.bytes == sum(sizes[chunk] for chunk in group.chunks)
        assert group.bytes - sizes[group.last] < group.threshold
        assert group.bytes >= group.threshold or group is groups[-1]


def test_the_threshold_follows_the_ratio():
    groups = [one.group for one in rounds([30 * MB] * 700 + [120 * MB] * 900) if one.group]
    assert groups[0].threshold == 30 * MB * 1600 / 30
    assert groups[-1].threshold == pytest.approx((30 * 700 + 120 * 900) * MB / 30, rel=0.01)


def test_a_plain_file_does_not_make_the_compressed_one_after_it_look_small():
    """Both have 50 GB of JSON, so they give a release of the same size."""
    plain = LocalDump(name="plain", compression="plain", bytes=50_000 * MB, fingerprint="a")
    compressed = LocalDump(name="compressed", compression="bz2", bytes=2850 * MB, fingerprint="b")
    plan = new_plan(Settings(source="dumps"), [plain, compressed], None, 4, Path())
    assert projected_bytes(plan, plan.inputs[0].chunks, 3000 * MB) == pytest.approx(6000 * MB)


@pytest.mark.parametrize(("size", "threshold"), [(MB, 10**9), (10**9, 25 * 10**9)])
def test_the_threshold_is_clamped(size, threshold):
    assert {one.group.threshold for one in rounds([size] * 1600) if one.group} == {threshold}


@pytest.mark.parametrize("groups_on_disk", [1, 2, 3, 5])
def test_what_is_admitted_and_not_known_to_be_cleaned_is_about_groups_on_disk(groups_on_disk):
    found = rounds([60 * MB] * 1600, groups_on_disk=groups_on_disk)
    ends = [0, *(one.grouped for one in found if one.group)]
    ahead = [now.admitted - ends[before.cleaned] for before, now in pairwise(found)]
    assert (groups_on_disk - 0.5) * 54 < max(ahead) <= groups_on_disk * 54 + 2 * 4
