import pytest

from sparql.world import ENTITIES
from support.builds import build
from support.dumps import write_dump
from wikidata_parquet import open_release


@pytest.fixture(scope="session")
def graph_dump(tmp_path_factory):
    return write_dump(tmp_path_factory.mktemp("graph") / "graph-20260928.json", ENTITIES)


@pytest.fixture(scope="session")
def graph_folder(graph_dump, tmp_path_factory):
    return build(tmp_path_factory.mktemp("graph-build"), source=graph_dump)


@pytest.fixture(scope="session")
def graph(graph_folder):
    return open_release(graph_folder)
