"""Forecasts from rolling origins, combined by the errors that were known at each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.candidates import OWN_SERIES, Candidates, forecast_candidates
from melonnet.studies.forecasting.models.periods import find_periods
from melonnet.studies.forecasting.models.pretrained import POINT
from melonnet.studies.forecasting.models.windows import TINY, known_mean, zero_filled
from melonnet.studies.forecasting.panel import Panel, windows_of

_MIN_SEEN, _MIN_TESTED = 6, 4  # values before a series' first back-test, and after it
_PRIOR_WEIGHTS = np.array([1, 1, 2, 2, 3, 0.3])  # of `candidates.MEMBERS`
_SHARPNESS = 0.6  # how fast weights follow errors, for each independent test
_OTHER_SERIES = 3.0  # all the other series' tests count as at most so many of a series' own


class Backtests(NamedTuple):
    """The last origin is the end of the table, so its forecast is the real one."""

    origins: Array  # each is the number of steps seen
    forecasts: Array  # (3, series, origins, horizon)
    y_true: Array  # (series, origins, horizon), with NaN for what isn't scored
    independent_tests: Array  # (series,): about how many the overlapping back-tests are worth
    tested_periods: list[float]  # the seasons that had been seen by the first origin
    periods: list[float]
    # The rest describe the real forecast.
    weights: Array  # (members, series)
    uses_column: Array  # (series, columns)
    is_count: Array  # (series,)
    has_holidays: Array  # (series,)


def choose_origins(panel: Panel) -> Array:
    """Space the back-tests evenly, over at most the later half of the table."""
    count = np.clip(min(100 // panel.horizon, 4000 // len(panel.values)), 8, 40)
    span = min(panel.steps // 2, panel.steps - _MIN_SEEN, count * panel.horizon)
    if panel.steps < _MIN_SEEN + _MIN_TESTED:
        return np.array([panel.steps])
    return np.asarray(panel.steps - np.unique(np.linspace(0, span, count + 1).round())[::-1], int)


def run_backtests(
    panel: Panel,
    origins: Array | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Backtests:
    origins = choose_origins(panel) if origins is None else origins
    early, periods = (find_periods(panel.values[:, :n], panel.calendar) for n in origins[[0, -1]])
    if early == periods or {*early[:1], *periods[:1]} <= {*panel.calendar[:1]}:
        candidates = forecast_candidates(panel, origins, periods, progress)
    else:  # the back-tests may not use a season that only later values show
        tests = forecast_candidates(panel, origins[:-1], early, progress)
        last = forecast_candidates(panel, origins[-1:], periods, lambda done: progress(1.0))
        pairs, origin_axes = zip(tests, last, strict=True), (4, 2, 1, 1)
        candidates = Candidates(*map(np.concatenate, pairs, origin_axes))

    y_true = windows_of(panel.values, origins, 0, panel.horizon)
    y_true = y_true.reshape(-1, len(origins), panel.horizon)
    seen = (~np.isnan(panel.values)).cumsum(axis=1)[:, origins - 1]
    y_true[seen < _MIN_SEEN] = np.nan
    errors = _PastErrors(origins, y_true, candidates.is_count)

    weights = np.array([_member_weights(each[:, POINT], errors) for each in candidates.forecasts])
    blends = (zero_filled(candidates.forecasts) * weights[:, :, None, :, :, None]).sum(axis=1)
    best = _best_variant(blends[:, POINT], errors)
    forecasts = np.take_along_axis(blends, best[None, None, :, :, None], 0)[0]

    is_tested = seen[:, -1] - np.where(seen < _MIN_SEEN, np.inf, seen).min(axis=1) >= _MIN_TESTED
    y_true[~is_tested] = np.nan
    chosen, series = best[:, -1], np.arange(len(best))
    return Backtests(
        origins,
        forecasts,
        y_true,
        errors.tests[:, -1] * is_tested,
        early,
        periods,
        weights[chosen, :, series, -1].T,
        candidates.uses_column[chosen, series, -1],
        candidates.is_count[:, -1],
        candidates.has_holidays[:, -1],
    )


class _PastErrors:
    """Compares forecasts at each origin, by only the values that had been seen by then."""

    def __init__(self, origins: Array, y_true: Array, is_count: Array) -> None:
        self.y_true, self.is_count, horizon = y_true, is_count, y_true.shape[2]
        times = (origins[:, None] + np.arange(horizon)).ravel()
        # Far steps have larger errors, which would drown out the near ones.
        steps = np.tile(np.arange(1, horizon + 1), len(origins))
        self.was_seen = (times[:, None] < origins) / steps[:, None] ** 0.25
        scored = ~np.isnan(y_true).reshape(len(y_true), -1) @ (times[:, None] < origins).astype(
            float
        )
        # Errors at neighbouring steps and origins are far from independent.
        self.tests = np.minimum(scored, origins - origins[0]) / np.sqrt(horizon)

    def log_ratios(self, points: Array, reference: Array) -> tuple[Array, Array]:
        """Return log(error ÷ the reference's) and the number of tests: (…, series, origins).

        Counts are judged by their squared errors, since they are forecast by means.
        """
        both = np.concatenate([np.where(np.isnan(points), reference, points), [reference]])
        misses = zero_filled(np.abs(both - self.y_true)).reshape(*both.shape[:2], -1)
        losses = np.where(self.is_count, np.sqrt(misses**2 @ self.was_seen), misses @ self.was_seen)
        floor = 1e-6 * losses.max(axis=0) + 1e-300
        own = np.log((losses[:-1] + floor) / (losses[-1] + floor))
        has_tests = self.tests > 0
        pooled = (own.clip(-1, 1) * has_tests).sum(axis=1) / has_tests.sum(axis=0).clip(1)
        others = np.minimum(has_tests.sum(axis=0) / 2 - 0.5, _OTHER_SERIES).clip(0)
        borrowed = others * self.tests.max(axis=0)
        tests = self.tests + borrowed
        return (self.tests * own + borrowed * pooled[:, None]) / (tests + TINY), tests


def _member_weights(points: Array, errors: _PastErrors) -> Array:
    """Return (members, series, origins). A member with no forecast gets no weight."""
    reference = known_mean(np.moveaxis(points[:OWN_SERIES], 0, -1))
    log_ratios, tests = errors.log_ratios(points, reference)
    scores = np.log(_PRIOR_WEIGHTS)[:, None, None] - _SHARPNESS * tests * log_ratios
    is_allowed = np.asarray(~np.isnan(points).any(axis=3))
    is_allowed[OWN_SERIES] &= log_ratios[OWN_SERIES] < 0  # only if back-tests have shown a gain
    scores = np.where(is_allowed, scores, -1e300)
    weights = np.exp(scores - scores.max(axis=0)) * is_allowed
    return np.asarray(weights / np.maximum(weights.sum(axis=0), TINY))


def _best_variant(points: Array, errors: _PastErrors) -> Array:
    """Return (series, origins). Until tests say otherwise, effects are taken in proportion."""
    if len(points) == 1:
        return np.zeros(points.shape[1:3], int)
    log_ratios, _ = errors.log_ratios(points, points[0])
    return np.asarray((log_ratios - 1e-9 * np.arange(len(points))[:, None, None]).argmin(axis=0))
