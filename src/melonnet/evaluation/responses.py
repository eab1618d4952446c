"""Partial dependence: the mean prediction when every row is given the same value in a column."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.columns import CYCLE_DAYS, NumberColumn, TextColumn
from melonnet.encoding.frames import Tabular
from melonnet.evaluation.probing import affordable_rows, channels_of, predict_each, some_of
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model

_STEPS, _MOST_LEVELS, _MOST_ROWS, _ROWS_FOR_RANGE = 40, 8, 300, 5_000
_SURFACE_STEPS = 20
_TAIL = 0.02  # of the values at each end, where a curve would rest on next to nothing
_PARTS = {
    "day": mark("hour of {name}"),
    "week": mark("weekday of {name}"),
    "year": mark("month of {name}"),
}
_FIRST_MONDAY = 4  # in days since 1970


class Sweep(NamedTuple):
    """Values to try in a column, as a reader knows them, and the channels that each sets."""

    title: str
    values: Array  # numbers, dates or text
    channels: dict[int, Array]  # counted from the column's first


class Response(NamedTuple):
    column: int
    sweep: Sweep
    predictions: Array  # (values, outputs), with an output for each target or class


class Surface(NamedTuple):
    across: Sweep
    up: Sweep
    predictions: Array  # (values up, values across, outputs)


def responses(model: Model, table: Tabular, columns: Sequence[int]) -> list[Response]:
    """Return the partial dependence on each of `columns` that has values to try."""
    sample = some_of(table, _ROWS_FOR_RANGE)
    cells = {at: its for at, (_, its) in enumerate(model.encoder.cells(sample)) if at in columns}
    rows, found = _some_rows(model, sample, len(columns) * _STEPS), []
    for at in columns:
        column = model.encoder.columns[at]
        sweeps = _levels(column) if isinstance(column, TextColumn) else _ranges(column, cells[at])
        # A date can be swept in several ways; show the one that moves the predictions most.
        views = [Response(at, s, _means(model, _set(model, rows, at, s))) for s in sweeps]
        if views:
            found.append(max(views, key=lambda view: np.ptp(view.predictions, axis=0).max()))
    return found


def surface(model: Model, table: Tabular, first: Response, second: Response) -> Surface:
    """Return the partial dependence on two columns at once, over the values of their own curves."""
    across, up = _coarser(first.sweep), _coarser(second.sweep)
    rows = _some_rows(model, table, len(across.values) * len(up.values))
    lines = _set(model, rows, second.column, up)
    points = (each for line in lines for each in _set(model, line, first.column, across))
    return Surface(
        across, up, _means(model, points).reshape(len(up.values), len(across.values), -1)
    )


def _some_rows(model: Model, table: Tabular, passes: int) -> Array:
    return model.encode(some_of(table, affordable_rows(model, passes, _MOST_ROWS)))[0]


def _set(model: Model, rows: Array, column: int, sweep: Sweep) -> Iterator[Array]:
    """Yield the encoded rows with each value in turn."""
    start = channels_of(model.encoder, column).start
    for step in range(len(sweep.values)):
        changed = rows.copy()
        for offset, channel in sweep.channels.items():
            changed[:, start + offset] = channel[step]
        yield changed


def _means(model: Model, tables: Iterator[Array]) -> Array:
    return np.array([each.mean(axis=0) for each in predict_each(model, tables)])


def _coarser(sweep: Sweep) -> Sweep:
    count = len(sweep.values)
    kept = np.linspace(0, count - 1, min(count, _SURFACE_STEPS)).round().astype(int)
    return Sweep(sweep.title, sweep.values[kept], {at: x[kept] for at, x in sweep.channels.items()})


def level_names(column: TextColumn) -> list[str]:
    """Return a name for each of a text column's codes."""
    others = {tr("(rare)"): column.rare, tr("(blank)"): column.gaps}
    return [*column.levels, *(name for name, rows in others.items() if rows)]


def _levels(column: TextColumn) -> Iterator[Sweep]:
    """Return the commonest levels. A word that only one row has may be a name, so it is left
    out."""
    counts = np.array(column.code_counts)
    codes = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    if len(codes := np.sort(codes[counts[codes] > 1])):
        yield Sweep(column.name, np.array(level_names(column))[codes], {0: codes})


def _ranges(column: NumberColumn, cells: pd.Series) -> Iterator[Sweep]:
    def encode(values: Array) -> dict[int, Array]:
        return dict(enumerate(column.channels(pd.Series(values), bounded=False)[0]))

    values = column.values(cells)
    grid = np.unique(known := values[~np.isnan(values)])
    if len(grid) > _STEPS:
        low, high = np.quantile(known, [_TAIL, 1 - _TAIL])
        grid = np.linspace(low, high, _STEPS) if low < high else grid[[0, len(grid) // 2, -1]]
    if column.reading.kind == "boolean":
        yield Sweep(column.name, np.array([tr("false"), tr("true")]), encode(np.arange(2.0)))
    elif len(grid) == 1 and column.gaps:
        yield Sweep(
            column.name, np.array([tr("filled"), tr("(blank)")]), encode(np.append(grid, np.nan))
        )
    elif len(grid) > 1 and column.reading.kind == "number":
        yield Sweep(column.name, grid, encode(grid))
    elif len(grid) > 1:
        # A cycle too short for the grid would alias: rows keep their own, and it is swept apart.
        trend = encode(grid)
        for number, cycle in enumerate(column.cycles):
            if cycle == "year" and np.ptp(grid) < _STEPS / 4 * CYCLE_DAYS[cycle]:
                continue
            shown, days = _one_turn(cycle)
            waves = (1 + 2 * number, 2 + 2 * number)
            yield Sweep(
                tr(_PARTS[cycle], name=column.name), shown, {w: encode(days)[w] for w in waves}
            )
            trend = {offset: channel for offset, channel in trend.items() if offset not in waves}
        yield Sweep(column.name, (grid * 86_400).astype("datetime64[s]"), trend)


def _one_turn(cycle: str) -> tuple[Array, Array]:
    """Return points on a cycle as hours, weekdays or months, and as days since 1970."""
    if cycle == "week":
        return np.array(tr("Mon Tue Wed Thu Fri Sat Sun").split()), _FIRST_MONDAY + np.arange(7.0)
    if cycle == "day":
        return np.arange(24), np.arange(24) / 24
    return np.arange(1, 13), (np.arange(12) + 0.5) / 12 * CYCLE_DAYS[cycle]
