"""The order in which each lesson takes its starting weights, for a form to lay out."""

from typing import NamedTuple

from melonnet.lessons.dataset import LessonData
from melonnet.lessons.notation import sym
from melonnet.messages import tr


class WeightRow(NamedTuple):
    """A row of a weight matrix, or a layer's thresholds."""

    heading: str
    symbols: list[str]


def describe_order(lesson: str) -> str:
    """Say in what order a lesson reads a list of weights."""
    if lesson == "neuron":
        return tr("w₁, then w₂.")
    if lesson == "perceptron":
        return tr("A weight for each input, then θ.")
    return tr("v row by row, then γ, then w row by row, then θ.")


def weight_rows(lesson: str, dataset: LessonData, hidden: int) -> list[WeightRow]:
    """Return the symbol of each starting weight, in order, grouped by the unit that it leaves."""
    d, q, outputs = dataset.sizes(hidden)

    def row(heading: str, letter: str, count: int, *source: int) -> WeightRow:
        return WeightRow(heading, [sym(letter, *source, at) for at in range(count)])

    if lesson in ("neuron", "perceptron"):
        rows = [WeightRow(name, [sym("w", i)]) for i, name in enumerate(dataset.inputs)]
        return rows if lesson == "neuron" else [*rows, WeightRow(tr("threshold"), ["θ"])]
    return [
        *(row(dataset.inputs[i], "v", q, i) for i in range(d)),
        row(tr("threshold"), "γ", q),
        *(row(sym("b", h), "w", outputs, h) for h in range(q)),
        row(tr("threshold"), "θ", outputs),
    ]
