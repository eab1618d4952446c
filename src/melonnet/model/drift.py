"""How far the targets may have wandered, for rows dated outside the training rows' span."""

from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array


@dataclass(frozen=True)
class Drift:
    """A random walk with a trend along one date column.

    Times are in the units of that column's channel. Slopes and variances, one for each target,
    are on the scale of the intervals' residuals.
    """

    channel: int
    first: float
    last: float
    slopes: tuple[float, ...]
    variances: tuple[float, ...]  # that the walk gains in a unit of time

    def overshoot(self, channels: Array) -> Array:
        """Return each row's time past the last date, negative before the first, and else 0."""
        times = channels[:, self.channel].astype(np.float64)
        return np.asarray(np.nan_to_num(times - times.clip(self.first, self.last)))

    def variance(self, overshoot: Array) -> Array:
        """Return the variance (rows, targets) of the walk, and of its estimated trend."""
        distance = np.abs(overshoot)
        return np.outer(distance * (1 + distance / (self.last - self.first)), self.variances)
