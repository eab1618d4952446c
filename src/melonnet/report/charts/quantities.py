"""Charts of a regression's predictions and residuals, in the target's units."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from melonnet.arrays import Array
from melonnet.messages import tr
from melonnet.pages.svg import GREEN, MUTED, RED, new_axes
from melonnet.pages.wording import count_rows, short
from melonnet.report.charts.axes import GUIDE, SHADES, USUAL, name_axes, number_ticks

MOST_DOTS, ROWS_FOR_MEDIAN = 1_000, 200
_CELLS_ACROSS, _ROWS_PER_BAND, _MOST_BANDS = 40, 40, 20


def draw_predictions(name: str, actual: Array, predicted: Array, ax: Axes | None = None) -> Axes:
    """Draw predicted against actual values, with the diagonal of a perfect model."""
    ax = ax or new_axes(*USUAL)
    limits = _limits(np.concatenate([actual, predicted]))
    _scatter(ax, actual, predicted, limits, limits)
    ax.plot(limits, limits, **GUIDE)
    name_axes(ax, tr("actual {name}", name=short(name, 36)), tr("predicted"))
    return ax


def draw_residuals(name: str, actual: Array, predicted: Array, ax: Axes | None = None) -> Axes:
    """Draw residuals against predictions, with a line of binned medians if rows are many."""
    ax = ax or new_axes(*USUAL)
    residuals = actual - predicted
    _scatter(ax, predicted, residuals, _limits(predicted), _limits(np.r_[residuals, -residuals]))
    ax.axhline(0, **GUIDE)
    if len(actual) >= ROWS_FOR_MEDIAN:
        count = min(len(actual) // _ROWS_PER_BAND, _MOST_BANDS)
        bands = np.array_split(np.argsort(predicted), count)
        x, y = ([np.median(values[band]) for band in bands] for values in (predicted, residuals))
        ax.plot(x, y, color=RED, linewidth=1.5)
    name_axes(ax, tr("predicted {name}", name=short(name, 36)), tr("actual − predicted"))
    return ax


def _scatter(
    ax: Axes, x: Array, y: Array, across: tuple[float, float], up: tuple[float, float]
) -> None:
    """Draw a dot for each row or, for many, hexagonal bins, which keep outliers in view."""
    if len(x) <= MOST_DOTS:
        size, alpha = (5, 0.7) if len(x) < 200 else (4, 0.45)
        ax.plot(x, y, "o", color=GREEN, markersize=size, markeredgewidth=0, alpha=alpha)
    else:
        ax.hexbin(
            x, y, gridsize=(_CELLS_ACROSS, _CELLS_ACROSS * 2 // 5), extent=(*across, *up),
            mincnt=1, cmap=SHADES, norm=LogNorm(vmin=1), linewidths=0,
        )  # fmt: skip
    if beyond := int(((x != x.clip(*across)) | (y != y.clip(*up))).sum()):
        note = tr("{rows} beyond the edges", rows=count_rows(beyond))
        ax.text(1, 0.02, note, transform=ax.transAxes, ha="right", color=MUTED, size=9)
    ax.set(xlim=across, ylim=up)
    number_ticks(ax.xaxis, ax.yaxis)


def _limits(values: Array) -> tuple[float, float]:
    """Return axis limits that hold all values but rare outliers that would hide the rest."""
    least, low, high, most = np.quantile(values, [0, 0.0005, 0.9995, 1]).tolist()
    if len(values) <= 2 * MOST_DOTS or not 0 < 2 * (high - low) < most - least:
        low, high = least, most
    margin = max(0.04 * (high - low), 1e-9 * abs(high)) or 1.0
    return low - margin, high + margin
