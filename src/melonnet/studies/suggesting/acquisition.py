"""Choosing a batch of runs by expected improvement, one run at a time.

With several goals the improvement is in hypervolume, and a result that breaks a requirement
improves nothing. After each choice the processes take that run as done, so the next one differs.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle, islice

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from melonnet.arrays import Array
from melonnet.engine.gaussian_process import GaussianProcess, Posterior
from melonnet.messages import tr
from melonnet.studies.optimizing.constraints import Constraint, typical_change
from melonnet.studies.optimizing.expressions import Values
from melonnet.studies.optimizing.front import directions, is_nondominated, reaches
from melonnet.studies.optimizing.goals import Goal
from melonnet.studies.optimizing.space import Space
from melonnet.studies.suggesting.features import draw, features_of, repeats
from melonnet.training.jobs import Progress

_ANYWHERE, _NEAR_THE_BEST, _BEST_RUNS = 900, 1300, 5  # candidates, and the runs that they are near
_OPTIMISM = 1.0, 1.5, 2.0, 2.0  # each run of a batch in turn takes the errors as so much larger
_DRAWS, _WIDER = 48, 1.7  # outcomes are drawn from a wider normal and weighted, to see its tails
_DIRECTIONS, _SHORTLIST = 48, 300
_APART = 0.03  # of some factor's range: two runs of a batch differ by at least so much
_ON_VALUE = 0.1  # of its spread: so near, a result meets a requirement to equal a value


@cache
def _normal_draws(results: int) -> tuple[Array, Array]:
    """Return (draws, results) evenly spread deviations, and weights that make them standard."""
    uniform = qmc.Halton(results, scramble=False).random(_DRAWS + 1)[1:]
    z = _WIDER * ndtri((uniform.argsort(axis=0).argsort(axis=0) + 0.5) / _DRAWS)
    return z, np.exp((1 / _WIDER**2 - 1) * (z**2).sum(axis=1) / 2)


class Acquisition:
    def __init__(
        self,
        space: Space,
        processes: Mapping[str, GaussianProcess],
        goals: Sequence[Goal],
        requirements: Sequence[Constraint],
        done: Array,
    ) -> None:
        self.space, self.processes, self.goals, self.done = space, processes, goals, done
        features = features_of(space, done)[0]
        means = {name: Posterior(p, features, p.level).mean for name, p in processes.items()}
        known = space.values(done) | means
        self.requirements = [each.calibrated(known) for each in requirements]
        self.levels = {name: self._level(name, known) for name in processes}
        costs = self._costs(known)
        self._scales = np.array([typical_change(each) for each in costs.T])
        is_finite = np.isfinite(costs)
        self._worst = np.max(costs, axis=0, where=is_finite, initial=-1e30) + 0.1 * self._scales
        spans = self._worst - np.min(costs, axis=0, where=is_finite, initial=1e30)
        self._spans = np.maximum(spans, self._scales)
        self._along = directions(len(goals), _DIRECTIONS) if len(goals) > 1 else np.ones((1, 1))
        self._known = known

    def choose(self, count: int, in_progress: Array, others: Array, progress: Progress) -> Array:
        """Return up to `count` different runs. A finished one is repeated only as a last resort.

        `others` are finished runs that the processes didn't learn from.
        """
        space, fresh = self.space, self._candidates()
        apart = min(_APART, 0.25 / (count + len(in_progress)))
        fresh = fresh[~repeats(space, fresh, in_progress, apart)]
        points = np.vstack([fresh, in_progress, self.done])
        features = features_of(space, points)[0]
        beliefs = {n: Posterior(p, features, self.levels[n]) for n, p in self.processes.items()}
        means = space.values(points) | {name: each.mean for name, each in beliefs.items()}
        volumes = self._volumes(means)
        volumes[len(fresh) :] *= self._is_allowed(points[len(fresh) :])[:, None]
        covered = volumes[len(fresh) :].max(axis=0)
        for at in range(len(fresh), len(fresh) + len(in_progress)):
            for each in beliefs.values():
                each.plan(at)

        is_open, is_new = (
            np.ones(len(fresh), bool),
            ~repeats(space, fresh, np.vstack([self.done, others])),
        )
        chosen: list[int] = []
        for optimism in islice(cycle(_OPTIMISM), count):
            progress(len(chosen) / count, tr("Choosing runs"))
            rows = np.flatnonzero(is_open & is_new if (is_open & is_new).any() else is_open)
            if not len(rows):
                break
            errors = {name: optimism * each.std[rows] for name, each in beliefs.items()}
            at = rows[self._best({n: v[rows] for n, v in means.items()}, errors, covered)]
            chosen.append(at)
            is_open &= ~repeats(space, fresh, fresh[at, None], apart)
            covered = np.maximum(covered, volumes[at])
            for each in beliefs.values():
                each.plan(at)
        return np.asarray(fresh[chosen])

    def _best(self, means: Values, errors: Mapping[str, Array], covered: Array) -> int:
        """Return the candidate with the most expected improvement."""
        z, weights = _normal_draws(len(errors))

        def outcomes(rows: Array, z: Array) -> dict[str, Array]:
            values = {name: mean[rows, None] for name, mean in means.items()}
            for (name, error), deviations in zip(errors.items(), z.T, strict=True):
                values[name] = values[name] + error[rows, None] * deviations
            return values

        def improvement(values: Values) -> Array:
            return np.asarray((self._volumes(values) - covered).clip(0).sum(axis=-1))

        rows = np.arange(len(next(iter(errors.values()))))
        doubts = np.sum([error / self.processes[n].scale for n, error in errors.items()], axis=0)
        if len(self.goals) > 1:  # a quarter of the draws tells which are worth the rest
            rough = improvement(outcomes(rows, z[: _DRAWS // 4])) @ weights[: _DRAWS // 4]
            rows = np.lexsort([-doubts, -rough])[:_SHORTLIST]
        values = outcomes(rows, z)
        # Where nothing is expected to improve, come near the requirements and learn the most.
        shortfalls = np.broadcast_to(self._shortfall(values), (len(rows), _DRAWS)).min(axis=1)
        expected = np.broadcast_to(improvement(values), (len(rows), _DRAWS)) @ weights
        return int(rows[np.lexsort([-doubts[rows], shortfalls, -expected])[0]])

    def _costs(self, values: Values) -> Array:
        costs = (goal.cost(goal.expression.evaluate(values)) for goal in self.goals)
        return np.stack(np.broadcast_arrays(*costs), axis=-1)

    def _gains(self, values: Values) -> Array:
        """Return (..., goals): how much better than the worst run, as a share of the runs' span."""
        gains = (self._worst - self._costs(values)) / self._spans
        return np.where(np.isfinite(gains), gains, 0)

    def _shortfall(self, values: Values) -> Array:
        shortfall = np.zeros(())
        for each in self.requirements:
            slack = each.slack(each.expression.evaluate(values))
            shortfall = shortfall + np.clip(
                abs(slack) - _ON_VALUE if each.is_equality else -slack, 0, None
            )
        return shortfall

    def _volumes(self, values: Values) -> Array:
        """Return (..., directions), whose sum is proportional to the volume that is dominated."""
        gains = self._gains(values).clip(0) * (self._shortfall(values) == 0)[..., None]
        return np.asarray(reaches(gains, self._along) ** len(self.goals))

    def _level(self, name: str, known: Values) -> float:
        """Return what to expect of a result far from any run: the worst so far, if that is clear.

        Expecting the average there would spend most runs in the corners, which are furthest.
        """
        process = self.processes[name]
        raised = {**known, name: known[name] + 1e-6 * process.scale}
        is_aimed = [goal.aim != "hit" for goal in self.goals]
        changes = np.nan_to_num(self._costs(raised) - self._costs(known))[:, is_aimed]
        if (changes < 0).any() == (changes > 0).any():
            return process.level
        low, high = np.quantile(process.y, [0.03, 0.97], method="nearest")
        return min(low, process.level) if (changes < 0).any() else max(high, process.level)

    def _is_allowed(self, runs: Array) -> Array:
        """Return which runs are within the ranges, and near enough to meeting the constraints."""
        space, slack = self.space, 1e-9 * np.abs(runs)
        is_inside = ((space.low - slack <= runs) & (runs <= space.high + slack)).all(axis=1)
        return np.asarray(is_inside & (space.violation(runs) < _ON_VALUE))

    def _candidates(self) -> Array:
        """Return points from all over the space, and more from around the best runs."""
        space, rng = self.space, np.random.default_rng(len(self.done))
        gains = self._gains(self._known) - np.asarray(self._shortfall(self._known))[..., None]
        gains = gains - ~self._is_allowed(self.done)[:, None]
        best = np.argsort(-gains.min(axis=1))[:_BEST_RUNS]
        best = np.r_[best[:1].repeat(3), best, best[:2]]
        if len(self.goals) > 1:
            best = np.r_[best[3:], np.flatnonzero(is_nondominated(-gains))]
        size = _NEAR_THE_BEST, int(space.is_free.sum())
        starts = space.shares(self.done[rng.choice(best, size[0])])
        steps = rng.normal(size=size) * 10 ** rng.uniform(-1.7, -0.5, (size[0], 1))
        # Among many factors, a step in all at once seldom helps. A category has no small step.
        near = starts + steps * (rng.random(size) < 8 / max(size[1], 1))
        is_discrete = ~space.is_continuous[space.is_free]
        is_redrawn = is_discrete & (rng.random(size) < 1 / (1 + is_discrete.sum()))
        near = np.where(is_redrawn, rng.random(size), near)
        return draw(space, np.vstack([rng.random((_ANYWHERE, size[1])), near]))
