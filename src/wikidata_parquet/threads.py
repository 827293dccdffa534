"""Working ahead in threads, without running away from whoever takes the results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)  # for local files


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_shares(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """For files, most of which are tiny: a thread takes several at a time."""
    if len(items) < 2:
        return map(function, items)
    step = len(items) // (16 * threads) + 1
    shares = (items[start : start + step] for start in range(0, len(items), step))
    return chain.from_iterable(map_ahead(lambda share: list(map(function, share)), shares, threads))
