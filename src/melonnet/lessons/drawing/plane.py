"""Plots of a lesson's rows over two of its inputs, with a neuron's or a network's boundary."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from melonnet.arrays import Array
from melonnet.lessons.dataset import LessonData, class_of, outputs
from melonnet.lessons.drawing.frames import during, plot
from melonnet.messages import tr
from melonnet.pages.blocks import Plot
from melonnet.pages.svg import AMBER, BLUE, GREEN, INK, MUTED, PAPER, RED, VIOLET, new_axes
from melonnet.text import label, prose
from melonnet.textbook import Weights

_COLOURS = to_rgba_array([RED, GREEN, BLUE, AMBER, VIOLET] * 2)
_OFF_TO_ON = LinearSegmentedColormap.from_list("off to on", [RED, PAPER, GREEN])
_TINT = 0.22
_PIXELS, _MOST_ROWS_DRAWN = 48, 300  # a small plot has room for half as many rows


class DecisionPlot:
    """The rows over two inputs, on which decision regions can be drawn for each frame.

    With more inputs the plot is a slice: each other input follows the two drawn by least squares,
    so that the slice runs through the rows.
    """

    def __init__(
        self, dataset: LessonData, title: str = "", *, small: bool = False, marks: bool = True,
        legend: bool = True,
    ) -> None:  # fmt: skip
        lines = legend * -(-max(len(dataset.classes), 2) // (2 if small else 3))  # of the legend
        size = (2.5, 2.5 + 0.2 * lines) if small else (4.6, 3.5 + 0.2 * lines)
        self.dataset, self.ax, self._wants_legend = dataset, new_axes(*size), legend
        self._axes = list(dataset.axes)
        points = np.zeros((len(dataset.X), 2))  # a lone input gets a height that means nothing
        points[:, : len(self._axes)] = dataset.X[:, self._axes]
        margin = (0.3 if len(points) < 10 else 0.08) * np.ptp(points, axis=0)
        margin[margin == 0] = 1
        self._low, self._high = points.min(axis=0) - margin, points.max(axis=0) + margin
        self._mesh = np.meshgrid(*np.linspace(self._low, self._high, _PIXELS).T)
        self._slopes = _slopes(points, dataset.X, self._axes)
        offsets = np.stack(self._mesh, axis=-1).reshape(-1, 2) - points.mean(axis=0)
        self.grid = dataset.X.mean(axis=0) + offsets @ self._slopes
        self._points, self._small = points, small
        shuffled = np.random.default_rng(0).permutation(len(points))
        self._drawn = shuffled[: _MOST_ROWS_DRAWN // (1 + small)]
        self.is_slice = len(dataset.inputs) > 2
        self._set_axes(title)
        if marks:
            self.mark(dataset.Y)

    def mark(self, Y: Array) -> Sequence[Artist]:
        """Draw the rows, or a few hundred of them, in the colours of their targets `Y`."""
        dataset, small = self.dataset, self._small
        points, Y = self._points[self._drawn], Y[self._drawn]
        size = np.interp(len(points), [4, 20, 100], [110, 45, 24]) * (0.55 if small else 1)
        if not dataset.classes:
            x, y = points.T
            dots = self.ax.scatter(x, y, size, Y[:, 0], cmap=_OFF_TO_ON, ec=INK, lw=0.4, zorder=3)
            ends = [
                Line2D([], [], ls="", marker="o", mfc=c, mec=INK, mew=0.4) for c in (RED, GREEN)
            ]
            name = label(dataset.target, 8 if small else 16)
            self._legend(ends, [tr("low {name}", name=name), tr("high {name}", name=name)], 1)
            dots.set_clim(0, 1)
            return [dots]
        marks = []
        for at, marker in zip(range(len(dataset.classes)), cycle("so^Dvp")):
            x, y = points[class_of(Y) == at].T
            colour = _COLOURS[[at]]
            marks.append(
                self.ax.scatter(x, y, size, colour, marker=marker, ec=PAPER, lw=0.6, zorder=3)
            )
        names = [label(name, 12 if small else 14) for name in dataset.classes]
        if len(names) == 2 and (not small or max(map(len, names)) < 4):
            names = [f"{label(dataset.target, 6 if small else 12)} = {name}" for name in names]
        self._legend(marks, names, (40 / size) ** 0.5)
        return marks

    def _legend(self, marks: Sequence[Artist], names: list[str], scale: float) -> None:
        if self._wants_legend:
            self.ax.figure.legend(
                marks, names, ncols=2 if self._small else 3, loc="outside lower center",
                handletextpad=0.1, columnspacing=0.8, markerscale=scale,
            )  # fmt: skip
        self._wants_legend = False

    def _no_boundary(self) -> Artist:
        return self.ax.text(
            0.5, 0.98, tr("no boundary in view"), transform=self.ax.transAxes, ha="center",
            va="top", color=MUTED, size=9, zorder=5, bbox={"fc": PAPER, "ec": "none", "pad": 1.5},
        )  # fmt: skip

    def shade(self, y_hat: Array) -> list[Artist]:
        """Tint by the outputs at each point of `grid`, and draw where the answer changes."""
        y_hat = y_hat.reshape(_PIXELS, _PIXELS, -1)
        z = logit(y_hat.clip(1e-15, 1 - 1e-15))  # or a steep boundary would follow the pixels
        if y_hat.shape[-1] == 1:
            colours, leads = _OFF_TO_ON(y_hat[..., 0]), z
        else:
            runner_up, first = np.split(np.sort(z)[..., -2:], 2, axis=-1)
            colours = 1 - np.tanh((first - runner_up) / 4) * (1 - _COLOURS[class_of(y_hat)])
            leads = z - np.where(z == first, runner_up, first)
        extent = (self._low[0], self._high[0], self._low[1], self._high[1])
        image = self.ax.imshow(
            1 - _TINT * (1 - colours[..., :3]),
            extent=extent, origin="lower", aspect="auto", interpolation="none",
        )  # fmt: skip
        lines = [
            np.asarray(line)
            for lead in np.moveaxis(leads, -1, 0)
            for line in contour_generator(self._mesh[0], self._mesh[1], lead).lines(0)
        ]
        if not lines:
            return [image, self._no_boundary()]
        # One path, broken by gaps, is a fraction of the size of many.
        path = np.concatenate([np.vstack([line, [np.nan] * 2]) for line in lines])
        return [image, *self.ax.plot(*path.T, color=INK, lw=1.3)]

    def divide(self, w: Array, theta: float, fires_at_zero: bool = False) -> list[Artist]:
        """Draw the line w·x = θ, with the side that fires in green."""
        centre, normal = (self._low + self._high) / 2, self._slopes @ w
        net = float(self.grid.mean(axis=0) @ w - theta)
        if abs(net) >= np.abs(normal) @ (self._high - centre):  # every corner is on one side
            colour = GREEN if net > 0 or (net == 0 and fires_at_zero) else RED
            side = self.ax.axvspan(self._low[0], self._high[0], color=colour, alpha=0.13, lw=0)
            return [side, self._no_boundary()]
        size, reach = np.linalg.norm(normal), np.linalg.norm(self._high - self._low)
        normal /= size
        foot = centre - net / size * normal
        ends = foot + np.outer([-1, 1], reach * normal[::-1] * [-1, 1])
        sides = [
            Polygon([*ends, *(ends[::-1] + 2 * side * reach * normal)], color=c, alpha=0.13, lw=0)
            for side, c in ((1, GREEN), (-1, RED))
        ]
        line = LineCollection([ends], color=INK, lw=1.5)
        return [*map(self.ax.add_patch, sides), self.ax.add_collection(line)]

    def point_out(self, row: int) -> list[Artist]:
        """Draw a square around one row."""
        x, y = self._points[row]
        return [*self.ax.plot(x, y, "s", ms=20, mfc="none", mec=BLUE, mew=1.4, zorder=4)]

    def ring_mistakes(self, wrong: Array) -> list[Artist]:
        """Ring the rows of a mask. A slice also counts them, since its boundary can mislead."""
        x, y = self._points[self._drawn[wrong[self._drawn]]].T
        size = np.interp(len(self._drawn), [4, 20, 100], [18, 12, 9]) * (0.8 if self._small else 1)
        rings = self.ax.plot(x, y, "o", ms=size, mfc="none", mec=INK, mew=0.9, zorder=4)
        count = tr("a slice; {wrong} of {rows} wrong (ringed)", wrong=len(x), rows=len(self._drawn))
        return [*rings, *self.note_slice(count)]

    def note_slice(self, note: str = "") -> list[Artist]:
        """Say below the plot that it is a slice, if it is. That stays in a saved figure."""
        if not self.is_slice:
            return []
        note = note or tr("a slice of {count} inputs", count=len(self.dataset.inputs))
        text = self.ax.annotate(
            note, (0.5, 0), xycoords=self.ax.xaxis.label, ha="center", va="bottom", color=MUTED,
            size=8.5 if self._small else 9.5,
        )  # fmt: skip
        return [text]

    def finish(self, caption: str = "") -> Plot:
        """Return the plot as a block. A small one leaves it to the text to explain a slice."""
        remarks = [caption]
        if self.is_slice and self.dataset.classes and not self._small:
            remarks.append(describe_slice(self.dataset))
        if len(self._drawn) < len(self._points) and not self._small:
            remarks.append(tr("Only {some} of the rows are drawn.", some=len(self._drawn)))
        title = self.ax.get_title("left") or tr("The rows, and the boundary")
        return plot(self.ax, title, prose(remarks))

    def _set_axes(self, title: str) -> None:
        small = self._small
        names = [label(self.dataset.inputs[axis], 24 if small else 36) for axis in self._axes]
        self.ax.set(xlim=(self._low[0], self._high[0]), ylim=(self._low[1], self._high[1]))
        self.ax.set(title=title, ylabel="".join(names[1:]))
        self.ax.set_xlabel(names[0] + "\n " * self.is_slice)  # with a line for `note_slice`
        for axis, span in zip((self.ax.xaxis, self.ax.yaxis), self._high - self._low, strict=True):
            axis.set_major_locator(MaxNLocator(3 if small else 5, integer=span > 1.1))
        if len(names) == 1:
            self.ax.set_yticks([])


def _slopes(points: Array, X: Array, axes: list[int]) -> Array:
    """Return how far each input moves for a unit step along each of the plot's two axes."""
    slopes: Array = np.linalg.lstsq(points - points.mean(axis=0), X - X.mean(axis=0))[0]
    slopes[:, axes] = np.eye(2)[:, : len(axes)]
    return slopes


def boundary_plot(
    dataset: LessonData, snapshots: Sequence[Weights], title: str = "", small: bool = False
) -> Plot:
    """Plot a network's outputs over two inputs, with a frame for each set of weights."""
    plane = DecisionPlot(dataset, title, small=small)
    for frame, weights in enumerate(snapshots):
        if frame and weights is snapshots[frame - 1]:
            continue
        parts = plane.shade(outputs(weights, plane.grid))
        if plane.is_slice and dataset.classes:
            parts += plane.ring_mistakes(dataset.wrong(weights))
        during(frame, frame + snapshots.count(weights) - 1, parts)
    if dataset.classes:
        return plane.finish()
    plane.note_slice()
    return plane.finish("" if small else tr("The line is where ŷ = 0.5, halfway from low to high."))


def describe_slice(dataset: LessonData) -> str:
    """Warn that a slice's boundary doesn't show which rows are wrong; or return "" if it does."""
    if len(dataset.inputs) <= 2 or not dataset.classes:
        return ""
    return tr(
        "In a slice, a row on the wrong side of the line may still be right. Rings mark the rows "
        "that are really wrong."
    )
