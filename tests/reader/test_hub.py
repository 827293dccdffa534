from copy import deepcopy

import polars as pl
import pytest
from huggingface_hub import HfApi
from polars.testing import assert_frame_equal

from reader.uploads import upload
from reader.world import BY_ID
from support.builds import build
from wikidata_parquet import UserError, network, open_release

ID = pl.col("id")


@pytest.fixture(scope="session")
def uploaded():
    return {}


@pytest.fixture
def holding(hub, uploaded, monkeypatch):
    """Makes the Hub hold a release under the tag v1, and gives its location. Each is uploaded once."""
    monkeypatch.setattr(network, "sleep", lambda seconds: None)

    def hold(folder):
        if folder not in uploaded:
            upload(folder, "v1")
            uploaded[folder] = deepcopy(hub.server.hub.repos)
        hub.server.hub.repos = deepcopy(uploaded[folder])
        return f"hf://{hub.owner}"

    return hold


def bytes_fetched(hub, call):
    before = hub.stats()["bytes_downloaded"]
    return call(), hub.stats()["bytes_downloaded"] - before


def test_every_command_reads_private_repos_as_it_reads_a_folder(command, holding, folder, dump):
    location = holding(folder)
    for name, *arguments in (
        ["get", "Q42", "Q900"],
        ["labels", "-l", "de-ch", "Q42", "Q79"],
        ["subset", "--instance-of", "Q515", "--sitelink", "dewiki", "--format", "dump"],
        ["find", "berlin", "https://en.wikipedia.org/wiki/Q42_on_enwiki"],
        ["find", "--property", "P353", "P53"],
        ["table", "--instance-of", "Q515", "--columns", "label,P17.label,P625,enwiki.url"],
        ["sql", "SELECT id, label(id) FROM instances('Q515') ORDER BY id"],
        ["verify", "--source", dump],
    ):
        done = command(name, location, *arguments)
        assert done.status == 0
        assert done == command(name, folder, *arguments)


def test_every_table_scans_as_in_a_folder(holding, folder, release):
    remote = open_release(holding(folder))
    for table in release.tables:
        assert_frame_equal(remote.scan(table).collect(), release.scan(table).collect())


def test_main_is_the_newest_and_a_tag_or_an_open_release_stays_what_it_was(holding, folder, scattered):
    location = holding(folder)
    opened = open_release(location)
    upload(scattered.folder, "v2")
    assert open_release(location).name == open_release(f"{location}@latest").name == "scattered"
    for release in (opened, open_release(f"{location}@v1"), open_release(f"{location}/wikidata@v1")):
        assert release.get("Q42") == BY_ID["Q42"]
        assert release.sql("SELECT count(*) FROM entities").item() == len(BY_ID)


def test_what_the_workflow_publishes_is_read_though_the_sample_stays_in_other_repos(hub, dump, tmp_path):
    settings = {"destination": f"hf://{hub.owner}", "name": "mine", "sets": "main"}
    build(tmp_path / "sample", source="sample", tables="labels,entities", languages="en", **settings)
    build(tmp_path / "world", source=dump, tables="labels", **settings)
    for tag in ("", "@20260928"):
        release = open_release(f"hf://{hub.owner}/mine{tag}")
        assert (release.tables, release.labels("Q5", "de").rows()) == (("labels",), [("Q5", "Mensch", "de")])


def test_a_promotion_that_is_half_done_is_refused(holding, folder, scattered):
    location = holding(folder)
    upload(scattered.folder, "v2", only="wikidata-links")
    with pytest.raises(UserError, match="mixes two builds"):
        open_release(location)


def test_a_location_that_is_no_release_is_explained(holding, folder, monkeypatch):
    location = holding(folder)
    for mistake, message in {
        "@v3": "these tags after an @: v1",
        "/a/b": "is none of",
        "/other": "no repo such",
    }.items():
        with pytest.raises(UserError, match=message):
            open_release(location + mistake)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="If it is private, log in"):
        open_release(location)


def test_failed_requests_are_repeated(hub, holding, folder):
    release = open_release(holding(folder))
    hub.inject(
        {"action": "status", "route": "resolve", "status": 429},
        {"action": "cut", "route": "storage_get"},
        {"action": "status", "route": "storage_get", "status": 503},
    )
    assert release.get("Q42") == BY_ID["Q42"]
    assert not hub.stats()["pending_faults"]


def test_verify_hashes_what_is_served_and_not_what_is_listed(command, hub, folder):
    hub.inject({"action": "rot", "path": "ru/part"})
    upload(folder, "v1")
    HfApi().delete_file("it/part-00000-of-00001.parquet", f"{hub.owner}/wikidata-labels", repo_type="dataset")
    done = command("verify", f"hf://{hub.owner}")
    assert done.status == 1
    assert "ru/part-00000-of-00001.parquet: has another SHA-256" in done.out
    assert "it/part-00000-of-00001.parquet: is missing" in done.out


def test_a_look_up_and_a_filter_on_id_fetch_a_fraction_of_the_table(hub, holding, scattered):
    location, local = holding(scattered.folder), open_release(scattered.folder)
    claims = local.scan("claims", set="main").collect()
    id_ = claims["id"][len(claims) // 3]
    size = sum(part.bytes for part in local.manifest("claims").files)

    remote = open_release(location)
    entity, fetched = bytes_fetched(hub, lambda: remote.get(id_, languages=[], sites=[]))
    assert entity["claims"] == local.get(id_)["claims"]
    assert fetched < size / 3

    for query in (
        lambda rows: rows.filter(id_ == ID),
        lambda rows: rows.filter(ID.is_in([id_, "Q0"]), pl.col("rank") != "x").select("property"),
        lambda rows: rows.filter(ID.is_between(pl.lit(id_), pl.lit(id_ + "0"))),
        lambda rows: rows.filter((id_ <= ID) & (id_ >= ID) | ID.str.starts_with("Z")),
        lambda rows: rows.head(5).filter(pl.col("position") == 0),
    ):
        lazy = query(open_release(location).scan("claims", set="main"))
        rows, fetched = bytes_fetched(hub, lazy.collect)
        assert_frame_equal(rows, query(claims))
        assert len(rows)
        assert fetched < size / 3


def test_sql_opens_only_the_parts_that_a_query_needs(hub, holding, scattered):
    remote, local = open_release(holding(scattered.folder)), open_release(scattered.folder)
    database, fetched = bytes_fetched(hub, remote.duckdb)
    assert fetched == 0
    part = local.manifest("claims").files[0]
    query = "SELECT id, statement_id FROM claims WHERE id = ? ORDER BY position"
    before = hub.stats()["routes"]["resolve"]
    assert database.execute(query, [part.min_id]).fetchall() == local.sql(query, [part.min_id]).rows() != []
    for_one_id = hub.stats()["routes"]["resolve"] - before
    assert_frame_equal(remote.sql("FROM claims"), local.sql("FROM claims"))
    assert for_one_id < (hub.stats()["routes"]["resolve"] - before) / 2


def test_one_identifier_takes_at_most_twelve_requests(hub, holding, people_folder):
    release = open_release(holding(people_folder))
    before = hub.stats()["routes"]["resolve"]
    assert release.find("113230702", property="P214")["label"].to_list() == ["Douglas Adams"]
    assert hub.stats()["routes"]["resolve"] - before <= 12


def test_any_query_gives_what_it_gives_on_a_folder(holding, scattered):
    remote, local = open_release(holding(scattered.folder)), open_release(scattered.folder)
    for query in (
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.filter(~(ID < "Q5")).select("value", "id"),
        lambda rows: rows.filter((ID == "P1") | (pl.col("language") == "nan")),
        lambda rows: rows.filter(pl.lit("Q5") < ID).head(7),
        lambda rows: rows.filter(pl.col("value") < ID, ID != "P1"),
        lambda rows: rows.filter(ID.is_in([])),
        lambda rows: rows.slice(900, 10),
        lambda rows: rows.head(0),
    ):
        assert_frame_equal(query(remote.scan("labels")).collect(), query(local.scan("labels")).collect())
