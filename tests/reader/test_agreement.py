"""Each command gives what plain Python finds in the dump: for random entities, in format 1, and for real entities."""

import tarfile
from collections import Counter, defaultdict
from typing import NamedTuple

import geopandas
import polars as pl
import pytest

from support.builds import ROOT, SHARED, build, needs_shared
from support.check_release import read_entities
from wikidata_parquet import open_release


class Case(NamedTuple):
    folder: object
    release: object
    entities: dict


@pytest.fixture(scope="module", params=["random", "format 1", pytest.param("real", marks=needs_shared)])
def case(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("agreement")
    if request.param == "random":
        _, dump, folder = request.getfixturevalue("scattered")
    elif request.param == "real":
        dump = SHARED / "entities.json.bz2"
        folder = build(root, source=dump, languages="en", sites="enwiki", part_mb=1)
    else:
        with tarfile.open(ROOT / "tests/formats/2.tar.xz") as archive:
            archive.extractall(root, filter="data")
        dump, folder = root / "dump.json.gz", root / "finished/published"
    return Case(folder, open_release(folder), {entity["id"]: slim(entity) for entity in read_entities(dump)})


def slim(entity):
    """Keeps the rank, type and value of each statement, which is all that these tests need."""
    claims = {
        name: [(one["rank"], one["mainsnak"].get("datavalue", {})) for one in statements]
        for name, statements in (entity.get("claims") or {}).items()
    }
    return {name: entity.get(name) or {} for name in ("labels", "aliases", "sitelinks")} | {"claims": claims}


def values(entity, property_, kind="wikibase-entityid", truthy=False):
    statements = entity["claims"].get(property_, [])
    ranks = {"preferred"} if truthy and any(rank == "preferred" for rank, _ in statements) else {"preferred", "normal"}
    found = [one["value"] for rank, one in statements if rank in ranks and one.get("type") == kind]
    return [one["id"] for one in found] if kind == "wikibase-entityid" else found


def label(case, id_):
    labels = case.entities.get(id_, {}).get("labels", {})
    return next((text for code in ("en", "mul") if (text := labels.get(code, {}).get("value"))), None)


def commonest(things, count=3):
    chosen = [thing for thing, _ in Counter(things).most_common(count)]
    assert chosen
    return chosen


def instances(case, root, truthy=False):
    classes = {root}
    parents = {id_: values(entity, "P279", truthy=truthy) for id_, entity in case.entities.items()}
    while more := {id_ for id_, some in parents.items() if classes.intersection(some)} - classes:
        classes |= more
    return {id_ for id_, entity in case.entities.items() if classes.intersection(values(entity, "P31", truthy=truthy))}


@pytest.mark.parametrize("truthy", [False, True])
def test_subset(case, truthy):
    entities = case.entities
    for root in commonest(
        one for entity in entities.values() for name in ("P31", "P279") for one in values(entity, name)
    ):
        expected = instances(case, root, truthy)
        assert case.release.subset(instance_of=root, truthy=truthy).to_list() == sorted(expected)
        assert case.release.subset(not_instance_of=root, truthy=truthy).to_list() == sorted(entities.keys() - expected)
        pointing = [
            id_
            for id_, one in entities.items()
            if any(root in values(one, name, truthy=truthy) for name in one["claims"])
        ]
        assert case.release.subset(points_to=root, truthy=truthy).to_list() == sorted(pointing)


def test_sql(case):
    for root in commonest(one for entity in case.entities.values() for one in values(entity, "P31")):
        rows = case.release.sql("SELECT id, label(id) FROM instances(?) ORDER BY id", [root]).rows()
        assert rows == [(id_, label(case, id_)) for id_ in sorted(instances(case, root))]
    counts = Counter()
    for entity in case.entities.values():
        counts += {name: len(statements) for name, statements in entity["claims"].items()}
    assert dict(case.release.sql("SELECT property, count(*) FROM triples GROUP BY ALL").rows()) == counts


def test_table(case):
    rows = case.release.table("label,sitelinks,enwiki", ids=list(case.entities)).rows()
    for row, (id_, entity) in zip(rows, sorted(case.entities.items()), strict=True):
        links = entity["sitelinks"]
        assert row == (id_, label(case, id_), len(links), links.get("enwiki", {}).get("title"))


def matches(found):
    by_query = defaultdict(set)
    for query, id_ in found.select("query", "id").iter_rows():
        by_query[query].add(id_)
    return by_query


def test_find(case):
    names, titles, identifiers = defaultdict(set), defaultdict(set), defaultdict(lambda: defaultdict(set))
    for id_, entity in case.entities.items():
        for code in ("en", "mul"):
            for term in [entity["labels"].get(code, {"value": ""}), *entity["aliases"].get(code, [])]:
                if term["value"].isascii() and term["value"].replace(" ", "", 1).isalnum():
                    names[term["value"].lower()].add(id_)
        if (title := entity["sitelinks"].get("enwiki", {}).get("title")) and title.isprintable():
            titles[title.replace(" ", "_")].add(id_)
        for name in entity["claims"]:
            in_a_language = [one["text"] for one in values(entity, name, "monolingualtext")]
            for value in filter(None, [*values(entity, name, "string"), *in_a_language]):
                identifiers[name][value].add(id_)

    found = case.release.find(names)
    assert matches(found.filter(pl.col("match") != "other spelling")) == names
    pages = [id_ for id_, one in case.entities.items() if {"Q4167410", "Q22808320"} & set(values(one, "P31"))]
    articles = found.filter(~pl.col("id").is_in(pages))
    assert all(some["sitelinks"].is_sorted(descending=True) for some in articles.partition_by("query", "match"))
    assert matches(case.release.find(titles, site="enwiki")) == titles
    for name in commonest(name for name, some in identifiers.items() for _ in some):
        found = matches(case.release.find(identifiers[name], property=name))
        assert found.keys() == identifiers[name].keys()
        # A DOI in another letter case is the same DOI.
        assert all(
            found[text] == ids or (name == "P356" and found[text] > ids) for text, ids in identifiers[name].items()
        )


@needs_shared
@pytest.mark.parametrize("case", ["real"], indirect=True)
def test_real_values_of_each_type(case, command, tmp_path):
    """In the made-up dumps, one property has values of all types, so it cannot be a typed column."""
    for id_, classes, name in case.release.table("P31[],P31.label", ids=list(case.entities)).rows():
        assert classes == values(case.entities[id_], "P31", truthy=True)
        assert name in [label(case, one) for one in classes or [None]]

    command("table", case.folder, "--property", "P625", "--columns", "label,P625", "-o", tmp_path / "places.parquet")
    points = geopandas.read_parquet(tmp_path / "places.parquet").set_index("id").geometry.dropna()
    firsts = {id_: values(one, "P625", "globecoordinate", truthy=True)[:1] for id_, one in case.entities.items()}
    places = {id_: one for id_, some in firsts.items() for one in some if one["globe"].endswith("/Q2")}
    assert len(places) > 100
    assert {id_: (point.x, point.y) for id_, point in points.items()} == {
        id_: (one["longitude"], one["latitude"]) for id_, one in places.items()
    }

    times = {id_: values(one, "P577", "time") for id_, one in case.entities.items()}
    of_2015 = [id_ for id_, some in times.items() if any(one["time"].startswith("+2015-") for one in some)]
    assert case.release.subset(properties={"P577": 2015}).to_list() == sorted(of_2015) != []
