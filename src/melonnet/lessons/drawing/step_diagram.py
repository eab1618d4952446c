"""The network diagram of one BP step, on which values appear as they are worked out."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection

from melonnet.arrays import Array
from melonnet.lessons.drawing.frames import during, plot
from melonnet.lessons.notation import num, sym
from melonnet.messages import tr
from melonnet.pages.blocks import Plot
from melonnet.pages.diagrams import draw_network, unit_heights, units_shown
from melonnet.pages.svg import BLUE, GREEN, INK, MUTED, PAPER, RED, new_axes
from melonnet.textbook import Step

# The step's frames, in order.
START, ALPHA, B, BETA, Y_HAT, ERROR, G, E, NEW_W, NEW_V, AGAIN = range(11)
_MOST_LABELLED = 8  # connections between two layers
_BACKING = {"fc": PAPER, "ec": "none", "pad": 1, "alpha": 0.9}


def draw_step(step: Step, x: Array) -> Plot:
    diagram = _StepDiagram(step)
    diagram.write(0, "x", x, (START, AGAIN), INK)
    diagram.layer(1, "αbeγ", forward=ALPHA, back=E, update=NEW_V)
    diagram.layer(2, "βŷgθ", forward=BETA, back=G, update=NEW_W)
    diagram.highlight(2, E, RED)
    caption = tr("Green goes forward, red comes back, and blue is new.")
    return plot(diagram.ax, tr("The network, with the values worked out so far"), caption)


class _StepDiagram:
    """A network's diagram, with several numbers at each unit if it is small, or else one."""

    def __init__(self, step: Step) -> None:
        self.step, sizes = step, step.before.sizes
        self.heights = [unit_heights(size)[: units_shown(size)] for size in sizes]
        self.is_small = max(sizes) <= 4
        self.ax = draw_network(sizes, ax=new_axes(5.2, 2.2 + 0.7 * min(max(sizes), 4)))
        self.ax.set_xlim(-0.45 if self.is_small else -0.7, 2.7)
        if self.is_small:
            self.ax.set_ylim(-max(sizes) / 2 - 0.5, max(sizes) / 2)

    def layer(self, layer: int, letters: str, forward: int, back: int, update: int) -> None:
        """Label a layer. `letters` name its units' input, output, error term and threshold."""
        step, at = self.step, layer - 1
        outputs_stay = NEW_V if self.is_small else back - 1
        self.write(layer, letters[0], step.inputs[at], (forward, forward), GREEN, 1)
        self.write(layer, letters[1], step.outputs[at], (forward + 1, outputs_stay), GREEN, 1)
        self.write(layer, letters[2], step.terms[at], (back, NEW_V), RED, 2)
        self.highlight(layer, forward, GREEN)
        self.highlight(layer, update, BLUE)
        states = (step.before, (START, update - 1), MUTED), (step.after, (update, AGAIN), BLUE)
        for weights, frames, colour in states if self.is_small else ():
            self.write(layer, letters[3], weights.thresholds[at], frames, colour, 0)
            if weights.connections[at].size <= _MOST_LABELLED:
                during(*frames, self._label_connections(layer, weights.connections[at], colour))

    def write(
        self, layer: int, letter: str, values: Array, frames: tuple[int, int], colour: str,
        line: int = 0,
    ) -> None:  # fmt: skip
        """Label each unit of a layer: on one of three lines, if there is room for three."""
        side = -1 if layer == 0 else 0 if layer == 1 and self.is_small else 1
        for unit, height in enumerate(self.heights[layer]):
            offset = (12 * side, 13 * (line - 1) * (layer == 2 and self.is_small))
            if not side and len(values) == 2:  # both stack outwards, clear of the connections
                offset = (0, (16 + 13 * line) * np.sign(height))
            elif not side:
                offset = (0, 13 * line + 3 if line else -16)
            text = self.ax.annotate(
                f"{sym(letter, unit)} = {num(values[unit])}", (layer, height), offset,
                textcoords="offset points", ha=("center", "left", "right")[side], va="center",
                color=colour, bbox=_BACKING,
            )  # fmt: skip
            during(*frames, [text])

    def highlight(self, layer: int, frame: int, colour: str) -> None:
        """Colour the connections into a layer, during one frame."""
        left, right = self.heights[layer - 1 : layer + 1]
        ends = [[(layer - 1, a), (layer, b)] for a in left for b in right]
        lines = LineCollection(ends, color=colour, lw=1.8 if len(ends) <= 6 else 0.7, zorder=0.5)
        during(frame, frame, [self.ax.add_collection(lines)])

    def _label_connections(self, layer: int, w: Array, colour: str) -> list[Artist]:
        left, right = self.heights[layer - 1 : layer + 1]
        along = 0.32 if min(w.shape) > 1 else 0.5  # clear of where the lines cross
        return [
            self.ax.text(
                layer - 1 + along, left[i] + along * (right[j] - left[i]), num(value),
                ha="center", va="center", color=colour, bbox=_BACKING,
            )
            for (i, j), value in np.ndenumerate(w)
        ]  # fmt: skip
