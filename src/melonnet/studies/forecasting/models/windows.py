"""Arithmetic on windows: rows of past values, aligned so that the last column is the latest.

A window has NaN for a gap, and before its series starts. A model that is given only a window
cannot see a later value, so a back-test is just one more row.
"""

import numpy as np

from melonnet.arrays import Array

TINY = 1e-12


def latest(windows: Array, count: int) -> Array:
    """Return the last `count` columns, padded on the left with NaN if there are fewer."""
    missing = count - windows.shape[1]
    if missing <= 0:
        return windows[:, windows.shape[1] - count :]
    return np.hstack([np.full((len(windows), missing), np.nan, windows.dtype), windows])


def zero_filled(values: Array) -> Array:
    return np.where(np.isnan(values), 0, values)


def forward_filled(windows: Array) -> Array:
    """Give each gap the value before it. What precedes a row's first value stays NaN."""
    is_gap = np.isnan(windows)
    if not (is_gap[:, 1:] > is_gap[:, :-1]).any():
        return windows
    source = np.maximum.accumulate(np.where(is_gap, 0, np.arange(windows.shape[1])), axis=1)
    return np.take_along_axis(windows, source, axis=1)


def known_mean(values: Array) -> Array:
    """Return the mean along the last axis of the values that aren't NaN, or 0 if there are none."""
    return _weighted_mean(values, np.ones(values.shape[-1], values.dtype))


def known_median(values: Array) -> Array:
    """Return the median along axis 1 of the values that aren't NaN, keeping that axis."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, 1) for at in ((count - 1) // 2, count // 2))
    return np.asarray((low + high) / 2)


def recent_mean(windows: Array, half_life: float) -> Array:
    """Return each row's exponentially weighted mean, or 0 for a row with no values."""
    ages = np.arange(windows.shape[1] - 1, -1, -1, dtype=windows.dtype)
    return _weighted_mean(windows, 0.5 ** np.minimum(ages / half_life, 30))


def _weighted_mean(values: Array, weights: Array) -> Array:
    is_known = values == values
    return np.asarray(
        np.where(is_known, values, 0) @ weights / np.maximum(is_known @ weights, TINY)
    )


def are_whole(windows: Array) -> Array:
    """Tell which rows hold only whole numbers and gaps."""
    return np.asarray(~(np.floor(windows) < windows).any(axis=1))


def extremes(windows: Array) -> tuple[Array, Array]:
    """Return each row's least and greatest value."""
    return np.fmin.reduce(windows, axis=1), np.fmax.reduce(windows, axis=1)
