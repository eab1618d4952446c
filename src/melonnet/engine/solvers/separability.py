"""A test of linear separability, by linear programming."""

import time

import numpy as np
from scipy.optimize import linprog

from melonnet.arrays import Array

_LEAST_MARGIN = 1e-9  # in standardised units; the solver can't tell a narrower one from none
_MOST_COEFFICIENTS = 120_000  # more would not be solved in time
_SECONDS = 0.8  # Ctrl-C waits for the solver


def is_separable(X: Array, y: Array, net: Array) -> bool | None:
    """Return whether a line separates boolean y (m,) in X (m, d); None if that takes too long.

    If no line separates a few rows, none separates all. So the program starts with a few, and adds
    the rows that its line gets wrong. `net`, the net inputs under any fair line, picks the first.
    """
    (m, d), side = X.shape, np.where(y, 1.0, -1.0)
    intake, deadline = min(m, d + 10), time.monotonic() + _SECONDS
    chosen = np.linspace(0, m - 1, intake).astype(int)
    margins = side * net
    while True:
        chosen = np.union1d(chosen, np.argpartition(margins, intake - 1)[:intake])
        seconds = deadline - time.monotonic()
        if seconds <= 0 or len(chosen) * d > _MOST_COEFFICIENTS:
            return None
        line = _widest_line(X[chosen], side[chosen], seconds)
        if line is None:
            return None
        w, theta, margin = line
        if margin < _LEAST_MARGIN:
            return False
        margins = side * (X @ w - theta)
        margins[chosen] = np.inf
        if margins.min() > 0:
            return True


def _widest_line(X: Array, side: Array, seconds: float) -> tuple[Array, float, float] | None:
    """Maximise t, where side·(w·x − θ) ≥ t on every row and each of w and θ is within ±1."""
    centre = np.median(X, axis=0)
    distance = np.abs(X - centre)
    scale = np.median(distance, axis=0)
    scale = np.where(scale > 0, scale, np.where(distance.any(axis=0), distance.max(axis=0), 1))
    rows = side[:, None] * np.column_stack([(X - centre) / scale, -np.ones(len(X))])
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    result = linprog(
        np.append(np.zeros(rows.shape[1]), -1),
        A_ub=np.column_stack([-rows, np.ones(len(X))]),
        b_ub=np.zeros(len(X)),
        bounds=(-1, 1),
        options={"time_limit": seconds, "presolve": False, "primal_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        return None
    w = result.x[:-2] / scale
    return w, result.x[-2] + w @ centre, result.x[-1]
