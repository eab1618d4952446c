"""Simulated annealing: noisy gradient steps, some of which are let uphill.

    propose   w′ = w − η∇E + σ·N(0, 1)
    accept    if E falls; if it rises by ΔE, with probability exp(−ΔE/T)

An epoch is one proposal, and costs one gradient of the whole table. The first is the start itself,
so that the best parameters seen are never worse than those given.

A long table with validation rows spends most epochs on a random sample, and only the last on all
its rows: far from a minimum, the sample's gradient is as good.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.backprop import RowBlock, accumulate_block
from melonnet.engine.history import Stop
from melonnet.engine.kernels.compiling import Entry, inlined, kernel
from melonnet.engine.kernels.matmul import copy
from melonnet.engine.kernels.pointers import at, by_reference
from melonnet.engine.kernels.random import draw
from melonnet.engine.kernels.simd import flush_subnormals, restore_subnormals
from melonnet.engine.loop import TrainingRun
from melonnet.engine.rows import Rows
from melonnet.engine.state import AnnealState
from melonnet.engine.workspace import Workspace

CURRENT, PROPOSED = range(2)
LOSS, PROBABILITY_ERROR, ENERGY = range(3)
_ROWS_PER_PARAMETER, _LEAST_SAMPLED, _SAMPLED_EPOCHS = 40, 5000, 0.85
_SNAPSHOT_VALUES = 1 << 18
# Left alone, too long a step would be refused for ever. These balance where a third are accepted.
_LENGTHEN, _SHORTEN, _SHORTEST = 1.1**2, 1 / 1.1, 1e-9


class Chain(NamedTuple):
    """The Markov chain's state: the current point and the proposed one, as two rows."""

    points: Array  # (2, parameters)
    gradients: Array  # of the mean loss
    scores: Array  # (2, 3): the two means, and ENERGY, which adds the penalties
    step_scale: Array  # one number: the share of the full step that the next proposal takes


class ChainSettings(NamedTuple):
    loss: int
    rate: float
    ridge: float
    l1: float
    is_weight: Array
    key: int


@dataclass(frozen=True)
class Anneal:
    rate: float
    temperature: float  # T at the start, in the loss's unit
    cooling: float = 0.01  # T at the last epoch, as a share of that; it falls geometrically
    noise: float | None = None  # σ at the start, falling as √T; by default Langevin's √(2ηT)

    def solve(self, run: TrainingRun) -> None:
        run.expand_inputs()
        before = run.state.epochs if isinstance(run.state, AnnealState) else 0
        epochs = run.stopping.max_epochs
        sampled = max(_ROWS_PER_PARAMETER * len(run.network.params), _LEAST_SAMPLED)
        if run.validates and not before and run.rows.count > 2 * sampled:
            sample = Rows([run.rows.sample(sampled, run.seed)], sampled)
            self._walk(run, sample, before, int(_SAMPLED_EPOCHS * epochs))
            if run.stop is Stop.PATIENCE:
                run.resume()
        self._walk(run, run.rows, before, epochs)
        run.state = AnnealState(before + run.epochs)

    def _walk(self, run: TrainingRun, rows: Rows, before: int, last_epoch: int) -> None:
        """Run the chain on `rows` up to the run's `last_epoch`, after `before` in earlier runs."""
        network, objective, params = run.network, run.objective, run.network.params
        points = np.tile(params, (2, 1))
        chain = Chain(points, np.zeros_like(points), np.full((2, 3), np.inf), np.ones(1))
        settings = ChainSettings(
            objective.code, float(self.rate), float(objective.ridge(run.rows.count)),
            float(objective.l1), network.is_weight, run.seed,
        )  # fmt: skip
        block, work = rows.block(0), network.workspace()
        # A longer table is measured in pieces, which threads can share.
        in_one_call = len(rows.blocks) == 1 and rows.count <= run.evaluator.piece_rows
        # Drawing a parameter's noise costs about as much as carrying 200 rows through it.
        most = min(network.rows_per_call // (rows.count + 200), _SNAPSHOT_VALUES // len(params))

        def advance(epochs: int, first: int) -> tuple[Array, Array]:
            run.poll()
            if not in_one_call:
                measured = run.evaluator.gradient(points[PROPOSED], rows)
                chain.scores[PROPOSED, :ENERGY], chain.gradients[PROPOSED] = measured
            progress = (run.epochs + np.arange(epochs)) / max(run.stopping.max_epochs - 1, 1)
            temperatures, noises = self._schedule(progress)
            snapshots, losses = np.empty((epochs, len(params)), params.dtype), np.empty((epochs, 2))
            _run_chain[params.dtype](
                work, block, in_one_call, settings, chain, first, temperatures, noises,
                snapshots, losses,
            )  # fmt: skip
            return snapshots, losses

        if before + run.epochs:  # an earlier epoch has already counted this start
            advance(1, before + run.epochs)
        while (allowed := min(run.epochs_allowed, last_epoch - run.epochs)) > 0:
            epochs = max(min(allowed, most), 1) if in_one_call else 1
            run.record(*advance(epochs, before + run.epochs + 1))
        params[:] = points[CURRENT]

    def _schedule(self, progress: Array) -> tuple[Array, Array]:
        noise = math.sqrt(2 * self.rate * self.temperature) if self.noise is None else self.noise
        cooled = float(self.cooling) ** progress
        return self.temperature * cooled, noise * np.sqrt(cooled)


@Entry
def _run_chain(
    work: Workspace, block: RowBlock, measures: bool, settings: ChainSettings, chain: Chain,
    first: int, temperatures: Array, noises: Array, snapshots: Array, losses: Array,
) -> None:  # fmt: skip
    """For each temperature, accept or reject a proposal and make the next.

    Unless `measures`, the caller has computed the proposal's loss and gradient.
    """
    mode, count = flush_subnormals(), snapshots.shape[1]
    for epoch in range(len(temperatures)):
        key = draw(settings.key, first + epoch)
        if measures:
            _measure(by_reference(work), by_reference(block), settings.loss, chain)
        _accept_or_reject(settings, chain, -temperatures[epoch] * math.log(_uniform(key, 0)))
        copy(count, at(chain.points, CURRENT * count), at(snapshots, epoch * count))
        copy(2, at(chain.scores, 3 * CURRENT), at(losses, 2 * epoch))
        _propose(settings, chain, noises[epoch], key)
    restore_subnormals(mode)


@kernel
def _measure(work: Workspace, block: RowBlock, loss: int, chain: Chain) -> None:
    gradient, means = chain.gradients[PROPOSED], chain.scores[PROPOSED]
    for i in range(len(gradient)):
        gradient[i] = 0
    means[LOSS] = means[PROBABILITY_ERROR] = 0
    accumulate_block(work, at(chain.points[PROPOSED], 0), loss, block, at(means, 0), gradient)
    for i in range(len(gradient)):
        gradient[i] /= len(block.indices)
    for i in range(ENERGY):
        means[i] /= len(block.indices)


@kernel
def _accept_or_reject(settings: ChainSettings, chain: Chain, allowance: float) -> None:
    """Move to the proposal unless E would rise by more than `allowance`, which is −T·ln u."""
    energy = chain.scores[PROPOSED, LOSS]
    for i in range(len(settings.is_weight)):
        w = chain.points[PROPOSED, i] * settings.is_weight[i]
        energy += settings.ridge / 2 * w * w + settings.l1 * abs(w)
    chain.scores[PROPOSED, ENERGY] = energy
    if energy <= chain.scores[CURRENT, ENERGY] + allowance:  # NaN is refused
        for pair in (chain.points, chain.gradients):
            copy(pair.shape[1], at(pair, pair.shape[1]), at(pair, 0))
        copy(3, at(chain.scores, 3), at(chain.scores, 0))
        chain.step_scale[0] = min(chain.step_scale[0] * _LENGTHEN, 1.0)
    else:
        chain.step_scale[0] = max(chain.step_scale[0] * _SHORTEN, _SHORTEST)


@kernel
def _propose(settings: ChainSettings, chain: Chain, noise: float, key: int) -> None:
    eta, sigma = settings.rate * chain.step_scale[0], noise * math.sqrt(chain.step_scale[0])
    for i in range(len(settings.is_weight)):
        current = chain.points[CURRENT, i]
        w = current - eta * chain.gradients[CURRENT, i] + sigma * _normal(key, i)
        if settings.is_weight[i]:
            w -= eta * settings.ridge * current
            w = math.copysign(max(abs(w) - eta * settings.l1, 0.0), w)  # L1 stops at zero
        chain.points[PROPOSED, i] = w


@inlined
def _uniform(key: int, counter: int) -> float:
    """Return a uniform draw from (0, 1], which has a logarithm."""
    return (draw(key, counter) + 1.0) * 2.0**-63


@inlined
def _normal(key: int, i: int) -> float:
    """Return a standard normal draw, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(_uniform(key, 2 * i + 1)))
    return radius * math.cos(2 * math.pi * _uniform(key, 2 * i + 2))
