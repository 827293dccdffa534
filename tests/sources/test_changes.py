"""The daily files and the API as a source: which days are taken, and what each chunk gives."""

import itertools
import json

import pytest

from support.builds import SHARED, needs_shared, require_loopback
from support.check_release import read_entities
from support.make_changes import snaks
from support.wikimedia import DAYS, make_days, serve
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.kinds import ITEM
from wikidata_parquet.settings import parse_settings
from wikidata_parquet.sources.changes.change_files import DayRange
from wikidata_parquet.sources.changes.days import find_changes
from wikidata_parquet.sources.changes.lines import DayLines
from wikidata_parquet.sources.changes.revision_numbers import DayBounds
from wikidata_parquet.sources.changes.revisions import LastRevisions
from wikidata_parquet.sources.inputs import Inputs
from wikidata_parquet.sources.remote.listing import server_root
from wikidata_parquet.sources.source import Access, Parents
from wikidata_parquet.wikibase.convert import BadLine, Converter
from wikidata_parquet.wikibase.removals import DELETED, Removals


@pytest.fixture
def wiki(tmp_path):
    with serve(make_days(tmp_path / "wiki", 0)) as served:
        yield served


def open_changes(wiki, first=DAYS[0], **more):
    config = {"source": "changes", **wiki.config, **more}
    require_loopback(config)
    settings = parse_settings(config)
    days = DayRange(first=first, possible_first=first, redirects_first=first, last=settings.until)
    found = find_changes(settings, wiki.root, days)
    return Inputs(found) if found else None, Access(settings, wiki.root / "work")


def read(source, access, chunk):
    """Returns the entities by id, the revision and target of each id that is gone, and the bad lines."""
    for needed in source.downloads_for(chunk):
        source.download(needed, access)
    entities, gone, bad = {}, {}, []
    with source.open_chunk(chunk, access) as lines:
        for batch in lines:
            if isinstance(batch, Removals):
                rest = zip(batch.revisions.to_pylist(), batch.targets.to_pylist(), strict=True)
                gone |= dict(zip(batch.ids.to_pylist(), rest, strict=True))
            elif isinstance(batch, BadLine):
                bad.append(batch)
            elif not isinstance(batch, Parents):
                entities |= {one["id"]: one for one in map(json.loads, batch.to_pylist())}
    return entities, gone, bad


@pytest.mark.parametrize("from_folder", [False, True])
def test_lines_are_those_of_a_dump_without_datatypes(wiki, from_folder):
    source, access = open_changes(wiki, **{"changes_url": str(wiki.changes)} if from_folder else {})
    assert source.chunks == len(DAYS) + 1
    expected = {one["id"]: one for one in read_entities(wiki.expected)}
    for _, snak in (pair for one in expected.values() for pair in snaks(one)):
        snak.pop("datatype", None)
    last_day, redirects, bad = read(source, access, 3)
    restored, deleted, _ = read(source, access, 4)
    assert (len(restored), bad) == (1, [])
    assert len(last_day) > 5
    assert all(expected[id_] == one for id_, one in (last_day | restored).items() if id_ not in deleted)
    assert [bool(target) for _, target in redirects.values()] == [True, True]
    assert list(deleted.values()) == [(DELETED, None)] * 5
    assert not deleted.keys() & expected.keys()


def test_the_log_ends_with_the_last_day(wiki):
    restored, deleted, _ = read(*open_changes(wiki, until="2026-09-29"), 3)
    assert (len(restored), len(deleted)) == (0, 2)


def test_there_are_no_days_after_the_last_finished_one(wiki):
    assert open_changes(wiki, "20261001")[0] is None
    with pytest.raises(UserError, match="no finished changes of 20261001. The last finished day before it is 20260930"):
        open_changes(wiki, until=20261001)


def test_an_expired_day_is_named(wiki):
    with pytest.raises(UserError, match="changes of 20260926, which have expired"):
        open_changes(wiki, "20260926")


def test_a_failed_day_is_named_with_the_last_good_one(wiki):
    (wiki.changes / "20260929/status.txt").unlink()
    with pytest.raises(UserError, match="changes of 20260929 .* never finished.* until=20260928"):
        open_changes(wiki)
    assert open_changes(wiki, until=20260928)[0].chunks == 3


def test_a_download_with_the_wrong_checksum_is_fetched_again(wiki):
    source, access = open_changes(wiki)
    good = wiki.day_file(DAYS[0]).read_bytes()
    wiki.day_file(DAYS[0]).write_bytes(good[::-1])
    with pytest.raises(UserError, match="does not have its published checksum"):
        read(source, access, 0)
    wiki.day_file(DAYS[0]).write_bytes(good)
    assert len(read(source, access, 0)[0]) == 2


def test_text_without_its_sha1_is_taken_from_the_api_or_is_bad(wiki):
    first, second = read(*open_changes(wiki, changes_url=str(wiki.changes)), 0)[0].values()
    (wiki.root / "api.json").write_text(json.dumps({"log": [], "redirects": {}, "entities": {first["id"]: first}}))
    wiki.rewrite(DAYS[0], lambda xml: xml.replace(b"&quot;item&quot;", b"&quot;iten&quot;"))
    entities, gone, bad = read(*open_changes(wiki), 0)
    assert (list(entities), entities[first["id"]]["type"], gone) == ([first["id"]], "item", {})
    assert [(one.reason.split()[0], "does not have its SHA-1" in one.reason) for one in bad] == [(second["id"], True)]


def test_a_day_with_many_damaged_texts_is_refused(wiki, monkeypatch):
    monkeypatch.setattr("wikidata_parquet.sources.changes.lines._MOST_DAMAGED", 1)
    wiki.rewrite(DAYS[0], lambda xml: xml.replace(b"&quot;item&quot;", b"&quot;iten&quot;"))
    with pytest.raises(UserError, match="texts of 20260927 do not have their SHA-1"):
        read(*open_changes(wiki), 0)


def test_xml_that_is_cut_short_is_refused(wiki):
    wiki.rewrite(DAYS[0], lambda xml: xml.removesuffix(b"</mediawiki>\n"))
    with pytest.raises(UserError, match="changes of 20260927 cannot be read"):
        read(*open_changes(wiki), 0)


def test_an_api_that_fails_is_named(wiki, server, waits):
    server.files["/api.php"] = b'{"error":{"code":"readonly"}}'
    for url, cause in ((f"{server.url}/api.php", "readonly"), (f"{server.url}/none.php", "404")):
        source, access = open_changes(wiki, api_url=url)
        with pytest.raises(UserError, match=f"{cause}.*Check `api_url`"):
            source.check_start(access)


def test_wikimedia_is_not_asked_without_a_contact(wiki, monkeypatch):
    source, access = open_changes(wiki)
    monkeypatch.setattr("wikidata_parquet.sources.remote.client.WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    for ask in (lambda: open_changes(wiki), lambda: source.check_start(access)):
        with pytest.raises(UserError, match="Set `contact`"):
            ask()


@pytest.mark.parametrize("config", [{}, {"changes_url": "folder"}, {"api_url": "http://127.0.0.1:9"}])
def test_the_helpers_refuse_a_default_server(config):
    with pytest.raises(AssertionError, match="must be on loopback"):
        require_loopback({"source": "changes", **config})


def test_a_mirror_may_keep_everything_in_a_folder():
    assert server_root("http://127.0.0.1/pub/wikidatawiki/entities/") == "http://127.0.0.1/pub"
    assert server_root("http://127.0.0.1/json") == "http://127.0.0.1"


@needs_shared
@pytest.mark.parametrize(("name", "count"), [("export-2020", 18), ("pages-2024", 4)])
def test_true_xml_is_read(name, count):
    class NoApi:
        def entities(self, ids):
            assert not ids
            return []

    day = DayBounds(DAYS[0], last_revision=0, previous_revision=None, missing_day=None)
    *batches, parents = DayLines(SHARED / f"changes/{name}.xml.bz2", day, False, NoApi(), [ITEM])
    assert len(parents.ids) == len(batches[0])
    assert any(parents.revisions)
    assert sum(map(len, batches)) == count
    assert not any(isinstance(result, BadLine) for result in Converter([], []).convert(batches[0]))


@pytest.mark.parametrize(
    "piece", [b"<a>" * 10**6, b"x" * 10**6, b"<!-- " + b"x" * 10**6], ids=["nested", "text", "comment"]
)
def test_endless_xml_is_refused_at_its_limit(piece):
    rest = itertools.repeat(b"x" * 10**6 if b"!" in piece else piece, 40)
    with pytest.raises(ValueError, match=r"more than 64 deep|over 32 MB"):
        list(LastRevisions(itertools.chain([b"<mediawiki>", piece], rest), print))
