"""The column that says when each row was observed."""

import datetime as dt
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.dates import utc_offset
from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import parse, read_column
from melonnet.cells.periods import Period, to_period
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import as_text
from melonnet.encoding.statistics import as_floats
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.roles.headings import name_key
from melonnet.tables.read import Table
from melonnet.text import quoted

_TIME_NAME = re.compile(
    r"date|time|date[ _]?time|time[ _]?stamp|ts|ds|t|step|period|hour|day|week|month|quarter|year"
    r"|日期|时间|时刻|日期时间|月份|年月|季度|年份|年度|年|天|天数"
)
# These dates describe someone or something, whenever it was observed.
_OTHER_DATE = re.compile(
    r"birth|\bborn|\bb[ _]?day|(\b|_)(d\.?o\.?b|due)(\b|_)|hire|join|since|expir|deadline"
    r"|until|matur|built|founded|manufactur|生日|出生|入职|到期|截止|有效期|建成|成立|出厂"
)
_YEAR = re.compile(r"year|yr|年|年份|年度")
_PARTS = [re.compile(r"month|mo|mnth|quarter|week|月|月份|季度|周"), re.compile(r"day|日")]
_PART_NAMES = {
    4: re.compile(r"quarter|qtr|季"), 12: re.compile(r"month|月"), 52: re.compile(r"week|wk|周")
}  # fmt: skip
_HOUR = re.compile(r"hour|hr|h|time|时|小时|时刻|时间")
_TIME_OF_DAY = r"^(\d\d?)(?:[:.](\d\d))?(?:[:.](\d\d))?$"
_FEWEST_TIMES, _MOST_UNDATED = 5, 0.5


class Clock(NamedTuple):
    """How to tell when each row was observed."""

    column: str
    reading: Reading
    parts: tuple[str, ...] = ()  # after a year: its month, quarter or week, then its day

    def times(self, table: Table) -> Array:
        """Numbers in the order of the rows' times; NaN where there is none."""
        cells = table.frame[self.column]
        if table.readings[self.column] != self.reading or hasattr(cells.dtype, "tz"):
            cells = parse(cells, self.reading, self.column)
        times = _period_codes(cells) if self.reading.kind == "text" else as_floats(cells)
        for part in self.parts:
            times = 100 * times + _period_codes(table.frame[part]) % 100
        return times

    def parts_a_year(self, table: Table) -> int | None:
        """Return how many of its periods make a year, if the cells or else the heading say."""
        name = self.parts[0] if self.parts else self.column
        written = to_period(as_text(table.frame[name].iloc[0]))
        said = (count for count, words in _PART_NAMES.items() if words.search(name_key(name)))
        return (written and written.per_year) or next(said, None)


class Zone(NamedTuple):
    """The time zone of a column's times."""

    tz: dt.tzinfo
    offset: pd.Timedelta | None  # that all are taken to have; None if they follow the wall clock

    def localize(self, times: Array) -> pd.DatetimeIndex:
        naive = pd.DatetimeIndex(times)
        if self.offset is None:
            return naive.tz_localize(self.tz, ambiguous=False, nonexistent="shift_forward")
        return (naive - self.offset).tz_localize("UTC").tz_convert(self.tz)


def local_times(table: Table, name: str) -> tuple[Array, Zone | None]:
    """Return a column of dates by the user's own clock, and any zone that they were given in.

    Times under a day apart all take the latest offset, so that summer time leaves their step even.
    """
    times = table.frame[name]
    tz = getattr(times.dtype, "tz", None)
    if tz is not None:
        utc = times.dt.tz_convert(None)
        offsets = times.dt.tz_localize(None) - utc
    elif _has_offset((written := table.cells[name]).iloc[0]):
        known = {cell: utc_offset(as_text(cell)) or dt.timedelta() for cell in written.unique()}
        utc, offsets = times, pd.to_timedelta(written.map(known))
        tz = dt.timezone(offsets.iloc[utc.argmax()])
    else:
        return times.to_numpy(), None
    if utc.drop_duplicates().sort_values().diff().median() < pd.Timedelta(hours=23):
        latest = offsets.iloc[utc.argmax()]
        return (utc + latest).to_numpy(), Zone(tz, latest)
    return (utc + offsets).to_numpy(), Zone(tz, None)


def _has_offset(cell: object) -> bool:
    return isinstance(cell, str) and utc_offset(cell) is not None


def time_of_day(table: Table, name: str) -> Array | None:
    """Return each row's time since midnight, if the column holds hours or times such as 14:30."""
    written = table.cells[name].map(as_text).str.strip()
    parts = written.str.extract(_TIME_OF_DAY).astype(float)
    is_named = _HOUR.fullmatch(name_key(name)) or written.str.contains(":").all()
    if not (is_named and (parts[0] <= 24).all()):
        return None
    return np.asarray((parts.fillna(0).to_numpy() @ [3600, 60, 1]).astype("m8[s]"))


def _period_codes(cells: pd.Series) -> Array:
    """Return each period as its year, or as 100 × its year + its part; NaN for other text."""

    def code(period: Period | None) -> float:
        if period is None:
            return np.nan
        return 100 * (period.year or 0) + period.part if period.part else period.year or np.nan

    numbers, texts = pd.factorize(cells)
    codes = np.array([*(code(to_period(as_text(text))) for text in texts), np.nan])
    if len(texts) > 12 and (np.diff(codes[:-1]) == 100).mean() > 0.9 and np.ptp(codes[:-1] % 100):
        codes[:] = np.nan  # Jan-24, Jan-25 and so on are days with no year
    return np.asarray(codes[numbers])


def clock_of(table: Table, name: str, dropped: Collection[str]) -> Clock:
    """For a column that the user says is the time."""
    reading = _reading(table, name, dropped)
    clock = Clock(name, reading, tuple(_parts(table, name, dropped)))
    times = clock.times(table)
    if len(np.unique(times[~np.isnan(times)])) < 2:
        refusal = tr(
            "{name} can't put the rows in order of time: that needs dates or numbers that differ.",
            name=quoted(name),
        )
        raise MelonError(refusal)
    return clock


def find_clock(table: Table, names: Sequence[str], dropped: Collection[str]) -> Clock | None:
    """The choice goes by the columns' names and order, so that the rows' order can't sway it."""
    for name in sorted(names, key=lambda name: not _TIME_NAME.fullmatch(name_key(name))):
        key = name_key(name)
        could_be = table.readings[name].kind == "date" or name in dropped
        if _OTHER_DATE.search(key) or not (
            could_be or _TIME_NAME.fullmatch(key) or _YEAR.fullmatch(key)
        ):
            continue
        with suppress(MelonError):
            clock = clock_of(table, name, dropped)
            times = pd.Series(clock.times(table))
            is_telling = times.nunique() >= _FEWEST_TIMES and times.isna().mean() <= _MOST_UNDATED
            is_telling &= clock.reading.kind != "text" or times.min() > 1000  # has a year
            if is_telling and (clock.reading.kind != "number" or _are_moments(table, clock, times)):
                return clock
    return None


def _reading(table: Table, name: str, dropped: Collection[str]) -> Reading:
    """A dropped column was left as text, but dropping the date doesn't stop time passing."""
    return (
        read_column(table.frame[name], ColumnLocation(name)).reading
        if name in dropped
        else table.readings[name]
    )


def _parts(table: Table, name: str, dropped: Collection[str]) -> Iterator[str]:
    for pattern in _PARTS if _YEAR.fullmatch(name_key(name)) else ():
        part = next((each for each in table.frame if pattern.fullmatch(name_key(each))), None)
        if part is None:
            return
        is_number = _reading(table, part, dropped).kind == "number"
        if not (is_number or (_period_codes(table.frame[part].dropna()) < 100).all()):
            return
        yield part


def _are_moments(table: Table, clock: Clock, times: pd.Series) -> bool:
    """Whether numbers are a calendar's, and not durations or the years in which cars were made."""
    first = times.dropna() / 100 ** len(clock.parts)
    if first.between(1e9, 2.2e9).all() or first.between(1e12, 2.2e12).all():  # Unix time
        return True
    is_years = first.between(1800, 2101).all() and name_key(clock.column) not in ("t", "step")
    if not is_years or clock.parts:
        return bool(is_years)
    # One row a year, in the table or for each of its countries, say.
    labels = [name for name, reading in table.readings.items() if reading.kind == "text"]
    series = [
        table.frame[name].to_numpy()
        for name in labels
        if table.frame[name].nunique() <= len(times) / _FEWEST_TIMES
    ]
    return any(
        not pd.DataFrame({"time": times, "of": each}).duplicated().any() for each in [0, *series]
    )


def runs_like_a_log(X: pd.DataFrame, answers: Array) -> bool:
    """Whether rows with no date resemble their neighbours, and not for having been sorted."""
    steps = np.diff(answers)
    if len(answers) < 50 or (steps >= 0).all() or (steps <= 0).all():
        return False
    if np.count_nonzero(steps) < 10 or np.mean(steps**2.0) > answers.var():  # correlation under ½
        return False
    return not any(
        (cells.is_monotonic_increasing or cells.is_monotonic_decreasing) and cells.nunique() > 1
        for name, cells in X.items()
        if not _TIME_NAME.fullmatch(name_key(name))
    )
