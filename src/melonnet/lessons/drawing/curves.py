"""Charts of a run's error by epoch."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from melonnet.arrays import Array, thinned
from melonnet.messages import tr
from melonnet.pages.diagrams import POINTS_PER_CURVE
from melonnet.pages.svg import MUTED, PAPER, new_axes


def error_curves(
    curves: Mapping[str, tuple[Array, int]],
    size: tuple[float, float] = (4.6, 3.7),
    dots: Mapping[str, int] | None = None,
) -> Axes:
    """Plot curves, each given as its error after every epoch and the x distance of one epoch.

    `dots` marks an epoch on some of them: one that the text quotes, so thinning must keep it.
    """
    ax = new_axes(*size)
    for name, (errors, per_epoch) in curves.items():
        dot = [dots[name] - 1] if dots and name in dots else [0] * (len(errors) == 1)
        at = np.union1d(thinned(len(errors), POINTS_PER_CURVE), dot).astype(int)
        ax.plot(
            (at + 1) * per_epoch, errors[at], label=name, marker="o" * len(dot), mec=PAPER,
            markevery=np.searchsorted(at, dot).tolist(), ms=7,
        )  # fmt: skip
    ax.set(xlabel=tr("epoch"), ylabel=tr("E, the mean error of a row"), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.grid(axis="y")
    return ax


def draw_target(ax: Axes, error: float) -> None:
    ax.axhline(error, color=MUTED, lw=0.9, ls="--")
