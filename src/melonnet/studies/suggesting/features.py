"""Settings of the factors as points of the unit cube, between which distances make sense."""

import numpy as np
from scipy.spatial import KDTree

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.studies.optimizing.space import Space

_STEPS = 200  # a sheet's values divide a range into at least so many


def features_of(space: Space, points: Array) -> tuple[Array, Array]:
    """Return (points, features), and each feature's factor. Any two categories are 1 apart."""
    blocks = []
    for variable, values in zip(space.variables, points.T, strict=True):
        least, most = variable.trained
        if isinstance(variable.column, TextColumn):
            blocks.append((values[:, None] == np.arange(most + 1)) / np.sqrt(2))
        else:
            blocks.append((values[:, None] - least) / (most - least or 1))
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return np.hstack(blocks), owners


def rounded(space: Space, points: Array) -> Array:
    """Return the points with as few digits as someone could set, wherever the ties allow it."""
    points, is_open = points.copy(), space.is_continuous.copy()
    widths = space.high - space.low
    for at in sorted(np.flatnonzero(is_open), key=lambda at: -widths[at]):
        is_open[at], tried = False, points.copy()
        tried[:, at] = _on_steps(space, at, tried[:, at])
        tried = space.projected(tried, is_open)
        is_allowed = space.violation(tried) == 0
        points[is_allowed] = tried[is_allowed]
    return points


def unrounded(space: Space, points: Array) -> Array:
    """Return how many of each point's values `rounded` had to leave with many digits."""
    counts = np.zeros(len(points), int)
    for at in np.flatnonzero(space.is_continuous):
        counts += ~np.isclose(points[:, at], _on_steps(space, at, points[:, at]), 1e-12, 0)
    return counts


def _on_steps(space: Space, at: np.integer, values: Array) -> Array:
    digits = int(np.ceil(np.log10(_STEPS / (space.high[at] - space.low[at]))))
    return np.asarray(values.round(digits).clip(space.low[at], space.high[at]))


def repeats(space: Space, points: Array, runs: Array, within: float = 1 / _STEPS) -> Array:
    """Return which of the points are among `runs`, to `within` a share of each range."""
    if not len(runs) or not len(points):
        return np.zeros(len(points), bool)
    widths = np.where(space.is_free, space.high - space.low, 1 + np.abs(space.low))
    tolerances = widths * np.where(space.is_continuous, within, 1e-9)
    tree = KDTree((runs - space.low) / tolerances)
    distances = tree.query((points - space.low) / tolerances, p=np.inf, distance_upper_bound=1.01)[
        0
    ]
    return np.asarray(np.isfinite(distances))


def draw(space: Space, shares: Array) -> Array:
    """Return the different allowed points among those for some shares of the unit cube."""
    points = rounded(space, space.place(shares.clip(0, 1)))
    return np.unique(points[space.violation(points) == 0], axis=0)
