"""Tables with a column for each time and a row for each series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.cells.dates import is_date
from melonnet.cells.names import distinct_names, fold_name
from melonnet.cells.periods import to_period
from melonnet.cells.spelling import as_text
from melonnet.messages import tr
from melonnet.studies.forecasting.panel import MIN_VALUES
from melonnet.studies.frames import table_of
from melonnet.tables.read import Table
from melonnet.text import quoted


class LongTable(NamedTuple):
    table: Table
    target: str
    time: str
    groups: list[str]
    note: str


def as_long(
    table: Table, target: str | None, groups: Sequence[str], dropped: Sequence[str]
) -> LongTable | None:
    """Return a row for each series and time, if most of the table's headings are times.

    `target` names the values. If it is one of the labels, only the rows that have it are kept.
    """
    names = [name for name in table.readings if name not in dropped]
    times = [n for n in names if table.readings[n].kind == "number" and _is_time(n)]
    if len(times) < MIN_VALUES or 2 * len(times) < len(names):
        return None
    frame, texts = table.frame, [n for n in names if table.readings[n].kind == "text"]
    if target in names:  # which may be one year of a table that has its months down the side
        has_times = any(r.kind == "date" for r in table.readings.values()) or any(
            frame[name].map(as_text).map(to_period).notna().all() for name in texts
        )
        if target not in times or has_times or not texts:
            return None
        target = None
    labels = list(groups) or [name for name in texts if frame[name].notna().any()]
    for name in labels if target else ():
        if (is_target := frame[name].map(as_text).map(fold_name) == fold_name(target)).any():
            frame, labels = frame[is_target], [each for each in labels if each != name]
            break
    # A merged cell holds its label in only the first of its rows.
    keys = frame[labels].ffill().fillna("") if labels else pd.DataFrame(index=frame.index)
    if len(frame) > 1 and (not labels or keys.duplicated().any()):
        keys[distinct_names([*labels, "row"])[-1]] = table.rows[frame.index]
    *_, time, value = distinct_names([*keys, "time", target or "value"])

    values = frame[times].to_numpy(float)
    long = keys.iloc[np.arange(len(frame)).repeat(len(times))].reset_index(drop=True)
    long[time], long[value] = np.tile(times, len(frame)), values.ravel()
    rows = table.rows[frame.index].repeat(len(times))
    note = tr(
        "Each row is read as a series, with its times across the columns from {first} to {last}.",
        first=quoted(times[0]),
        last=quoted(times[-1]),
    )
    return LongTable(replace(table_of(long, list(keys)), rows=rows), value, time, list(keys), note)


def _is_time(heading: str) -> bool:
    """Tell a date or a period from a name, and from a bare number or a question such as Q7."""
    if heading.isdecimal() and len(heading) == 6:
        return 180_001 <= int(heading) <= 220_053
    period = to_period(heading)
    return is_date(heading) or bool(period and (period.year or period.per_year == 12))
