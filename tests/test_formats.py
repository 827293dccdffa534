"""What an earlier version wrote must open, whole, in every later one. These archives are never made again."""

import tarfile
from pathlib import Path

import pytest

from support.builds import build, contents, snakemake
from support.check_release import assert_faithful, read_entities
from support.wikimedia import DAYS, serve
from wikidata_parquet import open_release
from wikidata_parquet.errors import UserError

FORMATS = Path(__file__).parent / "formats"


def unpack(name, folder):
    with tarfile.open(FORMATS / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def written(tmp_path):
    """A dump, and a folder each in which version 0.2.0 has come to the groups, to finalise, and to the end."""
    return unpack("2.tar.xz", tmp_path)


@pytest.mark.parametrize("stage", ["groups", "finalise"])
def test_an_unfinished_build_begins_again_after_saying_so(written, stage):
    folder, dump = written / stage, written / "dump.json.gz"
    before = sorted(folder.glob("[wp]*/**/*"))
    assert "begins again from the source" in snakemake(folder, "--dry-run", source=dump)
    assert sorted(folder.glob("[wp]*/**/*")) == before
    assert "begins again from the source" in snakemake(folder, source=dump)
    assert_faithful(dump, folder / "published/latest")
    assert sorted(path.name for path in (folder / "published").iterdir()) == ["dump", "latest"]


def test_an_unfinished_build_is_kept_while_its_source_is_gone(written):
    (written / "dump.json.gz").unlink()
    before = sorted(written.rglob("*"))
    with pytest.raises(UserError, match="Put the source back, or finish the build with that version"):
        build(written / "finalise", source=written / "dump.json.gz")
    assert sorted(written.rglob("*")) == before


def test_sparql_reads_format_1_and_names_what_that_lacks(written):
    release = open_release(written / "finished/published")
    statements = release.sparql("SELECT (COUNT(*) AS ?n) { ?s wikibase:rank ?rank }").item()
    assert statements == len(release.scan("claims").collect()) > 0
    id_, language, label = release.scan("labels").collect().row(0)
    assert release.sparql(f"SELECT ?l {{ wd:{id_} rdfs:label ?l FILTER(LANG(?l) = '{language}') }}").item() == label
    with pytest.raises(UserError, match="has format 1, without the counts"):
        release.sparql("ASK { ?x wikibase:sitelinks ?n }")


def test_a_finished_build_stays_finished(tmp_path):
    folder = unpack("2-with-finished-work.tar.xz", tmp_path) / "finished"
    config = {"source": tmp_path / "dump.json.gz", "tables": "entities,labels"}
    before = contents(folder / "published/dump")
    assert "Published dump" in snakemake(folder, **config)
    assert "Report created" in snakemake(folder, "--report", tmp_path / "report.html", **config)
    assert contents(folder / "published/dump") == before


@pytest.fixture
def wiki(tmp_path):
    """The server that version 0.3.0 has built from, beside its folders `finished`, `groups` and `updating`."""
    with serve(unpack("3.tar.xz", tmp_path) / "wiki") as served:
        yield served


def test_a_finished_build_of_work_format_3_stays_finished_and_is_updated(tmp_path, wiki):
    folder, config = tmp_path / "finished", {"source": "latest", **wiki.config}
    assert "Published 20260928" in snakemake(folder, **config)  # only its report was left to do
    assert "nothing new" in snakemake(folder, **config)
    assert "Report created" in snakemake(folder, "--report", tmp_path / "report.html", release=20260928, **config)
    wiki.assert_current(build(folder, source="changes", **wiki.config))


def test_unfinished_builds_and_updates_of_work_format_3_begin_again(tmp_path, wiki):
    config = {"source": "latest", "tables": "entities,labels,redirects", **wiki.config}
    assert "begins again from the source" in snakemake(tmp_path / "groups", **config)
    wiki.assert_redirects(tmp_path / "groups/published/latest", "before")

    folder, config = tmp_path / "updating", {"source": "changes", **wiki.config}
    assert "Published 20260929" in snakemake(folder, until=20260929, **config)
    assert "begins again from the source" in snakemake(folder, **config)
    assert not list(open_release(folder / "published").differences(wiki.expected))
    assert sorted(path.name for path in (folder / "published").iterdir()) == [*DAYS[1:], "latest"]
    assert open_release(folder / "published").manifest("labels").update.base_release == "20260929"


@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.iterdir()))
def test_a_release_reads(tmp_path, name):
    release, dump = open_release(unpack(name, tmp_path) / "finished/published"), tmp_path / "dump.json.gz"
    assert not list(release.differences(dump))
    assert all(release.get(entity["id"])["id"] == entity["id"] for entity in read_entities(dump))
