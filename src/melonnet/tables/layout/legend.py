"""Finding a legend or a few notes that stand to the right of a table, past a blank column."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from melonnet.cells.spelling import as_text
from melonnet.messages import mark, option, tr
from melonnet.tables.layout.header import is_word
from melonnet.tables.raw import RawTable
from melonnet.text import listed

_MAX_ROWS, _MAX_SHARE = 50, 0.8
_LEGEND = mark(
    "Left out {names} as a legend, since a blank column parts it from the table. "
    "Naming the header's row with {option} keeps it."
)


def without_legend(raw: RawTable, expected: Collection[str]) -> tuple[RawTable, list[str]]:
    """Return the table without rows that only a legend fills, and the legend's columns."""
    names = list(raw.values)
    blank = [name in raw.nameless and raw.is_blank(name) for name in names]
    for gap in (at for at in range(1, len(names)) if blank[at] and not blank[at - 1]):
        beside = [name for name, unused in zip(names[gap:], blank[gap:], strict=True) if not unused]
        if beside and set(beside).isdisjoint(expected) and _is_legend(raw, beside):
            in_table = np.ones(len(raw.rows), bool)
            suspects = _filled(raw, beside)
            in_table[suspects] = _filled(raw.take(suspects), names[:gap])
            note = tr(_LEGEND, names=listed(beside), option=option("header"))
            return replace(raw.take(in_table), notes=[*raw.notes, note]), names[gap:]
    return raw, []


def _is_legend(raw: RawTable, names: list[str]) -> bool:
    """Return whether the columns hold words in only a few rows, and not all have a heading."""
    if set(names).isdisjoint(raw.nameless):
        return False
    if not any(raw.values[name].dtype.kind == "O" for name in names):
        return False
    filled = _filled(raw, names)
    if filled.sum() > min(_MAX_ROWS, _MAX_SHARE * len(filled)):
        return False
    return any(is_word(as_text(cell).strip()) for cell in raw.values[names][filled].to_numpy().flat)


def _filled(raw: RawTable, names: list[str]) -> NDArray[np.bool_]:
    cells = raw.values[names]
    return np.asarray((cells.notna() & ~cells.isin(["", " "])).any(axis=1))
