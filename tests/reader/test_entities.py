import json
import subprocess
import sys

import msgspec
import pyarrow.parquet as pq
import pytest

from reader.world import BY_ID, full
from support.builds import SHARED, build, needs_shared
from support.check_release import read_entities
from support.mirrors import write_mirror
from wikidata_parquet import UnknownIdError, UserError, open_release
from wikidata_parquet.cli import output
from wikidata_parquet.reader.access import catalog, entities
from wikidata_parquet.reader.access.parts import PartFile


def parsed(text):
    return [json.loads(line) for line in text.split("\n") if line]


def test_every_entity_comes_back_equal_and_in_id_order(release):
    assert list(release.entities(BY_ID)) == [BY_ID[id_] for id_ in sorted(BY_ID)]


@needs_shared
@pytest.mark.parametrize("name", ["entities.json.bz2", "dump-2021-head.json.gz"])
def test_every_real_entity_comes_back_equal(name, real_release):
    folder = real_release(name)
    ids = open_release(folder).scan("entities").collect()["id"]
    lines = {entity["id"]: msgspec.json.encode(entity) for entity in open_release(folder).entities(ids)}
    for entity in read_entities(SHARED / name):
        assert msgspec.json.decode(lines.pop(entity["id"])) == entity
    assert not lines


def test_statements_keep_their_order_and_whole_numbers_their_form(release):
    assert list(release.get("Q42")["claims"]) == list(BY_ID["Q42"]["claims"])
    assert '"longitude": 13,' in json.dumps(release.get("Q64"))


@pytest.mark.parametrize("spool_bytes", [1, 10**6])
def test_get_prints_a_line_for_each_id_in_the_order_asked(command, folder, monkeypatch, spool_bytes):
    monkeypatch.setattr(output, "_SPOOL_BYTES", spool_bytes)
    done = command("get", folder, "Q900", "q42,P31", "https://www.wikidata.org/wiki/Q42")
    assert (done.status, done.err) == (0, "")
    assert parsed(done.out) == [BY_ID[id_] for id_ in ("Q900", "Q42", "P31", "Q42")]


def test_get_prints_what_it_has_and_then_fails_for_unknown_ids(command, folder):
    done = command("get", folder, "Q404", "Q5", "L7")
    assert (done.status, parsed(done.out)) == (1, [BY_ID["Q5"]])
    assert "has no L7, Q404" in done.err
    assert command("get", folder, "--skip-unknown", "Q404", "Q5")[:2] == (0, done.out)


def test_unknown_ids_are_raised_unless_skipped(release):
    with pytest.raises(UnknownIdError, match="has no Q404"):
        release.get("Q404")
    with pytest.raises(UnknownIdError, match="has no Q1, Q6, Q99"):
        list(release.entities(["Q1", "Q5", "Q6", "Q64", "Q99"]))
    assert list(release.entities(["Q1", "Q5"], skip_unknown=True)) == [BY_ID["Q5"]]


def test_a_chosen_set_has_only_its_own_entities(release):
    assert release.get("Q900", set="scholarly") == BY_ID["Q900"]
    with pytest.raises(UnknownIdError, match="the main set of"):
        release.get("Q900", set="main")


def test_languages_and_sites_can_be_narrowed(command, folder):
    (entity,) = parsed(command("get", folder, "Q42", "--language", "ru,fr", "--site", "dewiki").out)
    keys = {name: list(entity[name]) for name in ("labels", "descriptions", "aliases", "sitelinks")}
    assert keys == {"labels": ["mul", "ru"], "descriptions": [], "aliases": ["fr"], "sitelinks": ["dewiki"]}
    assert entity["claims"] == BY_ID["Q42"]["claims"]


def test_a_release_of_some_tables_gives_those_fields_and_says_so(command, built):
    done = command("get", built(tables="labels", languages="de"), "Q5", "Q404")
    assert parsed(done.out) == [{"type": "item", "id": "Q5", "labels": {"de": BY_ID["Q5"]["labels"]["de"]}}]
    assert "are not whole" in done.err
    assert "has no Q404" in done.err


def test_a_release_with_no_table_of_entity_data_is_refused(built):
    with pytest.raises(UserError, match="built without the table entities"):
        open_release(built(tables="claims_labels")).get("Q5")


def test_what_the_parquet_copy_lacks_is_left_out(tmp_path):
    source = write_mirror(tmp_path / "copy", [BY_ID["Q900"], full("Q1", BY_ID["Q42"]["claims"]["P40"][0])], 10)
    release = open_release(build(tmp_path, source=source))
    valueless = {"mainsnak": {"property": "P40", "datatype": "wikibase-item"}, "type": "statement", "rank": "normal"}
    assert release.get("Q1") == full("Q1", valueless)
    assert release.get("Q900")["claims"]["P31"][0]["mainsnak"] == BY_ID["Q900"]["claims"]["P31"][0]["mainsnak"]


def test_small_windows_and_a_small_cache_give_the_same_entities(scattered, monkeypatch):
    ids = [entity["id"] for entity in scattered.entities[:150]]
    at_once = list(open_release(scattered.folder).entities(ids))
    monkeypatch.setattr(entities, "WINDOW_BYTES", 20_000)
    monkeypatch.setattr(entities, "WINDOW_IDS", 100)
    monkeypatch.setattr(catalog, "CACHE_BYTES", 50_000)
    assert list(open_release(scattered.folder).entities(ids)) == at_once
    assert [entity["id"] for entity in at_once] == sorted(ids)


def test_a_look_up_reads_only_row_groups_that_can_hold_the_id(scattered, monkeypatch):
    read, real = [], PartFile.read

    def spy(file, group, columns):
        read.append((str(file.ref), group.number))
        return real(file, group, columns)

    monkeypatch.setattr(PartFile, "read", spy)
    id_ = next(entity["id"] for entity in scattered.entities if "P1" in entity["claims"])
    assert open_release(scattered.folder).get(id_)["claims"]["P1"]

    for path, number in read:
        ids = pq.ParquetFile(path).read_row_group(number, ["id"])["id"].to_pylist()
        assert ids[0] <= id_ <= ids[-1]
    claims = [pq.read_metadata(path) for path in scattered.folder.glob("wikidata-claims/all/*")]
    assert 1 < len(claims) < sum(part.num_row_groups for part in claims)
    assert len({place for place in read if "claims" in place[0].split("/")[-3]}) == 1


def test_slow_libraries_are_imported_only_when_they_are_needed(folder):
    script = """
import sys, wikidata_parquet.cli.reading_arguments
assert not {"polars", "pyarrow"} & set(sys.modules)
release = wikidata_parquet.open_release(sys.argv[1])
release.get("Q42"), release.labels("Q42"), release.subset(instance_of="Q515", sitelinks="enwiki")
assert not {"pandas", "huggingface_hub"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
