import threading

from wikidata_parquet.threads import map_ahead


def test_work_starts_before_a_result_is_asked_for():
    started = threading.Event()
    results = map_ahead(lambda _: started.set(), [1], 1)
    assert started.wait(60)
    assert list(results) == [None]


def test_work_stays_a_few_items_ahead_and_keeps_their_order():
    items = iter(range(100))
    results = map_ahead(str, items, 2)
    assert next(results) == "0"
    assert next(items) == 5
    assert list(results) == [str(number) for number in range(1, 100) if number != 5]
