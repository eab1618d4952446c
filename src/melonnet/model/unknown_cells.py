"""The error that comes of not knowing a cell: a blank, or a category that the model lacks.

Held-out errors show it only if training had many such rows. Otherwise it is measured by putting
typical values in the cell's place, and seeing how far the prediction moves.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.model.distribution import Distribution

_ENOUGH_ROWS = 40  # with the same kind of unknown cell, for held-out errors to show its cost
_TYPICAL_ROWS = 24
_BLOCK_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class UnknownCells:
    """Each weight is the share of an unknown cell's variance that held-out errors miss."""

    typical: Array  # (rows, channels)
    nan_weights: Array  # (channels,)
    code_weights: tuple[tuple[int, float, float], ...]  # a channel, a code in it, and the weight

    @classmethod
    def of(cls, encoder: Encoder, distribution: Distribution) -> "UnknownCells":
        nan_weights, code_weights = np.ones(encoder.width, np.float32), []
        for column, at in zip(encoder.columns, encoder.starts, strict=False):
            if not isinstance(column, TextColumn):
                nan_weights[at : at + column.width] = _weight(column.gaps) * (not column.blank)
                continue
            for code, rows in ((column.rare_code, column.rare), (column.gap_code, column.gaps)):
                if column.levels and 0 < rows < _ENOUGH_ROWS:
                    code_weights.append((at, code, _weight(rows)))
        typical = distribution.invent_rows(encoder, _TYPICAL_ROWS)
        return cls(typical, nan_weights, tuple(code_weights))

    def variances(
        self, channels: Array, centres: Array, predict: Callable[[Array], Array]
    ) -> Array:
        """Return the variance (rows, targets) to add to each row's prediction in `centres`."""
        weights = np.isnan(channels) * self.nan_weights
        for at, code, weight in self.code_weights:
            weights[channels[:, at] == code, at] = weight
        variances, affected = np.zeros(centres.shape), np.flatnonzero(weights.any(axis=1))
        typical, step = self.typical.astype(channels.dtype), _BLOCK_VALUES // self.typical.size + 1
        for start in range(0, len(affected), step):
            rows = affected[start : start + step]
            filled = np.where(weights[rows, None] > 0, typical, channels[rows, None])
            moved = predict(filled.reshape(-1, filled.shape[2])).reshape(*filled.shape[:2], -1)
            squares = np.square(moved - centres[rows, None]).mean(axis=1)
            variances[rows] = weights[rows].max(axis=1, keepdims=True) * squares
        return variances


def _weight(training_rows: int) -> float:
    return max(1 - training_rows / _ENOUGH_ROWS, 0)
