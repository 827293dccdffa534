"""The wrong kind of file is named before any chunk is processed."""

import bz2
import gzip
import io
import lzma
import os
import tarfile

import pytest

from support.builds import JobError, build
from support.check_release import assert_faithful
from support.dumps import dump_text, item, item_snak, statement, term
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps.peek import check_start

GOOD = dump_text([item("Q1", statement(item_snak("P1", "Q2")))])


def tar():
    with tarfile.open(fileobj=(compressed := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("dump.json"))
    return compressed.getvalue()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "is empty"),
        (b"[\n]\n", "holds no entities"),
        (gzip.compress(b""), "holds no entities"),
        (dump_text([{"type": "mediainfo", "id": "M1", "statements": {}}]), "MediaInfo"),
        (b"@prefix wd: <http://www.wikidata.org/entity/> .\n", "RDF"),
        (gzip.compress(b"<http://example.org/a> <http://example.org/b> <http://example.org/c> .\n"), "RDF"),
        (b"<!DOCTYPE html><title>404</title>", "XML or HTML"),
        (b"\x50\x2a\x4d\x18\x04\0\0\0\x18\x01\0\0\x28\xb5\x2f\xfd", "zstd"),
        (b"\x04\x22\x4d\x18\x64\x40", "lz4"),
        (b"\x8b\x03\x80\x01\xf0", "is not text"),
        (gzip.compress(gzip.compress(GOOD)), "compressed twice"),
        (GOOD.decode().encode("utf-32"), "UTF-32"),
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (lzma.compress(GOOD), "xz"),
        (gzip.compress(tar()), "tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wrong_kind_of_file_is_named(tmp_path, content, named):
    (tmp_path / "dump.json").write_bytes(content)
    ended = []
    with pytest.raises((JobError, UserError), match=named):
        build(tmp_path, ended.append, source="dump.json")
    assert not ended
    assert not (tmp_path / "published").exists()


@pytest.mark.parametrize("source", ["-", [""], "/dev/stdin", "/dev/fd/63", "fifo"])
def test_a_pipe_is_named_without_being_opened(tmp_path, source):
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(UserError, match=r"is a pipe.*Save it to a file"):
        build(tmp_path, source=source)


def test_a_line_over_the_limit_is_refused_before_any_chunk(tmp_path):
    (tmp_path / "dump.json").write_bytes(bz2.compress(b'[\n{"id":"') + bz2.compress(b"x" * 10**7) * 30)
    ended = []
    with pytest.raises(JobError, match="longer than 128 MB"):
        build(tmp_path, ended.append, source="dump.json")
    assert not ended


@pytest.mark.parametrize(("language", "reads_on"), [("en", False), ("de", True)])
def test_only_a_language_that_the_first_entities_lack_is_looked_for_further(language, reads_on):
    first, last = item("Q1", labels={"en": term("en", "one")}), item("Q3", labels={"de": term("de", "drei")})
    file = io.BytesIO(dump_text([first, item("Q2", title="x" * 5_000_000), last]))
    check_start(file, "plain", "dump.json", languages=[language, "mul"])
    assert (file.tell() > 2_000_000) == reads_on


def test_the_content_decides_the_packing_and_not_the_name(tmp_path):
    (tmp_path / "decompressed.json.gz").write_bytes(GOOD)
    (tmp_path / "same.json").write_bytes(GOOD)
    assert_faithful(tmp_path / "same.json", build(tmp_path, source="decompressed.json.gz"))


def test_a_saved_answer_with_only_mediainfo_is_refused_at_the_start(tmp_path):
    (source := tmp_path / "m.json").write_text('{"entities": {"M1": {"type": "mediainfo", "id": "M1"}}}')
    with pytest.raises(JobError, match=r"holds MediaInfo entities, which are not converted. Use the dump"):
        build(tmp_path, source=source)
