"""Odd entities give the rows that the plain reference gives, and bad ones a reason."""

import json
import os
import random

import polars_genson
import pyarrow as pa
import pytest

from support import check_release
from support.dumps import URI, item, item_snak, random_entities, snak, statement, term
from support.lexemes import form, lexeme, sense
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.ids import entity_ids
from wikidata_parquet.settings import Settings
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.work_form import from_published, to_published
from wikidata_parquet.wikibase import convert
from wikidata_parquet.wikibase.convert import BadLine, Converter

TABLES = ("labels", "descriptions", "aliases", "links", "entities", "claims")
IGNORED = Settings().ignore_fields
TIME = {"time": "+2020-06-15T00:00:00Z", "timezone": 0, "before": 0, "after": 0, "precision": 11, "calendarmodel": "c"}
PLACE = {"latitude": 1.5, "longitude": 2.5, "altitude": None, "precision": 0.1, "globe": URI + "Q2"}


def run(entities, ignore_fields=IGNORED):
    """Spaces keep references from being cut out, so both ways of decoding must agree."""
    found, bad = run_written(entities, ignore_fields)
    compact, also_bad = run_written(entities, ignore_fields, separators=(",", ":"), ensure_ascii=False)
    assert len(bad) == len(also_bad)
    if not any('"unparsed"' in json.dumps(row, default=str) for rows in found.values() for row in rows):
        assert found == compact
    return found, bad


def run_written(entities, ignore_fields, **style):
    lines = [one if isinstance(one, bytes) else json.dumps(one, **style).encode() for one in entities]
    converter = Converter([Dataset(name, table) for name in SETS for table in (*TABLES, "lexemes")], ignore_fields)
    found, bad = {}, []
    for result in converter.convert(pa.array(lines, pa.binary()).view(pa.string())):
        if isinstance(result, BadLine):
            bad.append(result)
            continue
        for dataset, rows in result.rows.items():
            published = to_published(dataset.declaration, rows)
            assert tally(from_published(dataset.declaration, published)) == tally(rows)
            published = published.select(published.column_names[:10]) if dataset.table == "entities" else published
            found.setdefault(dataset.table, []).extend(published.to_pylist())
    return found, bad


def assert_as_reference(*entities):
    found, bad = run(entities)
    assert not bad
    for row in found["claims"]:
        for one in check_release.snaks_of(row):
            if one["value_type"] == "unparsed":
                one["value"] = json.dumps(json.loads(one["value"]), sort_keys=True)
    expected = {table: [] for table in TABLES}
    for entity in entities:
        expected["claims"] += check_release.claim_rows(entity)
        for table, _, row in check_release.other_rows(entity, 2):
            expected[table].append(row)
    for table in TABLES:
        assert sorted(found[table], key=lambda row: row["id"]) == sorted(expected[table], key=lambda row: row["id"])
    return found


def everywhere(one):
    """As main snak, qualifier and twice the same reference, beside an ordinary entity."""
    reference = {"hash": "h", "snaks": {"P1": [one]}, "snaks-order": ["P1"]}
    odd = item("Q1", statement(one, qualifiers={"P1": [one]}, references=[reference, reference]))
    return odd, item("Q2", statement(item_snak("P1", "Q5")))


WELL_FORMED = {
    "sense": ("wikibase-entityid", {"entity-type": "sense", "id": "L1-S1"}),
    "form": ("wikibase-entityid", {"entity-type": "form", "id": "L1-F2"}),
    "entity schema": ("wikibase-entityid", {"entity-type": "entity-schema", "id": "E10"}),
    "old item": ("wikibase-entityid", {"entity-type": "item", "numeric-id": 5}),
    "old property": ("wikibase-entityid", {"entity-type": "property", "numeric-id": 31}),
    "month 00": ("time", TIME | {"time": "+2020-00-00T00:00:00Z"}),
    "June 31": ("time", TIME | {"time": "+2020-06-31T00:00:00Z"}),
    "year only": ("time", TIME | {"precision": 9}),
    "month only": ("time", TIME | {"precision": 10}),
    "big bang": ("time", TIME | {"time": "-13798000000-00-00T00:00:00Z", "precision": 3}),
    "padded year": ("time", TIME | {"time": "+00000001952-03-11T00:00:00Z"}),
    "whole numbers with a point": ("time", TIME | {"precision": 11.0, "timezone": 0.0}),
    "Julian": ("time", TIME | {"time": "-0001-01-01T00:00:00Z", "calendarmodel": URI + "Q1985786"}),
    "bare time": ("time", {name: TIME[name] for name in ("time", "precision", "calendarmodel")}),
    "54 digits": ("quantity", {"amount": "+" + "123456789" * 6, "unit": "1"}),
    "trailing zeros": (
        "quantity",
        {"amount": "-1.500", "unit": URI + "Q11573", "lowerBound": "-2", "upperBound": "+0"},
    ),
    "foreign unit": ("quantity", {"amount": "+1", "unit": "http://example.org/unit"}),
    "separators in a unit": ("quantity", {"amount": "+1", "unit": "a |b| c", "upperBound": "+2"}),
    "empty globe": ("globecoordinate", PLACE | {"globe": "", "latitude": -0.0, "longitude": 10**18}),
    "integer latitude": ("globecoordinate", PLACE | {"latitude": 35, "precision": None}),
    "Mars": ("globecoordinate", PLACE | {"longitude": 313, "globe": URI + "Q111"}),
    "numbers as strings": ("globecoordinate", PLACE | {"latitude": "1.25", "precision": "1e-6"}),
    "tiny": ("globecoordinate", PLACE | {"altitude": 1.2345678901234567e-300, "globe": None}),
    "newline and brace": ("string", 'a\n}\n{"latitude":1.5}'),
    "text": ("monolingualtext", {"text": "", "language": "nan"}),
}
BROKEN = {
    "unknown type": ("duration", {"seconds": 1.10}),
    "unknown type of text": ("duration", "PT1S"),
    "no id": ("wikibase-entityid", {"entity-type": "form", "numeric-id": 1}),
    "no language": ("monolingualtext", {"text": "x"}),
    "no unit": ("quantity", {"amount": "+1"}),
    "no number": ("quantity", {"amount": "many", "unit": "1"}),
    "no bound": ("quantity", {"amount": "+1", "unit": "1", "upperBound": "more"}),
    "no date": ("time", TIME | {"time": "yesterday"}),
    "no calendar": ("time", {"time": TIME["time"], "precision": 11, "more": True}),
    "text for a time": ("time", "2020"),
    "no latitude": ("globecoordinate", PLACE | {"latitude": None}),
    "north": ("globecoordinate", PLACE | {"latitude": "north"}),
    "number for a string": ("string", 5),
    "list": ("string", ["a"]),
    "null": ("string", None),
}


@pytest.mark.parametrize("case", [*WELL_FORMED, *BROKEN])
def test_a_value_is_read_or_kept_whole(case):
    found = assert_as_reference(*everywhere(snak("P1", *(WELL_FORMED | BROKEN)[case])))
    assert (found["claims"][0]["value_type"] == "unparsed") == (case in BROKEN)


@pytest.mark.parametrize(
    "one",
    [
        {"snaktype": "somevalue", "property": "P1", "datatype": "brand-new"},
        {"snaktype": "novalue", "property": "P1", "hash": "abc"},
        {"snaktype": "value", "property": "P1", "datavalue": {"value": "of a deleted property", "type": "string"}},
        {"snaktype": "value", "property": "P1", "datavalue": {"value": TIME, "type": "time", "error": "bad"}},
    ],
)
def test_odd_snaks_in_all_three_positions(one):
    assert_as_reference(*everywhere(one))


@pytest.mark.parametrize("too_large", [{"precision": 300}, {"timezone": 2**31}, {"time": f"+{10**19}-00-00T00:00:00Z"}])
def test_a_time_that_its_columns_cannot_hold_is_kept_whole(too_large):
    (claim,) = run([item("Q1", statement(snak("P1", "time", TIME | too_large)))])[0]["claims"]
    assert json.loads(claim["value"]) == {"value": TIME | too_large, "type": "time"}


def test_coordinates_are_the_nearest_doubles_to_their_digits():
    rng = random.Random(0)
    digits = [f"{rng.uniform(-90, 90):.17f}" for _ in range(300)]
    line = json.dumps(item("Q1", statement(snak("P1", "globecoordinate", PLACE))))
    for repaired in (line, line.replace('"labels"', '"ns": 0.0, "labels"')):
        found, _ = run(
            [repaired.replace("1.5", one).replace("Q1", f"Q{n}").encode() for n, one in enumerate(digits, 100)]
        )
        assert [claim["coordinate"]["latitude"] for claim in found["claims"]] == list(map(float, digits))


@pytest.mark.parametrize("empty", [{}, [], None])
def test_empty_maps_in_any_form(empty):
    maps = dict.fromkeys(("labels", "descriptions", "aliases", "claims", "sitelinks"), empty)
    bare = statement(item_snak("P1", "Q5"), qualifiers=empty, references=[{"snaks": empty}], id="q1$lower-case")
    assert_as_reference({"id": "Q1", **maps}, {"id": "Q2", "lastrevid": 2**31 + 1}, item("Q3", bare))


def test_snak_lists_follow_their_order_lists():
    snaks = {key: [item_snak(key, "Q5")] for key in ("P1", "P2", "P3")}
    reference = {"snaks": snaks, "snaks-order": ["P2", "P9"]}
    order = {"qualifiers-order": ["P3", "P1", "P2"]}
    ordered = statement(item_snak("P1", "Q5"), qualifiers=snaks, references=[reference], **order)
    (claim,) = assert_as_reference(item("Q1", ordered))["claims"]
    assert [one["property"] for one in claim["qualifiers"]] == ["P3", "P1", "P2"]


def test_ordinary_lines_are_never_repaired_and_odd_ones_take_few_others_along(monkeypatch):
    repaired = []
    monkeypatch.setattr(convert, "_REPAIR_BYTES", 10_000)
    monkeypatch.setattr(convert, "repair", lambda *both, real=convert.repair: repaired.append(both) or real(*both))
    entities = random_entities(random.Random(0), 200)
    entities[3]["sitelinks"] = {"enwiki": {"site": "enwiki", "title": "T", "badges": [], "url": "of the API"}}
    entities[9]["labels"] = []
    assert_as_reference(*entities)
    assert not repaired
    entities[77]["lastrevid"] = 5.0
    assert_as_reference(*entities)
    assert 1 <= len(repaired) <= 10


def with_snak(one):
    return item("Q1", statement(one))


DRIFT = {
    "colour": item("Q1", colour="red"),
    "labels.*.script": item("Q1", labels={"en": term("en", "x") | {"script": "Latn"}}),
    "claims.*.mainsnak.origin": with_snak(item_snak("P1", "Q5") | {"origin": {"deep": [1]}}),
    "claims.*.mainsnak.datavalue.value.era": with_snak(snak("P1", "time", TIME | {"era": "CE"})),
    "claims.*.mainsnak.datavalue.value.unit": with_snak(snak("P1", "time", TIME | {"unit": "1"})),
    "claims.*.mainsnak.datavalue.note": with_snak(
        {"property": "P1", "datavalue": {"type": "string", "value": "", "note": 1}}
    ),
}


@pytest.mark.parametrize("path", DRIFT)
def test_a_field_that_the_schema_lacks_is_named_and_can_be_ignored(path):
    found, (bad,) = run([item("Q2"), DRIFT[path]])
    assert bad.reason == f"Q1 has a field the schema lacks: {path}. Add it to ignore_fields to build without it"
    assert [row["id"] for row in found["entities"]] == ["Q2"]
    for ignored in (path, path.rpartition(".")[2]):
        found, bad = run([DRIFT[path]], [ignored])
        assert not bad
        assert "unparsed" not in [claim["value_type"] for claim in found["claims"]]


@pytest.mark.parametrize(
    ("entity", "reason"),
    [
        (b'{"id":"Q1","labels":{"en', 'the line that starts \'{"id":"Q1","labels":{"en\' is not JSON'),
        (b'{"id":"Q1","title":"\xff"}', "is not UTF-8"),
        (b'{"id":"Q1","title":"\\ud83d"}', "is not JSON"),
        (b'{"id":"Q1"}{"id":"Q3"}', "is not JSON"),
        (b'"text"', "is not a JSON object"),
        (b'{"id":"Q1","x":' + b"[" * 70 + b"]" * 70 + b"}", "Q1 is nested more than 64 deep"),
        (b'{"id":"Q1","x":' + b"[" * 10**6 + b"}", "is nested more than 64 deep"),
        ({"type": "item"}, "has no id"),
        (item("Q01"), "Q01 has no id"),
        (item("M1", type="mediainfo"), "M1 is of type 'mediainfo'"),
        (item("L1"), "L1 has an id that does not fit its type"),
        (lexeme("Q1"), "Q1 has an id that does not fit its type"),
        (lexeme("L1") | {"labels": {}}, "L1 has the field labels, which lexemes do not have"),
        (lexeme("L1") | {"lemmas": {"de": term("en", "x")}}, "under the key 'de' whose language is 'en'"),
        (lexeme("L1", forms=[form("L2-F1")]), "L1 has a form whose id is not the lexeme's"),
        (lexeme("L1", forms=[form("L1-S1")]), "L1 has a form whose id is not the lexeme's"),
        (lexeme("L1", senses=[sense(None)]), "L1 has a sense whose id is not the lexeme's"),
        (lexeme("L1", forms=[form("L1-F1"), form("L1-F1")]), "L1 has two forms with the same id"),
        (item("Q1", labels={"../up": term("../up", "x")}), "'../up' in its labels, which is no safe folder name"),
        (item("Q1", sitelinks={"": {"title": "x"}}), "no safe folder name"),
        (item("Q1", labels={"en": term("de", "x")}), "under the key 'en' whose language is 'de'"),
        (item("Q1", labels={"en": 5}), "has 5 at labels.*, where an object belongs"),
        (item("Q1", lastrevid=2**63), "at lastrevid, where a 64-bit integer belongs"),
        (item("Q1", modified="Monday"), "has a `modified` that is no time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_given_back_whole_with_its_reason(entity, reason):
    found, (bad,) = run([item("Q2"), entity, item("Q4")])
    assert reason in bad.reason
    assert bad.line == (entity if isinstance(entity, bytes) else json.dumps(entity).encode())
    assert [row["id"] for row in found["entities"]] == ["Q2", "Q4"]


OTHER_KINDS = {
    "is a redirect to 'Q1'": {"entity": "Q3", "redirect": "Q1"},
    "language fallback": item("Q1", labels={"fr": term("en", "x") | {"for-language": "fr"}}),
    "languagefallback": item("Q1", labels={"sr-el": term("sr-el", "x") | {"source-language": "sr"}}),
    "REST API": {"type": "item", "id": "Q1", "labels": {}, "statements": {}},
    "simplified entity": {"id": "Q1", "type": "item", "labels": {"en": "one"}},
    "in place of objects": {"id": "Q1", "claims": {"P31": ["Q5"]}},
    "is a form or a sense": form("L1-F1"),
    "error response of the API ({'code': 'no-such-entity'": {"error": {"code": "no-such-entity"}, "servedby": "x"},
    "is no entity": {"id": "Q1", "match": {"text": "of a search"}},
    "marked as missing, but has content": item("Q1", missing=""),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_another_kind_of_line_is_named_and_cannot_be_ignored_into_an_entity(kind):
    marks = ["missing", "entity", "redirect", "for-language", "labels.*.source-language", "statements", "lemmas"]
    for ignored in (IGNORED, marks):
        found, (bad,) = run([item("Q2"), OTHER_KINDS[kind]], ignored)
        assert kind in bad.reason
        assert "ignore_fields" not in bad.reason
        assert [row["id"] for row in found["entities"]] == ["Q2"]


def test_the_nulls_of_a_data_frame_are_no_fields():
    found, bad = run([item("Q1", missing=None, redirect=None, colour=None, datatype=None, lastrevid=7.0)])
    assert not bad
    assert [(row["id"], row["lastrevid"]) for row in found["entities"]] == [("Q1", 7)]


def test_batches_stay_apart_where_dev_fd_shares_the_files_position(monkeypatch):
    def as_on_macos(path, *arguments, real=polars_genson.normalise_from_parquet, **options):
        stream = real(path, *arguments, **options)
        os.lseek(int(path.removeprefix("/dev/fd/")), -8, os.SEEK_END)
        return stream

    monkeypatch.setattr(polars_genson, "normalise_from_parquet", as_on_macos)
    entities = Dataset("main", "entities")
    converter = Converter([entities], IGNORED)
    for id_ in ("Q1", "Q2", "Q3"):
        (result,) = converter.convert(pa.array([json.dumps(item(id_))]))
        assert entity_ids(result.ids["main"]).to_pylist() == [id_]


def test_an_unsafe_language_is_refused_even_if_it_has_no_aliases():
    _, (bad,) = run([{"type": "item", "id": "Q1", "aliases": {"../en": []}}])
    assert "no safe folder name" in bad.reason
