"""Periods as people write them: 2024Q1, 2024-W05, Jan-24, 01/2024, 2024年, 1月 or March."""

import re
from typing import NamedTuple

from melonnet.cells.dates import MONTH_NAMES, MONTH_NUMBERS

_YEAR, _SHORT_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)年?", r"(?P<year>\d\d)"
_PART = r"第?(?P<letter>[qwmh])?(?P<part>\d\d?)(?P<unit>季度|周|月份?|日)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_SPELLINGS = [
    re.compile(spelling, re.IGNORECASE)
    for spelling in (
        _YEAR,
        _PART,
        _MONTH,
        rf"{_YEAR}[ _/-]?(?=[qwmh第]|.*[度周月]){_PART}",
        rf"{_PART}[ _/-]{_YEAR}",
        *(rf"{_MONTH}[ /-]{year}" for year in (_YEAR, _SHORT_YEAR)),
        *(rf"{year}[ /-]{_MONTH}" for year in (_YEAR, _SHORT_YEAR)),
    )
]
_PER_YEAR = {"h": 2, "q": 4, "季度": 4, "m": 12, "月": 12, "月份": 12, "w": 52, "周": 52}


class Period(NamedTuple):
    """A year, a part of a year, or both. What the text doesn't give is None."""

    year: int | None
    part: int | None  # from 1
    per_year: int | None


def to_period(text: str) -> Period | None:
    found = _match(text)
    if found is None:
        return None
    written = {name: value.lower() for name, value in found.groupdict().items() if value}
    year = int(written["year"]) if "year" in written else None
    if year is not None and year < 100:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    if "month" in written:
        return Period(year, MONTH_NUMBERS[written["month"]], 12)
    part = int(written["part"]) if "part" in written else None
    return Period(year, part, _PER_YEAR.get(written.get("letter", written.get("unit", ""))))


def spell_period(example: str, year: int, part: int) -> str:
    """Write a period in the form of `example`, which `to_period` can read."""
    found = _match(example)
    assert found is not None
    written, text = found.groupdict(), found.string
    month = MONTH_NAMES[(part - 1) % 12][: 3 if len(written.get("month", "")) <= 3 else None]
    new = {
        "year": str(year)[-len(written.get("year", "")) :],
        "part": f"{part:0{2 if written.get('part', '').startswith('0') else 1}}",
        "month": month.upper() if written.get("month", "").isupper() else month.title(),
    }
    for name in sorted(new.keys() & written.keys(), key=found.start, reverse=True):
        text = text[: found.start(name)] + new[name] + text[found.end(name) :]
    return text


def _match(text: str) -> re.Match[str] | None:
    for spelling in _SPELLINGS:
        found = spelling.fullmatch(text.strip())
        if found and found.groupdict().get("month", "jan").lower() in MONTH_NUMBERS:
            return found
    return None
