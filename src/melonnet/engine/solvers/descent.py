"""Gradient descent, by SGD with momentum or by Adam, on batches of any size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Schedule
from melonnet.engine.backprop import RowBlock
from melonnet.engine.history import Stop
from melonnet.engine.kernels import sparse
from melonnet.engine.kernels.compiling import aligned, readonly
from melonnet.engine.kernels.random import shuffle
from melonnet.engine.kernels.sharing import new_task_buffer
from melonnet.engine.kernels.tiles import TILE_ROWS
from melonnet.engine.lookup import LEAST_BATCH
from melonnet.engine.loop import TrainingRun
from melonnet.engine.solvers.epochs import SEEN, STEPS, Batching, run_batches
from melonnet.engine.solvers.online import pad, run_rows
from melonnet.engine.solvers.updates import L1_DUE_BELOW, UpdateRule
from melonnet.engine.state import DescentState, SolverState
from melonnet.engine.workspace import odd_lines

_WARM_UP = 0.05  # the share of a cosine schedule over which the rate rises
_SNAPSHOT_VALUES = 1 << 18
_PRODUCTS_PER_THREAD = 2_000_000  # in a chunk's forward pass


class EpochRunner(Protocol):
    """Runs the epochs of gradient descent: on this machine, or on a cluster's partitions."""

    state: DescentState
    batch: int

    def advance(self) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Descent:
    adam: bool
    rate: float
    batch: int
    schedule: Schedule = "constant"
    power: float = 0.5  # of the rows seen, by which "invscaling" divides the rate
    momentum: float = 0.0  # β₁, for Adam
    nesterov: bool = False
    beta_2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    dropout: float = 0.0
    dropout_span: float | None = None  # the share of a cosine schedule over which it fades out
    shuffle: bool = True
    averaging: float = 0.0  # each step's share in a running mean, which replaces the weights
    smoothing: float = 0.0  # how far classes' targets move towards `prior`
    prior: tuple[float, ...] = ()
    groups: tuple[int, ...] = ()  # sizes of the runs of inputs that share a trainable gain (Adam)
    span: tuple[float, float] = (0.0, 1.0)  # the part of a cosine schedule that the run covers

    def solve(self, run: TrainingRun) -> None:
        self.run_epochs(run, MiniBatchEpochs(self, run))

    def run_epochs(self, run: TrainingRun, epochs: EpochRunner) -> None:
        run.state = state = epochs.state
        while run.epochs_allowed:
            run.record(*epochs.advance(), epochs.batch)
            stalled = run.stop in (Stop.PLATEAU, Stop.PATIENCE)
            if stalled and self.schedule == "adaptive" and self.rate / state.slowdown > 1e-6:
                state.slowdown *= 5
                run.resume()


class MiniBatchEpochs:
    """Runs epochs on this machine: several in a kernel's call if short, or else one in pieces."""

    def __init__(self, settings: Descent, run: TrainingRun) -> None:
        self.settings, self.run, self.network = settings, run, run.network
        self.batch = min(settings.batch, run.rows.count)
        self.steps_per_epoch = -(-run.rows.count // self.batch)
        objective, dtype = run.objective, run.network.params.dtype
        self.rule = UpdateRule(
            settings.adam, settings.nesterov,
            float(settings.momentum), float(settings.beta_2), float(settings.epsilon),
            float(objective.alpha), float(objective.l2), float(objective.l1),
            float(settings.weight_decay), float(settings.averaging),
        )  # fmt: skip
        self.batching = Batching(
            self.batch, objective.code, run.seed,
            float(settings.smoothing), np.array(settings.prior, dtype),
            np.array(settings.groups, np.int64),
        )  # fmt: skip
        extras = (settings.adam, settings.dropout, settings.averaging, settings.smoothing)
        in_place = self.batch == 1 and not (objective.l1 or any(extras))
        self.padded = pad(run.network) if in_place else None
        network, variant = run.network, str(dtype)
        skips_zeros = sparse.is_worthwhile(network.sizes, network.activation, self.batch) or None
        chunks = -(-self.batch // network.chunk)  # of one size, as a short one would be slow
        chunk = TILE_ROWS * -(-self.batch // (TILE_ROWS * chunks))
        self.work = network.workspace(chunk, self.batch < LEAST_BATCH, skips_zeros=skips_zeros)
        variant += "_sparse" if skips_zeros else ""
        multiplied = network.layout[bool(self.work.lookup.rows) :]
        products = chunk * sum(d * q for d, q, *_ in multiplied)
        self.helpers = max(min(run.team.threads, products // _PRODUCTS_PER_THREAD) - 1, 0)
        if self.helpers:
            task_buffer = new_task_buffer(1 + self.helpers)
            self.work, variant = self.work._replace(task_buffer=task_buffer), f"{variant}_shared"
        self.kernel = run_batches[variant]
        self.state = self._restore_state(run.state)
        self.first_step = int(self.state.clock[STEPS])

    def _restore_state(self, earlier: SolverState | None) -> DescentState:
        params, groups = self.network.params, len(self.settings.groups)
        moments = aligned((L1_DUE_BELOW + 1, odd_lines(len(params))), params.dtype)
        if not isinstance(earlier, DescentState) or len(earlier.gains) != groups:
            gains = np.tile([1.0, 0.0, 0.0], (groups, 1))
            return DescentState(moments, gains, clock=np.zeros(3, np.int64))
        moments[:] = earlier.moments
        gains, clock = earlier.gains.copy(), earlier.clock.copy()
        return replace(earlier, moments=moments, gains=gains, clock=clock)

    def advance(self) -> tuple[Array, Array]:
        """Run one epoch or more, and return the snapshots and losses for `TrainingRun.record`."""
        rows, params, most = self.run.rows, self.network.params, self.network.rows_per_call
        epochs = min(self.run.epochs_allowed, most // rows.count, _SNAPSHOT_VALUES // len(params))
        epochs = max(epochs, 1) if len(rows.blocks) == 1 else 1
        snapshots, losses = np.empty((epochs, len(params)), params.dtype), np.zeros((epochs, 2))
        seen, left = int(self.state.clock[SEEN]), rows.count
        with self.run.team.helping(self.work.task_buffer, self.helpers):
            for block, orders in self._orders(epochs):
                for start in range(0, orders.shape[1], most):
                    self.run.poll()
                    piece = readonly(np.ascontiguousarray(orders[:, start : start + most]))
                    left -= piece.shape[1]
                    self._visit(block, piece, left == 0, seen, snapshots, losses)
        self.state.epochs += epochs
        return snapshots, losses / rows.count

    def _visit(
        self, block: RowBlock, orders: Array, ends_epoch: bool, seen: int,
        snapshots: Array, losses: Array,
    ) -> None:  # fmt: skip
        params, state = self.network.params, self.state
        rates, dropouts = self._schedule(len(orders) * (orders.shape[1] // self.batch + 2), seen)
        if self.padded:
            run_rows[params.dtype](
                self.work, params, block, orders, self.batching.loss, self.rule, rates,
                state.moments, state.clock, self.padded, snapshots, losses,
            )  # fmt: skip
        else:
            self.kernel(
                self.work, params, block, orders, ends_epoch, self.batching, self.rule, rates,
                dropouts, state.moments, state.gains, state.clock, snapshots, losses,
            )  # fmt: skip

    def _orders(self, epochs: int) -> Iterator[tuple[RowBlock, Array]]:
        """Yield each block, and for each epoch the order in which to visit its rows."""
        rows, seed, epoch = self.run.rows, self.run.seed, self.state.epochs
        numbers = list(range(len(rows.blocks)))
        if self.settings.shuffle and len(numbers) > 1:
            np.random.default_rng([seed, epoch]).shuffle(numbers)
        for number in numbers:
            block = rows.block(number)
            orders = np.repeat(block.indices[None], epochs, axis=0)
            if self.settings.shuffle:
                shuffle[orders.dtype](orders, seed + number + 1, epoch)
            yield block, orders

    def _schedule(self, count: int, seen: int) -> tuple[Array, Array]:
        """Return the next `count` steps' rates and dropouts, in an epoch begun at `seen` rows."""
        settings, per_epoch = self.settings, self.steps_per_epoch
        done = int(self.state.clock[STEPS]) - self.first_step
        rates = np.full(count, settings.rate / self.state.slowdown)
        dropouts = np.full(count, float(settings.dropout))
        if settings.schedule == "invscaling":
            epochs_on = (done % per_epoch + np.arange(count)) // per_epoch
            rates /= (seen + epochs_on * self.run.rows.count + 1) ** settings.power
        elif settings.schedule == "cosine":
            progress = (done + 0.5 + np.arange(count)) / (per_epoch * self.run.stopping.max_epochs)
            progress = settings.span[0] + progress * (settings.span[1] - settings.span[0])
            rates *= np.minimum(progress / _WARM_UP, 1) * (1 + np.cos(np.pi * progress)) / 2
            if settings.dropout_span:
                dropouts *= np.maximum(1 - progress / settings.dropout_span, 0)
        return rates, dropouts
