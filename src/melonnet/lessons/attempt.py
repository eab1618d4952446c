"""One method's run towards a target error, within a budget of passes over the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.loop import Observer
from melonnet.lessons.dataset import LessonData
from melonnet.lessons.run import oscillates
from melonnet.textbook import BPNetwork, Weights


class BudgetedRun(Observer):
    """Trains from each of `starts` in turn, on an equal part of the budget, until one succeeds.

    The budget is the last of `checkpoints`.

    Attributes:
        weights: The best weights seen.
        lowest: The lowest E so far at each of `checkpoints`. The last is that of `weights`.
        spent: How many evaluations it made, in a search and in training.
        oscillates: Whether E was still jumping up and down in the last start's second half.
    """

    def __init__(
        self, dataset: LessonData, starts: Sequence[Weights], checkpoints: Array, **settings: Any
    ) -> None:
        first = starts[0].to_network()
        self._best, self._error = first.params, dataset.error(starts[0])
        errors = [np.array([self._error])]  # before any evaluation, and then after each
        shares = np.array_split(np.arange(checkpoints[-1]), len(starts))
        for start, share in zip(starts, shares, strict=True):
            own: dict[str, Any] = {"max_epochs": len(share), **settings}  # a search leaves fewer
            network = BPNetwork(init=start, **own)
            history = network.fit(dataset.X, dataset.Y, observer=self).history_
            errors += [np.full(len(history.search) * network.population, np.inf), history.train]
            if network.converged_:
                break
        lowest = np.minimum.accumulate(np.concatenate(errors))
        self.spent, self.is_solved = len(lowest) - 1, bool(lowest[-1] < network.target_error)
        self.oscillates = oscillates(history.train[history.epochs // 2 :], dataset.baseline)
        self.lowest: Array = lowest[np.minimum(checkpoints, self.spent)]
        self.weights = Weights.from_network(first.with_params(self._best))

    def see(self, first_epoch: int, snapshots: Array, train: Array, validation: Array) -> None:
        if train.min() < self._error:
            self._best, self._error = snapshots[train.argmin()].copy(), train.min()
