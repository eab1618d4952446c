"""Reading one sheet of an xlsx, xls or ods workbook."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from melonnet.cells.names import find_name, match_names
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.tables.excel.book import Book, Sheet, Uncomputed
from melonnet.tables.excel.xls import XlsBook
from melonnet.tables.excel.zipped import ZippedBook
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.tables.sheet import read_cells
from melonnet.text import listed, quoted

_OTHER_SHEETS = mark("Read the sheet {sheet}; {option} chooses another: {names}.")
_UNCOMPUTED = mark(
    "the formula in cell {cell} was saved without its value. "
    "Open the workbook in a spreadsheet, recalculate it and save it."
)


def read_workbook(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    book = _open(path)
    sheet, notes = _choose_sheet(book, request.options.sheet)
    facts = {"format": book.format, "sheet": sheet.name}
    for raw in read_cells(sheet.cells, request, facts, sheet.merged):
        raw = replace(raw, notes=notes + raw.notes)
        if sheet.hidden and not request.options.transpose:
            raw = _handle_hidden_rows(raw, sheet.hidden, request)
        if sheet.has_uncomputed:
            _refuse_uncomputed(raw, request)
        yield raw


def sheet_names(path: Path) -> list[str]:
    return list(_open(path).is_visible)


def _open(path: Path) -> Book:
    with path.open("rb") as file:
        is_zipped = file.read(2) == b"PK"
    return ZippedBook(path) if is_zipped else XlsBook(path)


def _choose_sheet(book: Book, wanted: str | int | None) -> tuple[Sheet, list[str]]:
    """Return the sheet that was asked for, or else the first visible one that holds a table."""
    names = list(book.is_visible)
    if wanted is not None:
        return book.load(find_name(names, str(wanted), "sheet")), []
    chosen = None
    for sheet in map(book.load, filter(book.is_visible.get, names)):
        if min(sheet.used_shape) > 1:
            chosen = sheet
            break
        if chosen is None and sheet.used_shape[0]:  # a cover note, unless nothing better follows
            chosen = sheet
    if chosen is None:
        raise MelonError(tr("it is empty."))
    others = [name for name in names if name != chosen.name]
    note = tr(
        _OTHER_SHEETS, sheet=quoted(chosen.name), option=option("sheet"), names=listed(others)
    )
    return chosen, [note] if others else []


def _refuse_uncomputed(raw: RawTable, request: ReadRequest) -> None:
    names = list(raw.values)
    needed = list(match_names(names, request.known or ())) if raw.has_header else []
    for cell in raw.written(needed or names).to_numpy().flat:
        if isinstance(cell, Uncomputed):
            raise MelonError(tr(_UNCOMPUTED, cell=cell.address))


def _handle_hidden_rows(raw: RawTable, hidden: Sequence[range], request: ReadRequest) -> RawTable:
    """Keep or drop hidden rows as asked, or refuse: they may be filtered, or set aside."""
    is_hidden = np.zeros(len(raw.rows), bool)
    for rows in hidden:
        is_hidden[slice(*np.searchsorted(raw.rows, [rows.start, rows.stop]))] = True
    choice = request.options.hidden_rows or ("keep" if request.every_row else None)
    if choice == "keep" or not is_hidden.any():
        return raw
    if choice == "drop" and is_hidden.all():
        raise MelonError(tr("all of its rows are hidden."))
    if choice == "drop":
        return raw.take(~is_hidden)
    problem = ntr(
        "it has {count:,} hidden row, row {row}. Choose with {keep} or {drop}.",
        "it has {count:,} hidden rows, from row {row}. Choose with {keep} or {drop}.",
        int(is_hidden.sum()),
        row=raw.rows[is_hidden][0],
        keep=option("hidden_rows", "keep"),
        drop=option("hidden_rows", "drop"),
    )
    raise MelonError(problem)
