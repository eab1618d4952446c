"""The record of a training run: its loss curves, and why it stopped."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Measure
from melonnet.messages import mark, ntr, tr


class Stop(StrEnum):
    LIMIT = "limit"
    TARGET = "target"
    PATIENCE = "patience"
    PLATEAU = "plateau"
    CONVERGED = "converged"
    DIVERGED = "diverged"


_UNITS: dict[Measure, str] = {
    "squared_error": mark("half squared error"),
    "sigmoid_squared_error": mark("half squared error"),
    "absolute_error": mark("absolute error"),
    "huber": mark("Huber loss"),
    "poisson": mark("half Poisson deviance"),
    "binary_cross_entropy": mark("log loss"),
    "softmax_cross_entropy": mark("log loss"),
    "pinball": mark("pinball loss"),
    "mistakes": mark("share of rows wrong"),
    "probability_error": mark("error in the probabilities"),
}


@dataclass(frozen=True, eq=False)
class History:
    """Curves of (epochs,). `train` and `validation` share `measure`; `objective` adds penalties.

    An epoch of a second-order solver is one iteration. `validation` is empty if no rows were held
    out. `kept_epoch` counts from 1. If the start was searched for, `search` is (generations,): the
    least objective so far, on the rows that the search sampled.
    """

    measure: Measure
    objective: Array
    train: Array
    validation: Array
    kept_epoch: int
    stop: Stop
    effective_parameters: float | None = None
    search: Array = field(default_factory=lambda: np.empty(0))

    @property
    def unit(self) -> str:
        return tr(_UNITS[self.measure])

    @property
    def epochs(self) -> int:
        return len(self.train)

    @property
    def kept_loss(self) -> float:
        """The loss of the kept weights, on the validation rows if there are any."""
        curve = self.validation if len(self.validation) else self.objective
        return float(curve[self.kept_epoch - 1])

    @property
    def cause(self) -> str:
        """Why training stopped, as a clause."""
        return {
            Stop.LIMIT: ntr(
                "it reached the limit of {count:,} epoch",
                "it reached the limit of {count:,} epochs", self.epochs,
            ),
            Stop.TARGET: ntr(
                "the training error fell below its target after {count:,} epoch",
                "the training error fell below its target after {count:,} epochs", self.epochs,
            ),
            Stop.PATIENCE: ntr(
                "the validation loss stopped improving after {count:,} epoch",
                "the validation loss stopped improving after {count:,} epochs", self.epochs,
            ),
            Stop.PLATEAU: ntr(
                "the training loss stopped improving after {count:,} epoch",
                "the training loss stopped improving after {count:,} epochs", self.epochs,
            ),
            Stop.CONVERGED: ntr(
                "it converged after {count:,} epoch",
                "it converged after {count:,} epochs", self.epochs,
            ),
            Stop.DIVERGED: ntr(
                "it diverged after {count:,} epoch",
                "it diverged after {count:,} epochs", self.epochs,
            ),
        }[self.stop]  # fmt: skip

    @property
    def reason(self) -> str:
        """Why training stopped, and which weights were kept if not the last."""
        restored = mark("{cause}; the best weights, from epoch {epoch:,}, were restored")
        is_last = self.kept_epoch == self.epochs
        return self.cause if is_last else tr(restored, cause=self.cause, epoch=self.kept_epoch)

    def then(self, later: "History") -> "History":
        """Return the history of this run followed by its continuation."""
        validation = later.validation
        if len(validation):  # epochs that had no validation rows become gaps in the curve
            before = self.validation if len(self.validation) else np.full(self.epochs, np.nan)
            validation = np.concatenate([before, validation])
        return replace(
            later,
            objective=np.concatenate([self.objective, later.objective]),
            train=np.concatenate([self.train, later.train]),
            validation=validation,
            kept_epoch=self.epochs + later.kept_epoch,
            search=np.concatenate([self.search, later.search]),
        )
