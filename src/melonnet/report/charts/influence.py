"""Charts of permutation importance and partial dependence."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import BoundaryNorm
from matplotlib.ticker import MaxNLocator

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Target
from melonnet.evaluation.influence import importance_measure, output_names
from melonnet.evaluation.probing import LEADING_COLUMNS, Importance
from melonnet.evaluation.responses import Response, Surface
from melonnet.evaluation.scores import positive_class
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.pages.svg import GREEN, INK, MUTED, PAPER, SERIES, new_axes
from melonnet.pages.wording import short
from melonnet.report.charts.axes import (
    SHADES,
    USUAL,
    WIDTH,
    add_legend,
    date_ticks,
    name_axes,
    name_ticks,
    number_ticks,
)
from melonnet.text import display_width

MOST_CLASSES_DRAWN = 4
_MOST_MARKERS = 12
_IMPORTANCE_LABELS = {
    "r2": mark("fall in R²"),
    "log_loss": mark("rise in log loss"),
    "accuracy": mark("fall in accuracy"),
}


def importance_label(model: Model) -> str:
    """Return the name of the score by whose change this model's importances are measured."""
    return tr(_IMPORTANCE_LABELS[importance_measure(model)])


def draw_importance(ranked: Sequence[Importance], model: Model, ax: Axes | None = None) -> Axes:
    """Draw a bar for each leading column: a pale one if its importance could be chance."""
    shown = ranked[:LEADING_COLUMNS]
    ax = ax or new_axes(WIDTH, 0.8 + 0.22 * max(len(shown), 4))
    places, importances = np.arange(len(shown)), np.array([each.harm for each in shown])
    ax.barh(
        places, importances, 0.66, color=[GREEN if each.is_clear else "#bfdcd2" for each in shown]
    )
    ax.hlines(
        places, [each.low for each in shown], [each.high for each in shown], INK, linewidth=0.8
    )
    ax.axvline(0, color=MUTED, linewidth=0.7)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
    name_ticks(ax.yaxis, [each.name for each in shown])
    number_ticks(ax.xaxis, ticks=4)
    name_axes(ax, tr("{harm} when shuffled", harm=importance_label(model)))
    return ax


def outputs_shown(
    predictions: Array, target: Target, which: int = 0, most: int = MOST_CLASSES_DRAWN
) -> list[int]:
    """Choose the outputs to draw.

    They are a regression's target `which`, the positive of two classes, or the `most` classes
    whose predictions vary most.
    """
    if target.task in ("regression", "binary"):
        return [positive_class(target) if target.task == "binary" else which]
    ranges = np.ptp(predictions.reshape(-1, predictions.shape[-1]), axis=0)
    return sorted(np.argsort(-ranges)[:most].tolist())


def draw_response(response: Response, model: Model, which: int = 0, ax: Axes | None = None) -> Axes:
    """Draw the partial dependence on one column: a line for a number, dots for categories."""
    ax, target = ax or new_axes(*USUAL), model.target
    outputs, (title, values, _) = outputs_shown(response.predictions, target, which), response.sweep
    is_text, entries = _is_text(values), []
    for output, colour in zip(outputs, SERIES, strict=False):
        (line,) = ax.plot(
            _positions(values), response.predictions[:, output],
            color=colour, linestyle="" if is_text else "-", markersize=7 if is_text else 4,
            marker="o" if len(values) <= _MOST_MARKERS else "",
        )  # fmt: skip
        entries.append((line, short(output_names(target)[output], 14)))
    if is_text:
        ax.set_xlim(-0.5, len(values) - 0.5)
    value_ticks(ax.xaxis, values)
    number_ticks(ax.yaxis, percent=isinstance(target, Classes))
    ax.grid(axis="y")
    name_axes(ax, short(title, 32), _output_label(model, outputs))
    if len(outputs) > 1:
        columns = len(entries) if sum(display_width(name) for _, name in entries) < 16 else 2
        # From the right, a wide legend has the room above the y axis's labels too.
        placing = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        add_legend(ax, entries, ncols=columns, borderpad=0, **placing)
    return ax


def draw_surface(surface: Surface, model: Model, output: int, ax: Axes | None = None) -> Axes:
    """Draw the partial dependence on two columns: contours, or cells if either is categorical."""
    ax, target = ax or new_axes(*USUAL), model.target
    x, y, heights = surface.across.values, surface.up.values, surface.predictions[..., output]
    levels = MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(heights.min(), heights.max())
    grid = _positions(x), _positions(y), heights
    if _is_text(x) or _is_text(y):
        steps = BoundaryNorm(levels, SHADES.N)
        key = ax.figure.colorbar(ax.pcolormesh(*grid, cmap=SHADES, norm=steps, ec="face"), ax=ax)
    else:
        key = ax.figure.colorbar(ax.contourf(*grid, levels, cmap=SHADES), ax=ax)
        ax.contour(*grid, levels, colors=PAPER, linewidths=0.5, linestyles="solid")
    key.ax.spines[:].set_visible(False)
    key.minorticks_off()
    number_ticks(key.ax.yaxis, percent=isinstance(target, Classes))
    name_axes(key.ax, "", _output_label(model, [output]))
    value_ticks(ax.xaxis, x)
    value_ticks(ax.yaxis, y)
    name_axes(ax, short(surface.across.title, 32), short(surface.up.title, 32))
    return ax


def _output_label(model: Model, outputs: list[int]) -> str:
    name = output_names(model.target)[outputs[0]]
    if not isinstance(model.target, Classes):
        return short(name, 22)
    if outputs[1:]:
        return tr("probability") if model.has_probabilities else tr("share of rows")
    words = mark("chance of “{name}”") if model.has_probabilities else mark("rows called “{name}”")
    return tr(words, name=short(name, 14))


def _is_text(values: Array) -> bool:
    return values.dtype.kind == "U"


def _positions(values: Array) -> Array:
    return np.arange(len(values)) if _is_text(values) else values


def value_ticks(axis: Axis, values: Array) -> None:
    """Set an axis's ticks for a column's values: numbers, dates, or categories by position."""
    if _is_text(values):
        is_crowded = axis is axis.axes.xaxis and sum(map(display_width, values)) > 26
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        name_ticks(axis, values.tolist(), 14, **slant)
    elif values.dtype.kind == "M":
        date_ticks(axis)
    else:
        number_ticks(axis, ticks=4, whole=bool((values % 1 == 0).all()))
