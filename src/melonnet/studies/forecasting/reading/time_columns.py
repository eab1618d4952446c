"""The columns that hold a table's times, as an `Axis`. `roles.times` does the parsing."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.names import distinct_names
from melonnet.cells.periods import spell_period
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.roles.times import Clock, clock_of, find_clock, local_times, time_of_day
from melonnet.studies.forecasting.reading import axes
from melonnet.studies.forecasting.reading.axes import Axis
from melonnet.tables.read import Table
from melonnet.text import quoted


def choose_axis(
    table: Table, time: str | None, names: list[str], groups: Array
) -> tuple[Axis, list[str]]:
    """Return the axis, and the columns that it is read from.

    That is the time that was named, or one that is found, or a column whose steps are even.
    With none, the rows of each group are counted.
    """
    dates = [name for name in names if table.readings[name].kind == "date"]
    if time or (dates and len(names) == 1):
        return _axis_of(table, clock_of(table, time or dates[0], ()), names, groups)
    if (clock := find_clock(table, names, ())) or dates:
        return _axis_of(table, clock or clock_of(table, dates[0], ()), names, groups)
    for name in _possible_times(table, names):
        with suppress(MelonError):
            axis, used = _axis_of(table, clock_of(table, name, ()), names, groups)
            gaps = pd.Series(axis.ticks).groupby(groups).diff().dropna().round(9)
            is_even = (gaps == gaps.median()).mean() > 0.6 or axis.seconds not in (None, axes.YEAR)
            if (gaps.min() > 0 or gaps.max() < 0) and is_even:
                return axis, used
    counts = pd.Series(groups).groupby(groups).cumcount().to_numpy() + 1.0
    name = distinct_names([*table.frame, "step"])[-1]
    return Axis(counts, lambda ticks: pd.DataFrame({name: ticks.round().astype(int)})), []


def _possible_times(table: Table, names: list[str]) -> Iterator[str]:
    """Yield the first column, and any that may hold periods, as text or as codes like 202401."""
    for name in names:
        kind, cells = table.readings[name].kind, table.frame[name]
        is_first = name == table.frame.columns[0]
        if is_first or kind == "text" or (kind == "number" and cells.min() > 180_000):
            yield name


def _axis_of(
    table: Table, clock: Clock, others: list[str], groups: Array
) -> tuple[Axis, list[str]]:
    times, names = clock.times(table), [clock.column, *clock.parts]
    if np.isnan(times).any():
        raise blank_row(table, clock.column, np.isnan(times))
    write_parts = partial(_write_parts, table, names, times)
    if len(names) == 2 or (len(names) == 1 and clock.reading.kind == "text"):
        if times.min() >= 1000 and times.max() < 10_000:  # years, such as 2024年
            return Axis(times, lambda y: write_parts(y.round().astype(int)), axes.YEAR), names
        return axes.period_axis(times, clock.parts_a_year(table), write_parts), names
    if len(names) == 1 and clock.reading.kind != "date":
        return axes.number_axis(clock.column, times, clock.parts_a_year(table)), names

    name, zone = clock.column if len(names) == 1 else "date", None
    if len(names) == 1:
        dates, zone = local_times(table, name)
    elif (found := axes.dates_of_codes(times)) is not None:
        dates = found
    else:
        is_wrong = [axes.dates_of_codes(time) is None for time in times[:, None]]
        raise blank_row(table, names[-1], np.array(is_wrong))

    def write(dates: Array) -> pd.DataFrame:
        if zone is None:
            return pd.DataFrame({name: dates})
        return pd.DataFrame({name: zone.localize(dates)})

    def write_days(dates: Array) -> pd.DataFrame:
        codes = axes.codes_of_dates(dates)
        return write_parts(codes // 10_000, codes // 100 % 100, codes % 100)

    are_days = set(others) - set(names) and (dates == dates.astype("M8[D]")).all()
    if are_days and pd.DataFrame({0: dates, 1: groups}).duplicated().any():
        for other in others:
            if (hours := time_of_day(table, other)) is not None:
                return axes.date_axis(dates + hours, write), [*names, other]
    return axes.date_axis(dates, write if len(names) == 1 else write_days), names


def _write_parts(table: Table, names: list[str], times: Array, *numbers: Array) -> pd.DataFrame:
    """Write years and their parts in the form of the table's own, in one column or several."""
    example = table.frame[names].iloc[np.argmin(times % 100)]  # which shows any leading zero
    columns: dict[str, object] = {}
    for at, name in enumerate(names):
        if table.readings[name].kind == "text":
            pairs = zip(numbers[0].tolist(), numbers[at or -1].tolist(), strict=True)
            columns[name] = [spell_period(example[name], *pair) for pair in pairs]
        else:
            columns[name] = numbers[at]
    return pd.DataFrame(columns)


def blank_row(table: Table, name: str, is_blank: Array) -> MelonError:
    refusal = mark("Row {row:,} has no usable {name}. Fill it in, or delete the row.")
    return MelonError(tr(refusal, row=table.rows[is_blank.argmax()], name=quoted(name)))
