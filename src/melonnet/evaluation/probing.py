"""Experiments on a fitted model: shuffling a column, and scoring each network alone.

Each runs on a sample of the tested rows, sized so that its cost has a bound whatever the table.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.encoding.targets import Classes, Target
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scores import mean_of
from melonnet.model.fitted import Member, Model
from melonnet.model.summary.networks import kinds

LEADING_COLUMNS = 15
_WEIGHTS_VISITED = 4e10  # by one experiment: a second or two
_FEWEST_ROWS, _MOST_ROWS, _MOST_SHUFFLES = 50, 10_000, 20
_BATCH_VALUES = 1 << 19


class Importance(NamedTuple):
    """How much the loss rises when a column is shuffled, with a 95% interval."""

    column: int
    name: str
    harm: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0


class Spread(NamedTuple):
    """The main score of each network alone, by candidate, and of the ensemble, on `rows` rows."""

    alone: dict[int, list[float]]
    together: float
    rows: int


class _Sample:
    """Some tested rows, each to be predicted by the model that never saw it."""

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

    def predictions(self) -> Array:
        return self.in_order([model.predict_encoded(rows[own]) for model, rows, own in self.parts])

    def shuffled_predictions(self, columns: list[int], shuffles: list[Array]) -> Iterator[Array]:
        """Yield the predictions with each column shuffled in each way: the first column's first."""

        def shuffled(model: Model, channels: Array, own: Array) -> Iterator[Array]:
            for column, donors in product(columns, shuffles):
                changed, span = channels[own], channels_of(model.encoder, column)
                changed[:, span] = channels[donors[own], span]
                yield changed

        by_part = [predict_each(part[0], shuffled(*part)) for part in self.parts]
        return (self.in_order(list(each)) for each in zip(*by_part, strict=True))

    def in_order(self, by_part: list[Array]) -> Array:
        return np.concatenate(by_part)[np.concatenate([own for *_, own in self.parts]).argsort()]

    def losses(self, predicted: Array) -> Array:
        """Return each row's log loss or, without probabilities, its part in 1 − R² or the error
        rate."""
        if not self.parts[0][0].has_probabilities:
            return 1 - merits(self.target, self.truth, predicted, self.variances)
        if self.target.task == "multilabel":
            given = np.where(self.truth == 1, predicted, 1 - predicted)
        else:
            given = np.where(self.truth < 0, 0, np.take_along_axis(predicted, self.truth, axis=1))
        return mean_over_targets(-np.log(given.clip(1e-15)), self.truth)


def importances(assessment: Assessment) -> list[Importance]:
    """Return every column's permutation importance, greatest first."""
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
    after = map(sample.losses, sample.shuffled_predictions(columns, shuffles))
    for column in columns:
        harms = np.mean([each - before for each in islice(after, len(shuffles))], axis=0)
        name = model.encoder.columns[column].name
        found.append(Importance(column, name, *mean_of(harms, sample.clusters)))
    return sorted(found, key=lambda each: -each.harm)


def spread(assessment: Assessment) -> Spread:
    """Score the networks alone. A candidate's nth networks of all the folds are scored as one."""
    sample = _Sample(assessment, affordable_rows(assessment.parts[0].model, 1, 2 * _MOST_ROWS))

    def score(predicted: Array) -> float:
        return float(merits(sample.target, sample.truth, predicted, sample.variances).mean())

    folds = []  # for each, its members' predictions by their kind
    for model, channels, own in sample.parts:
        by_kind = defaultdict(list)
        for member, y_pred in zip(
            model.members, model.member_predictions(channels[own]), strict=True
        ):
            by_kind[_kind(model, member)].append(y_pred)
        folds.append(by_kind)
    first, alone = sample.parts[0][0], {}
    for candidate, (member, *_) in kinds(first).items():
        if peers := list(zip(*(fold[_kind(first, member)] for fold in folds), strict=False)):
            alone[candidate] = [score(sample.in_order(list(each))) for each in peers]
    return Spread(alone, score(sample.predictions()), len(sample.truth))


def _kind(model: Model, member: Member) -> object:
    """Return what identifies a member's candidate in every fold, where its position may differ."""
    inputs = model.chosen.candidates[member.candidate].inputs
    return member.solver, inputs, len(member.hidden_sizes), member.targets


def merits(target: Target, truth: Array, predicted: Array, scales: Array | None = None) -> Array:
    """Return a number for each row, whose mean is the R² or the accuracy over all targets."""
    if not isinstance(target, Classes):
        scales = variances(truth) if scales is None else scales
        return np.asarray(1 - mean_over_targets((predicted - truth) ** 2 / scales, truth))
    chosen = predicted > 0.5 if target.multilabel else target.choose(predicted)[:, None]
    return np.asarray(1 - mean_over_targets(chosen != truth, truth))


def mean_over_targets(losses: Array, truth: Array) -> Array:
    """Average each row's losses, so that over all rows each target counts equally, whatever its
    gaps in `truth`."""
    is_known = ~np.isnan(truth)
    shares = is_known.mean(axis=0)
    return np.asarray(
        np.where(is_known, losses / shares.clip(1e-300), 0)[:, shares > 0].mean(axis=1)
    )


def variances(truth: Array) -> Array:
    """Return each target's variance, or 1 for one that never varies."""
    columns = (column[~np.isnan(column)] for column in truth.T)
    return np.array([each.var() if len(each) and np.ptp(each) else 1.0 for each in columns])


def predict_each(model: Model, tables: Iterator[Array]) -> Iterator[Array]:
    """Yield the predictions for equally long encoded tables, making several in each call."""
    for first in tables:
        values = len(first) * (first.shape[1] + model.target.outputs)
        batch = [first, *islice(tables, _BATCH_VALUES // max(values, 1))]
        yield from np.split(model.predict_encoded(np.concatenate(batch)), len(batch))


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
