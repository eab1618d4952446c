"""Dates as people write them: 2024-03-01, 1/3/24, 1 March 2024, 2024年3月1日, with any time."""

import datetime as dt
import re

from melonnet.tables.spelling import narrow

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<east>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark)" + _YEAR,
        # 1.2.10 is more likely a version than a date
        r"(?=\d\d\.\d\d|.*\.\ ?\d{4})(?P<first>\d\d?)\.\ ?(?P<next>\d\d?)\.\ ?" + _YEAR,
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
        rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    )
]
_LONGEST = 64


def to_date(text: str, dayfirst: bool) -> dt.datetime | None:
    """The moment that stripped text spells, in UTC if it gives an offset, or None."""
    parts = _split(text)
    if parts is None:
        return None
    if "first" in parts:
        day, month = parts["first"], parts["next"]
        parts["day"], parts["month"] = (day, month) if dayfirst else (month, day)
    try:
        return _moment(parts)
    except (ValueError, OverflowError):  # 31 February, 25:00, a word that is no month
        return None


def is_date(text: str) -> bool:
    return any(to_date(text, dayfirst) for dayfirst in (True, False))


def _split(text: str) -> dict[str, str] | None:
    if len(text) <= _LONGEST:
        text = narrow(text).lower()
        for spelling in _SPELLINGS:
            if found := spelling.fullmatch(text):
                return {name: part for name, part in found.groupdict().items() if part}
    return None


def _moment(parts: dict[str, str]) -> dt.datetime:
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    if "half" in parts:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    local = dt.datetime(year, month, int(parts.get("day", 1)), hour, int(parts.get("minute", 0)))
    local += dt.timedelta(seconds=float(parts.get("second", "0").replace(",", ".")))
    offset = dt.timedelta(hours=int(parts.get("hours", 0)), minutes=int(parts.get("minutes", 0)))
    return local + offset if parts.get("east") == "-" else local - offset
