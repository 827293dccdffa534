"""Every example in the reader's manual is run on the made-up world."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reader.uploads import upload
from reader.world import BY_ID
from support.builds import ROOT

RECIPES = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text("utf-8")))
READING = (ROOT / "docs/reading.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def _beside_published(folder, tmp_path, monkeypatch):
    (tmp_path / "published").symlink_to(folder.parent)
    monkeypatch.chdir(tmp_path)


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def run(text, owner=""):
    exec("\n".join(blocks(text, "python")).replace("OWNER", owner).replace("TAG", "v1"), names := {})
    return names


def test_every_section_of_recipes_has_a_test():
    assert list(RECIPES) == ["Polars", "DuckDB", "pandas", "datasets", "A local copy of some tables"]


def test_the_polars_recipes():
    made = run(RECIPES["Polars"])
    assert made["about"].row(0) == ("P31", "instance of", "en", "Q5", "human", "en", "wikibase-entityid")
    assert made["largest"].rows() == [("Q64", "Berlin", "de", 3_800_000), ("Q1726", "München", "de", 1_500_000)]
    assert made["history"].rows() == [(2010, 3_400_000), (2024, 3_800_000)]
    assert made["places"].rows() == [("Q64", 52.516666666667, 13, "Q2", "Q64 on enwiki")]


def test_the_duckdb_recipes():
    made = run(RECIPES["DuckDB"])
    assert made["about"][:3] == [
        ("P31", "Q5", "human"),
        ("P19", "Q350", "Cambridge"),
        ("P569", "+1952-03-11T00:00:00Z", None),
    ]
    assert made["born"] == [("Q42", "Douglas Adams", 1952)]
    assert made["db"].sql("SELECT label FROM labels WHERE id IN ('Q79', 'Q900') ORDER BY id").fetchall() == [
        ("street",),
        ("On Berlin",),
    ]
    assert made["instances"] == [("Q1726",), ("Q350",), ("Q64",)]
    assert made["cited"] == [("Q900", 2)]


def test_the_pandas_recipes():
    made = run(RECIPES["pandas"])
    assert list(made["names"][["Q42", "Q79", "Q900"]]) == ["Douglas Adams", "street", "On Berlin"]
    assert list(made["countries"]["name"]) == ["Munich", "Cambridge", "Berlin"]
    assert made["countries"]["country"].iloc[0] == "Germany"
    assert list(made["mine"]["item_label"]) == ["Douglas Adams", "München"]


def test_the_datasets_recipes(hub, folder):
    upload(folder, "v1", only="wikidata-claims")
    made = run(RECIPES["datasets"], hub.owner)
    assert made["german"][0] == {"id": "Q1726", "language": "de", "value": "München"}
    assert made["for_all_languages"][0]["value"] == "Douglas Adams"
    assert made["birthplaces"] == [{"id": "Q42", "value": "Q350"}]


def test_the_recipe_for_a_local_copy(hub, folder):
    upload(folder, "v1", only="*-labels")
    made = run(RECIPES["A local copy of some tables"], hub.owner)
    assert made["copied"]["label"].to_list() == ["Douglas Adams", "Berlin"]
    assert made["differences"] == []
    assert made["english"].equals(made["open_release"](folder).scan("labels", languages="en").collect())


def test_the_python_example():
    made = run(READING)
    assert made["adams"] == BY_ID["Q42"]
    assert made["german"].rows() == [("Q64", "de", "Berlin")]
    assert made["named"].rows() == [("Q1726", "Munich (fr)", "fr"), ("Q64", "Berlin", "de")]


def test_the_shell_examples(dump):
    shutil.copy(dump, "wikidata-20260928-all.json.gz")
    ((typed, printed),) = (block.removeprefix("$ ").split("\n", 1) for block in blocks(READING, "console"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = "".join(blocks(READING, "sh")) + typed
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().endswith(printed)
