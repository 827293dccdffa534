"""A source of several dump files, and the lexemes that `latest` brings along."""

import pytest

from support.builds import JobError, build, build_until, manifest, rows
from support.check_release import assert_faithful, read_entities
from support.dump_server import serve_dumps
from support.dumps import dump_text, item, pack, term, write_dump
from support.lexemes import lexeme
from wikidata_parquet import open_release
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import parse_settings
from wikidata_parquet.url_secrets import hide_secrets

QUICK = {"tables": "entities", "sets": "main"}


def ids(release, repo="wikidata-entities"):
    return [row["id"] for row in rows(release, repo)]


def test_files_of_every_packing_and_place_give_the_rows_of_one(tmp_path, small, server):
    entities = list(read_entities(small["source"]))
    write_dump(tmp_path / "in/a.json", entities[:15])
    write_dump(tmp_path / "in/b.json.bz2", entities[15:35], unit_bytes=10_000)
    url = server.add("dumps", "c-20260928.json.gz", pack(dump_text(entities[30:]), ".gz", 10_000))
    release = build(tmp_path, source=["in/*", url, "in/a.json"], chunk_mb=0.02)
    assert_faithful(small["source"], release)
    source = manifest(release)["source"]
    assert (release.name, source["name"]) == ("20260928", "c-20260928.json.gz")
    assert [file["name"] for file in source["files"]] == ["a.json", "b.json.bz2", "c-20260928.json.gz"]
    assert manifest(release)["counts"]["superseded"] == 5


def test_a_build_goes_on_only_with_the_same_files(tmp_path):
    for name in "12":
        write_dump(tmp_path / f"in/{name}.json.gz", [item(f"Q{name}")])
    config = QUICK | {"source": "in/*.gz", "release": "both"}
    build_until(tmp_path, Job("process", 0), **config)
    third = write_dump(tmp_path / "in/3.json.gz", [item("Q3")])
    with pytest.raises(UserError, match="is not what it was"):
        build(tmp_path, **config)
    third.unlink()
    (tmp_path / "in").rename(tmp_path / "moved")
    config["source"] = "moved/2.json.gz,moved/1.json.gz"
    assert ids(build(tmp_path, **config)) == ["Q1", "Q2"]
    (tmp_path / "moved/1.json.gz").unlink()
    assert ids(build(tmp_path, **config)) == ["Q1", "Q2"]


def test_a_cut_file_is_named_and_an_open_array_makes_an_excerpt(tmp_path):
    write_dump(tmp_path / "z.json", [item("Q9")])
    (tmp_path / "cut.json.gz").write_bytes(pack(dump_text(item(f"Q{n}") for n in range(1, 9)), ".gz", 200)[:-20])
    with pytest.raises(JobError, match=r"in cut\.json\.gz, "):
        build(tmp_path, source=["cut.json.gz", "z.json"], **QUICK)
    (tmp_path / "open.json").write_bytes(dump_text([item("Q1")])[:-2])
    assert manifest(build(tmp_path, source=["open.json", "z.json"], **QUICK))["settings"]["excerpt"]


def test_a_language_may_be_in_any_file_and_a_name_may_look_like_a_glob(tmp_path):
    write_dump(tmp_path / "a[1].json", [item("Q1")])
    write_dump(tmp_path / "b,c.json", [item("Q2", labels={"de": term("de", "zwei")})])
    release = build(tmp_path, source=["a[1].json", "b,c.json"], languages="de", tables="labels", sets="main")
    assert [row["id"] for row in rows(release, "wikidata-labels", "de")] == ["Q2"]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ([], "empty list"),
        (["a.json", "latest"], "'latest' in a list"),
        (["a.json", "/dev/stdin"], "is a pipe"),
        ("none-*.json", "matches no file"),
        (["a.json", "b.json"], "b.json cannot be read"),
        (["a.json", "."], "cannot be read: Is a directory"),
    ],
)
def test_a_wrong_list_is_refused(tmp_path, source, named):
    write_dump(tmp_path / "a.json", [item("Q1")])
    with pytest.raises(UserError, match=named):
        build(tmp_path, source=source)


def test_the_urls_of_a_list_lose_their_secrets(monkeypatch):
    monkeypatch.setenv("WIKIDATA_PARQUET_SECRET_URLS", "{}")
    hidden = hide_secrets(["a.json", "http://me:word@127.0.0.1/b.json?token=t"])
    assert parse_settings({"source": hidden}).source == ("a.json", "http://127.0.0.1/b.json")


def add_lexemes(server, day, id_, finished=True):
    server.add(day, f"wikidata-{day}-lexemes.json.bz2", pack(dump_text([lexeme(id_)]), ".bz2"), finished)


def add_items(server):
    server.add("20260921", "wikidata-20260921-all.json.gz", pack(dump_text([item("Q1")]), ".gz"))
    return {"dumps_url": server.url, "redirects": "none", "sets": "main"}


@pytest.mark.parametrize("source", ["latest", 20260921])
def test_the_newest_finished_lexemes_come_along_and_stay_pinned_on_another_mirror(tmp_path, server, source):
    add_lexemes(server, "20260916", "L1")
    add_lexemes(server, "20260923", "L2")
    add_lexemes(server, "20260930", "L3", finished=False)
    build_until(tmp_path, Job("plan_chunks"), source=source, **add_items(server))
    with serve_dumps() as mirror:
        mirror.files, server.files = server.files, {}
        add_lexemes(mirror, "20260930", "L3")
        release = build(tmp_path, source=source, **add_items(mirror))
    assert (release.name, ids(release), ids(release, "wikidata-lexemes")) == ("20260921", ["Q1"], ["L2"])
    assert manifest(release)["source"]["files"][1]["fingerprint"].startswith("sha1:")


def test_the_moving_links_of_a_list_are_resolved_and_pinned(tmp_path, server):
    add_lexemes(server, "20260923", "L1")
    links = [f"{server.url}/latest-{name}" for name in ("lexemes.json.bz2", "all.json.gz")]
    config = add_items(server) | {"source": links}
    build_until(tmp_path, Job("plan_chunks"), **config)
    add_lexemes(server, "20260930", "L2")
    release = build(tmp_path, **config)
    assert (release.name, ids(release), ids(release, "wikidata-lexemes")) == ("20260921", ["Q1"], ["L1"])


def test_a_mirror_without_lexemes_is_named_at_the_start(tmp_path, server):
    config = {"source": "latest", **add_items(server)}
    with pytest.raises(UserError, match="has no finished dump of them"):
        build(tmp_path, tables="entities,lexemes", **config)
    assert "lexemes" not in open_release(build(tmp_path, **config)).tables
    assert "no finished dump of lexemes" in next(tmp_path.glob("work/*/logs/plan_chunks*")).read_text()


def test_many_small_files_share_a_chunk_and_are_still_checked_one_by_one(tmp_path):
    entities = [item(f"Q{number}") for number in range(1, 31)]
    paths = [write_dump(tmp_path / f"in/{one['id']}.json{'.gz' * (n % 2)}", [one]) for n, one in enumerate(entities)]
    whole = paths[1].read_bytes()
    paths[1].write_bytes(whole[:-9])
    with pytest.raises((JobError, UserError), match="cut short"):
        build(tmp_path / "cut", source=tmp_path / "in/*", release="mine")
    paths[1].write_bytes(whole)
    build_until(tmp_path, Job("process", 0), source=tmp_path / "in/*", release="mine")
    release = build(tmp_path, source=(tmp_path / "in").rename(tmp_path / "moved") / "*", release="mine")
    assert len(list(tmp_path.glob("work/mine/markers/process/*"))) == 1
    assert_faithful(write_dump(tmp_path / "all.json", entities), release)
