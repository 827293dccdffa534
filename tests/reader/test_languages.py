"""Fallback languages, old codes and `mul`."""

import csv
import io

import polars as pl
import pytest

from reader.world import full
from support.builds import build
from support.dumps import write_dump
from wikidata_parquet import open_release

FORMULAS = ["=1+1", "-ism", "+1+1", "@home", " =1"]
LANGUAGES = {
    "Q1": ["zh", "zh-hant", "en"],
    "Q3": ["nb", "en"],
    "Q4": ["zh", "yue", "en"],
    "Q6": ["pt-br", "be", "be-tarask", "en"],
    "Q7": ["mul"],
    "Q8": ["nb", "mul"],
}
ENTITIES = [
    *(full(id_, labels={code: f"in {code}" for code in codes}) for id_, codes in LANGUAGES.items()),
    full("Q9", labels={"nb": None, "en": "in en"}),
    *(full(f"Q2{number}", labels={"en": label}) for number, label in enumerate(FORMULAS)),
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_dump(tmp_path_factory.mktemp("languages") / "languages.json", ENTITIES)


@pytest.fixture(scope="module")
def folder(source):
    return build(source.parent, source=source)


@pytest.mark.parametrize(
    ("asked", "id_", "language"),
    [
        ("zh-hk", "Q1", "zh-hant"),
        ("no", "Q3", "nb"),
        ("no,en", "Q3", "nb"),
        ("no-NO", "Q3", "nb"),
        ("zh-yue", "Q4", "yue"),
        ("pt", "Q6", "pt-br"),
        ("be-x-old", "Q6", "be-tarask"),
        ("pt", "Q7", "mul"),
        ("nb", "Q9", "en"),
    ],
)
def test_a_label_follows_the_fallback_of_mediawiki(command, folder, asked, id_, language):
    assert command("labels", folder, "-l", asked, id_) == (0, f"{id_}\tin {language}\t{language}\n", "")


def test_mul_and_new_codes_come_along_with_an_entity(release):
    assert list(release.get("Q7", languages="en")["labels"]) == ["mul"]
    assert list(release.get("Q8", languages="no")["labels"]) == ["mul", "nb"]
    assert release.get("Q8", languages=[])["labels"] == {}


def test_a_scan_has_mul_only_where_it_stands_in(release):
    def rows(*languages):
        labels = release.scan("labels", languages=languages).filter(pl.col("id").is_in(["Q7", "Q8"]))
        return sorted(labels.select("id", "language").collect().rows())

    assert rows("nb") == rows("no") == [("Q7", "mul"), ("Q8", "nb")]
    assert rows("nb", "en") == rows("nb", "mul") == [("Q7", "mul"), ("Q8", "mul"), ("Q8", "nb")]


def test_a_release_of_some_languages_says_what_it_cannot_know(command, source, tmp_path):
    folder = build(tmp_path, source=source, languages="zh", tables="labels")
    assert command("labels", folder, "Q1") == (0, "Q1\tin zh\tzh\n", "")
    assert "built with only" in command("labels", folder, "-l", "en", "Q1").err
    assert "built without zh-hk, zh-hant, zh-tw," in command("labels", folder, "-l", "zh-hk", "Q1").err
    for arguments in (["labels", folder], ["subset", folder, "--ids", "-"]):
        done = command(*arguments, stdin=b"Q1\nQ404\n")
        assert done.status == 1
        assert "has no Q404" in done.err
    assert open_release(folder).subset(ids=["Q1", "Q404"], skip_unknown=True).to_list() == ["Q1"]


def test_a_label_is_no_formula_in_csv_and_exact_elsewhere(command, folder, tmp_path):
    ids = [f"Q2{number}" for number in range(len(FORMULAS))]
    rows = csv.DictReader(io.StringIO(command("labels", folder, *ids, "--format", "csv").out))
    assert [row["label"] for row in rows] == [f"'{label}" for label in FORMULAS]
    assert [line.split("\t")[1] for line in command("labels", folder, *ids).out.splitlines()] == FORMULAS
    command("labels", folder, *ids, "-o", tmp_path / "labels.parquet")
    assert pl.read_parquet(tmp_path / "labels.parquet")["label"].to_list() == FORMULAS
