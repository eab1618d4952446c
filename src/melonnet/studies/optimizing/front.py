"""The Pareto front of several goals: the points that no other beats on all of them.

The search is evolution by decomposition, as in MOEA/D. Each of many directions in the space of
costs keeps the point that gets furthest along it, and those points breed with their neighbours.
The mean over directions of that distance, to the power of the number of goals, is proportional to
the hypervolume, so the same directions then choose which points to report.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from melonnet.arrays import Array
from melonnet.messages import tr
from melonnet.studies.optimizing.objective import SearchObjective
from melonnet.studies.optimizing.search import settled
from melonnet.training.jobs import Progress

MOST_POINTS = 100
_POPULATION, _NEIGHBOURS = 200, 16
_FEWEST_GENERATIONS, _GENERATIONS_PER_INPUT, _MOST_GENERATIONS = 24, 3, 150
_MISS_WEIGHT = 20.0
_NO_CONFLICT = 0.02  # of a goal's scale: a trade-off over less than this is none
_REFERENCE = 1.1  # the corner from which volumes are measured, where the front spans 0 to 1


def pareto_front(objective: SearchObjective, progress: Progress) -> Array:
    """Return up to `MOST_POINTS` feasible points, in order of the first goal; none if none is."""
    points = _evolve(objective, progress)
    points = np.unique(settled(objective, points) if objective.hits else points, axis=0)
    evaluation = (objective.precise if objective.hits else objective.quick)(points)
    is_kept = evaluation.is_feasible
    if not is_kept.any():
        return np.asarray(points[is_kept])
    points, costs = points[is_kept], evaluation.costs[is_kept]
    points, costs = points[is_kept := is_nondominated(costs)], costs[is_kept]
    # A reader sees the bare predictions, by which no row of the table should beat another either.
    bare = objective.bare_costs(points)
    points, costs, bare = (each[is_nondominated(bare)] for each in (points, costs, bare))
    chosen = _spread_out(costs)
    return np.asarray(points[chosen][bare[chosen, 0].argsort()])


def balanced(costs: Array) -> int:
    """Return the point whose worst goal is nearest its best, as a share of the front's span."""
    shortfalls = _normalised(costs, costs)
    return int((shortfalls.max(axis=1) + 1e-3 * shortfalls.sum(axis=1)).argmin())


def is_nondominated(costs: Array) -> Array:
    """Return which rows no other row matches on every goal and beats on one."""
    no_worse = np.ones((len(costs), len(costs)), bool)
    for cost in costs.T:
        no_worse &= cost[:, None] <= cost
    return np.asarray(~(no_worse & ~no_worse.T).any(axis=0))


def directions(goals: int, count: int) -> Array:
    """Return (count, goals) unit vectors with no negative part, evenly spread."""
    if goals == 2:
        angles = (np.arange(count) + 0.5) / count * np.pi / 2
        return np.column_stack([np.cos(angles), np.sin(angles)])
    normal = ndtri((1 + qmc.Halton(goals, scramble=False).random(count + 1)[1:]) / 2)
    return np.asarray(normal / np.linalg.norm(normal, axis=1, keepdims=True))


def reaches(gains: Array, along: Array) -> Array:
    """Return (..., directions): how far along each direction the gains (..., goals) dominate."""
    gains, inverse = gains.astype(np.float32), (1 / along).astype(np.float32)
    reach = gains[..., 0, None] * inverse[:, 0]
    for at in range(1, along.shape[1]):
        np.minimum(reach, gains[..., at, None] * inverse[:, at], out=reach)
    return reach


def _normalised(costs: Array, front: Array) -> Array:
    spans = np.maximum(np.ptp(front, axis=0), _NO_CONFLICT)
    return np.asarray((costs - front.min(axis=0)) / spans)


def _evolve(objective: SearchObjective, progress: Progress) -> Array:
    """Return the points that led in some direction during the last generations."""
    space, rng = objective.space, np.random.default_rng(0)
    goals, count = len(objective.goals), int(space.is_free.sum())
    if not count:
        return np.asarray(space.low[None])
    along = directions(goals, _POPULATION)
    # Each goal's own best gets several places, since the ends of the front set its span.
    ends = np.repeat(np.eye(goals), 4, axis=0)
    along = np.vstack([along, ends + 1e-3])
    neighbours = (-along @ along.T).argsort(axis=1)[:, :_NEIGHBOURS]
    generations = min(_FEWEST_GENERATIONS + _GENERATIONS_PER_INPUT * count, _MOST_GENERATIONS)

    children = rng.random((3 * len(along), count))
    children[::3] = space.towards_usual(children[::3], rng)
    points, costs, penalties = np.empty((0, len(space.low))), np.empty((0, goals)), np.empty(0)
    history = []
    for generation in range(generations):
        progress(generation / generations, tr("Searching"))
        born = space.place(children)
        evaluation = objective.quick(born)
        points, costs = np.vstack([points, born]), np.vstack([costs, evaluation.costs])
        penalties = np.concatenate([penalties, evaluation.penalty(_MISS_WEIGHT)])
        leaders = _leaders(costs + penalties[:, None], along, len(ends))
        children = _breed(space.shares(points[leaders]), neighbours, rng)
        points, costs, penalties = (each[np.unique(leaders)] for each in (points, costs, penalties))
        history.append(points)
    return np.unique(np.vstack(history[-1 if objective.hits else -10 :]), axis=0)


def _leaders(costs: Array, along: Array, ends: int) -> Array:
    """Return the best row for each direction. The last `ends` directions follow single goals."""
    is_near = costs.sum(axis=1) < costs.sum(axis=1).min() + 500  # the others break a constraint
    gains = _REFERENCE - _normalised(costs, costs[is_near][is_nondominated(costs[is_near])])
    # The sum breaks ties against points that are dominated.
    tie_break = 1e-3 * gains.sum(axis=1, keepdims=True)
    inner = reaches(gains + tie_break, along[:-ends]).argmax(axis=0)
    return np.concatenate([inner, (gains @ along[-ends:].T).argmax(axis=0)])


def _breed(parents: Array, neighbours: Array, rng: np.random.Generator) -> Array:
    """Return a child for each parent, by a differential step or by crossover, and mutation."""
    size, count = parents.shape
    near = np.take_along_axis(neighbours, rng.integers(_NEIGHBOURS, size=(size, 2)), axis=1)
    anywhere = rng.integers(size, size=(size, 2))
    first, second = np.where(rng.random((size, 1)) < 0.7, near, anywhere).T
    stepped = parents + rng.uniform(0.2, 1, (size, 1)) * (parents[first] - parents[second])
    crossed = np.where(rng.random((size, count)) < 0.4, parents[second], parents)
    children = np.where(rng.random((size, 1)) < 0.5, stepped, crossed)
    is_mutated = rng.random((size, count)) < rng.choice([1, 3], (size, 1)) / count
    steps = 10 ** rng.uniform(-1.8, -0.1, (size, 1)) * rng.normal(size=(size, count))
    return np.asarray((children + is_mutated * steps).clip(0, 1))


def _spread_out(costs: Array) -> list[int]:
    """Choose each goal's best row, and then greedily those that add the most hypervolume."""
    if np.ptp(costs, axis=0).max() < _NO_CONFLICT:
        return [balanced(costs)]
    goals = costs.shape[1]
    volumes = reaches(_REFERENCE - _normalised(costs, costs), directions(goals, 400)) ** goals
    chosen = list(dict.fromkeys(costs.argmin(axis=0).tolist()))
    covered = volumes[chosen].max(axis=0)
    gains = (volumes - covered).clip(0).sum(axis=1)
    while len(chosen) < MOST_POINTS and gains[best := int(gains.argmax())] > 1e-6 * covered.sum():
        grown = np.flatnonzero(volumes[best] > covered)
        part, before = volumes[:, grown], covered[grown]
        gains -= (part.clip(before, part[best]) - before).sum(axis=1)
        covered[grown], gains[best] = part[best], 0
        chosen.append(best)
    return chosen
