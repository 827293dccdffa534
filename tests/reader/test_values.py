"""Values as people type them, and text that only looks like an id."""

from datetime import date

import polars as pl
import pytest

from reader.world import full, moment, population, says
from support.builds import build
from support.dumps import snak, statement, write_dump
from wikidata_parquet import UserError
from wikidata_parquet.reader.values import value_types


def text(property_, value):
    return statement(snak(property_, "string", value, datatype="external-id"))


def born(day, precision):
    return statement(moment("P569", day, precision))


def place(id_, **more):
    made = says("P276", id_, **more)
    made["mainsnak"]["datatype"] = "wikibase-item"
    return made


CODE = {"qualifiers": {"P528": [snak("P528", "string", "Q90")]}, "qualifiers-order": ["P528"]}
ENTITIES = [
    full("Q90", labels={"en": "Paris"}),
    full("P494") | {"datatype": "external-id"},
    full("Q1", text("P494", "Q90"), place("Q90"), born("+1952-03-11", 11), population("+1.50")),
    full("Q2", text("P495", "Q90"), born("+1952-03-00", 10), population("+9007199254740993"), text("P1", "a,b")),
    full("Q3", place("Q90"), born("+00000001952-01-01", 9), population("+9007199254740992"), text("P1", "a")),
    full("Q4", place("Q1", **CODE), born("+1952-00-00", 8), population("-2"), text("P1", "c")),
    full("Q5", born("-0044-03-15", 11), text("P1", "a, c")),
]


@pytest.fixture(scope="module", params=["claims,triples", "claims"])
def folder(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("values")
    return build(root, source=write_dump(root / "values.json", ENTITIES), tables=f"labels,entities,{request.param}")


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("P276=Q90,q1", "Q1 Q3 Q4"),
        ("P276=Q90, Q1", "Q1 Q3 Q4"),
        ("P569=1952-03-11", "Q1"),
        ("P569=1952-03-11T00:00:00Z", "Q1"),
        ("P569=+1952-03-00T00:00:00Z", "Q2"),
        ("P569=1952-03", "Q1 Q2"),
        ("P569=1952", "Q1 Q2 Q3"),
        ("P569=1952-01-01", ""),
        ("P569=-43,1952-3-11", "Q1 Q5"),
        ("P1082=1.5", "Q1"),
        ("P1082=15e-1,-2.0", "Q1 Q4"),
        ("P1082=9007199254740993", "Q2"),
        ("P1=a,b", "Q2"),
        ("P1=a,c", "Q3 Q4"),
        ("P1=a, c", "Q5"),
        ("P1=c, a", ""),
    ],
)
def test_a_value_is_read_by_the_type_of_its_property(command, folder, release, condition, ids):
    done = command("subset", folder, "--property", condition)
    assert (done.status, done.out.split()) == (0, ids.split())
    assert release.subset(properties=dict([condition.split("=")])).to_list() == ids.split()


def test_python_takes_numbers_and_dates(release):
    assert release.subset(properties={"P569": date(1952, 3, 11), "P1082": [1.5, 7]}).to_list() == ["Q1"]
    assert release.subset(properties={"P569": 1952}).to_list() == ["Q1", "Q2", "Q3"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("P276=Paris", "'Paris' is no id"),
        ("P569=11.03.1952", "is no date"),
        ("P569=1952-13", "is no date"),
        ("P1082=many", "is no number"),
        ("P1082=1,500,000", "one amount or several"),
        ("P1082=1,5", "one amount or several"),
        ("P1=", "is empty"),
    ],
)
def test_a_value_that_the_property_cannot_have_is_refused(command, folder, condition, message):
    done = command("subset", folder, "--property", condition)
    assert done[:2] == (1, "")
    assert message in done.err


@pytest.mark.parametrize("kept", [pl.exclude("value"), "value_type", "datatype", "property"])
def test_only_a_value_that_is_an_entity_gets_a_label(release, kept):
    claims = release.scan("claims").filter(pl.col("value") == "Q90").select(kept, "value")
    assert release.with_labels(claims, "value").collect()["value_label"].to_list() == [None, "Paris", None, "Paris"]


def test_the_value_of_a_qualifier_or_of_a_join_is_judged_too(release):
    qualifiers = pl.DataFrame({"property_right": ["P528", "P276"], "value_right": ["Q90", "Q90"]})
    assert release.with_labels(qualifiers, "value_right")["value_right_label"].to_list() == [None, "Paris"]


def test_the_subject_tells_what_a_value_is(release):
    frame = pl.DataFrame({"id": ["Q2", "Q3", "Q4"], "value": ["Q90"] * 3})
    assert release.with_labels(frame, "value")["value_label"].to_list() == [None, "Paris", None]


@pytest.mark.parametrize("columns", [{"value": ["Q90"]}, {"id": ["Q1"], "value": ["Q90"]}])
def test_a_value_that_could_be_either_is_refused_and_the_advice_works(release, columns):
    with pytest.raises(UserError, match="Keep the column `value_type`"):
        release.with_labels(pl.LazyFrame(columns), "value").collect()
    renamed = pl.DataFrame(columns).rename({"value": "item"})
    assert release.with_labels(renamed, "item")["item_label"].to_list() == ["Paris"]


def test_values_alone_are_checked_in_any_release_with_triples_and_else_in_a_small_one(release, monkeypatch):
    frame = pl.DataFrame({"value": ["Q1"]})
    assert release.with_labels(frame, "value")["value_label"].to_list() == ["label of Q1"]
    monkeypatch.setattr(value_types, "MOST_SEARCHED_STATEMENTS", 3)
    if "triples" in release.tables:
        assert release.with_labels(frame, "value")["value_label"].to_list() == ["label of Q1"]
        return
    with pytest.raises(UserError, match="could be an entity or text"):
        release.with_labels(frame, "value")
