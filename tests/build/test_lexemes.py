"""Lexemes through a build and an update: when their tables exist, and what they hold."""

import bz2
import json
import random
import re

import pytest

from support.builds import SHARED, JobError, build, contents, manifest, needs_shared, rows, shrink_buffers
from support.check_release import read_entities
from support.dumps import item, snak, statement, write_dump
from support.lexemes import (
    LEXEME_TABLES,
    form,
    lexeme,
    random_lexemes,
    revisions_xml,
    sense,
    write_api,
    write_day,
)
from support.make_changes import PAGE_FIELDS
from support.releases import paths
from support.wikimedia import serve, write_redirect_tables
from wikidata_parquet import open_release
from wikidata_parquet.errors import UserError

ITEMS = [item("Q1", lastrevid=1), item("P1", type="property", datatype="string", lastrevid=1)]


def says(text, datatype="string"):
    return statement(snak("P1", "string", text, datatype=datatype))


def with_dump_style(entity):
    return json.loads(json.dumps(entity).replace('"claims": []', '"claims": {}'))


def test_lexemes_among_items_come_back_from_many_chunks_and_parts(tmp_path, monkeypatch):
    rng = random.Random(3)
    shrink_buffers(monkeypatch, rng)
    lexemes = random_lexemes(rng, 40)
    dump = write_dump(tmp_path / "mixed.json.gz", rng.sample(lexemes + ITEMS, len(lexemes) + 2), unit_bytes=30_000)
    folder = build(tmp_path, source=dump, chunk_mb=dump.stat().st_size / 2.9e6, part_mb=0.02)
    release = open_release(folder)
    assert not list(release.differences(dump))
    assert len(manifest(folder, "wikidata-lexeme_claims")["files"]) > 1
    parts = {one["id"]: one for whole in lexemes for one in whole["forms"] + whole["senses"]}
    assert [one["id"] for one in release.entities(parts)] == sorted(parts)
    assert [row["id"] for row in rows(folder, "wikidata-forms")] == sorted(id_ for id_ in parts if "-F" in id_)
    assert {row["id"] for row in rows(folder, "wikidata-entities")} == {"Q1", "P1"}
    assert not rows(folder, "wikidata-claims") + rows(folder, "wikidata-triples")
    counts = manifest(folder)["counts"]
    assert (counts["published"], counts["lexemes"]) == (len(lexemes) + 2, len(lexemes))


def test_the_highest_revision_wins_with_all_its_forms_and_senses(tmp_path):
    old = lexeme("L7", forms=[form("L7-F1", says("old")), form("L7-F2")], senses=[sense("L7-S1")], de="alt")
    new = lexeme("L7", forms=[form("L7-F2", says("new"))], revision=2, de="neu")
    assert open_release(build(tmp_path, source=write_dump(tmp_path / "a.json", [old, new, old, new]))).get("L7") == new
    other = new | {"forms": [form("L7-F2", says("other"))]}
    with pytest.raises(JobError, match="has these ids twice: L7"):
        build(tmp_path, source=write_dump(tmp_path / "b.json", [new, other]))


def test_the_tables_exist_only_if_there_are_lexemes_and_they_are_chosen(tmp_path):
    def tables(name, entities, **config):
        folder = build(tmp_path, source=write_dump(tmp_path / f"{name}.json", entities), **config)
        assert {path.name.rpartition("-")[2] for path in folder.iterdir()} == set(open_release(folder).tables)
        return LEXEME_TABLES.intersection(open_release(folder).tables), manifest(folder)["counts"]["left_out"]

    both = [*ITEMS, lexeme("L1")]
    assert tables("no-lexemes", ITEMS) == (set(), 0)
    assert tables("unchosen", both, tables="entities") == (set(), 1)
    assert tables("chosen", both, tables="entities,forms") == ({"forms"}, 0)
    assert not list(open_release(tmp_path / "published/chosen").differences(tmp_path / "chosen.json"))
    assert not list(open_release(tmp_path / "published/unchosen").differences(tmp_path / "unchosen.json"))
    with pytest.raises(JobError, match="only tables of lexemes, and the source has none"):
        tables("nothing", ITEMS, tables="lexemes")


@pytest.mark.parametrize("destination", ["published", "hf://tester"])
def test_a_release_without_lexemes_replaces_one_with_many(tmp_path, monkeypatch, hub, destination):
    monkeypatch.chdir(tmp_path)
    config = {"destination": destination, "sets": "main"}
    build(tmp_path, source=write_dump(tmp_path / "20260921.json", [*ITEMS, lexeme("L1"), lexeme("L2")]), **config)
    assert open_release(destination).get("L2") == lexeme("L2")
    build(tmp_path, source=write_dump(tmp_path / "20260928.json", ITEMS), **config)
    release = open_release(destination)
    assert (release.name, LEXEME_TABLES.intersection(release.tables)) == ("20260928", set())
    if destination != "published":
        assert "all/part-00000-of-00001.parquet" in paths("wikidata-lexemes", "20260921") - paths("wikidata-lexemes")


def stored(entity):
    """As a revision has it: with hashes and counters, [] for an empty map, and no datatypes or page fields."""
    own = {name: value for name, value in entity.items() if name not in PAGE_FIELDS}
    text = json.dumps(own).replace('"datatype": "url"', '"hash": "abc"').replace("{}", "[]")
    return json.loads(text) | {"nextFormId": 20, "nextSenseId": 3}


def test_daily_changes_keep_lexemes_current_and_give_none_to_a_base_without(tmp_path):
    def untouched(datatype):
        return lexeme("L1", senses=[sense("L1-S1", says("x", datatype))], de="eins")

    before = [untouched("string"), *(lexeme(f"L{n}", forms=[form(f"L{n}-F1", says("old"))]) for n in (2, 3, 4))]
    edited = lexeme("L2", says("a", "url"), forms=[form("L2-F10", says("b", "url"))], revision=7, de="zwei")
    added = lexeme("L20", senses=[sense("L20-S1", says("c", "url"), en="new")], revision=8)
    restored = lexeme("L5", revision=3, de="fünf")
    retyped = ITEMS[1] | {"datatype": "url"}
    pages = {"L2": (7, stored(edited)), "L20": (8, stored(added)), "P1": (6, retyped)}
    merged = {"L3": (9, {"entity": "L3", "redirect": "L1"})}
    for day in range(20260922, 20260929):
        write_day(tmp_path, str(day), revisions_xml(merged if day == 20260924 else {}))
    write_day(tmp_path, "20260929", revisions_xml(pages))
    write_api(tmp_path, deleted=["L4"], restored=[restored])
    items = write_dump(tmp_path / "wikidata-20260928-all.json", ITEMS)
    lexemes = write_dump(tmp_path / "wikidata-20260923-lexemes.json", before)
    sql = write_redirect_tables(tmp_path / "sql", {"L9": "L2"})

    with serve(tmp_path) as wiki:
        build(tmp_path / "with", source=[str(items), str(lexemes)], redirects=sql)
        updated = build(tmp_path / "with", source="changes", **wiki.config)
        build(tmp_path / "without", source=items, redirects=sql)
        plain = build(tmp_path / "without", source="changes", **wiki.config)
        tables = [*open_release(plain).tables, "lexemes"]
        with pytest.raises(UserError, match="daily changes only keep a base's lexemes current"):
            build(tmp_path / "without", source="changes", base=20260928, release="x", tables=tables, **wiki.config)

    after = [untouched("url"), edited, added, restored]
    assert list(open_release(updated).entities(["L1", "L2", "L20", "L4", "L5"], skip_unknown=True)) == after
    fresh = contents(build(tmp_path / "fresh", source=write_dump(tmp_path / "after.json", after)))
    assert {place: some for place, some in contents(updated).items() if place in fresh} == fresh
    assert rows(updated, "wikidata-redirects") == [{"id": "L3", "target": "L1"}, {"id": "L9", "target": "L2"}]
    assert open_release(updated).get("L3")["id"] == "L1"
    assert manifest(updated)["update"]["first_day"] == "20260922"  # the lexemes are older than the items
    assert manifest(updated)["counts"]["lexemes"] == 4
    assert not list(open_release(updated).differences())

    assert LEXEME_TABLES.isdisjoint(open_release(plain).tables)
    assert (rows(plain, "wikidata-redirects"), manifest(plain)["counts"]["lines"]) == ([], 2)


def test_a_dump_of_lexemes_is_put_into_a_base_and_later_changes_start_from_its_date(tmp_path):
    base = build(tmp_path, source=write_dump(tmp_path / "wikidata-20260928-all.json", ITEMS), languages="en")
    lexemes = write_dump(tmp_path / "wikidata-20260923-lexemes.json", [lexeme("L1", de="eins")])
    folder = build(tmp_path, source=lexemes, base=base, release="whole")
    assert [one["id"] for one in open_release(folder).entities(["L1", "Q1"])] == ["L1", "Q1"]
    source = manifest(folder)["source"]
    assert (source["date"], source["earliest_date"]) == ("20260928", "20260923")


def test_a_base_with_forms_needs_their_lexemes(tmp_path):
    dump = write_dump(tmp_path / "dump.json", [*ITEMS, lexeme("L1")])
    base = build(tmp_path, source=dump, tables="entities,forms")
    with pytest.raises(UserError, match="it lacks the table lexemes"):
        build(tmp_path, source=dump, base=base, release="next")


@needs_shared
def test_real_lexemes_come_back(tmp_path):
    dump = SHARED / "lexemes.ndjson.gz"
    release, lexemes = open_release(build(tmp_path, source=dump)), list(read_entities(dump))
    assert len(lexemes) == 36
    assert [release.get(one["id"]) for one in lexemes] == list(map(with_dump_style, lexemes))
    assert not list(release.differences(dump))


@needs_shared
def test_the_lexemes_of_a_real_export_arrive_by_an_update(tmp_path):
    export = (SHARED / "changes/export-2020.xml.bz2").read_bytes()
    for day in ("20260927", "20260928"):
        write_day(tmp_path, day, revisions_xml({}))
    as_new_pages = re.sub(rb"<parentid>.*?</parentid>", b"", bz2.decompress(export))  # or the base would lack them
    write_day(tmp_path, "20260929", bz2.compress(as_new_pages))
    write_api(tmp_path)
    build(tmp_path, source=write_dump(tmp_path / "20260928.json", [*ITEMS, lexeme("L1"), lexeme("L536")]))
    with serve(tmp_path) as wiki:
        release = open_release(build(tmp_path, source="changes", redirects="none", **wiki.config))
    exported = {id_.decode() for id_ in re.findall(rb"<title>Lexeme:(L\d+)<", bz2.decompress(export))}
    assert set(release.scan("lexemes").collect()["id"]) == {"L1", *exported}

    def content(entity):
        """The release lacks the properties, and so the datatypes."""
        return json.loads(re.sub(r', "datatype": "[^"]*"', "", json.dumps(with_dump_style(entity))))

    in_dump = {one["id"]: content(one) for one in read_entities(SHARED / "lexemes.ndjson.gz")}
    for id_ in ("L536", "L241", "L240"):
        assert content(release.get(id_)) == in_dump[id_]
