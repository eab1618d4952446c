"""The worksheets that hold constants and calculations. Each is streamed from the top down."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from xlsxwriter.utility import quote_sheetname, xl_col_to_name, xl_range_abs

from melonnet.messages import tr

INPUT_ROWS = 100  # how many rows of the first sheet have formulas
HUGE = 1e300  # stands for infinity, which a cell can't hold
_EXACT_BELOW = 1e15  # a cell keeps 15 digits

# The part of a formula that differs from one typed row to the next. No user's text is in a formula.
COLUMN = "§"
TYPED_ROW = f"{COLUMN}$1"


def write(sheet: Any, row: int, column: int, value: object, style: Any = None) -> None:
    """Write a value to a cell, keeping text as text even if it looks like a formula."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _EXACT_BELOW):
        sheet.write_number(row, column, math.copysign(min(abs(value), HUGE), value), style)
    elif (text := str(value).encode(errors="backslashreplace").decode()).startswith("<r>"):
        # XlsxWriter may take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, column, *text[:2], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


class ConstantsSheet:
    """A sheet of titled tables, one below another."""

    def __init__(self, sheet: Any, heading: Any) -> None:
        self._sheet, self._heading, self._row = sheet, heading, 0
        sheet.set_column(0, 0, 30)
        sheet.set_column(1, 3, 15)

    def table(self, title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
        """Append a table, and return the range of each column in `head`.

        The last range also covers any further columns of the rows.
        """
        for column, text in enumerate([title, *head]):
            write(self._sheet, self._row, column, text, self._heading)
        first, width = self._row + 1, 0
        for self._row, cells in enumerate(rows, first):
            width = len(cells)
            for column, cell in enumerate(cells, 1):
                write(self._sheet, self._row, column, cell)
        last, self._row = self._row, self._row + 2
        spans = [(at, width if at == len(head) else at) for at in range(1, len(head) + 1)]
        name = quote_sheetname(self._sheet.name)
        return [f"{name}!{xl_range_abs(first, left, last, right)}" for left, right in spans]


class CellRange(NamedTuple):
    """Consecutive rows of the calculation sheet, which hold a vector for each input row."""

    first: int  # as the sheet numbers them
    size: int

    def __str__(self) -> str:
        return f"{COLUMN}${self.first}:{COLUMN}${self.first + self.size - 1}"

    def at(self, position: int) -> str:
        return f"{COLUMN}${self.first + position}"

    @property
    def positions(self) -> str:
        """The range of the cells that number these rows from 1."""
        return str(self).replace(COLUMN, "$B")


class CalculationSheet:
    """A sheet with a column for each input row, down which that row's prediction is computed."""

    def __init__(self, sheet: Any, heading: Any) -> None:
        self._sheet, self._heading, self._row = sheet, heading, 1
        self._columns = {at: xl_col_to_name(at) for at in range(2, 2 + INPUT_ROWS)}
        sheet.set_column(0, 0, 30)
        sheet.set_column(1, 1, 5)
        sheet.set_column(2, 1 + INPUT_ROWS, 15)
        sheet.freeze_panes(1, 2)
        sheet.write_row(0, 0, [tr("Typed in row"), "", *self._columns], heading)

    def vector(self, title: str, formula: str, size: int) -> CellRange:
        """Append a vector that one array formula computes."""
        block = self._begin(title, size)
        for row in range(self._row - size, self._row):
            self._sheet.write_number(row, 1, row - block.first + 2)
            if row == block.first - 1:
                self._fill_columns(row, size, formula)
        return block

    def cells(self, title: str, names: Sequence[str], formula: Callable[[int], str]) -> CellRange:
        """Append a vector whose elements each have a name and a formula of their own."""
        block = self._begin(title, len(names))
        for position, name in enumerate(names):
            row = block.first - 1 + position
            write(self._sheet, row, 0, name)
            self._sheet.write_number(row, 1, position + 1)
            self._fill_columns(row, 1, formula(position))
        return block

    def for_this_row(self, block: CellRange, position: int | None = None) -> str:
        """Return a formula, for the first sheet, that gets its own row's vector or one element."""
        area = xl_range_abs(block.first - 1, 2, block.first + block.size - 2, 1 + INPUT_ROWS)
        row = 0 if position is None else position + 1
        return f"INDEX({quote_sheetname(self._sheet.name)}!{area},{row},ROW()-1)"

    def _begin(self, title: str, size: int) -> CellRange:
        self._sheet.write_row(self._row, 0, [title, ""], self._heading)
        self._row += 1 + size
        return CellRange(self._row - size + 1, size)

    def _fill_columns(self, row: int, size: int, formula: str) -> None:
        for at, letters in self._columns.items():
            own = formula.replace(COLUMN, letters)
            self._sheet.write_array_formula(row, at, row + size - 1, at, own, None, "")
