"""Every example in the reader's manual is run on the made-up world."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from reader.uploads import upload
from reader.world import BY_ID
from support.builds import ROOT, build

RECIPES = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text("utf-8")))
QUERYING = (ROOT / "docs/querying.md").read_text("utf-8")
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
    assert list(RECIPES) == [
        "Polars",
        "DuckDB",
        "Data for machine learning",
        "What claims_labels is for",
        "Lexemes",
        "pandas",
        "datasets",
        "A local copy of some tables",
    ]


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


def test_the_recipes_for_machine_learning():
    run(RECIPES["Data for machine learning"])
    nodes, relations = (pl.read_parquet(f"{name}.parquet").sort(pl.last()) for name in ("nodes", "relations"))
    assert nodes["node"].to_list() == list(range(len(nodes)))
    numbered = pl.read_parquet("edges.parquet").rows()
    edges = {
        (nodes["id"][head], relations["property"][relation], nodes["id"][tail]) for head, relation, tail in numbered
    }
    assert {("Q42", "P19", "Q350"), ("Q900", "P921", "Q64")} < edges
    assert not {("Q350", "P31", "Q515"), ("Q77", "P31", "Q515")} & edges
    assert pl.read_parquet("dictionary.parquet").filter(name="dna").rows() == [("dna", "Q42", 1.0)]
    assert pl.read_parquet("texts-*.parquet").row(0) == (
        "Q1726",
        "Munich. instance of: big city. P17: Germany. P1082: 1500000",
    )


def test_the_recipe_for_claims_labels():
    assert run(RECIPES["What claims_labels is for"])["subjects"].rows() == [("Q900", "Berlin")]


def test_the_python_example_of_querying():
    made = run(QUERYING)
    assert made["found"]["id"].to_list() == ["Q64", "Q1726"]
    assert made["ids"].to_list() == ["Q1726", "Q64"]
    assert made["cities"].rows() == [("Q1726", "München", 1_500_000), ("Q64", "Berlin", 3_800_000)]
    assert (made["born"].rows(), made["count"]) == ([("Q42", date(1952, 3, 11))], [(3,)])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return build(tmp_path_factory.mktemp("demo"), source="sample").parents[1]


def test_the_recipes_for_lexemes(demo, monkeypatch):
    monkeypatch.chdir(demo)
    made = run(RECIPES["Lexemes"])
    assert made["inflections"].rows() == [
        ("gehen", "gehen", ["plural", "present tense"]),
        ("gehen", "ging", ["past tense", "singular"]),
    ]
    assert made["translations"].rows() == [
        ("city", "Stadt", "a large settlement"),
        ("walk", "gehen", "to move on foot"),
    ]


def test_the_readme_asks_the_demo(command, tmp_path, demo):
    (tmp_path / "demo").symlink_to(demo)
    lines = re.findall(r"(?m)^wikidata-parquet (\w+ demo/.*)", (ROOT / "README.md").read_text("utf-8"))
    found, table, born = (command(*shlex.split(line)).out for line in lines)
    assert "douglas adams\tQ42\tDouglas Adams" in found
    assert "Q64\tBerlin\tGermany\t3700000" in table
    assert "Douglas Adams\t1952-03-11" in born


def test_the_page_on_sparql(command, people):
    manual = (ROOT / "docs/sparql.md").read_text("utf-8")
    asking, _, exporting = (shlex.split(block, comments=True)[1:] for block in blocks(manual, "sh"))
    assert command(*asking).out.splitlines()[1:] == ["Q64\tBerlin\t3800000", "Q1726\tMunich\t1500000"]
    assert "Entities in the subset: 3." in command(*exporting).err
    assert '/Q64> <http://www.w3.org/2000/01/rdf-schema#label> "Berlin"@de .\n' in Path("cities.nt").read_text()
    assert ("Q42", date(1952, 3, 11)) in run(manual)["born"].rows()
    assert [people.sql(query).rows() for query in blocks(manual, "sql")] == [
        [("Q145", None, 1), ("Q183", "Germany", 1)],
        [(2010, 3_400_000), (2024, 3_800_000)],
        [(1,)],
    ]


def test_the_walk_through_from_names_to_dates_and_coordinates(command, tmp_path, demo):
    (tmp_path / "demo").symlink_to(demo)
    manual = (ROOT / "docs/matching.md").read_text("utf-8")
    given, done = blocks(manual, "csv")
    Path("names.csv").write_text(given)
    for line in "".join(blocks(manual, "sh")).splitlines():
        assert command(*shlex.split(line)[1:]).status == 0
    assert Path("done.csv").read_text() == done
    assert run(manual)["done"]["P569"].to_list() == [date(1952, 3, 11), None, None, None]
    typed, line = re.search(r"printf '(.*)' \| wikidata-parquet (.*)", (ROOT / "README.md").read_text("utf-8")).groups()
    assert "\tQ42\t" in command(*line.split(), stdin=typed.replace(r"\n", "\n").encode()).out


@pytest.mark.parametrize("repo", ["wikidata-triples", "wikidata-claims", "wikidata-names"])
def test_a_card_states_the_order_links_the_other_repos_and_gets_a_label(folder, monkeypatch, repo):
    monkeypatch.chdir(folder / repo)
    card = Path("README.md").read_text("utf-8")
    assert ("sorted by `property`, then `value`, then `id`" in card) == (repo == "wikidata-triples")
    linked = {Path(link).resolve().parent for link in re.findall(r"\]\((\.\./.*?)\)", card)}
    assert linked == set(folder.resolve().iterdir()) - {Path.cwd()}
    with_polars, with_duckdb, _, labelled = (run(f"```python\n{one}```")["rows"] for one in blocks(card, "python"))
    assert len(with_polars) == len(with_duckdb) > 0
    assert labelled["label"].null_count() == 0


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
    script = "".join(blocks(READING + QUERYING, "sh")) + typed
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().endswith(printed)
