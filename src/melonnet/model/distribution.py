"""How the training rows were distributed, in a form from which typical rows can be invented.

It is a Gaussian copula: each column's quantiles, and a few common factors that make columns rise
and fall together. Neither part says which cells shared a row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.columns import Column, TextColumn
from melonnet.encoding.encoder import Encoder

INVENTED_ROWS = 100
_SAMPLE_ROWS, _SAMPLE_VALUES = 1000, 50_000
_ROWS_PER_QUANTILE, _ROWS_PER_FACTOR, _MOST_FACTORS = 3, 20, 8


@dataclass(frozen=True, eq=False)
class Distribution:
    quantiles: Array  # (columns, slices): of each column's first channel, with gaps last
    loadings: Array  # (columns, factors): each column's rank correlation with each factor

    @classmethod
    def learn(
        cls, encoder: Encoder, rows: int, encoded: Callable[[Array], Array]
    ) -> "Distribution":
        """Learn from a sample of so many rows, whose channels `encoded` gives by position."""
        most = min(max(_SAMPLE_VALUES // encoder.width, INVENTED_ROWS), _SAMPLE_ROWS)
        values = encoded(sample_rows(rows, most)).T[encoder.starts[:-1]]
        count = values.shape[1]
        slices = min(max(count // _ROWS_PER_QUANTILE, 2), INVENTED_ROWS)
        ordered = np.sort(values, axis=1)
        ranks = pd.DataFrame(values.T, copy=False).rank(na_option="bottom").to_numpy().T
        factors = min(count // _ROWS_PER_FACTOR, _MOST_FACTORS)
        return cls(ordered[:, slice_middles(slices, count)], _loadings(ranks, factors))

    @classmethod
    def assume(cls, encoder: Encoder) -> "Distribution":
        """Return independent normal columns within their ranges, for a model that stored none."""
        shares = (np.arange(INVENTED_ROWS) + 0.5) / INVENTED_ROWS
        normal = np.array([NormalDist().inv_cdf(share) for share in shares])
        quantiles = [
            normal
            if isinstance(c, TextColumn)
            else normal.clip((c.least - c.centre) / c.scale, (c.most - c.centre) / c.scale)
            for c in encoder.columns
        ]
        return cls(np.array(quantiles), np.zeros((len(quantiles), 0)))

    def invent_rows(self, encoder: Encoder, count: int = INVENTED_ROWS) -> Array:
        """Return encoded rows (rows, channels), which are the same at every call."""
        random, (columns, factors) = np.random.default_rng(0), self.loadings.shape
        unexplained = np.sqrt(np.maximum(1 - (self.loadings**2).sum(axis=1, keepdims=True), 0))
        scores = self.loadings @ random.normal(size=(factors, count))
        scores += unexplained * random.normal(size=(columns, count))
        ranks = scores.argsort(axis=1).argsort(axis=1)
        each = zip(encoder.columns, self.quantiles, ranks, strict=True)
        return np.column_stack([_channels(c, values, count)[order] for c, values, order in each])


def slice_middles(slices: int, count: int) -> Array:
    """Return the position in the middle of each of so many equal slices of `count` positions."""
    return (2 * np.arange(slices) + 1) * count // (2 * slices)


def _loadings(ranks: Array, factors: int) -> Array:
    """Return the leading principal components of the columns' correlations."""
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    # Subspace iteration, since a wide table's full decomposition would slow every fit.
    basis = np.random.default_rng(0).normal(size=(unit.shape[1], factors))
    for _ in range(2):
        basis = np.linalg.qr(unit.T @ (unit @ basis))[0]
    return np.asarray(unit @ basis, np.float32)


def _channels(column: Column, quantiles: Array, count: int) -> Array:
    """Return the column's channels (count, width) for the invented rows, in rising order."""
    if isinstance(column, TextColumn):
        ends = np.cumsum(column.code_counts or (1,))
        return ends.searchsorted(slice_middles(count, ends[-1]), "right")[:, None]
    values = quantiles[slice_middles(count, len(quantiles))]
    if not column.cycles:
        return values[:, None]
    days = pd.Series(values.astype(float) * column.scale + column.centre)
    return np.column_stack(column.channels(days, bounded=False)[0])
