"""Which kinds of network train on every fold. A heat on the first few weeds out the others."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from melonnet.engine.loop import Trained
from melonnet.errors import DivergedError
from melonnet.planning.plan import Plan
from melonnet.planning.recipes import Recipe
from melonnet.training.data import Split
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import HeldOut, choose_factors, unexplained

_JUDGING_ROWS, _JUDGING_VALUES = 100_000, 4_000_000  # plenty to choose a few shares by
_HEAT_ROWS = 100  # held-out rows that it takes to tell a weak kind
# A kind has more to learn if it leaves little unexplained. The more rows, the less noise hinders.
_LITTLE, _ROWS_FOR_ANY_NOISE = 0.05, 200_000
_LATE = 0.5  # of its epochs: if its best came sooner, a larger one would only fit the noise sooner

Team = dict[int, Trained]  # one recipe's networks, by number


class Race:
    def __init__(self, plan: Plan, factory: JobFactory, splits: Sequence[Split]) -> None:
        self._plan, self._factory, self._splits = plan, factory, splits
        self.teams: dict[Recipe, Team] = {}
        self.tried = [recipe for recipe in plan.recipes if not recipe.follows]
        self.failures: list[DivergedError] = []

    def run(self) -> None:
        count, held = self.tried[0].count, self._splits[0].held
        if held is None:  # with no rows to judge by, the first has all the say
            del self.tried[1:]
        heat = (
            min(-(-_HEAT_ROWS // held.count), count) if held and self._plan.recipes[1:] else count
        )
        self._train(self.tried, range(heat))
        if followers := self._followers(self._weed()):
            self.tried += followers
            self._train(followers, range(heat))
            if leader := self._weed():
                self._retire_smaller(leader)
        self._train(list(self.teams), range(heat, count))

    def _train(self, recipes: Iterable[Recipe], numbers: range) -> None:
        folds = len(self._splits)
        entries = [(r, n) for r in recipes for n in numbers if n < folds or not r.is_deterministic]
        jobs = [self._factory.job(r, n, self._splits[n % folds]) for r, n in entries]
        for (recipe, number), result in zip(entries, self._factory.run(jobs), strict=True):
            if isinstance(result, Trained):
                self.teams.setdefault(recipe, {})[number] = result
            else:
                self.failures.append(result)

    def _weed(self) -> Recipe | None:
        """Drop the kinds with little say so far. Give the one with most."""
        is_contest = len(self._plan.recipes) > 1 and self.teams
        if not (is_contest and (held := held_out(list(self.teams.values()), self._splits))):
            return None
        priors = [recipe.prior for recipe in self.teams]
        factors = choose_factors(self._plan.loss, held, priors)
        leader = list(self.teams)[factors.argmax()]
        self.teams = dict(compress(self.teams.items(), factors))
        return leader

    def _retire_smaller(self, leader: Recipe) -> None:
        """A kind that its larger twin has overtaken adds nothing to the blend."""
        for earlier in (self._plan.recipes[at] for at in leader.follows):
            if earlier.name == leader.name:
                self.teams.pop(earlier, None)

    def _followers(self, leader: Recipe | None) -> list[Recipe]:
        recipes = self._plan.recipes
        if leader is None or not (held := held_out([self.teams[leader]], self._splits)):
            return []
        little = _LITTLE + self._splits[0].train.count / _ROWS_FOR_ANY_NOISE
        if unexplained(self._plan.loss, held) > little:
            return []
        best = np.mean([each.history.kept_epoch for each in self.teams[leader].values()])
        is_late = best >= _LATE * leader.stopping.max_epochs
        followers = (each for each in recipes if recipes.index(leader) in each.follows)
        return [each for each in followers if is_late or each.name != leader.name]


def held_out(teams: Sequence[Team], splits: Sequence[Split]) -> HeldOut | None:
    """Each team's votes on the rows that its networks didn't train on."""
    parts = []
    for fold, (_, rows) in enumerate(splits):
        voters = [[each.network for n, each in t.items() if n % len(splits) == fold] for t in teams]
        if rows is None or not all(voters):
            continue
        width = voters[0][0].sizes[-1] + rows.block(0).X.shape[1]
        most = min(_JUDGING_ROWS, max(_JUDGING_VALUES // width, 2000))
        for X, Y, weight, members in rows.pieces(most):
            members = members[:: -(-rows.count * len(splits) // most)]
            X, weight = X[members], weight[members] if len(weight) else np.ones(len(members))
            votes = [np.mean([net.net_inputs(X) for net in nets], axis=0) for nets in voters]
            parts.append((X, np.full(len(X), fold), Y[members], weight, *votes))
    if not parts:
        return None
    X, folds, *rest = map(np.concatenate, zip(*parts, strict=True))
    Y, weight, *z = (part.astype(np.float64) for part in rest)
    return HeldOut(z, Y, weight, X, folds) if weight.any() else None
