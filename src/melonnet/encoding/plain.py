"""Scaling all the columns of plain numbers together: pandas is slow to hand over each one."""

from collections.abc import Sequence

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import Column, NumberColumn
from melonnet.encoding.frames import Tabular

_BLOCK_VALUES = 1 << 15
# Fewer cells don't repay picking out of a table, and more would be a large copy for little gain.
_MIN_CELLS, _MAX_CELLS = 500, 1 << 20


class PlainNumbers:
    """Encodes at once all the columns of numbers that need no parsing."""

    def __init__(
        self, columns: Sequence[Column], starts: Sequence[int], codes: Sequence[float]
    ) -> None:
        plain = {
            at: c
            for at, c in enumerate(columns)
            if isinstance(c, NumberColumn) and c.reading.kind == "number" and not c.reading.missing
        }
        self.are_all, self._all = len(plain) == len(columns), range(len(columns))
        self._which, self._codes = np.array(list(plain), int), codes
        self._channels = slice(None) if self.are_all else np.take(starts, self._which)
        # Finite bounds keep out an infinity, which is then refused by name.
        lines = np.nan_to_num([(c.centre, c.scale, *c.bounds) for c in plain.values()])
        self._lines = tuple(lines.reshape(-1, 4).T.copy())
        self._ranges = np.nan_to_num([(c.least, c.most) for c in plain.values()]).reshape(-1, 2).T
        self._are_blank = np.array([c.blank for c in plain.values()], bool)
        self._had_gaps = np.array([c.gaps > 0 for c in plain.values()], bool)

    def fill(self, matrix: Array, table: Tabular, positions: Sequence[int]) -> Sequence[int]:
        """Write the channels of the columns with no unusual cell, and return the others."""
        if (values := self.values(table, positions)) is None:
            return self._all
        (centre, scale, low, high), step = self._lines, _BLOCK_VALUES // values.shape[1] + 1
        unusual = []
        for start in range(0, len(values), step):
            block = values[start : start + step]
            is_usual = (low <= block) & (block <= high)
            if self._codes:
                is_usual &= ~np.isin(block, self._codes)
            if np.count_nonzero(is_usual) < is_usual.size:
                unusual.append(~(is_usual | (self._had_gaps & np.isnan(block))).all(axis=0))
                block = np.where(is_usual, block, np.nan)  # a far value might overflow
            matrix[start : start + step, self._channels] = (block - centre) / scale
        if self.are_all and not unusual:
            return ()
        done = self._which[~np.any(unusual, axis=0)] if unusual else self._which
        return sorted(set(self._all).difference(done.tolist()))

    def within_range(self, table: Tabular, positions: Sequence[int]) -> set[int]:
        """Return the columns that are sure to stay within their training ranges."""
        if (values := self.values(table, positions)) is None:
            return set()
        least, most = self._ranges
        is_beyond = (values < least) | (values > most)
        return set(self._which[~is_beyond.any(axis=0) & ~self._are_blank].tolist())

    def values(self, table: Tabular, positions: Sequence[int]) -> Array | None:
        """Return these columns' cells, or None if they aren't numbers or are quicker singly."""
        is_whole = self.are_all and positions == self._all
        if is_whole and isinstance(table, np.ndarray):
            return table
        cells, fewest = len(table) * len(self._which), 1 if self.are_all else _MIN_CELLS
        if not fewest <= cells <= _MAX_CELLS or min(positions) < 0:  # a column may be absent
            return None
        if isinstance(table, np.ndarray):
            return table[:, self._which]
        if table.shape[1] == len(self._which):
            values = table.to_numpy() if is_whole else table.to_numpy()[:, positions]
        else:
            values = table.take(np.take(positions, self._which), axis=1).to_numpy()
        return values if values.dtype.kind in "iuf" else None
