"""A frame in memory as a `Table`, so that it is treated as a file would be."""

from typing import Any

import numpy as np
import pandas as pd

from melonnet.cells.infer import infer
from melonnet.cells.names import distinct_names
from melonnet.cells.readings import Conventions
from melonnet.encoding.frames import as_tabular, names_of
from melonnet.encoding.targets import as_target_array
from melonnet.tables.grid import Grid
from melonnet.tables.read import Table
from melonnet.training.data import Dataset


def as_frame(data: Any) -> pd.DataFrame:
    """Make a frame with distinct names of any table, or of one series of values.

    An index of times or of named labels becomes a column.
    """
    if (np.ndim(data) == 1 and not isinstance(data, list)) or _is_flat_list(data):
        series = data if isinstance(data, pd.Series) else pd.Series(np.asarray(data))
        data = series.to_frame("value" if series.name is None else series.name)
    frame = pd.DataFrame(tabular := as_tabular(data)).set_axis(names_of(tabular), axis=1)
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


def table_of(data: Any) -> Table:
    """Type a table in memory as a file would be typed, but keep its times in their own zones."""
    frame = as_frame(data)
    typed = {name: infer(cells, name) for name, cells in frame.items()}
    values = pd.DataFrame({name: cells for name, (cells, _) in typed.items()})
    zoned = frame.select_dtypes("datetimetz")  # `infer` turns these to UTC, where days differ
    values[zoned.columns] = zoned
    rows = np.arange(1, len(frame) + 1)
    grid = Grid(values, frame.__getitem__, rows, True, Conventions(), {})
    readings = {name: reading for name, (_, reading) in typed.items()}
    return Table("table", values, readings, True, {}, [], rows, grid)


def _is_flat_list(data: object) -> bool:
    return isinstance(data, list) and not any(isinstance(row, list | tuple | dict) for row in data)
