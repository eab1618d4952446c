"""Moving points the shortest way onto their constraints, by Gauss–Newton steps within a box."""

from collections.abc import Callable

import numpy as np

from melonnet.arrays import Array

Slacks = Callable[[Array], Array]  # (points, variables) to (points, constraints)

_STEP = 1e-6  # for slopes, as a share of a range
_INSIDE = 1e-10  # how far inside an inequality a point is put, so that rounding leaves it there
_EXACT = 1e-13
_ITERATIONS, _RELEASES = 16, (3, 10)  # when variables that stand on a bound may leave it


def project(
    points: Array, slacks: Slacks, is_equality: Array, moved: Array, low: Array, high: Array
) -> Array:
    """Return the points with the variables `moved` changed until the constraints hold, if they can.

    An inequality's slack must be at least 0, and an equality's must be 0.
    """
    points, rows = points.copy(), np.arange(len(points))
    low, high, count = low[moved], high[moved], len(moved)
    shifts = np.zeros((count, points.shape[1]))
    shifts[np.arange(count), moved] = _STEP * (high - low)
    is_free = (low < points[:, moved]) & (points[:, moved] < high)
    for iteration in range(_ITERATIONS if count else 0):
        now = slacks(points[rows])
        is_broken = np.where(is_equality, np.abs(now) > _EXACT, now < 0).any(axis=1)
        if not len(rows := rows[is_broken]):
            break
        now, nearby = now[is_broken], (points[rows, None] + shifts).reshape(-1, points.shape[1])
        is_active = is_equality | (now < 100 * _INSIDE)
        is_free[rows] |= iteration in _RELEASES
        slopes = (slacks(nearby).reshape(len(rows), count, -1) - now[:, None]) / _STEP
        slopes *= is_free[rows, :, None] & is_active[:, None]  # (points, moved, constraints)
        wanted = np.where(is_active, _INSIDE * ~is_equality - now, 0)
        gram = slopes.mT @ slopes
        ridge = 1e-12 * np.linalg.trace(gram)[:, None, None] + 1e-30
        step = slopes @ np.linalg.solve(gram + ridge * np.eye(len(is_equality)), wanted[..., None])
        values = points[np.ix_(rows, moved)] + step[..., 0] * (high - low)
        is_free[rows] &= (low <= values) & (values <= high)  # one that meets a bound stays there
        points[np.ix_(rows, moved)] = values.clip(low, high)
    return points
