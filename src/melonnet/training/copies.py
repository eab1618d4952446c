"""Finding rows that are copies, or that measure one set of conditions again.

They must be held out together, or a network that memorises them would seem to predict new rows.
A grid of a few levels is left alone: its new rows will repeat the old conditions too.
"""

import math

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.engine.rows import Rows, gather
from melonnet.model.fingerprints import hash_rows

_FEWEST_CONDITIONS = 10  # one for each of the most folds
_SPARSE = 10  # combinations of the columns' values, for each that occurs
_NEGLIGIBLE = 0.002  # of the rows: so few repeats can't move a score
_LEVEL_ROWS = 50_000  # enough to count a column's values by


def has_copies(channels: Array, Y: Array, encoder: Encoder) -> bool:
    """Return whether rows repeat their inputs, although the columns allow far more distinct
    rows."""
    hashes = hash_rows(channels)
    distinct = np.flatnonzero(~pd.Series(hashes).duplicated())
    if not _FEWEST_CONDITIONS <= len(distinct) < (1 - _NEGLIGIBLE) * len(hashes):
        return False
    # Categories often go together, and so repeat by chance; but then their targets would differ.
    are_copies = len(pd.unique(hash_rows(channels, Y))) == len(distinct)
    sample = distinct[:: -(-len(distinct) // _LEVEL_ROWS)]
    combinations = math.prod(
        len(pd.unique(channels[sample, at]))
        for at, column in zip(encoder.starts, encoder.columns, strict=False)
        if are_copies or not isinstance(column, TextColumn)
    )
    return combinations >= _SPARSE * len(distinct)


def with_copies_averaged(rows: Rows) -> Rows:
    """Replace rows that have the same inputs by one, with their mean target and total weight.

    A least-squares fit is the same, but leave-one-out and Bayesian evidence then count each set
    of conditions once, and so don't mistake its own noise for a signal.
    """
    X, Y, weight, _ = gather(rows.blocks)
    weight = weight if len(weight) else np.ones(len(X))
    _, first, condition = np.unique(hash_rows(X), return_index=True, return_inverse=True)
    totals = np.bincount(condition, weight)
    means = np.column_stack([np.bincount(condition, weight * y) / totals for y in Y.T])
    return Rows.of(X[first], means, X.dtype, totals / totals.mean())


def join_groups(groups: Array, copies: Array) -> Array:
    """Merge groups that share a row, as with a patient entered under two numbers."""
    (ours, hashes), (theirs, _) = pd.factorize(groups), pd.factorize(copies)
    size = len(hashes) + len(copies)
    links = coo_array((np.ones(len(ours), bool), (ours, len(hashes) + theirs)), (size, size))
    count, joined = connected_components(links, directed=False)
    if np.bincount(joined[: len(hashes)]).max() > max(len(hashes) // _FEWEST_CONDITIONS, 2):
        return groups  # a commonplace row, such as all zeros, would join most of them
    names = np.zeros(count, np.uint64)
    np.maximum.at(names, joined[: len(hashes)], hashes)
    named: Array = names[joined[ours]]
    return named
