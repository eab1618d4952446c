"""Screening the candidates on the first folds, so that only the useful ones train on the rest."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from melonnet.engine.loop import Trained
from melonnet.errors import DivergedError
from melonnet.planning.plan import Plan
from melonnet.planning.recipes import Recipe
from melonnet.training.examples import Split
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import HeldOut, choose_blend, unexplained

_BLENDING_ROWS, _BLENDING_VALUES = 100_000, 4_000_000  # plenty to choose a few shares by
_SCREENING_ROWS = 100  # held-out rows that it takes to tell a weak candidate
# A larger candidate may help if little is left unexplained, or if rows are many enough for noise.
_LITTLE, _ROWS_FOR_ANY_NOISE = 0.05, 200_000
_LATE = 0.5  # of its epochs: if its best came sooner, a larger one would only fit the noise sooner

Networks = dict[int, Trained]  # one recipe's networks, by number


class Screening:
    """Trains a plan's recipes. `networks` then holds those that were kept."""

    def __init__(self, plan: Plan, factory: JobFactory, splits: Sequence[Split]) -> None:
        self._plan, self._factory, self._splits = plan, factory, splits
        self.networks: dict[Recipe, Networks] = {}
        self.tried = [recipe for recipe in plan.recipes if not recipe.follows]
        self.failures: list[DivergedError] = []

    def run(self) -> None:
        count, held = self.tried[0].count, self._splits[0].held
        if held is None:  # with no rows to compare them on, only the first is trained
            del self.tried[1:]
        first = (
            min(-(-_SCREENING_ROWS // held.count), count)
            if held and self._plan.recipes[1:]
            else count
        )
        self._train(self.tried, range(first))
        if followers := self._followers(self._drop_weak()):
            self.tried += followers
            self._train(followers, range(first))
            if best := self._drop_weak():
                self._retire_smaller(best)
        self._train(list(self.networks), range(first, count))

    def _train(self, recipes: Iterable[Recipe], numbers: range) -> None:
        folds = len(self._splits)
        entries = [(r, n) for r in recipes for n in numbers if n < folds or not r.is_deterministic]
        jobs = [self._factory.job(r, n, self._splits[n % folds]) for r, n in entries]
        for (recipe, number), result in zip(entries, self._factory.run(jobs), strict=True):
            if isinstance(result, Trained):
                self.networks.setdefault(recipe, {})[number] = result
            else:
                self.failures.append(result)

    def _drop_weak(self) -> Recipe | None:
        """Drop the candidates with no ensemble weight so far, and return the best."""
        has_rivals = len(self._plan.recipes) > 1 and self.networks
        if not (has_rivals and (held := out_of_fold(list(self.networks.values()), self._splits))):
            return None
        priors = [recipe.prior for recipe in self.networks]
        factors = choose_blend(self._plan.loss, held, priors).sum(axis=1)
        best = list(self.networks)[int(factors.argmax())]
        self.networks = dict(compress(self.networks.items(), factors))
        return best

    def _retire_smaller(self, best: Recipe) -> None:
        """Drop any candidate that its larger version has overtaken: it adds nothing to the
        blend."""
        for earlier in (self._plan.recipes[at] for at in best.follows):
            if earlier.name == best.name:
                self.networks.pop(earlier, None)

    def _followers(self, best: Recipe | None) -> list[Recipe]:
        recipes = self._plan.recipes
        if best is None or not (held := out_of_fold([self.networks[best]], self._splits)):
            return []
        little = _LITTLE + self._splits[0].train.count / _ROWS_FOR_ANY_NOISE
        if unexplained(self._plan.loss, held) > little:
            return []
        kept_epoch = np.mean([each.history.kept_epoch for each in self.networks[best].values()])
        is_late = kept_epoch >= _LATE * best.stopping.max_epochs
        followers = (each for each in recipes if recipes.index(best) in each.follows)
        return [each for each in followers if is_late or each.name != best.name]


def out_of_fold(networks: Sequence[Networks], splits: Sequence[Split]) -> HeldOut | None:
    """Return each candidate's mean net inputs on the rows that its networks didn't train on."""
    parts = []
    for fold, (_, rows) in enumerate(splits):
        unseen_by = [
            [each.network for n, each in t.items() if n % len(splits) == fold] for t in networks
        ]
        if rows is None or not all(unseen_by):
            continue
        width = unseen_by[0][0].sizes[-1] + rows.block(0).X.shape[1]
        most = min(_BLENDING_ROWS, max(_BLENDING_VALUES // width, 2000))
        for X, Y, weight, members in rows.pieces(most):
            members = members[:: -(-rows.count * len(splits) // most)]
            X, weight = X[members], weight[members] if len(weight) else np.ones(len(members))
            z = [np.mean([net.net_inputs(X) for net in nets], axis=0) for nets in unseen_by]
            parts.append((X, np.full(len(X), fold), Y[members], weight, *z))
    if not parts:
        return None
    X, folds, *rest = map(np.concatenate, zip(*parts, strict=True))
    Y, weight, *z = (part.astype(np.float64) for part in rest)
    return HeldOut(z, Y, weight, X, folds) if weight.any() else None
