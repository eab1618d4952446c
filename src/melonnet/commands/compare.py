"""The command `compare`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import table_source
from melonnet.commands.base.learning import LearningRequest
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.result import Result
from melonnet.commands.fit import Fit
from melonnet.files import is_path, name_of
from melonnet.messages import mark, option, tr
from melonnet.options import declare, group_of
from melonnet.pages.blocks import Block, Lines
from melonnet.planning.settings import SETTINGS, Settings
from melonnet.planning.sizes import format_layers
from melonnet.studies.comparing.sizes import parse_sizes

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.studies.comparing.run import Comparison
    from melonnet.tables.read import Table

_COMPARED = ("hidden_layer_sizes", "solver", "start")


def _several(setting: str) -> Any:
    """Declare an option that takes several values of one of the network's settings."""
    one = SETTINGS[setting].option
    choices = {value: words for value, words in one.choices.items() if value != "perceptron"}
    return declare(
        one.help, one.label, default=(), parse=str.lower, choices=choices, control=f"{setting}s"
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Compare(LearningRequest):
    """Train every combination of `hidden`, `solver` and `start` on the same folds.

    Give a frame or a file and its `target`, or else `compare(X, y)`, with any `groups` as a label
    for each row. `hidden` may be `range(4, 13)`, or `[8, (16, 8)]` for one layer and two.

    The result has a row for each choice: its scores held out and in training, their spread among
    the folds, and whether it is the `best`, the simplest that is as good as any. Its `attrs` hold
    the `baselines`, and the best one's `test` on rows that had no part in choosing it.
    """

    command = "compare"
    help = mark(
        "Try hidden sizes, solvers and starts on the same folds, and name the simplest that is as "
        "good as any.\n\n"
        "--hidden, --solver and --start may be repeated, and every combination is tried. The other "
        "options are as in fit, and hold for all."
    )

    hidden: tuple[Any, ...] = declare(
        mark("Such as 4..12; 8; or 16,8 for two layers."),
        mark("Hidden units"),
        "SIZES",
        default=(),
        format=format_layers,
        control="sizes",
    )
    solver: tuple[str, ...] = _several("solver")
    start: tuple[str, ...] = _several("start")
    peers: bool = declare(
        mark("Also try a random forest, boosted trees, an SVM and a Gaussian process."),
        mark("Other methods too"),
        default=False,
    )
    report: Path | None = shared.report()
    json: bool = shared.json()
    force: bool = shared.force()
    network: Settings = group_of(Settings, without=["missing", *_COMPARED])

    def run(self, monitor: Monitor) -> "CompareResult":
        from melonnet.studies.comparing.run import compare_choices
        from melonnet.workflow.fitting.study import read_problem

        sizes = [
            layers
            for each in self.hidden
            for layers in (parse_sizes(each) if isinstance(each, str) else [each])
        ]
        if len(sizes) == 1 and isinstance(self.hidden[0], str) and len(sizes[0]) > 1:
            advice = mark("That is one network of several layers. To compare sizes, give {sizes}.")
            monitor.note(tr(advice, sizes=option("hidden", sizes[0])))
        problem = read_problem(table_source(self.data), self.roles, self.settings, self.reading)
        monitor.note(*problem.notes)
        comparison = compare_choices(
            problem, self.settings, hidden=sizes, solver=self.solver, start=self.start,
            with_peers=self.peers, progress=monitor.report_progress,
        )  # fmt: skip
        monitor.note(*comparison.notes)

        own = {"hidden", "solver", "start", "report", "json", "force"}
        kept = {k: v for k, v in self.values().items() if k in Fit.options().keys() - own}
        best = Fit.of(kept | dict(zip(_COMPARED, comparison.best, strict=True)))
        return CompareResult(comparison, best, problem.table, monitor.notes)


class CompareResult(Result):
    """A comparison, and the request that trains its winner."""

    def __init__(self, comparison: "Comparison", best: Fit, table: "Table", notes: list[str]):
        self._comparison, self._name, self._notes = comparison, table.name, notes
        self._best = best if is_path(best.data) else replace(best, data="DATA")
        self.columns = list(table.frame)

    def blocks(self) -> Iterator[Block]:
        from melonnet.report.studies import comparison as parts

        found = self._comparison
        yield parts.compared_on(found)
        yield parts.choice_grid(found)
        yield from parts.verdicts(found)
        yield parts.tested_on(found)
        yield parts.final_grid(found)
        command = self._best.command_line(self.columns)
        yield Lines([tr("To train the choice on all the rows:"), f"  {command}"])

    def as_json(self) -> dict[str, Any]:
        return self._comparison.as_json() | {"command": self._best.command_line(self.columns)}

    def page(self) -> str:
        from melonnet.report.studies.comparison import render_comparison

        best = replace(self._best, data=Path(name_of(self._best.data)).name)  # a path is private
        command = best.command_line(self.columns)
        return render_comparison(self._comparison, self._name, command, self._notes)

    def for_app(self) -> dict[str, Any]:
        options, chosen = Fit.options(), zip(_COMPARED, self._comparison.best, strict=True)
        return {"best": {name: options[name].texts(value) for name, value in chosen}}

    def for_python(self) -> "pd.DataFrame":
        import pandas as pd

        facts = self._comparison.as_json()
        frame = pd.DataFrame(facts.pop("rows"))
        frame.attrs = facts
        return frame
