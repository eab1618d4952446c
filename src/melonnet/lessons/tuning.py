"""A rate and a target error to suit a table, from short trial runs.

The trials have starts and a length of their own, so that a learner who changes the seed, the
weights or the epochs still aims at the same target.
"""

from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.lessons.notation import counted, fixed, num
from melonnet.lessons.run import TARGET, starting_weights
from melonnet.lessons.sample import Sample
from melonnet.messages import tr
from melonnet.parallel.pool import side_by_side
from melonnet.textbook import BPNetwork

RATES = (0.05, 0.15, 0.5, 1.5, 5.0, 15.0, 50.0)
_STARTS, _EPOCHS = 3, 1000
LEARNED = 0.9  # as a share of a constant answer's error, the most that shows any learning
_RISE_COST = 5
_SLACK = 0.04  # of the error that can be shed; on XOR, that makes the usual target


class Trials:
    """One mode of BP, at each of `RATES` from each of a few starts."""

    def __init__(self, sample: Sample, hidden: int, mode: str, epochs: int = _EPOCHS) -> None:
        self.sample = sample
        self.epochs = sample.epochs(None, epochs, hidden, runs=2 * len(RATES) * _STARTS)

        def errors(eta: float, seed: int) -> Array:
            network = BPNetwork(
                init=starting_weights(sample, hidden, seed, None), eta=eta, mode=mode,
                shuffle=sample.is_shuffled and mode == "standard",
                max_epochs=self.epochs, target_error=0,
            )  # fmt: skip
            return network.fit(sample.X, sample.Y).history_.train

        runs = [partial(errors, eta, seed) for eta in RATES for seed in range(_STARTS)]
        curves = np.reshape(side_by_side(runs), (len(RATES), _STARTS, -1))
        # The mean error over whole runs favours a quick and reliable rate. Standard BP jitters
        # by nature, but if accumulated BP's error rises, its steps are too long.
        rises = np.diff(curves).clip(0).mean(axis=(1, 2)) if mode == "accumulated" else 0
        self.best_rate = RATES[(curves.mean(axis=(1, 2)) + _RISE_COST * rises).argmin()]
        # Where each run settled; a lucky dip doesn't count.
        self._ends = np.median(curves[..., self.epochs * 9 // 10 :], axis=2)
        self.floor = float(self._ends.min())

    @property
    def target(self) -> float:
        """The usual one if it is within reach and worth reaching; or else just above the floor."""
        baseline = self.sample.baseline
        if self.floor < TARGET < 1.25 * _SLACK * baseline:
            return TARGET
        exact = min(self.floor + _SLACK * (baseline - self.floor), LEARNED * baseline)
        step = 10.0 ** (np.floor(np.log10(exact)) - 1)  # of the second significant digit
        return float(f"{min(exact // step + 1, LEARNED * baseline // step) * step:.2g}")

    def rate_near(self, usual: float) -> float:
        """The usual rate if most trials reached the target with it, and otherwise the best."""
        suits = np.median(self._ends[RATES.index(usual)]) < self.target
        return usual if suits else self.best_rate

    def account(self) -> str:
        return tr(
            "The target of {target} is set for this table: giving every row the same answer makes "
            "E = {baseline}, and trial runs of {epochs}, at rates from {low} to {high}, got down "
            "to {floor}.",
            target=num(self.target), baseline=fixed(self.sample.baseline), floor=fixed(self.floor),
            epochs=counted(self.epochs, "epoch"), low=num(RATES[0]), high=num(RATES[-1]),
        )  # fmt: skip
