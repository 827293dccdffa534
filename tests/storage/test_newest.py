"""Which release users get by default, in a folder and on the Hub alike."""

import tarfile

import pytest
from huggingface_hub import CommitOperationAdd, HfApi

from support.builds import ROOT
from support.releases import add_users_file, paths, publish, run_promote_command
from wikidata_parquet import UserError, open_release, promote
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.storage.hub import destination

BOTH = "labels,claims"


def newest(destination):
    """The release must be whole, and mixed with no other."""
    release = open_release(destination)
    assert not list(release.differences())
    return release.name


@pytest.mark.parametrize(
    ("release", "config", "reason"),
    [
        ("20260901", {}, "its dump is of 20260901, and that of 20260908 is of 20260908"),
        ("20260915", {"entities": 18}, "it has less than 95% of the entities of 20260908 (18 of 20)"),
        ("humans", {"entities": 2}, "it has less than 95% of the entities of 20260908 (2 of 20)"),
        ("undated", {"entities": 19}, "its source has no date, and it has fewer entities than 20260908"),
        ("20260915", {"tables": "claims"}, "it lacks the table labels, which 20260908 has"),
        ("20260915", {"languages": "en"}, "it lacks the languages other than en, mul"),
        ("20260915", {"sets": "scholarly"}, "it lacks the set main"),
        ("20260915-trial", {"limit_chunks": 1}, "it is a trial"),
        ("20260915", {"promote": False}, "the setting `promote` is false"),
        ("sample", {"source": "sample"}, "it is the built-in sample"),
    ],
)
def test_a_lesser_release_is_held_back_until_its_command_is_run(tmp_path, destination, release, config, reason):
    publish(tmp_path, "20260908", destination=destination)
    held_back = publish(tmp_path, release, destination=destination, **config)
    assert reason in held_back
    assert newest(destination) == "20260908"
    run_promote_command(held_back)
    assert newest(destination) == release


@pytest.mark.parametrize(
    ("release", "config"),
    [("20260915", {"entities": 19}), ("undated", {}), ("20260915", {"tables": BOTH, "sets": "all"})],
)
def test_a_newer_header_becomes_the_newest(tmp_path, destination, release, config):
    publish(tmp_path, "20260908", destination=destination)
    assert publish(tmp_path, release, destination=destination, **config) == ""
    assert newest(destination) == release


def test_any_release_replaces_the_whole_sample(tmp_path, destination):
    publish(tmp_path, "sample", source="sample", tables=BOTH, destination=destination)
    assert publish(tmp_path, "20260901", entities=1, destination=destination) == ""
    assert newest(destination) == "20260901"


def test_promote_goes_back_and_forth_and_can_be_repeated(tmp_path, destination):
    publish(tmp_path, "20260901", destination=destination)
    publish(tmp_path, "20260908", destination=destination, tables=BOTH)
    for release in ("20260901", "20260901", "20260908"):
        promote(destination, release)
        assert newest(destination) == release
    with pytest.raises(UserError, match="has no release 'latest'. It has 20260901, 20260908"):
        promote(destination, "latest")
    with pytest.raises(UserError, match="holds no release"):
        promote(f"{destination}/20260901", "20260901")


def test_a_release_of_the_first_format_can_be_promoted(tmp_path, destination):
    with tarfile.open(ROOT / "tests/formats/2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = (tmp_path / "finished/published/latest").resolve()
    if destination.startswith("hf://"):
        api = HfApi()
        for repo in old.iterdir():
            repo_id = api.create_repo(repo.name, repo_type="dataset", private=True).repo_id
            additions = [CommitOperationAdd(str(path.relative_to(repo)), path) for path in repo.rglob("*.*")]
            api.create_commit(repo_id, additions, commit_message="Release", repo_type="dataset")
            api.create_tag(repo_id, tag=old.name, repo_type="dataset")
    else:
        old.parent.rename(destination)
    run_promote_command(publish(tmp_path, "20260901", destination=destination))
    assert newest(destination) == "20260901"
    promote(destination, old.name)
    assert newest(destination) == old.name


def test_the_command_names_the_repos_of_another_name(tmp_path, hub):
    publish(tmp_path, "20260908", destination="hf://tester", name="mine")
    run_promote_command(publish(tmp_path, "20260901", destination="hf://tester", name="mine"))
    assert newest("hf://tester/mine") == "20260901"


def test_an_interrupted_promotion_is_finished_by_repeating_it_and_spares_users_files(tmp_path, hub):
    publish(tmp_path, "20260901", destination="hf://tester")
    publish(tmp_path, "20260908", destination="hf://tester", tables="labels,entities")
    for repo in ("wikidata-labels", "wikidata-entities", "wikidata-links"):
        add_users_file(repo, "LICENSE")
    add_users_file("wikidata-links", "README.md")
    hub.configure(max_operations=1)
    for _ in range(2):
        hub.inject({"action": "status", "route": "commit", "status": 400, "skip": 3})
        with pytest.raises(UserError, match="could not commit"):
            promote("hf://tester", "20260901")
    promote("hf://tester", "20260901")
    assert open_release("hf://tester").name == "20260901"
    assert paths("wikidata-labels") == paths("wikidata-labels", "20260901") | {"LICENSE"}
    assert paths("wikidata-entities") == {"LICENSE"}
    assert paths("wikidata-links") == {"LICENSE", "README.md"}
    assert newest("hf://tester@20260908") == "20260908"


def test_a_release_that_lacks_a_tag_is_not_promoted(tmp_path, hub):
    publish(tmp_path, "20260901", destination="hf://tester", tables=BOTH)
    publish(tmp_path, "20260908", destination="hf://tester", tables=BOTH)
    HfApi().delete_tag("tester/wikidata-claims", tag="20260901", repo_type="dataset")
    with pytest.raises(UserError, match="wikidata-claims/manifest.json is missing"):
        promote("hf://tester", "20260901")
    assert newest("hf://tester") == "20260908"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("20260901", BOTH), ("20260908", BOTH)),
        (("20260908", BOTH), ("20260901", BOTH)),
        (("20260901", "labels"), ("20260908", "claims")),
        (("20260908", "labels"), ("20260901", "claims")),
    ],
)
def test_two_builds_that_finish_at_once_leave_the_later_dump_on_main(tmp_path, hub, monkeypatch, first, second):
    switch = destination._switch

    def let_the_second_overtake(*arguments):
        monkeypatch.setattr(destination, "_switch", switch)
        assert publish(tmp_path / "second", second[0], tables=second[1], destination="hf://tester") == ""
        return switch(*arguments)

    publish(tmp_path / "second", second[0], tables=second[1], destination="hf://tester", until=Job("publish", 0))
    monkeypatch.setattr(destination, "_switch", let_the_second_overtake)
    held_back = publish(tmp_path / "first", first[0], tables=first[1], destination="hf://tester")
    assert newest("hf://tester") == "20260908"
    assert bool(held_back) == (first[0] != "20260908")
