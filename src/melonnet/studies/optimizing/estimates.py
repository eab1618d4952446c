"""A model's predictions, with how far the search should distrust each.

A search is drawn to wherever the model errs in its favour, and the model errs most where the
training rows say least. Leverage h measures that: a prediction's standard error is about σ·√h,
where σ is the error on held-out rows.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from melonnet.arrays import Array
from melonnet.encoding.frames import Tabular
from melonnet.encoding.targets import Quantities
from melonnet.errors import MelonError
from melonnet.model.fitted import Model

COVERAGE = 0.9
CAUTION = 4.0  # standard errors, less `WELL_KNOWN`, by which a prediction is discounted
WELL_KNOWN = 0.5  # a standard error up to this share of σ costs nothing
BEYOND = 6.0  # more σ, each time that √h grows by that of all but the rarest training rows
# For the interval at an optimum, as `benchmarks/optima.py` calibrates it.
_WIDER, _FLATTERY, _PEAK = 0.1, 0.4, 2.0
_LOGIT_ERROR = 2.0  # σ for a class's log odds: 1/√(p·(1 − p)) at even odds
_UNKNOWN_ERROR = 0.15  # of a target's spread, if no rows were held out


class Estimates(NamedTuple):
    """Arrays are (points, outputs), where an output is a target or a class's probability."""

    predicted: Array
    lower: Array  # the cautious estimates, on either side
    upper: Array
    doubt: Array  # (points,): the distance to those, in units of σ


class CautiousModel:
    """Without `caution`, or a record of leverage, the cautious estimates are the predictions."""

    def __init__(self, model: Model, caution: bool) -> None:
        self.model, self.is_cautious = model, caution and model.leverage is not None
        self.errors = _held_out_errors(model)

    def in_float64(self) -> "CautiousModel":
        """Return the same in slower arithmetic, which is smooth enough to take differences of."""
        model = self.model.in_float64()
        if leverage := model.leverage:
            network = leverage.network.with_params(leverage.network.params.astype(np.float64))
            model = replace(model, leverage=replace(leverage, network=network))
        return CautiousModel(model, self.is_cautious)

    def estimate(self, table: Tabular) -> Estimates:
        channels = self.model.encode(table)[0]
        predicted, leverage = self.model.predict_encoded(channels), self.model.leverage
        if not (self.is_cautious and leverage):
            return Estimates(predicted, predicted, predicted, np.zeros(len(predicted)))
        error = np.sqrt(leverage(channels))
        doubt = CAUTION * (error - WELL_KNOWN).clip(0)
        doubt += BEYOND * (error / np.sqrt(leverage.high) - 1).clip(0)
        lower, upper = (self._shifted(predicted, sign * doubt[:, None]) for sign in (-1, 1))
        return Estimates(predicted, lower, upper, doubt)

    def interval(self, channels: Array, predicted: Array, pushed: Array) -> tuple[Array, Array]:
        """Return the 90% bounds for runs at points that a search chose.

        `pushed` is (2, outputs): whether the search wanted each output high, and whether low.
        The interval of `predict` is for rows like those in training. A search picks a point where
        the model's error is in its favour, or else a peak that the model has flattened.
        """
        model, target = self.model, self.model.target
        assert isinstance(target, Quantities)
        lower, upper = model.interval(channels, predicted, COVERAGE)
        floors = np.minimum(
            lower, np.maximum(target.floors, np.where(target.is_logged, 0, -np.inf))
        )
        if model.leverage and model.domain:
            error = np.sqrt(model.leverage(channels).clip(max=model.leverage.limit))[:, None]
            below, above = (1 + _FLATTERY * side for side in pushed)
            lower = self._shifted(lower - _WIDER * (predicted - lower), -below * error)
            upper = self._shifted(upper + _WIDER * (upper - predicted), above * error)
            lower -= pushed[1] * self._flattening(predicted, -1)
            upper += pushed[0] * self._flattening(predicted, 1)
        margins = ndtri((1 + COVERAGE) / 2) * self.spreads(channels)
        lower = np.maximum(np.minimum(lower, predicted - margins), floors)
        return lower, np.maximum(upper, predicted + margins)

    def _flattening(self, predicted: Array, sign: int) -> Array:
        """Return how far beyond a high prediction, or a low one if `sign` is −1, a peak may go."""
        target, domain = self.model.target, self.model.domain
        assert isinstance(target, Quantities) and domain is not None
        if not domain.short_of_most:
            return np.zeros(predicted.shape)
        extremes = np.array(domain.most_measured if sign > 0 else domain.least_measured)
        shortfalls = domain.short_of_most if sign > 0 else domain.short_of_least
        # An extreme that is further off than this is more likely a mistake.
        most = np.abs(self._shifted(extremes[None], np.full((1, 1), 3.0 * sign)) - extremes)
        heights = sign * (predicted - target.means) / (np.abs(extremes - target.means) + 1e-300)
        # A fit also shrinks towards the mean, by about the share of variance that it leaves.
        errors = np.abs(self._shifted(predicted, np.full((1, 1), float(sign))) - predicted)
        unexplained = (self.errors / (target.log or target).scales) ** 2
        shrunk = (unexplained * sign * (predicted - target.means)).clip(0, errors)
        return np.asarray(_PEAK * np.minimum(shortfalls, most) * heights.clip(0, 1) + shrunk)

    def spreads(self, channels: Array) -> Array:
        """Return the standard deviation of the networks' own predictions."""
        votes, shares = self.model.member_predictions(channels), self.model.member_shares[:, None]
        deviations = votes - (shares * votes).sum(axis=0)
        return np.asarray(np.sqrt((shares * deviations**2).sum(axis=0)))

    def usual_errors(self, predicted: Array) -> Array:
        """Return σ in each output's own units, at one point's predictions."""
        target = self.model.target
        if not isinstance(target, Quantities):
            return np.full(len(predicted), _UNKNOWN_ERROR)
        errors = self._shifted(predicted[None], np.ones((1, 1)))[0] - predicted
        return np.asarray(np.maximum(errors, 0.03 * target.scales))

    def _shifted(self, values: Array, errors: Array) -> Array:
        """Return the values moved by so many σ each, on the scale that the model learned."""
        target, shift = self.model.target, errors * self.errors
        if not isinstance(target, Quantities):
            return np.asarray(expit(log_odds(values) + shift))
        return np.asarray(
            np.where(target.is_logged, values * np.exp(shift.clip(-50, 50)), values + shift)
        )


def log_odds(probabilities: Array) -> Array:
    return np.asarray(logit(probabilities.clip(1e-15, 1 - 1e-15)))


def _held_out_errors(model: Model) -> Array:
    target = model.target
    if not isinstance(target, Quantities):
        return np.array([_LOGIT_ERROR])
    with suppress(MelonError):
        below, above = model.offsets(0.8)
        return np.asarray((above - below) / (2 * ndtri(0.9)))
    return _UNKNOWN_ERROR * (target.log or target).scales
