"""A build of some sets or tables has the rows that a build of all has in them."""

import json
import random

import pyarrow as pa
import pytest

from support.dumps import item, item_snak, random_entities, snak, statement, term
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.wikibase.convert import BadLine, Converter
from wikidata_parquet.wikibase.derived import derived_rows
from wikidata_parquet.wikibase.shortening import Shortener

ARTICLE = "Q13442814"
OLD_VALUE = {"entity-type": "item", "numeric-id": 13442814}
OTHER = statement(snak("P356", "string", "10.1000/1"))
ALL = [Dataset(name, table) for name in SETS for table in ("labels", "aliases", "entities", "claims", "triples")]


def lines_of(entities):
    return pa.array([json.dumps(one) for one in entities])


def rows(entities, wanted):
    found = {dataset: [] for dataset in wanted}
    for result in Converter(wanted, ()).convert(lines_of(entities)):
        assert not isinstance(result, BadLine), result
        for dataset in (dataset for dataset in wanted if dataset.root in result.rows):
            found[dataset] += derived_rows(dataset.declaration, result.rows[dataset.root]).to_pylist()
    return found


@pytest.mark.parametrize(
    "odd",
    [
        item("Q900001", statement(item_snak("P31", ARTICLE)), OTHER),
        item("Q900001", statement(item_snak("P31", ARTICLE), rank="deprecated"), OTHER),
        item(
            "Q900001",
            statement(snak("P31", "wikibase-entityid", OLD_VALUE)),
            OTHER,
        ),
    ],
    ids=["an article", "only looks like one", "does not look like one"],
)
@pytest.mark.parametrize("set_name", SETS)
@pytest.mark.parametrize("table", ["labels", "aliases", "entities", "claims", "triples"])
def test_a_choice_changes_no_row(odd, set_name, table):
    entities = [*random_entities(random.Random(0), 20), odd | {"aliases": {"en": [term("en", "other name")]}}]
    wanted = list({Dataset(set_name, table), *(Dataset(name, "labels") for name in SETS)})
    of_all = rows(entities, ALL)
    assert rows(entities, wanted) == {dataset: of_all[dataset] for dataset in wanted}


def test_only_the_classes_and_the_wanted_terms_stay_and_only_in_a_set_without_statements():
    article, other = item("Q1", statement(item_snak("P31", ARTICLE)), OTHER), item("Q2", OTHER)
    shortener = Shortener([Dataset("main", "claims"), Dataset("scholarly", "labels")])
    lines, sets = shortener.shorten(lines_of([article | {"aliases": {}}, other, {"id": "Q3", "missing": ""}]))
    assert sets == ["scholarly", None, None]
    assert json.loads(lines[0].as_py()) == article | {"claims": {"P31": article["claims"]["P31"]}}
    assert json.loads(lines[1].as_py()) == other
