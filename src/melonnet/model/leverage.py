"""How far a row lies from the training rows, judged from a summary that holds none of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.engine.network import Network, blend

_BLOCK_ROWS = 1024  # whose outputs stay in the cache
_ORDINARY_SHARE, _FAR = 0.02, 9  # of the rows; times the linear limit
_MAX_NOVELTY = 1.5
_SCREENED_ROWS = 10_000
_NO_ROWS = np.empty(0, np.intp)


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
        return self._ratios(channels)[:, 0] * self.limit

    def unlike_rows(self, channels: Array, ignore_chance: bool = False) -> Array:
        """Return the positions of the rows past a limit.

        With `ignore_chance`, return none if they are as few and as near as in an ordinary table.
        A long table is then judged from a sample first.
        """
        if ignore_chance and len(channels) > 2 * _SCREENED_ROWS:
            sample = channels[sample_rows(len(channels), _SCREENED_ROWS)]
            if not len(self.unlike_rows(sample, ignore_chance)):
                return _NO_ROWS
        ratios = self._ratios(channels)
        if not np.count_nonzero(is_past := ratios > 1):
            return _NO_ROWS
        rows = np.flatnonzero(is_past.any(axis=1))
        is_ordinary = len(rows) <= _ORDINARY_SHARE * len(channels) and ratios[:, 1].max() <= _FAR
        return _NO_ROWS if ignore_chance and is_ordinary else rows

    def novelty(self, channels: Array) -> Array:
        """Return the error to expect from extrapolating, in the target's standard deviations.

        It is 0 for an ordinary row, and grows with the logarithm of the distance past a limit.
        """
        distances = np.sqrt(self._ratios(channels).max(axis=1, initial=1))
        novelty: Array = np.log(distances).clip(max=_MAX_NOVELTY)
        return novelty

    def _ratios(self, channels: Array) -> Array:
        """Return each row's full and linear leverages over their limits, as (rows, 2)."""
        if len(channels) > _BLOCK_ROWS:
            starts = range(0, len(channels), _BLOCK_ROWS)
            return np.vstack([self._ratios(channels[at : at + _BLOCK_ROWS]) for at in starts])
        whitened = blend([self.network], [1.0], channels)
        ratios: Array = np.square(whitened, out=whitened) @ self._inverse_limits
        return ratios

    @cached_property
    def _inverse_limits(self) -> Array:
        is_linear = np.arange(self.network.sizes[-1]) < self.linear_outputs
        return np.column_stack(
            [np.ones(len(is_linear)) / self.limit, is_linear / self.linear_limit]
        )
