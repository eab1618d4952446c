"""Samples of a long table in which rows still have others of their group beside them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.roles.screen import MAX_SCREENED_ROWS, Features

_CLUSTER_ROWS = 8  # rows of one group that are sampled together
_MAX_ROWS, _MAX_CELLS, _RUN_ROWS = 200_000, 2_500_000, 20


def rows_to_examine(rows: int, columns: int) -> Array | None:
    """Return runs of neighbouring rows from all over a table, or None if it is short enough."""
    most = int(np.clip(_MAX_CELLS // max(columns, 1), MAX_SCREENED_ROWS, _MAX_ROWS))
    if rows <= most:
        return None
    starts = _RUN_ROWS * sample_rows(rows // _RUN_ROWS, most // _RUN_ROWS)
    return np.ravel(starts[:, None] + np.arange(_RUN_ROWS))


class GroupSample(NamedTuple):
    rows: Array  # positions in the table
    groups: Array  # of those rows, numbered from 0 in their old order
    features: Features
    Y: Array


class GroupSampler:
    """Draws a sample for each column of groups. Those with large groups share one."""

    def __init__(self, X: pd.DataFrame, Y: Array) -> None:
        self._X, self._Y = X, Y

    def sample(self, groups: Array) -> GroupSample:
        share = MAX_SCREENED_ROWS / len(groups)
        if share >= 1 or share * np.median(np.bincount(groups)[groups]) >= _CLUSTER_ROWS / 2:
            rows, features = self._random
        else:
            places = pd.Series(groups).groupby(groups).cumcount().to_numpy() // _CLUSTER_ROWS
            clusters = pd.factorize(groups * len(groups) + places)[0]
            is_drawn = np.random.default_rng(0).random(clusters.max() + 1) < share
            rows, features = self._with_features(np.flatnonzero(is_drawn[clusters]))
        renumbered = np.unique(groups[rows], return_inverse=True)[1]
        return GroupSample(rows, renumbered, features, self._Y[rows])

    @cached_property
    def _random(self) -> tuple[Array, Features]:
        return self._with_features(sample_rows(len(self._Y), MAX_SCREENED_ROWS))

    def _with_features(self, rows: Array) -> tuple[Array, Features]:
        return rows, Features(self._X.iloc[rows], self._Y[rows])
