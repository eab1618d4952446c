"""How far a row lies from the training rows, judged from a summary that holds none of them."""

from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.network import Network, blend

_BLOCK_ROWS = 1024  # whose outputs stay in the cache
_ORDINARY_SHARE, _FAR = 0.02, 9  # of the rows; times the limit


@dataclass(frozen=True, eq=False)
class Leverage:
    """A row's leverage h = φᵀ(ΦᵀΦ + Λ)⁻¹φ in a Bayesian linear model on fixed features φ.

    The network's hidden layer is φ, and its output layer whitens φ, so that h is the sum of the
    squared outputs. The noise's standard deviation times √h is a prediction's standard error.
    """

    network: Network
    median: float  # of the training rows' leverages, each measured with that row held out
    high: float  # their 95th percentile
    limit: float  # above this, a row is unlike the training rows
    # The first outputs alone give the leverage in a model on the inputs themselves. It varies less
    # among ordinary rows, so its own limit notices sooner that two columns have parted.
    linear_outputs: int
    linear_limit: float

    def __call__(self, channels: Array) -> Array:
        """Return the leverage (rows,) of encoded rows (rows, channels)."""
        return self._leverages(channels)[0]

    def unlike_rows(self, channels: Array, ignore_chance: bool = False) -> Array:
        """Return the positions of the rows past a limit.

        With `ignore_chance`, return none if they are as few and as near as in an ordinary table.
        """
        ratios = self._ratios(channels)
        rows = (ratios > 1).nonzero()[0]
        if ignore_chance and 0 < len(rows) <= _ORDINARY_SHARE * len(channels):
            return rows if ratios.max() > _FAR else rows[:0]
        return rows

    def novelty(self, channels: Array) -> Array:
        """Return 0 for each ordinary row, and up to 1 as a row's leverage passes a limit."""
        novelty: Array = 1 - 1 / np.sqrt(np.maximum(self._ratios(channels), 1))
        return novelty

    def _ratios(self, channels: Array) -> Array:
        full, linear = self._leverages(channels)
        return np.asarray(np.maximum(full / self.limit, linear / self.linear_limit))

    def _leverages(self, channels: Array) -> tuple[Array, Array]:
        """Return each row's leverage on all the features, and on the linear ones."""
        if len(channels) > _BLOCK_ROWS:
            starts = range(0, len(channels), _BLOCK_ROWS)
            full, linear = np.hstack(
                [self._leverages(channels[at:][:_BLOCK_ROWS]) for at in starts]
            )
            return full, linear
        whitened = blend([self.network], [1.0], channels)
        first = whitened[:, : self.linear_outputs]
        return np.vecdot(whitened, whitened), np.vecdot(first, first)
