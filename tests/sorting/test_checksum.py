"""The checksum sees a change in any leaf of a published row, and nothing else."""

import copy
import json
import os
import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.dumps import random_entities
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.schemas import leaves, schema
from wikidata_parquet.format.tables import CLAIMS
from wikidata_parquet.sorting.checksum import row_hashes, tally
from wikidata_parquet.sorting.work_form import from_published, to_published
from wikidata_parquet.wikibase.convert import Converter

LEAVES = [leaf for field in schema(CLAIMS) for leaf in leaves(field.name, field.type)]


@pytest.fixture(scope="module")
def claims():
    lines = pa.array(map(json.dumps, random_entities(random.Random(0), 150)))
    (converted,) = Converter([Dataset("main", "claims")], ()).convert(lines)
    return converted.rows[Dataset("main", "claims")]


def tally_of_published(rows):
    return tally(from_published(CLAIMS, pa.RecordBatch.from_pylist(rows, schema(CLAIMS))))


def test_order_batches_and_form_make_no_difference(claims):
    rows = to_published(CLAIMS, claims).to_pylist()
    random.Random(0).shuffle(rows)
    assert tally_of_published(rows[:7]) + tally_of_published(rows[7:]) == tally(claims[:3]) + tally(claims[3:])


def places(record, path):
    """Yields the records that hold a leaf."""
    if len(path) == 1:
        yield record
    elif record[path[0]] is not None:
        for child in record[path[0]] if path[1] == "list" else [record[path[0]]]:
            yield from places(child, path[3:] if path[1] == "list" else path[1:])


@pytest.mark.parametrize("leaf", LEAVES)
def test_a_change_in_any_leaf_shows(claims, leaf):
    rows, path = copy.deepcopy(to_published(CLAIMS, claims).to_pylist()), leaf.split(".")
    holders = [record for row in rows for record in places(row, path)]
    record = next((one for one in holders if one[path[-1]] is not None), holders[0])
    match value := record[path[-1]]:
        case None:
            record[path[-1]] = "x" if path[-1] == "hash" else 1.0
        case bool():
            record[path[-1]] = not value
        case str():
            record[path[-1]] = value + "1"
        case _:
            record[path[-1]] = value * 3 + 1
    try:
        found = tally_of_published(rows)
    except DamageError:
        found = None
    assert found != tally(claims)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["ab", "c"], ["a", "bc"]),
        (["Q10002", ""], ["Q20001", ""]),
        (["+1952-03-11T00:00:00Z", ""], ["+1932-05-11T00:00:00Z", ""]),
        ([0, 1], [None, 1]),
        (["ab", ""], ["ba", ""]),
        (["a", ""], ["a", None]),
        (["a\0", ""], ["a", ""]),
        (["a", "b"], ["b", "a"]),
        ([["a", "b"], []], [["b", "a"], []]),
        ([["a", "b"], []], [["a"], ["b"]]),
    ],
)
def test_text_that_moves_shows(one, other):
    assert tally(pa.record_batch({"id": [1, 2], "text": one})) != tally(pa.record_batch({"id": [1, 2], "text": other}))


def test_ids_and_dates_do_not_share_hashes():
    """HASHED_VALUES=10000000 tries ten million."""
    count = int(os.environ.get("HASHED_VALUES", 400_000)) // 2
    ids = pc.binary_join_element_wise("Q", pa.array(np.arange(1, count + 1)).cast(pa.string()), "")
    dates = pa.array([f"+{day}T00:00:00Z" for day in np.datetime64("0001-01-01") + np.arange(count)])
    hashes = row_hashes(pa.record_batch({"value": pa.concat_arrays([ids, dates])}))
    assert len(np.unique(hashes)) == 2 * count


def test_numbers_that_change_together_show():
    one, other = ({"id": [1], "latitude": [sign * 1.5], "longitude": [sign * 2.5]} for sign in (1, -1))
    assert tally(pa.record_batch(one)) != tally(pa.record_batch(other))
