"""A table is declared in one place, and everything else reads that."""

import json
from dataclasses import replace

import pyarrow.compute as pc
import pytest

from support.builds import build, manifest
from support.dumps import item, snak, statement, write_dump
from wikidata_parquet import open_release
from wikidata_parquet.format.declaration import Column, FromTable, Table
from wikidata_parquet.format.tables import CLAIMS, ID, TABLES

WEBSITES = Table(
    name="websites",
    meaning="The official websites of each entity.",
    columns=(ID, Column("value", "string", "the URL")),
    made_from=FromTable(CLAIMS, lambda claims: claims.filter(pc.field("property") == "P856")),
)


@pytest.fixture
def dump(tmp_path):
    websites = [statement(snak("P856", "string", f"https://{name}.example")) for name in "ab"]
    entities = [item("Q2", *websites), item("Q10", websites[1], statement(snak("P1", "string", "x"))), item("Q1")]
    return write_dump(tmp_path / "dump.json", entities)


@pytest.mark.parametrize("destination", ["published", "hf://tester"])
def test_a_new_table_is_built_published_and_read(tmp_path, monkeypatch, hub, dump, destination):
    monkeypatch.setitem(TABLES, WEBSITES.name, WEBSITES)
    monkeypatch.chdir(tmp_path)
    build(tmp_path, source=dump, destination=destination, tables="websites,entities")
    release = open_release(destination)
    expected = [("Q10", "https://b.example"), ("Q2", "https://a.example"), ("Q2", "https://b.example")]
    assert release.scan("websites").collect().rows() == expected
    assert not list(release.differences())


def test_a_version_that_does_not_know_a_table_or_a_field_passes_over_it(tmp_path, monkeypatch, dump):
    with monkeypatch.context() as patch:
        patch.setitem(TABLES, WEBSITES.name, WEBSITES)
        folder = build(tmp_path, source=dump)
    assert "| `value` | string | the URL |" in (folder / "wikidata-websites/README.md").read_text()
    (folder / "wikidata-entities/manifest.json").write_text(json.dumps(manifest(folder) | {"colour": "red"}))
    release = open_release(folder)
    assert "websites" not in release.tables
    assert release.get("Q1")["id"] == "Q1"
    assert not list(release.differences(dump))


def test_a_part_ends_at_its_limit_of_rows_and_is_not_joined_beyond_it(tmp_path, monkeypatch, dump):
    monkeypatch.setitem(TABLES, WEBSITES.name, replace(WEBSITES, row_group_rows=1, largest_part_rows=1))
    release = open_release(build(tmp_path, source=dump, tables="websites"))
    assert [(part.min_id, part.rows) for part in release.manifest("websites").files] == [("Q10", 1), ("Q2", 2)]
