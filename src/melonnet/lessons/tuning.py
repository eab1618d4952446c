"""Choose a rate and a target error to suit a table, from short trial runs.

The trials have starts and a length of their own, so that a learner who changes the seed, the
weights or the epochs still aims at the same target.
"""

from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.lessons.dataset import LessonData
from melonnet.lessons.notation import counted, fixed, num
from melonnet.lessons.run import TARGET_ERROR, VISIBLE, starting_weights
from melonnet.messages import tr
from melonnet.parallel.pool import side_by_side
from melonnet.textbook import BPNetwork

TRIAL_RATES = (0.05, 0.15, 0.5, 1.5, 5.0, 15.0, 50.0)
_STARTS, _TRIAL_EPOCHS = 3, 1000
MOST_ERROR_IF_LEARNED = 0.9  # as a share of the baseline's error
_RISE_COST = 5
_NEAR_TIE = 1.05  # rounding alone moves an oscillating run's cost by nearly this factor
_TARGET_MARGIN = 0.04  # of the way from floor to baseline; on XOR, that makes the usual target


class TrialRuns:
    """Short runs of one mode of BP, at each of TRIAL_RATES from each of a few starts."""

    def __init__(
        self, dataset: LessonData, hidden: int, mode: str, epochs: int = _TRIAL_EPOCHS
    ) -> None:
        self.dataset = dataset
        self.epochs = dataset.epochs(None, epochs, hidden, runs=2 * len(TRIAL_RATES) * _STARTS)

        def errors(eta: float, seed: int) -> Array:
            network = BPNetwork(
                init=starting_weights(dataset, hidden, seed, None), eta=eta, mode=mode,
                shuffle=dataset.is_shuffled and mode == "standard",
                max_epochs=self.epochs, target_error=0,
            )  # fmt: skip
            return network.fit(dataset.X, dataset.Y).history_.train

        runs = [partial(errors, eta, seed) for eta in TRIAL_RATES for seed in range(_STARTS)]
        curves = np.reshape(side_by_side(runs), (len(TRIAL_RATES), _STARTS, -1))
        # The mean error over whole runs favours a quick and reliable rate. Standard BP jitters
        # by nature, but if accumulated BP's error rises, its steps are too long.
        rises = np.diff(curves).clip(0) * (mode == "accumulated")
        costs = curves.mean(axis=(1, 2)) + _RISE_COST * rises.mean(axis=(1, 2))
        is_steady = rises.sum(axis=2).max(axis=1) < VISIBLE * dataset.baseline
        best = int(costs.argmin())
        if best and not is_steady[best] and costs[best - 1] < _NEAR_TIE * costs[best]:
            best -= 1  # the lower rate does as well, and is safer
        self.best_rate = TRIAL_RATES[best]
        # Where each run settled; a lucky dip doesn't count.
        self._ends = np.median(curves[..., self.epochs * 9 // 10 :], axis=2)
        self.floor = float(self._ends.min())

    @property
    def target(self) -> float:
        """The usual target error if it is reachable and worthwhile; or else one near the floor."""
        baseline = self.dataset.baseline
        if self.floor < TARGET_ERROR < 1.25 * _TARGET_MARGIN * baseline:
            return TARGET_ERROR
        highest = MOST_ERROR_IF_LEARNED * baseline
        exact = min(self.floor + _TARGET_MARGIN * (baseline - self.floor), highest)
        step = 10.0 ** (np.floor(np.log10(exact)) - 1)  # of the second significant digit
        return float(f"{min(exact // step + 1, highest // step) * step:.2g}")

    def rate_near(self, usual: float) -> float:
        """Return the usual rate if most trials reached the target with it, or else the best."""
        suits = np.median(self._ends[TRIAL_RATES.index(usual)]) < self.target
        return usual if suits else self.best_rate

    def describe_target(self) -> str:
        return tr(
            "The target of {target} is set for this table: giving every row the same answer makes "
            "E = {baseline}, and trial runs of {epochs}, at rates from {low} to {high}, got down "
            "to {floor}.",
            target=num(self.target), baseline=fixed(self.dataset.baseline),
            floor=fixed(self.floor), epochs=counted(self.epochs, "epoch"),
            low=num(TRIAL_RATES[0]), high=num(TRIAL_RATES[-1]),
        )  # fmt: skip
