"""Dumps over HTTP."""

import random

import pytest

from support.builds import JobError, build, build_until, manifest
from support.check_release import assert_faithful
from support.dumps import dump_text, item, random_entities, write_dump
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError

NAME = "wikidata-20260922-all.json"
SPOT_BYTES = 1000  # at most, of a small file, to know it again


@pytest.fixture
def served(server, small):
    url = server.add("20260921", f"{NAME}.gz", small["source"].read_bytes())
    return small | {"source": url, "dumps_url": server.url}


@pytest.mark.parametrize(("suffix", "unit_bytes"), [(".bz2", 30_000), (".gz", 30_000), (".gz", 250_000), ("", 1)])
def test_each_byte_is_fetched_once_even_if_members_are_longer_than_chunks(tmp_path, server, suffix, unit_bytes):
    dump = write_dump(tmp_path / f"{NAME}{suffix}", random_entities(random.Random(0), 200), unit_bytes or 1)
    url = server.add("20260921", dump.name, dump.read_bytes())
    release = build(tmp_path / "run", source=url, chunk_mb=dump.stat().st_size / 12e6)
    assert_faithful(dump, release)
    assert release.name == "20260922"
    assert server.bytes_served <= dump.stat().st_size + SPOT_BYTES
    assert all(agent.startswith("wikidata-parquet/") and "(" in agent for agent in server.agents)
    assert not (tmp_path / "run/work/20260922/pulled").exists()


def test_refusals_cuts_and_redirects_are_ridden_out(tmp_path, server, served, small, waits):
    server.faults = [503, *[None] * 9, "cut", 429, "redirect", "cut", "cut", 503, None, "redirect", "cut"]
    assert_faithful(small["source"], build(tmp_path, **served))
    assert not server.faults
    assert len(waits) == 3
    assert min(waits) >= 1
    assert server.bytes_served <= small["source"].stat().st_size + SPOT_BYTES


def test_a_server_that_stays_down_stops_the_run_which_then_resumes(tmp_path, server, served, small, waits):
    server.faults = [None] * 9 + [503] * 14
    with pytest.raises(JobError, match=r"could not download .* in 14 tries \(503"):
        build(tmp_path, **served)
    assert_faithful(small["source"], build(tmp_path, **served))


@pytest.mark.parametrize("source", ["latest", 20260921, "2026-09-22", "{url}/latest-all.json.gz"])
def test_the_newest_finished_dump_is_found(tmp_path, server, served, source):
    server.add("20260914", "wikidata-20260914-all.json.bz2", dump_text([item("Q1")]))
    server.add("20260921", f"{NAME}.bz2", b"half", finished=False)
    server.add("20260923", "wikidata-20260923-lexemes.json.bz2", b"lexemes")
    server.add("20260928", "wikidata-20260928-all.json.gz", b"half", finished=False)
    release = build(tmp_path, **served | {"source": str(source).format(url=server.url), "tables": "entities"})
    assert manifest(release)["source"]["name"] == f"{NAME}.gz"
    assert manifest(release)["source"]["fingerprint"].startswith("sha1:")


def test_a_date_without_a_dump_lists_those_there_are(tmp_path, served):
    with pytest.raises(UserError, match="no finished JSON dump of 20250101. Its folders are: 20260921"):
        build(tmp_path, **served | {"source": 20250101})


def test_latest_stays_on_its_file_until_that_is_published(tmp_path, server, served, small):
    served["source"] = "latest"
    build_until(tmp_path, Job("process", 0), **served)
    server.add("20260928", "wikidata-20260928-all.json.bz2", dump_text([item(f"Q{n}") for n in range(1, 61)]))
    assert_faithful(small["source"], build(tmp_path, **served))
    assert build(tmp_path, **served).name == "20260928"
    assert (tmp_path / "published/latest").resolve().name == "20260928"


def test_a_file_that_changes_on_the_server_is_refused(tmp_path, server, served, monkeypatch):
    monkeypatch.setattr("wikidata_parquet.sources.remote.downloads._READ_AHEAD", 0)
    build_until(tmp_path, Job("partition", 0), **served)
    (tmp_path / "work/20260922/pulled/0001").unlink()
    server.files[f"/20260921/{NAME}.gz"] = server.files[f"/20260921/{NAME}.gz"][::-1]
    with pytest.raises(JobError, match="has changed on the server"):
        build(tmp_path, **served)


def test_pulled_bytes_that_are_damaged_are_fetched_again(tmp_path, served, small):
    build_until(tmp_path, Job("pull", 1), **served)
    (tmp_path / "work/20260922/pulled/0000").write_bytes(b"rotten")
    assert_faithful(small["source"], build(tmp_path, **served))


def test_a_server_without_ranges_is_told_from_a_missing_file(tmp_path, server, served):
    with pytest.raises(UserError, match=r"404.*Check `source`"):
        build(tmp_path, source=server.url + "/gone.json.gz")
    server.serves_ranges = False
    with pytest.raises(UserError, match="Download the file first"):
        build(tmp_path, **served)


def test_wikimedia_gets_no_request_without_a_contact(tmp_path, server, served, monkeypatch):
    monkeypatch.setattr("wikidata_parquet.sources.remote.client.WIKIMEDIA_DOMAINS", ("127.0.0.1",))
    for source in ("latest", served["source"]):
        with pytest.raises(UserError, match="Set `contact`"):
            build(tmp_path, **served | {"source": source})
    assert not server.requests
    for contact in ("x", "you@example.org", "YOUR_ADDRESS", "https://www.example.com/me", "me@localhost"):
        with pytest.raises(UserError, match=f"'{contact}' reaches nobody"):
            build(tmp_path, contact=contact, **served)
    build_until(tmp_path, Job("pull", 0), contact="https://www.wikidata.org/wiki/User:Example", **served)
    assert [agent for agent in server.agents if "/User:Example)" in agent] == list(server.agents)


def test_a_403_names_the_contact_at_the_start_and_later(tmp_path, server, served):
    server.faults = [403]
    with pytest.raises(UserError, match="403 Forbidden.*Set `contact`"):
        build(tmp_path, **served)
    build_until(tmp_path, Job("plan_chunks"), **served)
    (tmp_path / "work/20260922/pulled/0000").unlink()
    server.faults = [403]
    with pytest.raises(JobError, match=r"403 Forbidden.*`contact` \(me\).*`dumps_url`"):
        build(tmp_path, contact="me", **served)
