"""A classifier's confusion matrix, ROC and precision-recall curves, and calibration curve."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from melonnet.arrays import Array
from melonnet.evaluation.classes import (
    MOST_CLASSES,
    Calibration,
    Confusion,
    OneClass,
    weakest_first,
)
from melonnet.messages import tr
from melonnet.pages.svg import GREEN, INK, MUTED, PAPER, RED, RULE, SERIES, new_axes
from melonnet.pages.wording import short
from melonnet.report.charts.axes import (
    GUIDE,
    USUAL,
    WIDTH,
    add_legend,
    name_axes,
    name_ticks,
    number_ticks,
)
from melonnet.text import display_width

FEW_CLASSES = 10  # a confusion matrix of this many fits half a page
MOST_COLOURS = 5
MOST_NUMBERED_CELLS = 150  # more numbers than this would hide a matrix's pattern
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def confusion_size(matrix: Confusion) -> tuple[float, float]:
    """Return a figure size, in inches, that suits the matrix's number of classes."""
    count = len(matrix.actual)
    if count <= FEW_CLASSES:
        return WIDTH, 2.2 + 0.2 * count
    return 8.6, min(1.4 + 0.2 * count, 8.6)


def draw_confusion(matrix: Confusion, ax: Axes | None = None) -> Axes:
    """Draw right cells in green and wrong ones in red, darker for more of the actual class."""
    ax = ax or new_axes(*confusion_size(matrix))
    height, width = matrix.counts.shape
    shares = matrix.counts / matrix.counts.sum(axis=1, keepdims=True).clip(1)
    points = 72 * ax.bbox.width / ax.figure.dpi / width  # across a cell
    faintest = np.sort(shares, axis=None)[-MOST_NUMBERED_CELLS:][0]
    squares, colours = [], []
    for i, j in np.argwhere(matrix.counts):
        depth, text = (
            0.07 + 0.88 * np.sqrt(shares[i, j]),
            _format_count(matrix.counts[i, j], points),
        )
        squares.append(_CORNERS + np.array([j, i]))
        colours.append(to_rgba(GREEN if i == j else RED, depth))
        if shares[i, j] < faintest and i != j:
            continue
        ax.text(
            j, i, text, ha="center", va="center_baseline", in_layout=False,
            color=PAPER if depth > 0.7 else INK, size=min(11, 1.45 * points / max(len(text), 3)),
        )  # fmt: skip
    ax.add_collection(PolyCollection(squares, facecolors=colours, linewidths=0))
    ax.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, RULE, linewidth=0.6, clip_on=False)
    ax.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, RULE, linewidth=0.6, clip_on=False)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    name_ticks(ax.yaxis, matrix.actual, 16)
    longest = max(display_width(short(name, 16)) for name in matrix.predicted)
    if 5.5 * longest < points:
        name_ticks(ax.xaxis, matrix.predicted, 16)
    else:
        name_ticks(ax.xaxis, matrix.predicted, 16, rotation=50, ha="right", rotation_mode="anchor")
    name_axes(ax, tr("predicted"), tr("actual"))
    return ax


def _format_count(count: int, points: float) -> str:
    return f"{count:,}" if count < 1000 or points > 40 else f"{count / 1000:.0f}k"


def draw_roc(classes: Sequence[OneClass], ax: Axes | None = None) -> Axes:
    def curve(true: Array, false: Array) -> tuple[Array, Array]:
        return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]

    ax = _draw_class_curves(classes, curve, "lower right", ax)
    ax.plot([0, 1], [0, 1], **GUIDE)
    name_axes(ax, tr("false alarm rate"), tr("share found (recall)"))
    return ax


def draw_precision_recall(classes: Sequence[OneClass], ax: Axes | None = None) -> Axes:
    def curve(true: Array, false: Array) -> tuple[Array, Array]:
        precision = true / (true + false)
        return np.r_[0, true / true[-1]], np.r_[precision[0], precision]

    ax = _draw_class_curves(classes, curve, "lower left", ax)
    if len(classes) == 1:
        ax.axhline(classes[0].is_member.mean(), **GUIDE)
    name_axes(ax, tr("share found (recall)"), tr("share right (precision)"))
    return ax


def _draw_class_curves(
    classes: Sequence[OneClass],
    curve: Callable[[Array, Array], tuple[Array, Array]],
    corner: str,
    ax: Axes | None,
) -> Axes:
    """Draw a curve for each class. Of many, only the three weakest are coloured and named."""
    ax = ax or new_axes(*USUAL)
    drawn = [one for one in classes if one.has_both_kinds]
    colours = SERIES[:MOST_COLOURS]
    if len(drawn) > MOST_COLOURS:
        drawn, colours = weakest_first(drawn)[:MOST_CLASSES], SERIES[1:4]
    entries = []
    for one, colour in zip(drawn, colours, strict=False):
        (line,) = ax.plot(*curve(*one.alarms()), color=colour, zorder=3)
        entries.append((line, short(one.name)))
    for one in drawn[len(colours) :]:
        ax.plot(*curve(*one.alarms()), color=MUTED, linewidth=0.6, alpha=0.4)
    if entries:
        add_legend(ax, entries, loc=corner)
    _unit_square(ax)
    return ax


def draw_calibration(groups: Calibration, ax: Axes | None = None) -> Axes:
    ax = ax or new_axes(*USUAL)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.vlines(groups.stated, groups.low, groups.high, GREEN, linewidth=1, alpha=0.6)
    areas = 14 + 90 * groups.counts / groups.counts.max()
    ax.scatter(groups.stated, groups.observed, areas, GREEN, linewidths=0, zorder=3, clip_on=False)
    name_axes(ax, tr("probability given"), tr("how often it came true"))
    _unit_square(ax)
    return ax


def _unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    number_ticks(ax.xaxis, ax.yaxis, ticks=6, percent=True)
