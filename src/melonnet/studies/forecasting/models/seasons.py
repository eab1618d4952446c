"""The shape of a season, estimated for each window."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.windows import (
    TINY,
    known_mean,
    known_median,
    latest,
    zero_filled,
)

_DECAYS = np.array([0.3, 0.6, 0.8, 0.95], np.float32)  # of a cycle's weight, with each later cycle
_DECAY_LOG_PRIOR = np.log([0.05, 0.2, 0.45, 0.3], dtype=np.float32)
_TESTED_CYCLES = 5  # the latest, on which the decays compete
_OUTLIER = 5.0  # mean absolute deviations from the median at the same phase


class Profile(NamedTuple):
    """A season's additive effect at each phase. Phase 0 is the step after the window's last."""

    period: float
    effects: Array  # (rows, phases)
    strength: Array  # (rows,): from 0 if noise could explain the shape, to 1
    newest_weight: Array  # (rows,): the latest cycle's share in the estimate

    def over(self, start: int, stop: int) -> Array:
        """Return the effects at these steps. Step 0 is the first ahead, and −1 the latest."""
        return self.effects[:, phases(self.period, start, stop)]


@lru_cache(64)
def phases(period: float, start: int, stop: int) -> Array:
    """Return each step's place in its cycle. A period need not be whole, as a year of weeks."""
    steps = np.arange(start, stop)
    cycle_starts = np.round(np.floor((steps + 0.5) / period) * period)
    return np.asarray((steps - cycle_starts).clip(0, round(period) - 1).astype(int))


def cycles_used(period: float) -> int:
    return int(np.clip(400 // period, 6, 16))


def last_cycles(windows: Array, period: float, count: int) -> Array:
    """Return the last `count` cycles, newest first: (rows, cycles, phases)."""
    starts = np.round(period * np.arange(1, count + 1)).astype(int)
    return latest(windows, starts[-1])[:, np.arange(round(period)) - starts[:, None]]


def seasonal_profile(windows: Array, period: float, is_robust: bool = True) -> Profile:
    """Estimate the season from the changes between steps, which a trend or a new level spares.

    The changes at each phase are averaged over the cycles, with outliers clipped and older cycles
    discounted. Each harmonic of that average is then shrunk by a Wiener filter.
    """
    rows, length, width = *windows.shape, round(period)
    if width < 2 or length < width + 3:
        nothing = np.zeros(rows, np.float32)
        return Profile(period, np.zeros((rows, width), np.float32), nothing, nothing)
    count = min(cycles_used(period), int(np.ceil(length / period)))
    changes = last_cycles(np.diff(windows[:, -int(count * period) - 2 :]), period, count)
    if is_robust:
        median = known_median(changes)
        limit = _OUTLIER * known_mean(np.abs(changes - median).reshape(rows, -1))[:, None, None]
        changes = np.clip(changes, median - limit, median + limit)
    is_known, changes = (~np.isnan(changes)).astype(changes.dtype), zero_filled(changes)

    weights = is_known * _cycle_weights(changes, is_known)[:, :, None]
    weights /= weights.sum(axis=1, keepdims=True) + TINY
    mean = (weights * changes).sum(axis=1)
    concentration, is_seen = (weights**2).sum(axis=1), is_known.max(axis=1)
    deviations = np.fft.rfft(np.sqrt(weights) * (changes - mean[:, None]))[..., 1:]
    spare = (is_seen - concentration).sum(axis=1)  # phases' worth of evidence about the noise
    inflation = concentration.sum(axis=1) / np.maximum(spare, TINY)
    noise = (deviations.real**2 + deviations.imag**2).sum(axis=1) * inflation[:, None]

    harmonics = np.fft.rfft(mean)
    gain, strength = _wiener_gain(np.abs(harmonics[:, 1:]) ** 2, noise)
    strength *= np.clip(2 * spare / np.sqrt(width) - 0.3, 0, 1)
    harmonics[:, 0] = 0  # the mean change is the trend's
    harmonics[:, 1:] *= gain * strength[:, None]
    effects = np.fft.irfft(harmonics, width).cumsum(axis=1)
    effects -= effects.mean(axis=1, keepdims=True)
    return Profile(period, effects, strength, weights[:, 0].mean(axis=1))


def _cycle_weights(changes: Array, is_known: Array) -> Array:
    """Return (rows, cycles): a mix of the decays, by how well each predicted the latest cycles."""
    rows, count, width = changes.shape
    tested = min(_TESTED_CYCLES, count)
    ages = np.arange(count) - np.arange(tested)[:, None] - 1
    older = ((ages >= 0) * _DECAYS[:, None, None] ** ages).reshape(-1, count).astype(np.float32)
    shape = rows, len(_DECAYS), tested, width
    totals, masses = (older @ changes).reshape(shape), (older @ is_known).reshape(shape)
    is_test = is_known[:, None, :tested] * (masses[:, -1:] > 0)
    errors = (np.abs(totals / (masses + TINY) - changes[:, None, :tested]) * is_test).sum((2, 3))
    evidence = np.sqrt(is_test.sum(axis=(2, 3)))  # neighbouring errors are far from independent
    scores = _DECAY_LOG_PRIOR - 3 * evidence * np.log(errors + TINY)
    posterior = np.exp(scores - scores.max(axis=1, keepdims=True)) * (1 - _DECAYS)
    return np.asarray(posterior @ _DECAYS[:, None] ** np.arange(count, dtype=np.float32))


def _wiener_gain(power: Array, noise: Array) -> tuple[Array, Array]:
    """Return the share of each harmonic that is signal, and how sure it is that there is any."""
    ratio = power / (_smoothed(_smoothed(noise)) + 1e-6 * power + TINY)
    overall = (ratio.mean(axis=1) - 1) * np.sqrt(ratio.shape[1]) / 2.5
    strength = np.clip(np.maximum(overall, (ratio[:, 0] - 2) / 4), 0, 1)
    return 1 - 1 / np.maximum((ratio + _smoothed(ratio)) / 2, 1), strength


def _smoothed(spectra: Array) -> Array:
    padded = np.hstack([spectra[:, :1], spectra, spectra[:, -1:]])
    return np.asarray((padded[:, :-2] + spectra + padded[:, 2:]) / 3)
