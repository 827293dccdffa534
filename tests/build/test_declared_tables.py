"""A declared table is right in a build, a resume and an update, or its declaration is refused at once."""

import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.builds import JobError, build, build_until, contents
from support.live_wiki import LiveWiki
from support.wikimedia import make_days, serve
from wikidata_parquet import open_release
from wikidata_parquet.build.state.redo import redo
from wikidata_parquet.build.state.work import Job, Work
from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.format.declaration import Column, FromTable, Table
from wikidata_parquet.format.tables import CLAIMS, ID, LABELS, LEXEME_CLAIMS, REDIRECTS, TABLES, TRIPLES
from wikidata_parquet.format.work_forms import COMPACT_SNAKS

COLUMNS = {column.name: column for column in CLAIMS.columns}


def declare(name, columns, origin=CLAIMS, rows=None, **more):
    found = [COLUMNS.get(column) or Column(column, "string", "made up") for column in columns.split()]
    return Table(name=name, meaning="Made up.", columns=(ID, *found), made_from=FromTable(origin, rows), **more)


def of_datatype(rows):
    return rows.filter(pc.field("datatype").isin(["external-id", "url"]))


STRINGS = declare("strings", "property value", rows=of_datatype, order=("value", "id"), statistics=("value",))
DECLARED = [
    STRINGS,
    declare("texts", "value", STRINGS),
    declare("dates", "time", rows=lambda rows: rows.filter(pc.field("time", "year") > 0)),
    declare("typed", "datatype qualifiers refs"),
    replace(CLAIMS, name="cited", made_from=FromTable(CLAIMS, of_datatype)),
    replace(TRIPLES, name="best", made_from=FromTable(CLAIMS, lambda rows: rows.filter(rows["truthy"]), True)),
    declare("spellings", "language value", LABELS, key="language", order=("value", "id")),
    declare("terms", "value", LABELS),
]


@pytest.fixture
def declared(monkeypatch):
    for table in DECLARED:
        monkeypatch.setitem(TABLES, table.name, table)


@pytest.mark.parametrize("destination", ["published", "hf://tester"])
def test_an_update_has_the_rows_of_a_build(tmp_path, declared, hub, monkeypatch, destination):
    config = {"languages": "en,fr", "redirects": "none", "group_min_gb": 1e-5}
    with serve(make_days(tmp_path / "wiki", 0)) as wiki:
        afresh = build(tmp_path / "afresh", source=wiki.expected, **config)
        config |= {"destination": destination}
        build_until(tmp_path, Job("merge", 0), source=wiki.dump, **config)
        build(tmp_path, source=wiki.dump, **config)
        config |= {"source": "changes", **wiki.config}
        build(tmp_path, until=20260929, **config)
        build_until(tmp_path, Job("publish", 1), **config)
        monkeypatch.chdir(tmp_path)
        redo(Work(tmp_path / "work/20260930"), "finalise", None)
        updated = build(tmp_path, **config)
    updated = updated if destination == "published" else hub.download(tmp_path, "20260930")
    found, expected = contents(updated), contents(afresh)
    assert {repo for repo, _ in expected} >= {f"wikidata-{table.name}" for table in DECLARED}
    assert found.keys() == expected.keys()
    for place, rows in expected.items():
        assert found[place] == rows, place
    assert not list(open_release(updated).differences(wiki.expected))


def test_a_base_needs_the_origin_of_a_table_that_depends_on_datatypes(tmp_path, declared):
    with serve(make_days(tmp_path / "wiki", 0)) as wiki:
        build(tmp_path, source=wiki.dump, tables="entities,strings")
        with pytest.raises(UserError, match="it has strings, and to renew that takes claims"):
            build(tmp_path, source="changes", **wiki.config)


def test_builds_that_began_before_a_table_was_declared_go_on_and_an_update_adds_it(tmp_path, monkeypatch):
    wiki = LiveWiki(tmp_path / "wiki", 0)
    wiki.publish_dump()
    with serve(wiki.root) as server:
        config = {"source": "latest", **server.config}
        finished = build(tmp_path / "finished", **config)
        build_until(tmp_path / "begun", Job("process", 0), **config)
        monkeypatch.setitem(TABLES, STRINGS.name, STRINGS)
        assert build(tmp_path / "finished", **config) == finished
        assert contents(build(tmp_path / "begun", **config)) == contents(finished)
        shutil.rmtree(tmp_path / "finished/work")
        with pytest.raises(NothingNewError):
            build(tmp_path / "finished", **config)
        updated = open_release(build(tmp_path / "finished", **config | {"source": "changes"}))
        assert len(updated.scan("strings").collect())


@pytest.mark.parametrize(
    ("columns", "more", "mistake"),
    [
        ("property value", {"key": "property"}, "its `key` must be its column language or site"),
        ("language value", {"key": "language"}, "its `key` must be that of claims"),
        ("value", {"order": ("value",)}, "its `order` must be"),
        ("position", {"order": ("position", "id")}, "its `order` must be"),
        ("time", {"statistics": ("time",)}, "its `statistics` must be"),
        ("value", {"work_form": COMPACT_SNAKS}, "compact snaks need the columns"),
        ("batch", {}, "its columns must start with id"),
        ("colour", {}, "claims has no column colour"),
        ("target", {"origin": REDIRECTS}, "no table can be derived from it"),
        ("value", {"origin": LEXEME_CLAIMS}, "must have the `optional` and the `sets` of lexeme_claims"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused_as_it_is_made(columns, more, mistake):
    with pytest.raises(UserError, match=f"the table odd cannot be declared so: .*{mistake}"):
        declare("odd", columns, **more)


@pytest.mark.parametrize(
    ("columns", "rows", "mistake"),
    [
        ("colour", lambda rows: rows, "its rows cannot be made from the sample"),
        ("value", lambda rows: rows[:2], "depend on which other entities"),
        ("value", lambda rows: rows.set_column(0, "id", pa.repeat(7, len(rows))), "must have the id of the entity"),
    ],
)
def test_a_function_that_cannot_work_is_refused_by_the_first_job(tmp_path, monkeypatch, small, columns, rows, mistake):
    monkeypatch.setitem(TABLES, "odd", declare("odd", columns, rows=rows))
    with pytest.raises(JobError, match=f"plan_chunks: the table odd cannot be declared so: .*{mistake}"):
        build(tmp_path, **small)
    assert not (tmp_path / "published").exists()
