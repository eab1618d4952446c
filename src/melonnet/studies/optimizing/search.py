"""The best point for one goal: differential evolution, then a local polish."""

import warnings
from functools import lru_cache

import numpy as np
from scipy.optimize import differential_evolution, minimize

from melonnet.arrays import Array
from melonnet.messages import tr
from melonnet.studies.optimizing.objective import Evaluator, SearchObjective
from melonnet.studies.optimizing.projection import project
from melonnet.studies.optimizing.space import Space
from melonnet.training.jobs import Progress

_GENERATIONS, _SMALLEST_POPULATION, _LARGEST_POPULATION = 120, 100, 300
_STEP = 1e-6  # for slopes, as a share of a range
_SWEEPS, _MOST_TRIED = 4, 200
_MISS_WEIGHT = 100.0  # evolution only comes near a value; the polish lands on it


def search(objective: SearchObjective, progress: Progress) -> Array:
    """Return the point with the least cost, which breaks the constraints only if all points do."""
    space = objective.space
    point = evolve(space, objective.quick, progress)
    for _ in range(_SWEEPS):
        point = _slide(objective, point)
        stepped = _step(space, objective.precise, point)
        if stepped is point:
            break
        point = stepped
    return point


def evolve(space: Space, evaluate: Evaluator, progress: Progress | None = None) -> Array:
    """Return the best point that differential evolution finds, a whole population at a time."""
    count, generation = int(space.is_free.sum()), 0
    if not count:
        return np.asarray(space.low)

    def cost(shares: Array) -> Array:
        nonlocal generation
        if progress:
            progress(min(generation / _GENERATIONS, 1), tr("Searching"))
        generation += 1
        evaluation = evaluate(space.place(shares.T))
        return np.asarray(evaluation.costs[:, 0] + evaluation.penalty(_MISS_WEIGHT))

    size = int(np.clip(20 * count, _SMALLEST_POPULATION, _LARGEST_POPULATION))
    rng = np.random.default_rng(0)
    draws = rng.random((10 * size, count))
    draws[::4] = space.towards_usual(draws[::4], rng)
    best = differential_evolution(
        cost,
        [(0, 1)] * count,
        strategy="randtobest1bin",
        init=draws[cost(draws.T).argsort()[:size]],
        maxiter=_GENERATIONS,
        tol=1e-4,
        atol=1e-5,
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=0,
    )
    return np.asarray(space.place(best.x[None])[0])


def settled(objective: SearchObjective, points: Array) -> Array:
    """Return the points, moved a little so that they hit their values and meet the requirements."""
    space = objective.space
    is_equality = _equalities(objective)
    if len(is_equality) == len(space.constraints):
        return points

    def slacks(points: Array) -> Array:
        evaluation = objective.precise(points)
        return np.hstack([space.slacks(points), evaluation.slacks, evaluation.misses])

    moved = np.flatnonzero(space.is_continuous)
    return project(points, slacks, is_equality, moved, space.low, space.high)


def _equalities(objective: SearchObjective) -> Array:
    constraints = [*objective.space.constraints, *objective.requirements, *objective.hits]
    return np.array([each.is_equality for each in constraints], bool)


def _best(evaluate: Evaluator, points: Array) -> int:
    """Return the position of the feasible point with the least cost, or else of the nearest."""
    evaluation = evaluate(points)
    costs = evaluation.costs[:, 0] + evaluation.penalty(1e8)
    costs[1:] += 1e-9  # the first is the one to beat
    return int(np.lexsort([costs, ~evaluation.is_feasible])[0])


def _slide(objective: SearchObjective, point: Array) -> Array:
    """Polish the continuous inputs by SLSQP, with all the slopes at a point from one batch."""
    space = objective.space
    moved = np.flatnonzero(space.is_continuous)
    if not len(moved):
        return point
    low, width = space.low[moved], (space.high - space.low)[moved]

    def place(shares: Array) -> Array:
        points = np.tile(point, (len(shares), 1))
        points[:, moved] = (1 - shares) * low + shares * space.high[moved]
        return points

    @lru_cache(maxsize=2)
    def linearised(*shares: float) -> tuple[Array, Array]:
        steps = np.where(np.array(shares) < 0.5, _STEP, -_STEP)
        points = place(np.vstack([shares, shares + np.diag(steps)]))
        found = objective.precise(points)
        values = np.hstack([found.costs, space.slacks(points), found.slacks, found.misses])
        return values[0], np.ascontiguousarray((values[1:] - values[0]).T / steps)

    start, is_equality = (point[moved] - low) / width, _equalities(objective)
    can_change = linearised(*start)[1][1:].any(axis=1)
    constraints = [
        {
            "type": kind,
            "fun": lambda x, rows=rows: linearised(*x)[0][rows],
            "jac": lambda x, rows=rows: linearised(*x)[1][rows],
        }
        for kind, is_kind in (("eq", is_equality), ("ineq", ~is_equality))
        if len(rows := 1 + np.flatnonzero(is_kind & can_change))
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        end = minimize(
            lambda x: (linearised(*x)[0][0], linearised(*x)[1][0].copy()),
            start,
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(moved),
            constraints=constraints,
            options={"maxiter": 40, "ftol": 1e-10},
        ).x
    ends = np.vstack([np.where(np.isfinite(end), end, start), start])
    ends = np.where(np.abs(ends - ends.round()) < 1e-8, ends.round(), ends)  # exactly on a bound
    points = np.vstack([settled(objective, space.allowed(place(ends))), point])
    return np.asarray(points[_best(objective.precise, points)])


def _step(space: Space, evaluate: Evaluator, point: Array) -> Array:
    """Give each discrete input in turn its best value. If none changes, return `point` itself."""
    choices = list(space.choices)
    for at in np.flatnonzero(space.is_free & space.is_whole & ~space.is_listed):
        low, high = space.low[at], space.high[at]
        values = np.linspace(low, high, int(min(high - low + 1, _MOST_TRIED)))
        choices.append((np.array([at]), np.r_[values, point[at] - 1, point[at] + 1][:, None]))
    for columns, rows in choices:
        points = np.tile(point, (len(rows) + 1, 1))
        points[1:, columns] = rows
        points[1:] = space.allowed(points[1:])
        if best := _best(evaluate, points):
            point = points[best]
    return point
