"""A table's series, side by side on one grid of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array

MIN_VALUES = 3  # for a series to be forecast


class Column(NamedTuple):
    """Another column of the table, or one level of a column of labels."""

    name: str
    values: Array  # (series, steps + horizon), with NaN for a gap
    known_ahead: Array  # (series,): how many steps ahead its values are given


@dataclass(frozen=True, eq=False)
class Panel:
    """The last step is the table's last with a value, from which every series is forecast."""

    values: Array  # (series, steps), with NaN for a gap and before a series starts
    horizon: int
    calendar: Sequence[float] = ()  # the periods that the times suggest, shortest first
    columns: Sequence[Column] = ()
    days: Array | None = None  # (steps + horizon,), counted from 1970, if each step is a day

    @property
    def steps(self) -> int:
        return int(self.values.shape[1])

    def take(self, series: slice) -> "Panel":
        columns = [
            Column(each.name, each.values[series], each.known_ahead[series])
            for each in self.columns
        ]
        return replace(self, values=self.values[series], columns=columns)


def windows_of(paths: Array, origins: Array, start: int, stop: int) -> Array:
    """Return a row for each path and origin: its steps from origin + start to origin + stop.

    An origin is the number of steps seen, so a `stop` of 0 leaves out all that came later.
    Steps beyond either end of the paths are NaN.
    """
    before, after = max(-origins[0] - start, 0), max(origins[-1] + stop - paths.shape[1], 0)
    padded = np.full((len(paths), before + paths.shape[1] + after), np.nan)
    padded[:, before : before + paths.shape[1]] = paths
    parts = [padded[:, at + start : at + stop] for at in (origins + before).tolist()]
    return np.stack(parts, axis=1).reshape(len(paths) * len(origins), stop - start)
