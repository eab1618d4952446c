"""Experiments on a fitted model: shuffling a column, and asking each network alone.

Each runs on a sample of the tested rows, sized so that its cost has a bound whatever the table.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.encoding.targets import Classes, Target
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scores import mean_of
from melonnet.model.fitted import Member, Model
from melonnet.model.summary import kinds

LEADING_COLUMNS = 15
_WEIGHTS_VISITED = 4e10  # by one experiment: a second or two
_FEWEST_ROWS, _MOST_ROWS, _MOST_SHUFFLES = 50, 10_000, 20


class Importance(NamedTuple):
    """How much worse the answers get when a column is shuffled, with a 95% interval."""

    column: int
    name: str
    harm: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0


class Spread(NamedTuple):
    """Headline scores of the networks alone, by candidate, and of their vote, on `rows` rows."""

    alone: dict[int, list[float]]
    together: float
    rows: int


class _Sample:
    """Some tested rows, each to be answered by the model that never saw it."""

    def __init__(self, assessment: Assessment, most: int) -> None:
        rows = sample_rows(len(assessment.truth), most)
        table = take_rows(assessment.data.X, rows)
        self.target, self.truth = assessment.target, assessment.truth[rows]
        self.variances = variances(assessment.truth)
        clusters = assessment.clusters
        self.clusters = (
            None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1]
        )
        self.parts = [
            (part.model, part.model.encode(table)[0], np.flatnonzero(np.isin(rows, part.rows)))
            for part in assessment.parts
        ]

    def predictions(self, column: int | None = None, donors: Array | None = None) -> Array:
        """With each row's `column` taken from its donor, if given."""
        predicted = []
        for model, channels, own in self.parts:
            changed = channels[own]
            if column is not None and donors is not None:
                span = channels_of(model.encoder, column)
                changed[:, span] = channels[donors[own], span]
            predicted.append(model.predict_encoded(changed))
        return self.in_order(predicted)

    def in_order(self, by_part: list[Array]) -> Array:
        return np.concatenate(by_part)[np.concatenate([own for *_, own in self.parts]).argsort()]

    def losses(self, predicted: Array) -> Array:
        """Each row's log loss; or without probabilities, its share of 1 − R² or of the mistakes."""
        if not self.parts[0][0].has_probabilities:
            return 1 - merits(self.target, self.truth, predicted, self.variances)
        if self.target.task == "multilabel":
            given = np.where(self.truth == 1, predicted, 1 - predicted)
        else:
            given = np.where(self.truth < 0, 0, np.take_along_axis(predicted, self.truth, axis=1))
        return np.asarray(-np.log(given.clip(1e-15)).mean(axis=1))


def importances(assessment: Assessment) -> list[Importance]:
    """Every column's permutation importance, greatest first."""
    model = assessment.parts[0].model
    ranked = _shuffle(assessment, range(len(model.encoder.columns)))
    if affordable_rows(model, len(ranked)) < affordable_rows(model, LEADING_COLUMNS):
        # Many columns leave few rows for each, so those in the running are measured again.
        finalists = [each.column for each in ranked[: 2 * LEADING_COLUMNS]]
        ranked[: len(finalists)] = _shuffle(assessment, finalists)
    return ranked


def _shuffle(assessment: Assessment, columns: Iterable[int]) -> list[Importance]:
    model, columns = assessment.parts[0].model, list(columns)
    affordable = affordable_rows(model, len(columns))
    sample = _Sample(assessment, affordable)
    count, random = len(sample.truth), np.random.default_rng(0)
    shuffles = [random.permutation(count) for _ in range(min(affordable // count, _MOST_SHUFFLES))]
    before, found = sample.losses(sample.predictions()), []
    for column in columns:
        harms = np.mean(
            [sample.losses(sample.predictions(column, d)) - before for d in shuffles], 0
        )
        name = model.encoder.columns[column].name
        found.append(Importance(column, name, *mean_of(harms, sample.clusters)))
    return sorted(found, key=lambda each: -each.harm)


def spread(assessment: Assessment) -> Spread:
    """Under cross-validation, a candidate's nth networks of all the folds are scored as one."""
    sample = _Sample(assessment, affordable_rows(assessment.parts[0].model, 1, 2 * _MOST_ROWS))

    def score(predicted: Array) -> float:
        return float(merits(sample.target, sample.truth, predicted, sample.variances).mean())

    def score_alone(peers: tuple[Member, ...]) -> float:
        predicted = [
            replace(model, members=(replace(member, share=1.0),)).predict_encoded(channels[own])
            for member, (model, channels, own) in zip(peers, sample.parts, strict=True)
        ]
        return score(sample.in_order(predicted))

    folds = [kinds(model) for model, *_ in sample.parts]
    alone = {
        kind: [score_alone(peers) for peers in zip(*(fold[kind] for fold in folds), strict=False)]
        for kind in folds[0]
        if all(kind in fold for fold in folds)
    }
    return Spread(alone, score(sample.predictions()), len(sample.truth))


def merits(target: Target, truth: Array, predicted: Array, scales: Array | None = None) -> Array:
    """A number for each row, whose mean is the headline score: R² or accuracy, over all targets."""
    if not isinstance(target, Classes):
        scales = variances(truth) if scales is None else scales
        return np.asarray(1 - ((predicted - truth) ** 2 / scales).mean(axis=1))
    chosen = predicted > 0.5 if target.multilabel else target.choose(predicted)[:, None]
    return np.asarray((chosen == truth).mean(axis=1))


def variances(truth: Array) -> Array:
    """Each target's, or 1 for one that never varies."""
    found = truth.var(axis=0)
    return np.where(np.ptp(truth, axis=0) > 0, found, 1.0)


def affordable_rows(model: Model, passes: int, most: int = _MOST_ROWS) -> int:
    cost = (
        model.n_parameters + 300 * model.target.outputs + 10 * model.encoder.width
    )  # NumPy's part too
    return int(np.clip(_WEIGHTS_VISITED / (passes * cost), _FEWEST_ROWS, most))


def some_of(table: Tabular, most: int) -> Tabular:
    return take_rows(table, sample_rows(len(table), most))


def channels_of(encoding: Encoder, column: int) -> slice:
    start = sum(earlier.width for earlier in encoding.columns[:column])
    return slice(start, start + encoding.columns[column].width)
