"""Names, titles and identifiers as people write them find the same, with and without the tables of names."""

import json
import unicodedata

import polars as pl
import pytest

from reader.people import text
from reader.test_meanings import DUMP
from reader.world import full
from support.builds import build
from support.dumps import snak, write_dump
from wikidata_parquet import UserError, open_release
from wikidata_parquet.format import folding
from wikidata_parquet.reader.questions import identifiers

WITHOUT_NAMES = "entities,labels,aliases,descriptions,links,claims,lexemes,forms,senses"
IN_TWO_GROUPS = {"qualifiers": {"P8967": [snak("P8967", "string", r"\2/\1")]}, "qualifiers-order": ["P8967"]}
MORE = [
    full("Q2001", labels={"en": "Two  spaces"}),
    full("Q2002", labels={"en": "Thin\u2009space"}),
    full(
        "Q2003", text("P9000", "ann/7"), text("P236", "1234-567X"), text("P528", "x\u200e"), labels={"en": "Tarvo Lake"}
    ),
    full("Q2004", labels={"en": "Gift"}),
    full("Q188", labels={"en": "German", "de": "Deutsch"}),
    full("Q1084", labels={"en": "noun"}),
    full("P9000", text("P8966", "(?<=x)y"), text("P8966", r"^https://a\.example/(\d+)/(\w+)") | IN_TWO_GROUPS)
    | {"datatype": "external-id"},
]


@pytest.fixture(scope="module", params=["all", WITHOUT_NAMES], ids=["all tables", "without names and triples"])
def cases(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("cases")
    entities = [*map(json.loads, DUMP.read_text("utf-8").splitlines()), *MORE]
    return build(root, source=write_dump(root / "cases.json", entities), tables=request.param)


def found(cases, query, **options):
    return [
        " ".join(row) for row in open_release(cases).find(query, **options).select("id", "match").drop_nulls().rows()
    ]


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("Two  spaces", {}, ["Q2001 exact"]),
        ("Two spaces", {}, ["Q2001 other spelling"]),
        ("Thin\u2009space", {}, ["Q2002 exact"]),
        ("thin space", {}, ["Q2002 other spelling"]),
        ("Ker d\u2019Ys", {}, ["Q1403 other spelling"]),
        ("Ile Cafe", {}, ["Q1404 other spelling"]),
        ("île café", {}, ["Q1404 other case"]),
        ("incekoy", {}, ["Q1405 other spelling"]),
        ("gin", {}, ["Q801 exact", "Q800 other case"]),
        ("GIN", {}, ["Q800 exact", "Q801 other case"]),
        ("Tarvo", {}, ["Q1402 exact", "Q1401 exact"]),
        ("tarv", {"prefix": True}, ["Q1402 prefix", "Q2003 prefix", "Q1401 prefix"]),
        ("Tarvo", {"prefix": True}, ["Q1402 exact", "Q1401 exact", "Q2003 prefix"]),
        ("Tarvo", {"prefix": True, "sitelinks": "frwiki"}, ["Q1401 exact"]),
        ("Tarvo", {"not_instance_of": "Q4167410", "limit": 1}, ["Q1402 exact"]),
        ("Tarvo", {"ids": ["Q1401", "Q800"]}, ["Q1401 exact"]),
        ("Gift", {"languages": "de", "limit": 3}, ["Q2004 exact", "L20 exact", "L20-F1 exact"]),
        ("Gift", {"languages": "de", "fallback": False}, ["L20 exact", "L20-F1 exact"]),
        ("GIFTS", {}, ["L10-F2 other case"]),
        ("GIFT", {"languages": "de", "limit": 2}, ["Q2004 other case", "L20 other case"]),
        ("Maße", {"languages": "de"}, ["L60-F1 exact", "L50 other spelling"]),
        ("https://www.wikidata.org/wiki/Lexeme:L10#F2", {}, ["L10-F2 exact"]),
        ("https://en.wikipedia.org/wiki/GIN", {}, []),
        ("https://en.wikipedia.org/wiki/gin", {}, ["Q801 exact"]),
        ("GIN", {"site": "enwiki"}, ["Q801 other case"]),
        ("https://de.wikipedia.org/wiki/Category:Münzberg", {}, ["Q905 exact"]),
        ("https://de.wikipedia.org/wiki/Template:Münzberg", {}, []),
        ("kategorie: münzberg", {"site": "dewiki"}, ["Q905 exact"]),
        ("https://commons.wikimedia.org/wiki/Category:Münzberg", {}, ["Q904 exact"]),
        ("https://de.wikipedia.org/wiki/M%C3%BCnzberg%E2%80%8E", {}, ["Q904 exact"]),
        ("//de.wikipedia.org/wiki/Münzberg", {}, ["Q904 exact"]),
        ("de:Münzberg", {"site": "dewiki"}, ["Q904 exact"]),
        ("en:Münzberg", {"site": "dewiki"}, []),
        ("Мюнцбэрг", {"site": "be_taraskwiki"}, ["Q904 exact"]),
        ("Münzberg", {"site": "de.wikipedia.org"}, ["Q904 exact"]),
        ("ABCdefGHIjk", {"property": "P1651"}, ["Q805 other case"]),
        ("9783161484100", {"property": "P212"}, ["Q1000 exact"]),
        ("ISBN-13: 978 3 16 148410\u20130", {"property": "P212"}, ["Q1000 exact"]),
        ("9783161484101", {"property": "P212"}, []),
        ("097522980x", {"property": "P957"}, ["Q1000 exact"]),
        ("ISSN 1234567x", {"property": "P236"}, ["Q2003 exact"]),
        ("0000 0001 2345 678X", {"property": "P213"}, ["Q1001 exact"]),
        ("https://isni.org/isni/0000-0001-2345-678X", {"property": "P213"}, ["Q1001 exact"]),
        ("000000020000001X", {"property": "P496"}, ["Q1001 exact"]),
        ("4455.0", {"property": "P214"}, ["Q1001 exact"]),
        ("\u200e4455", {"property": "P214"}, ["Q1001 exact"]),
        ("x\u200e", {"property": "P528"}, ["Q2003 exact"]),
        ("44-55", {"property": "P214"}, []),
        ("https://www.imdb.com/name/nm0000999/?ref_=x", {"property": "P345"}, ["Q1001 exact"]),
        ("imdb.com/name/nm0000999", {"property": "P345"}, ["Q1001 exact"]),
        ("https://a.example/7/ann?x", {"property": "P9000"}, ["Q2003 exact"]),
        *(
            (f"{before}An_author_at_home.jpg{after}", {"property": "P18"}, ["Q1001 exact"])
            for before, after in [
                ("", ""),
                ("File:", ""),
                ("https://commons.wikimedia.org/wiki/File:", ""),
                ("https://de.wikipedia.org/wiki/Datei:", ""),
                ("https://en.wikipedia.org/wiki/Writer#/media/File:", ""),
                ("http://commons.wikimedia.org/wiki/Special:FilePath/", "?width=300"),
                ("https://upload.wikimedia.org/wikipedia/commons/thumb/a/ab/", "/20px-An_author_at_home.jpg"),
            ]
        ),
        *((doi, {}, ["Q1005 exact", "Q1006 exact"]) for doi in ("10.1000/twin", "10.1000/TWIN", "doi:10.1000/Twin")),
    ],
)
def test_a_query_finds_what_it_names_and_says_how_exactly(cases, query, options, expected):
    assert found(cases, query, **options) == expected


def test_homographs_show_their_language_and_category(cases):
    rows = open_release(cases).find("Gift", "de").select("id", "description").rows()
    assert rows[1:4] == [("L20", "Deutsch, noun"), ("L20-F1", "Deutsch, noun"), ("L10", "Q1860, noun")]


def test_a_link_to_a_form_is_that_form(command, cases):
    links = [f"https://www.wikidata.org/wiki/Lexeme:L10#{anchor}" for anchor in ("F2", "L10-F2", "P31")]
    assert command("labels", cases, *links).out == "L10-F2\tgifts\ten\n" * 2 + "L10\tgift\ten\n"


def test_a_url_with_only_a_page_number_says_why_it_is_not_found(command, cases):
    done = command("find", cases, "https://de.wikipedia.org/?curid=5", "https://de.wikipedia.org/w/index.php?curid=5")
    assert "knows pages by their titles" in done.err
    assert "without a match: 2 of 2" in done.err


def test_each_row_of_a_sheet_gets_a_row(command, cases):
    sheet = b"My villages\n\nNAME,note\nTarvo,a\n,b\n,\nIle Cafe,c\n"
    done = command("find", cases, "--column", "name", "--limit", "1", stdin=sheet)
    assert [line.split("\t")[1] for line in done.out.splitlines()] == ["id", "Q1402", "", "", "Q1404"]


def test_conditions_take_identifiers_as_people_write_them_but_not_in_another_case(cases):
    release = open_release(cases)
    assert release.subset(properties={"P212": "9783161484100"}).to_list() == ["Q1000"]
    assert release.subset(properties={"P1651": "ABCdefGHIjk"}).to_list() == []


def test_the_command_takes_a_prefix_and_conditions(command, cases):
    done = command("find", cases, "tar", "--prefix", "--sitelink", "enwiki")
    assert done.out.splitlines()[1:] == ["tar\tQ1402\tTarvo\ta village\t1\tprefix"]
    with pytest.raises(UserError, match="only a name can be found by its start"):
        open_release(cases).find("44", property="P214", prefix=True)


@pytest.mark.parametrize(("name", "option"), [("find", "--file"), ("labels", "--ids"), ("subset", "--ids")])
def test_an_empty_file_name_is_an_error(command, cases, name, option):
    done = command(name, cases, option, "", stdin=b"Q800\n")
    assert (done.status, done.out) == (1, "")
    assert "the name of a file is empty" in done.err


# Releases store the folded names, so these must hold in every version.
@pytest.mark.parametrize(
    ("name", "folded"),
    [
        (" Jean\u2013Paul\u00a0 O\u2019Neill_", "jean paul oneill"),
        ("«Łódź» Straße Ærø İZMİR", "lodz strasse aero izmir"),
        ("Nguye\u0302\u0303n d\u00b4Arc Hawai\u02bbi\u200e", "nguyen darc hawaii"),
        ("\uff21\ufb01", "afi"),
        ("ΟΔΥΣΣΈΑΣ", "οδυσσεασ"),
        ("Толсто\u0301й Ёлка Київ", "толстой елка київ"),
        *((same, same) for same in ("ガンダム", "भारत", "ข้าว", "서울", "آب", "c++", "st. louis", "a\u2260b", "-", '"')),
    ],
)
def test_folding_merges_ways_of_typing_and_not_other_letters(name, folded):
    assert folding.fold(pl.Series([name, None])).to_list() == [folded, None]


def test_no_character_escapes_a_normalisation_that_would_change_it():
    characters = pl.Series([chr(code) for code in range(0xD800)])
    spared = "".join(characters.filter(~characters.str.contains(folding._MAY_NOT_BE_NORMAL)))
    assert unicodedata.normalize("NFKC", spared) == spared
    assert not any(map(unicodedata.combining, spared))


@pytest.mark.parametrize(
    ("low", "high", "may_hold"),
    [
        ("978-3-1", "978-3-2", True),
        ("978-31-5", "978-31-7", True),
        ("978-3-17", "978-3-2", False),
        ("978-4", "9782", False),
        ("978 3 16", "978 3 17", True),
        ("9783161484100", "9783161484100", True),
    ],
)
def test_only_the_row_groups_are_read_in_which_some_spelling_can_lie(low, high, may_hold):
    keys = identifiers.id_set(["9783161484100"])
    assert identifiers._may_be_between(keys, identifiers._SCHEMES["P212"], low, high) == may_hold
