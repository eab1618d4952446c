"""Columns in which each row has a value of its own: row numbers, IDs and free text."""

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.statistics import Extent, as_floats
from melonnet.model.records import LeftOut
from melonnet.roles.groups import holds_whole_numbers
from melonnet.roles.headings import is_id_heading
from melonnet.roles.screen import (
    MAX_SCREENED_ROWS,
    MIN_T,
    WORTH_A_FIT,
    Features,
    Gain,
    gain_from_number,
    held_out_residuals,
    is_text,
)

_SLIPS = 0.1 + 1e-9  # the share of IDs that may be blank, typed twice or skipped
_MIN_OWN_VALUES, _MIN_OWN_TEXTS = 3, 10
_MOSTLY_BY_ONE, _MOSTLY_IN_ORDER = 0.8, 0.85  # as shares of the steps from row to row
_CUTS_THE_ERROR = Gain(of_error=0.2, t=MIN_T)
_EXPLAINS_MUCH = Gain(of_variance=0.3)


def kind_of_id(name: str, cells: pd.Series, extent: Extent | None = None) -> LeftOut | None:
    """Return how a column tells rows apart, if it does no more.

    `extent` is the whole column's, if `cells` are only a sample.
    """
    if not is_text(cells) and not holds_whole_numbers(cells):
        return None
    distinct = cells.nunique()
    if distinct < _MIN_OWN_VALUES or distinct < (1 - _SLIPS) * len(cells):
        return None
    if is_text(cells):
        kind: LeftOut = "own_text" if distinct == len(cells) else "nearly_own_text"
        return kind if distinct >= _MIN_OWN_TEXTS or is_id_heading(name) else None
    extent = extent or Extent.of(as_floats(cells))
    fills_its_range = abs(extent.count / (extent.most - extent.least + 1) - 1) <= _SLIPS
    if fills_its_range or np.mean(np.diff(as_floats(cells)) == 1) >= _MOSTLY_BY_ONE:
        return "row_number"
    return "id" if is_id_heading(name) else None


def is_in_order(cells: pd.Series) -> bool:
    """Return whether nearly every number is above the one before it, or nearly every one below."""
    rising = np.mean(np.diff(as_floats(cells.dropna())) > 0)
    return bool(max(rising, 1 - rising) >= _MOSTLY_IN_ORDER)


def follows_sorting(counter: pd.Series, others: pd.DataFrame, Y: Array) -> bool:
    """Return whether a counter puts a target exactly in order, although other columns affect it.

    No cause could do that, so the rows were numbered after they had been sorted.
    """
    steps = np.diff(Y[np.argsort(as_floats(counter), kind="stable")], axis=0)
    if not ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).any():
        return False
    rows = sample_rows(len(Y), MAX_SCREENED_ROWS)
    features = Features(others.iloc[rows], Y[rows]).matrix(without=str(counter.name))
    residuals = held_out_residuals(features, Y[rows], np.arange(len(rows)))
    return Gain.between(Y[rows], residuals).reaches(_EXPLAINS_MUCH)


def helps(name: str, X: pd.DataFrame, Y: Array) -> bool:
    """Return whether a counter improves predictions on held-out rows, beside the rest of `X`."""
    rows = sample_rows(len(X), MAX_SCREENED_ROWS)
    gain = gain_from_number(name, X.iloc[rows], Y[rows])
    return gain.reaches(WORTH_A_FIT) or gain.reaches(_CUTS_THE_ERROR)
