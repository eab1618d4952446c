"""Why no perceptron computes XOR, as four inequalities."""

import numpy as np

from melonnet.lessons.dataset import XOR, LessonData
from melonnet.lessons.notation import num, vector
from melonnet.messages import tr
from melonnet.pages.blocks import Block, Grid


def is_xor(dataset: LessonData) -> bool:
    """Return whether the rows are those of XOR, in any order and with any repeats."""
    rows, xor = (np.unique(np.hstack([each.X, each.Y]), axis=0) for each in (dataset, XOR))
    return np.array_equal(rows, xor)


def xor_proof(fires_at_zero: bool) -> list[Block]:
    """Show that the four rows' conditions on the weights contradict one another."""
    off, on = ("<", "≥") if fires_at_zero else ("≤", ">")
    sums = "0", "w₂", "w₁", "w₁ + w₂"
    rows = [
        [vector(x), num(y), f"{total} {on if y else off} θ"]
        for x, (y,), total in zip(XOR.X, XOR.Y, sums, strict=True)
    ]
    contradiction = tr(
        "Adding the middle two gives {middle}. Adding the first and the last gives {outer}. Both "
        "can't hold, so no weights will do, however long the rule runs. It takes a hidden layer.",
        middle=f"w₁ + w₂ {on} 2θ", outer=f"w₁ + w₂ {off} 2θ",
    )  # fmt: skip
    return [
        tr("Why can't one neuron learn XOR? Each row sets a condition on the weights:"),
        Grid(["x", "y", tr("condition")], rows, (0,)),
        contradiction,
    ]
