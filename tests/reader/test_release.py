import json
import shutil

import polars as pl
import pytest

from reader.world import BY_ID
from wikidata_parquet import UserError, open_release


def edit_manifest(repo, **changes):
    path = repo / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_release_opens_by_its_folder_its_link_or_its_destination(folder):
    for location in (folder, str(folder.parent / "latest"), folder.parent):
        assert open_release(location).name == "20260928"


def test_a_release_says_what_it_holds(release):
    assert (release.sets, len(release.tables)) == (("main", "scholarly"), 10)
    assert (release.languages, release.sites) == (["de", "de-ch", "en", "fr", "it", "mul", "ru"], ["dewiki", "enwiki"])
    assert release.manifest("entities", "scholarly").counts.rows == 1


def test_an_open_release_stays_the_same_when_latest_moves(folder, built, tmp_path):
    (link := tmp_path / "latest").symlink_to(folder)
    release = open_release(tmp_path)
    link.unlink()
    link.symlink_to(built(sets="scholarly"))
    assert release.get("Q42") == BY_ID["Q42"]


def test_both_sets_scan_as_one_unless_one_is_chosen(release):
    assert sorted(release.scan("entities").collect()["id"]) == sorted(BY_ID)
    assert release.scan("labels", set="scholarly").collect().rows() == [("Q900", "en", "On Berlin")]


def test_languages_and_sites_choose_the_files(release):
    labels = release.scan("labels", languages=["it", "RU"]).collect()["value"].to_list()
    assert labels == ["Pompei", "Дуглас Адамс", "Douglas Adams", "via"]
    assert release.scan("links", sites="enwiki").collect()["id"].to_list() == ["Q350", "Q42", "Q64"]


def test_a_table_or_language_without_rows_is_an_empty_frame_with_its_columns(release):
    for table, choice in (("links", {"set": "scholarly"}), ("aliases", {"languages": "it"})):
        empty = release.scan(table, **choice).collect()
        assert (len(empty), empty.schema) == (0, release.scan(table).collect().schema)


def test_a_folder_name_is_not_taken_for_a_pattern(folder, tmp_path):
    odd = shutil.copytree(folder, tmp_path / "a [copy]*" / "id=1")
    assert open_release(odd).scan("entities").select(pl.len()).collect().item() == len(BY_ID)


@pytest.mark.parametrize(
    ("table", "choice", "message"),
    [
        ("label", {}, "no table 'label'. Did you mean labels?"),
        ("labels", {"set": "scholar"}, "no set 'scholar'. Did you mean scholarly?"),
        ("labels", {"languages": "eng"}, "no language 'eng'. Did you mean en?"),
        ("labels", {"sites": "enwiki"}, "not partitioned by site"),
        ("claims", {"languages": "en"}, "not partitioned by language"),
    ],
)
def test_a_mistaken_scan_is_refused(release, table, choice, message):
    with pytest.raises(UserError, match=message):
        release.scan(table, **choice)


def test_what_the_build_left_out_is_named(built):
    with pytest.raises(UserError, match="built without the table claims"):
        open_release(built(tables="labels", languages="de")).scan("claims")
    with pytest.raises(UserError, match="built without the set main"):
        open_release(built(sets="scholarly")).scan("claims", set="main")


def test_a_partial_copy_answers_what_it_can_and_never_half_of_an_answer(copy):
    shutil.rmtree(copy / "wikidata-scholar-labels")
    shutil.rmtree(copy / "wikidata-labels" / "fr")
    release = open_release(copy)
    assert release.labels("Q5", set="main")["label"].to_list() == ["human"]
    with pytest.raises(UserError, match="lacks wikidata-scholar-labels"):
        release.scan("labels")
    with pytest.raises(UserError, match="is a partial copy: it lacks the folder fr"):
        release.scan("labels", set="main")
    with pytest.raises(UserError, match="is a partial copy: it lacks the folder fr"):
        release.get("Q1726", set="main")


def test_a_flipped_bit_is_an_error_and_no_wrong_answer(command, copy):
    (part,) = copy.glob("wikidata-labels/ru/*")
    part.write_bytes(part.read_bytes().replace("Дуг".encode(), "Дуб".encode()))
    done = command("get", copy, "Q42")
    assert done[:2] == (1, "")
    assert f"{part} is missing or damaged" in done.err


def test_a_place_that_is_no_release_is_explained(command, folder, copy, tmp_path):
    (tmp_path / "empty").mkdir()
    explained = {
        tmp_path / "none": "is no folder",
        tmp_path / "empty": "holds no release",
        folder / "wikidata-labels": "Give the folder above it",
        tmp_path: f"Give one of the releases in it: {copy.name}",
    }
    for location, message in explained.items():
        done = command("get", location, "Q42")
        assert done[:2] == (1, "")
        assert message in done.err


def listing(path):
    return {"files": [{"path": path, "bytes": 1, "sha256": "", "rows": 1, "min_id": "Q1", "max_id": "Q1"}]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99, "files": "of a new kind"}, "later version"),
        ({"build": "another"}, "mixes two builds"),
        ({"table": "aliases"}, "are the same table"),
        ({"set": "../main"}, "unknown set"),
        ({"files": None}, "is damaged"),
        (listing("../part-00000-of-00001.parquet"), "lists the path"),
        (listing("/en/part-00000-of-00001.parquet"), "lists the path"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(copy, changes, message):
    edit_manifest(copy / "wikidata-labels", **changes)
    with pytest.raises(UserError, match=message):
        open_release(copy)
