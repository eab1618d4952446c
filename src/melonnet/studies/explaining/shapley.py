"""Interventional Shapley values of a model's columns, against some reference rows.

A column's effect is the change in the prediction when its cell replaces a reference row's, averaged
over the reference rows and over the orders in which the columns could be replaced. With few columns
every order is counted. Otherwise each reference row has a few orders of its own, each with its
reverse: together the two are exact wherever no more than two columns interact.

A round is one such order for every reference row. Where the first rounds disagree about a row, as
they do near a sharp boundary between classes, that row gets more of them, or is counted exactly.
"""

from functools import cached_property, partial
from math import comb, prod

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.pool import Pool
from melonnet.studies.explaining.walks import MixedRows, Steps, UpdatedSums

_BUDGET = 4400
# For a row's estimated error over the length of its effects. Partner rounds' errors partly cancel,
# which the estimate ignores, so the true error is then about 2%.
_TOLERANCE = 0.025
_MOST_BUDGETS = 12  # that are spent on one row
_FEW_COLUMNS = 24  # up to which a second round is worth making, to estimate the error
_BATCH_VALUES = 1 << 19
_BATCH_STEPS = 1 << 15


class Explainer:
    """Explains encoded rows, from about `budget` predictions for each, or more for a hard one.

    The orders depend only on `seed`, and their number on the row itself, so a row gets the same
    values beside any other rows.
    """

    def __init__(
        self, model: Model, references: Array, budget: int = _BUDGET, seed: int = 0
    ) -> None:
        self.model, self.references, self.seed = model, references, seed
        self.reference_predictions = model.predict_encoded(references)
        self.baseline: Array = self.reference_predictions.mean(axis=0)
        self.columns, self.outputs = len(model.encoder.columns), len(self.baseline)
        self._round_cost = 2 * max(self.columns - 1, 1) * len(references)
        self.is_exact = self.columns < 3 or self._is_worth_enumerating(budget)
        most_pairs = _MOST_BUDGETS * budget // (2 * self._round_cost)
        is_narrow = self.columns <= _FEW_COLUMNS and most_pairs > 1
        pairs = max(budget // (2 * self._round_cost), is_narrow)
        self._first_rounds, self._most_rounds = (2 * pairs, 2 * most_pairs) if pairs else (1, 1)

    @property
    def predictions_per_row(self) -> int:
        """About how many mixed rows are predicted to explain one row."""
        if self.is_exact:
            return len(self.references) << self.columns
        return self._round_cost * min(2 * self._first_rounds, self._most_rounds)

    def effects(self, rows: Array, n_jobs: int | None = None) -> Array:
        """Return (rows, columns, outputs). With `baseline`, they sum to each prediction."""
        batch = max(2 * self._batch_steps // self.predictions_per_row, 1)
        explain = self._enumerate if self.is_exact else partial(self._estimate, self._predictor)
        tasks = [partial(explain, rows[at : at + batch]) for at in range(0, len(rows), batch)]
        with one_blas_thread():
            batches = Pool.of(n_jobs).run(tasks)
        return np.concatenate([np.empty((0, self.columns, self.outputs)), *batches])

    def _is_worth_enumerating(self, predictions: int) -> bool:
        """Return whether every subset of the columns takes little more than so many predictions."""
        return len(self.references) << self.columns <= 1.5 * predictions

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
        shape = -(-self._most_rounds // 2), len(self.references), self.columns
        places = np.random.default_rng(self.seed).random(shape).argsort(axis=2)
        # A round's partner swaps the halves of each order, so the ends move to the middle.
        pairs = np.stack([places, (places + self.columns // 2) % self.columns], axis=1)
        return pairs.reshape(-1, self.columns).argsort(axis=1)

    @cached_property
    def _predictor(self) -> MixedRows | UpdatedSums:
        # A perceptron's ties need exact sums, and a fallback is no part of the sum.
        kind = MixedRows if self.model.step or self.model.fallbacks else UpdatedSums
        return kind(self.model, self.references)

    def _estimate(self, predictor: MixedRows | UpdatedSums, rows: Array) -> Array:
        """Sample the first rounds for every row, and then as many more as each row needs."""
        first = self._first_rounds
        effects, variances = self._sample(predictor, rows, range(first))
        for at, rounds in enumerate(self._rounds_needed(effects, variances).tolist()):
            if rounds == first:
                continue
            if self._is_worth_enumerating(rounds * self._round_cost):
                effects[at] = self._enumerate(rows[[at]])[0]
            else:
                more, _ = self._sample(predictor, rows[[at]], range(first, rounds))
                effects[at] += (more[0] - effects[at]) * (1 - first / rounds)
        return effects

    def _rounds_needed(self, effects: Array, variances: Array) -> Array:
        """Return, for each row, how many rounds should bring its error within the tolerance."""
        squares = np.square(effects).sum(axis=1)
        if isinstance(self.model.target, Classes):  # probabilities share a scale; targets don't
            squares, variances = (each.sum(axis=1, keepdims=True) for each in (squares, variances))
        errors = np.divide(variances, squares, out=np.zeros_like(squares), where=squares > 0)
        rounds = 2 * np.ceil(self._first_rounds / 2 * errors.max(axis=1) / _TOLERANCE**2)
        return np.asarray(np.nan_to_num(rounds).clip(self._first_rounds, self._most_rounds), int)

    def _sample(
        self, predictor: MixedRows | UpdatedSums, rows: Array, rounds: range
    ) -> tuple[Array, Array]:
        """Return the mean effects in some rounds, and their variances summed over the columns.

        A variance comes from the difference between each reference row's odd and even rounds. It
        is left at zero if there is only one round.
        """
        own, other, count = rows[:, None], self.references[None], len(self.references)
        differs = (own != other) & ~(np.isnan(own) & np.isnan(other))
        differs = np.logical_or.reduceat(differs, self.model.encoder.starts[:-1], axis=2)
        distances = self.model.predict_encoded(rows)[:, None] - self.reference_predictions
        walks = np.arange(rounds.start * count, rounds.stop * count)
        groups = 2 * count if len(rounds) > 1 else 1
        shape = len(rows), groups, self.columns
        totals = np.zeros((self.outputs, prod(shape)))
        batch = max(self._batch_steps // self.columns, 1)
        for first in range(0, len(walks), batch):
            walk, steps = self._steps(differs, walks[first : first + batch])
            gains = _gains(predictor, rows, steps, distances[steps.row, steps.reference])
            places = np.ravel_multi_index((steps.row, walk % groups, steps.column), shape)
            for total, gain in zip(totals, gains.T, strict=True):
                total += np.bincount(places, gain, len(total))
        shares = totals.T.reshape(*shape, -1) / len(walks)
        even, odd = np.array_split(shares, 2, axis=1)
        return shares.sum(axis=1), np.square(even - odd).sum(axis=(1, 2))

    def _steps(self, differs: Array, walks: Array) -> tuple[Array, Steps]:
        """Return some walks' steps to every row, and each step's walk. Equal cells take no step."""
        orders, references = self._orders[walks], walks % len(self.references)
        row, walk, place = differs[:, references[:, None], orders].nonzero()
        is_first = np.diff(row * len(orders) + walk, prepend=-1) > 0
        return walks[walk], Steps(row, references[walk], orders[walk, place], is_first)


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
