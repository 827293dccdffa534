"""The highest revision of an entity wins, within a source and against a base."""

import random

import pytest

from support.builds import JobError, build, build_until, contents, follow_advice, manifest, rows, shrink_buffers
from support.check_release import assert_faithful
from support.dumps import item, item_snak, random_entities, random_statement, snak, statement, term, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import cli, open_release
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.sorting import base_merging
from wikidata_parquet.sources.dumps import lines


def edited(rng, entity, ids, revisions=1):
    """Returns a copy with one section changed, which may move it to the other set."""
    other = rng.choice([one for one in random_entities(rng, 5) if one["type"] == "item"])
    other["claims"] = item("Q1", *(random_statement(rng, ids) for _ in range(rng.randint(0, 4))))["claims"]
    section = rng.choice(["labels", "descriptions", "aliases", "sitelinks", "claims", "claims"])
    return entity | {section: other[section], "lastrevid": entity["lastrevid"] + revisions}


def counts(release):
    found = manifest(release)["counts"]
    return found["lines"], found["published"], found["superseded"], found["left_out"]


@pytest.mark.parametrize("seed", range(3))
def test_the_highest_revision_wins_wherever_it_is_in_the_source(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    shrink_buffers(monkeypatch, rng)
    latest = random_entities(rng, 60)
    ids = [entity["id"] for entity in latest]
    others = [edited(rng, one, ids, -rng.randint(1, 10**6)) for one in rng.sample(latest, 30)] + rng.sample(latest, 10)
    dump = write_dump(tmp_path / "dump.json", rng.sample(latest + others, 100))
    release = build(tmp_path, source=dump, chunk_mb=0.1, group_min_gb=1e-5)
    assert_faithful(write_dump(tmp_path / "latest.json", latest), release)
    assert counts(release) == (100, 60, 40, 40)


def test_equal_copies_need_no_revision_and_others_cannot_do_without(tmp_path):
    release = build(tmp_path, source=write_dump(tmp_path / "equal.json", [item("Q2"), item("Q1"), item("Q2")]))
    assert [row["id"] for row in rows(release, "wikidata-labels", "en")] == ["Q1", "Q2"]
    for number, (one, other) in enumerate([(None, None), (None, 7), (7, 7)]):
        copies = [item("Q2", lastrevid=one), item("Q2", lastrevid=other, labels={"en": term("en", "other")})]
        with pytest.raises(JobError, match="these ids twice: Q2"):
            build(tmp_path, source=write_dump(tmp_path / f"differ{number}.json", copies))


@pytest.mark.parametrize("tables", ["all", "claims_labels"])
def test_a_copy_that_loses_mentions_nothing(tmp_path, tables):
    copies = [item("Q1", statement(item_snak("P1", f"Q{number}")), lastrevid=number) for number in (3, 2)]
    release = build(tmp_path, source=write_dump(tmp_path / "d.json", [*copies, item("Q2"), item("Q3")]), tables=tables)
    assert [row["id"] for row in rows(release, "wikidata-claims_labels", "en")] == ["Q3"]


def test_verdicts_are_not_used_for_a_group_whose_copies_are_numbered_anew(tmp_path, monkeypatch):
    entities = random_entities(random.Random(0), 30)
    dump = write_dump(tmp_path / "dump.json", entities * 2)
    build_until(tmp_path, Job("plan_parts"), source=dump)
    assert cli.main(["redo", "--directory", str(tmp_path), "group", "0"]) == 0
    monkeypatch.setattr(lines, "BATCH_BYTES", 10_000)
    with pytest.raises(JobError, match="made again differs") as failure:
        build(tmp_path, source=dump)
    assert follow_advice(str(failure.value)) == "finalise"
    assert_faithful(write_dump(tmp_path / "once.json", entities), build(tmp_path, source=dump))


def random_update(rng, before):
    """Returns the lines of an update, and the entities after it."""
    ids = [entity["id"] for entity in before]
    items = rng.sample([entity for entity in before if entity["type"] == "item"], 30)
    new = [one for one in random_entities(rng, 12) if one["id"] not in ids]
    later = [edited(rng, one, ids, rng.choice([0, 5])) for one in items[: rng.choice([2, 20])]]
    stale = [edited(rng, one, ids, -1) for one in items[20:25]]
    gone = [one["id"] for one in items[25:]]
    removals = [{"id": id_, "missing": ""} for id_ in gone[:3]] + [{"entity": i, "redirect": "Q1"} for i in gone[3:]]
    after = {one["id"]: one for one in before + later + new if one["id"] not in gone}
    changes = new + later + stale + removals
    return rng.sample(changes, len(changes)), list(after.values())


@pytest.mark.parametrize("seed", range(6))
def test_updates_of_any_size_give_the_rows_of_a_build(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    shrink_buffers(monkeypatch, rng)
    monkeypatch.setattr(base_merging, "_SLICE_ROWS", rng.choice([0, 100]))
    entities = random_entities(rng, rng.randint(40, 150))
    sizes = {"part_mb": rng.choice([0.002, 0.02, 500]), "chunk_mb": 0.05, "group_min_gb": rng.choice([1e-5, 1])}
    release = build(tmp_path, source=write_dump(tmp_path / "base.json", entities), **sizes)
    for step in range(2):
        changes, entities = random_update(rng, entities)
        release = build(tmp_path, source=write_dump(tmp_path / f"step{step}.json", changes), base=release, **sizes)
        assert_faithful(write_dump(tmp_path / "expected.json", entities), release)
        assert counts(release) == (len(entities), len(entities), 0, 0)


def test_only_the_parts_that_change_are_written_again(tmp_path):
    aliases = [term("en", "one"), term("en", "two")]
    entities = [*random_entities(random.Random(0), 40), item("Q1", aliases={"en": aliases}, lastrevid=1)]
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", entities))
    before = contents(base)
    entities[-1] |= {"aliases": {"en": aliases[::-1]}, "lastrevid": 2}
    release = build(tmp_path, source=write_dump(tmp_path / "new.json", entities[-10:]), base=base)
    parts = [path.relative_to(release) for path in release.glob("*/*/*.parquet")]
    written = {str(part.parent) for part in parts if not (release / part).samefile(base / part)}
    assert written == {"wikidata-aliases/en", "wikidata-entities/all"}
    assert_faithful(write_dump(tmp_path / "expected.json", entities), release)
    assert contents(base) == before


def test_snaks_follow_a_property_whose_datatype_changes_or_that_is_deleted(tmp_path):
    def user(id_, *datatypes):
        snaks = {f"P{n}": [snak(f"P{n}", "string", "x", datatype=one)] for n, one in enumerate(datatypes, 1)}
        nested = {"qualifiers": snaks, "references": [{"hash": "h", "snaks": snaks}]}
        return item(id_, *(statement(some[0], **nested) for some in snaks.values()), lastrevid=1)

    properties = [item(f"P{number}", type="property", datatype="string", lastrevid=1) for number in (1, 2, 3)]
    old, final = ("string", "string", "odd"), ("url", None, "odd")
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", [*properties, user("Q1", *old)]))
    retyped = properties[0] | {"datatype": "url"}
    changes = write_dump(tmp_path / "new.json", [user("Q2", *old), retyped, {"id": "P2", "missing": ""}])
    expected = [retyped, properties[2], user("Q1", *final), user("Q2", *final)]
    assert_faithful(write_dump(tmp_path / "expected.json", expected), build(tmp_path, source=changes, base=base))


def test_an_older_file_brings_no_earlier_datatype_back(tmp_path):
    def wiki(datatype, revision):
        user = item("Q1", statement(snak("P1", "string", "x", datatype=datatype)), lastrevid=1)
        return [item("P1", type="property", datatype=datatype, lastrevid=revision), user]

    base = build(tmp_path, source=(current := write_dump(tmp_path / "base.json", wiki("url", 3))))
    assert_faithful(current, build(tmp_path, source=write_dump(tmp_path / "older.json", wiki("string", 2)), base=base))


def test_redirects_are_followed_to_their_end_and_give_way_to_entities(tmp_path):
    def update(name, base, redirects, *more):
        changes = [{"entity": f"Q{one}", "redirect": f"Q{other}"} for one, other in redirects.items()]
        release = build(tmp_path, source=write_dump(tmp_path / f"{name}.json", [*changes, *more]), base=base)
        return release, {int(row["id"][1:]): int(row["target"][1:]) for row in rows(release, "wikidata-redirects")}

    dump = write_dump(tmp_path / "base.json", [item(f"Q{n}", lastrevid=1) for n in range(1, 6)])
    base = build(tmp_path, source=dump, redirects=write_redirect_tables(tmp_path / "tables", {"Q1": "Q2", "Q9": "Q1"}))
    assert rows(base, "wikidata-redirects") == [{"id": "Q9", "target": "Q1"}]
    chain, cycle = {n: n + 1 for n in range(10, 20)} | {20: 1}, {30: 31, 31: 32, 32: 30, 33: 30, 34: 34}
    first, found = update("first", base, chain | cycle | {2: 3, 4: 3, 5: 3})
    assert found == dict.fromkeys([*chain, 9], 1) | {2: 3, 4: 3, 5: 3}
    second, found = update("second", first, {1: 3}, item("Q2", lastrevid=2), {"id": "Q4", "missing": ""})
    assert found == dict.fromkeys([*chain, 1, 5, 9], 3)
    assert [row["id"] for row in rows(second, "wikidata-entities")] == ["Q2", "Q3"]


def test_a_base_on_the_hub_is_fetched_a_wave_at_a_time(tmp_path, hub):
    rng = random.Random(0)
    before = random_entities(rng, 40)
    changes, after = random_update(rng, before)
    config = {"destination": "hf://tester", "group_min_gb": 1e-9, "languages": "en", "sites": "enwiki"}
    build(tmp_path, source=write_dump(tmp_path / "base.json", before), **config)
    held = []

    def look(job):
        if job.rule == "fetch":
            held.append({path.name for path in tmp_path.glob("work/new/base/*")})

    build(tmp_path, look, source=write_dump(tmp_path / "new.json", changes), base="hf://tester@base", **config)
    assert "main-claims" in held[0]
    assert "main-claims" not in held[1]
    assert "main-labels" in held[-1]
    assert "main-labels" not in held[0]
    assert not (tmp_path / "work/new/base").exists()
    assert not list(open_release("hf://tester@new").differences(write_dump(tmp_path / "expected.json", after)))


def test_a_damaged_base_is_named_and_nothing_is_published(tmp_path):
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", random_entities(random.Random(0), 20)))
    (part,) = base.glob("wikidata-claims/all/*")
    part.write_bytes(part.read_bytes()[::-1])
    with pytest.raises(JobError, match="wikidata-claims/all/part-.* differs from its manifest"):
        build(tmp_path, source=write_dump(tmp_path / "new.json", [item("Q1")]), base=base)
    assert not (tmp_path / "published/new").exists()


def test_a_row_of_the_base_that_is_lost_in_the_merge_stops_the_run(tmp_path, monkeypatch):
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", random_entities(random.Random(0), 20)))
    monkeypatch.setattr(base_merging, "_take", lambda some, order: some.take(order[1:]))
    with pytest.raises(JobError, match="do not add up"):
        build(tmp_path, source=write_dump(tmp_path / "new.json", [item("Q1")]), base=base)


def test_unparsed_values_are_counted_as_they_are_published(tmp_path):
    broken = [item(f"Q{number}", statement(snak("P1", "time", "soon")), lastrevid=1) for number in (1, 2, 3)]
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", broken))
    release = build(tmp_path, source=write_dump(tmp_path / "new.json", [item("Q2")]), base=base)
    assert [manifest(one)["counts"]["unparsed"] for one in (base, release)] == [3, 2]
    assert counts(release) == (3, 3, 0, 0)


@pytest.mark.parametrize("scope", ["finalise", "group 0"])
def test_an_update_can_be_redone_after_its_statements_are_published(tmp_path, scope):
    rng = random.Random(0)
    before = random_entities(rng, 40)
    changes, after = random_update(rng, before)
    base = build(tmp_path, source=write_dump(tmp_path / "base.json", before))
    config = {"source": write_dump(tmp_path / "new.json", changes), "base": base}
    build_until(tmp_path, Job("fetch", 1), **config)
    assert cli.main(["redo", "--directory", str(tmp_path), "--release", "new", *scope.split()]) == 0
    assert_faithful(write_dump(tmp_path / "expected.json", after), build(tmp_path, **config))


def test_the_mentions_of_statements_that_are_not_published_outlast_redo_finalise(tmp_path):
    entities = [item("Q1", statement(item_snak("P1", "Q2"))), item("Q2")]
    config = {"source": write_dump(tmp_path / "dump.json", entities), "tables": "claims_labels"}
    build_until(tmp_path, Job("publish", 0), **config)
    assert cli.main(["redo", "--directory", str(tmp_path), "finalise"]) == 0
    assert [row["id"] for row in rows(build(tmp_path, **config), "wikidata-claims_labels", "en")] == ["Q2"]


def test_copies_that_differ_only_in_the_order_of_digits_are_not_taken_for_equal(tmp_path):
    lines = [item("Q1", statement(item_snak("P31", value))) for value in ("Q10002", "Q20001")]
    with pytest.raises(JobError, match="the source has these ids twice: Q1"):
        build(tmp_path, source=write_dump(tmp_path / "dump.json", lines))
