"""A user's rows and values, spelled for a table on a page or in a terminal."""

import pandas as pd

from melonnet.cells.spelling import as_text
from melonnet.messages import mark, tr

FIRST_ROWS, MOST_COLUMNS = 8, 100  # of a preview
_ADDED_COLUMNS = {
    mark("predicted_{name}"),
    mark("probability_{name}"),
    mark("lower_{name}"),
    mark("upper_{name}"),
    mark("baseline_{name}"),
    mark("effect_{name}"),
}


def spell_cell(cell: object, digits: int = 6) -> str:
    """Spell any value as text, and a fraction to so many significant figures."""
    if isinstance(cell, float) and not cell.is_integer():
        return f"{cell:z.{digits}g}" if abs(cell) < 10**digits else f"{cell:.0f}"
    return "" if cell is None else as_text(cell)


def spell_rows(rows: pd.DataFrame) -> list[list[str]]:
    cells = rows.astype(object).where(rows.notna(), "")
    return [[spell_cell(cell) for cell in row] for row in cells.to_numpy()]


def last_columns(rows: pd.DataFrame) -> list[list[str]]:
    """Spell a preview of a table whose results come last: its head, and then its first rows."""
    shown = rows.iloc[:FIRST_ROWS, -MOST_COLUMNS:]
    return [list(shown), *spell_rows(shown)]


def translate_heading(column: str) -> str:
    """Return a page's heading for a column that MelonNet adds. Files keep the English name."""
    prefix, _, name = column.partition("_")
    if name and (heading := f"{prefix}_{{name}}") in _ADDED_COLUMNS:
        return tr(heading, name=name)
    return tr("warning") if column == "warning" else column
