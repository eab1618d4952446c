"""The command `forecast`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from melonnet.commands.base import shared
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import PRINTED, check_table
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.files import is_path
from melonnet.messages import mark, option, tr
from melonnet.options import REQUIRED, declare, group_of
from melonnet.pages.blocks import Block, Lines
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.studies.forecasting import run
    from melonnet.tables.read import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(Request):
    """Forecast a file, a frame or one series of values, with 90% intervals.

    The result has a row for each step: the time, any group, and `predicted_`, `lower_` and `upper_`
    before the target's name. Its `attrs` hold the back-tests' scores and the seasons. A forecast
    that can't beat repeating the last value or season gives a `DataWarning`.
    """

    command = "forecast"
    help = mark(
        "Forecast a series, with 90% intervals, and test that on its own past.\n\n"
        "Last rows whose target is blank give the other columns' future values."
    )

    data: Any = shared.table()
    target: str | None = declare(
        mark("What to forecast: a name, or a position from 1."), mark("Column to predict"), "COL"
    )
    horizon: int = declare(mark("How many steps ahead."), mark("Steps ahead"), default=REQUIRED)
    time: str | None = shared.columns(
        mark("The column of times, if it isn't found."), mark("Time"), default=None
    )
    group: str | None = shared.columns(
        mark("A column that tells several series apart."), mark("Group"), default=None
    )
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
        from melonnet.cells.names import find_column
        from melonnet.studies.forecasting.run import forecast_table
        from melonnet.studies.frames import table_of
        from melonnet.tables.read import open_table
        from melonnet.tables.write import write_blocks

        out = None if self.out == PRINTED else self.out
        if is_path(self.data):
            text = [*self.categorical, *filter(None, [self.group])]
            table = open_table(self.data, self.reading, text=text)
        else:
            table = table_of(self.data)
        target = find_column(list(table.frame), self.target or self._only_numbers(table))
        if out is not None:
            check_table(out, self.inputs, self.force, f"upper_{target}")
        monitor.note(*table.notes)
        found = forecast_table(
            table, target, self.horizon, time=self.time, group=self.group,
            missing=self.reading.missing, progress=monitor.report_progress,
        )  # fmt: skip
        monitor.note(*found.notes)
        if monitor.returns_values and not found.beats_rivals:
            monitor.note(found.verdict)
        if self.out is not None:
            write_blocks([found.table], out)
        if out is not None:
            monitor.wrote(tr("Wrote the forecast to {file}.", file=out))
        return ForecastResult(found, table, shows_rows=self.out is None)

    def _only_numbers(self, table: "Table") -> str:
        numbers = [name for name, reading in table.readings.items() if reading.kind == "number"]
        numbers = [name for name in numbers if name not in (self.time, self.group)]
        if len(numbers) != 1:
            refusal = mark("Name the column to forecast with {target}.")
            raise MelonError(tr(refusal, target=option("target")))
        return numbers[0]


class ForecastResult(Result):
    def __init__(self, forecast: "run.Forecast", table: "Table", shows_rows: bool) -> None:
        self._forecast, self._name, self._shows_rows = forecast, table.name, shows_rows
        self.columns = list(table.frame)

    def blocks(self) -> Iterator[Block]:
        from melonnet.report.studies import forecast as parts

        found = self._forecast
        yield Lines([" · ".join(parts.extent(found)), *parts.findings(found)])
        yield from (parts.error_grid(found), parts.verdict(found))
        if self._shows_rows:
            yield parts.forecast_grid(found)

    def as_json(self) -> dict[str, Any]:
        return {"forecast": self._forecast.rows_as_json(), **self._forecast.as_json()}

    def page(self) -> str:
        from melonnet.report.studies.forecast import render_forecast

        return render_forecast(self._forecast, self._name)

    def for_python(self) -> "pd.DataFrame":
        rows = self._forecast.table
        rows.attrs = self._forecast.as_json()
        return rows
