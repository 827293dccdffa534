"""`releases` and `prune`, in a folder and on the Hub alike."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import CommitOperationAdd, HfApi

from support.builds import JobError
from support.releases import add_users_file, paths, publish, refs
from wikidata_parquet import UserError, cli, open_release, promote, prune, releases
from wikidata_parquet.build.state.work import Job

HUB = "hf://tester"
LABELS = "wikidata-labels"
WEEKS = ["20260901", "20260908", "20260915"]


def publish_weeks(folder, destination, weeks=WEEKS, **config):
    for week in weeks:
        publish(folder, week, destination=destination, **config)


def names(destination):
    return [one.release for one in releases(destination)]


def assert_whole(destination, release):
    location = f"{destination}@{release}" if destination == HUB else f"{destination}/{release}"
    assert not list(open_release(location).differences())


def test_releases_are_listed_oldest_first(tmp_path, destination, capfd):
    publish(tmp_path, "20260908", destination=destination, tables="labels,entities")
    publish(tmp_path, "20260901", destination=destination, entities=7)
    newest = open_release(destination)
    size = sum(part.bytes for table in newest.tables for part in newest.manifest(table).files)
    old, new = releases(destination)
    assert (old.release, old.entities, old.latest) == ("20260901", 7, False)
    capfd.readouterr()
    assert cli.main(["releases", destination, "--format", "ndjson"]) == 0
    row = json.loads(capfd.readouterr().out.splitlines()[1])
    assert row == new._asdict()
    assert row == {"release": "20260908", "date": "20260908", "entities": 20, "bytes": size, "latest": True}


def test_prune_lists_first_and_removes_with_yes(tmp_path, destination, capsys):
    publish_weeks(tmp_path, destination)
    assert cli.main(["prune", destination, "--keep", "2"]) == 0
    assert "Would remove 20260901" in capsys.readouterr().out
    assert names(destination) == WEEKS
    assert cli.main(["prune", destination, "--keep", "2", "--yes"]) == 0
    assert names(destination) == WEEKS[1:]
    assert not Path(destination, WEEKS[0]).exists()
    for week in WEEKS[1:]:
        assert_whole(destination, week)
    assert prune(destination, 2, yes=True)[::2] == ([], [])
    with pytest.raises(UserError, match="must be 1 or more"):
        prune(destination, 0, yes=True)


def test_the_newest_and_what_came_after_it_stay(tmp_path, destination):
    publish_weeks(tmp_path, destination)
    promote(destination, WEEKS[1])
    kept = prune(destination, 1, yes=True).kept
    assert kept == {WEEKS[1]: "it is the newest", WEEKS[2]: "it came after the newest, and may yet be promoted"}
    assert names(destination) == WEEKS[1:]


def test_trials_and_narrower_releases_go_before_full_ones(tmp_path, destination):
    publish(tmp_path, WEEKS[0], destination=destination)
    publish(tmp_path, WEEKS[1], destination=destination, languages="en")
    publish(tmp_path, "20260910", destination=destination, limit_chunks=1)
    publish(tmp_path, WEEKS[2], destination=destination)
    assert [one.release for one in prune(destination, 1).removed] == ["20260910-trial", WEEKS[1], WEEKS[0]]
    prune(destination, 2, yes=True)
    assert names(destination) == [WEEKS[0], WEEKS[2]]


def test_releases_without_dates_go_in_the_order_of_publishing(tmp_path):
    publish_weeks(tmp_path, "published", ["v9", "v10", "v11"])
    prune(tmp_path / "published", 2, yes=True)
    assert names(tmp_path / "published") == ["v10", "v11"]


def test_a_damaged_release_takes_no_place_and_a_damaged_newest_stops_all(tmp_path):
    publish_weeks(tmp_path, "published")
    out = tmp_path / "published"
    shutil.rmtree(out / WEEKS[1] / LABELS / "en")
    assert [one.release for one in prune(out, 2).removed] == [WEEKS[1]]
    shutil.rmtree(out / WEEKS[2] / LABELS / "en")
    with pytest.raises(UserError, match="nothing was removed, because the newest .* is not whole"):
        prune(out, 1, yes=True)
    assert names(out) == WEEKS


def test_prune_spares_what_is_not_ours_in_a_folder(tmp_path):
    out = tmp_path / "published"
    publish(tmp_path, "20260801", name="other", promote=False)
    publish_weeks(tmp_path, "published")
    publish(tmp_path, "20260802", until=Job("publish", 0))
    shutil.copytree(out / WEEKS[0], out / "backup")
    (out / WEEKS[1]).rename(tmp_path / "other disk")
    (out / WEEKS[1]).symlink_to(tmp_path / "other disk")
    notes = out / WEEKS[0] / LABELS / "notes.txt"
    notes.touch()
    assert [one.release for one in prune(out, 1, yes=True).removed] == [WEEKS[0]]
    assert [path for path in (out / WEEKS[0]).rglob("*") if path.is_file()] == [notes]
    publish(tmp_path, "20260802")
    for release in ("20260801", "20260802", "backup", *WEEKS[1:]):
        assert_whole(out, release)


def test_prune_frees_hub_storage_week_after_week(tmp_path, hub):
    for week in [*WEEKS, "20260922"]:
        publish(tmp_path, week, destination=HUB)
        opened = open_release(HUB)
        notes = prune(HUB, 2, yes=True).notes
        assert opened.labels("Q1")["label"][0] == week
        assert hub.stats()["used_storage"][f"tester/{LABELS}"] == sum(one.bytes for one in releases(HUB))
    assert "has been squashed in 1 of the repos" in notes[0]
    assert refs(LABELS) == ({"main", f"keep-{WEEKS[2]}"}, {WEEKS[2], "20260922"})
    assert_whole(HUB, WEEKS[2])
    assert not list(open_release(HUB).differences())


@pytest.mark.parametrize("obstacle", ["commit", "tag", "build"])
def test_main_is_not_squashed_where_something_could_be_lost(tmp_path, hub, obstacle):
    publish_weeks(tmp_path, HUB, WEEKS[:2])
    if obstacle == "commit":
        add_users_file(LABELS, "LICENSE")
    elif obstacle == "tag":
        HfApi().create_tag(f"tester/{LABELS}", tag="mine", revision=WEEKS[0], repo_type="dataset")
    else:
        publish(tmp_path, WEEKS[2], destination=HUB, until=Job("publish", 0))
    branches, tags = refs(LABELS)
    main = HfApi().dataset_info(f"tester/{LABELS}").sha
    note = prune(HUB, 1, yes=True).notes[0]
    assert f"cannot be freed in tester/{LABELS}, because" in note
    assert obstacle in note
    assert refs(LABELS) == (branches, tags - {WEEKS[0]})
    assert HfApi().dataset_info(f"tester/{LABELS}").sha == main


def test_a_release_that_is_still_being_tagged_stays(tmp_path, hub):
    config = {"destination": HUB, "tables": "labels,entities"}
    publish(tmp_path, WEEKS[1], **config)
    hub.inject({"action": "status", "route": "create_tag", "status": 400, "skip": 1})
    with pytest.raises(JobError, match="could not tag"):
        publish(tmp_path, WEEKS[0], **config)
    assert prune(HUB, 1, yes=True).kept[WEEKS[0]] == "its build is not finished"
    publish(tmp_path, WEEKS[0], **config)
    assert_whole(HUB, WEEKS[0])


@pytest.mark.parametrize("route", ["delete_tag", "create_branch", "squash"])
def test_an_interrupted_prune_on_the_hub_is_finished_by_repeating_it(tmp_path, hub, route):
    publish_weeks(tmp_path, HUB, tables="labels,entities")
    hub.inject({"action": "status", "route": route, "status": 400, "skip": 1})
    with pytest.raises(UserError, match="could not"):
        prune(HUB, 2, yes=True)
    prune(HUB, 2, yes=True)
    assert names(HUB) == WEEKS[1:]
    for table in ("labels", "entities"):
        assert len(HfApi().list_repo_commits(f"tester/wikidata-{table}", repo_type="dataset")) == 1


def test_an_interrupted_prune_in_a_folder_is_finished_by_repeating_it(tmp_path, monkeypatch):
    publish_weeks(tmp_path, "published", tables="labels,entities")
    unlink = Path.unlink

    def stop_in_the_second_repo(path, **options):
        if path.match(f"{LABELS}/README.md"):
            raise KeyboardInterrupt
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", stop_in_the_second_repo)
        assert cli.main(["prune", str(tmp_path / "published"), "--keep", "2", "--yes"]) == 130
    prune(tmp_path / "published", 2, yes=True)
    assert sorted(path.name for path in (tmp_path / "published").iterdir()) == [*WEEKS[1:], "latest"]


def test_the_repos_of_a_table_that_this_version_does_not_know_are_promoted_and_pruned(tmp_path, hub):
    publish(tmp_path, WEEKS[0])
    later = tmp_path / "published" / WEEKS[0]
    shutil.copytree(later / LABELS, later / "wikidata-future")
    api = HfApi()
    for repo in later.iterdir():
        manifest = json.loads((repo / "manifest.json").read_text())
        manifest["table"] = repo.name.removeprefix("wikidata-")
        manifest["settings"]["selection"]["tables"].append("future")
        (repo / "manifest.json").write_text(json.dumps(manifest))
        repo_id = api.create_repo(repo.name, repo_type="dataset", private=True).repo_id
        api.create_branch(repo_id, branch="upload", repo_type="dataset")
        additions = [CommitOperationAdd(str(path.relative_to(repo)), path) for path in repo.rglob("*.*")]
        api.create_commit(repo_id, additions, commit_message="Add", repo_type="dataset", revision="upload")
        api.create_tag(repo_id, tag=WEEKS[0], revision="upload", repo_type="dataset")
    promote(HUB, WEEKS[0])
    assert len(paths("wikidata-future")) == 3
    assert publish(tmp_path / "next", WEEKS[1], destination=HUB) == ""
    assert paths("wikidata-future") == set()
    prune(HUB, 1, yes=True)
    assert refs("wikidata-future")[1] == set()
    assert publish(tmp_path, WEEKS[1]) == ""
    prune(tmp_path / "published", 1, yes=True)
    assert not later.exists()
