"""Interventional Shapley values of a model's columns, against some reference rows.

A column's effect is the change in the prediction when its cell replaces a reference row's, averaged
over the reference rows and over the orders in which the columns could be replaced. With few columns
every order is counted. Otherwise each reference row has a few orders of its own, each with its
reverse: together the two are exact wherever no more than two columns interact.
"""

from functools import cached_property, partial
from math import comb

import numpy as np

from melonnet.arrays import Array
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.pool import Pool
from melonnet.studies.explaining.walks import MixedRows, Steps, UpdatedSums

_BUDGET = 4400
_BATCH_VALUES = 1 << 19
_BATCH_STEPS = 1 << 15


class Explainer:
    """Explains encoded rows, from about `budget` predictions for each.

    The orders depend only on `seed`, so a row gets the same values beside any other rows.
    """

    def __init__(
        self, model: Model, references: Array, budget: int = _BUDGET, seed: int = 0
    ) -> None:
        self.model, self.references, self.budget, self.seed = model, references, budget, seed
        self.reference_predictions = model.predict_encoded(references)
        self.baseline: Array = self.reference_predictions.mean(axis=0)
        self.columns, self.outputs = len(model.encoder.columns), len(self.baseline)
        self.is_exact = self.columns < 3 or len(references) << self.columns <= 1.5 * budget

    @property
    def predictions_per_row(self) -> int:
        """How many mixed rows are predicted to explain one row, at most."""
        return len(self.references) << self.columns if self.is_exact else 2 * self._orders.size

    def effects(self, rows: Array, n_jobs: int | None = None) -> Array:
        """Return (rows, columns, outputs). With `baseline`, they sum to each prediction."""
        batch = max(2 * self._batch_steps // self.predictions_per_row, 1)
        explain = self._enumerate if self.is_exact else partial(self._sample, self._predictor)
        tasks = [partial(explain, rows[at : at + batch]) for at in range(0, len(rows), batch)]
        with one_blas_thread():
            batches = Pool.of(n_jobs).run(tasks)
        return np.concatenate([np.empty((0, self.columns, self.outputs)), *batches])

    @property
    def _batch_steps(self) -> int:
        return min(_BATCH_STEPS, _BATCH_VALUES // self.outputs)

    def _enumerate(self, rows: Array) -> Array:
        """Apply Shapley's formula to the mean prediction for every subset of the columns."""
        count = self.columns
        subsets = (np.arange(1 << count)[:, None] >> np.arange(count) & 1).astype(bool)
        is_taken = subsets.repeat(np.diff(self.model.encoder.starts), axis=1)
        mixed = np.where(is_taken[:, None], rows[:, None, None], self.references)
        predictions = self.model.predict_encoded(mixed.reshape(-1, rows.shape[1]))
        means = predictions.reshape(*mixed.shape[:3], -1).mean(axis=2)
        effects = np.empty((len(rows), count, self.outputs))
        weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
        for column, has_column in enumerate(subsets.T):
            gains = means[:, has_column] - means[:, ~has_column]
            effects[:, column] = weights[subsets[~has_column].sum(axis=1)] @ gains
        return effects

    @cached_property
    def _orders(self) -> Array:
        """(walks, columns), where walk w starts from reference row w mod their number."""
        references, count = len(self.references), self.columns
        each = max(self.budget // (2 * (count - 1) * references), 1)
        # A reference row's orders are rotations of one, so that each column comes early and late.
        rounds = -(-each // count)
        places = (
            np.random.default_rng(self.seed).random((rounds, references, count)).argsort(axis=2)
        )
        turns = np.arange(each)
        shifts = turns % count * count // min(each, count)
        places = (places[turns // count] + shifts[:, None, None]) % count
        return np.asarray(places.argsort(axis=2).reshape(-1, count))

    @cached_property
    def _predictor(self) -> MixedRows | UpdatedSums:
        # A perceptron's ties need exact sums, and a fallback is no part of the sum.
        kind = MixedRows if self.model.step or self.model.fallbacks else UpdatedSums
        return kind(self.model, self.references)

    def _sample(self, predictor: MixedRows | UpdatedSums, rows: Array) -> Array:
        own, other = rows[:, None], self.references[None]
        differs = (own != other) & ~(np.isnan(own) & np.isnan(other))
        differs = np.logical_or.reduceat(differs, self.model.encoder.starts[:-1], axis=2)
        distances = self.model.predict_encoded(rows)[:, None] - self.reference_predictions
        totals = np.zeros((self.outputs, len(rows) * self.columns))
        batch = max(self._batch_steps // self.columns, 1)
        for first in range(0, len(self._orders), batch):
            steps = self._steps(differs, first, batch)
            gains = _gains(predictor, rows, steps, distances[steps.row, steps.reference])
            for total, gain in zip(totals, gains.T, strict=True):
                total += np.bincount(steps.row * self.columns + steps.column, gain, len(total))
        return totals.T.reshape(len(rows), self.columns, -1) / len(self._orders)

    def _steps(self, differs: Array, first: int, count: int) -> Steps:
        """Return the steps of some walks to every row, less those that would change no cell."""
        orders = self._orders[first : first + count]
        references = (first + np.arange(len(orders))) % len(self.references)
        row, walk, place = differs[:, references[:, None], orders].nonzero()
        is_first = np.diff(row * len(orders) + walk, prepend=-1) > 0
        return Steps(row, references[walk], orders[walk, place], is_first)


def _gains(predictor: MixedRows | UpdatedSums, rows: Array, steps: Steps, ends: Array) -> Array:
    """Return each step's change in the prediction, averaged with that in the reverse order.

    `ends` is the row's prediction less the reference's. A walk's gains sum to exactly that.
    """
    is_inner = ~np.roll(steps.is_first, -1)
    gaps = ends.copy()  # the mixed row's prediction less its complement's
    if is_inner.any():
        predictions = predictor.predict(rows, Steps(*(each[is_inner] for each in steps)))
        gaps[is_inner] = predictions[:, 0] - predictions[:, 1]
    before = np.where(steps.is_first[:, None], -ends, np.roll(gaps, 1, axis=0))
    return np.asarray((gaps - before) / 2)
