"""Which subsets of some columns to predict, and how their predictions give Shapley values.

Every subset comes with its complement, and only the *gap* between their two predictions is used.
That makes both estimators exact wherever no more than two columns interact.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np

from melonnet.arrays import Array

# Regression is the more accurate while its subsets are a good share of all that there are.
_MOST_REGRESSION_COLUMNS, _FEWEST_SUBSETS_PER_COLUMN = 12, 3.5


@dataclass(frozen=True, eq=False)
class Permutations:
    """The mean change as each column joins those before it, in some orders and their reverses."""

    orders: Array  # (orders, columns)

    @classmethod
    def draw(cls, columns: int, count: int, random: np.random.Generator) -> "Permutations":
        orders = random.random((-(-count // 2), columns)).argsort(axis=1)
        # Each order's partner swaps its halves, so that the ends move to the middle.
        partners = np.stack([orders, np.roll(orders, columns // 2, axis=1)], axis=1)
        return cls(partners.reshape(-1, columns)[:count])

    @property
    def count(self) -> int:
        """The number of subsets. The empty one and the full one aren't among them."""
        return self.orders.size - len(self.orders)

    @cached_property
    def steps(self) -> Array:
        """How to build the subsets: rows of (a column to add, starts afresh, ends a subset)."""
        added = self.orders[:, :-1]
        steps = np.broadcast_arrays(added, np.arange(added.shape[1]) == 0, 1)
        return np.stack(steps, axis=2).reshape(-1, 3).astype(np.int32)

    def contains(self, columns: Array) -> Array:
        """Return (subsets, columns): whether each subset has each of these columns."""
        places, sizes = self.orders.argsort(axis=1)[:, columns], np.arange(1, self.orders.shape[1])
        return np.asarray(places[:, None] < sizes[:, None]).reshape(self.count, len(columns))

    def effects(self, gaps: Array, total: Array) -> Array:
        """Divide `total` (...) among the columns (..., columns), given `gaps` (..., subsets)."""
        sums, ends = np.zeros((*total.shape, self.orders.shape[1])), total[..., None]
        for order, along in zip(self.orders, np.split(gaps, len(self.orders), -1), strict=True):
            sums[..., order] += np.diff(along, prepend=-ends, append=ends)
        return sums / (2 * len(self.orders))


@dataclass(frozen=True, eq=False)
class Regression:
    """KernelSHAP: the least-squares additive fit to the gaps. With every subset, it is exact."""

    subsets: Array  # (subsets, columns), of booleans
    weights: Array  # (subsets,)

    @classmethod
    def draw(cls, columns: int, count: float, random: np.random.Generator) -> "Regression":
        """Share `count` subsets among the sizes, in proportion to their weights in the fit."""
        subsets, weights = [np.empty((0, columns), bool)], list[float]()
        sizes = np.arange(1, columns // 2 + 1)
        masses = np.where(2 * sizes == columns, 0.5, 1) / (sizes * (columns - sizes))
        for at, size in enumerate(sizes.tolist()):
            share = np.rint((count - len(weights)) * masses[at] / masses[at:].sum())
            subsets.append(some := _balanced_subsets(columns, size, max(share, 1), random))
            weights += [masses[at] / len(some)] * len(some)
        return cls(np.concatenate(subsets), np.array(weights))

    @property
    def count(self) -> int:
        return len(self.subsets)

    @cached_property
    def steps(self) -> Array:
        subset, column = self.subsets.nonzero()
        is_first, is_last = np.diff(subset, prepend=-1) > 0, np.diff(subset, append=self.count) > 0
        return np.stack([column, is_first, is_last], axis=1).astype(np.int32)

    def contains(self, columns: Array) -> Array:
        return np.asarray(self.subsets[:, columns])

    def effects(self, gaps: Array, total: Array) -> Array:
        of_gaps, of_total = self._solution
        return np.asarray(gaps @ of_gaps + total[..., None] * of_total)

    @cached_property
    def _solution(self) -> tuple[Array, Array]:
        """The effects' coefficients of the gaps, and of the total to which they must sum."""
        signs, roots = 2.0 * self.subsets - 1, np.sqrt(self.weights)[:, None]
        means = signs.mean(axis=1)
        of_gaps = roots * np.linalg.pinv(roots * (signs - means[:, None]), 1e-9).T
        return of_gaps, 1 / signs.shape[1] - means @ of_gaps


Estimator = Permutations | Regression


def choose_estimator(columns: int, subsets: int, seed: int) -> Estimator:
    """Return an estimator that predicts about so many subsets, and at least one order's."""
    random, everything = np.random.default_rng([seed, columns]), 2 ** (columns - 1) - 1
    if 2 * everything <= 3 * max(subsets, columns - 1):  # exactness is worth half as much again
        return Regression.draw(columns, np.inf, random)
    if columns <= min(_MOST_REGRESSION_COLUMNS, subsets / _FEWEST_SUBSETS_PER_COLUMN):
        return Regression.draw(columns, subsets, random)
    return Permutations.draw(columns, max(round(subsets / (columns - 1)), 1), random)


def _balanced_subsets(columns: int, size: int, count: float, random: np.random.Generator) -> Array:
    """Return up to `count` subsets of one size, as unlike each other as a greedy choice finds."""
    # Of a half and its complement, the one with the first column comes first.
    total = comb(columns, size) // (2 if 2 * size == columns else 1)
    members = np.array(list(combinations(range(columns), size))[:total])
    subsets = random.permutation(np.eye(columns, dtype=bool)[members].any(axis=1))
    if count >= total:
        return subsets
    signs, likeness, chosen = 2.0 * subsets - 1, np.zeros(total), list[int]()
    while len(chosen) < count:
        chosen.append(int(likeness.argmin()))
        likeness += (signs @ signs[chosen[-1]]) ** 4
        likeness[chosen[-1]] = np.inf
    return subsets[chosen]
