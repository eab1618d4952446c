"""The command `explain`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import open_model, table_source, with_index_of
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_table
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.messages import mark, tr
from melonnet.options import NOT_IN_APP, declare, group_of
from melonnet.pages.blocks import Block
from melonnet.planning.rules import JOBS
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.studies.explaining.run import ExplanationRun


@dataclass(frozen=True, kw_only=True, eq=False)
class Explain(Request):
    """Return each column's effect on each row's prediction, as Shapley values in a DataFrame.

    Its columns are `baseline_<target>`, `effect_<column>` for each input, and their sum,
    `predicted_<target>`. Several targets or classes each get such a set, with effects named
    `effect_<column>_on_<name>`. Of two classes, only one does: a rare or costly one, or
    else the second.
    With `out`, the rows are written to that file a block at a time, and nothing is returned.
    """

    command = "explain"
    help = mark(
        "Show how much each column moved each of DATA's predictions.\n\n"
        "The effects are Shapley values. With the baseline, which is the mean prediction for some "
        "reference rows, they add up to the row's prediction."
    )

    model: Any = shared.model()
    data: Any = shared.tables()
    background: Any = declare(
        mark("The reference rows. By default they are invented to be like the training rows."),
        metavar="FILE",
        front_ends=NOT_IN_APP,
        is_input=True,
    )
    out: Path | None = shared.output(
        mark("A .csv, .xlsx or .parquet; else CSV is printed."), file="effects.csv"
    )
    report: Path | None = shared.report()
    force: bool = shared.force()
    n_jobs: int | None = declare(
        mark("Threads; by default, one a core."),
        flag="--jobs",
        section="advanced",
        front_ends=NOT_IN_APP,
    )
    reading: ReadOptions = group_of(ReadOptions)

    def quicker(self) -> str:
        return tr("A few hundred of the rows would rank the columns about as well.")

    def run(self, monitor: Monitor) -> "ExplainResult":
        import pandas as pd

        from melonnet.studies.explaining.explanation import headings
        from melonnet.studies.explaining.files import explain_files, make_explainer
        from melonnet.studies.explaining.run import ExplanationRun
        from melonnet.tables.write import write_blocks
        from melonnet.workflow.sources import Files

        model, out = open_model(self.model), self.out_file
        n_jobs = JOBS.check("n_jobs", self.n_jobs)
        if out is not None:
            check_table(out, self.inputs, self.force, last_column=headings(model)[-1])
        has_background = self.background is not None
        background = Files.at(table_source(self.background)) if has_background else None
        run = ExplanationRun(make_explainer(model, background, self.reading, monitor.note), n_jobs)
        files = Files.at(table_source(self.data))
        blocks = explain_files(run, files, self.reading, monitor.report_progress, monitor.note)
        result = ExplainResult(run, has_background, monitor.notes, is_saved=out is not None)
        if self.out is None and monitor.returns_values:
            result.frame = with_index_of(self.data, pd.concat(blocks, ignore_index=True))
        else:
            write_blocks(blocks, out)
        if out is None:
            monitor.announce(result.describe_baseline())
        else:
            monitor.wrote(tr("Wrote {file}.", file=out))
        return result


class ExplainResult(Result):
    frame: "pd.DataFrame | None" = None  # every row, if none was written

    def __init__(
        self, run: "ExplanationRun", has_background: bool, notes: list[str], is_saved: bool
    ) -> None:
        self._run, self._has_background = run, has_background
        self._notes, self._is_saved = notes, is_saved

    def describe_baseline(self) -> str:
        from melonnet.studies.explaining.summary import describe_baseline

        return describe_baseline(self._run, self._has_background)

    def blocks(self) -> Iterator[Block]:
        from melonnet.studies.explaining.summary import effect_sizes

        if self._is_saved:  # otherwise the terminal is showing the table itself
            yield from (self.describe_baseline(), effect_sizes(self._run, most=10))

    def page(self) -> str:
        from melonnet.report.studies.explanation import render_explanation

        return render_explanation(self._run, self._has_background, self._notes)

    def for_python(self) -> "pd.DataFrame | None":
        return self.frame
