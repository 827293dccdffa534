"""`source=latest` succeeds, and builds nothing, while the server has no new dump."""

import shutil

import pytest

from support.builds import build, snakemake
from support.dumps import dump_text, item

NAME = "wikidata-20260922-all.json"
TEXT = dump_text([item("Q1")])


@pytest.fixture
def config(server):
    server.add("20260921", f"{NAME}.gz", TEXT)
    return {"source": "latest", "dumps_url": server.url, "tables": "entities", "sets": "main"}


def test_the_work_folder_knows_even_after_the_release_is_pruned(tmp_path, server, config):
    assert "Published 20260922" in snakemake(tmp_path, **config)
    shutil.rmtree(tmp_path / "published")
    server.add("20260921", f"{NAME}.bz2", TEXT + b"\n")
    assert "nothing new" in snakemake(tmp_path, **config).splitlines()[-1]
    assert not (tmp_path / "published").exists()


@pytest.mark.parametrize("destination", ["published", "hf://tester"])
def test_the_destination_knows_after_the_work_folder_is_deleted(tmp_path, hub, server, config, destination):
    config["destination"] = destination
    build(tmp_path, **config)
    shutil.rmtree(tmp_path / "work")
    assert "nothing new" in snakemake(tmp_path, **config)

    server.files.clear()
    server.add("20260914", "wikidata-20260914-all.json.gz", TEXT)  # a mirror that lags
    assert "nothing new" in snakemake(tmp_path, **config)
    assert not (tmp_path / "work").exists()

    server.add("20260921", f"{NAME}.gz", dump_text([item("Q2")]))
    assert "exists already" in snakemake(tmp_path, fails=True, **config)
