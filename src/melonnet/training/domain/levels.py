"""What the columns with few different values say about how a table was laid out."""

import numpy as np
import pandas as pd
from scipy.special import chdtr

from melonnet.arrays import Array
from melonnet.model.domain import Combinations, Tie

_MOST_FACTOR_LEVELS = 9
_SHORT_DESIGN = 30  # runs, among which correlations say little
_LONGEST_DESIGN = 1000
_CHANCE_OF_BALANCE = 0.02
_MOST_COMBINATIONS = 32
_FEWEST_SHARING = 5  # different rows, for a combination to be stored
_EVIDENCE = 12.0  # in nats, that one column follows from another


def find_factors(values: Array) -> Array:
    """Return which columns are a designed experiment's factors, set at a few levels each.

    A design's factors are less correlated than chance would leave them. A column whose levels
    are coded around zero is no count, whatever the rest of the table holds.
    """
    if len(values) > _LONGEST_DESIGN:
        return np.zeros(values.shape[1], bool)
    levels = [np.unique(column[~np.isnan(column)]) for column in values.T]
    most = min(_MOST_FACTOR_LEVELS, len(values) / 2)
    has_few = np.array([1 < len(each) <= most for each in levels])
    is_coded = np.array([np.array_equal(each, -each[::-1]) for each in levels])
    is_flag = np.array([each.tolist() == [0, 1] for each in levels])
    is_design = has_few.all() and len(values) <= _SHORT_DESIGN
    if not is_design and has_few.mean() > 0.5 and has_few.sum() > 1:
        correlations = pd.DataFrame(values[:, has_few]).corr().to_numpy()
        pairs = correlations[np.triu_indices_from(correlations, 1)]
        is_design = chdtr(len(pairs), len(values) * pairs @ pairs) < _CHANCE_OF_BALANCE
    return np.asarray(has_few & ~is_flag & (is_design | is_coded))


def find_combinations(
    values: Array, names: Array, ties: tuple[Tie, ...]
) -> tuple[Combinations, ...]:
    """Find the sets of columns in which one column's value settles all the others'."""
    head = np.sort(values[: 4 * _MOST_COMBINATIONS], axis=0)
    discrete = np.flatnonzero((np.diff(head, axis=0) > 0).sum(axis=0) < _MOST_COMBINATIONS)
    if len(discrete) < 2:
        return ()
    # Repeats of a row are no evidence, and mustn't get the row itself stored.
    values = values[~pd.DataFrame(values).duplicated().to_numpy()][:, discrete]
    names, found = names[discrete], []
    # A pair on a straight line may take the values between its levels too.
    lines = {tie.columns for tie in ties if not tie.logarithmic}
    codes = [pd.factorize(column)[0] for column in values.T]
    is_free = np.ones(len(codes), bool)
    for key in sorted(range(len(codes)), key=lambda at: -codes[at].max()):
        is_known = codes[key] >= 0
        _, first, counts = np.unique(codes[key][is_known], return_index=True, return_counts=True)
        if not (is_free[key] and 1 < len(counts) <= _MOST_COMBINATIONS):
            continue
        if counts.min() < _FEWEST_SHARING:
            continue
        table = values[is_known][first]
        follows = is_free & (table[codes[key][is_known]] == values[is_known]).all(axis=0)
        for at in np.flatnonzero(follows):
            follows[at] = at == key or _evidence(table[:, at], counts) > _EVIDENCE
        if follows.sum() > 1 and tuple(names[follows]) not in lines:
            is_free &= ~follows
            rows = sorted(tuple(float(f"{x:.12g}") for x in row) for row in table[:, follows])
            found.append(Combinations(tuple(names[follows]), tuple(rows)))
    return tuple(found)


def _evidence(settled: Array, counts: Array) -> float:
    """Return −log of the chance that each group of rows would agree on its value by accident."""
    levels = np.unique(settled, return_inverse=True)[1]
    shares = np.bincount(levels, counts) / counts.sum()
    return float(-(counts - 1) @ np.log(shares[levels]))
