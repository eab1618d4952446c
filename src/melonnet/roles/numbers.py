"""Whether a column of numbers acts on the targets by size, as a dose does, or as labels do."""

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.model.fingerprints import hash_rows
from melonnet.roles import screen
from melonnet.roles.sampling import GroupSample
from melonnet.roles.screen import MIN_T, Gain

_MIN_TREND_T = 2.8  # of a correlation over the distinct values
_MIN_TREND_GAIN = 0.4  # as a share of the error
_MAX_AUTOCORRELATION = 0.5  # between labels that are next to each other


class NumberEffect:
    """Held-out residuals without a column, with a curve of its size, and with each value's rows."""

    def __init__(self, name: str, cells: pd.Series, sample: GroupSample) -> None:
        others, numbers = sample.features.matrix(name), sample.features.numbers(name)
        # Replicates of one condition are alike whatever the column, so they count once.
        rows = np.flatnonzero(~pd.Series(hash_rows(np.c_[others, sample.groups])).duplicated())
        others, numbers, Y, groups = (a[rows] for a in (others, numbers, sample.Y, sample.groups))
        self.groups, self._z = groups, screen.standardised(as_floats(cells)[sample.rows[rows]])
        self._unused = screen.held_out_residuals(others, Y, groups)
        by_size = screen.smallest(
            screen.held_out_residuals(np.c_[others, added], Y, groups)
            for added in screen.shapes(self._z, numbers)
        )
        self._new = screen.smallest([self._unused, by_size])
        self._known = screen.residuals_within_groups(self._new, groups, numbers[:, :0])
        self.of_size = Gain.between(self._unused, by_size)
        self.of_value = Gain.between(self._new, self._known)  # beyond that of size

    @property
    def has_trend(self) -> bool:
        """Whether a number's size tells something about the targets, as no label's does."""
        means, values = self._means(self._unused), self._means(self._z[:, None])
        line = _cosine(values @ (values.T @ means), means)
        t = max(line, self._autocorrelation(self._unused)) * np.sqrt(len(means))
        return bool(t > _MIN_TREND_T or self.of_size.of_error > _MIN_TREND_GAIN)

    @property
    def is_irregular(self) -> bool:
        """Whether the values differ all along. One odd value, or a wave, is part of a curve."""
        by_group = Gain.between(self._new, self._known, self.groups)
        is_widespread = self.of_value.t >= 2 * MIN_T and by_group.t >= MIN_T
        return is_widespread and self._autocorrelation(self._new) <= _MAX_AUTOCORRELATION

    def _means(self, values: Array) -> Array:
        """Return the centred mean of each distinct number's rows, in the numbers' order."""
        means = screen.group_means(values, self.groups)
        return np.asarray(means - means.mean(axis=0))

    def _autocorrelation(self, residuals: Array) -> float:
        means = self._means(residuals)
        return float(np.vdot(means[1:], means[:-1]) / (np.vdot(means, means) + 1e-12))


def _cosine(a: Array, b: Array) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))
