"""`match` is sure only where it can be, with and without the table `names`."""

import random
from datetime import date

import polars as pl
import pytest
from rapidfuzz.distance import OSA

from reader.people import dated, text
from reader.uploads import upload
from reader.world import full, place, says
from support.builds import build
from support.dumps import term, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import UserError, copy, open_release
from wikidata_parquet.reader import progress
from wikidata_parquet.reader.questions.match import match
from wikidata_parquet.reader.questions.match.dates import read_date
from wikidata_parquet.reader.questions.match.similar_names import SimilarNames

HINTS = {"born": "P569", "country": "P27", "viaf": "P214", "state": "P131"}


def named(id_, name, *statements, **more):
    return full(id_, *statements, labels=name if isinstance(name, dict) else {"en": name}, **more)


def person(id_, name, born=None, *statements, **more):
    return named(id_, name, says("P31", "Q5"), *([dated("P569", f"+{born}")] if born else []), *statements, **more)


JULIAN = dated("P569", "+1642-12-25")
JULIAN["mainsnak"]["datavalue"]["value"]["calendarmodel"] = "http://www.wikidata.org/entity/Q1985786"
ENTITIES = [
    named("Q5", "human"),
    named("Q515", "city"),
    named("Q30", "United States", aliases={"en": [term("en", "USA")]}),
    named("Q142", {"en": "France", "de": "Frankreich"}, text("P1549", "French")),
    named("Q1439", "Texas"),
    named("Q600", "Lamar County", says("P131", "Q1439")),
    named("Q90", "Paris", says("P31", "Q515"), place(48.5, 2.25, None), sites=["enwiki", "frwiki"]),
    named("Q91", "Paris", says("P31", "Q515"), says("P131", "Q600")),
    named("Q92", "Paris", says("P31", "Q4167410")),
    named("Q365", {"en": "Cologne", "de": "Köln", "da": "Kø"}, says("P31", "Q515")),
    named("Q366", "St. Louis"),
    named("Q367", {"zh": "北京市东城区", "mul": "Apollo 11"}),
    named("Q368", "Maria"),
    named("P19", "Cologne"),
    person("Q42", {"mul": "Douglas Adams"}, "1952-03-11", text("P214", "113230702")),
    person("Q43", "John Smith", "1900-05-06", says("P27", "Q31")),
    person("Q44", "John Smith", "1950-07-08", says("P27", "Q142"), text("P214", "044"), sites=["enwiki"]),
    person("Q45", "John Smith", "1950-09-10"),
    person("Q46", "Antonín Dvořák", "1841-09-08"),
    person("Q47", "Martin Luther King Jr."),
    person("Q48", "John Ronald Reuel Tolkien"),
    person("Q49", "Mario Rossi", "1970-01-02"),
    person("Q50", "Henry VIII"),
    person("Q51", "Isaac Newton", None, JULIAN),
    person("Q52", "Isaac Newton", "1643-06-06"),
    person("Q53", "Ana León"),
    person("Q54", "Ana Leon"),
    person("Q55", "Paris Hilton", aliases={"en": [term("en", "Paris")]}),
    person("Q56", "Ludwig van Beethoven"),
]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    root = tmp_path_factory.mktemp("match")
    redirects = write_redirect_tables(root / "sql", {"Q31": "Q30", "Q41": "Q42"})
    return build(root, source=write_dump(root / "world.json", ENTITIES), redirects=redirects)


@pytest.fixture(scope="module", params=["all tables", "without names and triples"])
def world(whole, tmp_path_factory, request):
    if request.param == "all tables":
        return open_release(whole)
    tables = "entities,labels,aliases,descriptions,links,claims,redirects"
    return open_release(copy(whole, tmp_path_factory.mktemp("fewer"), tables=tables).location)


def outcomes(rows):
    assert rows.select((pl.col("status") == "matched") == pl.col("id").is_not_null()).to_series().all()
    assert rows.select((pl.col("status") == "ambiguous") == pl.col("candidates").is_not_null()).to_series().all()
    return [id_ or candidates for id_, candidates in rows.select("id", "candidates").rows()]


# An id is matched, a list is ambiguous, and None is none.
ROWS = [
    *((name, {}, "Q42") for name in ("douglas  ADAMS", "Adams, Douglas", "ADAMS Douglas", "Adams Douglas")),
    *((name, {}, "Q42") for name in ("D. Adams", "Adams, D.", "Adams D", "Douglas N. Adams", "Adams, Duoglas")),
    *((name, {}, "Q42") for name in ("Xouglas Adams", "ouglas Adams", "Douglas Adamss", "DouglasAdams")),
    *((name, {}, "Q48") for name in ("J.R.R. Tolkien", "JRR Tolkien", "Tolkien, J. R. R.", "J. Tolkien")),
    *((name, {}, "Q56") for name in ("Beethoven, Ludwig van", "van Beethoven, L.", "L. Beethoven")),
    ("Antonin Dvorak", {}, "Q46"),
    ("Dvorka, Antonin", {}, "Q46"),
    ("King, Martin Luther, Jr.", {}, "Q47"),
    ("St Louis", {}, "Q366"),
    ("Köln", {}, "Q365"),
    ("Cologne", {}, "Q365"),
    ("Ana León", {}, "Q53"),
    # Strangers, and blank cells
    *((name, {}, None) for name in ("Zaphod Beeblebrox", "Duoglas Adasm", "R. Adams", "Adams", "J. X. Tolkien")),
    *((name, {}, None) for name in ("Henry VII", "Apollo 12", "北京市西城区", None, " ", "#N/A", "x" * 2000, ", .")),
    ("Douglas Adams", {"born": "1852"}, None),
    ("Douglas Adams", {"viaf": "999"}, None),
    # Not sure
    ("Ana Leon", {}, ["Q53", "Q54"]),
    ("Paris", {}, ["Q90", "Q91", "Q55"]),
    ("Ko", {}, ["Q365"]),
    ("Taxas", {}, ["Q1439"]),
    ("Maria Rossi", {}, ["Q49"]),
    ("Douglas Adams (writer)", {}, ["Q42"]),
    ("John Smith", {}, ["Q44", "Q43", "Q45"]),
    ("John Smith", {"born": "1950"}, ["Q44", "Q45"]),
    ("John Smith", {"born": "1950-01-01"}, ["Q44", "Q45"]),
    ("John Smith", {"born": "08/07/1950"}, ["Q44", "Q45"]),
    ("John Smith", {"born": "unknown", "country": "Atlantis"}, ["Q44", "Q43", "Q45"]),
    ("Mario Rossi", {"viaf": "113230702"}, ["Q49", "Q42"]),
    ("Zaphod Beeblebrox", {"viaf": "044", "country": "France"}, ["Q44"]),
    ("John Smith", {"country": "Texas"}, ["Q45"]),
    # Hints
    ("Maria Rossi", {"born": "1970"}, "Q49"),
    ("Douglas Adams", {"born": "1953"}, "Q42"),
    ("Douglas Adams (writer)", {"born": "c. 1952"}, "Q42"),
    ("J. Smith", {"born": "1900"}, "Q43"),
    ("John Smith", {"born": "10 September 1950"}, "Q45"),
    ("Isaac Newton", {"born": "1642-12-25"}, "Q51"),
    ("Isaac Newton", {"born": "1643-01-04"}, "Q51"),
    *(("John Smith", {"country": cell}, "Q43") for cell in ("usa", "Q30", "wd:Q31", "Atlantis; United States")),
    *(("Jonh Smith", {"country": cell}, "Q44") for cell in ("France", "Frankreich", "French")),
    ("John Smith", {"viaf": "044"}, "Q44"),
    ("Paris", {"state": "Texas"}, "Q91"),
    (None, {"viaf": "113230702"}, "Q42"),
    ("Doug Adams", {"viaf": "113230702"}, "Q42"),
]


def sheet():
    cells = [{"name": name, **hints} for name, hints, _ in ROWS]
    return pl.DataFrame(cells, dict.fromkeys(["name", *HINTS], pl.String))


def test_each_row_is_matched_only_if_it_is_sure(world):
    rows = world.match(sheet(), "name", hints=HINTS)
    assert rows.columns == ["name", *HINTS, "id", "label", "description", "score", "status", "candidates"]
    assert [(*row[:2], outcome) for row, outcome in zip(ROWS, outcomes(rows), strict=True)] == ROWS
    assert rows.row(0)[5:] == ("Q42", "Douglas Adams", None, 0.94, "matched", None)


def test_a_row_does_not_depend_on_the_others_or_on_the_storage(whole, hub, monkeypatch):
    at_once = open_release(whole).match(sheet(), "name", hints=HINTS)
    upload(whole, "v1")
    assert open_release(f"hf://{hub.owner}").match(sheet(), "name", hints=HINTS).equals(at_once)
    monkeypatch.setattr(match, "BATCH_ROWS", 40)
    assert open_release(whole).match(sheet(), "name", hints=HINTS).equals(at_once)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"instance_of": "Q5"}, ["Q55", None]),
        ({"instance_of": "Q515"}, [["Q90", "Q91"], "Q365"]),
        ({"instance_of": "Q4167410"}, ["Q92", None]),
        ({"properties": "P625"}, ["Q90", None]),
        ({"ids": ["Q91", "Q42"]}, ["Q91", None]),
        ({"set": "scholarly"}, [None, None]),
        ({"sitelinks": "enwiki", "fallback": False}, ["Q90", None]),
        ({"languages": ["en", "mul"], "fallback": False, "ids": "Q365"}, [None, None]),
        ({"languages": "de", "fallback": False}, [None, "Q365"]),
    ],
)
def test_conditions_and_languages_narrow_the_candidates(world, options, expected):
    assert outcomes(world.match(pl.DataFrame({"name": ["Paris", "Köln"]}), "name", **options)) == expected


def test_a_subset_matches_only_its_own_entities_and_knows_the_names_of_their_values(whole, tmp_path):
    people = open_release(copy(whole, tmp_path, instance_of="Q5", languages="en").location)
    rows = pl.DataFrame({"name": ["John Smith", "France"], "country": ["France", None]})
    assert outcomes(people.match(rows, "name", hints={"country": "P27"})) == ["Q44", None]


def test_hints_may_be_numbers_and_dates_and_parquet_keeps_their_types(command, whole, tmp_path):
    rows = pl.DataFrame({"name": "John Smith", "year": [1900.0, float("nan")], "day": [None, date(1950, 9, 10)]})
    matched = open_release(whole).match(rows, "name", hints={"year": "P569", "day": "P569"})
    assert outcomes(matched) == ["Q43", "Q45"]
    rows.write_parquet(given := tmp_path / "given.parquet")
    hints = ["--hint", "year=P569", "--hint", "day=P569"]
    command("match", whole, given, "--column", "name", *hints, "-o", tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.equals(matched)
    assert written.select(rows.columns).schema == rows.schema


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "with --column. It has name, born"),
        ("--column nom", "has no column 'nom'. It has name, born"),
        ("--column name --hint born", "is no column with its property"),
        ("--column name --hint P569=born", "is no column with its property"),
        ("--column name --hint died=P569", "has no column 'died'"),
        ("--column name --hint born=P404", "has no P404"),
        ("--column name --hint born=P625", "P625 holds coordinates"),
        ("--column name --hint born=P569", "line 2, column 'born': '3/11/52' is no year or date"),
        ("--column name --instance-of Q404", "has no Q404"),
        ("--column name --ids -", "but not both"),
    ],
)
def test_a_mistake_gets_one_message(command, whole, arguments, message):
    done = command("match", whole, "-", *arguments.split(), stdin=b"name,born\nNobody,3/11/52\n")
    assert (*done[:2], done.err.count("\n")) == (1, "", 1)
    assert message in done.err


OWN = ',id,label,name,name_,x,x\n007, a ,=1+1,"Adams, Douglas","two\r\nlines",^x$,*\n,,,,,,\n+49 30,,@me,Paris,,,\n'


def test_a_sheet_comes_back_as_it_was_from_both_commands(command, whole, tmp_path):
    (tmp_path / "own.csv").write_bytes(OWN.encode())
    matched, joined = tmp_path / "matched.csv", tmp_path / "joined.csv"
    done = command("match", whole, tmp_path / "own.csv", "--column", "name", "-o", matched)
    assert done.err == "Rows: matched 1, ambiguous 1, none 1.\n"
    options = ["--join", matched, "--column", "wikidata_id", "--columns", "label,P569", "-o", joined]
    assert command("table", whole, *options).status == 0
    assert joined.read_bytes().decode() == (
        ",id,label,name,name_,x,x,wikidata_id,wikidata_label,description,score,status,candidates,"
        "wikidata_wikidata_label,P569\n"
        '007, a ,=1+1,"Adams, Douglas","two\r\nlines",^x$,*,Q42,Douglas Adams,,0.94,matched,,Douglas Adams,1952-03-11\n'
        ",,,,,,,,,,,none,,,\n"
        '+49 30,,@me,Paris,,,,,,,0.94,ambiguous,"[""Q90"",""Q91"",""Q55""]",,\n'
    )


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbfsep=;\r\nName;n\r\nAdams, Douglas;01\r\n;\r\n"Cologne";02\r\n\r\n',
        b'Name\n\nName, n\n"Adams, Douglas", 01\n\nCologne, 02',
        b'"Name"\t"n"\r"Adams, Douglas"\t"01"\r\t\rCologne\t02\r',
        b'[{"Name": "Adams, Douglas", "n": "01"}, {}, {"Name": "Cologne", "n": "02"}]',
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_rows(whole, tmp_path, content):
    (tmp_path / "sheet").write_bytes(content)
    rows = open_release(whole).match(tmp_path / "sheet", "name").select("Name", "n", "id").rows()
    assert rows == [("Adams, Douglas", "01", "Q42"), (None, None, None), ("Cologne", "02", "Q365")]


def test_a_long_run_shows_its_progress(command, whole, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    sheet = b"name,q\nCologen,Q42\n"
    assert "Matching: 1.00 of 1.00" in command("match", whole, "-", "--column", "name", stdin=sheet).err
    assert "Adding columns" in command("table", whole, "--join", "-", "--column", "q", stdin=sheet).err


def test_a_sheet_without_rows_keeps_its_header(command, whole):
    assert "standard input is empty" in command("match", whole, "-", "--column", "name", stdin=b"\n").err
    done = command("match", whole, "-", "--column", "name", "--hint", "born=P569", stdin=b"name,born\n")
    assert done.out == "name\tborn\tid\tlabel\tdescription\tscore\tstatus\tcandidates\n"
    assert command("table", whole, "--join", "-", "--column", "q", stdin=b"q\n").out == "q\tlabel\tdescription\n"


def test_a_join_keeps_repeated_merged_and_blank_ids_and_empties_those_that_fail_a_condition(world):
    rows = pl.DataFrame({"item": ["wd:q90", "Q41", None, "Q42", "#N/A", "Q90"], "n": range(6)})
    joined = world.table("id,label,P625.latitude", join=rows, column="item")
    assert joined.select(rows.columns).equals(rows)
    paris, adams, blank = ("Q90", "Paris", 48.5), ("Q42", "Douglas Adams", None), (None, None, None)
    assert joined.drop(rows.columns).rows() == [paris, adams, blank, adams, blank, paris]
    cities = world.table("label", join=rows, column="item", instance_of="Q515")["label"]
    assert cities.to_list() == ["Paris", None, None, None, None, "Paris"]


def test_a_join_names_a_cell_that_is_no_id_and_an_unknown_id_after_all_rows(command, whole):
    with pytest.raises(UserError, match="row 2, column 'id': 'Paris' is no id"):
        open_release(whole).table(join=pl.DataFrame({"id": ["Q42", "Paris"]}))
    arguments = ["table", whole, "--join", "-", "--column", "q", "--columns", "label"]
    done = command(*arguments, stdin=b"q\nQ404\nQ90\n")
    assert done[:2] == (1, "q\tlabel\nQ404\t\nQ90\tParis\n")
    assert "has no Q404" in done.err
    assert command(*arguments, "--skip-unknown", stdin=b"q\nQ404\nQ90\n")[:2] == (0, done.out)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, (1952, 3, 21)) for cell in ("1952-03-21", "+1952-03-21T00:00:00Z", "1952/3/21", "21.3.1952")),
        *((cell, (1952, 3, 21)) for cell in ("03/21/1952", "March 21st, 1952", "21-Mar-1952", "1952-03-21 00:00")),
        *((cell, (1952, None, None)) for cell in ("1952", "1952.0", "1952-03", "c. 1952", "3/11/1952", "1952-00-00")),
        *((cell, (-43, None, None)) for cell in ("-43", "44 BC", "44 B.C.E.")),
        *((cell, None) for cell in ("19064", "3/11/52", "1950s", "1952-2001", "20th century", "1952-13-01", "soon")),
    ],
)
def test_a_date_is_read_only_as_far_as_it_is_certain(cell, expected):
    assert read_date(cell) == expected


def test_the_keys_and_the_skipping_of_row_groups_lose_no_name_that_is_one_typo_away():
    rng = random.Random(1)
    words = {"".join(rng.choices("abé", k=rng.randint(4, 8))) for _ in range(1500)}
    stored, typed = sorted(words), rng.sample(sorted(words), 25)
    found, skipped = set(), 0
    for word in typed:
        similar = SimilarNames(pl.Series([word]))
        groups = [stored[start : start + 8] for start in range(0, len(stored), 8)]
        read = [name for group in groups if similar.may_hold(group[0], group[-1]) for name in group]
        skipped += len(stored) - len(read)
        found |= set(similar.pick(pl.Series("folded", read)).select("plain", "folded").rows())
    assert found == {(word, name) for word in typed for name in stored if OSA.distance(word, name) <= 1}
    assert skipped > len(stored) * len(typed) / 3
