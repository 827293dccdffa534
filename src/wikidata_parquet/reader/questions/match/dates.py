"""Reads a year or a date as people write it in a cell."""

import re
from typing import NamedTuple

_ISO = re.compile(r"([+-]?\d{1,4})(?:\.0+|[-/](\d\d?)(?:[-/](\d\d?)(?:[T ].*)?)?)?", re.ASCII)
_NUMBERS = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4})(?: .*)?", re.ASCII)
_YEAR_BEFORE_CHRIST = re.compile(r"(?i)\b(\d{1,4}) ?B\.? ?C\.?(?:E\.?)?$", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class TypedDate(NamedTuple):
    year: int  # 1 BCE is the year 0
    month: int | None = None
    day: int | None = None


def read_date(text: str) -> TypedDate | None:
    """Where day and month could be either way round, as in 01/02/1952, only the year is taken."""
    text = text.strip()
    if (found := _ISO.fullmatch(text)) and (len(found[1]) > 2 or not found[2]):
        return _checked(*(int(number or 0) for number in found.groups()))
    if found := _NUMBERS.fullmatch(text):
        one, other, year = map(int, found.groups())
        return _checked(year, min(one, other), max(one, other)) if max(one, other) > 12 else TypedDate(year)
    if found := _YEAR_BEFORE_CHRIST.search(text):
        return TypedDate(1 - int(found[1]))
    numbers = re.findall(r"[0-9]+", text)
    years, days = [one for one in numbers if len(one) > 2], [one for one in numbers if len(one) <= 2]
    if len(years) != 1 or len(years[0]) > 4 or re.search(r"0'?s\b", text):
        return None
    months = [_MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]+", text.lower()) if word[:3] in _MONTHS]
    is_day = len(months) == len(days) == 1
    return _checked(int(years[0]), months[0], int(days[0])) if is_day else TypedDate(int(years[0]))


def _checked(year: int, month: int, day: int) -> TypedDate | None:
    if month > 12 or day > 31:
        return None
    return TypedDate(year, month, day) if month and day else TypedDate(year)
