"""Repeated references are decoded and stored once, and every statement still gets its own."""

import json
import random
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support import check_release
from support.builds import build, manifest, rows
from support.check_release import assert_faithful
from support.dumps import item, item_snak, snak, statement, write_dump
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import FromTable
from wikidata_parquet.format.kinds import ITEM
from wikidata_parquet.format.tables import CLAIMS, TABLES
from wikidata_parquet.sorting import runs
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.work_form import to_published
from wikidata_parquet.wikibase.convert import BadLine, Converter
from wikidata_parquet.wikibase.decode import Decoder

MAIN = Dataset("main", "claims")


def cited(text, **more):
    return [{"hash": "h", "snaks": {"P854": [snak("P854", "string", text)]}, "snaks-order": ["P854"], **more}]


def citing(id_, *lists):
    statements = (statement(item_snak("P1", "Q5"), **({} if one is None else {"references": one})) for one in lists)
    return item(id_, *statements)


def compact(entity):
    return json.dumps(entity, separators=(",", ":"), ensure_ascii=False)


def convert(*lines, ignore_fields=()):
    return list(Converter([MAIN], ignore_fields).convert(pa.array(lines)))


def published(*lines, **options):
    (result,) = convert(*lines, **options)
    return to_published(CLAIMS, result.rows[MAIN]).to_pylist()


def test_each_distinct_list_is_decoded_once_and_stored_once_for_each_run_of_statements():
    a, b = cited("Ünï 日本 😀"), cited("b")
    entities = [citing("Q1", a, None, a, b, a, []), citing("Q2", a, a)]
    lines = [compact(one) for one in entities]
    assert len(Decoder(ITEM, ()).decode(pa.array(lines)).references) == 2
    (result,) = convert(*lines)
    assert result.rows[MAIN]["refs"].value_lengths().to_pylist() == [1, 0, None, 1, 1, 0, 1, None]
    assert published(*lines) == [row for one in entities for row in check_release.claim_rows(one)]


def test_the_checksum_does_not_depend_on_how_references_were_decoded():
    entity = citing("Q1", cited("a"), cited("a"), None, cited("b"))
    (cut,), (whole,) = convert(compact(entity)), convert(json.dumps(entity))
    assert (cut.rows[MAIN]["refs"].null_count, whole.rows[MAIN]["refs"].null_count) == (1, 0)
    assert tally(cut.rows[MAIN]) == tally(whole.rows[MAIN])


@pytest.mark.parametrize("seed", range(20))
def test_lists_whose_end_is_guessed_wrongly_give_the_same_rows(seed):
    rng = random.Random(seed)
    lists = [
        None,
        [],
        cited("a"),
        cited("a") + cited("b"),
        cited("]}]}"),
        cited('"]}]}'),
        cited(',"references":[{'),
        [{"hash": "h", "snaks": cited("a")[0]["snaks"]}],
        [{"snaks-order": ["P854"], "snaks": cited("a")[0]["snaks"]}],
    ]
    chosen = rng.sample(lists, 3)
    entities = [citing(f"Q{number}", *rng.choices(chosen, k=6)) for number in (1, 2, 3)]
    for one in (one for entity in entities for one in entity["claims"]["P1"] if rng.random() < 0.3):
        one |= {"qualifiers": {"P2": [item_snak("P2", "Q7")]}, "qualifiers-order": ["P2"]}
    lines = [compact(one) if rng.random() < 0.8 else json.dumps(one) for one in entities]
    assert published(*lines) == [row for one in entities for row in check_release.claim_rows(one)]


def test_a_source_cannot_name_references_by_their_number():
    forged = item("Q2", statement(item_snak("P1", "Q5"), **{"(references)": 0}))
    results = convert(compact(citing("Q1", cited("a"))), compact(forged))
    (bad,) = (one for one in results if isinstance(one, BadLine))
    assert "Q2 has a field the schema lacks: claims.*.(references)" in bad.reason


def test_a_field_of_a_reference_is_ignored_by_its_path():
    line = compact(citing("Q1", [{"note": "x", **cited("a")[0]}]))
    ignored = ["claims.*.references.note"]
    assert Decoder(ITEM, ignored).decode(pa.array([line])).references is not None
    assert published(line, ignore_fields=ignored) == published(compact(citing("Q1", cited("a"))))


def test_row_groups_are_cut_by_the_size_that_they_have_in_full(monkeypatch):
    long = cited("x" * 10_000)
    (result,) = convert(*(compact(citing(f"Q{number}", *[long] * 50)) for number in range(1, 9)))
    monkeypatch.setattr(runs, "ROW_GROUP_BYTES", 1_100_000)
    assert result.rows[MAIN].nbytes < 200_000
    assert [len(one.rows) for one in runs.Run(CLAIMS, result.rows[MAIN]).row_groups()] == [100] * 4


def test_an_unparsed_value_counts_once_for_each_statement_that_cites_it(tmp_path):
    odd = [{"hash": "h", "snaks": {"P1": [snak("P1", "duration", "PT1S")]}, "snaks-order": ["P1"]}]
    many = [citing(f"Q{number}", *[cited("a")] * 50) for number in range(2, 20)]
    dump = write_dump(tmp_path / "dump.json", [citing("Q1", odd, odd, odd), *many])
    release = build(tmp_path, source=dump)
    assert_faithful(dump, release)
    assert manifest(release)["counts"]["unparsed"] == 3


@pytest.mark.parametrize(
    ("origin", "order", "count"),
    [
        (FromTable(CLAIMS, lambda claims: claims.filter(pc.field("position") > 0)), ("id",), 2),
        (FromTable(CLAIMS), ("value", "id"), 3),
    ],
    ids=["some of them", "in another order"],
)
def test_a_table_that_is_made_from_statements_has_their_references(tmp_path, monkeypatch, origin, order, count):
    monkeypatch.setitem(TABLES, "other", replace(CLAIMS, name="other", made_from=origin, order=order))
    statements = [statement(snak("P1", "string", value), references=cited("a")) for value in "zyx"]
    release = build(tmp_path, source=write_dump(tmp_path / "dump.json", [item("Q1", *statements)]), tables="other")
    assert [row["refs"][0]["snaks"][0]["value"] for row in rows(release, "wikidata-other")] == ["a"] * count
