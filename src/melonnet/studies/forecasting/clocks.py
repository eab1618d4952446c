"""The columns that hold a table's times, as an `Axis`."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.encoding.statistics import as_floats
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.roles.headings import name_key
from melonnet.roles.times import Clock, clock_of, find_clock
from melonnet.studies.forecasting import timeline as axes
from melonnet.studies.forecasting.timeline import Axis, spell_time
from melonnet.tables.read import Table
from melonnet.text import prose, quoted

_FEWEST_IN_A_GROUP = 8
_HOUR = re.compile(r"hour|hr|h|time|时|小时|时刻|时间")
_TIME_OF_DAY = r"^(\d\d?)(?:[:.](\d\d))?(?:[:.](\d\d))?$"
# Months that aren't read as dates. Excel saves one as Jan-24.
_MONTHS = ("%b-%y", "%y-%b", "%m/%Y", "%m-%Y", "%Y-%b", "%Y %b", "%Y %B")
_REPEATED = mark("{name} repeats: rows {first:,} and {second:,} are both at {time}.")


def choose_axis(
    table: Table, time: str | None, names: list[str], keys: Array
) -> tuple[Axis, list[str]]:
    """The time that was named, or one that is found, or a first column that counts, or the rows.

    Also the columns that it is read from.
    """
    dates = [name for name in names if table.readings[name].kind == "date"]
    clock = None if time else find_clock(table, names, ())
    if not dates and (months := _months(table, clock.column if clock else time, names)):
        return months
    if clock or time or dates:
        return _axis_of(table, clock or clock_of(table, time or dates[0], ()), names, keys)
    with suppress(MelonError):
        if names and names[0] == table.frame.columns[0]:
            axis, used = _axis_of(table, clock_of(table, names[0], ()), names, keys)
            gaps = pd.Series(axis.ticks).groupby(keys).diff().dropna().round(9)
            if (gaps.min() > 0 or gaps.max() < 0) and (gaps == gaps.median()).mean() > 0.6:
                return axis, used
    counts = pd.Series(keys).groupby(keys).cumcount().to_numpy() + 1.0
    name = next(name for name in ("step", "step (2)") if name not in table.frame)
    return Axis(counts, lambda ticks: pd.DataFrame({name: ticks.round().astype(int)})), []


def _axis_of(table: Table, clock: Clock, others: list[str], keys: Array) -> tuple[Axis, list[str]]:
    cells, times = table.frame[clock.column], clock.times(table)
    names = [clock.column, *clock.parts]
    if len(names) == 3:
        digits = pd.Series(times, name="date").map("{:.0f}".format)
        times = as_floats(cells := pd.to_datetime(digits, format="%Y%m%d", errors="coerce"))
    if np.isnan(times).any():
        raise blank_row(table, clock.column, np.isnan(times))

    def in_parts(*parts: Array | pd.Series) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(names, parts, strict=True)))

    if clock.reading.kind == "text":
        return axes.text_axis(cells, times), names
    if len(names) == 2:
        return axes.period_axis(times, in_parts), names
    if clock.reading.kind != "date" and len(names) == 1:
        return axes.number_axis(clock.column, times), names
    if (
        pd.DataFrame({0: cells, 1: keys}).duplicated().any()
        and (cells == cells.dt.normalize()).all()
    ):
        for name in others:
            if (hours := _time_of_day(table, name)) is not None:
                return axes.date_axis((cells + hours).rename(cells.name)), [*names, name]
    whole = axes.date_axis(cells)

    def spell(ticks: Array) -> pd.DataFrame:
        date = whole.spell(ticks)["date"].dt
        return in_parts(date.year, date.month, date.day)

    return whole if len(names) == 1 else whole._replace(spell=spell), names


def _time_of_day(table: Table, name: str) -> pd.Series | None:
    """If the column holds hours, or times such as 14:30."""
    written = table.cells[name].map(as_text).str.strip()
    parts = written.str.extract(_TIME_OF_DAY).astype(float)
    is_named = _HOUR.fullmatch(name_key(name)) or written.str.contains(":").all()
    if not (is_named and (parts[0] <= 24).all()):
        return None
    return pd.to_timedelta(parts.fillna(0) @ np.array([3600, 60, 1]), unit="s")


def _months(table: Table, time: str | None, names: list[str]) -> tuple[Axis, list[str]] | None:
    """Months as text, in one column or beside a column of years. They go on in the same form."""
    for at, name in enumerate(names):
        for columns in ([name], names[max(at - 1, 0) : at + 1]):
            if table.readings[name].kind != "text" or time not in (None, *columns):
                continue
            distinct = table.frame[columns].drop_duplicates().head(50).map(as_text)
            if form := _form_of_months(distinct.agg(" ".join, axis=1)):
                return _month_axis(table, columns, form), columns
    return None


def _form_of_months(texts: pd.Series) -> str | None:
    for form in _MONTHS:
        with suppress(ValueError):
            months = pd.to_datetime(texts, format=form).dt.month
            if (months.diff().abs() > 0).mean() > 0.7:  # or else Jan-24 is a day
                return form
    return None


def _month_axis(table: Table, names: list[str], form: str) -> Axis:
    texts = table.frame[names].map(as_text).agg(" ".join, axis=1)
    dates = pd.to_datetime(texts, format=form, errors="coerce")
    if dates.isna().any():
        raise blank_row(table, names[-1], dates.isna().to_numpy())
    axis = axes.date_axis(dates.rename("date"))
    forms = dict(zip(names, form.split(maxsplit=len(names) - 1), strict=True))

    def spell(ticks: Array) -> pd.DataFrame:
        date = axis.spell(ticks)["date"].dt
        return pd.DataFrame({name: date.strftime(part) for name, part in forms.items()})

    return axis._replace(spell=spell)


def blank_row(table: Table, name: str, is_blank: Array) -> MelonError:
    refusal = mark("Row {row:,} has no usable {name}. Fill it in, or delete the row.")
    return MelonError(tr(refusal, row=table.rows[is_blank.argmax()], name=quoted(name)))


def refuse_repeats(table: Table, axis: Axis, keys: Array, order: Array, others: list[str]) -> None:
    repeats = np.flatnonzero((np.diff(axis.ticks[order]) == 0) & (np.diff(keys[order]) == 0))
    if not len(repeats):
        return
    rows = order[repeats[0] : repeats[0] + 2]
    first, second = table.rows[rows]
    time = axis.spell(axis.ticks[rows])
    name = quoted(time.columns[0])
    problem = tr(_REPEATED, name=name, first=first, second=second, time=spell_time(time, 0))
    cure = tr(
        "Keep one row for each time, or name a column of series with {group}.",
        group=option("group"),
    )
    for name in others:
        cells = table.frame[name]
        if (
            cells.nunique() <= len(cells) / _FEWEST_IN_A_GROUP
            and not pd.DataFrame({0: cells, 1: axis.ticks}).duplicated().any()
        ):
            cure = tr(
                "If each {name} is a series, give {group}.",
                name=quoted(name),
                group=option("group", name),
            )
            break
    raise MelonError(prose([problem, cure]))
