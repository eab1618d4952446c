"""A table to a panel of series, with what is needed to label their forecasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.dates import is_date
from melonnet.cells.infer import infer
from melonnet.cells.names import find_column
from melonnet.cells.spelling import as_text
from melonnet.encoding.missing import describe_gaps, find_codes, spell_code, without
from melonnet.encoding.statistics import as_floats
from melonnet.encoding.table_codes import find_table_codes
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.studies.forecasting.models.windows import extremes, known_mean
from melonnet.studies.forecasting.panel import MIN_VALUES, Panel
from melonnet.studies.forecasting.reading import groups as grouping
from melonnet.studies.forecasting.reading.other_columns import read_columns
from melonnet.studies.forecasting.reading.time_columns import choose_axis
from melonnet.studies.forecasting.reading.timeline import Timeline, lay_out
from melonnet.studies.forecasting.reading.wide import as_long
from melonnet.tables.read import Table
from melonnet.text import listed, prose, quoted

Absent = Literal["zero", "gap"]  # what a step with no row means
Combine = Literal["sum", "mean"]  # what to make of a series' rows at one time

MAX_FORECASTS, _MAX_CELLS = 1_000_000, 50_000_000
_SMALL_MEAN, _NEAR_ZERO = 8, 2  # of counts, for a zero to be likely
_NO_LABELS = pd.DataFrame(index=[0])
ROWS_AS_TIME = mark(
    "The table has no column of times, so the order of its rows was taken for time. "
    "If they aren't in order of time, this forecast means nothing."
)
_TOO_SHORT = mark("The series is too short: {name} has {count:,} values, and needs {needed}.")
_TOO_LARGE = mark(
    "{count:,} series of {steps:,} steps, forecast {horizon:,} steps ahead, are too many for one "
    "run. Split the table, or shorten the horizon."
)


class SeriesHistory(NamedTuple):
    target: str
    labels: pd.DataFrame  # a row for each series, and a column for each of the groups' columns
    panel: Panel
    timeline: Timeline
    last_row: int  # one at the panel's last step
    is_in_row_order: bool  # whether the table has other columns, but none of times
    is_percentage: bool
    notes: list[str]

    def times(self, start: int, stop: int) -> pd.DataFrame:
        """Return the times of these steps, of which 0 is the first to be forecast."""
        return self.timeline.after(self.last_row, np.arange(start, stop) + 1)


def read_history(
    table: Table, target: str | None, horizon: int, *, time: str | None = None,
    groups: Sequence[str] = (), drop: Sequence[str] = (), absent: Absent | None = None,
    combine: Combine | None = None, has_codes: bool = True,
) -> SeriesHistory:  # fmt: skip
    names, notes = list(table.readings), []
    groups, drop = (
        [*dict.fromkeys(find_column(names, n) for n in each)] for each in (groups, drop)
    )
    if not time and (long := as_long(table, target, groups, drop)):
        table, target, time, groups, note = long
        names, drop, notes = list(table.frame.columns), [], [note]
    time = time and find_column(names, time)
    table, drop = _with_dropped_times(table, time, [name for name in drop if name not in groups])
    target = _choose_target(table, target, [time, *groups, *drop])
    others = [name for name in names if name not in (target, *groups, *drop)]
    if has_codes:
        table = _without_codes(table, [target, *others], notes)
    y = as_floats(table.frame[target])
    has_target = ~np.isnan(y)
    if has_target.sum() < MIN_VALUES:
        raise _too_short(target, has_target.sum())

    may_be_sparse = absent is not None or (_are_sales(y) and np.nanmin(y) <= _NEAR_ZERO)
    series_of, timeline, clock = _place_rows(
        table, time, groups, others, may_be_sparse, combine is not None, notes
    )
    positions, others = timeline.positions, [name for name in others if name not in clock]
    has_target &= positions >= 0
    last_row = int(np.where(has_target, positions, -1).argmax())
    start = positions[has_target].min()
    count, steps = series_of.max() + 1, positions[last_row] + 1 - start
    if count * horizon > MAX_FORECASTS or count * steps > _MAX_CELLS:
        raise MelonError(tr(_TOO_LARGE, count=count, steps=steps, horizon=horizon))
    rows = np.flatnonzero((start <= positions) & (positions < start + steps + horizon))

    def on_grid(cells: Array, how: Combine = "mean") -> Array:
        grid = np.full((count, steps + horizon), np.nan)
        places, found = series_of[rows] * grid.shape[1] + positions[rows] - start, cells[rows]
        if combine:
            at_each = pd.Series(found, places).dropna().groupby(level=0).agg(how)
            places, found = at_each.index.to_numpy(), at_each.to_numpy()
        grid.flat[places] = found
        return grid

    values = on_grid(y, combine or "mean")[:, :steps]
    has_started = np.logical_or.accumulate(~np.isnan(values), axis=1)
    is_absent = has_started & np.isnan(on_grid(np.zeros(len(y)))[:, :steps])

    labels = _NO_LABELS
    if groups:
        labels = table.frame[groups].iloc[np.unique(series_of, return_index=True)[1]]
    notes += _fill_absent(values, is_absent, absent, labels)
    lengths = (~np.isnan(values)).sum(axis=1)
    if not (is_kept := lengths >= MIN_VALUES).any():
        raise _too_short(target, lengths.max())
    if not is_kept.all():
        told = mark("Too short to forecast, with under {fewest} values, and left out: {names}.")
        notes.append(tr(told, fewest=MIN_VALUES, names=listed(name_series(labels[~is_kept]))))
        labels = labels[is_kept]
    notes += _gap_notes((np.isnan(values) & has_started)[is_kept], labels)

    columns, said = read_columns(table, others, has_target, lambda x: on_grid(x)[is_kept], horizon)
    days = timeline.days_after(last_row, np.arange(-steps, horizon) + 1)
    panel = Panel(values[is_kept], horizon, timeline.calendar, columns, days)
    is_in_row_order = bool(others) and not clock
    notes = [*[tr(ROWS_AS_TIME)] * is_in_row_order, *notes, *said]
    is_percentage = table.readings[target].unit == "%"
    return SeriesHistory(
        target, labels, panel, timeline, last_row, is_in_row_order, is_percentage, notes
    )


def name_series(labels: pd.DataFrame) -> list[str]:
    return [" / ".join(map(as_text, row)) for row in labels.to_numpy(object).tolist()]


def _with_dropped_times(table: Table, time: str | None, drop: list[str]) -> tuple[Table, list[str]]:
    """Take the time back from the dropped columns, as leaving it out doesn't stop it passing."""
    has_time = time is not None or any(each.kind == "date" for each in table.readings.values())
    for name in drop:
        if name == time or (not has_time and is_date(as_text(table.frame[name].iloc[0]))):
            frame, readings = table.frame.copy(deep=False), dict(table.readings)
            frame[name], readings[name] = infer(frame[name], name)
            return replace(table, frame=frame, readings=readings), [n for n in drop if n != name]
    return table, drop


def _choose_target(table: Table, target: str | None, taken: Sequence[str | None]) -> str:
    if target is None:
        numbers = [n for n, r in table.readings.items() if r.kind == "number" and n not in taken]
        if len(numbers) == 2 and numbers[0] == table.frame.columns[0] and not taken[0]:
            steps = table.frame[numbers[0]].diff()[1:]
            if steps.nunique() == 1 and steps.all():  # it counts the years, or the steps
                del numbers[0]
        if len(numbers) != 1:
            refusal = mark("Name the column to forecast with {target}.")
            raise MelonError(tr(refusal, target=option("target")))
        target = numbers[0]
    target = find_column(list(table.readings), target)
    if target in taken or (taken[0] and taken[0] in taken[1:]):
        raise MelonError(
            tr("The target, the time, the groups and the dropped columns must all be different.")
        )
    if table.readings[target].kind != "number":
        refusal = mark("A forecast needs numbers, but {name} holds none.")
        raise MelonError(tr(refusal, name=quoted(target)))
    return target


def _without_codes(table: Table, names: Sequence[str], notes: list[str]) -> Table:
    """Make gaps of numbers such as −9999, unless the time or another column explains them."""
    for name in (name for name in names if table.readings[name].kind == "number"):
        if codes := find_codes(values := as_floats(table.frame[name])):
            inputs = [cells for other, cells in table.frame.items() if other != name]
            codes = tuple(code for code in find_table_codes([values], inputs)[0] if code in codes)
        if codes:
            frame = table.frame.copy(deep=False)
            frame[name] = without(values, codes)
            table = replace(table, frame=frame)
            notes += [describe_gaps(spell_code(code), [name]) for code in codes]
    return table


def _too_short(target: str, count: int) -> MelonError:
    return MelonError(tr(_TOO_SHORT, name=quoted(target), count=count, needed=MIN_VALUES))


def _place_rows(
    table: Table, time: str | None, groups: list[str], others: list[str], may_be_sparse: bool,
    may_repeat: bool, notes: list[str],
) -> tuple[Array, Timeline, list[str]]:  # fmt: skip
    """Return each row's series, the timeline and its columns. A row left out has position −1."""
    series_of = grouping.number_groups(table, groups, ignore_case=True)
    axis, clock = choose_axis(table, time, others, series_of)
    order, is_repeat = grouping.sort_rows(axis.ticks, series_of)
    if is_repeat.any() and groups and not may_repeat:  # case may tell labels apart after all
        series_of = grouping.number_groups(table, groups, ignore_case=False)
        order, is_repeat = grouping.sort_rows(axis.ticks, series_of)
    if is_repeat.any() and not may_repeat:
        if not grouping.are_clock_changes(axis, order, is_repeat):
            rows = order[is_repeat.argmax() - 1 :][:2]
            others = [name for name in others if name not in clock]
            raise grouping.repeated_time(table, axis, series_of, rows, groups, others)
        notes.append(tr("An hour repeats where the clocks go back; only its first rows are used."))
    timeline = lay_out(axis, series_of, order[~is_repeat], may_be_sparse)
    if may_repeat:  # each repeat takes the position of the row before it
        timeline.positions[order] = timeline.positions[order[~is_repeat]][(~is_repeat).cumsum() - 1]
    if len(clock) > 1 and len(clock) > timeline.after(0, np.zeros(1)).shape[1]:
        notes.append(tr("The time is read from {names} together.", names=listed(clock)))
    return series_of, timeline, clock


def _are_sales(y: Array) -> bool:
    """Tell whether all the values are whole and none is zero, as in a list of sales."""
    return not ((y == 0) | (np.floor(y) < y)).any() and bool((y < 0).sum() <= 0.05 * (y > 0).sum())


def _fill_absent(
    values: Array, is_absent: Array, absent: Absent | None, labels: pd.DataFrame
) -> list[str]:
    """Write zeros for the steps that have no row because nothing happened, and say so."""
    if absent == "gap" or not is_absent.any() or not (absent or _are_sales(values)):
        return []
    if absent == "zero":
        values[is_absent] = 0
        return []
    is_small = (known_mean(values) <= _SMALL_MEAN) | (extremes(values)[0] <= _NEAR_ZERO)
    spells = (is_absent[:, 1:] > is_absent[:, :-1]).sum(axis=1)
    is_lumpy = (spells >= 3) & (2 * is_absent.sum(axis=1) > (~np.isnan(values)).sum(axis=1))
    is_zero = is_absent & (is_small | is_lumpy)[:, None]
    if not is_zero.any():
        return []
    # The table leaves out its zeros, so a busy series whose rows stop has stopped selling.
    is_after_last = np.logical_and.accumulate(is_absent[:, ::-1], axis=1)[:, ::-1]
    has_ended = (is_after_last.sum(axis=1) >= MIN_VALUES) & ~is_zero.any(axis=1)
    values[is_zero | (is_after_last & has_ended[:, None])] = 0
    said = ntr(
        "{count:,} step with no row is taken for zero, as counts are low and no zero is written.",
        "{count:,} steps with no row are taken for zero, as counts are low and no zero is written.",
        int(is_zero.sum()),
    )
    cure = tr("If those values are unknown, give {gap}.", gap=option("absent", "gap"))
    if not has_ended.any():
        return [prose([said, cure])]
    ended = mark("So are the steps after the last row of {names}.")
    return [prose([said, tr(ended, names=listed(name_series(labels[has_ended]))), cure])]


def _gap_notes(is_gap: Array, labels: pd.DataFrame) -> Iterator[str]:
    if gaps := int(is_gap.sum()):
        yield ntr(
            "{count:,} step has no value. It is bridged from earlier ones, and isn't scored.",
            "{count:,} steps have no value. They are bridged from earlier ones, and aren't scored.",
            gaps,
        )
    if (has_stopped := is_gap[:, -MIN_VALUES:].all(axis=1)).any():
        yield tr(
            "These series stop before the table's end, and are forecast as if they had gone on: "
            "{names}. If a step with no row means zero, give {zero}.",
            names=listed(name_series(labels[has_stopped])),
            zero=option("absent", "zero"),
        )
