"""A column's distinct cells as numbers, truth values or dates; NaN or NaT where one isn't."""

import datetime as dt
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.dates import from_serial, has_short_year, may_open_with_year, to_date
from melonnet.cells.distinct import DistinctCells
from melonnet.cells.hints import means_birth
from melonnet.cells.numbers import OTHER_MARK, marks_in, may_be_grouped, proven_mark, to_number
from melonnet.cells.readings import Conventions, Reading
from melonnet.cells.spelling import NUMBER_TYPES, TRUTH, as_text
from melonnet.cells.units import find_unit
from melonnet.errors import MelonError
from melonnet.messages import mark, option
from melonnet.text import prose

Moments = NDArray[np.datetime64]
Converted = tuple[NDArray[Any], Reading, str | None]  # a value for each cell, and any note

MOMENT = np.dtype("datetime64[us]")
_FLAGS = TRUTH | {"1": True, "0": False, "yes": True, "no": False, "1.0": True, "0.0": False}
_PLAIN_NUMBERS = re.compile(r"[-+.,0-9eE]*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_MAX_VOTING_CELLS = 200  # cells that vote on a column's decimal mark
_MIN_DATES = 6  # fewer may be in order, or close together, by chance
_MAX_TYPO_DATES_SHARE = 0.02
_MIN_DAYS_OF_MONTH = 20  # of a month
_FIRST_BIRTH = 30

_WHICH_MARK = mark(
    "The column {name} has {cells}, where {seen} may mark decimals or thousands. "
    "Say which is the decimal mark, by reading the table with {point} or {comma}."
)
_WHICH_ORDER = mark(
    "The column {name} has {cells}, where the day or the month may come first. "
    "Say which, by reading the table with {day} or {month}."
)
_OR_THE_YEAR = mark("If the year does, use {year}.")
_WHICH_YEAR = mark(
    "The column {name} has {cells}, where the year may come first or last. "
    "Say which, by reading the table with {year}, {day} or {month}."
)
_YEAR_FIRST = mark(
    "The column {name} is read with the year first: it has {cells}. "
    "If the year is last, use {day} or {month}."
)
_YEAR_LAST = mark(
    "The column {name} is read with the year last: it has {cells}. "
    "If the year is first, use {year}."
)


def to_numbers(column: DistinctCells, reading: Reading, conventions: Conventions) -> Converted:
    written = "".join(column.texts)
    marks = marks_in(written)
    decimal = (
        (conventions.decimal or _decimal_mark(column, reading, conventions)) if marks else None
    )
    if decimal:
        reading = replace(reading, decimal=decimal, grouped=OTHER_MARK[decimal] in marks)

    numbers = None
    if marks in ("", decimal) and _PLAIN_NUMBERS.fullmatch(written):
        with suppress(ValueError, TypeError, OverflowError):
            plain = (c.replace(",", ".") if isinstance(c, str) else c for c in column.cells)
            numbers = np.fromiter(map(float, plain if "," in marks else column.cells), float)
    if numbers is None:
        numbers = np.array([_number(cell, reading.decimal or ".") for cell in column.cells])
    return numbers, replace(reading, unit=find_unit(column, numbers, reading.unit)), None


def _number(cell: object, decimal: str) -> float:
    if isinstance(cell, str):
        return to_number(cell, decimal)
    try:
        return float(cell) if isinstance(cell, (*NUMBER_TYPES, np.bool_)) else math.nan
    except OverflowError:  # an integer of over 308 digits, refused as its spelling would be
        return math.inf


def _decimal_mark(column: DistinctCells, reading: Reading, conventions: Conventions) -> str | None:
    """Return the decimal mark that the cells prove, else the file's, else the model's."""
    marked = (text for text in column.texts if marks_in(text))
    proofs = filter(None, map(proven_mark, marked))
    if votes := Counter(islice(proofs, _MAX_VOTING_CELLS)):
        return votes.most_common(1)[0][0]

    doubtful = [
        isinstance(cell, str) and bool(marks_in(cell)) and math.isfinite(to_number(cell, "."))
        for cell in column.cells
    ]
    if not any(doubtful):
        return None
    seen = marks_in("".join(column.cells[at] for at in np.flatnonzero(doubtful)))
    if seen in conventions.decimal_given:
        return conventions.decimal_given[seen]
    if reading.grouped or reading.decimal == seen:
        return reading.decimal
    if seen == "." and conventions.presume_point and not may_be_grouped(map(as_text, column.cells)):
        return "."
    ways = {"point": option("decimal", "."), "comma": option("decimal", ",")}
    raise MelonError(column.describe(np.array(doubtful), _WHICH_MARK, seen=repr(seen[0]), **ways))


def to_booleans(column: DistinctCells, reading: Reading, conventions: Conventions) -> Converted:
    flags = [_FLAGS.get(as_text(cell).lower(), math.nan) for cell in column.cells]
    return np.array(flags, dtype=float), reading, None


def to_dates(column: DistinctCells, reading: Reading, conventions: Conventions) -> Converted:
    moments, reading, note = _in_their_order(column, reading, conventions)
    is_birth = conventions.is_new and means_birth(column.location.name)
    if is_birth or reading.first_year != Reading.first_year:
        dates = pd.DatetimeIndex(moments)
        short = np.array([isinstance(c, str) and has_short_year(c) for c in column.cells], bool)
        if is_birth:
            first_year = min(reading.first_year, _first_birth_year(set(dates.year[short] % 100)))
            reading = replace(reading, first_year=first_year)
        late = short & (dates.year >= reading.first_year + 100)
        moments = moments.copy()
        moments[late] = (dates[late] - pd.DateOffset(years=100)).to_numpy(MOMENT)
    return moments, reading, note


def _first_birth_year(years: set[int]) -> int:
    """Return 1930, as spreadsheets do, or an earlier year that an unbroken run leads back to."""
    first = _FIRST_BIRTH
    while first > 0 and years & {first, first + 1} and years & {first - 1, first - 2}:
        first -= 1
    return 1900 + (first or _FIRST_BIRTH)


def _in_their_order(column: DistinctCells, reading: Reading, conventions: Conventions) -> Converted:
    if all(isinstance(cell, str) and _ISO_DATE.fullmatch(cell) for cell in column.cells):
        with suppress(ValueError):
            moments = pd.to_datetime(column.cells, format="ISO8601", utc=True).tz_localize(None)
            return moments.to_numpy(MOMENT), reading, None

    by_day, by_month = (_moments(column, dayfirst) for dayfirst in (True, False))
    note = None
    short = np.array([isinstance(cell, str) and may_open_with_year(cell) for cell in column.cells])
    if short.any():
        yearfirst = conventions.yearfirst
        if yearfirst is None and conventions.dayfirst is not None:
            yearfirst = False
        if yearfirst is None:
            yearfirst, note = _year_comes_first(column, short, [by_day, by_month], reading)
        reading = replace(reading, yearfirst=yearfirst)
        if yearfirst:
            by_day, by_month = (_moments(column, dayfirst, True) for dayfirst in (True, False))

    differ = by_day.view(np.int64) != by_month.view(np.int64)
    if not differ.any():
        return by_day, reading, note

    dayfirst = conventions.dayfirst
    if dayfirst is None:
        lead = _mismatches(by_month) - _mismatches(by_day)
        dayfirst = lead > 0 if lead else reading.dayfirst
    if dayfirst is None and _has_even_step(by_day) != _has_even_step(by_month):
        dayfirst = _has_even_step(by_day)
    if dayfirst is None:
        sentences = [_WHICH_ORDER, _OR_THE_YEAR] if short.any() else [_WHICH_ORDER]
        raise MelonError(prose(_on_order(column, differ, each) for each in sentences))
    return by_day if dayfirst else by_month, replace(reading, dayfirst=dayfirst), note


def _on_order(column: DistinctCells, chosen: NDArray[np.bool_], sentence: str) -> str:
    day, month = option("dayfirst", True), option("dayfirst", False)
    return column.describe(chosen, sentence, day=day, month=month, year=option("yearfirst", True))


def _year_comes_first(
    column: DistinctCells, short: NDArray[np.bool_], year_last: list[Moments], stored: Reading
) -> tuple[bool, str | None]:
    """Return whether 24/01/15 is in 2024, and a note if that is a guess worth checking.

    Most such cells are dates either way. But read the wrong way, a column's days become years, so
    that its dates lose their order and scatter over decades.
    """
    by_year = _moments(column, True, yearfirst=True)[short]
    fewest = min(_mismatches(moments[short]) for moments in year_last)
    lead = fewest - _mismatches(by_year)
    first = _days(by_year)
    rivals = [
        _days(moments[short]) for moments in year_last if _mismatches(moments[short]) == fewest
    ]
    # The slip 31/02/24 is a date only with the year first, so a few such cells prove nothing.
    if abs(lead) > max(1, _MAX_TYPO_DATES_SHARE * len(by_year)):
        return lead > 0, None
    if stored.yearfirst is not None or stored.dayfirst is not None:
        return bool(stored.yearfirst), None
    if not len(first) or not len(rivals[0]):
        return lead > 0, None

    span, rival_span = _span(first), min(map(_span, rivals))
    are_enough = len(first) >= _MIN_DATES
    favours_last = rival_span < span or any(map(_in_order, rivals))
    if 4 * rival_span < span or (are_enough and favours_last and not _in_order(first)):
        return False, None
    favours_first = are_enough and 2 * span < rival_span
    has_most_days = len(set(pd.DatetimeIndex(first).day)) >= _MIN_DAYS_OF_MONTH
    is_ordered = _in_order(first) and not any(map(_in_order, rivals))
    example = short & (np.cumsum(short) == 1)
    if lead > 0 or (favours_first and (has_most_days or is_ordered)):
        return True, _on_order(column, example, _YEAR_FIRST)
    if favours_first and not lead:
        raise MelonError(_on_order(column, short, _WHICH_YEAR))
    return False, None if lead else _on_order(column, example, _YEAR_LAST)


def _span(moments: Moments) -> int:
    return int(np.ptp(moments.view(np.int64)))


def _mismatches(moments: Moments) -> int:
    return int(np.isnat(moments).sum())


def _days(moments: Moments) -> Moments:
    """Return the distinct days in order of appearance, without their times."""
    days: Moments = pd.unique(moments[~np.isnat(moments)].astype("datetime64[D]").astype(MOMENT))
    return days


def _has_even_step(moments: Moments) -> bool:
    """Return whether several dates lie mostly the same number of days, or of months, apart."""
    days = np.sort(_days(moments)).astype("datetime64[D]")
    if len(days) < _MIN_DATES:
        return False
    for ticks in (days, days.astype("datetime64[M]")):
        steps = np.diff(ticks.astype(np.int64))
        if (
            steps.min() > 0
            and np.mean(steps == steps.min()) > 0.6
            and steps.max() <= 3 * steps.min()
        ):
            return True
    return False


def _in_order(moments: Moments) -> bool:
    rises = moments[1:] > moments[:-1]
    return bool(rises.all() or not rises.any())


def _moments(column: DistinctCells, dayfirst: bool, yearfirst: bool = False) -> Moments:
    moments = [_moment(cell, dayfirst, yearfirst) for cell in column.cells]
    return np.asarray(pd.array(moments, dtype=MOMENT))  # several times faster than NumPy


def _moment(cell: object, dayfirst: bool, yearfirst: bool) -> object:
    if isinstance(cell, (str, *NUMBER_TYPES)):  # a workbook holds 20240301 as a number
        return to_date(as_text(cell), dayfirst, yearfirst) or from_serial(as_text(cell))
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        return cell.astimezone(dt.UTC).replace(tzinfo=None)
    return cell if isinstance(cell, dt.date | np.datetime64) else None
