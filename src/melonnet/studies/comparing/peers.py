"""Cross-validating other methods on the networks' own folds, with a little tuning in each.

Each fold's columns are encoded as for a network, and a few settings of each method are tried on a
split of that fold's training rows. So neither the scaling nor the tuning sees a tested row.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.encoding.targets import Quantities, Target
from melonnet.engine.features import expanded
from melonnet.errors import MelonError
from melonnet.evaluation.cross_validation import CrossValidation, Fold, divide
from melonnet.messages import mark, tr
from melonnet.model.records import Holdout
from melonnet.parallel.pool import Pool
from melonnet.planning.given import seed_of
from melonnet.planning.settings import Settings
from melonnet.studies.comparing.methods import CALIBRATION_FOLDS, PEERS, Peer, Task
from melonnet.studies.comparing.trials import (
    MOST_TRAINING_ROWS_SCORED,
    PEER_TITLES,
    Predicted,
    Trial,
)
from melonnet.training.data import Dataset
from melonnet.training.examples import EncodedTable
from melonnet.training.features import design_inputs

# Called with the expected seconds of the work just done, and the stage. It may raise, to cancel.
Advance = Callable[[float, str], None]

_TUNING_ROWS, _ROWS_FOR_ONE_SPLIT = 2000, 200
_CELLS_FOR_THREADS = 20_000  # with fewer, handing work to a thread takes longer than doing it


class PeerTrials:
    """Cross-validates each method that is affordable for so many `rows` of a table.

    `learn_encoder` encodes a fold's training rows as a network's are.
    """

    def __init__(
        self, target: Target, rows: int, inputs: int,
        learn_encoder: Callable[[Dataset], Encoder], settings: Settings,
    ) -> None:  # fmt: skip
        self._target, self._learn_encoder = target, learn_encoder
        self._seed = seed_of(settings)
        self._n_jobs = Pool.of(settings.n_jobs).workers if rows * inputs > _CELLS_FOR_THREADS else 1
        size = rows, inputs, target.outputs
        self.seconds = {  # of one fit, for each method that will be tried
            name: seconds
            for name, peer in PEERS.items()
            if (seconds := peer.seconds(*size)) <= peer.most_seconds
        }
        skipped = mark("Skipped “{method}”: it would take too long on a table of this size.")
        self.notes = [
            tr(skipped, method=tr(PEER_TITLES[n])) for n in PEERS if n not in self.seconds
        ]

    def run(
        self, folds: CrossValidation, clusters: Array | None, advance: Advance
    ) -> dict[str, Trial]:
        """Return each method's trial."""
        with threadpool_limits(self._n_jobs), config_context(skip_parameter_validation=True):
            return {name: self._trial(name, folds, clusters, advance) for name in self.seconds}

    def _trial(
        self, name: str, folds: CrossValidation, clusters: Array | None, advance: Advance
    ) -> Trial:
        tested, own, seconds = [], [], []
        stage = tr("Trying “{method}”", method=tr(PEER_TITLES[name]))
        for fold, positions in zip(folds.folds, folds.positions, strict=True):
            advance(0, stage)
            rows, started = folds.training(fold).sample(), time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                predict = self._fit(PEERS[name], rows, folds)
            seconds.append(time.perf_counter() - started)
            tested.append(predict(take_rows(folds.tested.X, positions)))
            seen = rows.take(sample_rows(rows.count, MOST_TRAINING_ROWS_SCORED))
            own.append(Predicted(self._target.truth(seen.y), predict(seen.X)))
            advance(self.seconds[name], stage)
        held = Predicted(self._target.truth(folds.tested.y), folds.in_order(tested))
        return Trial(
            self._target, held, folds.positions, own, clusters, None, float(np.median(seconds))
        )

    def _fit(self, peer: Peer, rows: Dataset, outer: CrossValidation) -> Callable[[Tabular], Array]:
        encoder, target = self._learn_encoder(rows), self._target
        channels = encoder.apply(rows.X, np.float64)[0]
        features = design_inputs(encoder, channels, "lines")
        X = expanded(features, channels)
        splits = self._tuning_splits(EncodedTable(encoder, rows), outer)
        predictors = []
        for y in target.truth(rows.y).T:
            if isinstance(target, Quantities):
                centre, scale = np.nanmean(y), np.nanstd(y) or 1
                task = Task(X, (y - centre) / scale, 0, self._seed, self._n_jobs)
            else:
                centre, scale, classes = 0, 1, 2 if target.multilabel else len(target.labels)
                task = Task(X, y, classes, self._seed, self._n_jobs)
            predictors.append((_tuned(peer, task, splits), centre, scale))

        def predict(table: Tabular) -> Array:
            inputs = expanded(features, encoder.apply(table, np.float64)[0])
            outputs = [each(inputs) * scale + centre for each, centre, scale in predictors]
            if target.task in ("binary", "multiclass"):
                return np.asarray(outputs[0])
            return np.column_stack([each[:, -1] for each in outputs])

        return predict

    def _tuning_splits(self, table: EncodedTable, outer: CrossValidation) -> list[Fold]:
        """Divide training rows as the outer folds were: by group, by time or at random."""
        is_once = outer.scheme.is_ordered or table.rows.count >= _ROWS_FOR_ONE_SPLIT
        holdout = Holdout("shared", fraction=0.25) if is_once else Holdout("folds", folds=3)
        try:
            return divide(table.rows, table, self._target, outer.scheme, holdout, self._seed).folds
        except MelonError:  # too few groups or times to hold any out
            return []


def _tuned(peer: Peer, task: Task, splits: list[Fold]) -> Callable[[Array], Array]:
    """Return the predictions of the candidate with the least squared error, fitted to all rows."""
    labelled = np.flatnonzero(~np.isnan(task.y))
    task = task._replace(y=np.nan_to_num(task.y).astype(int)) if task.classes else task
    candidates = peer.candidates(task._replace(X=task.X[labelled], y=task.y[labelled]))

    def errors(candidate: Any) -> Iterator[float]:
        # A short table's several splits would take long, and tell settings apart only roughly.
        candidate = peer.for_tuning(candidate) if len(splits) > 1 else candidate
        for split in splits:
            training, held = (
                np.setdiff1d(labelled, split.excluded),
                np.intersect1d(labelled, split.tested),
            )
            if len(training) and len(held):
                training = training[sample_rows(len(training), _TUNING_ROWS)]
                y_true = np.eye(task.classes)[task.y[held]] if task.classes else task.y[held, None]
                yield float(
                    ((_fitted(candidate, task, training)(task.X[held]) - y_true) ** 2).sum()
                )

    best = min(candidates, key=lambda each: sum(errors(each))) if candidates[1:] else candidates[0]
    return _fitted(best, task, labelled)


def _fitted(candidate: Any, task: Task, rows: Array) -> Callable[[Array], Array]:
    """Fit to some rows, and return a function that gives a value or each class's probability."""
    if not task.classes:
        regressor = clone(candidate).fit(task.X[rows], task.y[rows])
        return lambda X: np.asarray(regressor.predict(X))[:, None]
    if isinstance(candidate, CalibratedClassifierCV):  # which needs each class in each of its folds
        common = rows[np.bincount(task.y[rows])[task.y[rows]] >= CALIBRATION_FOLDS]
        rows, candidate = (common, candidate) if len(common) else (rows, DummyClassifier())
    classifier = clone(candidate) if np.ptp(task.y[rows]) else DummyClassifier()
    classifier.fit(task.X[rows], task.y[rows])

    def probabilities(X: Array) -> Array:
        found = np.zeros((len(X), task.classes))
        found[:, classifier.classes_] = classifier.predict_proba(X)
        return found

    return probabilities
