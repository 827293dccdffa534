import json
import re
from contextlib import closing

import polars as pl
import pytest

from reader.world import BY_ID
from support.builds import build
from support.check_release import read_entities
from wikidata_parquet import UnknownIdError, UserError, open_release
from wikidata_parquet.reader.access import entities as entity_reader
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.database.database import Database
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.subset import SubsetQuery

CITIES = ["Q1726", "Q350", "Q64"]


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ("--instance-of Q515", CITIES),
        ("--instance-of q5119", ["Q1726", "Q64"]),
        ("--instance-of Q515 --no-subclasses", ["Q350"]),
        ("--instance-of Q5,Q109607 --instance-of Q191067", ["Q42", "Q43332", "Q900"]),
        ("--instance-of Q191067 --set scholarly", ["Q900"]),
        ("--instance-of Q191067 --set main", []),
        ("--instance-of Q6256", ["Q350"]),
        ("--property P625", ["Q1726", "Q64"]),
        ("--property P40", ["Q42"]),
        ("--property P17=Q183", ["Q1726", "Q64"]),
        ("--property p17=q183 --property P17=http://www.wikidata.org/entity/Q145", CITIES),
        ("--property P17=Q145 --property P625", []),
        ("--property P353=p53", ["Q77"]),
        ("--property P353=P53", []),
        ("--property P1082=1500000", ["Q1726"]),
        ("--sitelink dewiki", ["Q1726", "Q42", "Q64"]),
        ("--sitelink enwiki,dewiki --instance-of Q515", CITIES),
        ("--sitelink enwiki --instance-of Q515 --property P1082", ["Q64"]),
        ("--instance-of Q515 --truthy", ["Q1726", "Q64"]),
        ("--property P1082=3400000 --truthy", []),
        ("--points-to Q183,Q64", ["Q1726", "Q64", "Q900"]),
        ("--points-to Q515", ["Q1549591", "Q350"]),
        ("--sitelink enwiki --not-instance-of Q515", ["Q42"]),
        ("--ids - --not-instance-of Q191067", ["Q350", "Q5"]),
        ("--ids -", ["Q350", "Q5", "Q900"]),
        ("--ids - --instance-of Q515", ["Q350"]),
        ("--ids - --sitelink enwiki", ["Q350"]),
        ("--set scholarly", ["Q900"]),
    ],
)
def test_a_subset_meets_all_conditions_by_statements_that_are_not_deprecated(command, folder, arguments, ids):
    done = command("subset", folder, *arguments.split(), stdin=b"Q900\nQ5\nq350\nQ5\n")
    assert (done.status, done.out.split()) == (0, ids)


def test_the_api_takes_one_value_or_several(release):
    assert release.subset(instance_of="Q515").to_list() == CITIES
    assert release.subset(properties=["P17", "P625"], ids=["Q64", "Q5"]).to_list() == ["Q64"]
    assert release.subset(properties={"P17": "Q145", "P31": None}, sitelinks="enwiki").to_list() == ["Q350"]
    assert release.subset(instance_of=[]).to_list() == release.subset(ids=[]).to_list() == []


def test_subsets_of_random_entities_agree_with_plain_code(scattered):
    def values(entity, property_):
        snaks = [one["mainsnak"] for one in entity["claims"].get(property_, []) if one["rank"] != "deprecated"]
        typed = [snak["datavalue"] for snak in snaks if "datavalue" in snak]
        return {one["value"]["id"] for one in typed if one["type"] == "wikibase-entityid"}

    parents = {entity["id"]: values(entity, "P279") for entity in scattered.entities}
    release, through_subclasses = open_release(scattered.folder), 0
    for root in sorted({parent for some in parents.values() for parent in some})[::25]:
        classes = {root}
        while more := {id_ for id_, some in parents.items() if some & classes} - classes:
            classes |= more
        expected = sorted(entity["id"] for entity in scattered.entities if values(entity, "P31") & classes)
        assert release.subset(instance_of=root).to_list() == expected
        through_subclasses += len(expected) - len(release.subset(instance_of=root, subclasses=False))
    assert through_subclasses


def test_a_question_about_a_few_ids_opens_only_their_parts(scattered, tmp_path):
    folder = build(tmp_path, source=scattered.dump, part_mb=0.1, tables="entities,claims")
    whole = open_release(folder)
    ids = whole.subset(set="main").head(3).to_list()
    conditions = {"not_instance_of": ids[0], "subclasses": False, "set": "main"}
    others = [part for part in whole.manifest("claims").files if part.min_id > ids[-1]]
    for part in others:
        (folder / "wikidata-claims" / part.path).unlink()
    release = open_release(folder)
    assert len(others) > 2
    assert release.subset(ids=ids, **conditions).to_list() == ids
    with pytest.raises(UserError, match="is missing or damaged"):
        release.subset(**conditions)


def test_the_instances_of_a_class_are_found_without_holding_all_instances_in_memory(scattered):
    """In a RIGHT_SEMI join, DuckDB builds its hash table on the statements, and passes no filter on to their scan."""
    with closing(Database(Catalog(scattered.folder))) as database:
        query = SubsetQuery(database, Conditions(instance_of=[scattered.entities[-1]["id"]]))
        plan = database.connection.execute(f"EXPLAIN (FORMAT JSON) {query.sql}", query.parameters).fetchone()[1]
    assert re.findall(r'"(\w*SEMI)"', plan) == ["SEMI"]


def test_a_lack_of_memory_is_not_blamed_on_the_disk(folder):
    database = Database(Catalog(folder), memory_limit="30MB")
    with closing(database), pytest.raises(UserError, match=r"^this needs more memory than it may take \(Out of Memory"):
        database.run("SELECT list(range::VARCHAR) FROM range(30_000_000)")


def test_ids_of_both_sets_and_many_row_groups_are_printed_in_one_order(command, scattered):
    having = [one for one in scattered.entities if any(s["rank"] != "deprecated" for s in one["claims"].get("P31", []))]
    assert command("subset", scattered.folder, "--property", "P31").out.split() == sorted(one["id"] for one in having)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "needs a condition"),
        ("--instance-of Q404", "has no Q404"),
        ("--instance-of city", "'city' is no id"),
        ("--points-to Q404", "has no Q404"),
        ("--truthy", "needs a condition"),
        ("--property P404", "has no P404"),
        ("--property Q5", "Q5 is no property"),
        ("--sitelink enwikki", "has no site 'enwikki'. Did you mean enwiki?"),
    ],
)
def test_a_mistaken_condition_is_refused_and_leaves_no_file(command, folder, tmp_path, arguments, message):
    done = command("subset", folder, *arguments.split(), "--output", tmp_path / "subset.json")
    assert (done.status, list(tmp_path.iterdir())) == (1, [])
    assert message in done.err


def test_unknown_ids_in_a_list_fail_unless_skipped(command, folder, release):
    assert command("subset", folder, "--ids", "-", stdin=b"Q404\nQ5\n")[:2] == (1, "Q5\n")
    assert command("subset", folder, "--ids", "-", "--skip-unknown", stdin=b"Q404\nQ5\n")[:2] == (0, "Q5\n")
    with pytest.raises(UnknownIdError, match="Q404"):
        release.subset(ids=["Q404", "Q5"])
    assert release.subset(ids=["Q404", "Q5"], skip_unknown=True).to_list() == ["Q5"]


def test_subclasses_are_not_guessed_without_the_main_set(built):
    release = open_release(built(sets="scholarly"))
    with pytest.raises(UserError, match="lacks the statements of the main set"):
        release.subset(instance_of="Q13442814")
    assert release.subset(instance_of="Q13442814", subclasses=False).to_list() == ["Q900"]


@pytest.mark.parametrize("name", ["cities.json", "cities.json.gz", "cities.json.bz2", "cities.ndjson"])
def test_the_name_of_the_output_chooses_its_format_and_compression(command, folder, tmp_path, monkeypatch, name):
    monkeypatch.setattr(entity_reader, "BATCH_IDS", 1)
    assert command("subset", folder, "--instance-of", "Q515,Q191067", "-o", tmp_path / name)[:2] == (0, "")
    assert list(read_entities(tmp_path / name)) == [BY_ID[id_] for id_ in [*CITIES, "Q900"]]


def test_a_dump_is_one_json_array_even_when_empty(command, folder):
    assert json.loads(command("subset", folder, "--sitelink", "dewiki", "--format", "dump").out)[1] == BY_ID["Q42"]
    assert json.loads(command("subset", folder, "--property", "P17=Q5", "--format", "dump").out) == []


def test_the_workflow_builds_from_a_subset(command, folder, tmp_path):
    command("subset", folder, "--instance-of", "Q515", "-o", source := tmp_path / "cities.json.gz")
    assert list(open_release(build(tmp_path, source=source)).entities(CITIES)) == [BY_ID[id_] for id_ in CITIES]


@pytest.mark.parametrize(("name", "read"), [("h.parquet", pl.read_parquet), ("h.csv", pl.read_csv)])
def test_a_subset_can_be_a_table_that_is_read_back_as_ids(command, folder, tmp_path, name, read):
    command("subset", folder, "--instance-of", "Q515", "-o", tmp_path / name)
    assert read(tmp_path / name)["id"].to_list() == CITIES
    assert command("subset", folder, "--ids", tmp_path / name).out.split() == CITIES
    command("subset", folder, "--property", "P17=Q5", "-o", tmp_path / f"empty-{name}")
    assert read(tmp_path / f"empty-{name}").shape == (0, 1)


@pytest.mark.parametrize("arguments", ["h", "h.txt", "h.tsv", "h.dat --format ids"])
def test_other_names_give_a_list_of_ids(command, folder, tmp_path, arguments):
    name, *more = arguments.split()
    command("subset", folder, "--instance-of", "Q515", "-o", tmp_path / name, *more)
    assert (tmp_path / name).read_text().split() == CITIES


@pytest.mark.parametrize(
    "arguments", ["h.xlsx", "h.dat", "h.json.zst --format dump", "h.parquet.gz", "h.parquet --format ids"]
)
def test_an_ending_that_cannot_be_written_is_refused(command, folder, tmp_path, arguments):
    name, *more = arguments.split()
    done = command("subset", folder, "--set", "main", "-o", tmp_path / name, *more)
    assert (done.status, list(tmp_path.iterdir())) == (1, [])
    assert name in done.err


def test_an_output_never_replaces_a_file(command, folder, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("mine")
    assert "exists already" in command("subset", folder, "--set", "main", "-o", mine).err
    assert mine.read_text() == "mine"
    assert "cannot be written" in command("subset", folder, "--set", "main", "-o", mine / "ids.txt").err
