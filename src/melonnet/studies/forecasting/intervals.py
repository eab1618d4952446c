"""The real forecast's 90% intervals, checked against the back-tests, and those of its totals."""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.backtests import Backtests
from melonnet.studies.forecasting.models.effects import Z_90
from melonnet.studies.forecasting.models.encoding import SMALL_COUNT
from melonnet.studies.forecasting.models.limits import last_leaps
from melonnet.studies.forecasting.models.pretrained import LOWER, POINT, UPPER
from melonnet.studies.forecasting.models.windows import TINY, are_whole, known_mean, zero_filled

COVERAGE = 0.9
# One bad spell can't move this quantile of the errors, which should be this share of the way to
# the bound.
_QUANTILE, _USUAL_REACH = 0.7, 0.6
_CHANCE = 2.0  # how far a log factor from one independent test may stray by luck
_PRIOR_PAIRS = 3.0  # a prior correlation between errors counts as so many independent tests
_BETWEEN_SERIES = 0.15  # the prior correlation between two series' errors


class Totals(NamedTuple):
    """Each has the point, the lower bound and the upper bound on its first axis."""

    by_series: Array  # (3, series): over the horizon
    by_step: Array  # (3, horizon): over the series
    overall: Array  # (3,)


def calibrated_forecast(tests: Backtests, values: Array) -> Array:
    """Return (3, series, horizon), with widths moved towards those that held 90% in back-tests."""
    point, lower, upper = tests.forecasts[:, :, -1]
    factor = _width_factors(tests)
    is_as_tested = ~tests.is_count & (last_leaps(values) == 0)
    factor = np.where(is_as_tested, factor, 1)[:, None]
    lower, upper = point - factor * (point - lower), point + factor * (upper - point)
    # A few equal values are no proof that the series never moves.
    is_unproven = (upper == lower).all(axis=1) & (tests.independent_tests == 0)
    share = is_unproven / (~np.isnan(values)).sum(axis=1)
    margin = 1.5 * share[:, None] * np.where(point == 0, 1, np.abs(point))
    lower, upper = lower - margin, upper + margin

    lower = np.where((values < 0).any(axis=1, keepdims=True), lower, lower.clip(0))
    is_small = known_mean(np.abs(values)) <= SMALL_COUNT
    is_whole = ((tests.is_count | is_small) & are_whole(values))[:, None]
    lower = np.where(is_whole, np.minimum(np.floor(lower + 0.4), point), lower)
    upper = np.where(is_whole, np.maximum(np.ceil(upper - 0.4), point), upper)
    return np.array([point, lower, upper])


def add_up(forecast: Array, tests: Backtests, is_signed: bool) -> Totals:
    """Sum the forecasts. Errors partly cancel, by as much as they did in the back-tests."""
    errors, horizon = _standardised_errors(tests).clip(-3, 3), forecast.shape[2]
    sd = (forecast[UPPER] - forecast[LOWER]) / (2 * Z_90)
    # A rare count can have an interval of nothing but zero, and yet its total is uncertain.
    sd = np.where(tests.is_count[:, None], np.maximum(sd, np.sqrt(forecast[POINT].clip(0, 1))), sd)

    # Intervals that widen with the step show errors that persist.
    widening = 1 - np.minimum(sd[:, 0] / (sd.mean(axis=1) + 1e-300), 1) ** 2
    independent = tests.independent_tests / np.sqrt(horizon)
    within = _shrunk(_correlation(errors), independent, 0.2 + 0.6 * widening)
    by_series, series_sd = _sum(forecast, sd, within)

    rounds = tests.independent_tests.max() * min(len(sd) - 1, 10)
    between = _shrunk(_correlation(errors.reshape(len(sd), -1).T[None]), rounds, _BETWEEN_SERIES)
    by_step, _ = _sum(forecast.swapaxes(1, 2), sd.T, between)
    # What the series share tends to persist, so over the horizon it cancels less.
    persistent = np.minimum(between / (within.mean() + (1 - within.mean()) / horizon), 1)
    overall, _ = _sum(by_series[:, None], series_sd[None], (between + persistent) / 2)
    totals = by_series, by_step, overall[:, 0]
    return Totals(*(each if is_signed else each.clip(0) for each in totals))


def _width_factors(tests: Backtests) -> Array:
    """Return how much wider each series' intervals should be, to hold 90% in its back-tests.

    The network has already seen the same values, so only a miss beyond chance counts.
    """
    misses = np.abs(_standardised_errors(tests)).reshape(len(tests.is_count), -1)
    rank = (_QUANTILE * (~np.isnan(misses)).sum(axis=1, keepdims=True)).astype(int)
    needed = np.take_along_axis(np.sort(misses), rank, axis=1)[:, 0] / _USUAL_REACH
    own, weight = (
        zero_filled(np.log(needed.clip(0.05, 5))),
        tests.independent_tests * ~tests.is_count,
    )

    def beyond_chance(log_factor: Array, weight: Array) -> Array:
        chance = _CHANCE / np.sqrt(weight + TINY)
        return np.asarray(log_factor - np.clip(log_factor, -chance, chance))

    pooled = beyond_chance(weight @ own / (weight.sum() + TINY), weight.sum())
    return np.asarray(np.exp(pooled + beyond_chance(own - pooled, weight)))


def _standardised_errors(tests: Backtests) -> Array:
    """Return (series, origins, horizon): each error, over the interval's reach on its side."""
    point, lower, upper = tests.forecasts
    errors = tests.y_true - point
    reach = np.where(errors > 0, upper - point, point - lower)
    reach = np.where(tests.is_count[:, None, None], (upper - lower) / 2, reach)
    return np.asarray(errors / np.where(reach > 0, reach, np.nan))


def _correlation(errors: Array) -> Array:
    """Return the mean correlation between errors along the last axis, for each of the first."""
    counts, known = (~np.isnan(errors)).sum(axis=2), zero_filled(errors)
    products = (known.sum(axis=2) ** 2 - (known**2).sum(axis=2)).sum(axis=1)
    pairs = (counts * (counts - 1)).sum(axis=1)
    variance = known_mean(errors.reshape(len(errors), -1) ** 2)
    return np.asarray((products / (pairs * variance + TINY)).clip(0, 1))


def _shrunk(estimate: Array, tests: Array, prior: Array | float) -> Array:
    return np.asarray((tests * estimate + _PRIOR_PAIRS * prior) / (tests + _PRIOR_PAIRS))


def _sum(forecasts: Array, sd: Array, correlation: Array) -> tuple[Array, Array]:
    """Sum (3, rows, parts) over equally correlated parts; also return each sum's deviation."""
    point, lower, upper = forecasts.sum(axis=2)
    if forecasts.shape[2] == 1:
        return forecasts[..., 0], sd[:, 0]
    variance = (1 - correlation) * (sd**2).sum(axis=1) + correlation * sd.sum(axis=1) ** 2
    margin = Z_90 * np.sqrt(variance)
    # A sum is less lopsided than its parts.
    skew = (upper + lower - 2 * point) / (upper - lower + 1e-300)
    skew *= 0.5 * np.sqrt(variance) / (sd.sum(axis=1) + 1e-300)
    bounds = point - margin * (1 - skew), point + margin * (1 + skew)
    return np.array([point, *bounds]), np.sqrt(variance)
