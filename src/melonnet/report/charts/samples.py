"""A chart of the actual and the predicted value of each row."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from melonnet.arrays import Array
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.classes import chosen_classes, class_names
from melonnet.evaluation.coverage import COVERAGE
from melonnet.messages import tr
from melonnet.pages.svg import GREEN, INK, RED, new_axes
from melonnet.pages.wording import short
from melonnet.report.charts.axes import WIDE, add_legend, name_axes, name_ticks, number_ticks

MOST_SAMPLES = 250


def draw_samples(
    assessment: Assessment, which: int = 0, bounds: Array | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the first of the test rows, in order, for the target or the label `which`.

    `bounds` are the prediction intervals that `row_intervals` returns.
    """
    rows = np.arange(len(assessment.truth))
    if assessment.scheme.kind == "later" and assessment.data.times is not None:
        rows = np.argsort(assessment.data.times, kind="stable")
    rows = rows[:MOST_SAMPLES]
    target = assessment.target
    actual, y_pred = (
        assessment.truth[rows, which],
        assessment.predictions["network"][rows],
    )
    is_regression = target.task == "regression"
    ax = ax or new_axes(WIDE[0], WIDE[1] if is_regression else 1.3 + 0.25 * max(y_pred.shape[1], 2))
    if is_regression:
        predicted = y_pred[:, which]
        number_ticks(ax.yaxis)
    elif target.task == "multilabel":
        predicted = y_pred[:, which] > 0.5
        name_ticks(ax.yaxis, ["0", "1"])
    else:
        predicted = chosen_classes(assessment)[rows]
        name_ticks(ax.yaxis, class_names(assessment), 16)
    x, size = np.arange(1, len(actual) + 1), 5 if len(actual) <= 100 else 3.5
    (true,) = ax.plot(x, actual, "o", color=INK, ms=size, mfc="none", mew=0.8, zorder=3)
    (ours,) = ax.plot(x, predicted, "o-", color=GREEN, lw=0.9 * is_regression, ms=0.7 * size, mew=0)
    entries: list[tuple[Artist, str]] = [(true, tr("actual")), (ours, tr("predicted"))]
    if not is_regression and (wrong := predicted != actual).any():
        (marks,) = ax.plot(x[wrong], predicted[wrong], "o", color=RED, ms=1.4 * size, mew=0)
        entries.append((marks, tr("predicted wrongly")))
    if bounds is not None:
        low, high = bounds[:, rows, which]
        band = ax.fill_between(x, low, high, step="mid", color=GREEN, alpha=0.18, lw=0)
        entries.append((band, tr("{coverage:.0%} interval", coverage=COVERAGE)))
    add_legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0)
    ax.margins(x=0.015, y=0.05 if is_regression else 0.4 / max(y_pred.shape[1] - 1, 1))
    ax.grid(axis="y")
    number_ticks(ax.xaxis, ticks=10, whole=True)
    is_one_hot = len(target.names) > assessment.truth.shape[1]
    name_axes(ax, tr("tested row"), "" if is_one_hot else short(target.names[which], 28))
    return ax
