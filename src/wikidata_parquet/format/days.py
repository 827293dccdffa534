"""Days, written as Wikimedia's folders are named: 20260928. They sort as text."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, takewhile


def add_days(day: str, days: int) -> str:
    """A date in a file's name need not exist, so this counts from the first of its month."""
    return f"{date.fromisoformat(day[:6] + '01') + timedelta(int(day[6:]) - 1 + days):%Y%m%d}"


def days_between(first: str, end: str) -> Iterator[str]:
    """Yields the days from `first` up to, but without, `end`."""
    return takewhile(lambda day: day < end, (add_days(first, number) for number in count()))
