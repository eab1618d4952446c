"""Drawings of a network and of its training. Each takes optional axes, and returns them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from melonnet.arrays import Array, thinned
from melonnet.engine.history import History
from melonnet.messages import ntr, tr
from melonnet.pages.svg import GREEN, INK, MUTED, PAPER, RED, new_axes
from melonnet.text import label

_MOST_UNITS_DRAWN = 10
POINTS_PER_CURVE = 600


def draw_network(
    sizes: Sequence[int],
    weights: Sequence[Array] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw the layers from left to right, with only the first few units of a wide one.

    Given each layer's d×q `weights`, a line is green or red by its sign, and as thick as its size.
    """
    shown = [units_shown(size) for size in sizes]
    slots = [min(size, _MOST_UNITS_DRAWN) for size in sizes]
    ax = ax or new_axes(5.2, 1.2 + 0.3 * max(*slots, 4))
    heights = [unit_heights(size) for size in sizes]
    for layer, (d, q) in enumerate(pairwise(shown)):
        ends = [(a, b) for a in heights[layer][:d] for b in heights[layer + 1][:q]]
        lines = LineCollection([[(layer, a), (layer + 1, b)] for a, b in ends], zorder=1)
        lines.set(color=MUTED, linewidth=0.5, alpha=0.5)
        if weights is not None:
            w = np.asarray(weights[layer])[:d, :q].ravel()
            widths = 2.4 * np.abs(w) / (np.abs(w).max() or 1)
            lines.set(color=np.where(w > 0, GREEN, RED).tolist(), linewidth=widths, alpha=0.65)
        ax.add_collection(lines)
    for layer, (size, count, y) in enumerate(zip(sizes, shown, heights, strict=True)):
        ax.scatter([layer] * count, y[:count], s=170, c=PAPER, edgecolors=INK, lw=1, clip_on=False)
        if count < size:
            ax.text(layer, y[-1], "⋮", ha="center", va="center")
        caption = ntr("{count:,} hidden unit", "{count:,} hidden units", size)
        if layer == 0:
            caption = ntr("{count:,} input", "{count:,} inputs", size)
        elif layer == len(sizes) - 1:
            caption = ntr("{count:,} output", "{count:,} outputs", size)
        ax.text(layer, -max(slots) / 2 - 0.3, caption, ha="center", va="top", color=MUTED, size=9)
    for names, layer, side in ((inputs, 0, -1), (outputs, len(sizes) - 1, 1)):
        for name, height in zip(names[: shown[layer]], heights[layer], strict=False):
            ax.annotate(
                label(name, 18), (layer, height), (12 * side, 0), textcoords="offset points",
                ha="left" if side > 0 else "right", va="center", size=9, parse_math=False,
            )  # fmt: skip
    ax.set(xlim=(-0.15, len(sizes) - 0.85), ylim=(-max(slots) / 2 - 0.9, max(slots) / 2))
    ax.set_axis_off()
    return ax


def units_shown(size: int) -> int:
    """Return how many of a layer's units are drawn, leaving room for an ellipsis if needed."""
    return size if size <= _MOST_UNITS_DRAWN else _MOST_UNITS_DRAWN - 1


def unit_heights(size: int) -> Array:
    """Return the y of each unit that `draw_network` draws, top first. Layer n is at x = n."""
    slots = min(size, _MOST_UNITS_DRAWN)
    return (slots - 1) / 2 - np.arange(slots)


def draw_curves(histories: Sequence[History], ax: Axes | None = None) -> Axes:
    """Draw each network's training and validation loss, with a dot on the epoch that it kept."""
    ax = ax or new_axes()
    alpha = 1 if len(histories) == 1 else 0.6
    for number, history in enumerate(histories):
        curves = [(tr("training"), history.train, GREEN)]
        if len(history.validation):
            curves.append((tr("validation"), history.validation, RED))
        for name, losses, colour in curves:
            at = thinned(len(losses), POINTS_PER_CURVE)
            ax.plot(at + 1, losses[at], color=colour, alpha=alpha, label=None if number else name)
        if history.measure == "mistakes":  # a perceptron keeps its best weights, from any moment
            continue
        _, monitored, _ = curves[-1]
        ax.plot(
            history.kept_epoch, monitored[history.kept_epoch - 1], "o", color=INK, mec=PAPER,
            zorder=3, label=None if number else tr("weights kept"),
        )  # fmt: skip
    ax.set(xlabel=tr("epoch"), ylabel=histories[0].unit)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    low, high = ax.dataLim.intervaly
    if low > 0 and high > 30 * low:
        use_log_scale(ax, "y")
    ax.grid(axis="y")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0, handlelength=1.2)
    return ax


def use_log_scale(ax: Axes, which: str, ticks: int = 6) -> None:
    """Make the "x" or "y" axis logarithmic, with tick labels in plain text rather than mathtext."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    steps = (1,) if high > 200 * low or ticks < 6 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps, numticks=ticks))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1000 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
