"""Training one kind of model on each fold, and scoring it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Quantities, Target
from melonnet.errors import MelonError
from melonnet.evaluation.assess import evaluate
from melonnet.evaluation.held_out import as_seen_by
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import Score, mean_of, runs_of, score
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.model.records import Holdout
from melonnet.training.data import Dataset
from melonnet.training.folds import FoldAssigner

_SHARE, _FOLDS, _WINDOWS = 0.2, 5, 3
_MOST_ROWS_IN_FOLDS, _MOST_OWN_ROWS = 20_000, 5000


class Fold(NamedTuple):
    training: Dataset
    tested: Dataset


class Splitter(NamedTuple):
    """Holds rows out as the table's leading test does: by time, by group, or at random."""

    scheme: ScoringScheme
    encoder: Encoder
    target: Target
    seed: int

    @property
    def is_ordered(self) -> bool:
        return self.scheme.kind in ("later", "last")

    def share(self, rows: Dataset) -> Fold:
        (fold,) = self._assign(rows, Holdout("shared", fraction=_SHARE))
        return fold

    def folds(self, rows: Dataset) -> list[Fold]:
        if rows.count > _MOST_ROWS_IN_FOLDS:
            return [self.share(rows)]
        if not self.is_ordered:
            return list(self._assign(rows, Holdout("folds", folds=_FOLDS)))
        folds = [self.share(rows)]  # each window is tested by training on what came before it
        while len(folds) < _WINDOWS:
            folds.append(self.share(folds[-1].training))
        return folds[::-1]

    def clusters(self, folds: Sequence[Fold]) -> Array | None:
        """Which of the tested rows share their luck: see `evaluation.scores`."""
        tested = [fold.tested for fold in folds]
        if self.scheme.kind == "random":
            return None
        if self.scheme.kind == "last":
            return runs_of(np.arange(sum(rows.count for rows in tested)))
        keys = np.hstack([np.asarray(r.times if self.is_ordered else r.groups) for r in tested])
        return runs_of(keys) if self.is_ordered else np.unique(keys, return_inverse=True)[1]

    def _assign(self, rows: Dataset, holdout: Holdout) -> Iterator[Fold]:
        kind = self.scheme.kind
        holdout = replace(holdout, ordered=self.is_ordered, grouped=kind == "groups")
        (assigned,) = FoldAssigner(
            as_seen_by(self.scheme, rows), self.encoder, self.target, holdout
        ).assign(self.seed + 1, spare_rare=False)
        numbers = np.unique(assigned[assigned >= 0])
        if len(np.unique(assigned)) < 2:
            raise MelonError(tr("The labelled rows have too few groups or times to hold any out."))
        for number in numbers:
            yield Fold(
                *(
                    rows.take(np.flatnonzero(side))
                    for side in (assigned != number, assigned == number)
                )
            )


class Predicted(NamedTuple):
    truth: Array
    predictions: Array


@dataclass(frozen=True, eq=False)
class Trial:
    """What one kind of model said of each fold's tested rows, and of its own training rows."""

    target: Target
    tested: list[Predicted]
    own: list[Predicted]
    clusters: Array | None
    weights: int  # in one network
    seconds: float  # for one fit; NaN for the linear model, which comes with the others

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Over all the tested rows together."""
        return self._score(
            Predicted(*map(np.vstack, zip(*self.tested, strict=True))), self.clusters
        )

    @property
    def error(self) -> Score:
        """The measure by which to choose."""
        return self.scores["error"]

    def as_json(self) -> dict[str, float]:
        """Each score held out and in training, and its standard deviation among the folds."""
        facts = {"weights": self.weights, "seconds": self.seconds}
        tested, own = ([self._score(fold) for fold in side] for side in (self.tested, self.own))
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
        return np.asarray((((truth - predictions) / scales) ** 2).mean(axis=1))


def run_trial(
    fit: Callable[[Dataset], Model], folds: Sequence[Fold], splitter: Splitter
) -> dict[str, Trial]:
    """Of the "network" that `fit` gives, and of its "linear" baseline if it has one."""
    tested, own, seconds = [], [], []
    for fold in folds:
        started = time.perf_counter()
        model = fit(fold.training)
        seconds.append(time.perf_counter() - started)
        tested.append(evaluate(model, fold.tested))
        own.append(
            evaluate(model, fold.training.take(sample_rows(fold.training.count, _MOST_OWN_ROWS)))
        )
    trials = {}
    for who, network in {"network": model.main_member.network, "linear": model.baseline}.items():
        if network is not None and all(who in each.predictions for each in tested):
            held, seen = (
                [Predicted(a.truth, a.predictions[who]) for a in each] for each in (tested, own)
            )
            # The median, since a first fit also loads or compiles the kernels.
            taken = float(np.median(seconds)) if who == "network" else np.nan
            clusters, weights = splitter.clusters(folds), len(network.params)
            trials[who] = Trial(splitter.target, held, seen, clusters, weights, taken)
    return trials
