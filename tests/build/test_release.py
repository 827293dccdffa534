"""Generated entities, through the workflow's own scripts, against the plain reference."""

import json
import random
import re

import pyarrow.parquet as pq
import pytest

from support.builds import JobError, build, build_until, contents, manifest, rows, shrink_buffers
from support.check_release import assert_faithful, read_entities
from support.dumps import dump_text, item, item_snak, random_entities, snak, statement, write_dump
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.ids import entity_id
from wikidata_parquet.sorting import range_sorter, runs, spill, tasks


@pytest.mark.parametrize("seed", range(6))
def test_any_entities_at_any_sizes_give_the_reference_rows(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    shrink_buffers(monkeypatch, rng)
    entities = random_entities(rng, rng.randint(40, 150))
    if seed % 2:
        entities.sort(key=lambda entity: (entity["lastrevid"] % 3, int(entity["id"][1:])))
    dump = write_dump(tmp_path / f"dump.json{['', '.gz', '.bz2'][seed % 3]}", entities)
    sizes = {"chunk_mb": dump.stat().st_size / rng.uniform(2, 7) / 1e6, "group_min_gb": rng.choice([1e-5, 2e-4])}
    assert_faithful(dump, build(tmp_path, source=dump, part_mb=rng.choice([0.002, 0.05, 500]), **sizes))


def few_large_among_many_small():
    """The large entities lie together, both in the dump and in the order of their ids."""
    large = [item(f"Q{number}", statement(snak("P1", "string", "x" * 3000))) for number in range(1000, 1400)]
    return large + [item(f"Q{number}", statement(snak("P1", "string", "x"))) for number in range(2000, 9000)]


@pytest.mark.parametrize("entities", [lambda: random_entities(random.Random(0), 1600), few_large_among_many_small])
def test_a_key_of_any_size_is_sorted_a_bounded_window_at_a_time(tmp_path, monkeypatch, entities):
    windows = []
    monkeypatch.setattr(spill, "WINDOW_BYTES", 200_000)
    monkeypatch.setattr(spill, "_SAMPLE_EVERY", 4)
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 50_000)
    monkeypatch.setattr(
        range_sorter,
        "sort_rows",
        lambda table, some: windows.append(sum(b.nbytes for b in some)) or runs.sort_rows(table, some),
    )
    dump = write_dump(tmp_path / "dump.json", entities())
    build(tmp_path, source=dump, chunk_mb=0.5, tables="claims")
    assert sum(windows) > 5 * 200_000 > 5 * max(windows)


def test_parts_are_about_part_mb_and_the_manifest_describes_them(tmp_path):
    dump = write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 2000))
    release = build(tmp_path, source=dump, chunk_mb=1, tables="claims", part_mb=0.15)
    parts = manifest(release, "wikidata-claims")["files"]
    assert len(parts) > 3
    assert max(part["bytes"] for part in parts) < 0.15e6 * 2  # a row group more, and the footer
    assert sum(part["bytes"] for part in parts) / len(parts) > 0.15e6 / 2
    for part in parts:
        ids = pq.read_table(release / "wikidata-claims" / part["path"])["id"].to_pylist()
        assert (len(ids), ids[0], ids[-1]) == (part["rows"], part["min_id"], part["max_id"])
    assert str(tmp_path) not in (release / "wikidata-claims/manifest.json").read_text()


def test_a_key_that_several_tasks_sort_is_one_part_if_it_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_TASK_SECONDS", (0.003, 0.1))
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 20_000)
    dump = write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 400))
    ended = []
    release = build(tmp_path, ended.append, cores=4, source=dump)
    assert sum(job.rule == "sort" for job in ended) >= 4
    assert len(manifest(release, "wikidata-claims")["files"]) == 1
    assert_faithful(dump, release)


def test_the_statistics_by_which_readers_skip_row_groups_are_those_of_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 3000)
    release = build(tmp_path, source=write_dump(tmp_path / "dump.json", random_entities(random.Random(0), 100)))
    part = pq.ParquetFile(next(release.glob("wikidata-claims/all/*")))
    assert part.num_row_groups > 5
    for number in range(part.num_row_groups):
        for place, column in enumerate(part.read_row_group(number, ["id", "property"]).to_pydict().values()):
            stated = part.metadata.row_group(number).column(place).statistics
            assert (stated.min, stated.max, stated.null_count) == (min(column), max(column), 0)


def test_a_chunk_has_an_audit_of_its_keys_and_a_group_one_file_for_them_all(tmp_path, small):
    build_until(tmp_path, Job("partition", 0), **small)
    chunk = tmp_path / "work/small/partitioned/0000"
    held = set(map(entity_id, pq.read_table(chunk / "main-entities.parquet")["id"].to_pylist()))
    entities = [entity for entity in read_entities(small["source"]) if entity["id"] in held]
    audits = json.loads((chunk / "main-labels.audit.json").read_text())
    assert sum(audit["rows"] for audit in audits.values()) == pq.read_metadata(chunk / "main-labels.parquet").num_rows
    for key, audit in audits.items():
        ids = [entity["id"] for entity in entities if key in entity["labels"]]
        assert (audit["rows"], audit["min_id"], audit["max_id"]) == (len(ids), min(ids), max(ids))
    build_until(tmp_path, Job("cleanup", 0), **small)
    (merged,) = tmp_path.glob("published/.build-small/wikidata-labels/_groups/*")
    assert re.fullmatch(r"chunks-0000-000[0-2]-0\.parquet", merged.name)
    assert not chunk.exists()
    assert not list(tmp_path.glob("work/small/staging/*"))


def test_chunk_numbers_are_padded_to_the_width_of_the_last(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_bytes(dump_text([item("Q1")]) + b"\n" * 10_000)
    build_until(tmp_path, Job("upload", 0), source=dump, chunk_mb=1e-6, group_max_gb=1e-9, tables="entities")
    assert len(list(tmp_path.glob("published/.build-dump/*/_groups/chunks-00000-0000?-0.parquet"))) == 1


def test_a_set_with_no_entities_has_its_repos_all_the_same(tmp_path):
    deprecated = item("Q1", statement(item_snak("P31", "Q13442814"), "deprecated"))
    dump = write_dump(tmp_path / "dump.json", [deprecated, {"id": "Q2"}])
    release = build(tmp_path, source=dump)
    assert_faithful(dump, release)
    assert manifest(release, "wikidata-scholar-claims")["files"] == []


@pytest.fixture(scope="module")
def whole(tmp_path_factory, small):
    return contents(build(tmp_path_factory.mktemp("whole"), **small))


def in_norwegian(languages):
    return " ".join(code for code in languages.split() if code in ("no", "mul"))


@pytest.mark.parametrize(
    ("selection", "is_chosen"),
    [
        ({"sets": "scholarly"}, lambda repo, key: "scholar" in repo),
        ({"tables": "claims_labels", "sets": "main"}, lambda repo, key: repo == "wikidata-claims_labels"),
        ({"tables": "links,claims", "group_store": "local"}, lambda repo, key: repo.endswith(("links", "claims"))),
        ({"languages": "no", "sites": "enwiki"}, lambda repo, key: key in ("no", "mul", "enwiki", "all")),
    ],
)
def test_a_selection_is_that_part_of_the_whole(tmp_path, small, whole, selection, is_chosen):
    release = build(tmp_path, **small, **selection)
    expected = {place: some for place, some in whole.items() if is_chosen(*place)}
    if "languages" in selection:  # the key index is left out where keys are chosen
        no_index = dict.fromkeys(["label_languages", "description_languages", "alias_languages", "link_sites"])
        expected |= {place: [row | no_index for row in expected[place]] for place in expected if "entities" in place[0]}
        for place in (place for place in list(expected) if place[0].endswith("-names")):
            narrowed = (
                row | {name: in_norwegian(row[name]) for name in ("label_in", "alias_in")} for row in whole[place]
            )
            expected[place] = [row for row in narrowed if row["label_in"] or row["alias_in"]]
    assert contents(release) == expected
    counts = manifest(release, next(release.iterdir()).name)["counts"]
    assert counts["lines"] == counts["published"] + counts["left_out"] == 60
    assert (counts["left_out"] > 0) == ("sets" in selection)


def test_tables_that_are_not_chosen_are_never_written(tmp_path, small):
    build_until(tmp_path, Job("process", 0), tables="aliases", sets="main", **small)
    assert [path.name for path in tmp_path.glob("work/*/processed/0000/*.parquet")] == ["main-aliases.parquet"]


def test_a_language_that_matches_nothing_is_named_before_any_chunk(tmp_path, small, monkeypatch, capsys):
    with pytest.raises(JobError, match="The site enwki matches nothing in the source. Did you mean enwiki?"):
        build(tmp_path, sites="enwki", **small)
    monkeypatch.setattr("wikidata_parquet.sources.dumps.peek._KEYS_BYTES", 20_000)
    build_until(tmp_path, Job("plan_chunks"), languages="en,fro", **small)
    assert "The language fro matches nothing at the start of the source. Did you mean fr?" in capsys.readouterr().err
    build(tmp_path, languages="en,fro", **small)
    assert "No row has the language fro." in capsys.readouterr().err


def test_a_trial_holds_the_first_chunks(tmp_path, small, whole):
    release = build(tmp_path, limit_chunks=2, **small)
    assert release.name == "small-trial"
    assert 0 < len(rows(release, "wikidata-entities")) < len(whole["wikidata-entities", "all"])
    assert not (tmp_path / "published/latest").exists()


def test_bad_lines_stop_the_run_or_are_set_aside_and_counted(tmp_path):
    good = random_entities(random.Random(0), 30)
    bad = [b'{"id":"Q1",', json.dumps(item("Q2", colour="red")).encode()]
    twice = [item("Q9999999999999", statement(item_snak("P31", class_))) for class_ in ("Q5", "Q13442814")]
    config = {"source": write_dump(tmp_path / "dump.json", [twice[0], *good, *bad, twice[1]]), "chunk_mb": 0.04}
    with pytest.raises(JobError, match=r"chunk 000\d: the line that starts .* is not JSON.*bad_entities=quarantine"):
        build(tmp_path, **config)
    build_until(tmp_path, Job("cleanup", 0), bad_entities="quarantine", **config)
    with pytest.raises(JobError, match="these ids twice: Q9999999999999"):
        build(tmp_path, **config)
    assert not (tmp_path / "published/dump").exists()

    release = build(tmp_path, bad_entities="quarantine", **config)
    assert_faithful(write_dump(tmp_path / "good.json", good), release)
    counts = manifest(release)["counts"]
    assert (counts["lines"], counts["published"], counts["quarantined"], counts["left_out"]) == (34, 30, 4, 0)
    quarantine = tmp_path / "work/dump/quarantine"
    assert b"".join(path.read_bytes() for path in sorted(quarantine.glob("*.ndjson"))).split(b",\n") == [*bad, b""]
    assert "Q2 has a field the schema lacks" in "".join(path.read_text() for path in quarantine.glob("*.txt"))
    doubled = [pq.read_table(path)["value"].to_pylist() for path in sorted(quarantine.glob("doubled/*-claims/*"))]
    assert doubled == [["Q5"], ["Q13442814"]]


@pytest.mark.parametrize("suffix", [".gz", ".bz2"])
def test_a_cut_file_publishes_nothing_even_with_quarantine(tmp_path, suffix):
    dump = write_dump(tmp_path / f"dump.json{suffix}", random_entities(random.Random(0), 900))
    dump.write_bytes(dump.read_bytes()[:-500])
    with pytest.raises(JobError, match=r"chunk 000\d: the source is cut short or corrupt near byte"):
        build(tmp_path, source=dump, chunk_mb=0.2, bad_entities="quarantine", tables="entities")
    assert not (tmp_path / "published/dump").exists()
