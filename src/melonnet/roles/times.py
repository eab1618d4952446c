"""The column that says when each row was observed."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import parse, read_column
from melonnet.cells.readings import Reading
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
_PERIOD = r"^((?:19|20)\d\d)[ _/-]?(?:[QqWwMmHh]|年第?)(\d\d?)(?:季度|周)?$"  # 2024Q1, 2024-W05
_FEWEST_TIMES, _MOST_UNDATED = 5, 0.5


class Clock(NamedTuple):
    """How to tell when each row was observed."""

    column: str
    reading: Reading
    parts: tuple[str, ...] = ()  # after a year: its month, quarter or week, then its day

    def times(self, table: Table) -> Array:
        """Numbers in the order of the rows' times; NaN where there is none."""
        cells = parse(table.frame[self.column], self.reading, self.column)
        if self.reading.kind == "text":
            periods: Array = cells.str.extract(_PERIOD).astype(float).to_numpy() @ [100, 1]
            return periods
        times = as_floats(cells)
        for part in self.parts:
            times = 100 * times + as_floats(parse(table.frame[part], Reading("number"), part))
        return times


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
        if part is None or _reading(table, part, dropped).kind != "number":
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
