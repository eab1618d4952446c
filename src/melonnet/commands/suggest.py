"""The command `suggest`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.goals import GoalRequest
from melonnet.commands.base.inputs import Pairs, format_range, split_pairs, table_source, wrong_form
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_output
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.options import REQUIRED, declare, group_of
from melonnet.pages.blocks import Block, Grid
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.studies.suggesting.run import Suggestion


def _format_levels(levels: Sequence[object]) -> str:
    return ",".join(map(str, levels))


@dataclass(frozen=True, kw_only=True, eq=False)
class Suggest(GoalRequest):
    """Choose the next experiments to run, or a first design if there is no table.

    `range`, `levels`, `fix` and `hit` are dicts. The result has a row for each run: the factors,
    blank results to fill in, and then `predicted_`, `lower_` and `upper_` for each result that
    there are runs to learn from. Its `attrs` hold the notes.
    """

    command = "suggest"
    compiles = False
    help = mark(
        "Choose the next experiments to run, as a sheet to fill in.\n\n"
        "With no table, it is a first design that fills the ranges. Rows whose results are blank "
        "are runs in progress."
    )

    data: Any = shared.argument(
        mark("The runs so far, if there are any."), "", "[DATA]", default=None
    )
    runs: int = declare(mark("How many runs to choose."), mark("Runs"), default=REQUIRED)
    range: Pairs = declare(
        mark("A factor's range, which may reach beyond the runs so far."),
        mark("Range"),
        "COL=A..B",
        default=(),
        format=format_range,
    )
    levels: Pairs = declare(
        mark("The only values that a factor can take."),
        mark("Levels"),
        "COL=a,b,c",
        default=(),
        format=_format_levels,
    )
    target: tuple[str, ...] = shared.columns(
        mark("A column that is measured, and not set."), mark("a result")
    )
    drop: tuple[str, ...] = shared.drop()
    out: Path | None = shared.output(
        mark("Write the sheet to a .csv or .xlsx; - prints CSV."), file="sheet.csv"
    )
    report: Path | None = shared.report()
    json: bool = shared.json()
    force: bool = shared.force()
    reading: ReadOptions = group_of(ReadOptions)

    def run(self, monitor: Monitor) -> "SuggestResult":
        from melonnet.studies.suggesting.run import suggest_runs
        from melonnet.tables.read import open_table
        from melonnet.tables.write import check_format

        if (out := self.out_file) is not None:
            check_format(out)
        table = None if self.data is None else open_table(table_source(self.data), self.reading)
        columns = [] if table is None else list(table.frame)
        monitor.note(*(table.notes if table else ()))
        criteria, limits = self.read_goals(columns, self.range)
        limits = replace(limits, levels=self._levels(columns))
        found = suggest_runs(
            table, self.runs, criteria, limits, self.target, self.drop, monitor.report_progress
        )
        if out is not None:
            check_output(out, self.inputs, self.force, lambda path: _is_unfilled(path, found))
        self.write_rows(found.sheet, monitor, mark("Wrote the sheet to {file}."))
        return SuggestResult(found, columns)

    def _levels(self, columns: list[str]) -> dict[str, list[object]]:
        levels = {}
        for name, given in split_pairs("levels", "COL=a,b,c", self.levels, columns).items():
            words = re.split("[,，、]", given) if isinstance(given, str) else given
            levels[name] = [word for word in words if str(word).strip()]
            if not levels[name]:
                raise wrong_form("levels", "COL=a,b,c", f"{name}=")
        return levels


def _is_unfilled(path: Path, found: "Suggestion") -> bool:
    """Tell whether a file is a sheet like this one, in which no result has been typed."""
    from melonnet.tables.read import open_table
    from melonnet.tables.write import own_columns

    if own_columns(path) != list(found.sheet):
        return False
    try:
        frame = open_table(path).frame
    except MelonError:
        return False
    return bool(frame.filter(items=list(found.results)).isna().all(axis=None))


class SuggestResult(Result):
    def __init__(self, suggestion: "Suggestion", columns: Sequence[str]) -> None:
        self._found, self.columns, self.remarks = suggestion, columns, suggestion.notes

    def blocks(self) -> Iterator[Block]:
        from melonnet.pages.tables import spell_rows

        found = self._found
        rows = found.sheet.drop(columns=list(found.results))
        texts = [at for at, cell in enumerate(rows.iloc[0]) if isinstance(cell, str)]
        yield tr("{words}:", words=found.title)
        yield Grid(list(rows), spell_rows(rows), texts)

    def page(self) -> str:
        from melonnet.report.studies.suggestion import render_suggestion

        return render_suggestion(self._found)

    def as_json(self) -> dict[str, Any]:
        found = self._found
        cells = found.sheet.astype(object).where(found.sheet.notna(), None)
        return {
            "runs": cells.to_dict("records"),
            "factors": found.space.names,
            "targets": list(found.results),
            "finished": len(found.earlier),
            "notes": found.notes,
        }

    def for_app(self) -> dict[str, Any]:
        return {key: value for key, value in self.as_json().items() if key != "notes"}

    def for_python(self) -> "pd.DataFrame":
        sheet = self._found.sheet
        sheet.attrs = {"notes": self._found.notes}
        return sheet
