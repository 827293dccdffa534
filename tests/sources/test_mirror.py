"""The Parquet mirror as a source."""

import gzip
import json
import random
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfApi

from support.builds import SHARED, JobError, build, build_until, contents, manifest, needs_shared, rows
from support.check_release import read_entities, snaks_of
from support.dumps import random_entities, write_dump
from support.mirrors import write_mirror, write_rows
from wikidata_parquet.build.state.work import Job

LACKING = {"hash", "statement_id", "badges", "type", "pageid", "ns", "lastrevid", "modified"}


def as_the_mirror_has_it(value):
    if isinstance(value, list):
        return [as_the_mirror_has_it(one) for one in value]
    if not isinstance(value, dict):
        return value
    lacking = LACKING | ({"title", "datatype"} if "pageid" in value else set())
    lacking |= {"snaktype"} if value.get("snaktype") != "value" else set()
    return {name: as_the_mirror_has_it(one) for name, one in value.items() if name not in lacking}


def assert_same_rows(tmp_path, entities, **settings):
    of_dump = contents(build(tmp_path / "dump", source=write_dump(tmp_path / "dump.json", entities)))
    of_mirror = contents(build(tmp_path / "copy", source=write_mirror(tmp_path / "files", entities, 12), **settings))
    for (repo, key), expected in of_dump.items():
        if repo.endswith("claims_labels"):
            # The mirror has no labels for calendars and globes.
            snaks = [snak for claim in of_dump[repo.removesuffix("_labels"), "all"] for snak in snaks_of(claim)]
            carried = {snak["property"] for snak in snaks} | {s["quantity"]["unit"] for s in snaks if s["quantity"]}
            carried |= {snak["value"] for snak in snaks if snak["value_type"] == "wikibase-entityid"}
            expected = [row for row in expected if row["id"] in carried]
        assert as_the_mirror_has_it(of_mirror.pop((repo, key), [])) == as_the_mirror_has_it(expected), (repo, key)
    assert not of_mirror


def test_the_mirror_gives_the_rows_of_the_dump_with_each_label_once(tmp_path):
    assert_same_rows(tmp_path, random_entities(random.Random(0), 140), group_min_gb=1e-4)


@needs_shared
def test_real_entities_give_the_rows_of_their_dump(tmp_path):
    entities = list(islice(read_entities(SHARED / "entities.json.bz2"), 0, 1500, 50))
    for entity in entities:  # a file for each of 1,500 keys would only take time
        for name in ("labels", "descriptions", "aliases", "sitelinks"):
            entity[name] = dict(islice(entity.get(name, {}).items(), 4))
    assert_same_rows(tmp_path, entities)


@needs_shared
def test_every_statement_of_real_cells_is_accounted_for(tmp_path):
    cells = gzip.decompress((SHARED / "hub-copy-claims.ndjson.gz").read_bytes()).decode().rstrip("\n").split("\n")
    write_rows(tmp_path / "copy/chunk_0.parquet", [{"id": f"Q{n}", "claims": c} for n, c in enumerate(cells, 1)])
    release = build(tmp_path, source="copy", languages="en")
    claims = rows(release, "wikidata-claims") + rows(release, "wikidata-scholar-claims")
    assert len(claims) == sum(len(some) for cell in cells for some in json.loads(cell).values())
    assert sum(len(snaks_of(claim)) for claim in claims) == sum(cell.count('"property":') for cell in cells)
    assert manifest(release)["counts"]["bare_labels"] == sum(cell.count('labels":"') for cell in cells) > 0
    assert {"id": "P31", "language": "en", "value": "instance of"} in rows(release, "wikidata-claims_labels", "en")


def test_broken_snaks_and_both_editions_of_terms_are_kept(tmp_path):
    broken = {"value": "x", "error": "deleted"}
    snaks = ["P450", {"property": "P450"}, {"property": "P450", "datavalue": broken}, broken]
    row = {
        "id": "Q1",
        "labels": {"en": {"language": "en", "value": "old"}, "fr": "new"},
        "descriptions": None,
        "aliases": {"en": [None, "other"], "fr": None},
        "claims": {
            "P450": [{"mainsnak": snak, "rank": "normal", "references": [{"P450": ["P450"]}]} for snak in snaks]
        },
    }
    release = build(tmp_path, source=write_rows(tmp_path / "copy/a.parquet", [row]).parent)
    claims = rows(release, "wikidata-claims")
    assert [(one["property"], one["snaktype"], one["value_type"]) for one in claims] == [
        *[("P450", None, None)] * 2,
        *[("P450", "value", "unparsed")] * 2,
    ]
    assert [json.loads(one["value"]) for one in claims[2:]] == [broken, broken]
    assert claims[0]["refs"][0]["snaks"][0]["property"] == "P450"
    assert [rows(release, "wikidata-labels", key)[0]["value"] for key in ("en", "fr")] == ["old", "new"]
    assert [row["value"] for row in rows(release, "wikidata-aliases", "en")] == ["other"]


def test_a_new_field_stops_the_run_until_it_is_ignored(tmp_path):
    claims = {"P1": [{"mainsnak": {"property": "P1", "datavalue": "x", "origin": 1}, "rank": "normal"}]}
    write_rows(tmp_path / "copy/a.parquet", [{"id": "Q1", "claims": claims}])
    with pytest.raises(JobError, match=r"Q1 has claims that the schema lacks.*origin.*ignore_fields"):
        build(tmp_path, source="copy")
    assert rows(build(tmp_path, source="copy", ignore_fields="origin"), "wikidata-claims")[0]["value"] == "x"


def test_other_parquet_files_are_named(tmp_path):
    (tmp_path / "copy").mkdir()
    pq.write_table(pa.table({"id": ["Q1"]}), tmp_path / "copy/a.parquet")
    with pytest.raises(JobError, match="no file of the Parquet mirror"):
        build(tmp_path, source="copy")


@pytest.fixture
def on_hub(tmp_path, hub):
    folder = write_mirror(tmp_path / "files", random_entities(random.Random(0), 33), 3)
    HfApi().create_repo("tester/copy", repo_type="dataset", private=True)
    HfApi().upload_folder(repo_id="tester/copy", folder_path=folder, repo_type="dataset")
    return {"source": "hf://datasets/tester/copy", "tables": "entities,claims_labels"}


def test_a_mirror_on_the_hub_is_read_at_one_commit_fetched_once_and_deleted(tmp_path, hub, on_hub, waits):
    build_until(tmp_path / "remote", Job("partition", 2), **on_hub)
    assert not list((tmp_path / "remote/work/copy/pulled").iterdir())
    HfApi().delete_file("data/chunk_10.parquet", "tester/copy", repo_type="dataset")
    hub.inject({"action": "cut", "route": "storage_get"}, {"action": "status", "route": "resolve", "status": 503})
    expected = contents(build(tmp_path / "local", **on_hub | {"source": tmp_path / "files"}))
    assert contents(build(tmp_path / "remote", **on_hub)) == expected
    assert hub.stats()["bytes_downloaded"] == sum(path.stat().st_size for path in tmp_path.glob("files/data/*"))


def test_files_are_taken_in_numeric_order(tmp_path, on_hub):
    release = build(tmp_path, limit_chunks=3, **on_hub)
    first = {
        id_ for n in range(3) for id_ in pq.read_table(tmp_path / f"files/data/chunk_{n}.parquet")["id"].to_pylist()
    }
    assert {
        row["id"] for row in rows(release, "wikidata-entities") + rows(release, "wikidata-scholar-entities")
    } == first


def test_a_file_served_with_another_hash_is_refused(tmp_path, hub, on_hub):
    hub.inject({"action": "rot", "path": "chunk_1"})
    changed = write_rows(tmp_path / "other.parquet", [{"id": "Q1"}])
    HfApi().upload_file(
        path_or_fileobj=changed, path_in_repo="data/chunk_1.parquet", repo_id="tester/copy", repo_type="dataset"
    )
    with pytest.raises(JobError, match="chunk 0001: .* another hash"):
        build(tmp_path, **on_hub)
