"""Publishing with the real client, to the stand-in."""

import json
import re
from itertools import islice

import datasets
import hf_xet
import pytest
from huggingface_hub import HfApi

from support.builds import SHARED, JobError, build, build_until, contents, follow_advice, needs_shared
from support.check_release import assert_faithful, read_entities
from support.dumps import item, term, write_dump
from support.releases import paths, refs
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.storage.hub import store as hub_store

API = HfApi()
HUB = {"destination": "hf://tester", "keep_group_files": "never"}
REPOS = [dataset.repo("wikidata") for dataset in Selection().datasets]


@pytest.fixture(autouse=True)
def _no_viewer(hub, waits, monkeypatch):
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)


@pytest.fixture(scope="module")
def narrow(small):
    return small | {"tables": "labels,claims", "sets": "main", "languages": "en,no"}


@pytest.fixture(scope="module")
def expected(tmp_path_factory, narrow):
    return contents(build(tmp_path_factory.mktemp("folder"), **narrow))


def test_a_release_reads_whole_by_its_tag_and_leaves_no_build_behind(tmp_path, hub, small):
    build_until(tmp_path, Job("cleanup", 0), **small, **HUB)
    assert paths("wikidata-labels") == set()
    assert {"README.md", "_groups"} <= {
        path.partition("/chunks")[0] for path in paths("wikidata-labels", "build-small")
    }
    build(tmp_path, **small, **HUB)
    release = hub.download(tmp_path, "small")
    assert_faithful(small["source"], release)
    for repo in REPOS:
        assert refs(repo) == ({"main"}, {"small"})
        assert paths(repo) == paths(repo, "small")
        assert API.dataset_info(f"tester/{repo}").private
        parts = {path.read_bytes() for path in (release / repo).glob("*/*.parquet")}
        assert hub.stats()["used_storage"][f"tester/{repo}"] == sum(map(len, parts))
    assert not any(b"hf_dummy" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@needs_shared
def test_real_entities_are_published_and_load_with_datasets(tmp_path, hub):
    entities = list(islice(read_entities(SHARED / "dump-2021-head.json.gz"), 8))
    for entity in entities:
        for name in ("labels", "descriptions", "aliases", "sitelinks"):
            entity[name] = {key: one for key, one in entity[name].items() if key.startswith(("en", "no", "nan", "zh"))}
    dump = write_dump(tmp_path / "real.json.bz2", entities, unit_bytes=500_000)
    build(tmp_path, source=dump, **HUB)
    assert_faithful(dump, hub.download(tmp_path, "real"))
    claims = datasets.load_dataset("tester/wikidata-claims", split="train", revision="real", cache_dir=tmp_path / "c")
    assert len(claims) == sum(len(some) for entity in entities for some in entity["claims"].values())


def test_datasets_loads_each_language_as_a_config(tmp_path, hub, small):
    build(tmp_path, tables="labels", **small, **HUB)
    rows = contents(hub.download(tmp_path, "small"))

    def load(config):
        return datasets.load_dataset(
            "tester/wikidata-labels", config, split="train", cache_dir=tmp_path / "c"
        ).to_list()

    for language in ("en", "no", "nan"):
        assert load(language) == rows["wikidata-labels", language]
    assert load(None) == load("en")
    assert len(load("all")) == sum(len(some) for (repo, _), some in rows.items() if repo == "wikidata-labels")


@pytest.mark.parametrize("destination", ["hf://tester", "published"])
@pytest.mark.parametrize("repo", ["wikidata-labels", "wikidata-claims"])
def test_the_examples_on_a_card_run(tmp_path, hub, narrow, monkeypatch, destination, repo):
    release = build(tmp_path, destination=destination, **narrow)
    monkeypatch.chdir((hub.download(tmp_path, "small") if hub.stats()["commits"] else release) / repo)
    with open("README.md") as card:  # noqa: PTH123
        examples = re.findall(r"(?s)```python\n(.*?)```", card.read())
    assert len(examples) == 4
    for example in examples:
        # Polars and DuckDB cannot be pointed at another Hub, so they read the download.
        exec(example.replace(f"hf://datasets/tester/{repo}@small/", ""), names := {})
        assert len(names["rows"]) > 0


def status(route, code, **more):
    return {"action": "status", "route": route, "status": code, **more}


FAULTS = {
    "5xx everywhere": [
        status(route, code)
        for code in (500, 503)
        for route in (
            *("whoami", "create_repo", "auth_write", "info", "refs", "commits", "create_branch", "paths_info", "tree"),
            *("validate_yaml", "preupload", "lfs_batch", "storage_put", "commit", "resolve", "storage_get", "squash"),
            *("create_tag", "delete_branch"),
        )
    ],
    "an upload that keeps failing": [status("storage_put", 503, count=30)],
    "429 and 409": [status(route, 429, seconds=7) for route in ("commit", "tree", "resolve")]
    + [status("commit", 409, count=2)],
    "answers lost": [
        {"action": "drop", "route": route, "after": True}
        for route in ("create_repo", "create_branch", "squash", "create_tag", "delete_branch")
    ],
    "every other commit's answer lost": [
        {"action": "drop", "route": "commit", "after": True, "path": path, "skip": skip}
        for path, skip in [("main$", 0), ("main$", 0), *[("build", 0)] * 6]
    ],
    "cut and slow": [{"action": "cut", "route": route} for route in ("commit", "tree", "storage_get", "paths_info")]
    + [{"action": "delay", "route": "commit", "seconds": 0.1}],
    **{
        f"{action} files": [
            {"action": action, "path": path, "skip": skip}
            for path, skip in [("chunks-", 0), ("part-", 0), ("manifest", 0), ("no/part-", 1), ("README", 2)]
        ]
        for action in ("corrupt", "truncate", "missing")
    },
}


@pytest.mark.parametrize("faults", FAULTS)
def test_faults_are_ridden_out(tmp_path, hub, narrow, expected, faults):
    hub.inject(*FAULTS[faults])
    build(tmp_path, **narrow, **HUB)
    assert not hub.stats()["pending_faults"]
    release = hub.download(tmp_path, "small")
    assert contents(release) == expected
    assert json.loads((release / "wikidata-claims/manifest.json").read_text())["release"] == "small"
    assert refs("wikidata-labels") == ({"main"}, {"small"})


@pytest.mark.parametrize(
    "settings",
    [{"storage_version": 2}, {"hash_algorithm": "sha256", "tag_objects": True}, {"page_size": 2, "max_operations": 3}],
    ids=str,
)
def test_every_kind_of_repo_is_verified(tmp_path, hub, narrow, expected, monkeypatch, settings):
    state = hub.server.hub
    monkeypatch.setattr(state, "xet_hash", lambda sha256: hf_xet.hash_files([str(state.blob(sha256))])[0].hash)
    hub.configure(**settings)
    hub.inject({"action": "corrupt", "path": "chunks-"}, {"action": "corrupt", "path": "manifest"})
    build(tmp_path, **narrow, **HUB)
    assert contents(hub.download(tmp_path, "small")) == expected


def test_the_commit_quota_is_waited_out_and_the_wait_is_told(tmp_path, hub, narrow, waits, capsys):
    hub.inject({"action": "commit_quota", "route": "commit", "seconds": 3600}, status("commit", 429, seconds=55))
    build_until(tmp_path, Job("upload", 0), **narrow, **HUB)
    assert [round(wait / 60) for wait in waits] == [60, 1]
    assert re.search("rate limit for repository commits.*Trying again in 60 min", capsys.readouterr().err)


def test_nothing_local_is_deleted_while_its_copy_is_wrong(tmp_path, hub, narrow, expected):
    hub.inject({"action": "missing", "path": "_groups/chunks-", "count": 5})  # each table once, and then one 3 times
    with pytest.raises(JobError, match="still wrong in the destination after 4 uploads"):
        build(tmp_path, **narrow, **HUB)
    build(tmp_path, **narrow, **HUB)
    assert contents(hub.download(tmp_path, "small")) == expected


def test_a_group_that_is_served_wrongly_is_noticed_and_made_again(tmp_path, hub, narrow, expected):
    hub.inject({"action": "rot", "path": "_groups/chunks-"})
    with pytest.raises(JobError, match="missing or damaged") as failure:
        build(tmp_path, **narrow, **HUB)
    assert follow_advice(str(failure.value)) == "group 0"
    build(tmp_path, **narrow, **HUB)
    assert contents(hub.download(tmp_path, "small")) == expected


@pytest.mark.parametrize(
    ("config", "uploads", "downloads"),
    [
        ({"group_store": "local"}, False, False),
        ({"keep_group_files": "always"}, True, False),
        ({"keep_group_files": "auto", "keep_min_free_gb": 0}, True, False),
        ({"keep_group_files": "auto", "keep_min_free_gb": 10**6}, True, True),
    ],
    ids=str,
)
def test_traffic_is_what_the_mode_promises(tmp_path, hub, narrow, config, uploads, downloads):
    build(tmp_path, **narrow, **HUB | config)
    stats = hub.stats()
    release = hub.download(tmp_path, "small")
    parts = sum(path.stat().st_size for path in release.glob("*/*/*.parquet"))
    # Manifests and cards go to the tag, and are then fetched and sent again as they are copied to `main`.
    metadata = sum(path.stat().st_size for path in (*release.glob("*/*.json"), *release.glob("*/*.md")))
    assert (stats["bytes_uploaded"] > 1.02 * (parts + 2 * metadata)) == uploads
    assert (stats["bytes_downloaded"] > 3 * metadata) == downloads
    assert not (tmp_path / "work/small/kept").exists()


def test_finalise_holds_one_table_at_a_time(tmp_path, narrow):
    held = []
    build(
        tmp_path,
        lambda job: held.append({p.parts[-3] for p in tmp_path.glob("work/*/kept/*/*/*/*")}),
        **narrow | HUB | {"group_min_gb": 1e-9},
    )
    assert {frozenset(repos) for repos in held} == {
        frozenset(one) for one in ([], ["wikidata-claims"], ["wikidata-labels"])
    }


def publish(folder, date, languages=("en",), **config):
    entity = item(f"Q{date}", labels={language: term(language, "x") for language in languages})
    dump = write_dump(folder / f"wikidata-{date}-all.json.gz", [entity])
    build(folder, source=dump, **HUB | config)
    return dump


def test_two_releases_in_turn_both_read_whole_and_main_has_no_leftovers(tmp_path, hub):
    dumps = {"20260901": publish(tmp_path, 20260901, ["en", "fr"]), "20260908": publish(tmp_path, 20260908)}
    for tag, dump in dumps.items():
        assert_faithful(dump, hub.download(tmp_path, tag))
    assert paths("wikidata-labels") == {"README.md", "manifest.json", "en/part-00000-of-00001.parquet"}
    assert refs("wikidata-labels") == ({"main"}, set(dumps))
    assert len(API.list_repo_commits("tester/wikidata-labels", repo_type="dataset")) == 3


def test_a_lesser_release_gets_its_tag_and_leaves_main_alone(tmp_path, hub):
    only = {"tables": "labels,entities", "sets": "main"}
    publish(tmp_path, 20260908, **only)
    main = API.dataset_info("tester/wikidata-labels").sha
    publish(tmp_path, 20260901, **only)
    publish(tmp_path, 20260915, **only | {"tables": "labels"})
    publish(tmp_path, 20260922, limit_chunks=1, **only)
    build(tmp_path, **only, **HUB)
    assert API.dataset_info("tester/wikidata-labels").sha == main
    assert refs("wikidata-labels") == ({"main"}, {"20260908", "20260901", "20260915", "20260922-trial", "sample"})
    assert paths("wikidata-labels", "20260901") == paths("wikidata-labels")


@pytest.mark.parametrize("route", ["commit", "create_tag", "delete_branch"])
def test_promotion_goes_on_from_wherever_it_stopped(tmp_path, hub, route):
    only = {"tables": "labels,entities", "sets": "main"}
    publish(tmp_path, 20260901, ["en", "fr", "de"], **only)
    hub.configure(max_operations=2)
    path = {"commit": "main$", "create_tag": "", "delete_branch": "build-20260908$"}[route]
    hub.inject(status(route, 400, skip=2 if route == "commit" else 1, path=path))
    with pytest.raises(JobError, match="promote: could not"):
        publish(tmp_path, 20260908, **only)
    build(tmp_path, source="wikidata-20260908-all.json.gz", **only, **HUB)
    for repo in ("wikidata-labels", "wikidata-entities"):
        assert refs(repo) == ({"main"}, {"20260901", "20260908"})
        assert len(paths(repo)) == 3


@pytest.mark.parametrize(
    ("token", "owner", "message"),
    [
        ("", "tester", "needs a token"),
        ("hf_invalid", "tester", "does not accept the token"),
        ("hf_readonly", "tester", "read-only"),
        ("hf_dummy", "somebody", "cannot write to hf://somebody"),
    ],
)
def test_a_token_that_will_not_do_stops_the_run_first(tmp_path, hub, small, monkeypatch, token, owner, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(JobError, match=f"plan_chunks: .*{message}"):
        build(tmp_path, destination=f"hf://{owner}", **small)
    assert not hub.server.hub.repos


def test_a_name_that_another_build_has_published_stops_the_run_first(tmp_path):
    publish(tmp_path / "one", 20260901, tables="labels")
    with pytest.raises(JobError, match="plan_chunks: hf://tester/wikidata@20260901 exists already"):
        publish(tmp_path / "other", 20260901, tables="claims")


def test_a_build_that_cannot_fit_a_free_account_stops_first(tmp_path, hub, small, monkeypatch):
    monkeypatch.setattr(hub_store, "FREE_PRIVATE_BYTES", 1.5 * small["source"].stat().st_size)
    with pytest.raises(JobError, match="plan_chunks: this build needs about .* of private storage"):
        build(tmp_path, **small, **HUB)
    build_until(tmp_path / "parts only", Job("plan_chunks"), group_store="local", name="local", **small, **HUB)
    build_until(tmp_path / "public", Job("cleanup", 0), private=False, **small, **HUB)


def test_storage_that_runs_out_is_named(tmp_path, hub, narrow):
    hub.configure(private_quota_bytes=100)
    with pytest.raises(JobError, match="storage limit reached.*set private=false"):
        build(tmp_path, **narrow, **HUB)
