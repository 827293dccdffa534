"""Maps a function over items in threads, keeping their order and holding only a few results at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)  # for local files


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, but the threads start at once, and stay at most two items each ahead of the caller."""
    pool = ThreadPoolExecutor(threads)
    futures = (pool.submit(function, item) for item in items)
    pending = deque(islice(futures, 2 * threads))

    def results() -> Iterator[R]:
        try:
            while pending:
                pending.extend(islice(futures, 1))
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    return results()


def map_in_shares(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """Like `map_ahead`, but a thread takes several items at a time, which is faster for many tiny files."""
    if len(items) < 2:
        return map(function, items)
    step = len(items) // (16 * threads) + 1
    shares = (items[start : start + step] for start in range(0, len(items), step))
    return chain.from_iterable(map_ahead(lambda share: list(map(function, share)), shares, threads))
