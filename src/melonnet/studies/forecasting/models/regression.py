"""The effects of other columns, by a sparse regression in each window."""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.effects import Effect
from melonnet.studies.forecasting.models.encoding import Scaling, are_counts
from melonnet.studies.forecasting.models.seasons import phases
from melonnet.studies.forecasting.models.windows import (
    TINY,
    are_whole,
    extremes,
    forward_filled,
    known_mean,
    zero_filled,
)

EXTRAPOLATION = 0.5  # how far beyond its past a planned value is followed, in past ranges
_LONGEST_DELAY = 24
_DELAY_T = 4.0  # the t statistic that a delayed effect must reach, as the best of many tried
_SPARSITY = 2.0  # with this, a term whose t statistic is under about 2.8 drops out


class Regression(NamedTuple):
    effect: Effect
    is_used: Array  # (rows, columns)


def regress(windows: Array, columns: Array, period: float, in_proportion: bool) -> Regression:
    """Regress the series' changes on the columns' changes, beside the season.

    `columns` is (rows, columns, length + horizon), with NaN for what wasn't known at the time.
    A column whose future is given may act at once, and along a bent line. Any may act with a delay.
    """
    rows, length = windows.shape
    scaling, z = Scaling.fit(windows, np.full(rows, in_proportion))
    has_row = ~np.isnan(z) & ~np.isnan(columns[..., :length]).all(axis=1)
    is_known = has_row[:, 1:] & has_row[:, :-1]

    def residual_changes(paths: Array) -> Array:
        return _less_phase_means(np.diff(paths[..., :length]), is_known, period)

    y = residual_changes(z[:, None].astype(float))[:, 0]
    x, doubt = _standardised(columns, length)
    is_planned = ~np.isnan(columns[..., length:]).all(axis=2, keepdims=True)
    is_continuous = np.abs(np.diff(np.sort(x[..., :length]))).astype(bool).sum(axis=2) > 10
    at_once = [x * is_planned, np.abs(x) * is_planned * is_continuous[..., None]]
    X = residual_changes(np.hstack(at_once))
    unexplained = y - np.einsum("rf,rft->rt", _sparse_fit(X, y, is_known)[0], X)

    source, is_delayed = _delays(residual_changes(x), unexplained, is_known, x.shape[2])
    terms = np.hstack([*at_once, np.take_along_axis(x, source, 2) * is_delayed])
    beta, covariance = _sparse_fit(residual_changes(terms), y, is_known)
    terms -= terms[..., max(length - 12, 0) : length].mean(axis=2, keepdims=True)
    effect, ahead = np.einsum("rf,rft->rt", beta, terms), terms[..., length:]
    # Where the plan ends, a column may again do whatever it did in the past.
    doubts = np.hstack([doubt, doubt, np.take_along_axis(doubt, source, 2)])[..., length:]
    unplanned = np.einsum("rf,rft->rt", beta**2 * terms[..., :length].var(axis=2), doubts)
    sd = np.sqrt(((covariance @ ahead) * ahead).sum(axis=1).clip(0) + unplanned)
    is_used = (beta != 0).reshape(rows, 3, -1).any(axis=1)
    # Small counts can only be multiplied, which leaves a zero as it is.
    is_count = (are_counts(windows) & are_whole(windows))[:, None]
    scaling = scaling._replace(offset=scaling.offset * ~is_count)
    applies = ~is_count | scaling.is_log
    effect, sd, is_used = effect * applies, sd * applies, is_used & applies
    return Regression(Effect(scaling, effect[:, :length], effect[:, length:], sd), is_used)


def _standardised(columns: Array, length: int) -> tuple[Array, Array]:
    """Scale each column by its past. After its last known value, it fades to its mean.

    Also return the share of its variance that is unknown at each step.
    """
    flat = columns.reshape(-1, columns.shape[2])
    low, high = (each[:, None] for each in extremes(flat[:, :length]))
    flat = flat.clip(low - EXTRAPOLATION * (high - low), high + EXTRAPOLATION * (high - low))
    flat = (flat - known_mean(flat[:, :length])[:, None]) * (high > low)
    flat /= np.sqrt(known_mean(flat[:, :length] ** 2))[:, None] + 1e-300
    persistence = known_mean(flat[:, 1:length] * flat[:, : length - 1]).clip(0, 1)[:, None]
    steps = np.arange(flat.shape[1])
    age = steps - np.maximum.accumulate(np.where(np.isnan(flat), 0, steps), axis=1)
    memory = np.reshape(persistence**age, columns.shape)
    return zero_filled(forward_filled(flat)).reshape(columns.shape) * memory, 1 - memory**2


def _less_phase_means(changes: Array, is_known: Array, period: float) -> Array:
    """Take the drift and the season out of (rows, terms, steps), with 0 for unknown steps."""
    steps, changes = changes.shape[2], zero_filled(changes) * is_known[:, None]
    rest = changes
    for each in (1, period):
        phase = phases(each, -steps, 0)
        indicators = (phase[:, None] == np.arange(round(each))).astype(float)
        counts = (is_known @ indicators)[:, None]
        means = np.where(counts >= 3, rest @ indicators / np.maximum(counts, 1), 0)
        rest = rest - means[..., phase] * is_known[:, None]
    # A column that only follows the season or the trend has nothing left but rounding.
    return np.asarray(rest * (np.abs(rest).sum(2) > 1e-6 * np.abs(changes).sum(2))[..., None])


def _delays(x_changes: Array, y: Array, is_known: Array, steps: int) -> tuple[Array, Array]:
    """Return the steps less each column's most correlated lag, and whether that lag is clear."""
    lags = np.arange(1, min(_LONGEST_DELAY, y.shape[1] - 1) + 1)
    products = np.array([np.einsum("rft,rt->rf", x_changes[..., :-k], y[:, k:]) for k in lags])
    energy = (x_changes**2).sum(axis=2) * (y**2).sum(axis=1, keepdims=True)
    t = np.abs(products) * np.sqrt(is_known.sum(axis=1, keepdims=True) / (energy + TINY))
    source = (np.arange(steps) - lags[t.argmax(axis=0)][..., None]).clip(0)
    return source, (t.max(axis=0) > _DELAY_T)[..., None]


def _sparse_fit(X: Array, y: Array, is_known: Array) -> tuple[Array, Array]:
    """Return coefficients and their covariance, by adaptive ridge regression.

    Each term's penalty grows as its coefficient shrinks, so that weak terms vanish.
    """
    gram, moments = X @ X.transpose(0, 2, 1), np.einsum("rft,rt->rf", X, y)
    count, total = is_known.sum(axis=1, keepdims=True), (y**2).sum(axis=1, keepdims=True)
    identity, energy = np.eye(X.shape[1]), np.einsum("rff->rf", gram)
    penalty = 0.01 * energy + 1e-6
    for _ in range(10):
        inverse = np.linalg.inv(gram + penalty[..., None] * identity)
        beta = np.einsum("rfg,rg->rf", inverse, moments)
        fitted = beta * (2 * moments - np.einsum("rfg,rg->rf", gram, beta))
        spare = count - 1 - np.einsum("rfg,rgf->r", inverse, gram)[:, None]
        noise = (total - fitted.sum(axis=1, keepdims=True)).clip(TINY) / np.maximum(spare, 0.1)
        noise *= 1.5  # successive changes share an error
        penalty = np.clip(_SPARSITY * noise / (beta**2 + TINY), 1e-6, 1e12)
    return beta * (beta**2 * energy > noise), inverse * noise[..., None]
