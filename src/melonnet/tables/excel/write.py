"""Writing a workbook, a row at a time."""

import datetime as dt
import io
import math
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import python_calamine as calamine
import xlsxwriter

from melonnet.cells.numbers import proven_mark
from melonnet.cells.spelling import NUMBER_TYPES, as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.tables.excel.book import DAMAGED
from melonnet.tables.excel.scan import scan_archive
from melonnet.tables.raw import refusing_damage

SHEET_NAME = "MelonNet"
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_EXACT_BELOW = 1e15  # Excel keeps 15 digits
_FIRST_YEAR = 1900
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?)?")

_TOO_LARGE = mark(
    "An xlsx sheet holds at most {rows:,} rows and {columns:,} columns. "
    "Write a .csv or .parquet file."
)
_TOO_LONG = mark(
    "An xlsx sheet holds at most {length:,} characters in a cell (row {row}). "
    "Write a .csv or .parquet file."
)


def own_sheet_columns(path: Path) -> list[str] | None:
    """Return the header of a workbook that has our sheet, and no other."""
    with (
        suppress(MelonError),
        refusing_damage(DAMAGED),
        calamine.CalamineWorkbook.from_path(path) as book,
    ):
        if book.sheet_names == [SHEET_NAME]:
            scan_archive(path)  # or a stray cell might end the process
            first = book.get_sheet_by_index(0, load_merged_cells=False).to_python(nrows=1)
            return [as_text(cell) for row in first for cell in row]
    return None


class _Zipped(io.BytesIO):
    def close(self) -> None:
        """Stay open: a failed workbook leaves a ZipFile, which writes more when it is collected."""


def write_xlsx(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    zipped = _Zipped()
    with tempfile.TemporaryDirectory(prefix="melonnet-", ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        try:
            with xlsxwriter.Workbook(zipped, options | {"use_zip64": True}) as book:
                sheet = _Sheet(book)
                for block in blocks:
                    sheet.append(block)
        except xlsxwriter.exceptions.FileCreateError as error:  # a full disk, say
            raise error.args[0] from None
    path.write_bytes(zipped.getbuffer())


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet(SHEET_NAME)
        self._sheet.freeze_panes(1, 0)
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._clock = book.add_format({"num_format": "h:mm:ss"})
        self._duration = book.add_format({"num_format": "[h]:mm:ss"})
        self._row = 0
        self._as_given: set[int] = set()  # columns that have held more than spelt-out numbers

    def append(self, block: pd.DataFrame) -> None:
        if max(self._row, 1) + len(block) > _MAX_SHEET_ROWS or block.shape[1] > _MAX_SHEET_COLUMNS:
            raise MelonError(tr(_TOO_LARGE, rows=_MAX_SHEET_ROWS, columns=_MAX_SHEET_COLUMNS))
        columns = [self._cells(at, values) for at, (_, values) in enumerate(block.items())]
        if self._row == 0:
            self._write_row(map(str, block.columns))
            for at, cells in enumerate(columns):  # too narrow a date shows as ####
                if any(isinstance(cell, dt.date) for cell in cells):
                    self._sheet.set_column(at, at, 19)
        for row in zip(*columns, strict=True):
            self._write_row(row)

    def _cells(self, column: int, values: pd.Series) -> list[Any]:
        """Return a column's cells, with None for gaps and with plain numerals as numbers."""
        if values.dtype == np.float32:
            values = values.astype(str).astype(float)  # 0.1, not 0.10000000149
        cells: list[Any] = values.astype(object).where(values.notna(), None).tolist()
        is_labels = isinstance(values.dtype, pd.CategoricalDtype)  # where 1.10 is not 1.1
        if is_labels or column in self._as_given or not _spell_numbers(cells):
            self._as_given.add(column)
            return cells
        return [float(cell) if cell else None for cell in cells]

    def _write_row(self, cells: Iterable[object]) -> None:
        for column, cell in enumerate(cells):
            if cell is not None and cell != "":
                self._write((self._row, column), cell)
        self._row += 1

    def _write(self, at: tuple[int, int], cell: object) -> None:
        if isinstance(cell, bool | np.bool_):
            self._sheet.write_boolean(*at, bool(cell))
        elif isinstance(cell, NUMBER_TYPES) and _is_exact(cell):
            self._sheet.write_number(*at, float(cell))
        elif isinstance(cell, dt.date) and cell.year >= _FIRST_YEAR:
            timed = isinstance(cell, dt.datetime) and cell.time() != dt.time()
            self._sheet.write_datetime(*at, cell, self._moment if timed else self._day)
        elif isinstance(cell, dt.time):
            self._sheet.write_datetime(*at, cell, self._clock)
        elif isinstance(cell, dt.timedelta) and cell.days >= 0:
            self._sheet.write_number(*at, cell / dt.timedelta(days=1), self._duration)
        elif len(text := as_text(cell)) > _LONGEST_TEXT:
            raise MelonError(tr(_TOO_LONG, length=_LONGEST_TEXT, row=self._row + 1))
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(*at, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(*at, text)


def _spell_numbers(cells: list[Any]) -> bool:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    if not all(isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell) for cell in filled):
        return False
    dotted = [cell for cell in filled if "." in cell]
    return not dotted or any(map(proven_mark, dotted))  # 1.234 may be over a thousand


def _is_exact(number: Any) -> bool:
    if isinstance(number, int | np.integer):
        return abs(int(number)) < _EXACT_BELOW
    return math.isfinite(number)
