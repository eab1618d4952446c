"""Which series each row belongs to, and rows that share a series and a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.names import fold_name
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.studies.forecasting.reading.axes import DAY, HOUR, Axis
from melonnet.studies.forecasting.reading.time_columns import blank_row
from melonnet.studies.forecasting.reading.timeline import spell_time
from melonnet.tables.read import Table
from melonnet.text import prose, quoted

_REPEATED = mark("{name} repeats: rows {first:,} and {second:,} are both at {time}.")
_MIN_ROWS_A_GROUP = 3


def number_groups(table: Table, names: Sequence[str], ignore_case: bool) -> Array:
    """Number each row's combination of labels, in the order in which they first appear."""
    groups = np.zeros(len(table.rows), int)
    for name in names:
        codes, labels = pd.factorize(table.frame[name])
        if codes.min() < 0:
            raise blank_row(table, name, codes < 0)
        if ignore_case:
            codes = pd.factorize(labels.map(fold_name))[0][codes]
        groups = pd.factorize(groups * len(labels) + codes)[0]
    return groups


def sort_rows(ticks: Array, groups: Array) -> tuple[Array, Array]:
    """Return the rows by group and time, and which of those repeat the one before."""
    order = np.lexsort((ticks, groups))
    return order, np.append(False, (np.diff(ticks[order]) == 0) & (np.diff(groups[order]) == 0))


def are_clock_changes(axis: Axis, order: Array, is_repeat: Array) -> bool:
    """Tell whether times repeat only as summer time's end makes them: one night hour a year."""
    if axis.seconds != 1 or (is_repeat[1:] & is_repeat[:-1]).any():
        return False
    hours = np.unique(axis.ticks[order[is_repeat]] // HOUR)
    is_hourly = np.median(np.diff(np.unique(axis.ticks))) <= HOUR
    are_at_night = ((hours + 1) % 24 <= 4).all()
    return bool(is_hourly and are_at_night and (np.diff(hours) * HOUR > 300 * DAY).all())


def repeated_time(
    table: Table,
    axis: Axis,
    groups: Array,
    rows: Array,
    given: Sequence[str],
    others: Sequence[str],
) -> MelonError:
    """Return the refusal of two rows at one time, naming any columns that tell them apart."""
    first, second = table.rows[rows]
    time = axis.spell(axis.ticks[rows])
    name = quoted(time.columns[0])
    problem = tr(_REPEATED, name=name, first=first, second=second, time=spell_time(time, 0))
    labels = [n for n in others if table.frame[n].nunique() <= len(groups) / _MIN_ROWS_A_GROUP]
    texts = [name for name in labels if table.readings[name].kind == "text"]
    several = [each[:n] for each in (texts, labels) for n in range(2, min(len(each), 4) + 1)]
    for names in [*([name] for name in labels), *several]:
        keys = pd.concat([table.frame[names], pd.DataFrame({0: axis.ticks, 1: groups})], axis=1)
        if not keys.duplicated().any():
            wanted = (*given, *names)
            group = option("group", wanted if wanted[1:] else wanted[0])
            cure = mark("If each {name} is a series, give {group}.")
            return MelonError(
                prose([problem, tr(cure, name=quoted(" / ".join(wanted)), group=group)])
            )
    cure = tr(
        "To add up such rows, as for orders, give {total}; to average them, {mean}.",
        total=option("combine", "sum"),
        mean=option("combine", "mean"),
    )
    return MelonError(prose([problem, cure]))
