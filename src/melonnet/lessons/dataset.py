"""The rows that a lesson learns from, and the examples that it uses unless given a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.network import count_parameters
from melonnet.errors import MelonError
from melonnet.lessons.notation import counted, fixed, share
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Section
from melonnet.textbook import Weights
from melonnet.textbook.step import forward

CORNERS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
HAND_ROWS = 20  # a table up to this long can be followed by hand, so it keeps its order
# In parameters visited: the default for all of a lesson's runs, a few seconds; and the limit.
_USUAL_WORK, _MOST_WORK = 5e9, 3e11


@dataclass(frozen=True, eq=False)
class LessonData:
    """Inputs and targets as plain numbers, with the names that a page gives them."""

    name: str  # a file's, or an example's English one
    X: Array
    Y: Array  # within 0 and 1: one column, or with more than two classes, a column for each
    inputs: Sequence[str] = ("x₁", "x₂")
    target: str = "y"
    classes: Sequence[str] = ("0", "1")  # none, if the target is a quantity
    axes: tuple[int, ...] = (0, 1)  # the inputs to draw
    notes: Sequence[str] = ()  # how the rows became these numbers
    file_rows: Array | None = None  # each row's number among a file's rows of data, from 1

    @property
    def title(self) -> str:
        return tr(self.name) if self.file_rows is None else self.name

    @property
    def row_numbers(self) -> Array:
        """The number that a page gives each row. A file's rows that were left out keep theirs."""
        return np.arange(1, len(self.X) + 1) if self.file_rows is None else self.file_rows

    @property
    def is_shuffled(self) -> bool:
        return len(self.X) > HAND_ROWS

    def describe_order(self) -> str:
        if not self.is_shuffled:
            return tr("Rows are visited in the table's order.")
        return tr(
            "Each epoch visits the rows in a new random order, since a sorted table would pull "
            "the network towards its last rows."
        )

    @property
    def baseline(self) -> float:
        """The error of giving every row the mean of the targets."""
        return float(self.Y.var(axis=0).sum() / 2)

    def subset(self, rows: Array) -> "LessonData":
        file_rows = None if self.file_rows is None else self.file_rows[rows]
        return replace(self, X=self.X[rows], Y=self.Y[rows], file_rows=file_rows)

    def sizes(self, hidden: int) -> tuple[int, int, int]:
        return self.X.shape[1], hidden, self.Y.shape[1]

    def shape(self, hidden: int) -> str:
        return "-".join(map(str, self.sizes(hidden)))

    def error(self, weights: Weights) -> float:
        """Return E, the mean over the rows of E_k."""
        return float(np.mean(np.sum((self.Y - outputs(weights, self.X)) ** 2, axis=1)) / 2)

    def wrong(self, weights: Weights) -> Array:
        """Return a mask of the rows that these weights put in the wrong class."""
        return np.not_equal(class_of(outputs(weights, self.X)), class_of(self.Y))

    def right(self, weights: Weights) -> list[str]:
        """Return a table's cell for how many rows are classified rightly; for quantities, none."""
        return [share((~self.wrong(weights)).sum(), len(self.X))] if self.classes else []

    def describe_fit(self, weights: Weights) -> str:
        """Say what E is and, for classes, how many rows are right."""
        error = f"E = {fixed(self.error(weights))}"
        if not self.classes:
            return error
        sentence = mark("{error}, with {right:,} of {rows:,} rows right")
        return tr(sentence, error=error, right=(~self.wrong(weights)).sum(), rows=len(self.X))

    def epochs(self, asked: int | None, usual: int, hidden: int, runs: int) -> int:
        """Return the epochs asked for, or else `usual`, which is cut down for a large table."""
        work = runs * len(self.X) * (count_parameters(self.sizes(hidden)) + 20 * hidden + 100)
        if asked is None:
            return max(min(usual, int(float(f"{_USUAL_WORK / work:.1g}"))), 10)
        if asked > (most := max(int(_MOST_WORK / work), 10)):
            raise MelonError(tr(
                "That would take too long for a lesson: with {rows} and {units}, {epochs} can be "
                "at most {most:,}.", rows=counted(len(self.X), "row"),
                units=counted(hidden, "unit"), epochs=option("epochs"), most=most,
            ))  # fmt: skip
        return asked

    def introduction(self) -> list[Section]:
        return [Section(tr("The data"), self.notes)] if self.notes else []


def outputs(weights: Weights, X: Array) -> Array:
    return forward(weights, X)[1][-1]


def class_of(y_hat: Array) -> Array:
    """Return the position of the class that each row of outputs stands for."""
    chosen: Array = y_hat.argmax(axis=-1) if y_hat.shape[-1] > 1 else y_hat[..., 0] > 0.5
    return chosen.astype(int)


def gate(name: str, outputs: Sequence[float]) -> LessonData:
    return LessonData(name, CORNERS, np.array(outputs, float)[:, None])


AND, XOR = gate(mark("AND"), [0, 0, 0, 1]), gate(mark("XOR"), [0, 1, 1, 0])


def noisy_curve(seed: int, rows: int = 120) -> LessonData:
    """Generate two classes that overlap along a curve, so that fitting every row fits noise."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 2))
    y = X[:, 1] + random.normal(0, 0.8, rows) > np.sin(1.2 * X[:, 0])
    note = tr(
        "{rows} random points. Those above the curve x₂ = sin 1.2x₁ are class 1, but noise was "
        "added before they were labelled, so near the curve the classes overlap.",
        rows=rows,
    )
    return LessonData(mark("the noisy curve"), X, y[:, None].astype(float), notes=[note])
