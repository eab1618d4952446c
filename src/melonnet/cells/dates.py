"""Dates as people write them: 2024-03-01, 1/3/24, 1 March 2024, 2024年3月1日, with any time."""

import datetime as dt
import re
from functools import lru_cache

from melonnet.text import narrow

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, None)
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = re.compile(
    r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<east>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
_BEFORE_TIME = re.compile(r"(?:t|,? +|(?<=[日号]))(?=\d\d?:)")
_CHINESE_WEEKDAY = re.compile(
    r",? ?\(?(?:星期|周)[一二三四五六日天]\)?"
    r"|(?:, ?| ?\(|(?<=[-/]\d\d) |(?<=[-/]\d) )[一二三四五六日天月火水木金土]\)?"
)
_ENGLISH_WEEKDAY = re.compile(r"(?<=\d),? \(?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\)?$")
_CHINESE_CLOCK = re.compile(r"(\d\d?)[时点](?:(\d\d?)分?(?:(\d\d?)秒)?)?$")
_CHINESE_HALF = re.compile(r" ?([上下])午 ?(\d.*)")
# Three short numbers, of which the first may be the year. 10-2-1 is more likely a code.
_SHORT = re.compile(
    _WEEKDAY + r"(?=\d\d/|.*\d\d[-.]\d\d$|\d\d-\d-\d\d)"
    r"(?P<year>\d\d)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark)" + _YEAR,
        # 1.2.10 is more likely a version than a date
        r"(?=\d\d\.\d\d|.*\.\ ?\d{4})(?P<first>\d\d?)\.\ ?(?P<next>\d\d?)\.\ ?" + _YEAR,
        _YEAR + r" ?年 ?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
        rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
]
_LONGEST = 64
_SERIAL = re.compile(r"[1-6]\d{4}(?:[.,]\d+)?")  # a spreadsheet's count of days, 1927 to 2091
_SERIAL_ZERO = dt.datetime(1899, 12, 30)


def to_date(text: str, dayfirst: bool, yearfirst: bool = False) -> dt.datetime | None:
    """Return the moment that stripped text spells, in UTC if it gives an offset, or None."""
    if len(text) > _LONGEST:
        return None
    date, *time = _split(text)
    midnight = _midnight(date, dayfirst, yearfirst)
    if midnight is None or not time:
        return midnight
    elapsed = _since_midnight(time[0])
    try:
        return None if elapsed is None else midnight + elapsed
    except OverflowError:  # the offset leads out of the years 1 to 9999
        return None


def utc_offset(text: str) -> dt.timedelta | None:
    """Return the offset from UTC that ends a date and time, as +08:00 does, or None."""
    _, *time = _split(text.strip())
    found = _TIME.fullmatch(time[0]) if time else None
    return _offset(found) if found and found["east"] else None


def from_serial(text: str) -> dt.datetime | None:
    """Return the moment that a spreadsheet shows as 44927 when it has lost the cell's format."""
    if not _SERIAL.fullmatch(text):
        return None
    return _SERIAL_ZERO + dt.timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))


def has_short_year(text: str) -> bool:
    return not re.search(r"\d{4}", _split(text)[0])


def is_date(text: str) -> bool:
    return bool(to_date(text, True) or to_date(text, False) or to_date(text, False, True))


def may_open_with_year(text: str) -> bool:
    """Return whether the text is like 24/01/15, in which nothing marks the year."""
    return len(text) <= _LONGEST and bool(_SHORT.fullmatch(_split(text)[0]))


def _split(text: str) -> list[str]:
    """Return the date, and the time if there is one."""
    text = narrow(text).lower()
    if not text.isascii():
        text = _CHINESE_WEEKDAY.sub("", text)
        text = _CHINESE_CLOCK.sub(lambda t: "{}:{:0>2}:{:0>2}".format(*t.groups("0")), text)
        text = _CHINESE_HALF.sub(lambda t: f" {t[2]} {'am' if t[1] == '上' else 'pm'}", text)
    if text[-1:].isalpha() or text.endswith(")"):
        text = _ENGLISH_WEEKDAY.sub("", text)
    return _BEFORE_TIME.split(text, maxsplit=1)


@lru_cache(maxsize=4096)
def _midnight(text: str, dayfirst: bool, yearfirst: bool) -> dt.datetime | None:
    spellings = [_SHORT, *_SPELLINGS] if yearfirst else _SPELLINGS
    found = next(filter(None, (spelling.fullmatch(text) for spelling in spellings)), None)
    if found is None:
        return None
    parts = found.groupdict("1")
    if "first" in parts:
        day, month = parts["first"], parts["next"]
        parts["day"], parts["month"] = (day, month) if dayfirst else (month, day)
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    try:
        month_number = MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
        return dt.datetime(year, month_number, int(parts.get("day", 1)))
    except ValueError:  # 31 February, or a word that is no month
        return None


@lru_cache(maxsize=4096)
def _since_midnight(text: str) -> dt.timedelta | None:
    found = _TIME.fullmatch(text)
    if found is None:
        return None
    parts = found.groupdict("0")
    hour = int(parts["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    seconds = float(parts["second"].replace(",", "."))
    local = dt.timedelta(hours=hour, minutes=int(parts["minute"]), seconds=seconds)
    return local - _offset(found)


def _offset(time: re.Match[str]) -> dt.timedelta:
    offset = dt.timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
    return -offset if time["east"] == "-" else offset
