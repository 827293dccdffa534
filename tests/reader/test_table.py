import csv
import io
import json
import sys
from datetime import date

import geopandas
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wikidata_parquet import UnknownIdError
from wikidata_parquet.reader.questions import table, table_cells


def test_columns_are_typed_and_named_as_asked(people):
    expected = {
        "label": "Douglas Adams",
        "description": "writer",
        "aliases": ["Noël", "DNA"],
        "sitelinks": 4,
        "dewiki": "Douglas Adams",
        "enwikiquote.url": "https://en.wikiquote.org/wiki/DNA",
        "p569": date(1952, 3, 11),
        "P569.precision": 11,
        "P106": "Q36180",
        "P106[]": ["Q36180", "Q33999"],
        "P106[].label": ["writer", None],
        "P19.label": "Cambridge",
        "P2048": 1.96,
        "P2048.unit": "Q11573",
        "P1477.language": "en",
        "P214[]": ["113230702"],
        "P40": None,
        "P17[]": [],
    }
    assert people.table(list(expected), ids="Q42").to_dicts() == [{"id": "Q42"} | expected]
    assert people.table(list(expected), ids=[]).schema == people.table(list(expected), ids="Q42").schema


def test_only_truthy_values_count(people):
    assert people.table("P27[],P27.label", "de", ids="Q10").rows() == [("Q10", ["Q183"], "Deutschland")]


def test_odd_dates_are_the_same_in_table_and_sql(people, caplog):
    made = people.table("P569,P569.year", properties="P569").with_columns(pl.col("P569").cast(pl.String))
    assert made.rows() == [
        ("Q11", "-0043-03-15", -43),
        ("Q12", "1900-02-28", 1900),
        ("Q13", None, None),
        ("Q42", "1952-03-11", 1952),
    ]
    assert "P569.text and P569.precision have it. Empty cells: 1." in caplog.text
    dates = people.sql("SELECT to_date(time) FROM triples WHERE property = 'P569' ORDER BY id").to_series()
    assert dates.cast(pl.String).to_list() == made["P569"].to_list()
    assert people.table("P577", ids="Q900").rows() == [("Q900", date(2020, 1, 1))]


def test_a_url_leads_back_to_its_entity(people):
    for site in people.sites:
        pages = people.table(f"{site}.url", sitelinks=site)
        assert people.find(pages.to_series(1))["id"].to_list() == pages["id"].to_list()


def test_parquet_with_places_is_geoparquet_and_has_only_those_on_earth(command, people_folder, tmp_path):
    arguments = ["table", people_folder, "--property", "P625", "--columns", "P625,P625[],P625.globe"]
    assert "not on Earth" in command(*arguments, "-o", tmp_path / "a.parquet").err
    places = geopandas.read_parquet(tmp_path / "a.parquet").set_index("id")
    assert places.crs == "OGC:CRS84"
    assert (places.geometry["Q1726"].x, places.geometry["Q1726"].y) == (11.575, 48.1375)
    assert list(places["P625[]"]["Q1726"].geoms) == [places.geometry["Q1726"]]
    assert (places.geometry["Q13"], places["P625.globe"]["Q13"]) == (None, "Q405")
    assert "Q1726,POINT (11.575 48.1375),MULTIPOINT ((11.575 48.1375)),Q2" in command(*arguments, "--format", "csv").out


def test_csv_has_lists_as_json_and_no_formulas(command, people_folder):
    arguments = ["--instance-of", "Q5", "--columns", "label,P106[],P569.year", "--format", "csv"]
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(command("table", people_folder, *arguments).out))}
    assert rows["Q11"] == {"id": "Q11", "label": "'=1+1", "P106[]": "[]", "P569.year": "-43"}
    assert json.loads(rows["Q42"]["P106[]"]) == ["Q36180", "Q33999"]


def test_a_terminal_gets_a_table_without_control_characters(command, people_folder, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = command("sql", people_folder, "FROM aliases WHERE id = 'Q13'").out
    assert "│ Q13 ┆ mul      ┆ İzmir's" in out
    assert "\x1b" not in out
    assert command("labels", people_folder, "Q5", "--format", "tsv").out == "Q5\thuman\ten\n"


def test_small_windows_and_sorting_on_disk_change_nothing(people, monkeypatch):
    arguments = {"columns": "label,P31[].label,P569,P625,P1082", "not_instance_of": "Q5119"}
    at_once = people.table(**arguments)
    monkeypatch.setattr(table, "WINDOW_IDS", 4)
    monkeypatch.setattr(table_cells, "WINDOW_IDS", 4)
    assert_frame_equal(people.table(**arguments), at_once)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("lable", "Did you mean label?"),
        ("P404", "has no P404"),
        ("P569.label", "P569.year"),
        ("enwikki", "Did you mean enwiki?"),
        ("P31;DROP", "there is no column"),
    ],
)
def test_a_mistaken_column_gets_one_message(command, people_folder, column, message):
    done = command("table", people_folder, "--instance-of", "Q5", "--columns", column)
    assert (*done[:2], done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_unknown_ids_and_conditions_are_refused(command, people_folder, people):
    done = command("table", people_folder, "--ids", "-", stdin=b"Q404\nQ5\n")
    assert done[:2] == (1, "id\tlabel\tdescription\nQ5\thuman\t\n")
    with pytest.raises(UnknownIdError, match="Q404"):
        people.table(ids=["Q404"])
    with pytest.raises(TypeError, match="Did you mean instance_of"):
        people.table(instanceof="Q5")
