"""A source is known by its content, wherever it is."""

import gzip

import pytest

from support.builds import JobError, build, build_until
from support.check_release import assert_faithful
from support.dump_server import serve_dumps
from support.dumps import dump_text, item
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.remote import downloads

NAME = "wikidata-20260922-all.json.gz"
TEXT = dump_text([item(f"Q{number}", title="x" * 1000) for number in range(1, 41)])
MOVES = [("latest", "latest"), ("latest", "local"), ("local", "latest"), ("url", "local"), ("local", "url")]


@pytest.fixture(autouse=True)
def no_read_ahead(monkeypatch):
    monkeypatch.setattr(downloads, "_READ_AHEAD", 0)


@pytest.fixture
def mirror():
    with serve_dumps() as other:
        other.host = "mirror"
        yield other


def put(content, how, server, folder):
    """Returns the settings that name this content as a local file, as a URL or as the newest dump."""
    folder.mkdir()
    (folder / NAME).write_bytes(content)
    source = {"local": folder / NAME, "url": server.add("20260921", NAME, content), "latest": "latest"}[how]
    return {"source": source, "dumps_url": server.url, "chunk_mb": len(content) / 5.9e6}


def edited(entity):
    """Returns the text with one other letter, between the stretches that a server is asked for."""
    place = TEXT.index(b"xxx", TEXT.index(f'"{entity}"'.encode())) + 500
    return TEXT[:place] + b"y" + TEXT[place + 1 :]


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(("first", "then"), MOVES)
def test_a_build_goes_on_from_the_same_bytes_elsewhere(tmp_path, small, server, mirror, first, then, is_packed):
    content, ended = small["source"].read_bytes() if is_packed else TEXT, []
    build_until(tmp_path / "run", Job("partition", 0), **put(content, first, server, tmp_path / "a"))
    server.files.clear()
    (tmp_path / "a" / NAME).unlink()
    mirror.add("20260921", NAME.replace(".gz", ".bz2"), b"another compression")
    if first == "latest":
        mirror.add("20260928", "wikidata-20260928-all.json.gz", gzip.compress(b"next week's"))
    config = put(content, then, mirror, tmp_path / "b")
    (tmp_path / "plain.json").write_bytes(gzip.decompress(content) if is_packed else content)
    assert_faithful(tmp_path / "plain.json", build(tmp_path / "run", ended.append, **config))
    assert Job("process", 0) not in ended


@pytest.mark.parametrize(("first", "then"), [*MOVES, ("url", "url")])
def test_other_bytes_of_the_same_size_are_refused(tmp_path, server, mirror, first, then):
    build_until(tmp_path / "run", Job("partition", 0), **put(TEXT, first, server, tmp_path / "a"))
    with pytest.raises(UserError, match="is not what it was"):
        build(tmp_path / "run", **put(edited("Q2"), then, mirror, tmp_path / "b"))


@pytest.mark.parametrize("then", ["latest", "local"])
def test_a_published_checksum_also_guards_what_has_not_been_read(tmp_path, server, mirror, then):
    build_until(tmp_path / "run", Job("partition", 0), **put(TEXT, "latest", server, tmp_path / "a"))
    with pytest.raises(UserError, match="is not what it was"):
        build(tmp_path / "run", **put(edited("Q38"), then, mirror, tmp_path / "b"))


def test_a_new_etag_after_every_job_changes_nothing(tmp_path, small, server):
    config = put(small["source"].read_bytes(), "url", server, tmp_path / "a")
    assert_faithful(small["source"], build(tmp_path, lambda job: setattr(server, "host", str(job)), **config))


def test_plain_text_that_is_edited_on_the_server_during_a_run_is_not_published(tmp_path, server):
    def edit(job):
        if job == Job("partition", 0):
            server.files[f"/20260921/{NAME}"] = edited("Q2")

    with pytest.raises(JobError, match="was edited while it was being read"):
        build(tmp_path, edit, **put(TEXT, "url", server, tmp_path / "a"))
