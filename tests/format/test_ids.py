import random

import numpy as np
import pyarrow as pa

from wikidata_parquet.format.ids import entity_id, entity_ids, is_entity_id, ordinals, owners


def test_ordinals_sort_as_ids_do_and_give_them_back():
    rng = random.Random(0)
    ids = ["Q1", "Q10", "Q100", "Q2", "P9", "Q" + "9" * 15]
    ids += [f"{rng.choice('PQ')}{rng.randrange(1, 10 ** rng.randint(1, 15))}" for _ in range(1000)]
    for _ in range(300):
        lexeme = f"L{rng.randrange(1, 10 ** rng.randint(1, 9))}"
        ids += [lexeme, *(f"{lexeme}-{letter}{rng.randrange(1, 10 ** rng.randint(1, 5))}" for letter in "FFSS")]
    ids += ["L999999999-S99999", "K999999999999999", "M1"]
    rng.shuffle(ids)
    assert entity_ids(owners(ordinals(pa.array(ids)))).to_pylist() == [id_.partition("-")[0] for id_ in ids]
    found = np.sort(ordinals(pa.array(["sliced off", *ids])[1:]))
    assert list(map(entity_id, found.tolist())) == entity_ids(found).to_pylist() == sorted(ids)


def test_only_what_has_an_ordinal_is_an_entity_id():
    ids = ["Q1", "P31", "Q0", "Q01", "q1", "Q", "L1-S1", "1", "Q1\n", "Q" + "1" * 16, "L" + "1" * 10, None]
    assert is_entity_id(pa.array(ids)).to_pylist() == [True, True] + [False] * 10
