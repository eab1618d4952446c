"""The one training loop: history, stopping, best weights and interrupts. Solvers plug into it."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.features import tabulate
from melonnet.engine.history import History, Stop
from melonnet.engine.interrupts import raise_if_cancelled
from melonnet.engine.network import Network
from melonnet.engine.objective import LossEvaluator, Objective
from melonnet.engine.rows import Rows
from melonnet.engine.searches.search import Search
from melonnet.engine.state import SolverState
from melonnet.engine.threads import ThreadTeam
from melonnet.errors import DivergedError
from melonnet.messages import tr

# Multiples of a bad network's loss: one that ends a run at once, one that a result must beat.
_DIVERGED, _ACCEPTABLE = 1e6, 10
_CLEARLY_WORSE = 1.1  # times the least validation loss
_MOST_EXPANDED = 1 << 23  # values


@dataclass(frozen=True)
class Stopping:
    max_epochs: int
    patience: int | None = None  # epochs without gaining `tol`, on the validation rows if any
    tol: float = 0.0
    overfit_patience: int | None = None  # epochs in a row whose validation loss is clearly worse
    target: float = -math.inf  # a training loss that is good enough
    by_probability_error: bool = False  # for classes, watch it in place of the loss
    exact: bool = False  # measure the training loss after each epoch, not on the way through it
    early: bool = True  # let any validation rows decide when to stop, and which weights to keep
    keep_best: bool = False  # otherwise, keep those with the least training loss, not the last


class Observer:
    """Receives callbacks from a run. Either method may raise to end the run."""

    threads = 1  # that the run may use

    def poll(self) -> None:
        """Called about every 0.1 s."""

    def see(self, first_epoch: int, snapshots: Array, train: Array, validation: Array) -> None:
        """Called with the parameters (epochs, parameters) and losses of some epochs, from 1."""


class Solver(Protocol):
    def solve(self, run: "TrainingRun") -> None:
        """Improve `run.network.params`, calling `run.record` while `run.epochs_allowed`."""


@dataclass(frozen=True, eq=False)
class Trained:
    network: Network
    history: History
    state: SolverState | None  # with which `train` continues exactly


class TrainingRun:
    """The data, stopping rule and history of one network's training. A solver reports to it."""

    def __init__(
        self, network: Network, rows: Rows, validation: Rows | None, objective: Objective,
        stopping: Stopping, seed: int, state: SolverState | None, observer: Observer,
    ) -> None:  # fmt: skip
        self.network, self.rows, self.objective = network, rows, objective
        self.stopping, self.seed, self.state = stopping, seed, state
        self._result = network  # which shares its parameters with any later `self.network`

        def poll() -> None:
            raise_if_cancelled()
            observer.poll()

        self.poll = poll
        self.team = ThreadTeam(observer.threads)
        self.evaluator = LossEvaluator(network, objective, self.poll, self.team)
        self.stop: Stop | None = None
        self.effective_parameters: float | None = None
        self.epochs = 0

        self._validation, self._observer = validation, observer
        self.validates = validation is not None and stopping.early
        self._restores = self.validates or stopping.keep_best
        self._curves: list[tuple[Array, Array, Array]] = []
        self._lowest, self._epochs_without_gain, self._epochs_overfitted = math.inf, 0, 0
        self._kept, self._kept_epoch, self._kept_loss = network.params.copy(), 0, math.inf
        self._bad_loss = self._measure_bad_loss()

    @property
    def epochs_allowed(self) -> int:
        """The epochs that may run before the next `record`, with no risk of missing a stop."""
        if self.stop:
            return 0
        allowed = self.stopping.max_epochs - self.epochs
        if (patience := self.stopping.patience) is not None:
            allowed = min(allowed, patience - self._epochs_without_gain)
        if (patience := self.stopping.overfit_patience) is not None:
            allowed = min(allowed, patience - self._epochs_overfitted)
        return allowed

    def expand_inputs(self) -> None:
        """Compute the rows' inputs once, if that pays for a solver that makes many full passes."""
        network, features = self.network, self.network.features
        count = self.rows.count + (self._validation.count if self._validation else 0)
        if features.size and count * network.sizes[0] <= _MOST_EXPANDED and not network.uses_lookup:
            self.rows = self.rows.expanded(features)
            self._validation = self._validation and self._validation.expanded(features)
            self.network = replace(network, features=tabulate([]))
            self.evaluator = LossEvaluator(self.network, self.objective, self.poll, self.team)

    def record(self, snapshots: Array, losses: Array, batch: int | None = None) -> None:
        """Record epochs from their parameters (epochs, parameters) and mean losses (epochs, 2)."""
        if self.stopping.exact:
            losses = self.evaluator.losses(snapshots, self.rows)
        column = int(self.stopping.by_probability_error)
        with np.errstate(all="ignore"):
            penalty = self.objective.penalty(self.network, snapshots, batch or self.rows.count)
        loss = np.where(np.isfinite(snapshots).all(axis=1), losses[:, 0], np.nan)
        objective, train, validation = loss + penalty, losses[:, column], np.empty(0)
        if self._validation is not None:
            validation = self.evaluator.losses(snapshots, self._validation)[:, column]
        watched = validation if self.validates else objective

        before = self.epochs
        for epoch_loss, epoch_watched in zip(loss.tolist(), watched.tolist(), strict=True):
            self._end_epoch(epoch_loss, epoch_watched)
            if self.stop:
                break
        if self._kept_epoch > before:
            self._kept[:] = snapshots[self._kept_epoch - before - 1]
        done = self.epochs - before
        self._curves.append((objective[:done], train[:done], validation[:done]))
        self._observer.see(before + 1, snapshots[:done], train[:done], validation[:done])

    def resume(self) -> None:
        """Undo a stop for lack of progress, after a solver has changed its rate or its rows."""
        self._epochs_without_gain = self._epochs_overfitted = 0
        self.stop = Stop.LIMIT if self.epochs >= self.stopping.max_epochs else None

    def _end_epoch(self, loss: float, watched: float) -> None:
        stopping = self.stopping
        self.epochs += 1
        if not loss < _DIVERGED * self._bad_loss:
            self.stop = Stop.DIVERGED
            return
        if watched < self._lowest or not self._restores:
            self._kept_epoch, self._kept_loss = self.epochs, loss
        self._epochs_without_gain = (
            0 if watched < self._lowest - stopping.tol else self._epochs_without_gain + 1
        )
        is_worse = self.validates and watched > _CLEARLY_WORSE * self._lowest
        self._epochs_overfitted = self._epochs_overfitted + 1 if is_worse else 0
        self._lowest = min(self._lowest, watched)
        if loss < stopping.target:
            self.stop = Stop.TARGET
        elif stopping.patience is not None and self._epochs_without_gain >= stopping.patience:
            self.stop = Stop.PATIENCE if self.validates else Stop.PLATEAU
        elif self._epochs_overfitted == stopping.overfit_patience:
            self.stop = Stop.PATIENCE
        elif self.epochs >= stopping.max_epochs:
            self.stop = Stop.LIMIT

    def _measure_bad_loss(self) -> float:
        """Return a bad loss, to recognise divergence by.

        It is the worse of the untrained network's and that of a constant as far off as the largest
        target.
        """
        sample = next(self.rows.pieces(64))
        untrained = self.evaluator.losses(
            self.network.params[None], Rows([sample], len(sample.indices))
        )
        largest = max(1.0, float(sample.Y.max()), -float(sample.Y.min()))
        return max(sample.Y.shape[1] * largest * largest, float(untrained[0, 0]))

    def finish(self, search: Array) -> Trained:
        if not self.epochs:  # a solver that took one step, or started at a minimum
            start = self.network.params[None]
            self.record(start, self.evaluator.losses(start, self.rows))
        is_lost = self.stop is Stop.DIVERGED and not self._restores
        if is_lost or not self._kept_loss < _ACCEPTABLE * self._bad_loss:
            raise DivergedError(
                tr("Training diverged by epoch {epoch}: the loss blew up.", epoch=self.epochs)
            )
        self.network.params[:] = self._kept
        objective, train, validation = map(np.concatenate, zip(*self._curves, strict=True))
        history = History(
            "probability_error" if self.stopping.by_probability_error else self.objective.loss,
            objective, train, validation,
            self._kept_epoch, self.stop or Stop.CONVERGED, self.effective_parameters, search,
        )  # fmt: skip
        return Trained(self._result, history, self.state)


def train(
    start: Network,
    rows: Rows,
    objective: Objective,
    solver: Solver,
    stopping: Stopping,
    *,
    validation: Rows | None = None,
    seed: int = 0,
    state: SolverState | None = None,
    search: Search | None = None,
    observer: Observer | None = None,
) -> Trained:
    """Train a copy of `start`. Neither it nor `state` changes, so an interrupt spoils nothing.

    A `search` looks for better initial weights first. It sees only `rows`, never `validation`.
    """
    network = start.with_params(start.params)
    run = TrainingRun(
        network, rows, validation, objective, stopping, seed, state, observer or Observer()
    )
    searched = search.improve(network, rows, objective, seed, run.poll) if search else np.empty(0)
    with closing(run.team):
        solver.solve(run)
        return run.finish(searched)
