"""Teaching a Gaussian process to one layer of tanh units.

On a few dozen rows a process generalises better than gradient descent does, but it has to keep the
rows. So it predicts many invented rows, and the network is fitted to those predictions instead.
"""

import math
from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.features import CHANNEL, LEVEL, expanded
from melonnet.engine.gaussian_process import FOR_PREDICTION, GaussianProcess
from melonnet.engine.loop import TrainingRun
from melonnet.engine.rows import gather

_INVENTED_ROWS_PER_UNIT = 4
_MOST_SWAPPED, _MOST_JITTER = 0.4, 0.5  # of a row's cells; of a column's standard deviation
_STEEPNESS = 0.3, 1.5  # the range of a unit's slope, per length of the kernel
_PENALTY = 0.01


@dataclass(frozen=True)
class Distillation:
    """Solves a network with one hidden layer, which is drawn at random to suit the kernel."""

    def solve(self, run: TrainingRun) -> None:
        X, Y, weight, _ = gather(run.rows.blocks)
        features, rng = run.network.features, np.random.default_rng(run.seed)
        (v, gamma), (w, theta) = run.network.layers
        units, is_level = len(gamma), features[LEVEL] >= 0
        is_number = ~np.isin(np.arange(X.shape[1]), features[CHANNEL, is_level])
        real = expanded(features, X)
        invented = expanded(features, _invent(X, is_number, _INVENTED_ROWS_PER_UNIT * units, rng))
        # A column's ends then lie 1 apart, as do two levels of a category.
        spans = np.where(is_level, math.sqrt(2), np.ptp(real, axis=0))
        spans[spans == 0] = 1
        owners = np.unique(features[CHANNEL], return_inverse=True)[1]
        processes = [
            GaussianProcess(
                real / spans, owners, y, weight if len(weight) else None, FOR_PREDICTION
            )
            for y in Y.T.astype(np.float64)
        ]
        run.poll()

        # The units serve the outputs in turn, and each bends near one of the invented rows.
        lengths = np.resize([spans * each.kernel.lengths for each in processes], v.T.shape)
        v[:] = rng.normal(size=v.shape) * rng.uniform(*_STEEPNESS, units) / lengths.T
        gamma[:] = rng.normal(0, 0.3, units) - np.vecdot(invented[:units], v.T)
        hidden = np.column_stack([np.tanh(invented @ v + gamma), np.ones(len(invented))])
        taught = np.column_stack([each.predict(invented / spans) for each in processes])
        fit = np.linalg.solve(hidden.T @ hidden + _PENALTY * np.eye(units + 1), hidden.T @ taught)
        w[:], theta[:] = fit[:-1], fit[-1]


def _invent(X: Array, is_number: Array, count: int, rng: np.random.Generator) -> Array:
    """Return rows like X's: each takes some cells from a second row, and its numbers are moved."""
    rows, others = X[rng.integers(len(X), size=(2, count))]
    is_swapped = rng.random(rows.shape) < rng.uniform(0, _MOST_SWAPPED, (count, 1))
    rows = np.where(is_swapped, others, rows)
    spreads = np.nan_to_num(X).std(axis=0) * is_number
    return np.asarray(rows + rng.normal(0, spreads * rng.uniform(0, _MOST_JITTER, (count, 1))))
