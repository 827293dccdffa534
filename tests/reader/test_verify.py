import hashlib
import json
import shutil
from copy import deepcopy

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reader.world import BY_ID, ENTITIES, full, says
from support.builds import SHARED, build, needs_shared
from support.dumps import item, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import open_release
from wikidata_parquet.reader.verification import against_dump

PART = "wikidata-labels/de/part-00000-of-00001.parquet"


def differences(folder, source=None, **options):
    return list(open_release(folder).differences(source, **options))


def rewrite(folder, change, part=PART, **options):
    """Other rows under a hash that fits, as a faulty build would publish them."""
    path = folder / part
    pq.write_table(change(pq.ParquetFile(path).read()), path, **options)
    manifest = json.loads((listed := path.parents[1] / "manifest.json").read_text())
    (entry,) = (file for file in manifest["files"] if part.endswith("/" + file["path"]))
    entry |= {"bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    listed.write_text(json.dumps(manifest))


def test_a_sound_release_passes_with_nothing_on_standard_output(command, copy, dump):
    (copy / "wikidata-labels" / ".gitattributes").write_text("the Hub's own")
    done = command("verify", copy, "--source", dump)
    assert done[:2] == (0, "")
    assert f"{len(ENTITIES)} of {len(ENTITIES)} entities are exactly equal" in done.err


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), f"{PART}: is missing"),
        (lambda path: path.write_bytes(b"PAR1"), f"{PART}: has 4 bytes"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"Mensch", b"Mansch")), "another SHA-256"),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), f"{PART}: cannot be read"),
        (lambda path: shutil.copy(path, path.with_stem("old")), "de/old.parquet: is not in the manifest"),
        (lambda path: (path.parents[1] / "README.md").unlink(), "README.md: is missing"),
        (lambda path: shutil.rmtree(path.parents[1]), "wikidata-labels: is missing"),
    ],
)
def test_a_harmed_file_is_named_and_fails_the_command(command, copy, harm, message):
    harm(copy / PART)
    done = command("verify", copy)
    assert done.status == 1
    assert message in done.out


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.take([0, 2, 1, 3, 4, 5]), {}, "not in id order"),
        (lambda rows: rows.take([0, 2, 1, 3, 4, 5]), {"row_group_size": 2}, "not in id order"),
        (lambda rows: rows.take([0, 5]), {}, "has 2 rows, not 6"),
        (lambda rows: rows.take([1, 1, 2, 3, 4, 5]), {}, "ids run from Q183 to Q79, not from Q1726"),
        (lambda rows: rows.drop_columns("value"), {}, "does not have the columns of labels"),
        (lambda rows: rows.set_column(1, "language", pa.array(["fr"] * 6)), {}, "rows of another language than de"),
    ],
)
def test_wrong_rows_are_found_though_the_hash_fits(copy, change, options, message):
    rewrite(copy, change, **options)
    (difference,) = differences(copy)
    assert message in difference


def test_triples_are_checked_by_their_own_order(copy):
    rewrite(copy, lambda rows: rows.sort_by("id"), "wikidata-triples/all/part-00000-of-00001.parquet")
    order, ends = differences(copy)
    assert "not in property, value, id order" in order
    assert "first and last rows" in ends


@pytest.mark.parametrize("path", ["other-claims/_groups/0/a.parquet", "notes.txt", "wikidata-labels/de/.a.parquet"])
def test_a_foreign_file_is_found_anywhere_in_the_release(copy, path):
    (copy / path).parent.mkdir(parents=True, exist_ok=True)
    (copy / path).touch()
    (copy / ".DS_Store").touch()
    (difference,) = differences(copy)
    assert difference.startswith(f"{copy / path}: is ")


def test_a_partial_copy_is_named_as_such_and_what_it_has_is_checked(command, copy):
    for name in ("wikidata-claims", "wikidata-labels/fr", "wikidata-labels/it"):
        shutil.rmtree(copy / name)
    done = command("verify", copy)
    assert (done.status, len(done.out.splitlines())) == (1, 2)
    assert "wikidata-labels: is missing the folders fr, it" in done.out
    assert "--partial" in done.err
    assert command("verify", copy, "--partial")[:2] == (0, "")
    (copy / PART).unlink()
    assert command("verify", copy, "--partial")[:2] == (1, f"{copy / PART}: is missing\n")


def test_the_line_for_a_missing_id_and_a_saved_response_are_no_differences(tmp_path):
    lines = [BY_ID["Q5"], {"id": "Q9", "missing": ""}, {"entities": {"Q64": BY_ID["Q64"], "Q42": BY_ID["Q42"]}}]
    (source := tmp_path / "api.ndjson").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert differences(build(tmp_path, source=source), source) == []


@pytest.mark.parametrize(
    ("counts", "message"),
    [({"rows": 1}, "its counts say"), ({"lines": 1}, "do not add up"), ({"lines": 1, "left_out": 1}, "give different")],
)
def test_a_manifest_must_agree_with_itself_and_the_others(command, copy, counts, message):
    manifest = json.loads((path := copy / "wikidata-entities" / "manifest.json").read_text())
    manifest["counts"] |= {name: manifest["counts"][name] + more for name, more in counts.items()}
    path.write_text(json.dumps(manifest))
    done = command("verify", copy)
    assert (done.status, message in done.err) == (1, True)


def test_parts_must_follow_each_other(scattered, tmp_path):
    folder = shutil.copytree(scattered.folder, tmp_path / "copy")
    manifest = json.loads((path := folder / "wikidata-claims" / "manifest.json").read_text())
    manifest["files"][1]["min_id"] = manifest["files"][0]["min_id"]
    path.write_text(json.dumps(manifest))
    assert "do not follow" in "\n".join(differences(folder))


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize(
    ("table", "key", "column", "change", "only"),
    [
        ("triples", "all", "truthy", lambda value: not value, None),
        ("triples", "all", "truthy", lambda value: not value, "entities,triples"),
        ("claims_labels", "en", "value", str.upper, None),
        ("claims_labels", "en", "value", str.upper, "claims,claims_labels"),
        ("claims_labels", "en", "value", str.upper, "claims_labels"),
    ],
)
def test_a_derived_table_is_compared_with_its_origin(built, dump, tmp_path, table, key, column, change, only, every):
    """Where the release lacks the origin, the dump gives it."""
    folder = shutil.copytree(built(tables=only) if only else built(), tmp_path / "copy")
    assert differences(folder, dump, every=every) == []

    def changed(rows):
        values = rows[column].to_pylist()
        values = [*map(change, values)] if every > 1 else [change(values[0]), *values[1:]]
        return rows.set_column(rows.column_names.index(column), column, pa.array(values))

    rewrite(folder, changed, f"wikidata-{table}/{key}/part-00000-of-00001.parquet")
    assert differences(folder) == []
    (difference,) = differences(folder, dump, every=every)
    assert f"wikidata-{table}: has other rows than it should have from claims" in difference


def test_a_redirect_must_be_no_entity(tmp_path, dump):
    folder = build(tmp_path, source=dump, redirects=write_redirect_tables(tmp_path / "sql", {"Q7": "Q5"}))
    assert differences(folder, dump) == []
    part = "wikidata-redirects/all/part-00000-of-00001.parquet"
    rewrite(folder, lambda rows: rows.set_column(0, "id", pa.array(["Q64"])), part)
    assert "also an entity or a target: Q64" in differences(folder, dump)[-1]


def test_only_the_dump_shows_a_changed_value_or_a_repeated_row(copy, dump):
    rewrite(copy, lambda rows: rows.take([0, 1, 1, 3, 4, 5]))
    assert differences(copy) == []
    assert differences(copy, dump) == [
        "Q5: differs from the dump in labels",
        "labels: 1 rows are repeated, or belong to no entity of the dump",
        f"{copy / 'wikidata-claims_labels'}: has other rows than it should have from claims and labels",
        f"{copy / 'wikidata-names'}: has 31 rows, and from labels and aliases it should have 30",
    ]


def with_change(id_, path, value):
    entities = deepcopy(BY_ID)
    *parents, last = (int(step) if step.isdecimal() else step for step in path.split("."))
    parent = entities[id_]
    for step in parents:
        parent = parent[step]
    parent[last] = value
    return entities.values()


@pytest.mark.parametrize(
    ("id_", "path", "value", "field"),
    [
        ("Q42", "labels.mul.value", "Douglas Adam", "labels"),
        ("Q42", "aliases.en", BY_ID["Q42"]["aliases"]["en"][::-1], "aliases"),
        ("Q42", "sitelinks.enwiki.badges", ["Q17437798"], "sitelinks"),
        ("Q42", "modified", "2026-09-28T12:00:01Z", "its own fields"),
        ("Q42", "claims.P31.0.references.1.hash", "ac", "claims"),
        ("Q42", "claims.P31.0.mainsnak.datavalue.value.numeric-id", 6, "claims"),
        ("Q42", "claims.P31.0.mainsnak.origin", "a field that was lost", "claims"),
        ("Q42", "claims.P2048.0.mainsnak.datavalue.value.amount", "+1.96", "claims"),
        ("Q64", "claims.P625.0.mainsnak.datavalue.value.latitude", 52.51666666666701, "claims"),
    ],
)
def test_the_least_change_to_an_entity_is_a_difference(folder, tmp_path, id_, path, value, field):
    other = write_dump(tmp_path / "other.json", with_change(id_, path, value))
    assert differences(folder, other) == [f"{id_}: differs from the dump in {field}"]


@pytest.mark.parametrize(
    ("id_", "path", "value"),
    [
        ("Q5", "claims", []),
        ("Q42", "sitelinks.enwiki.url", "https://example.org"),
        ("Q42", "claims.P31.0.type", "claim"),
        ("Q900", "claims.P31.0.mainsnak.datavalue.value.id", None),
        ("Q64", "claims.P1082.0.qualifiers-order", None),
        ("Q64", "claims.P625.0.mainsnak.datavalue.value.longitude", "13.0"),
    ],
)
def test_the_style_of_an_old_dump_or_of_the_api_is_no_difference(folder, tmp_path, id_, path, value):
    assert differences(folder, write_dump(tmp_path / "other.json", with_change(id_, path, value))) == []


def test_missing_surplus_doubled_misplaced_and_malformed_entities_are_named(folder, tmp_path):
    kept = [entity for entity in ENTITIES if entity["id"] not in ("Q5", "Q183")]
    lines = [b'{"id":', full("Q404"), BY_ID["Q64"], full("Q183", says("P31", "Q13442814")), *kept]
    found = "\n".join(differences(folder, write_dump(tmp_path / "other.json.bz2", lines)))
    for message in (
        "entity 1 of the dump: is malformed",
        "Q404: is missing from the release",
        "Q64: is in the dump 2 times",
        "Q183: is in the main set, and belongs in the scholarly set",
        "Q5: is not in the dump",
        f"the dump has {len(lines)} entities, and the release was built from {len(ENTITIES)}",
    ):
        assert message in found


def test_a_sample_compares_every_nth_entity(folder, tmp_path):
    other = write_dump(tmp_path / "other.json", [entity | {"lastrevid": 1} for entity in ENTITIES])
    assert [line.split(":")[0] for line in differences(folder, other, every=7)] == [one["id"] for one in ENTITIES[::7]]


@pytest.mark.parametrize("settings", [{"sets": "scholarly"}, {"tables": "labels", "languages": "de"}])
def test_a_release_is_compared_only_on_what_it_was_meant_to_hold(built, dump, settings):
    assert differences(built(**settings), dump) == []


def test_a_trial_is_compared_with_the_start_of_its_dump(tmp_path):
    source = write_dump(tmp_path / "world.json", ENTITIES)
    trial = build(tmp_path, source=source, chunk_mb=0.005, limit_chunks=1)
    assert 0 < open_release(trial).manifest("entities").counts.lines < len(ENTITIES)
    assert differences(trial, source) == []


def test_random_entities_equal_their_dump_window_by_window(scattered, monkeypatch):
    monkeypatch.setattr(against_dump, "WINDOW_IDS", 400)
    assert differences(scattered.folder, scattered.dump) == []


@needs_shared
def test_a_real_old_dump_equals_its_release(tmp_path):
    source = SHARED / "dump-2014-head.json.gz"
    assert differences(build(tmp_path, source=source, languages="en", sites="enwiki"), source) == []


def test_a_source_that_is_no_dump_is_refused_at_once(command, folder, tmp_path):
    (page := tmp_path / "page.json").write_text("<html>")
    assert "is XML or HTML" in command("verify", folder, "--source", page).err
    assert "cannot be read" in command("verify", folder, "--source", tmp_path / "none.json").err
    assert "--source" in command("verify", folder, "--every", "2").err


@pytest.mark.parametrize("every", [1, 2])
def test_of_an_id_that_occurs_twice_the_highest_revision_is_compared(tmp_path, every):
    copies = [item("Q1", lastrevid=1, title="old"), item("Q1", lastrevid=2), item("Q2"), item("Q2")]
    release = open_release(build(tmp_path, source=(dump := write_dump(tmp_path / "dump.json", copies))))
    assert not list(release.differences(dump, every=every))
    later = write_dump(tmp_path / "later.json", [copies[0] | {"lastrevid": 3}, *copies[1:]])
    assert list(release.differences(later, every=every)) == ["Q1: differs from the dump in its own fields"]
