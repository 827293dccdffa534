import polars as pl
import pytest

from wikidata_parquet import open_release
from wikidata_parquet.cli import reading
from wikidata_parquet.reader.questions import candidates, find


@pytest.mark.parametrize(
    ("query", "options", "ids"),
    [
        (" douglas_ADAMS ", {}, ["Q42"]),
        ("Douglas%20Adams", {}, ["Q42"]),
        ("noe\u0308l", {}, ["Q42"]),
        ("izmir's \x1b", {}, ["Q13"]),
        ("berlin", {}, ["Q64", "Q10"]),
        ("berlin", {"limit": 1}, ["Q64"]),
        ("münchen", {}, [None]),
        ("münchen", {"languages": "de-ch"}, ["Q1726"]),
        ("STRASSE", {"languages": "de"}, ["Q79"]),
        ("on berlin", {}, ["Q900"]),
        ("on berlin", {"set": "main"}, [None]),
        ("", {}, [None]),
        ("'; DROP TABLE labels; --", {}, [None]),
        ("q5", {}, ["Q5"]),
        ("Q404", {}, [None]),
        ("https://www.wikidata.org/wiki/Q900", {}, ["Q900"]),
        ("https://en.m.wikipedia.org/wiki/Douglas_Adams#Life", {}, ["Q42"]),
        ("DE.wikipedia.org/wiki/douglas_Adams?oldformat=true", {}, ["Q42"]),
        ("https://en.wikipedia.org/w/index.php?title=Douglas+Adams&oldid=1", {}, ["Q42"]),
        ("https://be-tarask.wikipedia.org/wiki/Дуглас_Адамз", {}, ["Q42"]),
        ("<https://en.wikiquote.org/wiki/DNA>", {}, ["Q42"]),
        ("https://en.wikipedia.org/wiki/Who%3F_100%25_%26_Caf%C3%A9", {}, ["Q11"]),
        ("https://en.wikipedia.org/wiki/Who?_100%_&_Café", {}, ["Q11"]),
        ("https://fr.wikipedia.org/wiki/Berlin", {}, [None]),
        ("Berlin#", {"site": "enwiki"}, [None]),
        ("BERLIN", {"site": "enwiki"}, ["Q10"]),
        ("berlin", {"site": "enwiki"}, ["Q64"]),
        ("bERLIN", {"site": "enwiki"}, ["Q10"]),
        ("berliN", {"site": "ENWIKI"}, ["Q64", "Q10"]),
        ("113230702", {"property": "p214"}, ["Q42"]),
        ("http://www.viaf.org/viaf/113230702", {"property": "P214"}, ["Q42"]),
        ("https://example.org/113230702", {"property": "P214"}, [None]),
        ("5", {"property": "P214"}, [None]),
        ("douglasadams", {"property": "P2002"}, ["Q42"]),
        ("10.1000/AB<C>", {"property": "P356"}, ["Q900"]),
        ("https://dx.doi.org/10.1000/ab%3Cc%3E", {"property": "P356"}, ["Q900"]),
        ("doi:10.1000/mixed", {}, ["Q12"]),
    ],
)
def test_a_query_is_taken_as_people_type_it(people, query, options, ids):
    assert people.find(query, **options).select("query", "id").rows() == [(query, id_) for id_ in ids]


@pytest.mark.parametrize("limit", [None, 1])
def test_small_batches_and_sorting_on_disk_change_nothing(people, monkeypatch, limit):
    queries = ["berlin", "nobody", "https://de.wikipedia.org/wiki/Berlin", None, "DNA", "10.1000/mixed", "berlin"]
    at_once = people.find(queries, limit=limit)
    monkeypatch.setattr(find, "BATCH_QUERIES", 2)
    monkeypatch.setattr(candidates, "DESCRIBED_IDS", 2)
    assert people.find(queries, limit=limit).equals(at_once)


def test_the_command_holds_only_a_batch_of_described_matches(command, people_folder, monkeypatch):
    queries = ["berlin", "nobody", "DNA"] * 10
    at_once = command("find", people_folder, *queries)
    assert "without a match: 10 of 30" in at_once.err
    sizes = []
    monkeypatch.setattr(candidates, "DESCRIBED_IDS", 4)
    monkeypatch.setattr(reading, "write_rows", lambda out, frames, form: sizes.extend(map(len, frames)))
    assert command("find", people_folder, *queries).err == at_once.err
    assert sizes == [4] * 10


def test_a_column_may_have_numbers_and_gaps(people):
    found = people.find([None, 113230702, float("nan")], property="P214")
    assert found.select("query", "id").rows() == [(None, None), ("113230702", "Q42"), (None, None)]


def test_queries_keep_their_order_from_a_file_a_table_or_a_pipe(command, people_folder, tmp_path):
    expected = (
        "query\tid\tlabel\tdescription\tsitelinks\tmatch\nno, one\t\t\t\t\t\n"
        + "DNA\tQ42\tDouglas Adams\twriter\t4\texact\n" * 2
    )
    (tmp_path / "a.txt").write_bytes(lines := b"\xef\xbb\xbfno, one\r\nDNA\r\n\r\nDNA")
    (tmp_path / "a.csv").write_text('n;name\n1;"no, one"\n2;DNA\n4;DNA\n')
    pl.DataFrame({"name": ["no, one", "DNA", "DNA"]}).write_parquet(tmp_path / "a.parquet")
    for arguments in (
        ["no, one", "DNA", "DNA"],
        [],
        ["--file", tmp_path / "a.txt"],
        ["--file", tmp_path / "a.csv", "--column", "name"],
        ["--file", tmp_path / "a.parquet", "--column", "name"],
    ):
        assert command("find", people_folder, *arguments, stdin=lines)[:2] == (0, expected)
    assert "first row is n, name" in command("find", people_folder, "--file", tmp_path / "a.csv").err
    assert "line 2: is not UTF-8" in command("find", people_folder, stdin=b"a\nCaf\xe9").err
    assert command("find", people_folder, stdin=b"")[:2] == (0, expected.partition("no,")[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--site enwikki", "Did you mean enwiki?"),
        ("--property P404", "has no P404"),
        ("--property Q5", "Q5 is no property"),
        ("--property P31", "holds no identifiers"),
        ("--property P214 --site enwiki", "only one of the two"),
        ("--limit 0", "1 or more"),
    ],
)
def test_a_mistake_gets_one_message(command, people_folder, arguments, message):
    done = command("find", people_folder, "Q5", *arguments.split())
    assert (*done[:2], done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_a_release_of_labels_alone_finds_names_and_says_what_it_lacks(command, built):
    folder = built(tables="labels", languages="de")
    assert open_release(folder).find("mensch").rows() == [("mensch", "Q5", "Mensch", None, None, "other case")]
    assert "built without the table descriptions" in command("find", folder, "mensch").err
    assert "built without the table claims" in command("find", folder, "--property", "P214", "1").err
