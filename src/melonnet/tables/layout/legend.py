"""Finding a legend or a few notes that stand to the right of a table, past a blank column."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from melonnet.cells.spelling import as_text
from melonnet.messages import mark, option, tr
from melonnet.tables.grid import Grid
from melonnet.tables.layout.header import is_word
from melonnet.text import listed

_MAX_ROWS, _MAX_SHARE = 50, 0.8
_LEGEND = mark(
    "Left out {names} as a legend, since a blank column parts it from the table. "
    "Naming the header's row with {option} keeps it."
)


def without_legend(grid: Grid, expected: Collection[str]) -> tuple[Grid, list[str]]:
    """The grid without rows that only its legend fills, and the names of the legend's columns."""
    names = list(grid.values)
    blank = [name in grid.nameless and grid.is_blank(name) for name in names]
    for gap in (at for at in range(1, len(names)) if blank[at] and not blank[at - 1]):
        beside = [name for name, idle in zip(names[gap:], blank[gap:], strict=True) if not idle]
        if beside and set(beside).isdisjoint(expected) and _is_legend(grid, beside):
            in_table = np.ones(len(grid.rows), bool)
            suspects = _filled(grid, beside)
            in_table[suspects] = _filled(grid.take(suspects), names[:gap])
            note = tr(_LEGEND, names=listed(beside), option=option("header"))
            return replace(grid.take(in_table), notes=[*grid.notes, note]), names[gap:]
    return grid, []


def _is_legend(grid: Grid, names: list[str]) -> bool:
    """Return whether the columns hold words in only a few rows, and not all have a heading."""
    if set(names).isdisjoint(grid.nameless):
        return False
    if not any(grid.values[name].dtype.kind == "O" for name in names):
        return False
    filled = _filled(grid, names)
    if filled.sum() > min(_MAX_ROWS, _MAX_SHARE * len(filled)):
        return False
    return any(
        is_word(as_text(cell).strip()) for cell in grid.values[names][filled].to_numpy().flat
    )


def _filled(grid: Grid, names: list[str]) -> NDArray[np.bool_]:
    cells = grid.values[names]
    return np.asarray((cells.notna() & ~cells.isin(["", " "])).any(axis=1))
