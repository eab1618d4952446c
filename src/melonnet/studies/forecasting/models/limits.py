"""What a series' own past rules out."""

import math
from collections.abc import Sequence

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.encoding import are_counts
from melonnet.studies.forecasting.models.pretrained import LOWER, POINT, UPPER
from melonnet.studies.forecasting.models.seasons import last_cycles, phases
from melonnet.studies.forecasting.models.windows import extremes, known_mean, zero_filled

_CHANCE = 1e-3  # a run of zeros less likely than this is no accident
_MOST_CYCLES = 40
_STEPS_A_SPIKE, _LEAP_SIZE, _MIN_VALUES = 200, 5, 11
_MOST_SPIKES, _MIN_STEPS_A_SPIKE = 3, 10
_LEAP_LASTS = 0.6  # the chance that a leap in the last value is a new level


def lone_spikes(windows: Array, periods: Sequence[float]) -> Array:
    """Mark the very few values that leap out and back, several times as far as any other change.

    A few more are allowed, if they aren't counts and no two of them lie a period apart.
    """
    several = _spikes(_leaps(windows, _MOST_SPIKES))
    if not several.any():
        return several
    may_recur = are_counts(windows)
    for lag in {rounded(period) for period in periods for rounded in (math.floor, math.ceil)}:
        may_recur |= (several[:, lag:] & several[:, :-lag]).any(axis=1)
    return np.where(may_recur[:, None], _spikes(_leaps(windows)), several)


def last_leaps(windows: Array) -> Array:
    """Return each window's last change if it is a leap, and otherwise 0."""
    leaps = _leaps(windows)
    if not leaps.any():
        return np.zeros(len(windows))
    return np.asarray(leaps[:, -1] * (leaps[:, -2] == 0) * ~are_counts(windows))


def without_leaps(windows: Array, periods: Sequence[float]) -> tuple[Array, Array]:
    """Make gaps of lone spikes and of a last value that leaps, and return that leap too."""
    cleaned = np.where(lone_spikes(windows, periods), np.nan, windows)
    last_leap = last_leaps(windows)
    cleaned[last_leap != 0, -1] = np.nan
    return cleaned, last_leap


def allow_for_leap(forecasts: Array, last_leap: Array) -> Array:
    """Let the interval hold both the old level and the new, and lean towards the new."""
    shifts = [_LEAP_LASTS * last_leap, np.minimum(last_leap, 0), np.maximum(last_leap, 0)]
    return np.asarray(forecasts + np.array(shifts)[..., None])


def _spikes(leaps: Array) -> Array:
    is_spike = np.zeros((len(leaps), leaps.shape[1] + 1), bool)
    is_spike[:, 1:-1] = leaps[:, 1:] * leaps[:, :-1] < 0
    return is_spike


def _leaps(windows: Array, spikes: int = 1) -> Array:
    """Return the changes that are far larger than all but those of a few `spikes`, or else 0."""
    changes, count = zero_filled(np.diff(windows)), (~np.isnan(windows)).sum(axis=1, keepdims=True)
    if changes.shape[1] < _MIN_VALUES:
        return np.zeros_like(changes)
    allowed = np.maximum(
        np.minimum(spikes, count // _MIN_STEPS_A_SPIKE), 1 + count // _STEPS_A_SPIKE
    )
    rank = 1 + 2 * allowed
    other = np.take_along_axis(np.sort(np.abs(changes)), -rank, axis=1)
    is_leap = (np.abs(changes) > _LEAP_SIZE * other) & (other > 0) & (count > _MIN_VALUES)
    return np.asarray(changes * is_leap)


def constrain(forecasts: Array, windows: Array, periods: list[float]) -> Array:
    """Limit forecasts (…, 3, rows, horizon) to what each window makes plausible.

    A point may leave the range of the past only about as fast as the series has ever moved.
    Nothing goes below zero unless the series has, and a phase that is always zero stays so.
    """
    horizon, (low, high) = forecasts.shape[-1], (each[:, None] for each in extremes(windows))
    count = (~np.isnan(windows)).sum(axis=1, keepdims=True)
    leeway = (high - low) * (1 + 4 * np.arange(1, horizon + 1) / np.maximum(count, 1))
    point = forecasts[..., [POINT], :, :]
    forecasts = forecasts + (point.clip(low - leeway, high + leeway) - point)
    point = forecasts[..., POINT, :, :]
    forecasts[..., LOWER, :, :] = np.minimum(forecasts[..., LOWER, :, :], point)
    forecasts[..., UPPER, :, :] = np.maximum(forecasts[..., UPPER, :, :], point)
    forecasts = np.maximum(forecasts, np.where(low >= 0, 0, -np.inf))
    if (windows == 0).any():
        for period in periods:
            if period % 1 == 0 and 3 * period <= windows.shape[1]:
                forecasts *= ~_always_zero(windows, period)[:, phases(period, 0, horizon)]
    return np.asarray(forecasts)


def _always_zero(windows: Array, period: float) -> Array:
    """Return (rows, phases): whether the latest cycles were all zero there, and not by chance."""
    cycles = last_cycles(windows, period, min(_MOST_CYCLES, int(windows.shape[1] // period)))
    is_zero = np.where(np.isnan(cycles), np.nan, cycles == 0)
    in_run = np.logical_and.accumulate(is_zero != 0, axis=1) & (is_zero == 1)
    share = known_mean(is_zero).clip(1 / period)[..., None]  # of zeros, in each cycle
    return np.asarray((in_run * np.log(share)).sum(axis=1) < np.log(_CHANCE))
