"""A plan and encoded rows to trained networks, each with its share of the vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from melonnet.engine.compiling import Array
from melonnet.engine.descent import Descent
from melonnet.engine.loop import Trained
from melonnet.engine.losses import predictions
from melonnet.engine.network import Network
from melonnet.engine.parallel import Job, sharing_rows, train_all
from melonnet.engine.rows import Rows
from melonnet.engine.starts import randomise
from melonnet.errors import DivergedError
from melonnet.model.fitted import Member
from melonnet.tables.encoding import Encoding
from melonnet.tables.targets import Classes, Quantities, Target
from melonnet.training.blend import HeldOut, choose_shares, choose_temperature, keep_residuals
from melonnet.training.examples import Examples, Split
from melonnet.training.inputs import design_inputs, groups_of
from melonnet.training.plan import Plan
from melonnet.training.recipes import Recipe

# Called with the share of the work that is done, and a line about the latest epoch.
Progress = Callable[[float, str], None]

_DESIGN_ROWS = 50_000
_JUDGING_ROWS = 100_000  # held out in all: plenty to choose a few shares or a temperature
_BASELINE_ROWS, _BASELINE_VALUES = 20_000, 4_000_000
_STUCK = 4  # times the best training loss: a start that ends above this fell into a local minimum


class Ensemble(NamedTuple):
    members: tuple[Member, ...]
    temperature: float
    residuals: Array
    diverged: int


class _Entrant(NamedTuple):
    trained: Trained
    split: int


@dataclass(eq=False)
class Trainer:
    plan: Plan
    encoding: Encoding
    target: Target
    examples: Examples
    validation: Rows | None
    seed: int
    n_jobs: int | None
    progress: Progress | None

    def __post_init__(self) -> None:
        self._features: dict[str, Array] = {}
        self._splits = self.examples.splits(self.plan.holdout, self.seed)
        if self.validation is not None:
            self._splits = [Split(self._splits[0].train, self.validation)]

    @sharing_rows()
    def from_scratch(self) -> Ensemble:
        recipes = self.plan.recipes
        teams, diverged = self._compete()
        held = self._held_out(teams)
        shares = np.ones(1) if held is None else choose_shares(held)
        temperature, residuals = 1.0, np.empty((0, self.target.outputs))
        if held is not None:
            z = np.tensordot(shares, held.z, axes=1)
            if isinstance(self.target, Quantities):
                errors = predictions(self.plan.loss, z) - held.Y
                residuals = keep_residuals(errors * self.target.scales)
            elif self.plan.calibrates:
                temperature = choose_temperature(self.plan.loss, z, held.Y, held.weight)

        members = []
        for recipe, team, share in zip(recipes, teams, shares, strict=True):
            if share:
                results = [entrant.trained for entrant in team]
                results = self._refit(recipe, results) if recipe.refit else results
                members += [
                    Member(
                        each.network, share / len(results), recipe.name, each.history, each.state
                    )
                    for each in results
                ]
        return Ensemble(tuple(members), temperature, residuals, diverged)

    def onward(self, members: Sequence[Member], temperature: float) -> Ensemble:
        """Train existing networks further. Their old residuals no longer describe them."""
        recipe = self.plan.recipes[0]
        jobs = []
        for number, member in enumerate(members):
            state = member.state if member.solver == recipe.name else None
            jobs.append(self._job(recipe, member.network, self._splits[0], number, state))
        results = self._run(jobs)
        moved = []
        for member, result in zip(members, results, strict=True):
            if isinstance(result, DivergedError):
                raise self._advice(result)
            history = member.history.then(result.history)
            moved.append(Member(result.network, member.share, recipe.name, history, result.state))
        return Ensemble(tuple(moved), temperature, np.empty((0, self.target.outputs)), 0)

    def baseline(self) -> Network | None:
        recipe = self.plan.baseline
        if recipe is None:
            return None
        start = self._start(recipe, 0)
        most = min(_BASELINE_ROWS, _BASELINE_VALUES // max(start.sizes))
        (result,) = train_all(
            [self._job(recipe, start, Split(self.examples.sample(most), None), 0)]
        )
        return result.network if isinstance(result, Trained) else None

    def _compete(self) -> tuple[list[list[_Entrant]], int]:
        """Train every recipe's networks, and keep those that its `combine` calls for."""
        entries = [(recipe, n) for recipe in self.plan.recipes for n in range(recipe.count)]
        folds = len(self._splits)
        results = self._run(
            [self._job(r, self._start(r, n), self._splits[n % folds], n) for r, n in entries]
        )
        failures = [result for result in results if isinstance(result, DivergedError)]
        teams = []
        for recipe in self.plan.recipes:
            team = [
                _Entrant(result, number % folds)
                for (its_recipe, number), result in zip(entries, results, strict=True)
                if its_recipe is recipe and isinstance(result, Trained)
            ]
            if not team:
                raise self._advice(failures[0])
            if recipe.combine == "best":
                team = [min(team, key=lambda entrant: entrant.trained.history.kept_loss)]
            teams.append(team)
        return teams, len(failures)

    def _held_out(self, teams: list[list[_Entrant]]) -> HeldOut | None:
        shared = set.intersection(*({entrant.split for entrant in team} for team in teams))
        parts = []
        for number in sorted(shared):
            rows = self._splits[number].held
            if rows is None:
                continue
            for X, Y, weight, members in rows.pieces(_DESIGN_ROWS):
                members = members[:: -(-rows.count * len(shared) // _JUDGING_ROWS)]
                X = X[members]
                votes = [
                    np.mean([e.trained.network.net_inputs(X) for e in team if e.split == number], 0)
                    for team in teams
                ]
                weight = weight[members] if len(weight) else np.ones(len(members))
                parts.append((Y[members], weight, *votes))
        if not parts:
            return None
        Y, weight, *z = (
            np.concatenate(part, dtype=np.float64) for part in zip(*parts, strict=True)
        )
        return HeldOut(z, Y, weight)

    def _refit(self, recipe: Recipe, results: list[Trained]) -> list[Trained]:
        everything = Split(self.examples.everything(), None)
        results = results if recipe.hidden else results[:1]  # a linear model has one solution
        jobs = [self._job(recipe, r.network, everything, n, r.state) for n, r in enumerate(results)]
        refitted = [result for result in self._run(jobs) if isinstance(result, Trained)] or results
        if isinstance(recipe.solver, Descent):
            return refitted
        least = min(result.history.train[-1] for result in refitted)
        return [result for result in refitted if result.history.train[-1] <= _STUCK * least]

    def _design(self, style: str) -> Array:
        if style == "given":
            return design_inputs(self.encoding, np.empty((0, 0)), style)
        (block,) = self.examples.sample(_DESIGN_ROWS).blocks
        return design_inputs(self.encoding, block.X[block.members], style)

    def _start(self, recipe: Recipe, number: int) -> Network:
        if recipe.inputs not in self._features:
            self._features[recipe.inputs] = self._design(recipe.inputs)
        features = self._features[recipe.inputs]
        sizes = (features.shape[1] or self.encoding.width, *recipe.hidden, self.target.outputs)
        network = Network.zeros(sizes, recipe.activation, recipe.dtype, features)
        randomise(network, recipe.start, np.random.default_rng([self.seed, number]))
        if recipe.start == "quiet" and isinstance(self.target, Classes):
            prior = np.clip(self._prior(), 1e-4, 1 - 1e-4)
            odds = prior if self.target.task == "multiclass" else prior / (1 - prior)
            network.layers[-1][1][:] = np.log(odds)
        return network

    def _prior(self) -> Array:
        """The mean of what each output unit should say."""
        assert isinstance(self.target, Classes)
        return self.target.shares[-self.target.outputs :]

    def _job(
        self, recipe: Recipe, start: Network, split: Split, number: int, state: object = None
    ) -> Job:
        solver = recipe.solver
        if isinstance(solver, Descent):
            solver = replace(
                solver,
                prior=tuple(self._prior()) if solver.smoothing else (),
                groups=groups_of(start.features) if recipe.gains else (),
            )
        seed = int(np.random.SeedSequence([self.seed, number, 1]).generate_state(1)[0])
        # A rival's held-out rows only judge it at the end; measuring them each epoch is waste.
        held = None if recipe.refit else split.held
        return Job(start, split.train, recipe.objective, solver, recipe.stopping, held, seed, state)

    def _run(self, jobs: list[Job]) -> list[Trained | DivergedError]:
        progress, done = self.progress, [0.0] * len(jobs)
        if progress is None:
            return train_all(jobs, self.n_jobs)

        def report(number: int, epoch: int, loss: float) -> None:
            done[number] = epoch / jobs[number].stopping.max_epochs
            line = f"network {number + 1} of {len(jobs)}, epoch {epoch}, loss {loss:.6g}"
            progress(sum(done) / len(jobs), line)

        return train_all(jobs, self.n_jobs, report)

    def _advice(self, error: DivergedError) -> DivergedError:
        rate = getattr(self.plan.recipes[0].solver, "rate", None)
        cures = [f"a learning_rate_init below {rate:g}"] if rate else ["fewer hidden units"]
        cures += ["preprocess='auto', which scales the table"] * (self.encoding.preprocess is None)
        return DivergedError(f"{error} Try {', or '.join(cures)}.")
