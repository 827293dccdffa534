"""One parser for all locations."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.releases import publish
from wikidata_parquet import UserError, open_release, releases
from wikidata_parquet.format.datasets import all_datasets
from wikidata_parquet.storage.location import HubLocation, parse_location


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("hf://me", HubLocation("me", "wikidata")),
        ("hf://datasets/me/", HubLocation("me", "wikidata")),
        ("hf://me@latest", HubLocation("me", "wikidata")),
        ("hf://me/mine@v1", HubLocation("me", "mine", "v1")),
        ("~/a@b", Path.home() / "a@b"),
    ],
)
def test_a_location_is_parsed(text, parsed):
    assert parse_location(text) == parsed


@pytest.mark.parametrize("text", ["hf://", "hf:/me", "hf://me/a/b", "hf://me/..", "hf://me@", "s3://bucket"])
def test_anything_else_is_refused(text):
    with pytest.raises(UserError, match="is none of"):
        parse_location(text)


def test_the_name_of_a_repo_opens_its_release(tmp_path, hub):
    for release in ("20260901", "20260908"):
        publish(tmp_path, release, destination="hf://tester", sets="all")
    assert open_release("hf://tester/wikidata-labels").name == "20260908"
    assert open_release("hf://datasets/tester/wikidata-scholar-labels@20260901").name == "20260901"
    with pytest.raises(UserError, match="after an @: 20260901, 20260908"):
        open_release("hf://tester/wikidata-labels@other")
    with pytest.raises(UserError, match="Leave out @20260901"):
        releases("hf://tester@20260901")


def test_opening_a_release_takes_two_requests_for_each_of_its_repos(tmp_path, hub):
    publish(tmp_path, "one", destination="hf://tester", tables="labels,entities")
    before = hub.stats()["requests"]
    open_release("hf://tester")
    assert hub.stats()["requests"] - before == len(all_datasets()) + 2


def test_a_folder_needs_neither_arrow_nor_the_hubs_client(tmp_path):
    publish(tmp_path, "one")
    code = "import sys, wikidata_parquet.storage.publishing as _, wikidata_parquet as w; w.prune('published', 1, True)"
    done = subprocess.run([sys.executable, "-c", f"{code}; print(*sys.modules)"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0
    assert not {b"pyarrow", b"polars", b"huggingface_hub", b"httpx2"} & set(done.stdout.split())
