"""A merged id stands for its target in every reading command."""

import json

import polars as pl
import pytest

from support.builds import build
from support.wikimedia import make_days, serve
from wikidata_parquet import UnknownIdError, copy, open_release


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redirects")
    with serve(make_days(folder / "wiki", seed=0)) as served:
        base = build(folder, source="latest", **served.config)
        yield base, build(folder, source="changes", **served.config)


@pytest.fixture
def merged(wiki):
    """A redirect of the updated release, its target, and the target's label."""
    release = open_release(wiki[1])
    redirects = release.with_labels(release.scan("redirects").collect(), "target")
    return redirects.drop_nulls().select("id", "target", "target_label").row(0)


def test_get_labels_table_and_lists_follow_a_redirect_and_say_so(wiki, merged, command):
    (old, target, label), folder = merged, wiki[1]
    got = command("get", folder, old)
    labelled = command("labels", folder, old, "--format", "ndjson")
    listed = command("subset", folder, "--ids", "-", stdin=old.encode())
    table = command("table", folder, "--ids", "-", "--format", "ndjson", stdin=old.encode())
    assert json.loads(got.out)["id"] == listed.out.strip() == json.loads(table.out)["id"] == target
    assert (json.loads(labelled.out)["id"], json.loads(labelled.out)["label"]) == (old, label)
    for done in (got, labelled, listed, table):
        assert (done.status, done.err.count(f"Following redirects: {old} to {target}.")) == (0, 1)
    assert open_release(folder).with_labels(pl.DataFrame({"id": [old]}))["id_label"].to_list() == [label]
    assert command("sql", folder, "SELECT target FROM redirects", "--set", "main").out.count(target) >= 1


def test_diff_names_the_new_redirects_and_both_releases_verify(wiki, command):
    before, after = (set(open_release(one).scan("redirects").collect()["id"]) for one in wiki)
    changes = map(json.loads, command("diff", *wiki, "--format", "ndjson").out.splitlines())
    assert {row["id"] for row in changes if row["change"] == "redirected"} == after - before != set()
    assert not [line for folder in wiki for line in open_release(folder).differences()]


def test_a_subset_keeps_the_redirects_to_its_entities(wiki, merged, tmp_path):
    old, target, _ = merged
    subset = open_release(copy(wiki[1], tmp_path, ids=[target]).location)
    assert subset.get(old)["id"] == target
    assert set(subset.scan("redirects").collect()["target"]) == {target}
    assert not list(subset.differences())
    other = open_release(wiki[1]).scan("redirects").filter(pl.col("target") != target).collect()["id"][0]
    with pytest.raises(UnknownIdError):
        subset.get(other)
