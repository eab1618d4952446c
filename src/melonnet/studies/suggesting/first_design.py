"""A space-filling design, for when there are no results to learn from.

It is a maximum projection design: it makes Σ 1/Π(Δx² + ε²) over all pairs of runs small, so the
runs are spread out along every subset of the factors, and not only along all of them together.
"""

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.studies.optimizing.space import Space
from melonnet.studies.suggesting.features import draw, repeats, rounded, unrounded

_CANDIDATES, _EXCHANGES = 2000, 3


def fill_space(space: Space, count: int, earlier: Array) -> Array:
    """Return `count` runs that are far from each other and from the `earlier` ones.

    If there are fewer settings than that, a first design repeats them; a later one is shorter.
    """
    rng, total = np.random.default_rng(len(earlier)), count + len(earlier)
    shares = rng.uniform(-0.5 / total, 1 + 0.5 / total, (_CANDIDATES, space.is_free.sum()))
    candidates = draw(space, shares)
    candidates = candidates[~repeats(space, candidates, earlier)]
    if len(candidates) <= count:
        size = len(candidates) if len(earlier) else count
        return np.asarray(candidates[rng.permutation(size) % max(len(candidates), 1)])

    # Points that were moved onto a requirement may be too near its limit to be rounded.
    untidy = unrounded(space, candidates)
    enough = min(max(5 * count, _CANDIDATES // 10), len(untidy) - 1)
    candidates = candidates[untidy <= np.sort(untidy)[enough]]

    everywhere = space.shares(candidates)
    free = [each for each in space.variables if each.low < each.high]
    is_category = np.array([isinstance(each.column, TextColumn) for each in free])
    levels = np.array([len(np.unique(column)) for column in everywhere.T])
    floors = np.maximum(1 / levels, 0.5 / total)

    def closeness(share: Array) -> Array:
        gaps = np.where(is_category, everywhere != share, everywhere - share)
        return np.asarray(np.exp(-np.log(gaps**2 + floors**2).sum(axis=1)))

    fixed = sum(map(closeness, space.shares(earlier)), np.zeros(len(candidates)))
    chosen, crowding = np.full(count, -1), np.zeros((count, len(candidates)))
    for step in range(count * (1 + _EXCHANGES)):  # each run in turn moves to the emptiest place
        at = step % count
        crowding[at], chosen[at] = 0, -1
        total_crowding = fixed + crowding.sum(axis=0)
        total_crowding[chosen[chosen >= 0]] = np.inf
        chosen[at] = total_crowding.argmin()
        crowding[at] = closeness(everywhere[chosen[at]])
    design = candidates[rng.permutation(chosen)]  # a random order keeps drift apart from factors
    return design if len(earlier) or space.constraints else _stratified(space, design, rng)


def _stratified(space: Space, design: Array, rng: np.random.Generator) -> Array:
    """Return the design as a Latin hypercube that reaches each range's ends, if no runs merge."""
    count, shares = len(design), space.shares(design)
    ranks = shares.argsort(axis=0, kind="stable").argsort(axis=0)
    is_inner = (ranks > 0) & (ranks < count - 1)
    spaced = (ranks + is_inner * rng.uniform(-0.03, 0.03, ranks.shape)) / max(count - 1, 1)
    shares = np.where(space.is_whole[space.is_free], (ranks + 0.5) / count, spaced)
    even = np.where(space.is_listed, design, rounded(space, space.place(shares)))
    return even if count > 1 and len(np.unique(even, axis=0)) == count else design
