"""An update has the rows of a build of that day's dump, or is refused."""

import json
import shutil
import tarfile

import pytest

from support.builds import ROOT, JobError, build, build_until, contents, manifest, rows
from support.dumps import item, term, write_dump
from support.wikimedia import make_days, serve
from wikidata_parquet import open_release
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError


@pytest.fixture
def wiki(tmp_path, request):
    with serve(make_days(tmp_path / "wiki", getattr(request, "param", 0))) as served:
        yield served


def update(folder, wiki, **more):
    return build(folder, source="changes", **wiki.config | more)


@pytest.mark.parametrize("wiki", [1], indirect=True)
def test_an_update_in_one_step_equals_a_build_and_leaves_its_base_alone(tmp_path, wiki):
    base = build(tmp_path, source="latest", **wiki.config)
    wiki.assert_redirects(base, "before")
    before = {path: path.read_bytes() for path in base.rglob("*") if path.is_file()}
    wiki.dump.unlink()
    release = update(tmp_path, wiki)
    wiki.assert_current(release)
    assert (tmp_path / "published/latest").resolve() == release == tmp_path / "published/20260930"
    assert manifest(release)["update"] == {
        "base_release": "20260928",
        "base_build": manifest(base)["build"],
        "first_day": "20260927",
        "last_day": "20260930",
        "last_revision": int((wiki.changes / "20260930/maxrevid.txt").read_text()),
    }
    assert before == {path: path.read_bytes() for path in base.rglob("*") if path.is_file()}
    (marker := tmp_path / "work/20260930/markers/promote.json").unlink()  # as after a kill just before it
    assert update(tmp_path, wiki) == release
    assert marker.exists()


@pytest.mark.parametrize("wiki", [2], indirect=True)
def test_day_by_day_on_the_hub_from_a_base_without_redirects(tmp_path, wiki, hub):
    build(tmp_path, source=wiki.dump, destination="hf://tester")
    for day in (20260929, 20260930):
        update(tmp_path, wiki, until=day, destination="hf://tester")
    release = hub.download(tmp_path, "20260930")
    wiki.assert_current(release)
    assert manifest(release)["update"]["first_day"] == "20260930"


def test_an_update_keeps_the_name_and_selection_of_its_base(tmp_path, wiki):
    chosen = {"languages": "en", "name": "mine", "redirects": "none"}
    build(tmp_path, source=wiki.dump, **chosen)
    with pytest.raises(UserError, match="`languages` is de,mul, but an update keeps that of its base, which is en,mul"):
        update(tmp_path, wiki, languages="de")
    config = {"source": "changes", "base": 20260928, "redirects": "none", **wiki.config}
    build_until(tmp_path, Job("partition", 0), **config)
    shutil.move(wiki.changes, tmp_path / "copy")
    release = build(tmp_path, changes_url=tmp_path / "copy", **config)
    assert contents(release) == contents(build(tmp_path / "afresh", source=wiki.expected, **chosen))


def test_a_base_of_format_1_is_refused(tmp_path):
    with tarfile.open(ROOT / "tests/formats/1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with pytest.raises(UserError, match="it is of release format 1. Build afresh"):
        build(tmp_path, source=write_dump(tmp_path / "new.json", [item("Q1")]), base=tmp_path / "finished/published")


def test_a_base_that_loses_a_table_during_the_update_stops_it(tmp_path):
    base = build(tmp_path, source=write_dump(tmp_path / "old.json", [item("Q1", lastrevid=1)]))
    config = {"source": write_dump(tmp_path / "new.json", [item("Q2", lastrevid=2)]), "base": base}
    build_until(tmp_path, Job("plan_chunks"), **config)
    shutil.rmtree(base / "wikidata-labels")
    with pytest.raises(UserError, match="has lost its table main-labels"):
        build(tmp_path, **config)


def test_an_update_follows_its_base_to_another_folder(tmp_path):
    base = build(tmp_path / "old", source=write_dump(tmp_path / "old.json", [item("Q1")]))
    before = manifest(base)["counts"]["published"]
    source = write_dump(tmp_path / "new.json", [item("Q987654321")])
    build_until(tmp_path, Job("plan_chunks"), source=source, base=base)
    release = build(tmp_path, source=source, base=base.rename(tmp_path / "moved"))
    assert manifest(release)["counts"]["published"] == before + 1


def test_a_file_leaves_the_date_of_its_base_and_needs_the_same_base_to_resume(tmp_path):
    build(tmp_path, source=write_dump(tmp_path / "20260101.json", [item("Q1", lastrevid=1)]), tables="entities")
    source = write_dump(tmp_path / "20260505.json", [item("Q2", lastrevid=2)])
    build_until(tmp_path, Job("plan_chunks"), source=source, base="published")
    with pytest.raises(UserError, match="`base` was published and is now not given"):
        build(tmp_path, source=source)
    release = build(tmp_path, source=source, base="published/20260101")
    assert [row["id"] for row in rows(release, "wikidata-entities")] == ["Q1", "Q2"]
    assert manifest(tmp_path / "published/latest")["source"] | {"date": "20260101"} == manifest(release)["source"]


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({"tables": "labels"}, "lacks the table entities"),
        ({"tables": "entities,claims,claims_labels"}, "takes claims and labels of both sets"),
        ({"sets": "main"}, "takes claims and labels of both sets"),
        ({"tables": "entities,claims", "sets": "scholarly"}, "lacks the main set"),
        ({"tables": "entities", "limit_chunks": 1}, "is a trial"),
        ({"tables": "entities", "excerpt": True}, "is an excerpt"),
    ],
)
def test_a_base_that_cannot_give_an_exact_result_is_refused(tmp_path, wiki, config, problem):
    base = build(tmp_path, source=wiki.dump, **config)
    with pytest.raises(UserError, match=f"cannot be updated: it .*{problem}.* (Build afresh|config/small.yaml)"):
        update(tmp_path, wiki, base=base)


def test_a_file_replaces_entities_of_a_base_that_have_no_revision(tmp_path):
    base = build(tmp_path, source=write_dump(tmp_path / "old.json", [item("Q1"), item("Q2"), item("Q3")]))
    new = [item("Q1", labels={"de": term("de", "a")}), item("Q2", labels={"de": term("de", "b")}, lastrevid=5)]
    updated = build(tmp_path, source=write_dump(tmp_path / "new.json", new), base=base)
    labels = open_release(updated).scan("labels").collect().sort("id")
    assert labels.rows() == [("Q1", "de", "a"), ("Q2", "de", "b"), ("Q3", "en", "label of Q3")]


def test_a_base_without_revisions_or_with_an_unknown_table_or_a_subset_is_refused(tmp_path, wiki):
    base = build(tmp_path, source=write_dump(tmp_path / "20260928.json", [item("Q1")]), tables="entities")
    with pytest.raises(JobError, match="1 of its entities have no revision"):
        update(tmp_path, wiki)
    changes = {"table poems": {"selection": {"tables": ["entities", "poems"]}}, "is a subset": {"subset": ["--ids Q1"]}}
    for problem, change in changes.items():
        for path in base.glob("*/manifest.json"):
            content = json.loads(path.read_text())
            path.write_text(json.dumps(content | {"settings": content["settings"] | change}))
        with pytest.raises(UserError, match=problem):
            update(tmp_path, wiki, release="next")


def test_redirects_come_from_a_folder_whose_checksums_hold(tmp_path, wiki):
    config = {"source": wiki.dump, "tables": "entities,redirects"}
    with pytest.raises(UserError, match="give the folder or URL of those tables as `redirects`"):
        build(tmp_path, **config)
    page = next(wiki.tables.glob("*page.sql.gz"))
    good = page.read_bytes()
    page.write_bytes(good[::-1])
    with pytest.raises(JobError, match="does not have its published checksum"):
        build(tmp_path, redirects=wiki.tables, **config)
    page.write_bytes(good)
    with pytest.raises(UserError, match="`redirects` was .* and is now none"):
        build(tmp_path, redirects="none", **config)
    wiki.assert_redirects(build(tmp_path, redirects=f"{wiki.url}/wikidatawiki/20260920", **config), "before")


def test_a_build_from_a_mirror_without_the_tables_says_so_and_goes_without(tmp_path, wiki):
    shutil.rmtree(wiki.tables)
    release = build(tmp_path, source="latest", languages="en", **wiki.config)
    assert "will have no redirects" in (tmp_path / "work/20260928/logs/plan_chunks.log").read_text()
    assert not (release / "wikidata-redirects").exists()
