"""Widening intervals where held-out errors say nothing: for unlike rows, and for new dates.

Everything here is on the scale of the intervals' residuals, and has the shape (rows, targets).
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.model.drift import Drift


class Band(NamedTuple):
    """Intervals from `centres − below` to `centres + above`."""

    centres: Array
    below: Array
    above: Array

    def ends(self, variances: Array, coverage: float) -> tuple[Array, Array]:
        """Return the bounds, after adding an independent normal error to each row."""
        margins = NormalDist().inv_cdf((1 + coverage) / 2) * np.sqrt(variances)
        return (
            self.centres - np.hypot(self.below, margins),
            self.centres + np.hypot(self.above, margins),
        )


def widened_bounds(
    band: Band,
    coverage: float,
    channels: Array,
    predict: Callable[[Array], Array],
    variances: Array,
    drifts: Sequence[Drift],
) -> tuple[Array, Array]:
    """Return the band's bounds, widened by `variances` and by the drift beyond the dates.

    A network carries its last slope on past the last date, though a walk may turn. So the bounds
    also take in a band around its prediction for the last date, moved along the long-run trend.
    """
    lower, upper = band.ends(variances, coverage)
    overshoots = [drift.overshoot(channels) for drift in drifts]
    if not np.any(overshoots):
        return lower, upper
    at_ends, trends = channels.copy(), np.zeros(lower.shape)
    for drift, overshoot in zip(drifts, overshoots, strict=True):
        at_ends[:, drift.channel] -= overshoot
        trends += np.outer(overshoot, drift.slopes)
        variances = variances + drift.variance(overshoot)
    is_outside = np.any(overshoots, axis=0)[:, None]
    centres = np.where(is_outside, predict(at_ends) + trends, band.centres)
    low, high = band._replace(centres=centres).ends(variances, coverage)
    return np.minimum(lower, low), np.maximum(upper, high)
