"""Publishing without a build: parts of one release go into another, and commits find their size."""

from pathlib import Path

import msgspec
import pytest
from huggingface_hub import CommitOperationAdd, HfApi

from support.releases import paths, publish
from wikidata_parquet import UserError, open_release, promote
from wikidata_parquet.format.manifest import ManifestHeader
from wikidata_parquet.storage.hub.repo import HubRepo
from wikidata_parquet.storage.location import open_store, pin_release
from wikidata_parquet.storage.publishing import publish_release
from wikidata_parquet.storage.repo import read_manifest

LABELS = "wikidata-labels"
PART = "en/part-00000-of-00001.parquet"
RENAMED = "en/part-0-of-1.parquet"


def republish(tmp_path, source, destination, finish=True):
    """Publish the one part of a release as the release `again`, under another path."""
    (repo,) = pin_release(source)
    old = read_manifest(repo)
    parts = [msgspec.structs.replace(old.files[0], path=RENAMED)]
    new = msgspec.structs.replace(old, release="again", build="b2", files=parts)
    store = open_store(
        destination, msgspec.convert(new, ManifestHeader, from_attributes=True), True, tmp_path / "copies"
    )
    store.begin()
    receipts = store.reuse(LABELS, repo, {RENAMED: old.files[0]})
    if finish:
        publish_release(store, [new], {LABELS: receipts}, tmp_path / "metadata")
        promote(destination, "again")
        release = open_release(destination)
        assert (release.name, list(release.differences(tmp_path / "base.json.gz"))) == ("again", [])


def transfers(hub):
    routes = hub.stats()["routes"]
    return routes.get("storage_put", 0), routes.get("storage_get", 0)


def test_a_part_is_reused_in_a_folder_by_a_hard_link(tmp_path):
    publish(tmp_path, "base")
    republish(tmp_path, tmp_path / "published", tmp_path / "published")
    assert (tmp_path / "published/again" / LABELS / RENAMED).samefile(tmp_path / "published/base" / LABELS / PART)


@pytest.mark.parametrize("storage_version", [1, 2])
def test_a_part_is_reused_on_the_hub_by_reference(tmp_path, hub, waits, storage_version):
    publish(tmp_path, "base", destination="hf://tester")
    hub.configure(storage_version=storage_version)
    before = transfers(hub)
    republish(tmp_path, "hf://tester", "hf://tester", finish=False)
    assert transfers(hub) == before
    republish(tmp_path, "hf://tester", "hf://tester")


@pytest.mark.parametrize("to_hub", [True, False])
def test_between_a_folder_and_the_hub_a_part_is_transferred_once(tmp_path, hub, waits, to_hub):
    source, target = (tmp_path / "out", "hf://tester") if to_hub else ("hf://tester", tmp_path / "out")
    publish(tmp_path, "base", destination=source)
    puts, gets = transfers(hub)
    for _ in range(2):
        republish(tmp_path, source, target, finish=False)
    assert transfers(hub) == ((puts + 1, gets) if to_hub else (puts, gets + 1))
    republish(tmp_path, source, target)


def test_a_copy_by_reference_that_goes_wrong_is_transferred_instead(tmp_path, hub, waits):
    publish(tmp_path, "base", destination="hf://tester")
    hub.inject({"action": "corrupt", "path": RENAMED})
    republish(tmp_path, "hf://tester", "hf://tester")
    assert not hub.stats()["pending_faults"]
    assert not list((tmp_path / "copies").rglob("*.parquet"))


@pytest.mark.parametrize("content", [None, "reversed"])
def test_a_damaged_part_is_not_reused(tmp_path, destination, content):
    publish(tmp_path, "base")
    part = Path(tmp_path, "published/base", LABELS, PART)
    if content:
        part.write_bytes(part.read_bytes()[::-1])
    else:
        part.unlink()
    with pytest.raises(UserError, match=f"base/{LABELS}/{PART} is missing, or differs from its manifest"):
        republish(tmp_path, tmp_path / "published", destination)


def commit_many(count):
    repo = HubRepo("tester/many")
    repo.create(private=True)
    repo.commit("main", "Add", lambda: [CommitOperationAdd(f"{number}.txt", b"x") for number in range(count)])
    assert len(paths("many")) == count


def test_commits_start_small(hub):
    commit_many(956)
    assert (hub.stats()["commits"], hub.stats()["max_operations"]) == (4, 250)


@pytest.mark.parametrize("limit", ["timeout_operations", "max_operations"])
def test_commits_are_split_until_the_hub_takes_them(hub, waits, limit):
    hub.configure(**{limit: 60})
    commit_many(956)
    assert hub.stats()["commits"] < 30


def test_commits_grow_again_after_an_outage_and_do_not_shrink_for_the_quota(hub, waits):
    hub.inject({"action": "commit_quota", "route": "commit", "count": 3})
    commit_many(250)
    assert hub.stats()["commits"] == 1
    hub.inject({"action": "status", "route": "commit", "status": 503, "count": 10})
    commit_many(1200)
    assert hub.stats()["commits"] < 30


def test_queries_read_the_old_release_while_main_is_mixed(tmp_path, hub, waits):
    publish(tmp_path, "20260901", destination="hf://tester")
    publish(tmp_path, "20260908", destination="hf://tester", promote=False)
    (new,) = pin_release("hf://tester@20260908")
    with new.whole(read_manifest(new).files[0]) as part:
        HfApi().upload_file(path_or_fileobj=part, path_in_repo=PART, repo_id=f"tester/{LABELS}", repo_type="dataset")
    release = open_release("hf://tester")
    assert release.labels("Q1").rows() == [("Q1", "20260901", "en")]
    assert list(release.differences())
