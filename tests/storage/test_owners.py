"""A build changes only what is its own, and private data stays private."""

from contextlib import chdir
from pathlib import Path

import pytest
from huggingface_hub import HfApi

from support.builds import JobError
from support.releases import add_users_file, paths, publish, refs
from wikidata_parquet import UserError, cli, open_release
from wikidata_parquet.build.state.opening import open_build
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.settings import parse_settings
from wikidata_parquet.storage.hub.repo import HubRepo

HUB = {"destination": "hf://tester"}
LABELS = "wikidata-labels"


def new_store(folder, destination):
    """The store of a build that has not begun. Each call gives another build."""
    settings = parse_settings({"destination": destination, "tables": "labels", "sets": "main", "release": "same"})
    with chdir(folder):
        return open_build(settings, 1, folder).destination


def set_private(private):
    HfApi().update_repo_settings(f"tester/{LABELS}", private=private, repo_type="dataset")


def is_private(repo):
    return HfApi().dataset_info(f"tester/{repo}").private


@pytest.mark.parametrize("until", [Job("plan_chunks"), Job("upload", 0), Job("publish", 0)])
@pytest.mark.parametrize("tables", ["labels", "claims"])
def test_a_second_build_of_a_release_is_refused_and_the_first_finishes(tmp_path, destination, until, tables):
    publish(tmp_path / "one", "same", destination=destination, until=until)
    with pytest.raises(JobError, match="plan_chunks: .* belongs to another build"):
        publish(tmp_path / "other", "same", entities=3, destination=destination, tables=tables)
    publish(tmp_path / "one", "same", destination=destination)
    assert not list(open_release(destination).differences(tmp_path / "one/same.json.gz"))


def test_giving_a_build_up_makes_way_for_another(tmp_path, destination):
    publish(tmp_path / "one", "same", destination=destination, until=Job("upload", 0))
    with chdir(tmp_path / "one"):
        assert cli.main(["redo", "build"]) == 0
    publish(tmp_path / "other", "same", entities=3, destination=destination)
    assert not list(open_release(destination).differences(tmp_path / "other/same.json.gz"))


def test_a_build_can_begin_again_and_only_it_can_discard_its_work(tmp_path, destination):
    first, second = new_store(tmp_path, destination), new_store(tmp_path, destination)
    second.check_access()
    first.begin()
    first.begin()
    second.discard()
    second.discard_unowned()
    with pytest.raises(UserError, match="belongs to another build"):
        second.begin()
    first.check_access()
    first.discard()
    second.begin()


def test_of_two_builds_that_create_a_branch_at_once_one_is_refused(tmp_path, hub, monkeypatch):
    first, second = new_store(tmp_path, "hf://tester"), new_store(tmp_path, "hf://tester")
    first_commit = HubRepo.first_commit

    def let_the_second_overtake(repo):
        monkeypatch.setattr(HubRepo, "first_commit", first_commit)
        second.begin()
        return first_commit(repo)

    monkeypatch.setattr(HubRepo, "first_commit", let_the_second_overtake)
    with pytest.raises(UserError, match="belongs to another build"):
        first.begin()
    second.check_access()
    assert refs(LABELS) == ({"main", "build-same"}, set())


def test_a_build_folder_or_branch_without_an_owner_goes_only_on_request(tmp_path, destination):
    mine = Path(destination, ".build-same/mine.csv")
    if destination.startswith("hf://"):
        add_users_file(LABELS, mine.name, branch="build-same")
    else:
        mine.parent.mkdir(parents=True)
        mine.touch()
    with pytest.raises(JobError, match="plan_chunks: .* was not made by this build"):
        publish(tmp_path / "one", "same", destination=destination)
    store = new_store(tmp_path, destination)
    store.discard()
    assert mine.exists() or paths(LABELS, "build-same") == {mine.name}
    store.discard_unowned()
    assert publish(tmp_path / "one", "same", destination=destination) == ""


@pytest.mark.parametrize("path", ["old.csv", "README.md", "manifest.json"])
def test_a_users_own_repo_is_refused_before_any_work(tmp_path, hub, path):
    add_users_file(LABELS, path)
    with pytest.raises(JobError, match=f"plan_chunks: the repo tester/{LABELS} holds files .* such as {path}"):
        publish(tmp_path, "same", **HUB)
    assert (paths(LABELS), refs(LABELS)) == ({path}, ({"main"}, set()))
    publish(tmp_path, "same", name="other", **HUB)
    assert open_release("hf://tester/other").name == "same"


def test_a_branch_with_the_name_of_the_release_is_refused_before_any_work(tmp_path, hub):
    add_users_file(LABELS, "mine.csv", branch="same")
    with pytest.raises(JobError, match="plan_chunks: .* exists already"):
        publish(tmp_path, "same", **HUB)


def test_a_private_build_is_refused_a_public_repo(tmp_path, hub):
    HfApi().create_repo(f"tester/{LABELS}", repo_type="dataset", private=False)
    with pytest.raises(JobError, match="plan_chunks: .* is public, and this build is private"):
        publish(tmp_path, "same", **HUB)
    assert not hub.stats()["bytes_uploaded"]
    assert publish(tmp_path, "same", private=False, **HUB) == ""


@pytest.mark.parametrize("until", [Job("plan_chunks"), Job("cleanup", 0), Job("publish", 0)])
def test_nothing_is_sent_to_a_repo_that_was_made_public_meanwhile(tmp_path, hub, until):
    sent = []

    def make_public(job):
        if job == until:
            set_private(False)
            sent.append(hub.stats()["bytes_uploaded"])

    with pytest.raises(JobError, match="is public, and this build is private"):
        publish(tmp_path, "same", after=make_public, **HUB)
    with pytest.raises(UserError, match="is public, and this build is private"):
        publish(tmp_path, "same", **HUB)
    assert [hub.stats()["bytes_uploaded"]] == sent
    set_private(True)
    assert publish(tmp_path, "same", **HUB) == ""


def test_a_public_build_leaves_a_private_repo_private_and_says_so(tmp_path, hub, capsys):
    HfApi().create_repo(f"tester/{LABELS}", repo_type="dataset", private=True)
    publish(tmp_path, "same", tables="labels,claims", private=False, **HUB)
    assert f"stay private although private=false: {LABELS}." in capsys.readouterr().err
    assert (is_private(LABELS), is_private("wikidata-claims")) == (True, False)


def test_a_resumed_build_creates_no_public_repo(tmp_path, hub):
    publish(tmp_path, "same", until=Job("plan_chunks"), **HUB)
    HfApi().delete_repo(f"tester/{LABELS}", repo_type="dataset")
    publish(tmp_path, "same", private=False, **HUB)
    assert is_private(LABELS)
