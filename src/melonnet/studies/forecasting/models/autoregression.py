"""A small network that is fitted to the table's own series, and shared by all its groups.

It is a random-vector functional-link network: the inputs feed the outputs directly, and also
through fixed, random hidden units, so that ridge regression trains it in one step.
"""

from collections.abc import Sequence

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.studies.forecasting.models.effects import Z_90
from melonnet.studies.forecasting.models.windows import (
    TINY,
    extremes,
    forward_filled,
    known_mean,
    zero_filled,
)

_FEWEST_EXAMPLES, _MOST_TARGETS = 100, 200_000
_LAGS, _HARMONICS, _HIDDEN_UNITS, _BENT_LAGS = 12, 6, 24, 3
_PENALTIES = np.geomspace(1e-7, 10, 17)[:, None]  # for each example
_rng = np.random.default_rng(0)
_HIDDEN_WEIGHTS = _rng.normal(size=(_BENT_LAGS, _HIDDEN_UNITS)) * [[1.0], [0.5], [0.25]]
_HIDDEN_BIASES = _rng.normal(size=_HIDDEN_UNITS)


def autoregress(values: Array, origins: Array, periods: Sequence[float], horizon: int) -> Array:
    """Learn from the values before the first origin, and return (3, series, origins, horizon).

    An origin is the number of steps seen. The forecasts are NaN if there is too little to learn.
    """
    past, count = values[:, : origins[0]], len(values)
    if count * (origins[0] - horizon) < _FEWEST_EXAMPLES:
        return np.full((3, count, len(origins), horizon), np.nan)
    mean = known_mean(past)[:, None]
    sd = np.sqrt(known_mean((past - mean) ** 2))[:, None]
    # Amounts are compared in proportion, so that a short series can borrow the others' season.
    unit = np.where(extremes(past)[0][:, None] >= 0, mean, sd)
    is_usable = sd[:, 0] > 1e-9 * unit[:, 0]
    unit = np.where(is_usable[:, None], unit, np.nan)
    unit = unit * known_mean((sd / unit)[:, 0])
    z = (values[:, : origins[-1]] - mean) / unit
    filled, noise = forward_filled(z), known_mean(np.abs(np.diff(z[:, : origins[0]]))) + 0.01

    series, times = np.nonzero(~np.isnan(z[:, _BENT_LAGS - 1 : max(origins[0] - horizon, 0)]))
    if len(series) < _FEWEST_EXAMPLES:
        return np.full((3, count, len(origins), horizon), np.nan)
    if len(series) > (most := max(min(_MOST_TARGETS // horizon, 200 * count), 400)):
        chosen = sample_rows(len(series), most)
        series, times = series[chosen], times[chosen]
    times = times + _BENT_LAGS
    targets = filled[series[:, None], times[:, None] + np.arange(horizon)]
    changes = (targets - filled[series, times - 1, None]) / noise[series, None]
    X = _inputs(filled, series, times, periods) / noise[series, None]
    coefficients, error_sd = _ridge(X, changes)

    series, times = np.arange(count).repeat(len(origins)), np.tile(origins, count)
    point = filled[series, times - 1, None] + _inputs(filled, series, times, periods) @ coefficients
    margin = Z_90 * noise[series, None] * error_sd
    forecasts = np.array([point, point - margin, point + margin])
    return np.asarray(mean[..., None] + unit[..., None] * forecasts.reshape(3, count, -1, horizon))


def _inputs(z: Array, series: Array, times: Array, periods: Sequence[float]) -> Array:
    """Return a row for each series and time: its latest values, hidden units and seasons' phase."""
    seasonal_lags = [round(period) + by for period in periods for by in (-1, 0, 1)]
    lags = np.unique([*range(1, _LAGS + 1), *seasonal_lags])
    lagged = z[series[:, None], (times[:, None] - lags).clip(0)]
    last = lagged[:, :1]
    lagged = last + zero_filled(lagged - last)
    hidden = np.tanh(lagged[:, :_BENT_LAGS] @ _HIDDEN_WEIGHTS + _HIDDEN_BIASES)
    frequencies = [k / p for p in periods for k in range(1, min(int(p / 2), _HARMONICS) + 1)]
    angles = (2 * np.pi * (np.outer(times, frequencies) % 1)).astype(np.float32)
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    return np.hstack([np.ones_like(last), last, lagged[:, 1:] - last, 0.5 * hidden, waves])


def _ridge(X: Array, Y: Array) -> tuple[Array, Array]:
    """Return each output's coefficients and error, at the penalty that GCV favours for it."""
    eigenvalues, vectors = np.linalg.eigh(X.T @ X)
    eigenvalues, projected = eigenvalues.clip(0), vectors.T @ (X.T @ Y)
    inverse = 1 / (eigenvalues + _PENALTIES * len(X))  # (penalties, inputs)
    residual = (Y**2).sum(axis=0) - (inverse * (2 - inverse * eigenvalues)) @ projected**2
    # Later steps' errors overlap, so there each degree of freedom counts for more.
    freedom = (inverse @ eigenvalues)[:, None] * np.sqrt(np.arange(2, Y.shape[1] + 2))
    errors = residual.clip(TINY) / len(X) / np.maximum(1 - freedom / len(X), 1e-3) ** 2
    best = errors.argmin(axis=0)
    return vectors @ (inverse[best].T * projected), np.sqrt(errors.min(axis=0))
