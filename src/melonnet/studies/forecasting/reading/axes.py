"""Times as numbers whose steps are even, with a way to write later ones as the table would."""

import datetime as dt
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array

HOUR, DAY, WEEK, YEAR = 3600, 86_400, 7 * 86_400, 365.2425 * 86_400
_ONE_DAY, _ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_MONDAY = np.datetime64("1970-01-05", "us")  # from which seconds are counted
_THURSDAY_TO_MONDAY = 4

WritePeriods = Callable[[Array, Array], pd.DataFrame]  # from years and their parts
WriteDates = Callable[[Array], pd.DataFrame]  # from datetime64


class Axis(NamedTuple):
    ticks: Array  # each row's time
    spell: Callable[[Array], pd.DataFrame]  # any ticks, as the table would write them
    seconds: float | None = None  # from one tick to the next, if that is known
    cycles: tuple[float, ...] = ()  # the calendar's, in ticks
    to_days: Callable[[Array], Array] | None = None  # any ticks, as days from 1970


def number_axis(name: str, values: Array, per_year: int | None) -> Axis:
    """Read plain numbers, Unix time, years, or codes such as 20240131, 202452 and 2024.01."""
    are_whole = not (values % 1).any()
    if are_whole and (dates := dates_of_codes(values)) is not None:
        return date_axis(dates, lambda dates: pd.DataFrame({name: codes_of_dates(dates)}))
    if _are_periods(values, 53):
        return period_axis(values, per_year, lambda y, part: pd.DataFrame({name: 100 * y + part}))
    if _are_periods(codes := (100 * values).round(6), 12):
        return period_axis(codes, 12, lambda y, part: pd.DataFrame({name: (100 * y + part) / 100}))

    def spell(ticks: Array) -> pd.DataFrame:
        if are_whole:
            return pd.DataFrame({name: ticks.round().astype(np.int64)})
        return pd.DataFrame({name: [float(f"{tick:.10g}") for tick in ticks]})

    if _all_between(values, 1e9, 2.2e9) and np.ptp(values) > 30 * len(np.unique(values)):
        return Axis(values, spell, 1, (DAY, WEEK, YEAR))
    is_years = _all_between(values, 1600, 2200)
    return Axis(values, spell, YEAR, (1,)) if is_years else Axis(values, spell)


def dates_of_codes(codes: Array) -> Array | None:
    """Return the dates that numbers such as 20240131 spell, if they all spell one."""
    if not _all_between(codes, 16_000_101, 22_001_231):
        return None
    whole = codes.astype(int)
    months = (12 * (whole // 10_000 - 1970) + whole // 100 % 100 - 1).astype("M8[M]")
    dates: Array = (months.astype("M8[D]") + (whole % 100 - 1) * _ONE_DAY).astype("M8[us]")
    return dates if (codes_of_dates(dates) == whole).all() else None


def codes_of_dates(dates: Array) -> Array:
    months = dates.astype("M8[M]")
    years, month = np.divmod(months.astype(int), 12)
    day = (dates.astype("M8[D]") - months).astype(int)
    return np.asarray(10_000 * (1970 + years) + 100 * (month + 1) + day + 1)


def _are_periods(codes: Array, most: int) -> bool:
    return _all_between(codes, 180_001, 220_053) and _all_between(codes % 100, 1, most)


def period_axis(codes: Array, per_year: int | None, write: WritePeriods) -> Axis:
    """`codes` are 100 × a year + its half, quarter, month or week."""
    years, parts = np.divmod(codes.astype(int), 100)
    if per_year is None or parts.max() > per_year:
        counts = (2, 4, 12) if np.ptp(years) else (12,)
        per_year = next((count for count in counts if parts.max() <= count), 52)
    if per_year == 52 and not _skips_week_53(years, parts):
        known, of_row = np.unique(years, return_inverse=True)
        starts = np.array([dt.date.fromisocalendar(y, 1, 1).toordinal() for y in known])[of_row]

        def spell_weeks(ticks: Array) -> pd.DataFrame:
            dates = [dt.date.fromordinal(7 * round(tick) + 1).isocalendar() for tick in ticks]
            return write(*np.array(dates)[:, :2].T)

        return Axis(starts // 7 + parts - 1.0, spell_weeks, WEEK, (YEAR / WEEK,))

    def spell(ticks: Array) -> pd.DataFrame:
        year, part = np.divmod(ticks.round().astype(int), per_year)
        return write(year, part + 1)

    seconds = WEEK if per_year == 52 else YEAR / per_year
    return Axis(per_year * years + parts - 1.0, spell, seconds, (per_year,))


def _skips_week_53(years: Array, weeks: Array) -> bool:
    """Tell whether the table gives 52 weeks to a year that has 53 by ISO 8601."""
    finished = range(years.min(), years.max())
    return weeks.max() < 53 and any(dt.date(y, 12, 28).isocalendar().week == 53 for y in finished)


def date_axis(dates: Array, write: WriteDates) -> Axis:
    """`dates` are datetime64. Months count as even steps, and so do working days and hours."""
    seconds = (dates - _MONDAY) / np.timedelta64(1, "s")
    gaps = np.diff(np.unique(seconds))
    usual = np.sort(gaps)[len(gaps) // 2] if len(gaps) else DAY
    if usual >= 28 * DAY and gaps.min() >= 20 * DAY and (gaps % WEEK).any():
        return _month_axis(dates, write)

    def spell(ticks: Array) -> pd.DataFrame:
        return write(_MONDAY + np.round(ticks * 1e6).astype("m8[us]"))

    def to_days(ticks: Array) -> Array:
        return np.asarray((ticks // DAY).astype(int) + _THURSDAY_TO_MONDAY)

    cycles = (HOUR, DAY, WEEK, YEAR) if usual < HOUR / 12 else (DAY, WEEK, YEAR)
    axis = Axis(seconds, spell, 1, cycles, to_days)
    return _working_axis(axis, usual, to_days) if usual <= DAY else axis


def _month_axis(dates: Array, write: WriteDates) -> Axis:
    """Later months keep the usual day, or else their last."""
    months, days = dates.astype("M8[M]"), dates.astype("M8[D]")
    are_ends = ((days + _ONE_DAY).astype("M8[M]") != months).all()
    day = 30 if are_ends else np.bincount((days - months).astype(int)).argmax()

    def spell(ticks: Array) -> pd.DataFrame:
        month = ticks.round().astype(int).astype("M8[M]")
        last = (month + _ONE_MONTH).astype("M8[D]") - _ONE_DAY
        date = np.minimum(month.astype("M8[D]") + day * _ONE_DAY, last)
        return write(date + (dates[0] - days[0]))

    return Axis(months.astype(int).astype(float), spell, YEAR / 12, (12,))


def _working_axis(axis: Axis, step: float, to_days: Callable[[Array], Array]) -> Axis:
    """Close up the days of the week, or the hours of the day, that the table always skips."""
    seconds = axis.ticks
    hours, days = np.unique(seconds % DAY), np.unique(seconds % WEEK // DAY)
    if DAY % step or ((hours - hours[0]) % step).any():
        return axis
    if np.ptp(seconds) < 4 * DAY:
        hours = np.arange(hours[0] % step, DAY, step)
    if np.ptp(seconds) < 3 * WEEK:
        days = np.arange(7)
    if len(hours) * len(days) * step == WEEK:
        return axis
    slots = (DAY * days[:, None] + hours).ravel()

    def to_seconds(ticks: Array) -> Array:
        weeks, slot = np.divmod(ticks.round().astype(int), len(slots))
        return np.asarray(WEEK * weeks + slots[slot])

    return Axis(
        seconds // WEEK * len(slots) + np.searchsorted(slots, seconds % WEEK),
        lambda ticks: axis.spell(to_seconds(ticks)),
        step,
        (len(hours), len(slots), len(slots) * YEAR / WEEK),
        lambda ticks: to_days(to_seconds(ticks)),
    )


def _all_between(values: Array, least: float, most: float) -> bool:
    return bool(least <= values.min() and values.max() <= most)
