"""Train a BP network for a lesson, and keep snapshots of its weights along the way."""

from bisect import bisect_right
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.loop import Observer
from melonnet.engine.network import count_parameters
from melonnet.errors import MelonError
from melonnet.lessons.dataset import LessonData
from melonnet.lessons.notation import counted, num
from melonnet.messages import mark, option, tr
from melonnet.textbook import BPNetwork, Weights

TARGET_ERROR = 0.005
MOST_FRAMES = 41
VISIBLE = 0.02  # the least change in E that a chart shows, as a share of the baseline's error
_KEPT_EPOCHS = np.unique(np.logspace(0, 6, 601).round().astype(int))  # 2% apart, with each 10ⁿ


class RecordedRun(Observer):
    """A network trained from `start`, with its weights after some of the epochs."""

    def __init__(
        self,
        start: Weights,
        dataset: LessonData,
        validation: LessonData | None = None,
        /,
        **settings: Any,
    ) -> None:
        self.dataset, self._kept = dataset, dict[int, Array]()
        held = (validation.X, validation.Y) if validation else ()
        self.network = BPNetwork(init=start, **settings)
        self.history = self.network.fit(dataset.X, dataset.Y, *held, observer=self).history_
        self.epochs = self.history.epochs
        kept, empty = self._kept | {self.epochs: self._latest}, start.to_network()
        self._snapshot_epochs = [0, *kept]
        self._snapshots = [
            start,
            *(Weights.from_network(empty.with_params(p)) for p in kept.values()),
        ]
        if self.network.patience:  # any other run ends as it was, even if it had been better
            self._snapshots[-1] = self.network.weights
        self.end = self._snapshots[-1]

    def see(self, first_epoch: int, snapshots: Array, train: Array, validation: Array) -> None:
        span = np.searchsorted(_KEPT_EPOCHS, [first_epoch, first_epoch + len(snapshots)])
        for epoch in _KEPT_EPOCHS[slice(*span)]:
            self._kept[int(epoch)] = snapshots[epoch - first_epoch].copy()
        self._latest = snapshots[-1].copy()

    def at(self, epoch: int) -> Weights:
        """Return the latest snapshot taken at or before an epoch."""
        return self._snapshots[bisect_right(self._snapshot_epochs, epoch) - 1]

    def describe_end(self, name: str) -> str:
        """Say whether the run reached its target error, and how well it fits."""
        sentence = mark("{name} had not reached the target of {target} after {epochs}: {score}.")
        if self.network.converged_:
            sentence = mark("{name} reached the target of {target} after {epochs}: {score}.")
        return tr(
            sentence, name=name, target=num(self.network.target_error),
            epochs=counted(self.epochs, "epoch"), score=self.dataset.describe_fit(self.end),
        )  # fmt: skip


def oscillates(errors: Array, baseline: float) -> bool:
    """Return whether a training error's rises, from epoch to epoch, add up to a visible amount."""
    return bool(np.diff(errors).clip(0).sum() >= VISIBLE * baseline)


def check_seed_is_used(dataset: LessonData, seed: int | None, weights: Array | None) -> None:
    """Refuse a seed if the given weights leave nothing for it to decide."""
    if seed is not None and weights is not None and not dataset.is_shuffled:
        raise MelonError(tr(
            "{seed} draws the starting weights, so give either it or {weights}.",
            seed=option("seed"), weights=option("weights"),
        ))  # fmt: skip


def starting_weights(dataset: LessonData, hidden: int, seed: int, given: Array | None) -> Weights:
    """Return the given weights, or random ones in (−1, 1), rounded for a hand calculation."""
    sizes = dataset.sizes(hidden)
    if given is None:
        given = np.random.default_rng(seed).uniform(-1, 1, count_parameters(sizes)).round(2)
    return Weights.from_flat(sizes, given)


def frame_epochs(last: int, power: float = 2) -> list[int]:
    """Choose the epochs to show, from 0 to `last`. A higher `power` shows more early ones."""
    kept = np.array([0, *_KEPT_EPOCHS[last > _KEPT_EPOCHS], last])
    wanted = last * np.linspace(0, 1, MOST_FRAMES) ** power
    return sorted(set(kept[np.searchsorted(kept, wanted)].tolist()))
