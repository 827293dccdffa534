"""`diff` names exactly what differs."""

import gzip
import json

import pytest

from support.builds import SHARED, build, needs_shared
from support.dumps import item, item_snak, statement, term, write_dump
from wikidata_parquet import UserError, cli, diff
from wikidata_parquet.reader.access.entities import rebuild

TABLE_NAMES = "entities,claims,labels"


def built(folder, entities, **config):
    return build(folder, source=write_dump(folder / "dump.json.gz", entities), **{"tables": TABLE_NAMES} | config)


def says(id_, value, property_="P1", **more):
    return statement(item_snak(property_, value), id=id_, **more)


STAYS, MOVES = says("Q1$stays", "Q5"), says("Q1$moves", "Q6")
OLD = [
    item("Q1", MOVES, STAYS, says("Q1$ranks", "Q7"), says("Q1$goes", "Q8", "P2"), lastrevid=1),
    item("Q2", says("Q2$a", "Q5"), lastrevid=2),
    item("Q3", says("Q3$a", "Q5", "P31"), lastrevid=3),
    item("Q4", lastrevid=4),
    item("Q5"),
    item("Q6"),
    item("Q7", lastrevid=7),
]
NEW = [
    item("Q1", says("Q1$comes", "Q9", "P3"), says("Q1$ranks", "Q7", rank="preferred"), STAYS, MOVES, lastrevid=11),
    item("Q10", says("Q10$a", "Q5"), lastrevid=10),
    item("Q3", says("Q3$a", "Q13442814", "P31"), lastrevid=3),
    item("Q4", lastrevid=4),
    item("Q5", lastrevid=5),
    item("Q6", labels={"en": term("en", "renamed")}),
]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return built(tmp_path_factory.mktemp("old"), OLD)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return built(tmp_path_factory.mktemp("new"), NEW)


def test_entities_differ_by_revision_or_set_and_otherwise_by_content(old, new, capsys):
    assert cli.main(["diff", str(old), str(new)]) == 0
    assert capsys.readouterr().out.split() == [
        *("id", "change", "Q1", "changed", "Q10", "added", "Q2", "removed"),
        *("Q3", "changed", "Q6", "changed", "Q7", "removed"),
    ]
    assert diff(old, old).shape == (0, 2)
    assert diff(old, new, set="scholarly").rows() == [("Q3", "added")]


def test_a_statement_that_only_moves_or_loses_truthy_has_not_changed(old, new):
    assert diff(old, new, statements=True).rows() == [
        ("Q1", "removed", "P2", "Q1$goes"),
        ("Q1", "added", "P3", "Q1$comes"),
        ("Q1", "changed", "P1", "Q1$ranks"),
        ("Q10", "added", "P1", "Q10$a"),
        ("Q2", "removed", "P1", "Q2$a"),
        ("Q3", "changed", "P31", "Q3$a"),
    ]


def test_without_revisions_only_entities_whose_rows_differ_are_rebuilt(tmp_path, monkeypatch):
    def qualified(value):
        return says("Q1$a", "Q5", qualifiers={"P2": [item_snak("P2", value)]})

    def cited(value):
        return says("Q1$a", "Q5", references=[{"snaks": {"P2": [item_snak("P2", value)]}}])

    def aliases(*names):
        return {"en": [term("en", name) for name in names]}

    def link(*badges):
        return {"enwiki": {"site": "enwiki", "title": "A", "badges": badges}}

    pairs = [
        (item("P1", type="property", datatype="url"), item("P1", type="property", datatype="string")),
        (item("Q1", qualified("Q6")), item("Q1", qualified("Q7"))),
        (item("Q2", cited("Q6")), item("Q2", cited("Q7"))),
        (item("Q3", aliases=aliases("a", "b")), item("Q3", aliases=aliases("b", "a"))),
        (item("Q4", aliases=aliases("a", "a")), item("Q4")),
        (item("Q5", labels={"de": term("de", "a")}), item("Q5", labels={"fr": term("fr", "a")})),
        (item("Q6", sitelinks=link()), item("Q6", sitelinks=link("Q5"))),
    ]
    same = [item(f"Q{n}", qualified("Q6"), cited("Q6"), aliases=aliases("a", "b"), sitelinks=link()) for n in (20, 40)]
    old, new = (
        built(tmp_path / str(side), [*some, *same], tables=f"{TABLE_NAMES},aliases,links")
        for side, some in enumerate(zip(*pairs, strict=True))
    )
    rebuilt = set()

    def noting(catalog, ids, *others):
        rebuilt.update(ids.to_pylist())
        return rebuild(catalog, ids, *others)

    monkeypatch.setattr("wikidata_parquet.copying.diff.rebuild", noting)
    monkeypatch.setattr("wikidata_parquet.copying.diff._FEWEST_HASHED_IDS", 1)
    assert diff(old, new, statements=True)["id"].to_list() == sorted(rebuilt) == ["Q1", "Q2"]
    assert diff(old, new).rows() == [(before["id"], "changed") for before, _ in pairs]
    assert rebuilt == {before["id"] for before, _ in pairs}


def test_parts_may_be_cut_at_other_ids(tmp_path):
    before = {f"Q{n}": n for n in range(1, 900) if n % 7}
    after = {f"Q{n}": n + (n % 3 == 0) for n in range(1, 1000) if n % 11}
    old, new = (
        built(tmp_path / str(mb), [item(id_, lastrevid=n) for id_, n in some.items()], tables="entities", part_mb=mb)
        for some, mb in ((before, 0.001), (after, 0.002))
    )
    assert len(list(old.glob("wikidata-entities/all/*"))) > 2
    assert diff(old, new).rows() == [
        (id_, "added" if id_ not in before else "removed" if id_ not in after else "changed")
        for id_ in sorted(before | after)
        if before.get(id_) != after.get(id_)
    ]


@pytest.mark.parametrize(
    ("config", "statements", "message"),
    [
        ({"sets": "main"}, False, "Choose a set that both have"),
        ({"tables": "labels"}, False, "without the table entities"),
        ({"tables": "entities"}, True, "without the table claims"),
        ({"languages": "en"}, False, "Q5 has no revision"),
    ],
)
def test_releases_that_cannot_be_compared_are_refused(tmp_path, old, config, statements, message):
    with pytest.raises(UserError, match=message):
        diff(old, built(tmp_path, NEW, **config), statements=statements)


@needs_shared
def test_real_edits(tmp_path):
    dumps = [SHARED / f"changes/pairs-{when}.ndjson.gz" for when in ("before", "after")]

    def statements(dump):
        entities = map(json.loads, gzip.decompress(dump.read_bytes()).splitlines())
        return {one["id"]: one for entity in entities for some in entity["claims"].values() for one in some}

    before, after = map(statements, dumps)
    found = diff(*(build(tmp_path / dump.name, source=dump, tables=TABLE_NAMES) for dump in dumps), statements=True)
    assert dict(found["statement_id", "change"].rows()) == {
        id_: "added" if id_ not in before else "removed" if id_ not in after else "changed"
        for id_ in before | after
        if before.get(id_) != after.get(id_)
    }
