"""The command `optimize`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.goals import GoalRequest
from melonnet.commands.base.inputs import Pairs, format_range, open_model
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_table
from melonnet.commands.base.result import Result
from melonnet.messages import mark
from melonnet.options import declare
from melonnet.pages.blocks import Block

if TYPE_CHECKING:
    from melonnet.studies.optimizing.optimum import Optimum


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimize(GoalRequest):
    """Find the inputs that best meet one goal, or the trade-offs between several.

    `model` is a fitted estimator, or the path of a saved one. `hit`, `fix` and `range` are dicts;
    None leaves an end of a range as it was in training. The result is the dict that `--json`
    prints, with `inputs`, `predicted`, `interval` and `notes`, and with several goals a `front`.
    """

    command = "optimize"
    help = mark(
        "Find the inputs that maximise, minimise or hit a target, or the best trade-offs.\n\n"
        "The search keeps to inputs like those in training, and to the ties between them. Goals "
        "and limits may be repeated."
    )

    model: Any = shared.model()
    range: Pairs = declare(
        mark("Keep an input within these."),
        mark("Range"),
        "COL=A..B",
        default=(),
        format=format_range,
    )
    extrapolate: bool = declare(
        mark("Seek the bare prediction, even far from the training rows."),
        mark("Extrapolate"),
        default=False,
    )
    out: Path | None = shared.output(
        mark("Write the result, or every trade-off, to a .csv or .xlsx; - prints CSV."),
        file="best.csv",
    )
    report: Path | None = shared.report()
    json: bool = shared.json()
    force: bool = shared.force()

    def run(self, monitor: Monitor) -> "OptimizeResult":
        from melonnet.studies.optimizing.optimum import as_rows
        from melonnet.studies.optimizing.run import find_optimum

        model = open_model(self.model)
        criteria, limits = self.read_goals(model.encoder.names, self.range)
        optimum = find_optimum(model, criteria, limits, self.extrapolate, monitor.report_progress)
        rows = as_rows(optimum)
        if self.out_file is not None:
            check_table(self.out_file, self.inputs, self.force, rows.columns[-1])
        self.write_rows(rows, monitor, mark("Wrote the result to {file}."))
        return OptimizeResult(optimum)


class OptimizeResult(Result):
    def __init__(self, optimum: "Optimum") -> None:
        self._optimum, self.remarks = optimum, optimum["notes"]

    def blocks(self) -> Iterator[Block]:
        from melonnet.pages.optimum import optimum_blocks

        return optimum_blocks(self._optimum)

    def page(self) -> str:
        from melonnet.report.studies.optimum import render_optimum

        return render_optimum(self._optimum)

    def as_json(self) -> dict[str, Any]:
        return dict(self._optimum)

    for_python = for_app = as_json
