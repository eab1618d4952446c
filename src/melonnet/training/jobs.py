"""Turning recipes into the engine's jobs for one table, and running them."""

from dataclasses import dataclass, field, replace

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.features import tabulate
from melonnet.engine.network import Network
from melonnet.engine.searches.search import Search
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.distillation import Distillation
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.solvers.ridge import Ridge
from melonnet.engine.starts import randomise
from melonnet.engine.state import SolverState
from melonnet.parallel.executors import Executor
from melonnet.parallel.jobs import Job, Outcome
from melonnet.parallel.progress import NetworkCounter
from melonnet.parallel.progress import Progress as Progress
from melonnet.planning.recipes import Recipe
from melonnet.training.copies import with_copies_averaged
from melonnet.training.examples import Examples, Split
from melonnet.training.features import FINENESS, design_inputs, groups_of

_DESIGN_ROWS = 20_000
# From a weak penalty a network may fit the noise, and from a strong one it may stay flat.
_FIRST_RIDGES = (1e-3, 10.0, 1e-3, 1.0, 1e-3)


@dataclass(eq=False)
class JobFactory:
    """Makes and runs jobs. A network's number seeds its start and shuffles, wherever it trains."""

    encoder: Encoder
    target: Target
    examples: Examples
    seed: int
    executor: Executor
    counter: NetworkCounter
    trial_size: float = 0  # in a trial fit, the share of the table's rows that it has
    records_validation: bool = True  # every epoch, even if it won't stop the training
    averages_copies: bool = False  # for the solvers that choose their own penalty
    _designs: dict[tuple[str, float, float], Array] = field(default_factory=dict)

    def start(self, recipe: Recipe, number: int) -> Network:
        features = self._features(recipe, number)
        sizes = (features.shape[1] or self.encoder.width, *recipe.hidden, self.target.outputs)
        network = Network.zeros(sizes, recipe.activation, recipe.dtype, features)
        randomise(network, recipe.start, np.random.default_rng([self.seed, number]))
        if recipe.start != "glorot" and isinstance(self.target, Classes):
            prior = np.clip(self._prior(), 1e-4, 1 - 1e-4)
            odds = prior if self.target.task == "multiclass" else prior / (1 - prior)
            network.layers[-1][1][:] = np.log(odds)
        return network

    def job(
        self, recipe: Recipe, number: int, split: Split,
        start: Network | None = None, state: SolverState | None = None,
    ) -> Job:  # fmt: skip
        search = None if start or recipe.search == "random" else Search(recipe.search)
        start, solver = start or self.start(recipe, number), recipe.solver
        if isinstance(solver, Descent):
            solver = replace(
                solver,
                prior=tuple(self._prior()) if solver.smoothing else (),
                groups=groups_of(start.features) if recipe.gains else (),
            )
        elif isinstance(solver, Marquardt) and solver.bayes and recipe.combine == "best":
            solver = replace(solver, first_ridge=_FIRST_RIDGES[number % len(_FIRST_RIDGES)])
        seed = int(np.random.SeedSequence([self.seed, number, 1]).generate_state(1)[0])
        train = split.train
        if self.averages_copies and isinstance(solver, Ridge | Marquardt | Distillation):
            train = with_copies_averaged(train)
        held = split.held if recipe.stopping.early or self.records_validation else None
        return Job(
            start, train, recipe.objective, solver, recipe.stopping, held, seed, state, search
        )

    def run(self, jobs: list[Job]) -> list[Outcome]:
        return self.counter.run(self.executor, jobs, self.trial_size)

    def _features(self, recipe: Recipe, number: int) -> Array:
        if recipe.inputs == "given":
            return tabulate([])
        fineness = FINENESS[number % len(FINENESS)] if recipe.inputs == "bins" else 1
        key = recipe.inputs, fineness, recipe.ramp_height
        if key not in self._designs:
            (block,) = self.examples.sample(_DESIGN_ROWS).blocks
            X, Y = block.X[block.indices], block.Y[block.indices]
            self._designs[key] = design_inputs(self.encoder, X, *key, Y)
        return self._designs[key]

    def _prior(self) -> Array:
        """Return the mean of each output unit's target."""
        assert isinstance(self.target, Classes)
        return self.target.shares[-self.target.outputs :]
