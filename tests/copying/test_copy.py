"""A copy is a release like any other."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
from types import SimpleNamespace
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest

from support.builds import ROOT, build, contents, manifest, rows
from support.check_release import assert_faithful, mentioned_ids, snaks_of
from support.dumps import item, random_entities, snak, statement, write_dump
from support.releases import refs, run_promote_command
from support.wikimedia import make_days, serve
from wikidata_parquet import UserError, cli, copy, open_release, promote, releases
from wikidata_parquet.sorting import runs

UNPARSED = statement(snak("P1", "time", "broken") | {"datavalue": {"value": "broken", "type": "time", "error": "x"}})
ENTITIES = [item("Q1", UNPARSED), *random_entities(random.Random(2), 60), item("Q2", UNPARSED, UNPARSED)]
FEW = {"sets": "main", "tables": "entities,labels"}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return build(folder, source=write_dump(folder / "dump.json.gz", ENTITIES))


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The temporary folder, which every copy must leave empty."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield folder
    assert not list(folder.glob("wikidata-*"))


def built(folder, entities, **config):
    return build(folder, source=write_dump(folder / "dump.json.gz", entities), **config)


def assert_verifies(location):
    assert not list(open_release(location).differences())


def test_a_release_goes_to_the_hub_and_back_with_each_byte_sent_once(tmp_path, whole, hub, waits):
    hub.inject(
        {"action": "drop", "route": "commit", "after": True, "skip": 20},
        {"action": "status", "route": "commit", "status": 504, "skip": 25},
        {"action": "cut", "route": "storage_get"},
    )
    there = copy(whole, "hf://tester/mine")
    assert (there.location, there.entities, there.held_back) == ("hf://tester/mine@dump", len(ENTITIES), "")
    assert all(repo.private for repo in hub.server.hub.repos.values())
    sent = hub.stats()["bytes_uploaded"]
    assert hub.stats()["routes"]["storage_put"] == len(list(whole.glob("*/*/*.parquet")))
    assert copy(whole, "hf://tester/mine") == there
    assert hub.stats()["bytes_uploaded"] == sent

    copy("hf://tester/mine", tmp_path, name="wikidata")
    assert not hub.stats()["pending_faults"]
    assert_faithful(whole.parents[1] / "dump.json.gz", tmp_path / "latest")
    assert_verifies(tmp_path)
    assert manifest(tmp_path / "dump")["files"] == manifest(whole)["files"]


@pytest.mark.parametrize(
    "choice", [{"languages": "fr", "sites": "enwiki"}, {"sets": "scholarly"}, {"tables": "entities,aliases,triples"}]
)
def test_a_narrower_copy_equals_a_build_with_those_settings(tmp_path, whole, choice):
    copy(whole, tmp_path / "copy", **choice)
    copied, expected = tmp_path / "copy/dump", built(tmp_path, ENTITIES, **choice)
    assert contents(copied) == contents(expected)
    for repo in (path.name for path in expected.iterdir()):
        assert all(manifest(copied, repo)[key] == manifest(expected, repo)[key] for key in ("counts", "settings"))
    assert not list(open_release(copied).differences(tmp_path / "dump.json.gz"))
    for path in copied.glob("*/*/*.parquet"):
        assert path.parts[-3].endswith(("entities", "names")) or path.samefile(whole / path.relative_to(copied))


def test_a_subset_equals_a_build_of_its_entities_and_keeps_the_labels_that_it_mentions(tmp_path, whole):
    chosen = ENTITIES[::3]
    (tmp_path / "ids.txt").write_text("\n".join(entity["id"] for entity in chosen))
    assert cli.main(["copy", str(whole), str(tmp_path / "copy"), "--ids", str(tmp_path / "ids.txt")]) == 0
    copied, expected = tmp_path / "copy/latest", built(tmp_path, chosen)
    for dump in (whole.parents[1] / "dump.json.gz", tmp_path / "dump.json.gz"):
        assert not list(open_release(copied).differences(dump))
    other = write_dump(tmp_path / "other.json.gz", [item("Q1"), *chosen[2:]])
    found = list(open_release(copied).differences(other))
    assert {"Q1: differs from the dump in claims", f"{chosen[1]['id']}: is not in the dump"} <= set(found)
    assert "a subset of 21 entities" in (copied / "wikidata-claims/README.md").read_text()

    def without_mentioned(release):
        return {place: some for place, some in contents(release).items() if "claims_labels" not in place[0]}

    assert without_mentioned(copied) == without_mentioned(expected)
    counts = manifest(copied)["counts"]
    assert (counts["published"], counts["left_out"], counts["unparsed"]) == (21, 41, 1)
    for repo in ("wikidata-claims", "wikidata-scholar-claims"):
        mentioned = {id_ for row in rows(copied, repo) for one in snaks_of(row) for id_ in mentioned_ids(one)}
        before = rows(whole, f"{repo}_labels", "en")
        assert rows(copied, f"{repo}_labels", "en") == [row for row in before if row["id"] in mentioned]
    labelled = {row["id"] for row in rows(copied, "wikidata-claims_labels", "en")}
    assert labelled - {entity["id"] for entity in chosen}

    copy(whole, tmp_path / "alone", tables="claims_labels", ids=[entity["id"] for entity in chosen])
    assert contents(tmp_path / "alone/dump").items() <= contents(copied).items()


def test_a_subset_replaces_by_itself_only_one_with_the_same_conditions(tmp_path, whole):
    nearly_all = {"ids": [entity["id"] for entity in ENTITIES[1:]], "tables": "entities"}
    copy(whole, tmp_path, tables="entities")
    held_back = copy(whole, tmp_path, release="some", **nearly_all).held_back
    assert "it is a subset" in held_back
    with pytest.raises(UserError, match="it is a subset"):
        promote(tmp_path, "some", if_newer=True)
    assert open_release(tmp_path).name == "dump"
    run_promote_command(held_back)
    assert not copy(whole, tmp_path, release="again", **nearly_all).held_back
    assert copy(whole, tmp_path, release="quiet", promote=False, **nearly_all).held_back
    assert open_release(tmp_path).name == "again"


def test_a_rewritten_table_gets_row_groups_of_the_size_that_it_declares(tmp_path, monkeypatch):
    def row_groups(release):
        return pq.read_metadata(next(release.glob("wikidata-entities/all/*"))).num_row_groups

    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 1000)
    source = built(tmp_path, [item(f"Q{number}") for number in range(1, 400)], **FEW)
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 3000)
    copy(source, tmp_path / "copy", tables="entities")
    assert 1 < row_groups(tmp_path / "copy/dump") < row_groups(source)


def test_an_update_of_a_copy_goes_on_from_the_last_day_of_its_source(tmp_path):
    with serve(make_days(tmp_path / "wiki", 0)) as wiki:
        build(tmp_path, source=wiki.dump, tables="entities")
        source = build(tmp_path, source="changes", until=20260929, **wiki.config)
        copy(source, tmp_path / "other/published")
        assert manifest(tmp_path / "other/published/latest")["update"] == manifest(source)["update"]
        updated = build(tmp_path / "other", source="changes", **wiki.config)
    assert manifest(updated)["update"]["first_day"] == "20260930"


def test_a_copy_needs_room_only_for_files_that_it_cannot_link_and_has_not_stored(tmp_path, whole, monkeypatch):
    disk = SimpleNamespace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    size = copy(whole, tmp_path / "linked").bytes
    monkeypatch.setattr("wikidata_parquet.files.same_disk", lambda one, other: False)
    disk.free = size - 1
    with pytest.raises(UserError, match="the rest of this copy needs about"):
        copy(whole, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
    disk.free = size
    with monkeypatch.context() as patch:
        patch.setattr("wikidata_parquet.copying.copy.publish_release", Mock(side_effect=KeyboardInterrupt))
        assert cli.main(["copy", str(whole), str(tmp_path / "copy")]) == 130
    disk.free = 0
    assert copy(whole, tmp_path / "copy").bytes == size


def test_a_killed_copy_resumes_from_the_destination_alone(tmp_path, whole, hub, monkeypatch):
    kills, take_fault = [], hub.server.hub.take_fault

    def kill_once_at_each_point(actions, route, path):
        is_point = route in ("lfs_batch", "create_tag") or (route == "delete_branch" and path.endswith("build-dump"))
        if (is_point or path.endswith("commit/main")) and "entities" in path and route not in kills:
            kills.append(route)
            os.kill(run.pid, signal.SIGKILL)
        return take_fault(actions, route, path)

    arguments = ["copy", whole, "hf://tester", "--sets", "main", "--tables", "labels,entities,claims"]
    command = [sys.executable, "-c", "import sys, wikidata_parquet.cli as cli; sys.exit(cli.main())", *arguments]
    run = None
    with monkeypatch.context() as patch:
        patch.setattr(hub.server.hub, "take_fault", kill_once_at_each_point)
        while run is None or run.returncode == -signal.SIGKILL:
            with subprocess.Popen(command) as run:
                pass
    assert (run.returncode, len(kills)) == (0, 4)
    assert_verifies("hf://tester")
    assert refs("wikidata-claims") == ({"main"}, {"dump"})
    assert hub.stats()["routes"]["storage_put"] == len(list(hub.download(tmp_path, "dump").glob("*/*/*.parquet")))


def test_a_copy_within_the_hub_moves_no_part(whole, hub):
    copy(whole, "hf://tester", private=False, sets="main", tables="labels")
    before = hub.stats()["routes"]["storage_put"]
    assert "lacks the languages" in copy("hf://tester", "hf://tester", release="fr", languages="fr", private=False)[-1]
    assert (hub.stats()["routes"]["storage_put"], hub.stats()["routes"].get("storage_get")) == (before, None)
    assert open_release("hf://tester@fr").languages == ["fr", "mul"]
    with pytest.raises(UserError, match="is public"):
        copy(whole, "hf://tester", release="secret", **FEW)


def test_a_release_of_format_1_copies_in_its_own_format(tmp_path):
    with tarfile.open(ROOT / "tests/formats/1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    source = tmp_path / "finished/published"
    copy(source, tmp_path / "whole")
    assert not list(open_release(tmp_path / "whole").differences(tmp_path / "dump.json.gz"))
    ids = [row["id"] for row in rows(source / "latest", "wikidata-entities")][::2]
    assert copy(source, tmp_path / "some", ids=ids).entities == len(ids)
    assert_verifies(tmp_path / "some")
    assert list(open_release(tmp_path / "some").entities(ids)) == list(open_release(source).entities(ids))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"languages": "xx"}, "no language 'xx'"),
        ({"tables": "lables"}, "Did you mean labels"),
        ({"release": "../up"}, "`release` cannot be"),
        ({"ids": "Q1", "sets": "scholarly"}, "nothing to copy"),
        ({"set": "main", "sets": "scholarly"}, "not among those to copy"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_written(tmp_path, whole, choice, message):
    with pytest.raises(UserError, match=message):
        copy(whole, tmp_path / "copy", **choice)
    assert not list(tmp_path.iterdir())


def test_damage_is_not_passed_on_and_no_release_is_overwritten(tmp_path):
    source = built(tmp_path, ENTITIES[:1], **FEW)
    with pytest.raises(UserError, match="never overwritten"):
        copy(source, source.parent)
    part = source / "wikidata-entities" / manifest(source)["files"][0]["path"]
    content = part.read_bytes()
    part.write_bytes(content[::-1])
    with pytest.raises(UserError, match="differs from its manifest"):
        copy(source, tmp_path / "copy")
    assert not (tmp_path / "copy/dump").exists()
    part.write_bytes(content)
    copy(source, tmp_path / "copy")
    assert [info.latest for info in releases(tmp_path / "copy")] == [True]
