"""Opening an xls workbook with xlrd, which reports hidden rows and reads unsorted directories."""

import datetime as dt
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xlrd

from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.tables import limits
from melonnet.tables.excel.book import DAMAGED, PROTECTED, Sheet
from melonnet.tables.raw import refusing_damage

_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # which is wrapped as an xls file is
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)  # a format such as [h]:mm


class XlsBook:
    """A `Book` in the binary format of Excel 97 to 2003."""

    format = "xls"

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        with refusing_damage(DAMAGED):
            try:
                self._book = xlrd.open_workbook(
                    file_contents=content, formatting_info=True, logfile=io.StringIO()
                )
            except Exception as error:
                if "encrypted" in str(error) or _ENCRYPTED_XLSX in content:
                    raise MelonError(tr(PROTECTED)) from error
                raise
        self.is_visible = {sheet.name: not sheet.visibility for sheet in self._book.sheets()}

    def load(self, name: str) -> Sheet:
        sheet = self._book.sheet_by_name(name)
        limits.check(sheet.nrows * sheet.ncols, limits.SHEET_CELLS, "span")
        cells = np.full((sheet.nrows, sheet.ncols), "", object)
        with refusing_damage(DAMAGED):
            for at in range(sheet.nrows):
                cells[at] = [self._value(cell) for cell in sheet.row(at)]
        rows, columns = np.nonzero(cells != "")  # xlrd also counts cells that only have a format
        if not len(rows):
            return Sheet(name, cells[:0, :0], (0, 0))
        return Sheet(
            name,
            cells[: rows.max() + 1, : columns.max() + 1],
            (int(np.ptp(rows)) + 1, int(np.ptp(columns)) + 1),
            [((top, left), (end - 1, right - 1)) for top, end, left, right in sheet.merged_cells],
            [range(at + 1, at + 2) for at, row in sheet.rowinfo_map.items() if row.hidden],
        )

    def _value(self, cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            style = self._book.format_map[self._book.xf_list[cell.xf_index].format_key]
            with suppress(OverflowError, ValueError):  # a spreadsheet shows such a date as ####
                if _ELAPSED.search(style.format_str):
                    return dt.timedelta(days=cell.value)
                moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
                if cell.value < 1:
                    return moment.time()
                return moment if cell.value % 1 else moment.date()
        return cell.value
