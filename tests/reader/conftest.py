import json
import random
import re
import shutil
from typing import NamedTuple

import pytest

from reader.people import PEOPLE
from reader.world import ENTITIES
from support.builds import build
from support.dumps import random_entities, write_dump
from wikidata_parquet import open_release
from wikidata_parquet.sorting import runs


@pytest.fixture(scope="session")
def dump(tmp_path_factory):
    return write_dump(tmp_path_factory.mktemp("world") / "world-20260928.json.gz", ENTITIES)


@pytest.fixture(scope="session")
def built(dump, tmp_path_factory):
    """The folder of the world's release with some settings. Each is built once, so change only a copy."""
    folders = {}

    def with_settings(**settings):
        if (key := repr(settings)) not in folders:
            folders[key] = build(tmp_path_factory.mktemp("build"), source=dump, **settings)
        return folders[key]

    return with_settings


@pytest.fixture
def folder(built):
    return built()


@pytest.fixture
def release(folder):
    return open_release(folder)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


class Scattered(NamedTuple):
    entities: list
    dump: object
    folder: object


@pytest.fixture(scope="session")
def scattered(tmp_path_factory):
    """Random entities, in a release of several parts a key and several row groups a part."""
    root = tmp_path_factory.mktemp("scattered")
    text = json.dumps(random_entities(random.Random(6), 1500))
    # The generator can call a property an item, which no dump does.
    entities = json.loads(re.sub(r'"item"(?=, "numeric-id": \d+, "id": "P)', '"property"', text))
    source = write_dump(root / "scattered.json", entities)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "ROW_GROUP_BYTES", 150_000)
        return Scattered(entities, source, build(root, source=source, part_mb=0.25))


@pytest.fixture(scope="session", params=["with triples", "without triples"])
def people_folder(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("people")
    tables = "labels,descriptions,aliases,links,entities,claims" + ",triples" * (request.param == "with triples")
    return build(root, source=write_dump(root / "people.json", PEOPLE), tables=tables)


@pytest.fixture
def people(people_folder):
    return open_release(people_folder)
