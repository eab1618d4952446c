"""A forecast's sentences and tables, which the terminal and the page share."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.messages import mark, ntr, tr
from melonnet.pages.blocks import Block, Finding, Grid, Lines
from melonnet.pages.wording import named, number, series
from melonnet.studies.forecasting.run import Forecasts
from melonnet.studies.forecasting.scores import BY_SQUARES
from melonnet.text import prose

CONTENDERS = {
    "forecast": mark("forecast"),
    "last_value": mark("last value"),
    "last_season": mark("last season"),
    "mean": mark("mean"),
}
_OUTCOMES = {
    "better": mark("better"),
    "level": mark("no clear gain"),
    "worse": mark("worse"),
    "untested": mark("not tested"),
}
_OPEN_ROWS, _MAX_ROWS = 12, 2000


def summary_blocks(result: Forecasts, shows_rows: bool) -> Iterator[Block]:
    """Yield what the terminal shows."""
    yield Lines([" · ".join(extent(result)), *findings(result)])
    if result.scores.tests.any():
        yield error_grid(result)
    yield verdict(result)
    if result.has_groups:
        yield group_grid(result, _OPEN_ROWS)
    if shows_rows:
        yield forecast_grid(result)
    yield from total_sentence(result)


def extent(result: Forecasts) -> list[str]:
    panel, step = result.history.panel, result.history.timeline.describe_step()
    facts = [
        tr("{count:,} values, {step} apart", count=int(np.isfinite(panel.values).sum()), step=step),
        ntr("{count:,} step ahead", "{count:,} steps ahead", panel.horizon),
    ]
    several = ntr("{count:,} series", "{count:,} series", len(panel.values))
    return [several, *facts] if result.has_groups else facts


def verdict(result: Forecasts) -> Finding:
    return Finding(result.verdict, is_warning=result.is_doubtful)


def findings(result: Forecasts) -> Iterator[str]:
    if periods := [f"{period:,g}" for period in result.tests.periods]:
        yield tr("The series repeats every {periods} steps.", periods=series(periods))
    else:
        yield tr("No season was found.")
    if result.tests.has_holidays.any():
        yield tr("Days that were unusual in earlier years are expected to be so again.")
    if result.tests.is_count.any():
        yield tr("Small counts are forecast by their means, so that they add up.")
    ahead, used = result.known_ahead, result.used_columns
    if known := [named(name) for name in used if ahead[name]]:
        yield tr("The last rows give the future of {names}.", names=series(known, 6))
    if past := [named(name) for name in used if not ahead[name]]:
        yield tr("Only the past of {names} is used.", names=series(past, 6))
    if unused := [named(name) for name in ahead if name not in used]:
        yield tr("Not used, as the back-tests show no gain: {names}.", names=series(unused, 6))


def error_grid(result: Forecasts) -> Grid:
    """Return the errors at some of the steps, and at all of them together."""
    tested, mae = [step for step in result.scores.by_step() if step["tests"]], result.scores.mae
    shown = np.unique(np.linspace(0, len(tested), 9).clip(1).round().astype(int)) - 1
    rows = [[f"{tested[at]['step']:,}", *(number(tested[at][who]) for who in mae)] for at in shown]
    head = [tr("steps ahead"), *(tr(CONTENDERS[who]) for who in mae)]
    rows.append([tr("all"), *map(number, mae.values())])
    return Grid(
        head, rows, marked=[len(rows) - 1], footnote=tr("Mean absolute error in back-tests.")
    )


def group_grid(result: Forecasts, most: int = _MAX_ROWS) -> Grid:
    """Return each series' scores and total, the worst first."""
    scores, rows = result.scores.by_series, []
    for row in scores[:most]:
        ratio = "–" if row["ratio"] is None else f"{row['ratio']:.2f}"
        errors = [number(row["mae"]["forecast"]), number(row["bias"]), ratio]
        (total,) = _with_bounds(result.totals.by_series[:, [row["series"]]])
        rows.append([result.names[row["series"]], *errors, tr(_OUTCOMES[row["outcome"]]), *total])
    head = [" / ".join(result.history.labels), tr("error"), tr("bias"), tr("÷ baseline")]
    head += [tr("result"), tr("total"), tr("90% from"), tr("to")]
    footnote = tr(
        "{shown:,} of {count:,} series, the worst first. The error is divided by the best "
        "baseline's, and a positive bias means forecasts that were too high.",
        shown=len(rows),
        count=len(scores),
    )
    if result.tests.is_count.any():
        footnote = prose([footnote, tr(BY_SQUARES)])
    return Grid(head, rows, [0, 4], open_rows=_OPEN_ROWS, footnote=footnote)


def forecast_grid(result: Forecasts) -> Grid:
    horizon = result.history.panel.horizon
    shown = result.predicted.swapaxes(0, 1)[: max(_MAX_ROWS // horizon, 1)]
    rows = [row for each in shown for row in _with_bounds(each)]
    grid = _timed_grid(result.table().iloc[: len(rows), :-3], rows)
    if len(shown) == len(result.names):
        return grid
    return grid._replace(footnote=tr("Only the first {count} series are listed.", count=len(shown)))


def step_total_grid(result: Forecasts) -> Grid:
    grid = _timed_grid(result.future_times, _with_bounds(result.totals.by_step))
    return grid._replace(footnote=tr("All the series together, at each step."))


def total_sentence(result: Forecasts) -> Iterator[str]:
    if result.predicted[0].size > 1 and not result.history.is_percentage:
        ((total, lower, upper),) = _with_bounds(result.totals.overall[:, None])
        yield tr(
            "The forecasts add up to {total}, with a 90% interval from {lower} to {upper}.",
            total=total, lower=lower, upper=upper,
        )  # fmt: skip


def _timed_grid(keys: pd.DataFrame, rows: Sequence[Sequence[str]]) -> Grid:
    spelt = zip(*(_spelt(cells) for _, cells in keys.items()), strict=True)
    head = [*keys.columns, tr("forecast"), tr("90% from"), tr("to")]
    cells = [[*key, *row] for key, row in zip(spelt, rows, strict=True)]
    return Grid(head, cells, range(keys.shape[1]), open_rows=_OPEN_ROWS)


def _with_bounds(values: Array) -> list[list[str]]:
    """Format (3, rows), with enough places to show a fiftieth of the narrowest interval."""
    widths, largest = values[2] - values[1], np.abs(values).max()
    widest = widths.max() or largest / 10 or 50
    width = max(widths[widths > 0].min(initial=widest), widest / 20, 1e-5 * largest)
    places = max(0, -int(np.floor(np.log10(width / 50))))
    return [[f"{value:z,.{places}f}".replace("-", "−") for value in row] for row in values.T]


def _spelt(cells: pd.Series) -> list[str]:
    """Write times all alike, and without seconds that are all zero."""
    if cells.dtype.kind != "M":
        return [as_text(cell) for cell in cells]
    spelt = cells.astype(str)
    return list(
        spelt if cells.dt.second.any() else spelt.str.replace(r"( \d\d:\d\d):00", r"\1", regex=True)
    )
