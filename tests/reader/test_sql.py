import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wikidata_parquet import UserError, open_release


def test_each_view_is_its_table_over_both_sets(release):
    database = release.duckdb()
    assert {name for (name,) in database.sql("SHOW TABLES").fetchall()} == set(release.tables)
    for table in release.tables:
        rows = release.scan(table).collect()
        assert_frame_equal(database.sql(f"FROM {table}").pl().cast(rows.schema), rows)
    assert release.sql("SELECT id FROM entities", set="scholarly").rows() == [("Q900",)]


@pytest.mark.parametrize("language", ["en", "de-ch", "ru"])
def test_the_label_macro_agrees_with_labels_whatever_the_column_is_called(release, language):
    for name in ("id", "value", "language", "entity"):
        rows = release.sql(f"SELECT {name}, label({name}) FROM (SELECT id AS {name} FROM entities)", languages=language)
        assert rows.to_series(1).to_list() == release.labels(rows[name], language)["label"].to_list()


def test_subclasses_end_at_a_cycle_and_take_a_parameter(release):
    assert release.sql("FROM subclasses(?) ORDER BY id", ["Q515"])["id"].to_list() == ["Q1549591", "Q5119", "Q515"]


def test_subclasses_come_from_the_main_set_and_are_not_guessed_without_it(release, built):
    assert release.sql("FROM instances('Q191067')", set="scholarly").rows() == [("Q900",)]
    with pytest.raises(UserError, match="built without the set main"):
        open_release(built(sets="scholarly")).sql("FROM instances('Q191067')")


def test_no_extension_is_installed_by_itself(release):
    assert release.sql("SELECT current_setting('autoinstall_known_extensions')").item() is False


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.ndjson", "a.parquet"])
def test_any_result_can_be_written(command, folder, tmp_path, name):
    odd = "SELECT 1 a, 2 a, sum(3), INTERVAL 1 DAY, 'x'::BLOB, NULL, [1], MAP {'k': 1}, 1.5, uuid(), now(), TIME '1:00'"
    for number, query in enumerate([odd, "FROM claims", "FROM entities WHERE false"]):
        assert command("sql", folder, query, "-o", tmp_path / f"{number}{name}") == (0, "", "")
    read = {"a.csv": pl.read_csv, "a.ndjson": pl.read_ndjson, "a.parquet": pl.read_parquet}
    rows = read.get(name, lambda path: pl.read_csv(path, separator="\t"))(tmp_path / f"0{name}")
    assert rows.row(0)[:4] == (1, 2, 3, "1 day")


def test_a_query_may_come_from_standard_input_or_have_no_result(command, folder, tmp_path):
    done = command("sql", folder, "-", "--format", "ndjson", stdin=b"SET threads = 1;\nSELECT label('Q5') AS name;\n")
    assert json.loads(done.out) == {"name": "human"}
    assert command("sql", folder, f"COPY (SELECT 7) TO '{tmp_path}/a.parquet'") == (0, "", "")
    assert pl.read_parquet(tmp_path / "a.parquet").item() == 7
    assert command("sql", folder, "-", stdin=b"-- only a comment")[:2] == (0, "")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELEC 1", "syntax error"),
        ("FROM labls", "labels"),
        ("SELECT valu FROM labels", "value"),
        ("SELECT value::INTEGER FROM labels", "Could not convert"),
        (" ", "is empty"),
        ("FROM links", "built without the table links"),
        ("FROM instances('Q5')", "built without the table claims"),
    ],
)
def test_a_mistake_gets_a_message(command, built, query, message):
    done = command("sql", built(tables="labels", languages="de"), query)
    assert done[:2] == (1, "")
    assert message in done.err


def test_a_folder_name_is_neither_sql_nor_a_pattern(folder, tmp_path):
    odd = shutil.copytree(folder, tmp_path / "it's a [copy]* {0}" / "id=1")
    assert open_release(odd).sql("SELECT label(id) FROM entities WHERE id = 'Q5'").item() == "human"


def test_a_partial_copy_answers_what_it_can_and_never_half_of_an_answer(copy):
    shutil.rmtree(copy / "wikidata-labels" / "fr")
    shutil.rmtree(copy / "wikidata-scholar-links")
    release = open_release(copy)
    assert release.sql("SELECT value FROM labels WHERE language = 'it'").item() == "Pompei"
    with pytest.raises(UserError, match="it lacks the folder fr"):
        release.sql("FROM labels")
    with pytest.raises(UserError, match="lacks wikidata-scholar-links"):
        release.sql("FROM links")
