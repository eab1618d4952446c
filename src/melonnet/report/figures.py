"""The report's figures, one at a time, for notebooks and papers.

Each takes a fitted estimator of MelonNet's, draws on `ax` or on a new pyplot figure, and
returns the axes. `X` and `y` should be rows that the estimator wasn't trained on. A `column` or a
`target` is a name, or a position from 0.
"""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from melonnet.arrays import Array
from melonnet.encoding.frames import as_tabular, take_rows
from melonnet.errors import DataWarning, MelonError
from melonnet.evaluation import classes, probing
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.by_target import with_target
from melonnet.evaluation.coverage import row_intervals
from melonnet.evaluation.influence import output_names
from melonnet.evaluation.responses import Response, responses, surface
from melonnet.messages import option, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import kinds
from melonnet.report.charts import classes as charts
from melonnet.report.charts import effects
from melonnet.report.charts.axes import WIDE, with_chinese_font
from melonnet.report.charts.influence import (
    draw_importance,
    draw_response,
    draw_surface,
    outputs_shown,
)
from melonnet.report.charts.networks import (
    draw_main_network,
    draw_search,
    draw_spread,
    draw_training,
)
from melonnet.report.charts.quantities import draw_predictions, draw_residuals
from melonnet.report.charts.samples import draw_samples
from melonnet.report.sections.effects import outputs_drawn
from melonnet.report.subject import assess, model_of, position_of
from melonnet.studies.explaining.explanation import Explanation, reference_rows
from melonnet.studies.explaining.run import SAMPLE_ROWS
from melonnet.studies.explaining.shapley import Explainer
from melonnet.text import quoted


@with_chinese_font
def plot_network(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the layers and weights of the network with the largest ensemble weight."""
    return draw_main_network(model_of(estimator), _axes(ax))


@with_chinese_font
def plot_training(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the training and validation loss of the leading kind of network, by epoch."""
    model = model_of(estimator)
    return draw_training(kinds(model)[model.main_member.candidate], _axes(ax))


@with_chinese_font
def plot_search(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the best loss by generation, after a fit with `start="ga"` or `start="pso"`."""
    if not (searched := [m for m in model_of(estimator).members if len(m.history.search)]):
        ga, pso = option("start", "ga"), option("start", "pso")
        raise MelonError(
            tr("This figure is for a model fitted with {ga} or {pso}.", ga=ga, pso=pso)
        )
    return draw_search(searched, _axes(ax))


@with_chinese_font
def plot_spread(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot each network's own R² or accuracy, beside that of the ensemble."""
    assessment = _assess(estimator, X, y)
    return draw_spread(probing.spread(assessment), model_of(estimator), _axes(ax))


@with_chinese_font
def plot_predictions(
    estimator: Any, X: Any, y: Any, *, target: str | int = 0, ax: Axes | None = None
) -> Axes:
    """Plot a regressor's predictions against the actual values."""
    return draw_predictions(*_regression_values(estimator, X, y, target), _axes(ax))


@with_chinese_font
def plot_residuals(
    estimator: Any, X: Any, y: Any, *, target: str | int = 0, ax: Axes | None = None
) -> Axes:
    """Plot a regressor's residuals, actual minus predicted, against its predictions."""
    return draw_residuals(*_regression_values(estimator, X, y, target), _axes(ax))


@with_chinese_font
def plot_samples(
    estimator: Any, X: Any, y: Any, *, target: str | int = 0, ax: Axes | None = None
) -> Axes:
    """Plot the actual and predicted values or classes of the first 250 rows, in order."""
    assessment = _assess(estimator, X, y)
    which = _target_column(assessment, target)
    own = with_target(assessment, which)
    return draw_samples(own, which, row_intervals(own), _axes(ax, WIDE))


@with_chinese_font
def plot_confusion(
    estimator: Any, X: Any, y: Any, *, target: str | int = 0, ax: Axes | None = None
) -> Axes:
    """Draw a classifier's confusion matrix. For a multilabel one, `target` picks the label."""
    assessment = _assess(estimator, X, y, classifier=True)
    matrix = classes.condensed(classes.confusion(assessment, _target_column(assessment, target)))
    return charts.draw_confusion(matrix, _axes(ax, charts.confusion_size(matrix)))


@with_chinese_font
def plot_roc(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of the rare or second of two classes, or of each against the rest."""
    return charts.draw_roc(
        classes.ranked_classes(_assess_probabilities(estimator, X, y)), _axes(ax)
    )


@with_chinese_font
def plot_precision_recall(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the precision-recall curve of the rare or second of two classes, or of each of more."""
    ranked = classes.ranked_classes(_assess_probabilities(estimator, X, y))
    return charts.draw_precision_recall(ranked, _axes(ax))


@with_chinese_font
def plot_calibration(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot a classifier's calibration curve (reliability diagram), with 95% intervals."""
    groups = classes.calibration(_assess_probabilities(estimator, X, y))
    return charts.draw_calibration(groups, _axes(ax))


@with_chinese_font
def plot_importance(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot permutation importance: the fall in R², or rise in log loss, on shuffling a column."""
    assessment = _assess(estimator, X, y)
    return draw_importance(probing.importances(assessment), model_of(estimator), _axes(ax))


@with_chinese_font
def plot_response(
    estimator: Any, X: Any, column: str | int, *, target: str | int = 0, ax: Axes | None = None
) -> Axes:
    """Plot partial dependence: the mean prediction as `column` varies and the others are fixed."""
    model = model_of(estimator)
    which = position_of(target, model.target.names)
    return draw_response(_response(model, X, column), model, which, _axes(ax))


@with_chinese_font
def plot_surface(
    estimator: Any,
    X: Any,
    across: str | int,
    up: str | int,
    *,
    target: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the partial dependence on two columns, as contours.

    For a classifier, `target` is a class: by default the second of two, or the one that varies
    most.
    """
    model = model_of(estimator)
    first, second = (_response(model, X, column) for column in (across, up))
    if first.column == second.column:
        raise MelonError(tr("A surface needs two different columns."))
    found = surface(model, as_tabular(X), first, second)
    (output,) = outputs_shown(found.predictions, model.target, most=1)
    if target is not None:
        output = position_of(target, output_names(model.target))
    return draw_surface(found, model, output, _axes(ax))


@with_chinese_font
def plot_waterfall(
    estimator: Any,
    X: Any,
    row: int = 0,
    *,
    background: Any = None,
    target: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the Shapley values that lead from the baseline to the prediction for one row of X.

    For a classifier, `target` is a class: by default the predicted one of several. Of two, it is
    a rare or costly one, or else the second.
    """
    table = as_tabular(X)
    if row not in range(-len(table), len(table)):
        raise MelonError(tr("X has no row at position {row}.", row=row))
    found, output = _explain(estimator, take_rows(table, np.array([row])), background, target)
    if target is None and found.model.target.task == "multiclass":
        output = found.predicted_class(0)
    return effects.draw_waterfall(found, 0, output, _axes(ax))


@with_chinese_font
def plot_beeswarm(
    estimator: Any,
    X: Any,
    *,
    background: Any = None,
    target: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the leading columns' Shapley values, with a dot for each of up to 400 rows of X."""
    return effects.draw_beeswarm(*_explain(estimator, X, background, target), _axes(ax))


@with_chinese_font
def plot_effect(
    estimator: Any,
    X: Any,
    column: str | int,
    *,
    background: Any = None,
    target: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a column's Shapley value against its cell, for up to 400 rows of X."""
    at = position_of(column, model_of(estimator).encoder.names, is_column=True)
    found, output = _explain(estimator, X, background, target)
    return effects.draw_effect(found, at, output, _axes(ax))


def _explain(
    estimator: Any, X: Any, background: Any, target: str | int | None
) -> tuple[Explanation, int]:
    """Return the explanation of a sample of X, and the position of the output to draw."""
    model, rows = model_of(estimator), probing.some_of(as_tabular(X), SAMPLE_ROWS)
    if not len(rows):
        raise MelonError(tr("There are no rows to explain."))
    others = None if background is None else model.encode(background)[0]
    explainer = Explainer(model, reference_rows(model, others))
    found = Explanation.of(explainer, rows, model.encode(rows)[0])
    if target is None:
        return found, outputs_drawn(found, most=1)[0]
    return found, position_of(target, found.output_names)


def _response(model: Model, X: Any, column: str | int) -> Response:
    at, table = position_of(column, model.encoder.names, is_column=True), as_tabular(X)
    if not len(table) or not (found := responses(model, table, [at])):
        raise MelonError(
            tr("The column {name} has too few values to draw a response.", name=quoted(column))
        )
    return found[0]


def _target_column(assessment: Assessment, target: str | int) -> int:
    """Return a target's column in `y_true`, where one-hot classes share a single column."""
    return min(position_of(target, assessment.target.names), assessment.truth.shape[1] - 1)


def _assess(
    estimator: Any, X: Any, y: Any, classifier: bool | None = None, depth: int = 0
) -> Assessment:
    """Score the estimator on these rows, and warn if they are its training rows.

    `depth` counts the calls between the public function and this one, for the warning's stack
    level.
    """
    if classifier == (model_of(estimator).target.task == "regression"):
        if classifier:
            raise MelonError(tr("This figure is for a classifier, not a regressor."))
        raise MelonError(tr("This figure is for a regressor, not a classifier."))
    assessment = assess(estimator, X, y)
    if assessment.is_training_table:
        message = tr("These are the training rows, so the figure flatters the model. Use new rows.")
        warnings.warn(message, DataWarning, stacklevel=4 + depth)
    return assessment


def _assess_probabilities(estimator: Any, X: Any, y: Any) -> Assessment:
    if model_of(estimator).step:
        raise MelonError(tr("This figure needs probabilities, and a perceptron gives none."))
    return _assess(estimator, X, y, classifier=True, depth=1)


def _regression_values(
    estimator: Any, X: Any, y: Any, target: str | int
) -> tuple[str, Array, Array]:
    assessment = _assess(estimator, X, y, classifier=False, depth=1)
    names = assessment.target.names
    at = position_of(target, names)
    own = with_target(assessment, at)
    return names[at], own.truth[:, at], own.predictions["network"][:, at]


def _axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # only its figures show in a notebook or a window

    return plt.figure(figsize=size, layout="constrained").add_subplot()
