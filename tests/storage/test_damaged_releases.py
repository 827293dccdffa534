"""Whatever opens a release notices what is wrong with it. Nothing is copied as a link, or deleted through one."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from support.builds import JobError, StoppedError, build, contents
from support.dumps import item, write_dump
from support.releases import publish
from support.wikimedia import write_redirect_tables
from wikidata_parquet import UserError, copy, diff, open_release, promote, prune, releases

ENTITIES = [item("P10", type="property", datatype="string", lastrevid=1), *(item(f"Q{n}", lastrevid=1) for n in (1, 2))]


@pytest.fixture
def release(tmp_path):
    """Q3 is a redirect."""
    tables = write_redirect_tables(tmp_path / "sql", {"Q3": "Q1"})
    return build(tmp_path, source=write_dump(tmp_path / "20260928.json", ENTITIES), redirects=tables)


def update(folder, base):
    return build(folder, source=write_dump(folder / "more.json", [item("Q4", lastrevid=2)]), base=base)


@pytest.mark.parametrize(
    ("repo", "mends_rows", "problem"),
    [("labels", False, "its files have 0 rows, and its counts say 3"), ("entities", True, "it has 0 entities, and")],
)
def test_a_manifest_that_has_lost_entries_is_refused(tmp_path, release, repo, mends_rows, problem):
    manifest = json.loads((path := release / f"wikidata-{repo}/manifest.json").read_text())
    counts = manifest["counts"] | ({"rows": 0} if mends_rows else {})
    path.write_text(json.dumps(manifest | {"files": [], "counts": counts}))
    for use in (
        lambda: open_release(release),
        lambda: promote(release.parent, release.name),
        lambda: prune(release.parent, keep=1),
        lambda: copy(release, tmp_path / "copy"),
        lambda: update(tmp_path, release),
    ):
        with pytest.raises(UserError, match=problem):
            use()


def test_a_manifest_must_list_all_parts_of_a_key(tmp_path, small):
    release = build(tmp_path, **small, tables="claims", part_mb=0.005)
    manifest = json.loads((path := release / "wikidata-claims/manifest.json").read_text())
    manifest["counts"]["rows"] -= manifest["files"].pop()["rows"]
    path.write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="the files that it lists in all are not numbered"):
        open_release(release)


def test_a_table_that_is_gone_is_an_error_and_no_empty_answer(tmp_path, release):
    old = build(tmp_path / "old", source=write_dump(tmp_path / "old.json", [*ENTITIES, item("Q3", lastrevid=1)]))
    assert diff(old, release).rows() == [("Q3", "redirected")]
    shutil.rmtree(release / "wikidata-redirects/all")
    for use in (lambda: diff(old, release), lambda: open_release(release).labels("Q3")):
        with pytest.raises(UserError, match="wikidata-redirects/all/.* is missing"):
            use()
    shutil.rmtree(release / "wikidata-redirects")
    with pytest.raises(UserError, match="lacks wikidata-redirects"):
        diff(old, release)
    shutil.rmtree(release / "wikidata-entities/all")
    with pytest.raises(UserError, match="wikidata-entities/all/.* is missing"):
        open_release(release).find("wd:P10")


def test_a_release_that_is_pruned_while_it_is_open_gives_errors(tmp_path, release):
    opened = open_release(release)
    update(tmp_path, release)
    prune(release.parent, keep=1, yes=True)
    for use in (opened.find, opened.get, opened.labels):
        with pytest.raises(UserError, match="is missing or damaged"):
            use("wd:P10")


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_copy_and_an_update_of_links_stand_alone(tmp_path, release, is_relative):
    def link(source, target):
        Path(target).symlink_to(os.path.relpath(source, Path(target).parent) if is_relative else source)

    before, links = contents(release), shutil.copytree(release, tmp_path / "links", copy_function=link)
    copied, updated = Path(copy(links, tmp_path / "copy").location), update(tmp_path / "update", links)
    shutil.rmtree(release)
    assert not [path for folder in (copied, updated) for path in folder.rglob("*") if path.is_symlink()]
    assert contents(copied) == before
    assert not list(open_release(updated).differences())


@pytest.mark.parametrize("linked", ["wikidata-labels", "wikidata-labels/en"])
def test_prune_deletes_nothing_through_a_link(tmp_path, linked):
    old, new = (tmp_path / "published" / name for name in ("20260901", "20260908"))
    for folder in (old, new):
        publish(tmp_path, folder.name, tables="entities,labels")
    shutil.rmtree(old / linked)
    (old / linked).symlink_to(new / linked)
    prune(old.parent, keep=1, yes=True)
    assert not old.exists()
    assert not list(open_release(new).differences())


def test_prune_spares_a_release_that_another_has_links_to(tmp_path):
    old, new = (tmp_path / "published" / name for name in ("20260901", "20260908"))
    publish(tmp_path, old.name)
    copy(old, old.parent, release=new.name)
    shutil.rmtree(new / "wikidata-labels/en")
    (new / "wikidata-labels/en").symlink_to(old / "wikidata-labels/en")
    assert prune(old.parent, keep=1, yes=True).kept[old.name] == "20260908 has links to its files"
    assert not list(open_release(new).differences())


def test_prune_may_be_killed_at_any_deletion_and_leaves_the_name_free(tmp_path, monkeypatch):
    for name in ("20260901", "20260908"):
        publish(tmp_path, name, tables="entities,labels")
    (tmp_path / "published/mine").mkdir()
    for fatal in count(1):
        destination, calls = shutil.copytree(tmp_path / "published", tmp_path / str(fatal), symlinks=True), count(1)

        def dying(real, calls=calls, fatal=fatal):
            def call(*arguments, **options):
                if next(calls) == fatal:
                    raise StoppedError
                real(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                prune(destination, keep=1, yes=True)
                break
            except StoppedError:
                pass
        prune(destination, keep=1, yes=True)
        assert sorted(path.name for path in destination.iterdir()) == ["20260908", "latest", "mine"]
    assert fatal > 10


def test_a_release_without_triples_does_not_replace_one_with_them(tmp_path, destination):
    seven = "labels,descriptions,aliases,links,entities,claims,claims_labels"
    publish(tmp_path, "20260901", tables="all", destination=destination)
    for name in ("20260908", "20260915"):
        assert "it lacks the tables triples, qualifiers" in publish(
            tmp_path, name, tables=seven, destination=destination
        )
    assert not prune(destination, keep=1, yes=True).removed
    assert [one.release for one in releases(destination) if one.latest] == ["20260901"]


def test_repos_are_created_only_if_absent_and_a_daily_quota_is_not_waited_for(tmp_path, hub, waits):
    publish(tmp_path, "20260901", destination="hf://tester")
    hub.inject({"action": "status", "status": 429, "route": "create_repo", "seconds": 86_400})
    publish(tmp_path, "20260908", destination="hf://tester")
    with pytest.raises(JobError, match="could not create tester/wikidata-claims .* Try again in 144\\d min"):
        publish(tmp_path, "20260915", destination="hf://tester", tables="labels,claims")
    assert not waits
