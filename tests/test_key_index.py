import random

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from support.builds import build
from support.dumps import random_entities, write_dump
from wikidata_parquet import UserError, open_release
from wikidata_parquet.build import runs, tasks
from wikidata_parquet.reader.repos import FolderRepo

FIELDS = {"labels": "labels", "descriptions": "descriptions", "aliases": "aliases", "links": "sitelinks"}
ENTITIES = random_entities(random.Random(3), 300)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """With several row groups of entities, and every key sorted in as many pieces as it may be."""
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 8000)
    monkeypatch.setattr(tasks, "_TASK_SECONDS", (0.0005, 0.0005))
    return build(tmp_path, source=write_dump(tmp_path / "dump.json", ENTITIES))


@pytest.fixture
def part(release):
    (path,) = release.glob("wikidata-entities/all/*")
    assert pq.read_metadata(path).num_row_groups > 1
    return path


def test_a_look_up_opens_only_the_languages_and_sites_that_the_entity_has(release, monkeypatch):
    opened, real = set(), FolderRepo.open

    def spy(repo, part):
        opened.add((repo.name.rpartition("-")[2], part.key))
        return real(repo, part)

    monkeypatch.setattr(FolderRepo, "open", spy)
    for entity in ENTITIES[:40]:
        opened.clear()
        open_release(release).get(entity["id"])
        has = {(table, key) for table, field in FIELDS.items() for key in entity.get(field, ())}
        assert {place for place in opened if place[1] != "all"} == has


def test_other_readers_do_not_see_it(part):
    rows = pq.read_table(part).drop_columns("modified")
    assert pl.read_parquet(part).drop("modified").to_dicts() == rows.to_pylist()
    read = duckdb.execute("SELECT * EXCLUDE modified FROM read_parquet(?)", [str(part)]).fetchall()
    assert read == [tuple(row.values()) for row in rows.to_pylist()]


def test_a_part_that_was_written_again_without_it_gives_the_same_entities(release, part):
    ids = [entity["id"] for entity in ENTITIES]
    before = list(open_release(release).entities(ids))
    pq.write_table(pq.read_table(part), part)
    assert list(open_release(release).entities(ids)) == before


def test_damage_to_it_is_an_error_and_not_a_smaller_entity(release, part):
    first = pq.read_table(part)["id"][0].as_py()
    content = bytearray(part.read_bytes())
    content[content.index(b"WDKEYS01") + 50] ^= 1
    part.write_bytes(content)
    with pytest.raises(UserError, match="is missing or damaged"):
        open_release(release).get(first)
