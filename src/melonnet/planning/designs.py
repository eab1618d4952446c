"""Recognising truth tables and designed experiments, whose rows were laid out on purpose."""

import math

import pandas as pd

from melonnet.encoding.frames import Tabular

_LONGEST_TRUTH_TABLE = 4096
_MOST_RUNS, _MOST_FACTORS, _MOST_LEVELS = 200, 12, 5


def is_truth_table(X: Tabular) -> bool:
    """Return whether the rows list most combinations of two-valued columns, once each."""
    if len(X) > _LONGEST_TRUTH_TABLE or X.shape[1] > len(X):
        return False
    frame, combinations = pd.DataFrame(X), 1
    for _, cells in frame.items():
        levels = cells.nunique()
        combinations *= max(levels, 1)
        if levels > 2 or combinations > 2 * len(frame):
            return False
    return not frame.duplicated().any()


def is_design(X: Tabular, inputs: int) -> bool:
    """Return whether a few factors, at a few levels each, have enough runs for a quadratic."""
    if len(X) > _MOST_RUNS or not 2 <= inputs <= _MOST_FACTORS:
        return False
    frame = pd.DataFrame(X)
    if any(cells.nunique() > _MOST_LEVELS for _, cells in frame.items()):  # usually the first is
        return False
    levels = frame.nunique()
    terms = 1 + len(levels) + math.comb(len(levels), 2) + int((levels > 2).sum())
    return len(frame.drop_duplicates()) >= terms
