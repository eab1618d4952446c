"""Interventional Shapley values of a model's columns, against some reference rows.

A column's effect is the change in the prediction when its cell replaces a reference row's, averaged
over the reference rows and over the orders in which the columns could be replaced.

A row is compared with each reference row on the columns in which the two differ. If those are too
many for every subset to be predicted, some subsets are sampled. Each reference row takes the
columns in an order of its own, so the samples' errors largely cancel in the mean.
"""

from functools import cached_property, partial

import numpy as np

from melonnet.arrays import Array
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.pool import Pool
from melonnet.studies.explaining.mixing import Pairs, Predictor, choose_predictor
from melonnet.studies.explaining.sampling import Estimator, choose_estimator

BUDGET = 20_000
# Rows that differ in fewer columns than these need less than the budget, in proportion.
# A probability can turn sharply, and so needs more predictions than a number does.
# Above 28, 100 reference rows would each get too few subsets for `sampling.Regression`.
_COLUMNS_OF_CLASSES, _COLUMNS_OF_NUMBERS = 19, 28
_BATCH_PREDICTIONS, _BATCH_VALUES = 1 << 18, 1 << 19


class Explainer:
    """Explains encoded rows, from up to about `budget` predictions for each.

    The subsets depend only on `seed` and the row, so a row gets the same values beside any others.
    """

    def __init__(
        self, model: Model, references: Array, budget: int = BUDGET, seed: int = 0
    ) -> None:
        self.model, self.references = model, references
        self.reference_predictions = model.predict_encoded(references)
        self.baseline: Array = self.reference_predictions.mean(axis=0)
        self.columns, self.outputs = len(model.encoder.columns), len(self.baseline)
        self._subsets, self._seed = budget / (2 * len(references)), seed
        self._estimators: dict[int, Estimator] = {}
        shape = len(references), self.columns
        self._orders = np.random.default_rng(seed).random(shape).argsort(axis=1)

    @property
    def predictions_per_row(self) -> int:
        """About the most mixed rows that are predicted to explain one row."""
        return 2 * len(self.references) * max(self._estimator(self.columns).count, 1)

    def effects(self, rows: Array, n_jobs: int | None = None) -> Array:
        """Return (rows, columns, outputs). With `baseline`, they sum to each prediction."""
        pool = Pool.of(n_jobs)
        batches = -(-len(rows) * self.predictions_per_row // _BATCH_PREDICTIONS)
        batches = min(pool.workers * -(-batches // pool.workers), len(rows))
        parts = np.array_split(rows, batches) if batches else []
        with one_blas_thread():
            found = pool.run([partial(self._explain, self._predictor, part) for part in parts])
        return np.concatenate([np.empty((0, self.columns, self.outputs)), *found])

    def _estimator(self, columns: int) -> Estimator:
        """Return the estimator for a row and a reference row that differ in so many columns."""
        if columns not in self._estimators:
            many = (
                _COLUMNS_OF_NUMBERS
                if self.model.target.task == "regression"
                else _COLUMNS_OF_CLASSES
            )
            subsets = round(self._subsets * min(columns / many, 1))
            self._estimators[columns] = choose_estimator(columns, subsets, self._seed)
        return self._estimators[columns]

    @cached_property
    def _predictor(self) -> Predictor:
        return choose_predictor(self.model, self.references)

    def _explain(self, predictor: Predictor, rows: Array) -> Array:
        own, other = rows[:, None], self.references[None]
        differs = (own != other) & ~(np.isnan(own) & np.isnan(other))
        differs = np.logical_or.reduceat(differs, self.model.encoder.starts[:-1], axis=2)
        differs, counts = np.take_along_axis(differs, self._orders[None], 2), differs.sum(axis=2)
        totals = self.model.predict_encoded(rows)[:, None] - self.reference_predictions
        predict, sums = predictor(rows), np.zeros((len(rows), self.columns, self.outputs))
        for count in np.unique(counts[counts > 0]).tolist():
            estimator, alike = self._estimator(count), np.argwhere(counts == count)
            size = max(_BATCH_VALUES // (2 * self.outputs * (estimator.count + 1)), 1)
            for first in range(0, len(alike), size):
                row, reference = alike[first : first + size].T
                columns = self._orders[reference][differs[row, reference]].reshape(-1, count)
                gaps = np.empty((len(row), 0, self.outputs))
                if estimator.count:
                    predictions = predict(Pairs(row, reference, columns), estimator)
                    gaps = predictions[:, :, 0] - predictions[:, :, 1]
                effects = estimator.effects(gaps.swapaxes(1, 2), totals[row, reference])
                np.add.at(sums, (row[:, None], columns), effects.swapaxes(1, 2))
        return sums / len(self.references)
