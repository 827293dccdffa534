import random

import duckdb
import pyarrow.parquet as pq
import pytest

from support.builds import build
from support.dumps import random_entities, write_dump
from wikidata_parquet import UserError, open_release
from wikidata_parquet.sorting import runs, tasks
from wikidata_parquet.storage.folder.repo import FolderRepo

FIELDS = {"labels": "labels", "descriptions": "descriptions", "aliases": "aliases", "links": "sitelinks"}
ENTITIES = random_entities(random.Random(3), 300)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """With several row groups of entities, and every key sorted in as many pieces as it may be."""
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 2000)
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


def test_it_is_ordinary_columns(part):
    by_id = {entity["id"]: entity for entity in ENTITIES}
    query = "SELECT id, label_languages, link_sites, sitelinks FROM read_parquet(?)"
    for id_, languages, sites, count in duckdb.execute(query, [str(part)]).fetchall():
        assert (languages.split(), sites.split()) == (list(by_id[id_]["labels"]), list(by_id[id_]["sitelinks"]))
        assert count == len(by_id[id_]["sitelinks"])


def test_damage_to_it_is_an_error_and_not_a_smaller_entity(release, part):
    first = pq.read_table(part)["id"][0].as_py()
    content = bytearray(part.read_bytes())
    content[pq.read_metadata(part).row_group(0).column(10).data_page_offset - 1] ^= 1
    part.write_bytes(content)
    with pytest.raises(UserError, match="is missing or damaged"):
        open_release(release).get(first)
