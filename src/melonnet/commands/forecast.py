"""The command `forecast`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import table_source
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_table
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.files import is_path
from melonnet.messages import mark, option, tr
from melonnet.options import REQUIRED, declare, group_of
from melonnet.pages.blocks import Block
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.studies.forecasting.run import Forecasts
    from melonnet.tables.read import Table

_MAX_HORIZON = 5000


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(Request):
    """Forecast a file, a frame or one series of values, with 90% intervals.

    The result has a row for each step: the time, any group, and `predicted_`, `lower_` and `upper_`
    before the target's name. Its `attrs` hold the back-tests' scores, the totals and the seasons. A
    forecast that can't beat the last value, the last season and the mean gives a `DataWarning`.
    """

    command = "forecast"
    help = mark(
        "Forecast a series, with 90% intervals, and test that on its own past.\n\n"
        "Last rows whose target is blank give the other columns' future values."
    )
    compiles = False

    data: Any = shared.table()
    target: str | None = declare(
        mark("What to forecast: a name, or a position from 1."), mark("Column to predict"), "COL"
    )
    horizon: int = declare(mark("How many steps ahead."), mark("Steps ahead"), default=REQUIRED)
    time: str | None = shared.columns(
        mark("The column of times, if it isn't found."), mark("Time"), default=None
    )
    group: tuple[str, ...] = shared.columns(
        mark("A column that tells series apart. There may be several."),
        mark("A series for each"),
        control="series",
        section="everyday",
    )
    absent: Literal["zero", "gap"] | None = declare(
        mark(
            "What a step with no row means: zero or gap. By default it is judged from the values."
        ),
        mark("A step with no row"),
        "zero|gap",
        section="columns",
        choices={"zero": mark("is zero"), "gap": mark("is unknown")},
    )
    combine: Literal["sum", "mean"] | None = declare(
        mark("Add up or average a series' rows at one time, such as a day's orders."),
        mark("Rows at one time"),
        "sum|mean",
        section="columns",
        choices={"sum": mark("are added up"), "mean": mark("are averaged")},
    )
    drop: tuple[str, ...] = shared.drop()
    categorical: tuple[str, ...] = shared.categorical()
    out: Path | None = shared.output(
        mark("A .csv, .xlsx or .parquet; - prints CSV."), file="forecast.csv"
    )
    report: Path | None = shared.report()
    json: bool = shared.json()
    force: bool = shared.force()
    reading: ReadOptions = group_of(ReadOptions)

    @classmethod
    def from_python(cls, *arguments: Any, **keywords: Any) -> Self:
        first = [keywords.pop("table")] if "table" in keywords else []
        return super().from_python(*first, *arguments, **keywords)

    def run(self, monitor: Monitor) -> "ForecastResult":
        from melonnet.studies.forecasting.reading.history import read_history
        from melonnet.studies.forecasting.run import forecast_history
        from melonnet.studies.frames import table_of
        from melonnet.tables.read import open_table

        if not 1 <= self.horizon <= _MAX_HORIZON:
            refusal = mark("{name} must be a whole number of steps, from 1 to {most:,}.")
            raise MelonError(tr(refusal, name=option("horizon"), most=_MAX_HORIZON))
        text = [*self.categorical, *self.group, *self.drop]
        if is_path(self.data) or self.reading.transpose:
            table = open_table(table_source(self.data), self.reading, text=text)
        else:
            table = table_of(self.data, text, self.reading)
        history = read_history(
            table, self.target, self.horizon, time=self.time, groups=self.group, drop=self.drop,
            absent=self.absent, combine=self.combine, has_codes=self.reading.missing != (),
        )  # fmt: skip
        if self.out_file is not None:
            check_table(self.out_file, self.inputs, self.force, f"upper_{history.target}")
        monitor.note(*history.notes, *table.notes)
        found = forecast_history(history, monitor.report_progress)
        monitor.note(*found.notes)
        if monitor.returns_values and (found.scores.losers or not found.beats_baselines):
            monitor.note(found.verdict)
        self.write_rows(found.table(), monitor, mark("Wrote the forecast to {file}."))
        return ForecastResult(found, table, shows_rows=self.out is None)


class ForecastResult(Result):
    def __init__(self, found: "Forecasts", table: "Table", shows_rows: bool) -> None:
        self._found = replace(found, notes=[*found.notes, *table.notes])
        self._name, self._shows_rows = table.name, shows_rows
        self.columns = list(table.frame)

    def blocks(self) -> Iterator[Block]:
        from melonnet.report.studies.forecast_tables import summary_blocks

        return summary_blocks(self._found, self._shows_rows)

    def as_json(self) -> dict[str, Any]:
        from melonnet.studies.forecasting.run import as_records

        return {"forecast": as_records(self._found.table()), **self._found.as_json()}

    def page(self) -> str:
        from melonnet.report.studies.forecast import render_forecast

        return render_forecast(self._found, self._name)

    def for_python(self) -> "pd.DataFrame":
        rows = self._found.table()
        rows.attrs = self._found.as_json()
        return rows
