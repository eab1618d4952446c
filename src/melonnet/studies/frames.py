"""A frame in memory as a `Table`, so that it is treated as a file would be."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from melonnet.cells.infer import infer
from melonnet.cells.names import distinct_names
from melonnet.cells.readings import Conventions, Reading
from melonnet.encoding.frames import as_tabular, names_of
from melonnet.encoding.targets import as_target_array
from melonnet.tables.options import ReadOptions
from melonnet.tables.raw import RawTable
from melonnet.tables.read import GUESS_ALL, Table
from melonnet.training.data import Dataset


def as_frame(data: Any) -> pd.DataFrame:
    """Make a frame with distinct names of any table, or of one series of values.

    A pandas frame's labels are its names, even 0, 1, 2. An index of times or of named labels
    becomes a column.
    """
    if _is_plain_frame(data):
        return data.copy(deep=False)
    if _is_series(data):
        series = data if isinstance(data, pd.Series) else pd.Series(np.asarray(data))
        data = series.to_frame("value" if series.name is None else series.name)
    tabular = as_tabular(data)
    names = map(str, data.columns) if isinstance(data, pd.DataFrame) else names_of(tabular)
    frame = pd.DataFrame(tabular).set_axis(list(names), axis=1)
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and index.name is None:
        frame = frame.rename_axis("time")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    return frame.set_axis(distinct_names(map(str, frame.columns)), axis=1)


def join_arrays(X: Any, y: Any, groups: Any) -> tuple[pd.DataFrame, list[str], str | None]:
    """Join scikit-learn's arguments in one frame; return it, its targets and its group column."""
    inputs = Dataset(as_tabular(X), y, groups=groups).checked().X
    values, names = as_target_array(y)
    parts = [pd.DataFrame(inputs).set_axis(names_of(inputs), axis=1)]
    parts += [pd.DataFrame(values, columns=names)]
    parts += [] if groups is None else [pd.DataFrame({"group": np.ravel(groups)})]
    frame = as_frame(pd.concat([part.reset_index(drop=True) for part in parts], axis=1))
    added = list(frame.columns[inputs.shape[1] :])
    return (frame, added, None) if groups is None else (frame, added[:-1], added[-1])


def table_of(data: Any, as_given: Collection[str] = (), options: ReadOptions = GUESS_ALL) -> Table:
    """Type a table in memory as a file would be typed, but keep its times in their own zones.

    The columns `as_given` are labels, which stay as they are.
    """
    frame, readings = as_frame(data), {}
    given = Conventions(options.decimal, options.dayfirst, yearfirst=options.yearfirst)
    values = frame.copy(deep=False)
    for name, cells in frame.items():
        if name in as_given:
            readings[name] = Reading("text")
        elif cells.dtype.kind == "M":  # `infer` would turn these to UTC, where days differ
            readings[name] = Reading("date")
        else:
            typed, readings[name] = infer(cells, name, options.missing, given)
            if typed is not cells:
                values[name] = typed

    def written(names: list[str]) -> pd.DataFrame:
        return frame if names == list(readings) else frame[names]

    rows = np.arange(1, len(frame) + 1)
    raw = RawTable(values, written, rows, True, Conventions(), {})
    return Table(
        "table", values, readings, True, {}, options.notes_on_unused("DataFrame"), rows, raw
    )


def _is_plain_frame(data: Any) -> bool:
    """Tell whether a frame's index and names are already as `as_frame` would make them."""
    if type(data) is not pd.DataFrame or data.empty or data.index.names != [None]:
        return False
    names = data.columns.tolist()
    is_counted = data.index.equals(pd.RangeIndex(len(data)))
    return bool(is_counted and names == distinct_names(map(str, names)))


def _is_series(data: object) -> bool:
    if isinstance(data, list | tuple | range):
        return not any(is_list_like(row) for row in data)
    return len(getattr(data, "shape", ())) == 1
