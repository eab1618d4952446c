"""Tallies of a classifier's predictions: its confusion matrix, ROC counts and calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from melonnet.arrays import Array, thinned
from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.by_target import with_target
from melonnet.evaluation.scores import positive_class
from melonnet.messages import tr

MOST_CLASSES = 40  # in one figure
_THRESHOLDS = 100


@dataclass(frozen=True, eq=False)
class OneClass:
    """One class, or one label of several, against all the other rows."""

    name: str
    is_member: Array
    is_chosen: Array
    probability: Array

    @cached_property
    def rows(self) -> int:
        return int(self.is_member.sum())

    @cached_property
    def found(self) -> int:
        return int((self.is_member & self.is_chosen).sum())

    @cached_property
    def chosen(self) -> int:
        return int(self.is_chosen.sum())

    @property
    def recall(self) -> float:
        return self.found / self.rows if self.rows else np.nan

    @property
    def precision(self) -> float:
        return self.found / self.chosen if self.chosen else np.nan

    @property
    def f1(self) -> float:
        return 2 * self.found / (self.rows + self.chosen) if self.rows + self.chosen else np.nan

    @property
    def has_both_kinds(self) -> bool:
        return 0 < self.rows < len(self.is_member)

    def alarms(self) -> tuple[Array, Array]:
        """Count the true and the false positives at each of a falling run of thresholds."""
        kinds = [
            np.sort(self.probability[rows])[::-1] for rows in (self.is_member, ~self.is_member)
        ]
        cuts = np.unique(np.concatenate([kind[thinned(len(kind), _THRESHOLDS)] for kind in kinds]))
        true, false = (len(kind) - kind[::-1].searchsorted(cuts[::-1]) for kind in kinds)
        return true, false


class Confusion(NamedTuple):
    """`counts[i, j]` rows were `actual[i]` and taken for `predicted[j]`."""

    actual: list[str]
    predicted: list[str]
    counts: Array


class Calibration(NamedTuple):
    """For each group of similar probabilities: their mean, and how often they came true."""

    stated: Array
    observed: Array
    low: Array
    high: Array
    counts: Array

    @property
    def gap(self) -> float:
        return float(np.average(np.abs(self.stated - self.observed), weights=self.counts))


def class_names(assessment: Assessment) -> list[str]:
    assert isinstance(assessment.target, Classes)
    return assessment.target.class_names


def chosen_classes(assessment: Assessment) -> Array:
    """Return the position of each tested row's predicted class."""
    assert isinstance(assessment.target, Classes)
    return assessment.target.choose(assessment.predictions["network"])


def each_class(assessment: Assessment) -> list[OneClass]:
    truth, y_pred = assessment.truth, assessment.predictions["network"]
    names = enumerate(class_names(assessment))
    if assessment.target.task == "multilabel":
        known = ~np.isnan(truth)
        columns = ((n, truth[known[:, j], j], y_pred[known[:, j], j]) for j, n in names)
        return [OneClass(name, y_true == 1, p > 0.5, p) for name, y_true, p in columns]
    best = chosen_classes(assessment)
    return [OneClass(n, truth[:, 0] == j, best == j, y_pred[:, j]) for j, n in names]


def ranked_classes(assessment: Assessment) -> list[OneClass]:
    """Return the classes worth a curve: of two, only the positive one."""
    each, target = each_class(assessment), assessment.target
    return [each[positive_class(target)]] if target.task == "binary" else each


def weakest_first(classes: list[OneClass]) -> list[OneClass]:
    return sorted(classes, key=lambda one: one.f1 if one.rows else np.inf)


def confusion(assessment: Assessment, label: int = 0) -> Confusion:
    """Return the confusion matrix, or that of one `label`. Unknown classes share a last row."""
    assessment = with_target(assessment, label)
    truth, y_pred = assessment.truth[:, label].astype(int), assessment.predictions["network"]
    if assessment.target.task == "multilabel":
        names, chosen = ["0", "1"], y_pred[:, label] > 0.5
    else:
        names, chosen = class_names(assessment), chosen_classes(assessment)
    actual = names + [tr("(unknown)")] * bool((truth < 0).any())
    counts = np.zeros((len(actual), len(names)), int)
    np.add.at(counts, (truth, chosen.astype(int)), 1)
    return Confusion(actual, names, counts)


def mistakes(matrix: Confusion) -> Array:
    return np.where(np.eye(len(matrix.actual), len(matrix.predicted)), 0, matrix.counts)


def condensed(matrix: Confusion) -> Confusion:
    """Reduce a matrix that is too large to draw to the classes involved in most mistakes."""
    count = len(matrix.predicted)
    if count <= MOST_CLASSES:
        return matrix
    wrong = mistakes(matrix)
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)[:count]
    kept = np.sort(np.argsort(-involved, kind="stable")[:MOST_CLASSES])
    names, among = [matrix.predicted[j] for j in kept], matrix.counts[np.ix_(kept, kept)]
    elsewhere = matrix.counts[kept].sum(axis=1) - among.sum(axis=1)
    return Confusion(names, [*names, tr("(others)")], np.column_stack([among, elsewhere]))


def calibration(assessment: Assessment) -> Calibration:
    """Return the calibration of the positive class, the likeliest of many, or all labels."""
    truth, y_pred = assessment.truth, assessment.predictions["network"]
    if assessment.target.task == "multilabel":
        stated, came_true = y_pred[~np.isnan(truth)], truth[~np.isnan(truth)] == 1
    elif assessment.target.task == "binary":
        stated, came_true = y_pred[:, (at := positive_class(assessment.target))], truth[:, 0] == at
    else:
        stated, came_true = y_pred.max(axis=1), truth[:, 0] == y_pred.argmax(axis=1)
    bins = int(np.clip(len(stated) // 25, 3, 10))
    groups = np.minimum(stated * bins, bins - 1).astype(int)
    filled = np.bincount(groups) > 0
    counts, sums, hits = (np.bincount(groups, each)[filled] for each in (None, stated, came_true))
    observed = hits / counts
    low, high = betaincinv(hits + 0.5, counts - hits + 0.5, [[0.025], [0.975]])  # Jeffreys's
    return Calibration(
        sums / counts, observed, np.minimum(low, observed), np.maximum(high, observed), counts
    )
