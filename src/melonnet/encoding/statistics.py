"""Summary statistics of a column of numbers, which can be added over a table's blocks."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from melonnet.arrays import Array

_MIN_TAIL_VALUES = 4
_MIN_SKEW, _MAX_SKEW = 1.5, 20.0  # the longer side of the middle value, over the shorter


@dataclass(frozen=True)
class Extent:
    gaps: int = 0
    count: int = 0  # of the other cells
    least: float = math.inf
    most: float = -math.inf
    mean: float = 0.0
    std: float = 0.0

    @classmethod
    def of(cls, cells: Array, centre: float | None = None) -> "Extent":
        """Measure a column. `centre` is any typical value, subtracted to keep precision."""
        values = cells[~np.isnan(cells)]
        if not len(values):
            return cls(gaps=len(cells))
        # Subtracting a value first leaves a constant exactly constant.
        mean = float(values[0] + (values - values[0]).mean())
        std = _std(values - (mean if centre is None else centre))
        least, most = float(values.min()), float(values.max())
        return cls(len(cells) - len(values), len(values), least, most, mean, std)

    def __add__(self, other: "Extent") -> "Extent":
        gaps, count = self.gaps + other.gaps, self.count + other.count
        if not other.count:
            return replace(self, gaps=gaps)
        old, new, shift = self.count / count, other.count / count, other.mean - self.mean
        pooled = math.hypot(
            math.sqrt(old) * self.std, math.sqrt(new) * other.std, math.sqrt(old * new) * shift
        )
        least, most = min(self.least, other.least), max(self.most, other.most)
        return Extent(gaps, count, least, most, self.mean + new * shift, pooled)


def as_floats(cells: pd.Series) -> Array:
    """Return numbers and booleans as they are, and dates as days since 1970."""
    values: Array = cells.to_numpy()
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return values.astype(np.float64, copy=False)


def _std(deviations: Array) -> float:
    """Return the standard deviation, even of values whose squares would overflow or vanish."""
    largest = float(np.abs(deviations).max())
    return largest and largest * float(np.std(deviations / largest))


def tail_length(values: Array, chance: float) -> float:
    """Return how far past the end of a skewed sample a new value lies with that chance.

    It is negative for a tail to the left, and 0 if the sample has no tail. The estimate is from
    the shifted lognormal distribution that has the sample's ends and its middle value.
    """
    if len(values) * chance >= 1:
        return 0.0
    distinct = np.unique(values)
    if len(distinct) < _MIN_TAIL_VALUES:
        return 0.0
    middle = float(distinct[(len(distinct) - 1) // 2] + distinct[len(distinct) // 2]) / 2
    near, far = sorted(distinct[[0, -1]].tolist(), key=lambda end: abs(end - middle))
    skew = min((far - middle) / (middle - near or 1), _MAX_SKEW)
    if not skew > _MIN_SKEW or np.count_nonzero(values == far) > 1:  # a repeated end is a limit
        return 0.0
    quantile = NormalDist().inv_cdf
    power = quantile(chance) / quantile(1 / (len(values) + 1))
    return float((far - middle) * (skew**power - skew) / (skew - 1))
