"""A forecast as a page: the fan, the back-tests, and the method."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from melonnet.arrays import Array
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Block, Finding, Gallery, Grid, Plot, Section
from melonnet.pages.svg import AMBER, GREEN, INK, MUTED, RED, captioned, new_axes, styled
from melonnet.pages.wording import named, percent, short
from melonnet.report.charts.axes import USUAL, WIDE, add_legend, date_ticks, name_axes, number_ticks
from melonnet.report.sections.summary import file_name
from melonnet.report.studies import forecast_tables as tables
from melonnet.report.studies.page import render_study
from melonnet.studies.forecasting.models.windows import forward_filled
from melonnet.studies.forecasting.reading.history import ROWS_AS_TIME
from melonnet.studies.forecasting.reading.timeline import spell_time
from melonnet.studies.forecasting.run import Forecasts
from melonnet.text import label, prose

_MOST_DRAWN, _MOST_POINTS, _PATHS = 12, 1500, 5
_COLOURS = {"forecast": GREEN, "last_value": MUTED, "last_season": AMBER, "mean": RED}
_MEMBERS = {
    "values": mark("The pretrained network, on the values"),
    "logarithms": mark("The pretrained network, on their logarithms"),
    "long_season": mark("The pretrained network, with the longer season taken out"),
    "phases": mark("The pretrained network, on each point of the season as a series"),
    "smoothing": mark("Exponential smoothing of rare counts"),
    "own_series": mark("A small network fitted to this table, and shared by its series"),
}


def render_forecast(result: Forecasts, file: str) -> str:
    history, totals = result.history, [*tables.total_sentence(result)]
    cautions = [Finding(tr(ROWS_AS_TIME), is_warning=True)] if history.is_in_row_order else []
    times = history.times(-history.panel.steps, history.panel.horizon)
    blocks: list[Block]
    with styled():
        sections = [Section("", [*cautions, tables.verdict(result), *_fans(result, times)])]
        if result.has_groups:
            blocks = [*totals, tables.group_grid(result), tables.step_total_grid(result)]
            sections.append(Section(tr("Groups and totals"), blocks))
        if result.scores.tests.any():
            sections.append(Section(tr("Back-tests"), list(_back_tests(result, times))))
    blocks = [tables.forecast_grid(result), *([] if result.has_groups else totals)]
    sections += [Section(tr("The forecast"), blocks), Section(tr("Method"), list(_method(result)))]
    title = tr("Forecasting {name}", name=label(history.target, 40))
    lead = " · ".join([file_name(file), *tables.extent(result)])
    notes = result.notes[len(cautions) :]
    return render_study(tr("MelonNet forecast"), title, lead, sections, notes)


def _fans(result: Forecasts, times: pd.DataFrame) -> Iterator[Block]:
    values = result.history.panel.values
    if not result.has_groups:
        caption = tr("The latest values, and the forecast")
        fan = _fan(result, times, values[0], result.predicted[:, 0], caption)
        yield Gallery([fan, _history(result, times)])
        return
    total = np.nansum(forward_filled(values), axis=0)
    plots = [_fan(result, times, total, result.totals.by_step, tr("All the series together"))]
    largest = np.argsort(-np.abs(result.totals.by_series[0]), kind="stable")[: _MOST_DRAWN - 1]
    for at in np.sort(largest):
        caption = tr("The forecast for {name}", name=named(result.names[at]))
        plots.append(_fan(result, times, values[at], result.predicted[:, at], caption))
    yield Gallery(plots)
    if len(largest) < len(values):
        yield tr("Only the {count} largest series are drawn.", count=len(largest))


def _fan(
    result: Forecasts, times: pd.DataFrame, values: Array, predicted: Array, caption: str
) -> Plot:
    ax, x = _time_axes(result, times)
    count, horizon = len(values), predicted.shape[1]
    recent = slice(max(count - max(4 * horizon, 36), 0), count)
    (actual,) = ax.plot(x[recent], values[recent], color=INK, linewidth=1.1)
    ahead, lower, upper = (np.append(values[-1], each) for each in predicted)
    band = ax.fill_between(x[count - 1 :], lower, upper, color=GREEN, alpha=0.18, linewidth=0)
    (line,) = ax.plot(x[count - 1 :], ahead, color=GREEN)
    _finish(ax, [(actual, tr("actual")), (line, tr("forecast")), (band, tr("90% interval"))])
    return captioned(ax, caption)


def _history(result: Forecasts, times: pd.DataFrame) -> Plot:
    (ax, x), values = _time_axes(result, times), result.history.panel.values[0]
    at = _extremes(values)
    entries = [(ax.plot(x[at], values[at], color=INK, linewidth=0.7)[0], tr("actual"))]
    if result.scores.tests.any():
        first = x[result.tests.origins[0] - 1]
        tested = ax.axvspan(first, x[at[-1]], color=MUTED, alpha=0.12, linewidth=0)
        _finish(ax, [*entries, (tested, tr("back-tested"))])
    else:
        _finish(ax, entries)
    return captioned(ax, tr("The whole history"))


def _extremes(values: Array) -> Array:
    """Return the positions of each stretch's least and greatest values, to draw."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    known = pd.Series(values).dropna()
    stretches = known.groupby(known.index * _MOST_POINTS // (2 * len(values)))
    return np.unique([*stretches.idxmin(), *stretches.idxmax()])


def _back_tests(result: Forecasts, times: pd.DataFrame) -> Iterator[Block]:
    yield tr(
        "Forecasts were made from {count:,} earlier times, each from only what was known by then. "
        "Their errors are the scores here, and adjust the width of the intervals.",
        count=len(result.tests.origins) - 1,
    )
    yield Gallery([_errors(result)], "wide")
    yield tables.error_grid(result)
    worst = [row["series"] for row in result.scores.by_series if row["tests"]][: _MOST_DRAWN // 2]
    plots = [_paths(result, times, at) for at in worst]
    yield Gallery(plots, "usual" if result.has_groups else "wide")


def _errors(result: Forecasts) -> Plot:
    ax, entries = new_axes(*WIDE), []
    errors = pd.DataFrame(result.scores.by_step(), dtype=float).set_index("step")
    for who in result.scores.mae:
        (line,) = ax.plot(errors[who], color=_COLOURS[who], marker="." * (len(errors) < 16))
        entries.append((line, tr(tables.CONTENDERS[who])))
    # A baseline that is far off would flatten the lines that matter.
    top = min(errors.iloc[:, 1:].max(axis=None), 3 * np.sort(errors.iloc[:, 1:].max())[1])
    ax.set_ylim(0, 1.05 * top or 1)
    name_axes(ax, tr("steps ahead"), tr("mean absolute error"))
    number_ticks(ax.xaxis, whole=True)
    _finish(ax, entries)
    return captioned(ax, tr("The error at each step, beside the baselines"))


def _paths(result: Forecasts, times: pd.DataFrame, series: int) -> Plot:
    """Draw the latest back-tests that don't overlap."""
    ax, x = _time_axes(result, times, USUAL if result.has_groups else WIDE)
    panel, origins = result.history.panel, result.tests.origins
    values, horizon = panel.values[series], panel.horizon
    tested = np.flatnonzero(~np.isnan(result.tests.y_true[series]).all(axis=1))
    chosen, end = list[int](), panel.steps
    for at in tested[::-1]:
        is_wanted = len(chosen) < max(_PATHS, 30 // horizon)
        if is_wanted and (origins[at] + horizon <= end or (at == tested[0] and not chosen)):
            chosen.append(at)
            end = origins[at]
    shown = slice(max(end - horizon - 1, 0), panel.steps)
    (actual,) = ax.plot(x[shown], values[shown], color=INK, linewidth=1.1)
    for at in chosen:
        last = origins[at] - 1
        path = np.append(values[last], result.tests.forecasts[0, series, at])
        (line,) = ax.plot(x[last : last + horizon + 1], path, color=GREEN, linewidth=1.4)
        (dot,) = ax.plot(x[last], path[0], "o", color=RED, markersize=3.5)
    _finish(ax, [(actual, tr("actual")), (line, tr("back-test")), (dot, tr("made here"))])
    if result.has_groups:
        return captioned(ax, tr("Back-tests for {name}", name=named(result.names[series])))
    return captioned(ax, tr("The latest back-tests, beside what happened"))


def _time_axes(
    result: Forecasts, times: pd.DataFrame, size: tuple[float, float] = USUAL
) -> tuple[Axes, Array]:
    """Return axes for a series, and the place on them of each step."""
    ax = new_axes(*size)
    name_axes(ax, short(times.columns[0], 40), short(result.history.target, 32))
    if (first := times.iloc[:, 0]).dtype.kind == "M":
        date_ticks(ax.xaxis, 6)
        return ax, first.dt.tz_localize(None).to_numpy()
    if times.shape[1] == 1 and first.dtype.kind in "if" and np.ptp(np.diff(first)) <= 1:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=first.dtype.kind == "i"))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.10g}"))
        return ax, first.to_numpy()
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: spell_time(times, int(x)) if 0 <= x < len(times) else "")
    )
    return ax, np.arange(len(times))


def _finish(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    ax.grid(axis="y")
    number_ticks(ax.yaxis)
    add_legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)


def _method(result: Forecasts) -> Iterator[Block]:
    yield prose(tables.findings(result))
    yield tr(
        "The forecast comes from a BP network that was trained beforehand on generated series. It "
        "is given the series in several forms, and each one's share follows its back-tests."
    )
    rows = [[tr(_MEMBERS[name]), percent(share)] for name, share in result.shares.items() if share]
    yield Grid([tr("model"), tr("share")], rows, text_columns=[0])
