"""An update is exact, or it is refused: what the days, the base and the API can each get wrong."""

import json
import re
import shutil

import pytest
import yaml

from support import serve_wikimedia
from support.builds import ROOT, JobError, build, build_until, contents, manifest, rows
from support.check_release import read_entities
from support.dumps import item, write_dump
from support.live_wiki import LiveWiki
from support.make_changes import base36_sha1, write_sums
from support.wikimedia import make_days, serve, write_redirect_tables
from wikidata_parquet import cli, open_release, prune, releases
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import NothingNewError, UserError

QUICK = {"tables": "entities,redirects"}


@pytest.fixture
def wiki(tmp_path):
    with serve(make_days(tmp_path / "wiki", 0)) as served:
        yield served


@pytest.fixture
def live(tmp_path):
    """A wiki with one dump, and its server."""
    wiki = LiveWiki(tmp_path / "wiki", 0)
    wiki.publish_dump()
    with serve(wiki.root) as wiki.server:
        yield wiki


def run(folder, server, source, **more):
    return build(folder, source=source, **server.config | more)


def revisions(release):
    return dict(open_release(release).scan("entities").select("id", "lastrevid").collect().rows())


def assert_current(release, wiki):
    assert revisions(release) == {one["id"]: one["lastrevid"] for one in read_entities(wiki.expected)}


def without_revisions(is_dropped):
    """Returns a change of a day's XML. `is_dropped` gets the place of each revision among the day's numbers."""

    def change(xml):
        numbers = sorted(map(int, re.findall(rb"<revision>\s*<id>(\d+)", xml)))
        dropped = {number for place, number in enumerate(numbers) if is_dropped(place, len(numbers))}
        pattern = rb"(?s)<revision>\s*<id>(\d+).*?</revision>"
        return re.sub(pattern, lambda found: b"" if int(found[1]) in dropped else found[0], xml)

    return change


# The days


@pytest.mark.parametrize("day", ["20260928", "20260929"])
def test_a_missing_day_is_refused_until_it_is_there(tmp_path, wiki, day):
    run(tmp_path, wiki, "latest", **QUICK)
    shutil.move(wiki.changes / day, tmp_path / "away")
    for _ in range(2):
        with pytest.raises(JobError, match=f"the changes of {day} are missing.* revisions from \\d+ to \\d+"):
            run(tmp_path, wiki, "changes")
    assert open_release(tmp_path / "published").name == "20260928"
    shutil.move(tmp_path / "away", wiki.changes / day)
    assert_current(run(tmp_path, wiki, "changes"), wiki)


def test_the_day_after_an_update_must_follow_its_last_revision(tmp_path, wiki):
    run(tmp_path, wiki, "latest", **QUICK)
    run(tmp_path, wiki, "changes", until=20260928)
    shutil.rmtree(wiki.changes / "20260929")
    with pytest.raises(JobError, match="the changes of 20260929 are missing"):
        run(tmp_path, wiki, "changes")


@pytest.mark.parametrize(
    ("is_dropped", "evidence"),
    [
        (lambda place, count: place < count - 10, "only the last 10 revisions"),
        (lambda place, count: place < count * 0.4, "are in no file"),
        (lambda place, count: place > 5, "the file has only 6 of the"),
        (lambda place, count: True, "are in no file"),
    ],
)
def test_a_finished_day_that_lacks_revisions_is_refused(tmp_path, wiki, is_dropped, evidence):
    run(tmp_path, wiki, "latest", **QUICK)
    wiki.rewrite("20260930", without_revisions(is_dropped))
    with pytest.raises(JobError, match=f"the changes of 20260930 are incomplete: .*{evidence}"):
        run(tmp_path, wiki, "changes")


def test_a_day_may_begin_with_a_deleted_page_or_make_up_for_one_that_never_ran(tmp_path, live):
    run(tmp_path, live.server, "latest")
    live.pass_day(is_published=False)
    live.pass_day()
    live.wiki.revision += 2
    live.pass_day()
    live.truth(max(live.dumps), live.today).assert_is(run(tmp_path, live.server, "changes"), tmp_path)


def test_an_update_that_is_stuck_gives_way_to_that_of_a_newer_dump(tmp_path, live):
    run(tmp_path, live.server, "latest", **QUICK)
    live.pass_day()
    lost = live.today
    live.pass_day()
    live.hide_day(lost)
    with pytest.raises(JobError, match="are missing"):
        run(tmp_path, live.server, "changes")
    stuck = [tmp_path / "work" / live.today, tmp_path / f"published/.build-{live.today}"]
    assert all(path.exists() for path in stuck)
    live.pass_day()
    live.publish_dump()
    run(tmp_path, live.server, "latest", **QUICK)
    assert manifest(run(tmp_path, live.server, "changes"))["update"]["last_day"] == live.today
    assert not any(path.exists() for path in stuck)


def test_a_revision_with_another_id_than_its_page_is_a_bad_line(tmp_path, wiki):
    base = run(tmp_path, wiki, "latest", **QUICK)
    victim = next(id_ for id_ in revisions(base) if id_.startswith("Q"))

    def change(xml):
        """Changes the file's last revision."""
        *_, found = re.finditer(r'(?s)preserve">([^<]*)</text>\s*<sha1>\w+', xml.decode())
        text = json.dumps({"type": "item", "id": victim})
        return xml.replace(found[0].encode(), f'preserve">{text}</text><sha1>{base36_sha1(text)}'.encode())

    wiki.rewrite("20260928", change)
    with pytest.raises(JobError, match=f"is a page whose JSON has the id '{victim}' in the changes of 20260928"):
        run(tmp_path, wiki, "changes", until=20260928)
    release = run(tmp_path, wiki, "changes", until=20260928, bad_entities="quarantine")
    assert revisions(release)[victim] == revisions(base)[victim]
    assert manifest(release)["counts"]["quarantined"] == 1


# The base


@pytest.mark.parametrize(
    ("name", "config"),
    [("latest-all.json.gz", {"release": 20261003}), ("wikidata-20261003-all.json.gz", {}), ("20260930.json.gz", {})],
)
def test_the_first_day_goes_by_the_entities_if_the_date_is_too_late(tmp_path, wiki, name, config):
    base = build(tmp_path, source=shutil.copy(wiki.dump, tmp_path / name), tables="entities", **config)
    build(tmp_path, source=write_dump(tmp_path / "more.json", [{"id": "Q0", "missing": ""}]), base=base, release="more")
    release = run(tmp_path, wiki, "changes")
    assert_current(release, wiki)
    assert manifest(release)["update"]["base_release"] == "more"
    for day in ("20260927", "20260928"):  # the dump's last edit is of the second
        shutil.rmtree(wiki.changes / day)
    with pytest.raises(UserError, match="needs the changes of 20260928, which have expired"):
        run(tmp_path, wiki, "changes", base=base)


def test_a_dump_without_its_published_name_takes_a_week_more(tmp_path, live):
    for _ in range(7):
        live.pass_day()
    live.publish_dump()
    dump = live.root / f"wikidatawiki/entities/{live.today}/wikidata-{live.today}-all.json.gz"
    build(tmp_path, source=shutil.copy(dump, tmp_path / "latest-all.json.gz"), tables="entities", release=live.today)
    assert manifest(run(tmp_path, live.server, "changes"))["update"]["first_day"] == list(live.states)[-8]


def test_a_base_that_lacks_edits_from_before_the_first_day_is_refused(tmp_path, live):
    old = live.states[live.today].lines
    for _ in range(4):
        live.pass_day()
    lines = [old.get(id_, line).encode() for id_, line in live.states[live.today].lines.items()]
    build(tmp_path, source=write_dump(tmp_path / f"wikidata-{live.today}-all.json", lines), tables="entities")
    with pytest.raises(JobError, match=r"edits are missing before those that the days have. \d+ of the"):
        run(tmp_path, live.server, "changes")


@pytest.mark.parametrize(("kept", "sets"), [(slice(30), "all"), (slice(20, None), "all"), (slice(30), "main")])
def test_a_base_that_is_only_some_of_wikidata_is_refused(tmp_path, wiki, kept, sets):
    some = write_dump(tmp_path / "humans-20260928.json", list(read_entities(wiki.dump))[kept])
    build(tmp_path, source=some, tables="entities", sets=sets)
    with pytest.raises(JobError, match="it is only some of Wikidata.* config/small.yaml"):
        run(tmp_path, wiki, "changes")
    assert [one.release for one in releases(tmp_path / "published")] == ["20260928"]


def test_the_small_release_stays_current_and_answers_questions(tmp_path, wiki, capsys):
    config = yaml.safe_load((ROOT / "config/small.yaml").read_text()) | wiki.config
    build(tmp_path, **config)
    updated = build(tmp_path, **config | {"source": "changes"})
    afresh = build(tmp_path / "afresh", **config | {"source": wiki.expected, "redirects": wiki.tables})
    assert contents(updated) | {("wikidata-redirects", "all"): rows(afresh, "wikidata-redirects")} == contents(afresh)
    wiki.assert_redirects(updated, "after")

    build(tmp_path / "sample", **config | {"source": "sample", "redirects": wiki.tables})
    release = open_release(tmp_path / "sample/published")
    cities = release.table("label,P17.label,P1082,enwiki", instance_of="Q515", properties="P17")
    assert cities.rows() == [("Q64", "Berlin", "Germany", 3700000, "Berlin")]
    assert release.find("DNA")["id"].to_list() == ["Q42"]
    assert cli.main(["sql", str(tmp_path / "sample/published"), "SELECT description('Q42')"]) == 0
    assert "made-up sample data" in capsys.readouterr().out


def test_updates_keep_saying_what_their_base_lacks(tmp_path, wiki):
    lines = [one | {"colour": "red"} for one in read_entities(wiki.dump)] + [b'{"id":"Q999","labels":7}']
    dump = write_dump(tmp_path / wiki.dump.name, lines)
    build(tmp_path, source=dump, tables="entities", bad_entities="quarantine", ignore_fields="colour")
    run(tmp_path, wiki, "changes", until=20260929)
    release = run(tmp_path, wiki, "changes")
    assert (manifest(release)["counts"]["quarantined"], manifest(release)["settings"]["ignore_fields"][0]) == (
        1,
        "colour",
    )
    card = (release / "wikidata-entities/README.md").read_text()
    assert "1 bad lines of the source were left out" in card
    assert "These fields of the source were left out: `colour`" in card


def test_a_file_brings_back_no_entity_that_has_since_been_merged_or_deleted(tmp_path, wiki):
    run(tmp_path, wiki, "latest", **QUICK)
    base = run(tmp_path, wiki, "changes")
    release = build(tmp_path, source=wiki.dump, base=base, release="mended")
    assert contents(release) == contents(base)
    assert "merged or deleted after the file's revision" in (tmp_path / "work/mended/logs/plan_parts.log").read_text()

    merged = rows(base, "wikidata-redirects")[0]["id"]
    undone = write_dump(tmp_path / "undone.json", [item(merged, lastrevid=2_700_000_000)])
    assert merged in revisions(build(tmp_path, source=undone, base=release))


# Redirects


def test_the_first_update_adds_the_merges_since_the_sql_tables_and_follows_chains_again(tmp_path, live):
    wiki, (first, middle, last, other) = live.wiki, [live.wiki.items.pop() for _ in range(4)]
    kept = wiki.entity(middle)
    live.pass_day(rare=[lambda: wiki.merge(first, middle), lambda: wiki.merge(middle, last)])
    for _ in range(6):
        live.pass_day(rare=[])
    live.publish_dump()
    shutil.rmtree(live.root / "wikidatawiki" / live.tables_day)
    assert first not in {row["id"] for row in rows(run(tmp_path, live.server, "latest", **QUICK), "wikidata-redirects")}
    assert {"id": first, "target": last} in rows(run(tmp_path, live.server, "changes"), "wikidata-redirects")
    live.pass_day(rare=[lambda: wiki.save(kept), lambda: wiki.merge(last, other)])
    found = rows(run(tmp_path, live.server, "changes"), "wikidata-redirects")
    assert {row["id"]: row["target"] for row in found} == live.states[live.today].ends
    assert {"id": first, "target": middle} in found


def test_sql_tables_that_are_only_linked_give_way_to_an_older_date_but_not_to_any(tmp_path, wiki, server):
    server.files = {f"/{path.relative_to(wiki.root)}": path.read_bytes() for path in wiki.root.glob("wiki*/**/*.*")}
    for name, content in list(server.files.items()):
        if "20260920" in name:
            server.files[name.replace("20260920", "20261001")] = content.replace(b"20260920", b"20261001")
    server.linked_only = {name for name in server.files if "20261001" in name and name.endswith(".gz")}
    config = {"source": "latest", "dumps_url": f"{server.url}/wikidatawiki/entities"}
    wiki.assert_redirects(build(tmp_path, **config, **QUICK), "before")

    shutil.rmtree(wiki.tables)
    write_redirect_tables(wiki.root / "wikidatawiki/20260801", {"Q1": "Q2"}, "20260801")
    with pytest.raises(UserError, match="`tables` has redirects, which needs"):
        run(tmp_path / "old", wiki, "latest", **QUICK)


def test_a_server_without_sql_tables_does_not_replace_a_release_that_has_redirects(tmp_path, live):
    run(tmp_path, live.server, "latest")
    live.pass_day()
    live.publish_dump()
    for folder in live.root.glob("wikidatawiki/2*"):
        shutil.rmtree(folder)
    with pytest.raises(UserError, match="has redirects, and the server .* set redirects=none"):
        run(tmp_path, live.server, "latest")
    assert run(tmp_path, live.server, "latest", redirects="none").name == live.today


# Servers


@pytest.mark.parametrize("source", ["latest", "changes"])
def test_every_input_moves_with_the_mirror(tmp_path, source, waits):
    root = make_days(tmp_path / "wiki", 0)
    with serve(root) as mirror:
        with serve(root) as dying:
            if source == "changes":
                build(tmp_path, source=dying.dump, tables="entities")
            build_until(tmp_path, Job("plan_chunks"), source=source, **dying.config)
        mirror.assert_redirects(run(tmp_path, mirror, source), "before" if source == "latest" else "after")
    assert not waits


def test_ids_that_the_api_leaves_out_or_fails_on_are_asked_for_again(tmp_path, live, monkeypatch, waits):
    run(tmp_path, live.server, "latest")
    for _ in range(8):
        live.pass_day()
    answers, asked = serve_wikimedia.entities, []

    def flaky(known, query):
        asked.append(query["ids"].split("|"))
        if len(asked) == 1:
            return {"error": {"code": "internal_api_error_DBConnectionError"}}
        return answers(known, query | {"ids": asked[-1][-1]}) | {"warnings": {"result": {"*": "truncated"}}}

    monkeypatch.setattr(serve_wikimedia, "entities", flaky)
    live.truth(max(live.dumps), live.today).assert_is(run(tmp_path, live.server, "changes"), tmp_path)
    assert (len(waits), max(map(len, asked)) > 1) == (1, True)


def test_a_restored_item_loses_the_revision_that_was_not_restored(tmp_path, live):
    wiki, id_ = live.wiki, live.wiki.items.pop()
    before = wiki.entity(id_)
    live.pass_day(rare=[lambda: wiki.save(wiki.edited(id_))])
    run(tmp_path, live.server, "latest", **QUICK)
    assert revisions(run(tmp_path, live.server, "changes"))[id_] > before["lastrevid"]
    live.pass_day(rare=[lambda: (wiki.delete(id_), live.restore(before))])
    assert revisions(run(tmp_path, live.server, "changes"))[id_] == before["lastrevid"]


# Dumps and updates in one destination


@pytest.mark.parametrize("keeps_work", [True, False])
def test_a_new_dump_is_built_behind_the_updates_and_takes_over_when_it_has_caught_up(tmp_path, live, keeps_work):
    def names():
        return [(one.release, one.latest) for one in releases(tmp_path / "published")]

    def step(source):
        if not keeps_work:
            shutil.rmtree(tmp_path / "work", ignore_errors=True)
        return run(tmp_path, live.server, source, **QUICK)

    step("latest")
    live.pass_day()
    live.publish_dump()
    dump = live.root / "wikidatawiki/entities" / live.today
    shutil.move(dump, tmp_path / "unfinished")
    assert step("changes").name == "20261002"
    live.pass_day()
    assert step("changes").name == "20261003"
    shutil.move(tmp_path / "unfinished", dump)
    write_sums(dump, "wikidata-20261002")

    assert step("latest").name == "20261002-2"
    prune(tmp_path / "published", keep=1, yes=True)
    assert names() == [("20261002-2", False), ("20261003", True)]
    caught_up = step("changes")
    assert manifest(caught_up)["update"]["base_release"] == "20261002-2"
    assert revisions(caught_up).keys() == live.truth("20261002", "20261003").lines.keys()
    prune(tmp_path / "published", keep=1, yes=True)
    assert names() == [("20261003-2", True)]
    shutil.rmtree(tmp_path / "work")
    for source in ("latest", "changes"):
        with pytest.raises(NothingNewError):
            step(source)
