"""A cheap test of whether a column helps to predict: ridge regression, scored on held-out rows.

It takes milliseconds where a fit takes seconds. It decides what is worth a fit; no score that
is printed comes from it.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats

MAX_SCREENED_ROWS = 2_000
MIN_T = 1.5  # standard errors, for a gain to count. It is low, since a real fit checks the result.
_FOLDS = 5
_PENALTIES = (0.3, 10.0, 300.0, 1e9)  # the last leaves a constant
_GROUP_PENALTIES = (0.1, 1.0, 5.0)
_MAX_FEATURES, _MAX_LEVELS, _MAX_CLASSES = 80, 30, 10
_MAX_INTERACTING, _MAX_SLOPES = 6, 3
_ROWS_PER_PIECE, _MAX_PIECES = 8, 16  # of a counter's spline
_BOOST = 3  # scales up a tested column, so that the penalty that the others need doesn't hide it
_CLIP = 4.0  # standard deviations, past which one wild value would decide the test


class Gain(NamedTuple):
    """How far something lowers the squared error on held-out rows."""

    of_variance: float = 0.0  # as a share of the targets' variance: the rise in R²
    of_error: float = 0.0  # as a share of the error without it
    t: float = 0.0  # in standard errors

    @classmethod
    def between(cls, before: Array, after: Array, clusters: Array | None = None) -> "Gain":
        """Compare two sets of residuals (rows, targets), in the units of `scaled_targets`."""
        gains = (before**2 - after**2).sum(axis=1)
        draws = gains if clusters is None else np.bincount(clusters, gains)
        t = draws.mean() * np.sqrt(len(draws)) / (draws.std() + 1e-12)
        return cls(gains.mean(), gains.sum() / ((before**2).sum() + 1e-12), t)

    def reaches(self, least: "Gain") -> bool:
        return all(ours >= theirs for ours, theirs in zip(self, least, strict=True))


WORTH_A_FIT = Gain(of_variance=0.02, t=MIN_T)  # to measure what leaving a column out costs


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "iufbM"


def scaled_targets(y: pd.DataFrame, classify: bool) -> Array:
    """Return targets as centred numbers whose variances sum to 1, with classes one-hot."""
    if classify and y.shape[1] == 1:
        Y = _one_hot(y.iloc[:, 0], _MAX_CLASSES)
    else:
        Y = np.column_stack([standardised(values) for values in y.to_numpy(float).T])
    Y = Y - Y.mean(axis=0)
    scaled: Array = Y / (np.sqrt(Y.var(axis=0).sum()) or 1)
    return scaled


def standardised(values: Array) -> Array:
    """Return values with mean 0 and variance 1, with outliers clipped and gaps at the median."""
    known = np.sort(values[np.isfinite(values)])
    if not len(known) or known[0] == known[-1]:
        return np.zeros(len(values))
    low, middle, high = known[len(known) * np.array([16, 50, 84]) // 100]
    spread = (high - low) / 2 or known[-1] - known[0]
    z = np.nan_to_num((values - middle) / spread).clip(-_CLIP, _CLIP)
    scaled: Array = (z - z.mean()) / (z.std() or 1)
    return scaled


def spline(z: Array, pieces: int = 3) -> Array:
    """Return features (rows, features) whose weighted sums are smooth curves of `z`."""
    knots = np.unique(np.sort(z)[len(z) * np.arange(1, pieces) // pieces])
    return np.column_stack([z, z**2 / 2, np.maximum(z[:, None] - knots, 0)])


def shapes(z: Array, numbers: Array) -> list[Array]:
    """Return the features by which `z` may act: as a line, or as a curve and a factor."""
    products = z[:, None] * numbers[:, :_MAX_SLOPES]
    return [_BOOST * z, np.column_stack([_BOOST * spline(z), products])]


class Features:
    """The inputs of the ridge regression for some rows, from which any column can be left out."""

    def __init__(self, X: pd.DataFrame, Y: Array) -> None:
        numbers = [
            _Term({name}, standardised(as_floats(cells)))
            for name, cells in X.items()
            if not is_text(cells)
        ]
        self._numbers = _most_correlated(numbers, Y, _MAX_FEATURES // 2)
        extras = [*_level_terms(X), *_nonlinear_terms(self._numbers)]
        self._extras = _most_correlated(extras, Y, _MAX_FEATURES - len(self._numbers))
        self._none = np.empty((len(X), 0))

    def numbers(self, without: str) -> Array:
        """Return the standardised numbers (rows, columns), the most correlated first."""
        return self._stack(self._numbers, without)

    def matrix(self, without: str) -> Array:
        """Return the numbers, their curves and products, and the commonest categories."""
        return self._stack([*self._numbers, *self._extras], without)

    def _stack(self, terms: list["_Term"], without: str) -> Array:
        kept = (term.values for term in terms if without not in term.columns)
        return np.column_stack([self._none, *kept])


def held_out_residuals(features: Array, Y: Array, groups: Array) -> Array:
    """Return each row's residuals from a ridge regression that was fitted without its group."""
    A = np.column_stack([np.ones(len(Y)), features])
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    gram, moments = A.T @ A, A.T @ Y
    penalties = np.multiply.outer(_PENALTIES, np.diag([1e-15] + [1.0] * features.shape[1]))
    residuals = np.empty((len(_PENALTIES), *Y.shape))
    for fold in range(_FOLDS):
        held, truth = A[folds == fold], Y[folds == fold]
        weights = np.linalg.solve(gram - held.T @ held + penalties, moments - held.T @ truth)
        residuals[:, folds == fold] = truth - held @ weights
    return smallest(residuals)


def residuals_within_groups(residuals: Array, groups: Array, numbers: Array) -> Array:
    """Return what is left when each row's residuals are predicted from the rest of its group.

    A group has an offset of its own, and may have its own slopes on a few of the `numbers`.
    """
    ones = np.ones((len(groups), 1))
    strengths = [(group_sums(z[:, None] * residuals, groups) ** 2).sum() for z in numbers.T]
    sloped = np.hstack([ones, numbers[:, np.argsort(strengths)[::-1][:_MAX_SLOPES]]])
    trials = []
    for Z in (ones, sloped):
        grams = group_sums(Z[:, :, None] * Z[:, None], groups)
        moments = group_sums(Z[:, :, None] * residuals[:, None], groups)
        for penalty in _GROUP_PENALTIES:
            inverses = np.linalg.inv(grams + penalty * np.eye(Z.shape[1]))
            fitted = np.einsum("ni,nit->nt", Z, (inverses @ moments)[groups])
            leverages = np.einsum("ni,nij,nj->n", Z, inverses[groups], Z)
            trials.append((residuals - fitted) / (1 - leverages[:, None]))
    return smallest(trials)


def gain_from_number(name: str, X: pd.DataFrame, Y: Array) -> Gain:
    """Return the gain from a column of numbers: as a line, a curve, or a factor of the others."""
    features, rows = Features(X, Y), np.arange(len(Y))
    z, bases = standardised(as_floats(X[name])), [features.numbers(name), features.matrix(name)]
    curve = spline(z, pieces=int(np.clip(len(Y) // _ROWS_PER_PIECE, 2, _MAX_PIECES)))
    products = z[:, None] * np.column_stack([np.ones(len(z)), bases[0][:, :_MAX_SLOPES]])
    before = smallest(held_out_residuals(base, Y, rows) for base in bases)
    after = smallest(
        held_out_residuals(np.column_stack([base, _BOOST * added]), Y, rows)
        for base in bases
        for added in (z, curve, products)
    )
    return Gain.between(before, after)


def group_sums(values: Array, groups: Array) -> Array:
    """Return the sum of `values` (rows, ...) in each group, as (groups, ...)."""
    sums = [np.bincount(groups, column) for column in values.reshape(len(values), -1).T]
    return np.transpose(sums).reshape(-1, *values.shape[1:])


def group_means(values: Array, groups: Array) -> Array:
    means: Array = group_sums(values, groups) / np.bincount(groups)[:, None]
    return means


class _Term(NamedTuple):
    columns: set[str]  # that it is made from
    values: Array


def _level_terms(X: pd.DataFrame) -> Iterator[_Term]:
    for name, cells in X.items():
        if is_text(cells):
            yield from (_Term({name}, level) for level in _one_hot(cells, _MAX_LEVELS).T)


def _nonlinear_terms(numbers: list[_Term]) -> Iterator[_Term]:
    for columns, z in numbers[: 2 * _MAX_INTERACTING]:
        yield from (_Term(columns, values) for values in spline(z).T[1:])
    for a, b in combinations(numbers[:_MAX_INTERACTING], 2):
        yield _Term(a.columns | b.columns, a.values * b.values)


def _one_hot(cells: pd.Series, most: int) -> Array:
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:most]
    return np.asarray(codes[:, None] == commonest, float)


def _most_correlated(terms: list[_Term], Y: Array, most: int) -> list[_Term]:
    values = np.array([term.values for term in terms]).reshape(len(terms), len(Y))
    strengths = ((values @ (Y - Y.mean(axis=0))) ** 2).sum(axis=1) / (values.var(axis=1) + 1e-12)
    return [terms[at] for at in np.argsort(-strengths, kind="stable")[:most]]


def smallest(trials: Iterable[Array]) -> Array:
    """Return the one of several sets of residuals that has the least squared error."""
    return min(trials, key=lambda residuals: np.vdot(residuals, residuals))
