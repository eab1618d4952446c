"""Days that were unusual in earlier years, and so are expected to be again.

No list of holidays is used. A day has five possible counterparts in each earlier year, one for each
way in which calendars fix a holiday, and the series shows which of them, if any, applies.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.effects import Effect
from melonnet.studies.forecasting.models.encoding import Scaling
from melonnet.studies.forecasting.models.windows import (
    TINY,
    extremes,
    known_median,
    zero_filled,
)
from melonnet.studies.forecasting.panel import Panel, windows_of

_LEAD_DAYS = 320  # a day's expected effect depends only on values at least this much earlier
_YEARS, _NEARBY_WEEKS = 4, 4
_EVIDENCE = 4.0  # the squared t statistic below which a day is taken to be ordinary
_DOUBT = 0.5  # an effect's standard error, as a share of it
_BY_DATE, _BY_WEEKDAY = 0, (1, 2)  # among the rules of `_counterparts`
_EASTER, _SYNODIC_MONTH = pd.offsets.Easter(), 29.530588861


def holiday_effect(panel: Panel, origins: Array, length: int) -> Effect | None:
    """Return the holidays' effect on the window at each origin, for two years of days or more."""
    if panel.days is None or panel.days[-1] - panel.days[0] < 2 * 365:
        return None
    first, days = panel.days[0], panel.days - panel.days[0]
    by_day = np.full((len(panel.values), days[-1] + 1 + _LEAD_DAYS), np.nan)
    by_day[:, days[: panel.steps]] = panel.values
    since_start = np.arange(by_day.shape[1]) - np.isnan(by_day).argmin(axis=1)[:, None]
    first_year = np.where(since_start < 365, by_day, np.nan)
    scaling = Scaling.fit(first_year, np.ones(len(by_day), bool))[0]
    z = scaling.forward(np.where(scaling.is_log, np.maximum(by_day, 0), by_day)).astype(np.float32)

    weeks = _shifted(z, 7 * np.arange(-_NEARBY_WEEKS, _NEARBY_WEEKS + 1))
    usual, usual_before = (known_median(each)[:, 0] for each in (weeks, weeks[:, -_NEARBY_WEEKS:]))
    expected, doubt, known_from = _expected_effects(z - usual, usual, first)

    def cut(by_day: Array, start: int, stop: int) -> Array:
        return windows_of(by_day[:, days], origins, start, stop)

    today = np.tile(days[origins - 1], len(z))[:, None]
    day = np.tile(windows_of(days[None], origins, -length, panel.horizon), (len(z), 1))
    # A past holiday is made ordinary. The latest weeks have only earlier ones to go by.
    is_settled = day[:, :length] + 7 * _NEARBY_WEEKS <= today
    past = np.where(is_settled, cut(z - usual, -length, 0), cut(z - usual_before, -length, 0))
    past = zero_filled(past) * (cut(known_from, -length, 0) <= today)
    is_known = (day[:, length:] - _LEAD_DAYS <= today) | (today == days[panel.steps - 1])
    future = cut(expected, 0, panel.horizon) * is_known
    scaling = Scaling(*(each.repeat(len(origins), axis=0) for each in scaling))
    return Effect(scaling, past, future, cut(doubt, 0, panel.horizon) * is_known)


def _expected_effects(surprises: Array, usual: Array, first_day: int) -> tuple[Array, ...]:
    """Return each day's effect, its standard error, and when it is first known for a holiday."""
    sizes = np.sqrt(np.abs(_shifted(surprises, np.array([364]))[:, 0]))
    noise = 2.5 * (zero_filled(sizes).cumsum(1) / np.maximum((~np.isnan(sizes)).cumsum(1), 1)) ** 2
    noise = noise.astype(np.float32)
    # A holiday may take less from a day that is quiet anyway, such as a Sunday.
    week = _shifted(usual, np.arange(364, 371))
    low, high = extremes(week)
    busyness = (week[:, 0] - low) / (high - low + TINY)
    busyness[:, :364] = busyness[:, 364:728]  # the first year goes by its own weeks
    busyness = np.nan_to_num(busyness, nan=1)
    exposures = np.array([np.ones_like(busyness), 0.3 + 0.7 * busyness])

    # For each exposure and rule, regress the earlier years' surprises on the exposure.
    earlier = _counterparts(first_day, first_day + usual.shape[1] - 1) - first_day
    r = _on_days(surprises, earlier)  # (series, rules, years, days)
    is_known, r = ~np.isnan(r), zero_filled(r)
    for rule in _BY_WEEKDAY:
        r[:, rule] *= ~_are_fixed_by_date(surprises, earlier[rule], earlier[_BY_DATE])[:, None]
    x, count = exposures[..., earlier.clip(0)] * is_known, is_known.sum(axis=2, dtype=r.dtype)
    squares, products = (x * x).sum(axis=3) + TINY, (x * r).sum(axis=3)
    explained = products**2 / squares
    variance = ((r * r).sum(axis=2) - explained + noise[:, None] ** 2) / np.maximum(count - 1, 1)
    kept = np.clip(1 - _EVIDENCE * variance / (explained + TINY), 0, 1) * (count >= 2)
    # One year alone, however unusual, proves nothing.
    beyond_noise = np.sign(products)[:, :, :, None] * r - noise[:, None, None]
    runner_up = np.sort(beyond_noise / (x + TINY), axis=3)[:, :, :, -2]
    kept = np.minimum(kept, 2 * runner_up.clip(0) * squares / (np.abs(products) + TINY))
    weights = ((kept * explained).astype(float) ** 2 / (variance + TINY)) ** 2
    weights /= weights.sum(axis=(0, 2), keepdims=True) + 1e-300
    suggested = products / squares * exposures[:, :, None]
    expected = (weights * kept * suggested).sum(axis=(0, 2))
    doubt = _DOUBT * np.abs(expected) * (np.abs(expected) > noise / 2)

    series, day = np.nonzero(np.abs(expected) > noise)
    rule = weights.sum(axis=0)[series, :, day].argmax(axis=1)
    holidays = np.column_stack([day, earlier[rule, :, day]])  # with their counterparts
    known_from = np.full((len(usual), usual.shape[1] + 1), np.inf)  # the last is for none
    np.minimum.at(known_from, (series[:, None], holidays.clip(-1)), day[:, None] - _LEAD_DAYS)
    return expected, doubt, known_from


def _are_fixed_by_date(surprises: Array, counterparts: Array, same_dates: Array) -> Array:
    """Return (series, days): whether the counterparts were unusual only for their own dates.

    Two Christmases may both fall on a fourth Sunday, which doesn't make that Sunday a holiday.
    """
    found = _on_days(surprises, counterparts)[:, :, None]
    in_each_year = _on_days(surprises, (counterparts - same_dates)[:, None] + same_dates)
    on_this_date = _on_days(surprises, same_dates)[:, :, None]
    half = found**2 / 2  # a product above this shows a surprise at least half as large
    is_by_weekday = (in_each_year * found < half) | (on_this_date * found > half)
    return np.asarray(~is_by_weekday.any(axis=(1, 2)))


def _on_days(by_day: Array, days: Array) -> Array:
    """Return each series' values on these days, with NaN for a day before the first."""
    return np.where(days >= 0, by_day[:, days.clip(0)], np.nan)


def _shifted(by_day: Array, lags: Array) -> Array:
    """Return (series, lags, days): each day's value that many days earlier."""
    reach, length = int(np.abs(lags).max()), by_day.shape[1]
    margin = np.full((len(by_day), reach), np.nan, by_day.dtype)
    padded = np.hstack([margin, by_day, margin])
    return np.stack([padded[:, reach - lag : reach - lag + length] for lag in lags], axis=1)


@lru_cache(4)
def _counterparts(first: int, last: int) -> Array:
    """Return (rules, years, days): the day that answers to each, in each of the years before."""
    days, back = np.arange(first, last + 1), np.arange(1, _YEARS + 1)[:, None]
    months = days.astype("M8[D]").astype("M8[M]").astype(int)
    month_starts = np.arange(months[0] - 12 * _YEARS, months[-1] + 2).astype("M8[M]")
    starts, now = month_starts.astype("M8[D]").astype(int), months - months[0] + 12 * _YEARS
    same_date = starts[now - 12 * back] + days - starts[now]

    def same_weekday(anchor_now: Array, anchor_then: Array) -> Array:
        """Count whole weeks from the anchor, as in "the fourth Thursday of November"."""
        return np.asarray(anchor_then + (days - anchor_now) // 7 * 7 + (days - anchor_then) % 7)

    years = np.arange(months[0] // 12 - _YEARS, months[-1] // 12 + 1) + 1970
    easters = np.array(
        [(pd.Timestamp(year, 1, 1) + _EASTER).date() for year in years], "M8[D]"
    ).astype(int)
    year = months // 12 + 1970 - years[0]

    def same_distance(feasts: Array, before: int, after: int) -> Array:
        """Count days from a movable feast, within the span of the holidays that move with it."""
        distance = days - feasts[year]
        is_near = (-before <= distance) & (distance <= after)
        return np.where(is_near, feasts[year - back] + distance, first - 1)

    return np.array(
        [
            same_date,
            same_weekday(starts[now], starts[now - 12 * back]),
            same_weekday(starts[now + 1], starts[now + 1 - 12 * back]),  # the last Monday of May
            same_distance(easters, 50, 62),
            same_distance(lunar_new_years(years), 15, 45),
        ]
    )


def lunar_new_years(years: Array) -> Array:
    """Return the day, counted from 1970, of the first new moon in China from 21 January on."""
    earliest = (years - 1970).astype("M8[Y]").astype("M8[D]").astype(int) + 20
    first_moon = 10962.59766  # the mean new moon of 6 January 2000, in days from 1970
    k = np.floor((earliest - first_moon) / _SYNODIC_MONTH) + np.arange(3)[:, None]
    sun, moon = np.radians(2.5534 + 29.1053567 * k), np.radians(201.5643 + 385.81693528 * k)
    latitude = np.radians(160.7108 + 390.67050284 * k)
    wobble = (
        -0.4072 * np.sin(moon) + 0.17241 * np.sin(sun)
        + 0.01608 * np.sin(2 * moon) + 0.01039 * np.sin(2 * latitude)
        + 0.00739 * np.sin(moon - sun) - 0.00514 * np.sin(moon + sun)
    )  # fmt: skip
    new_moons = np.floor(first_moon + _SYNODIC_MONTH * k + wobble + 8 / 24)
    return np.asarray(np.where(new_moons >= earliest, new_moons, np.inf).min(axis=0).astype(int))
