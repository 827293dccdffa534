"""What is left out of a release, or not understood, is counted and limited."""

import json
import re

import msgspec
import pytest

from support.builds import SHARED, JobError, build, follow_advice, manifest, needs_shared, rows
from support.check_release import assert_faithful
from support.dumps import dump_text, item, item_snak, pack, snak, statement, write_dump
from wikidata_parquet.build.state import quarantine
from wikidata_parquet.build.state.line_counts import notes
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.manifest import Counts


def ids(release):
    return [row["id"] for row in rows(release, "wikidata-entities")]


def with_bad_lines(folder, bad, lines):
    entities = [item(f"Q{n}", **({"colour": "red"} if n <= bad else {})) for n in range(1, lines + 1)]
    return {"source": write_dump(folder / "dump.json", entities), "bad_entities": "quarantine", "tables": "entities"}


@pytest.mark.parametrize("ignored", ["", "missing"])
def test_a_missing_entity_is_counted_and_left_out(tmp_path, ignored):
    missing = [{"id": "Q9", "missing": ""}, {"id": "Q8", "missing": True}, {"site": "x", "title": "X", "missing": ""}]
    release = build(tmp_path, source=write_dump(tmp_path / "dump.json", [item("Q1"), *missing]), ignore_fields=ignored)
    counts = manifest(release)["counts"]
    assert ids(release) == ["Q1"]
    assert (counts["lines"], counts["published"], counts["left_out"], counts["missing"]) == (4, 1, 3, 3)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_saved_response_builds_like_a_dump_in_any_chunks(tmp_path, indent):
    entities = [item(f"Q{n}", statement(item_snak("P31", "Q5"))) for n in range(1, 4)]
    (tmp_path / "api.json").write_text(json.dumps({"entities": {one["id"]: one for one in entities}}, indent=indent))
    release = build(tmp_path, source="api.json", chunk_mb=0.0005)
    assert_faithful(write_dump(tmp_path / "dump.json", entities), release)


@needs_shared
@pytest.mark.parametrize(("name", "expected"), [("redirect", ["Q1040"]), ("with-missing", ["P31", "Q42"])])
def test_real_responses_are_read(tmp_path, name, expected):
    assert ids(build(tmp_path, source=SHARED / f"changes/wbgetentities-{name}.json", languages="en")) == expected


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2"])
def test_a_file_cut_on_purpose_builds_as_its_error_says(tmp_path, suffix):
    compressed = pack(dump_text([item(f"Q{n}") for n in range(100, 200)]), suffix, unit_bytes=2000)
    (tmp_path / "dump.json").write_bytes(compressed[: len(compressed) // 2 + 30])
    with pytest.raises(JobError, match="run with excerpt=true"):
        build(tmp_path, source="dump.json", bad_entities="quarantine")
    release = build(tmp_path, source="dump.json", excerpt=True)
    assert ids(release) == [f"Q{n}" for n in range(100, 100 + max(30, len(ids(release))))]
    assert manifest(release)["settings"]["excerpt"]


@pytest.mark.parametrize(("text", "is_excerpt"), [("[\n%s,\n", True), ("[\n%s\n]", False), ("%s", False)])
def test_an_array_without_its_end_is_marked_as_an_excerpt(tmp_path, text, is_excerpt):
    (tmp_path / "dump.json").write_text(text % json.dumps(item("Q1")))
    assert manifest(build(tmp_path, source="dump.json", tables="entities"))["settings"]["excerpt"] == is_excerpt


def test_too_many_bad_lines_stop_the_run_and_both_ways_out_work(tmp_path):
    config = with_bad_lines(tmp_path, 299, 300)
    for folder in ("accepted", "corrected"):
        with pytest.raises(JobError, match=r"299 of 300 lines are bad.*max_bad_percent=100") as stopped:
            build(tmp_path / folder, **config)
    assert ids(build(tmp_path / "accepted", max_bad_percent=100, **config)) == ["Q300"]
    follow_advice(str(stopped.value))
    assert len(ids(build(tmp_path / "corrected", ignore_fields="colour", **config))) == 300


@pytest.mark.parametrize("chunk_mb", [0.01, 1])
@pytest.mark.parametrize(("bad", "lines", "is_allowed"), [(10, 20, True), (11, 1100, True), (11, 1099, False)])
def test_the_verdict_does_not_depend_on_chunks_where_bad_lines_cluster(tmp_path, chunk_mb, bad, lines, is_allowed):
    config = with_bad_lines(tmp_path, bad, lines)
    if is_allowed:
        assert manifest(build(tmp_path, chunk_mb=chunk_mb, **config))["counts"]["quarantined"] == bad
    else:
        with pytest.raises(JobError, match="11 of 1,099 lines are bad"):
            build(tmp_path, chunk_mb=chunk_mb, **config)


def test_a_source_as_large_as_wikidata_stops_early_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(quarantine, "MOST_LINES", 400)
    config, ended = with_bad_lines(tmp_path, 299, 300) | {"chunk_mb": 0.004}, []
    with pytest.raises(JobError, match="lines so far are bad") as stopped:
        build(tmp_path, ended.append, **config)
    assert Job("process", 2) not in ended
    allowed = re.findall(r"max_bad_percent=(\d+)", str(stopped.value))[-1]
    assert ids(build(tmp_path, max_bad_percent=allowed, **config)) == ["Q300"]


def test_unparsed_values_are_counted_in_all_positions_and_limited(tmp_path):
    text = snak("P1", "time", '{"time":"+2000-01-01T00:00:00Z"}')
    odd = statement(text, qualifiers={"P1": [text]}, references=[{"snaks": {"P1": [text, item_snak("P1", "Q5")]}}])
    few, many = (write_dump(tmp_path / f"d{n}.json", [item(f"Q{i + 1}", odd) for i in range(n)]) for n in (3, 4))
    assert manifest(build(tmp_path, source=few))["counts"]["unparsed"] == 9
    with pytest.raises(JobError, match=r"12 of 16 values cannot be parsed.*of 'P1'.*max_bad_percent=75"):
        build(tmp_path, source=many)
    assert manifest(build(tmp_path, source=many, max_bad_percent=75))["counts"]["unparsed"] == 12


def test_notes_name_only_the_counts_that_are_not_zero():
    counts = msgspec.json.decode(b'{"rows":0,"lines":5,"published":5,"quarantined":0,"left_out":0}', type=Counts)
    assert notes(counts) == []
    assert notes(msgspec.structs.replace(counts, quarantined=1, missing=2, unparsed=3000)) == [
        "1 bad line was set aside in quarantine.",
        "2 lines were left out because the source marks the entity as missing.",
        "3,000 values were not understood, and kept as JSON text with the value_type `unparsed`.",
    ]
