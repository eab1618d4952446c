"""Scores of predictions, each with a 95% confidence interval.

`clusters` numbers the rows from 0 for cluster-robust standard errors: rows whose errors are
related, such as one patient's visits or a run of dates, share a number. Without it, none are.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Target
from melonnet.messages import mark

TITLES = {
    "r2": mark("R²"),
    "rmse": mark("RMSE"),
    "mae": mark("mean absolute error"),
    "r": mark("R"),
    "mape": mark("MAPE"),
    "bias": mark("bias"),
    "accuracy": mark("accuracy"),
    "balanced_accuracy": mark("balanced accuracy"),
    "auc": mark("ROC AUC"),
    "log_loss": mark("log loss"),
    "cost": mark("cost per row"),
}
_Z = 1.96
_DOMINANT = 0.8  # of the rows: always guessing such a class is nearly as accurate as any model
_NEAR_ZERO = 0.01  # of the median: one such target would swamp a mean of percentages


class Score(NamedTuple):
    """A value and its interval. Any part that the rows can't determine is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def within(self, least: float, most: float) -> "Score":
        return Score(*np.clip(self, least, most).tolist())


def score(
    target: Target,
    truth: Array,
    predictions: Array,
    clusters: Array | None = None,
    are_probabilities: bool = True,
) -> dict[str, dict[str, Score]]:
    """Score each target on the rows that have it, under the keys of `TITLES`, main score first."""
    if not isinstance(target, Classes) or target.multilabel:
        one = partial(_one_target, target, clusters, are_probabilities)
        return dict(zip(target.names, map(one, truth.T, predictions.T), strict=True))
    y_true = truth[:, 0]
    scores = _classes(y_true, predictions, target.choose(predictions), clusters, are_probabilities)
    if are_probabilities and target.outputs > 1 and (usual := dominant_class(target)) is not None:
        scores["auc"] = _auc(y_true != usual, -predictions[:, usual], clusters)
    if target.costs:
        scores["cost"] = mean_of(costs_of(target, y_true, predictions), clusters).within(0, np.inf)
    leading = headline_measure(target, are_probabilities)
    if math.isnan(scores[leading].value):  # the rows are all of one class
        leading = "accuracy"
    return {", ".join(target.names): {leading: scores[leading]} | scores}


def _one_target(
    target: Target, clusters: Array | None, are_probabilities: bool, y_true: Array, y_pred: Array
) -> dict[str, Score]:
    """Score one quantity, or one label of several, on the rows that have it."""
    is_known = ~np.isnan(y_true)
    if not is_known.any():
        measures = ("r2", "rmse", "mae") if target.task == "regression" else ("accuracy",)
        return dict.fromkeys(measures, Score(math.nan))
    if not is_known.all():
        y_true, y_pred = y_true[is_known], y_pred[is_known]
        clusters = (
            None if clusters is None else np.unique(clusters[is_known], return_inverse=True)[1]
        )
    if target.task == "regression":
        return _quantities(y_true, y_pred, clusters)
    pairs = np.column_stack([1 - y_pred, y_pred])
    return _classes(y_true.astype(int), pairs, pairs.argmax(axis=1), clusters, are_probabilities)


def headline_measure(target: Target, are_probabilities: bool = True) -> str:
    """Return the measure that leads. Accuracy says little of a rare class, or of unequal costs."""
    if not isinstance(target, Classes):
        return "r2"
    if are_probabilities and dominant_class(target) is not None:
        return "auc"
    return "cost" if target.costs else "accuracy"


def dominant_class(target: Classes) -> int | None:
    """Return the position of a class so common that all the others are rare, if there is one."""
    is_dominant = not target.multilabel and target.shares.max(initial=0) > _DOMINANT
    return int(target.shares.argmax()) if is_dominant else None


def positive_class(target: Target) -> int:
    """Return which of two classes is of interest: a rare one, a costly one, or else the second."""
    assert isinstance(target, Classes)
    if (dominant := dominant_class(target)) is not None:
        return 1 - dominant
    return int(not target.costs or target.costs[1] >= target.costs[0])


def costs_of(target: Classes, y_true: Array, probabilities: Array) -> Array:
    """Return what each row's predicted class costs. Missing a class new to the model costs 1."""
    return np.where(target.choose(probabilities) == y_true, 0.0, np.r_[target.costs, 1][y_true])


def mean_of(values: Array, clusters: Array | None = None) -> Score:
    """Return the mean with Student's interval, corrected for skew by Hall (JRSS B 54, 1992)."""
    mean = float(values.mean())
    shares = _by_cluster(values - mean, clusters) / len(values)  # of the mean's error
    count, size = len(shares), float(np.abs(shares).max())
    if count < 2 or not size:
        return Score(mean) if count < 2 else Score(mean, mean, mean)
    shares /= size  # or high powers could overflow
    squares = float(shares @ shares)
    error = size * math.sqrt(squares * count / (count - 1))
    # Where a few clusters make most of the variance, it is no surer than a few clusters' would be.
    freedom = min(count - 1, 2 * squares**2 / float((shares**4).sum()))
    t, skew = stdtrit(freedom, [0.975, 0.025]), float((shares**3).sum()) / squares**1.5
    skew *= (count - 2) / (count + 4)  # that of a handful of clusters is mostly noise
    if abs(skew) > 1e-6:
        t = 3 / skew * (np.cbrt(1 + skew * (t - skew / 6)) - 1)
    return Score(mean, *(mean - error * t).tolist())


def runs_of(times: Array) -> Array:
    """Cluster dated rows into a few long runs, since neighbouring dates share their errors."""
    distinct, ranks = np.unique(times, return_inverse=True)
    runs = min(len(distinct), max(5, round(len(distinct) ** (1 / 3))))
    return ranks * runs // len(distinct)


def _by_cluster(values: Array, clusters: Array | None) -> Array:
    return values if clusters is None else np.bincount(clusters, values)


def _quantities(truth: Array, predicted: Array, clusters: Array | None) -> dict[str, Score]:
    errors = predicted - truth
    squares, deviations = errors**2, (truth - truth.mean()) ** 2
    r2 = Score(math.nan)
    if np.ptp(truth):  # the delta method, for a ratio of two means
        ratio = squares.mean() / deviations.mean()
        r2 = mean_of(1 - ratio - (squares - ratio * deviations) / deviations.mean(), clusters)
    mae = mean_of(np.abs(errors), clusters).within(0, np.inf)
    rmse = np.sqrt(mean_of(squares, clusters).within(0, np.inf))
    scores = {
        "r2": r2.within(-np.inf, 1),
        "rmse": Score(*np.maximum(rmse, mae).tolist()),  # which it never is less than
        "mae": mae,
        "r": _correlation(truth, predicted, clusters),
    }
    if (middle := np.median(truth)) and (truth / middle).min() > _NEAR_ZERO:
        scores["mape"] = mean_of(np.abs(errors / truth), clusters).within(0, np.inf)
    bias = mean_of(errors, clusters)
    is_rounding = abs(bias.value) < 1e-6 * mae.value  # as the mean's own bias is
    return scores | {"bias": bias._replace(value=0.0) if is_rounding else bias}


def _correlation(truth: Array, predicted: Array, clusters: Array | None) -> Score:
    """Return Pearson's correlation, with an interval by the delta method on Fisher's scale."""
    if not np.ptp(truth) or not np.ptp(predicted):
        return Score(math.nan)
    x, y = ((values - values.mean()) / values.std() for values in (truth, predicted))
    r = float(np.clip((x * y).mean(), -1, 1))
    if 1 - r**2 < 1e-12:
        return Score(r)
    fisher = mean_of(math.atanh(r) + (x * y - r * (x**2 + y**2) / 2) / (1 - r**2), clusters)
    return Score(r, math.tanh(fisher.low), math.tanh(fisher.high))


def _classes(
    truth: Array,
    probabilities: Array,
    chosen: Array,
    clusters: Array | None,
    are_probabilities: bool,
) -> dict[str, Score]:
    """Score a classifier. A row of a class that the model doesn't know, −1, counts as wrong."""
    right = chosen == truth
    given = np.where(truth < 0, 0, probabilities[np.arange(len(truth)), truth])
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, right) / counts
    # A class with no miss, or no hit, isn't thereby certain: add one of each for its variance.
    tempered = (recalls * counts + 1) / (counts + 2)
    variance = (tempered * (1 - tempered) / counts).sum() / len(counts) ** 2
    variance *= _inflation((right - recalls[classes]) / counts[classes], clusters)
    balanced, margin = float(recalls.mean()), _Z * math.sqrt(variance)
    trials = len(right) / _inflation(right - right.mean(), clusters)
    scores = {
        "accuracy": _proportion(float(right.mean()), trials),
        "balanced_accuracy": Score(balanced, balanced - margin, balanced + margin).within(0, 1),
    }
    if not are_probabilities:
        return scores
    if probabilities.shape[1] == 2:
        scores["auc"] = _auc(truth, probabilities[:, 1], clusters)
    return scores | {"log_loss": mean_of(-np.log(given.clip(1e-15)), clusters).within(0, np.inf)}


def _inflation(influences: Array, clusters: Array | None) -> float:
    """Return the design effect of the clusters, given each row's influence on a score."""
    if clusters is None:
        return 1.0
    together, apart = _by_cluster(influences, clusters), float(influences @ influences)
    count = len(together)
    if count < 2:
        return math.nan
    effect = together @ together / apart * count / (count - 1) if apart else len(clusters) / count
    return max(1.0, float(effect * (stdtrit(count - 1, 0.975) / _Z) ** 2))


def _proportion(p: float, count: float) -> Score:
    """Return a proportion with Wilson's interval, which stays honest at 0 and 1."""
    pull = _Z**2 / count
    centre = (p + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * p * (1 - p) + pull**2 / 4) / (1 + pull)
    return Score(p, centre - margin, centre + margin).within(0, 1)


def _auc(truth: Array, ranking: Array, clusters: Array | None) -> Score:
    """Return the chance that a positive row outranks a negative one, with DeLong's variance."""
    auc, influences = auc_influences(truth, ranking)
    if math.isnan(auc):
        return Score(auc)
    variance, rarer = float(influences @ influences), min((truth == 1).sum(), (truth == 0).sum())
    # As a proportion of so many trials, since a perfect ranking of a few rows isn't certainty.
    trials = auc * (1 - auc) / variance if variance > 1e-15 else float(rarer)
    return _proportion(auc, trials / _inflation(influences, clusters))


def auc_influences(truth: Array, ranking: Array) -> tuple[float, Array]:
    """Return the ROC AUC, and each row's share of its sampling error."""
    positives, negatives = ranking[truth == 1], ranking[truth == 0]
    influences = np.zeros(len(truth))
    if not len(positives) or not len(negatives):
        return math.nan, influences

    def share_below(these: Array, those: Array) -> Array:
        those = np.sort(those)
        return (those.searchsorted(these) + those.searchsorted(these, "right")) / (2 * len(those))

    wins, losses = share_below(positives, negatives), share_below(negatives, positives)
    auc = float(wins.mean())
    influences[truth == 1] = (wins - auc) / len(wins)
    influences[truth == 0] = (1 - losses - auc) / len(losses)
    return auc, influences
