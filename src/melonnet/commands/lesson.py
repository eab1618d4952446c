"""The command `lesson`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from melonnet.commands.base import shared
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_page
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Printout, Result
from melonnet.lessons import TABLE_SETTINGS, catalogue, find_lesson, lesson_defaults, run_lesson
from melonnet.messages import mark, tr
from melonnet.options import NOT_IN_APP, declare, group_of, options_of
from melonnet.pages.blocks import Lines
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    from melonnet.lessons.weight_layout import WeightRow

_advanced = partial(declare, section="advanced")


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesson(Request):
    command = "lesson"
    help = mark(
        "Work through an idea of the chapter, step by step.\n\n"
        "Prints the arithmetic, and writes a page with a slider. Each lesson has its own defaults."
    )

    name: str | None = declare(
        mark("With none, list them."), metavar="[NAME]", is_argument=True, control="lesson"
    )
    data: Any = declare(
        mark("Learn from this table."), mark("Data"), "FILE", is_input=True, front_ends=NOT_IN_APP
    )
    eta: float | None = declare(mark("The learning rate."), mark("Learning rate"))
    hidden: int | None = declare(mark("Hidden units."), mark("Hidden units"))
    seed: int | None = declare(mark("Seeds everything random."), mark("Seed"))
    epochs: int | None = declare(mark("The most epochs."), mark("Epochs"))
    target: str | None = declare(mark("The column to predict."), mark("Column to predict"), "COL")
    positive: str | None = declare(
        mark("The class that is y = 1."), mark("Positive class"), "CLASS"
    )
    across: str | None = declare(
        mark("The input to draw across."), mark("Input drawn across"), "COL"
    )
    up: str | None = declare(mark("The input to draw upwards."), mark("Input drawn up"), "COL")
    plot: tuple[str, ...] = shared.columns(
        mark("Give it twice: across, then upwards."), front_ends=NOT_IN_APP
    )
    drop: tuple[str, ...] = shared.drop()
    keep: tuple[str, ...] = shared.keep()
    categorical: tuple[str, ...] = shared.categorical()
    out: Path | None = shared.output(
        mark("By default, NAME.html."), metavar="PAGE", file="report.html"
    )
    weights: str | None = _advanced(
        mark("neuron: w; perceptron: w, theta; others: v, gamma, w, theta."),
        mark("Starting weights"),
        "X,X,...",
    )
    at_zero: int | None = _advanced(
        mark("perceptron: its output at 0; the book's is 1."),
        mark("Output at 0"),
        "0|1",
        choices={"0": "0", "1": "1"},
    )
    row: int | None = _advanced(mark("backprop: the row to work out."), mark("Row"))
    patience: int | None = _advanced(mark("overfitting: epochs to wait."), mark("Patience"))
    l2: float | None = _advanced(mark("overfitting: L2's lambda."), mark("L2 penalty"))
    l1: float | None = _advanced(mark("overfitting: L1's lambda."), mark("L1 penalty"))
    seeds: int | None = _advanced(mark("local-minima: how many seeds."), mark("Seeds"))
    restarts: int | None = _advanced(mark("local-minima: starts a seed."), mark("Restarts"))
    temperature: float | None = _advanced(mark("local-minima: the first T."), mark("Temperature"))
    force: bool = shared.force()
    reading: ReadOptions = group_of(ReadOptions)

    def run(self, monitor: Monitor) -> Result:
        if self.name is None:
            return Printout(catalogue(), remarks=[tr("Run one with: melonnet lesson NAME")])
        out = self.out or Path(f"{find_lesson(self.name)}.html")
        check_page(out, self.inputs, self.force)

        from melonnet.lessons.page import as_html
        from melonnet.pages.page import write_page
        from melonnet.pages.terminal import page_as_text

        lesson = run_lesson(**self._settings())
        write_page(out, as_html(lesson))
        monitor.wrote(tr("Wrote {page}. Open it in a browser.", page=out))
        return Printout(Lines(page_as_text(lesson).split("\n")))

    def _settings(self) -> dict[str, Any]:
        others = {"out", "force", *options_of(ReadOptions)}
        given = {name: value for name, value in self.values().items() if name not in others}
        return given | {"options": self.reading}

    def weight_rows(self) -> "list[WeightRow]":
        """Return the starting weights that the lesson would take, without running it."""
        from melonnet.lessons.dataset import XOR
        from melonnet.lessons.settings import checked
        from melonnet.lessons.table import read_dataset
        from melonnet.lessons.topics.backprop import default_hidden
        from melonnet.lessons.weight_layout import weight_rows

        name, dataset = find_lesson(self.name or ""), XOR  # every example has XOR's shape
        if self.data:
            of_table = {k: v for k, v in self._settings().items() if k in TABLE_SETTINGS}
            dataset = read_dataset(self.data, self.target, **of_table)
        hidden = self.hidden or lesson_defaults(name).get("hidden") or default_hidden(dataset)
        return weight_rows(name, dataset, cast(int, checked("hidden", hidden)))
