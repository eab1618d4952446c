"""Windows as the pretrained network's inputs, and its outputs as values.

`tools/pretrain_forecaster.py` trains through this same code, so any change here or in
`seasons.py` that alters the inputs needs new weights.
"""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.seasons import (
    Profile,
    cycles_used,
    phases,
    seasonal_profile,
)
from melonnet.studies.forecasting.models.windows import (
    TINY,
    are_whole,
    extremes,
    forward_filled,
    known_mean,
    latest,
    recent_mean,
    zero_filled,
)

STEPS = 32  # that the network forecasts
CONTEXT = 256  # values that it sees: the latest one by one, and all of them in blocks
_SINGLE_VALUES, _SINGLE_CHANGES = 40, 16
_VARIOGRAM_LAGS = (1, 2, 3, 4, 8, 16, 32)
_MARKED_PERIODS = np.array([1, 4, 7, 12, 24, 52])
SMALL_COUNT, _MANY_ZEROS = 20, 0.2


class Scaling(NamedTuple):
    """Each row's values y as z = (f(y) − centre) / unit, where f(y) is y or log(y + offset)."""

    is_log: Array  # all are (rows, 1)
    offset: Array
    centre: Array
    unit: Array

    @classmethod
    def fit(cls, windows: Array, wants_log: Array) -> tuple["Scaling", Array]:
        """Return the scaling, which takes logarithms only if no value is negative, and z."""
        least, mean = extremes(windows)[0][:, None], known_mean(windows)[:, None]
        is_log = wants_log[:, None] & (least >= 0) & (mean > 0)
        plain = cls(is_log, np.maximum(0.1 * mean - least, 0), np.zeros(1), np.ones(1))
        values = plain.forward(windows)
        centre = forward_filled(values)[:, -1:]
        unit = known_mean(np.abs(values - centre))[:, None]
        scaling = plain._replace(centre=centre, unit=unit)
        return scaling, ((values - centre) / np.where(unit > 0, unit, 1)).astype(np.float32)

    def forward(self, y: Array) -> Array:
        values = np.log(np.maximum(y + self.offset, 1e-300), out=y.copy(), where=self.is_log)
        return np.asarray((values - self.centre) / np.where(self.unit > 0, self.unit, 1))

    def inverse(self, z: Array) -> Array:
        values = self.centre + self.unit * z
        amounts = np.exp(np.minimum(values, 700)) - self.offset
        return np.asarray(np.where(self.is_log, amounts, values))


class Encoded(NamedTuple):
    """The network's inputs, and what turns its outputs into values."""

    inputs: Array  # (rows, inputs)
    scaling: Scaling
    profile: Profile
    adjusted: Array  # (rows, length): z less the season
    level: Array  # (rows, 1): of the adjusted values, from which quantiles depart
    mean_level: Array  # the same for means
    spread: Array  # (rows, 1): the usual change in a step

    def quantile_targets(self, future: Array) -> Array:
        """Return what the network should give for these values, which are (rows, STEPS)."""
        return np.asarray(np.arcsinh((self._adjust(future) - self.level) / (2 * self.spread)))

    def mean_targets(self, future: Array) -> Array:
        return np.asarray((self._adjust(future) - self.mean_level) / self.spread)

    def adjusted_forecasts(self, quantiles: Array, means: Array) -> Array:
        """Undo both kinds of target: (3, rows, STEPS) and (rows, STEPS) to (4, rows, STEPS)."""
        # The network never saw a season with no noise at all, and there it has nothing to add.
        limit = np.where(self.spread < 1e-3, 1, 8)
        departures = 2 * self.spread * np.sinh(quantiles.clip(-limit, limit))
        means = means.clip(-4 * limit, 4 * limit)
        return np.vstack([self.level + departures, [self.mean_level + self.spread * means]])

    def _adjust(self, future: Array) -> Array:
        return np.asarray(self.scaling.forward(future) - self.profile.over(0, STEPS))


def are_counts(windows: Array) -> Array:
    """Tell which rows hold small counts or many zeros, whose median says little."""
    recent = windows[:, -CONTEXT:]
    known, zeros = np.maximum((~np.isnan(recent)).sum(axis=1), 1), (recent == 0).sum(axis=1)
    mean = known_mean(recent)
    is_small = are_whole(recent) & (mean <= SMALL_COUNT)
    # The squared changes of Poisson counts average twice their mean. Whole numbers that are far
    # smoother, such as a growing staff, are amounts.
    is_noisy = (known_mean(np.diff(recent) ** 2) >= mean) | (zeros > 1)
    is_sparse = zeros > _MANY_ZEROS * known
    return np.asarray(((is_small & is_noisy) | is_sparse) & ~(recent < 0).any(axis=1))


def encode(windows: Array, period: float, wants_log: Array) -> Encoded:
    """Encode windows, each of which has a value. A period of 1 means that there is no season."""
    windows = windows[:, -max(CONTEXT, int(cycles_used(period) * period) + 2) :]
    scaling, z = Scaling.fit(windows, wants_log)
    profile = seasonal_profile(z, period)
    adjusted = z - profile.over(-z.shape[1], 0)
    filled = forward_filled(adjusted)
    context = latest(filled, int(np.clip(16 * -(-z.shape[1] // 16), 48, CONTEXT)))

    sizes = np.abs(np.diff(filled[:, -CONTEXT:]))
    spread = (0.9 * recent_mean(sizes, 24) + 0.1 * known_mean(sizes) + 1e-4)[:, None]
    last = np.where(np.isnan(context[:, -3:]), context[:, -1:], context[:, -3:])
    level = np.sort(last, axis=1)[:, 1:2]
    x = (context - level) / spread

    ahead = profile.over(0, STEPS) / spread
    last_cycle = (latest(filled, round(period)) - level) / spread
    last_cycle = zero_filled(last_cycle - known_mean(last_cycle)[:, None])
    shapes = [
        x[:, -_SINGLE_VALUES:],
        np.diff(x[:, -_SINGLE_CHANGES - 1 :]) * 2,
        latest(known_mean(x[:, -96:].reshape(len(x), -1, 4)), 96 // 4),
        latest(known_mean(x.reshape(len(x), -1, 16)), CONTEXT // 16),
        last_cycle[:, phases(period, 0, STEPS)],
        ahead,
    ]
    summaries = [*_dynamics(x), *_kind(windows, scaling, profile, spread[:, 0])]
    inputs = np.hstack(
        [np.arcsinh(zero_filled(np.hstack(shapes)) / 2), np.array(summaries, np.float32).T]
    )
    mean_level = recent_mean(context, 6)[:, None]
    return Encoded(inputs, scaling, profile, adjusted, level, mean_level, spread)


def _dynamics(x: Array) -> list[Array]:
    """Return statistics of the scaled context that would take a network long to learn."""
    x = x[:, -128:]
    changes = np.diff(x)
    drift = known_mean(changes)
    centred = zero_filled(changes - drift[:, None]).clip(-4, 4)
    sizes, energy = np.abs(changes), np.einsum("ij,ij->i", centred, centred) + 1e-3
    count = (~np.isnan(x)).sum(axis=1)
    variogram = [known_mean(np.abs(x[:, k:] - x[:, :-k])) for k in _VARIOGRAM_LAGS]
    products = [np.einsum("ij,ij->i", centred[:, k:], centred[:, :-k]) for k in (1, 2, 3)]
    return [
        *np.log(np.array([*variogram, recent_mean(sizes, 4), energy / count]) + 0.1),
        *(3 * np.array(products) / energy),
        2 * drift,
        2 * recent_mean(changes, 8),
        np.arcsinh(drift * np.sqrt(count)),
        known_mean(np.sqrt(sizes)) * 4 - 3,  # low if a few changes are far larger than the rest
        np.log(count) - 3.5,
        6 / count,
    ]


def _kind(windows: Array, scaling: Scaling, profile: Profile, spread: Array) -> list[Array]:
    """Return what is known of the series beside its shape: its scale, signs, zeros and season."""
    recent, is_log = windows[:, -CONTEXT:], scaling.is_log[:, 0]
    is_signed, count = (recent < 0).any(axis=1), (~np.isnan(windows)).sum(axis=1)
    step = spread * scaling.unit[:, 0]
    height = np.where(is_log, 1, np.abs(recent_mean(recent, 3))) / np.maximum(step, 1e-300)
    is_zero = np.where(np.isnan(recent), np.nan, recent == 0)
    ones, period = np.ones(len(windows)), profile.period
    return [
        is_log,
        np.asarray(is_signed),
        are_counts(recent),
        np.where(is_signed, 0, np.log(height.clip(0.01, 1e4) + TINY) / 2 - 1),
        2 * recent_mean(is_zero, 3),
        2 * recent_mean(is_zero, 24),
        profile.strength,
        2 * profile.newest_weight,
        np.minimum(count / period, 4) / 2 - 1,
        ones * np.log(period) / 2,
        *np.outer(round(period) == _MARKED_PERIODS, ones),
    ]
