"""Telling a code for no value from a real value that looks like one, by where it occurs.

A failed sensor writes its code at random, or for a run of dates. A real value, such as the price
of one tier or a fee on the first of each month, follows from the other inputs or the calendar.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import xlogy

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.statistics import as_floats

_MAX_ROWS, _MAX_VALUES, _MAX_LEVELS = 4000, 1_000_000, 50
_MAX_DEPTH = 4
_SIGNIFICANCE = 3.0  # the log-likelihood that a split must gain, beyond what chance would give
_MIN_EXPLAINED = 0.5  # of the log loss
_MAX_OUTAGES = 2


def is_predictable(holds: Array, inputs: Sequence[pd.Series]) -> bool:
    """Return whether the typed `inputs` predict the rows that `holds` marks.

    Their gaps say nothing, so any codes in them should have been made gaps.
    """
    if any(_is_outage(holds, as_floats(cells)) for cells in inputs if cells.dtype.kind == "M"):
        return False
    most = min(_MAX_ROWS, max(_MAX_VALUES // max(len(inputs), 1), 400))
    sides = np.flatnonzero(holds), np.flatnonzero(~holds)
    rows = np.concatenate([side[sample_rows(len(side), most)] for side in sides])
    predictors = [
        predictor
        for cells in inputs
        if cells.notna().any() and not _counts_through(holds, cells)
        for predictor in _predictors(_filled_at_random(cells, rows))
    ]
    if not predictors:
        return False
    y = holds[rows]
    unexplained = _tree_loss(np.array(predictors), y, _MAX_DEPTH)
    return bool(unexplained < (1 - _MIN_EXPLAINED) * _log_loss(y.sum(), len(y)))


def _is_outage(holds: Array, days: Array) -> bool:
    """Return whether the marked rows fall in one or two runs of dates, whatever the season."""
    dates, positions = np.unique(days, return_inverse=True)
    is_marked = np.bincount(positions, holds) > 0
    runs = np.count_nonzero(np.diff(is_marked, prepend=False) & is_marked)
    return bool(runs <= _MAX_OUTAGES and runs < is_marked.sum() < len(dates))


def _counts_through(holds: Array, cells: pd.Series) -> bool:
    """Return whether a column numbers the rows, and so would only locate a run among them."""
    is_inside = not (holds[0] or holds[-1])
    return is_inside and cells.dtype.kind in "iuf" and bool((np.diff(as_floats(cells)) == 1).all())


def _filled_at_random(cells: pd.Series, rows: Array) -> pd.Series:
    """Return the cells of these rows, with another row's value in each gap."""
    is_known = cells.notna().to_numpy()
    donors = np.random.default_rng(0).choice(np.flatnonzero(is_known), len(rows))
    return cells.iloc[np.where(is_known[rows], rows, donors)]


def _predictors(cells: pd.Series) -> Iterator[Array]:
    """Yield a number itself, a date's places in the calendar, or a flag for each common level."""
    if cells.dtype.kind == "M":
        at = cells.dt
        for part in at.hour, at.day_of_week, at.day, at.days_in_month - at.day, at.month:
            yield part.to_numpy(float)
    elif cells.dtype.kind in "biuf":
        yield as_floats(cells)
    else:
        codes = pd.factorize(cells)[0]
        for level in np.argsort(-np.bincount(codes), kind="stable")[:_MAX_LEVELS]:
            yield (codes == level).astype(float)


def _tree_loss(X: Array, y: Array, depth: int) -> float:
    """Return the log loss of a decision tree on X (predictors, rows), with significant splits."""
    count, marked = len(y), y.sum()
    loss = float(_log_loss(marked, count))
    if not depth or not 0 < marked < count:
        return loss
    order = np.argsort(X, axis=1)
    ordered = np.take_along_axis(X, order, axis=1)
    column, at = np.nonzero(ordered[:, :-1] < ordered[:, 1:])
    if not len(at):
        return loss
    left = y[order].cumsum(axis=1)[column, at]
    losses = _log_loss(left, at + 1) + _log_loss(marked - left, count - at - 1)
    best = losses.argmin()
    if loss - losses[best] < math.log(len(losses)) + _SIGNIFICANCE:
        return loss
    is_left = X[column[best]] <= ordered[column[best], at[best]]
    return sum(_tree_loss(X[:, side], y[side], depth - 1) for side in (is_left, ~is_left))


def _log_loss(marked: Array | int, count: Array | int) -> Array:
    """Return the total log loss of predicting the share of marked rows for each of `count`."""
    others = count - marked
    return np.asarray(-xlogy(marked, marked / count) - xlogy(others, others / count))
