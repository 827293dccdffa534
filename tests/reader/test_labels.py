import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest

from reader.world import BY_ID
from wikidata_parquet import UserError, open_release


@pytest.mark.parametrize(
    ("id_", "languages", "label", "language"),
    [
        ("Q79", "de-ch", "Strasse", "de-ch"),
        ("Q79", "DE_CH", "Strasse", "de-ch"),
        ("Q1726", "de-ch", "München", "de"),
        ("Q1726", ["de-ch", "fr"], "Munich (fr)", "fr"),
        ("Q79", "ru", "via", "mul"),
        ("Q79", "en", "street", "en"),
        ("Q42", "en", "Douglas Adams", "mul"),
        ("Q350", "de-ch", "Cambridge", "en"),
        ("Q900", "de", "On Berlin", "en"),
        ("Q43332", "de", None, None),
        ("Q404", "de", None, None),
    ],
)
def test_a_label_is_of_the_asked_languages_their_bases_mul_or_en(release, id_, languages, label, language):
    assert release.labels(id_, languages).rows() == [(id_, label, language)]


def test_the_fallback_can_be_turned_off(command, folder):
    assert command("labels", folder, "-l", "de", "--no-fallback", "Q42", "Q5").out == "Q42\t\t\nQ5\tMensch\tde\n"


def test_the_command_prints_a_row_for_each_id_in_order(command, folder):
    done = command("labels", folder, "--language", "de-ch", "Q79", "Q42", "Q43332", "Q79")
    assert done == (0, "Q79\tStrasse\tde-ch\nQ42\tDouglas Adams\tmul\nQ43332\t\t\nQ79\tStrasse\tde-ch\n", "")


def test_ids_come_from_a_file_or_from_standard_input(command, folder, tmp_path):
    (listed := tmp_path / "ids.txt").write_text("Q5\n")
    human = (0, "Q5\thuman\ten\n", "")
    assert command("labels", folder, "--ids", listed) == human
    for arguments in ([], ["-"], ["--ids", "-"]):
        assert command("labels", folder, *arguments, stdin=b"Q5\n") == human
    assert command("labels", folder, stdin=b"") == (0, "", "")


def test_an_unknown_id_keeps_its_row_and_fails_the_command(command, folder):
    done = command("labels", folder, "Q404", "Q5")
    assert done[:2] == (1, "Q404\t\t\nQ5\thuman\ten\n")
    assert "has no Q404" in done.err


def test_an_unknown_language_is_refused_unless_its_base_is_known(command, folder, built):
    done = command("labels", folder, "-l", "deu", "Q5")
    assert done[:2] == (1, "")
    assert "has no language 'deu'. Did you mean de?" in done.err
    done = command("labels", folder, "-l", "de-at", "Q5")
    assert done[:2] == (0, "Q5\tMensch\tde\n")
    assert "built with only de, mul" in command("labels", built(tables="labels", languages="de"), "-l", "fr", "Q5").err


def test_tsv_has_one_line_an_id_and_the_other_formats_are_exact(command, folder):
    row = {"id": "Q80", "label": BY_ID["Q80"]["labels"]["en"]["value"], "language": "en"}
    assert command("labels", folder, "Q80").out == 'Q80\ta "tab" here, a newline and a \\\ten\n'
    assert json.loads(command("labels", folder, "Q80", "--format", "ndjson").out) == row
    assert list(csv.DictReader(io.StringIO(command("labels", folder, "Q80", "--format", "csv").out))) == [row]


def test_a_closed_pipe_ends_the_command_quietly(folder, tmp_path):
    (listed := tmp_path / "ids.txt").write_text("Q42\n" * 50_000)
    script = "import sys; from wikidata_parquet.cli import main; sys.exit(main())"
    arguments = [sys.executable, "-c", script, "labels", folder, "--ids", listed]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"Q42\tDouglas Adams\tmul\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
def test_label_columns_follow_their_ids_and_the_rows_stay_as_they_are(release, kind):
    frame = kind({"who": ["Q42", None, "Q42", "Q404"], "n": [1, 2, 3, 4], "value": ["Q5", "p53", "P53", "+1"]})
    labelled = release.with_labels(frame, ["who", "value"], "de")
    assert type(labelled) is kind
    assert list(labelled.lazy().collect().to_dict(as_series=False).items()) == [
        ("who", ["Q42", None, "Q42", "Q404"]),
        ("who_label", ["Douglas Adams", None, "Douglas Adams", None]),
        ("who_label_language", ["mul", None, "mul", None]),
        ("n", [1, 2, 3, 4]),
        ("value", ["Q5", "p53", "P53", "+1"]),
        ("value_label", ["Mensch", None, "noble family", None]),
        ("value_label_language", ["de", None, "en", None]),
    ]


def test_a_lazy_frame_can_be_filtered_by_its_labels(release):
    labelled = release.with_labels(release.scan("claims"), "value")
    assert labelled.filter(pl.col("value_label") == "human").select("id").collect().rows() == [("Q42",)]


def test_frames_may_hold_entity_urls_or_categories_or_nothing(release):
    frame = pl.DataFrame({"id": ["http://www.wikidata.org/entity/Q5", "Q5"]}, {"id": pl.Categorical})
    assert release.with_labels(frame)["id_label"].to_list() == ["human", "human"]
    assert release.with_labels(frame.clear()).shape == (0, 3)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame({"item": ["Q5"]}), "no column 'id'. It has item"),
        (pl.DataFrame({"id": [5]}), "holds Int64"),
        (pl.LazyFrame({"id": ["Q5"], "id_label": ["mine"]}), "'id_label' already"),
        ({"id": ["Q5"]}, "takes a Polars frame"),
    ],
)
def test_a_frame_that_cannot_be_labelled_is_refused(release, frame, message):
    with pytest.raises(UserError, match=message):
        release.with_labels(frame)


@pytest.mark.parametrize("settings", [{"sets": "scholarly"}, {"tables": "claims_labels"}])
def test_claims_labels_stands_in_for_labels_that_the_release_lacks(built, settings):
    assert open_release(built(**settings)).labels("Q64")["label"].to_list() == ["Berlin"]
