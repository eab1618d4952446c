"""Training one kind of model on each fold, and scoring it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.targets import Quantities, Target
from melonnet.evaluation.assess import predict_with_baselines
from melonnet.evaluation.cross_validation import (
    FOLDS,
    MOST_ROWS_IN_FOLDS,
    TEST_SHARE,
    CrossValidation,
    Fold,
    divide,
    fits_side_by_side,
)
from melonnet.evaluation.probing import mean_over_targets
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import Score, mean_of, score
from melonnet.messages import mark
from melonnet.model.fitted import Model
from melonnet.model.records import Holdout
from melonnet.parallel.pool import side_by_side
from melonnet.training.data import RowSource
from melonnet.training.examples import EncodedTable

MOST_TRAINING_ROWS_SCORED = 5000
PEER_TITLES = {
    "random_forest": mark("random forest"),
    "boosting": mark("boosted trees"),
    "svm": mark("support-vector machine"),
    "gaussian_process": mark("Gaussian process"),
}
_WINDOWS = 3


def divide_for_comparison(
    table: EncodedTable, target: Target, scheme: ScoringScheme, seed: int
) -> tuple[CrossValidation, CrossValidation]:
    """Return the folds on which to choose, and the split on which to test the choice."""

    def split(rows: RowSource, holdout: Holdout) -> CrossValidation:
        return divide(rows, table, target, scheme, holdout, seed)

    once = Holdout("shared", fraction=TEST_SHARE)
    final = split(table.rows, once)
    rows = final.training(final.folds[0])
    if rows.count > MOST_ROWS_IN_FOLDS:
        return split(rows, once), final
    if not scheme.is_ordered:
        return split(rows, Holdout("folds", folds=FOLDS)), final
    windows, later = list[Fold](), np.empty(0, int)  # each trains on the rows before it
    for _ in range(_WINDOWS):
        (last,) = split(rows.without(later), once).folds
        tested = np.delete(np.arange(rows.count), later)[last.tested]
        windows.insert(0, Fold(tested, later := np.union1d(later, tested)))
    return CrossValidation(rows, scheme, windows), final


class Predicted(NamedTuple):
    truth: Array
    predictions: Array


@dataclass(frozen=True, eq=False)
class Trial:
    """One kind of model's predictions in a cross-validation."""

    target: Target
    tested: Predicted  # for `CrossValidation.tested`
    folds: list[Array]  # `CrossValidation.positions`
    own: list[Predicted]  # for each fold's training rows
    clusters: Array | None
    weights: int | None  # in one network; None for a method that isn't one
    seconds: float  # for one fit; NaN for the linear model, which comes with the others

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Over all the tested rows together."""
        return self._score(self.tested, self.clusters)

    @property
    def error(self) -> Score:
        """The measure by which to choose."""
        return self.scores["error"]

    def is_clearly_better(self, other: "Trial") -> bool:
        """Return whether its squared errors on the same rows are smaller beyond chance."""
        gains = other._squared_errors(other.tested) - self._squared_errors(self.tested)
        return mean_of(gains, self.clusters).low > 0

    def as_json(self) -> dict[str, Any]:
        """Each score held out and in training, and its standard deviation among the folds."""
        facts: dict[str, Any] = {"weights": self.weights, "seconds": self.seconds}
        held = [Predicted(*(part[rows] for part in self.tested)) for rows in self.folds]
        tested, own = ([self._score(fold) for fold in side] for side in (held, self.own))
        for measure, held_out in self.scores.items():
            values = [[fold.get(measure, Score(np.nan)).value for fold in s] for s in (tested, own)]
            spreads = np.std(values, axis=1, ddof=1).tolist() if len(tested) > 1 else [np.nan] * 2
            facts |= {measure: held_out.value, f"{measure}_sd": spreads[0]}
            facts[f"training_{measure}"] = float(np.mean(values[1]))
            facts[f"training_{measure}_sd"] = spreads[1]
        return facts

    def _score(self, rows: Predicted, clusters: Array | None = None) -> dict[str, Score]:
        by_target = score(self.target, *rows, clusters)
        scores = {
            measure if len(by_target) == 1 else f"{measure}_{name}": value
            for name, measures in by_target.items()
            for measure, value in measures.items()
        }
        squares = self._squared_errors(rows)
        root, mean = float(np.sqrt(squares.mean())), mean_of(squares, clusters)
        # One standard error either side, taken as a quarter of the 95% interval.
        margin = np.nan_to_num((mean.high - mean.low) / 4 / (2 * root)) if root else 0.0
        return scores | {"error": Score(root, root - float(margin), root + float(margin))}

    def _squared_errors(self, rows: Predicted) -> Array:
        """Each row's. Several quantities are first put in units of their spread."""
        (truth, predictions), target = rows, self.target
        if target.task in ("binary", "multiclass"):
            misses = (truth == np.arange(predictions.shape[1])) - predictions
            return np.asarray((misses**2).sum(axis=1) / 2)
        scales = target.scales if isinstance(target, Quantities) and target.outputs > 1 else 1
        return mean_over_targets(((truth - predictions) / scales) ** 2, truth)


def run_trial(
    fit: Callable[[Fold], Model], folds: CrossValidation, target: Target, n_jobs: int | None
) -> dict[str, Trial]:
    """Cross-validate the "network" that `fit` trains, and its "linear" baseline if it has one."""

    def train(fold: Fold) -> tuple[Model, float, dict[str, Predicted]]:
        started = time.perf_counter()
        model = fit(fold)
        seconds, rows = time.perf_counter() - started, folds.training(fold)
        sample = rows.take(sample_rows(rows.count, MOST_TRAINING_ROWS_SCORED)).checked()
        truth = model.target.truth(sample.y)
        own = predict_with_baselines(model, model.encode(sample.X)[0])
        return model, seconds, {who: Predicted(truth, each) for who, each in own.items()}

    fits = [partial(train, fold) for fold in folds.folds]
    results = side_by_side(fits, n_jobs) if fits_side_by_side(folds.rows) else map(call, fits)
    models, seconds, own = zip(*results, strict=True)
    tested, trials = folds.assess(models), {}
    model = tested.parts[-1].model
    for who, network in {"network": model.main_member.network, "linear": model.baseline}.items():
        if network is not None and who in tested.predictions:
            held, seen = Predicted(tested.truth, tested.predictions[who]), [p[who] for p in own]
            # The median, since a first fit also loads or compiles the kernels.
            taken = float(np.median(seconds)) if who == "network" else np.nan
            weights = len(network.params)
            trials[who] = Trial(
                target, held, folds.positions, seen, tested.clusters, weights, taken
            )
    return trials
