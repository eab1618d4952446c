"""Opening an xlsx or ods workbook with calamine."""

from pathlib import Path

import numpy as np
import python_calamine as calamine

from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.tables import limits
from melonnet.tables.excel.book import DAMAGED, PROTECTED, Sheet, Uncomputed
from melonnet.tables.excel.scan import Position, SheetScan, scan_archive
from melonnet.tables.raw import refusing_damage
from melonnet.tables.sheet import Cells
from melonnet.text import quoted

_STRAY = mark(
    "the sheet {sheet} reaches to {cell}, but has only {count:,} cells in use. "
    "Delete the rows and columns outside the table: a cell with one space in it counts."
)
_MAX_SPARSE_CELLS = 1_000_000  # a larger sheet must not be nearly all blank
_MAX_CELLS_PER_USED = 50


class ZippedBook:
    """A `Book` that is a zip archive of XML files."""

    def __init__(self, path: Path) -> None:
        with refusing_damage(DAMAGED), path.open("rb") as file:  # a path's extension may be wrong
            self.format, self._scans = scan_archive(path)
            try:
                self._book = calamine.CalamineWorkbook.from_filelike(file)
            except calamine.PasswordError as error:
                raise MelonError(tr(PROTECTED)) from error
        self.is_visible = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }

    def load(self, name: str) -> Sheet:
        scan, is_ods = self._scans.get(name, SheetScan()), self.format == "ods"
        if scan.height * scan.width > max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_USED * scan.filled):
            corner = _address((scan.height - 1, scan.width - 1))
            raise MelonError(tr(_STRAY, sheet=quoted(name), cell=corner, count=scan.filled))
        with refusing_damage(DAMAGED):
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            cells = _cells(sheet, scan.uncomputed)
        merged = scan.merged if is_ods else sheet.merged_cell_ranges
        shape = sheet.height, sheet.width
        return Sheet(name, cells, shape, merged, scan.hidden, bool(scan.uncomputed))


def _cells(sheet: calamine.CalamineSheet, uncomputed: set[Position]) -> Cells:
    height, width = (max(ends) + 1 for ends in zip(sheet.end or (0, 0), *uncomputed, strict=True))
    limits.check(height * width, limits.SHEET_CELLS, "span")
    cells = np.full((height, width), "", object)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    plain = [[c.value if isinstance(c, calamine.CellError) else c for c in row] for row in rows]
    for at, values in enumerate(plain):
        cells[at, : len(values)] = values
    for position in uncomputed:
        cells[position] = formula = Uncomputed()
        formula.address = _address(position)
    return cells


def _address(position: Position) -> str:
    from xlsxwriter.utility import xl_rowcol_to_cell

    return str(xl_rowcol_to_cell(*position))
