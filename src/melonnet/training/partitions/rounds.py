"""Descent by rounds: copies of a network each train on one partition, and are then averaged.

The optimiser's moments are averaged with the parameters. An epoch is as many rounds as visit every
partition once, and goes to Dask as one graph, so this machine hears only how it ended.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import aligned
from melonnet.engine.loop import Observer, Stopping, TrainingRun
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.solvers.descent import Descent, MiniBatchEpochs
from melonnet.engine.solvers.epochs import SEEN
from melonnet.engine.solvers.updates import AVERAGE
from melonnet.engine.state import DescentState
from melonnet.errors import SettingError
from melonnet.messages import mark, option, tr
from melonnet.parallel.executors import Local, Watcher
from melonnet.parallel.jobs import Job, Outcome
from melonnet.planning.clashes import choose_solver
from melonnet.planning.given import given_settings
from melonnet.planning.settings import Settings
from melonnet.training.partitions.shuffled import RemoteRows, as_rows

_LEAST_BATCH = 64
_MOST_AT_ONCE = 32  # networks, each with a thread here that mostly waits
_ALL_AT_ONCE = mark(
    "{solver} needs all the rows on one machine, but these are on a cluster. Use {adam} or {sgd}."
)


def refuse_for_partitions(settings: Settings) -> None:
    if (solver := choose_solver(given_settings(settings))) not in ("adam", "sgd"):
        names = {name: option("solver", name) for name in ("adam", "sgd")}
        raise SettingError(tr(_ALL_AT_ONCE, solver=option("solver", solver), **names))


@dataclass(frozen=True)
class InRounds:
    """An `Executor` for jobs whose rows may be on a cluster. Each one's loop runs here."""

    n_jobs: int | None
    is_local = True

    def run(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> list[Outcome]:
        jobs = list(map(_in_rounds, jobs))
        waits = any(isinstance(job.solver, Averaging) for job in jobs)
        threads = min(len(jobs), _MOST_AT_ONCE) if waits else self.n_jobs
        return Local(threads, require="sharedmem").run(jobs, watcher)

    def close(self) -> None:
        pass


def _in_rounds(job: Job) -> Job:
    if not isinstance(job.rows, RemoteRows):
        return job
    if isinstance(job.solver, Descent):
        return replace(job, solver=Averaging(job.solver))
    return replace(job, rows=job.rows.local)  # a small rival, such as a linear model


@dataclass(frozen=True)
class Averaging:
    descent: Descent

    def solve(self, run: TrainingRun) -> None:
        self.descent.run_epochs(run, _Rounds(self.descent, run))


class _State(NamedTuple):
    """All that travels in a round."""

    network: Network
    optimiser: DescentState  # whose `moments` are only the rows that are in use
    in_use: Array
    losses: Array  # (2,), summed over the epoch's rows so far

    @classmethod
    def of(cls, network: Network, optimiser: DescentState, losses: Array) -> "_State":
        in_use = np.asarray(optimiser.moments.any(axis=1))
        return cls(network, replace(optimiser, moments=optimiser.moments[in_use]), in_use, losses)

    @property
    def moments(self) -> Array:
        some = self.optimiser.moments
        moments = aligned((len(self.in_use), some.shape[1]), some.dtype)
        moments[self.in_use] = some
        return moments


class _Rounds:
    def __init__(self, descent: Descent, run: TrainingRun) -> None:
        assert isinstance(run.rows, RemoteRows)
        # The copies share a batch. With one each they would take too few steps to leave a plateau.
        share = max(descent.batch // len(run.rows.sizes), min(descent.batch, _LEAST_BATCH))
        descent = replace(descent, batch=share)
        self._descent, self._run, self._rows = descent, run, run.rows
        self.state = MiniBatchEpochs(descent, run).state
        self.batch = min(descent.batch, int(run.rows.sizes.max()))

    def advance(self) -> tuple[Array, Array]:
        run, rows, optimiser, workers = self._run, self._rows, self.state, self._rows.workers
        random, sizes = np.random.default_rng([run.seed, optimiser.epochs]), rows.sizes.ravel()
        # Dask gives each worker a stretch of the partitions, so a round takes one from each.
        rounds = random.permuted(np.arange(sizes.size).reshape(rows.sizes.shape), axis=1).T
        ends = (run.epochs + np.linspace(0, 1, len(rounds) + 1)) / run.stopping.max_epochs
        seeds, holders = random.integers(2**32, size=sizes.size), workers.holders(rows.partitions)

        state = workers.submit(
            partial(_State.of, run.network, optimiser, np.zeros(2)), name="start"
        )
        for at, chosen in enumerate(rounds):
            descent = replace(self._descent, span=(ends[at], ends[at + 1]))
            visit = partial(_visit, descent, run.objective, rows.folds)
            copies = [
                workers.submit(
                    visit, int(seeds[n]), state, rows.partitions[n], name="train", near=holders[n]
                )
                for n in chosen
                if sizes[n]
            ]
            if copies:
                mean = partial(_average, sizes[chosen][sizes[chosen] > 0])
                state = workers.submit(mean, state, *copies, name="average")
        end: _State = workers.result(state, run.poll)

        params = run.network.params
        params[:], optimiser.moments[:] = end.network.params, end.moments
        optimiser.gains[:], optimiser.clock[:] = end.optimiser.gains, end.optimiser.clock
        optimiser.clock[SEEN] += rows.count
        optimiser.epochs += 1
        kept = optimiser.moments[AVERAGE, : len(params)] if self._descent.averaging else params
        return kept[None].copy(), end.losses[None] / rows.count


def _visit(
    descent: Descent, objective: Objective, folds: list[int], seed: int, state: _State,
    partition: Array,
) -> _State:  # fmt: skip
    network, rows = state.network.with_params(state.network.params), as_rows(partition, folds)
    optimiser = replace(state.optimiser, moments=state.moments)
    run = TrainingRun(network, rows, None, objective, Stopping(1), seed, optimiser, Observer())
    epochs = MiniBatchEpochs(descent, run)
    _, (losses,) = epochs.advance()
    return _State.of(network, epochs.state, losses * rows.count)


def _average(sizes: Array, before: _State, *copies: _State) -> _State:
    """In the order given, so that rounding never depends on which copy finished first."""

    def mean(arrays: list[Array]) -> Array:
        shares = (sizes / sizes.sum()).astype(arrays[0].dtype)
        with np.errstate(all="ignore"):  # the loop will see that it diverged
            return np.asarray(sum(map(np.multiply, shares, arrays)))

    clock = copies[0].optimiser.clock.copy()
    clock[SEEN] = before.optimiser.clock[SEEN]  # which sets the rate, and so moves once an epoch
    optimiser = replace(
        before.optimiser,
        moments=mean([copy.moments for copy in copies]),
        gains=mean([copy.optimiser.gains for copy in copies]),
        clock=clock,
    )
    network = before.network.with_params(mean([copy.network.params for copy in copies]))
    return _State.of(network, optimiser, sum((copy.losses for copy in copies), before.losses))
