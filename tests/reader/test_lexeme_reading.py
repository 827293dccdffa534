"""Lexemes through the reading commands, `diff` and `copy`."""

import json

import polars as pl
import pytest

from support.builds import build, contents, manifest
from support.dumps import item, snak, statement, term, write_dump
from support.lexemes import LEXEME_TABLES, form, lexeme, sense
from wikidata_parquet import UnknownIdError, copy, diff, open_release


def says(text, id_="a"):
    return statement(snak("P1", "string", text), id=id_)


HAUS = lexeme(
    "L7",
    says("of the lexeme"),
    forms=[
        form("L7-F1", features=["Q110786"], de="Haus"),
        form("L7-F2", says("of a form"), de="Häuser", de_x_Q123="Häußer"),
        form("L7-F10"),
        form("L7-F100", says("of a form without text")),
    ],
    senses=[sense("L7-S2", de="Gebäude", en="building"), sense("L7-S11", says("of a sense"))],
    de_x_Q123="Hauß",
    de="Haus",
)
ITEMS = [item("Q1", labels={"en": term("en", "Haus"), "de": term("de", "Bau")}, lastrevid=1)]
LEXEMES = [HAUS, lexeme("L70", forms=[form("L70-F1", en="walks")], en="walk"), lexeme("L8")]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    root = tmp_path_factory.mktemp("words")
    write_dump(root / "items.json.bz2", ITEMS)
    write_dump(root / "lexemes.json.gz", LEXEMES)
    return build(root, source=str(root / "*.json.*"))


def test_get_gives_a_lexeme_or_its_part(words, command):
    done = command("get", words, "Q1", "l7-f10", "L7", "wd:L7-S11", "https://www.wikidata.org/wiki/Lexeme:L8")
    assert list(map(json.loads, done.out.splitlines()))[1:] == [HAUS["forms"][2], HAUS, HAUS["senses"][1], LEXEMES[2]]
    assert list(open_release(words).get("L7")) == list(HAUS)
    for unknown in ("L7-F3", "L9", "L6-S1"):
        with pytest.raises(UnknownIdError, match=unknown):
            open_release(words).get(unknown)


def test_a_label_is_the_term_in_the_best_language_and_else_the_first(words, command):
    release, ids = open_release(words), ["L7", "L7-F2", "L7-S2", "L7-F10", "Q1"]
    english = ["Hauß", "Häuser", "building", None, "Haus"]
    assert release.labels(ids)["label"].to_list() == english
    assert release.labels(ids, "de")["label"].to_list() == ["Haus", "Häuser", "Gebäude", None, "Bau"]
    assert release.labels("L7-F2", "de-x-Q123").rows() == [("L7-F2", "Häußer", "de-x-Q123")]
    assert release.labels(ids, fallback=False)["label"].to_list() == [None, None, "building", None, "Haus"]
    assert release.with_labels(pl.DataFrame({"id": ids}))["id_label"].to_list() == english
    for options in ({}, {"languages": "de"}, {"fallback": False}):
        in_sql = release.sql("SELECT id, label(id) FROM (SELECT unnest(?) AS id)", [ids], **options)
        assert dict(in_sql.rows()) == dict(release.labels(ids, **options).select("id", "label").rows())
    assert command("labels", words, "L7-F10").status == 0
    assert command("labels", words, "L7-F11").status == 1


def test_find_matches_lemmas_and_forms_after_items_and_no_glosses(words):
    found = open_release(words).find(["haus", "HÄUSER", "building", "L7-S2"])
    assert found.group_by("query", maintain_order=True).agg("id").rows() == [
        ("haus", ["Q1", "L7", "L7-F1"]),
        ("HÄUSER", ["L7-F2"]),
        ("building", [None]),
        ("L7-S2", ["L7-S2"]),
    ]


def test_statements_of_lexemes_stay_out_of_claims(words):
    release = open_release(words)
    assert release.sql("SELECT id FROM lexeme_claims")["id"].to_list() == ["L7", "L7-F100", "L7-F2", "L7-S11"]
    assert release.scan("claims").collect().is_empty()
    assert {path.name for path in words.glob("wikidata*-claims")} == {"wikidata-claims", "wikidata-scholar-claims"}


def test_columns_and_conditions_see_the_statements_of_listed_lexemes(words):
    release, ids = open_release(words), ["L7", "L7-F2", "L70", "Q1"]
    assert release.table("P1", ids=ids)["P1"].to_list() == ["of the lexeme", "of a form", None, None]
    assert release.subset(ids=ids, properties={"P1": "of a form"}).to_list() == ["L7-F2"]


def test_verify_compares_several_dumps_or_one_kind(words, command, tmp_path):
    root = words.parents[1]
    assert command("verify", words, "--source", root / "*.json.*").status == 0
    alone = command("verify", words, "--source", root / "items.json.bz2")
    assert (alone.status, "lexemes are not compared" in alone.err) == (0, True)
    other = write_dump(tmp_path / "other.json", [HAUS | {"forms": HAUS["forms"][1:]}, LEXEMES[1], lexeme("L9")])
    done = command("verify", words, "--source", root / "items.json.bz2", "--source", other)
    assert done.out.splitlines() == [
        "L9: is missing from the release",
        "L7: differs from the dump in forms",
        "lexemes: 1 rows are repeated, or belong to no entity of the dump",
        "L8: is not in the dump",
    ]


def test_diff_names_lexemes_and_the_statements_of_their_parts(words, tmp_path):
    forms = [form("L7-F2", says("another text"), says("new", "b")), *HAUS["forms"][2:]]
    later = [HAUS | {"forms": forms, "senses": [], "lastrevid": 2}, LEXEMES[1], lexeme("L9")]
    new = build(tmp_path, source=write_dump(tmp_path / "new.json", ITEMS + later))
    assert diff(words, new).rows() == [("L7", "changed"), ("L8", "removed"), ("L9", "added")]
    assert diff(words, new, statements=True).drop("property").rows() == [
        ("L7-F2", "changed", "a"),
        ("L7-F2", "added", "b"),
        ("L7-S11", "removed", "a"),
    ]


def test_a_copy_has_the_chosen_lexemes_whole(words, tmp_path):
    def copied(name, **options):
        folder = tmp_path / name / words.name
        copy(words, folder.parent, **options)
        assert not list(open_release(folder).differences())
        return folder

    assert contents(copied("whole")) == contents(words)
    one = copied("one", ids=["L7-F2", "Q1"])
    assert list(open_release(one).entities(["L7", "L70", "L70-F1"], skip_unknown=True)) == [HAUS]
    assert (manifest(one)["counts"]["published"], manifest(one)["counts"]["lexemes"]) == (2, 1)
    for without in (copied("items", ids=["Q1"]), copied("tables", tables="entities")):
        assert LEXEME_TABLES.isdisjoint(open_release(without).tables)
        assert manifest(without)["counts"]["left_out"] == 3
        assert diff(without, words)["id"].to_list() == ["L7", "L70", "L8"]
    only = open_release(copied("only", tables="lexemes,lexeme_claims"))
    assert only.labels("L7", "de")["label"].to_list() == ["Haus"]
    assert not list(only.differences(words.parents[1] / "lexemes.json.gz"))


def test_a_card_gets_a_lexeme(words, monkeypatch):
    monkeypatch.chdir(words / "wikidata-forms")
    card = (words / "wikidata-forms/README.md").read_text()
    exec(card.split("```python")[-1].partition("```")[0], made := {})
    assert made["rows"] == [HAUS]
    assert "converted from `items.json.bz2`, `lexemes.json.gz`" in card
