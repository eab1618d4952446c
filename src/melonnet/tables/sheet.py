"""Finding the table among cells in memory: a workbook's, or those of a transposed file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.names import unnamed
from melonnet.cells.spelling import as_text
from melonnet.messages import ntr
from melonnet.tables import limits
from melonnet.tables.csv.dialect import find_conventions
from melonnet.tables.layout.footer import TAIL_ROWS, footer_length
from melonnet.tables.layout.header import HEAD_ROWS, find_layout
from melonnet.tables.raw import RawTable, ReadRequest

Cells = NDArray[Any]  # (rows, columns) of objects, with "" for a blank
Merged = Sequence[tuple[tuple[int, int], tuple[int, int]]]  # first and last cells, from (0, 0)


def read_cells(
    cells: Cells,
    request: ReadRequest,
    facts: dict[str, str],
    merged: Merged = (),
    separator: str = "",
) -> Iterator[RawTable]:
    """Yield the table among the cells, or nothing if it has no rows."""
    options = request.options
    if options.transpose:
        cells, merged = _untitled(cells).T, [(first[::-1], last[::-1]) for first, last in merged]
    filled = np.flatnonzero([any(as_text(cell).strip() for cell in row) for row in cells])
    limits.check(cells.shape[1], limits.COLUMNS, "columns")
    reach = filled[:HEAD_ROWS].max(initial=0) + 1 + (options.header or 0)
    layout = find_layout(_texts(cells[:reach]), options.header, request.known)
    end = len(cells) - footer_length(_texts(cells[layout.start :][-TAIL_ROWS:]))
    kept = filled[(filled >= layout.start) & (filled < end)]
    if not len(kept):
        return
    notes = layout.notes + _fill_merged(cells, merged, layout.start)
    written = pd.DataFrame(cells[kept], columns=layout.names(cells.shape[1]), dtype=object)
    typed_in = [[c if isinstance(c, str) else "" for c in row] for row in cells[kept[:HEAD_ROWS]]]
    yield RawTable(
        written.infer_objects(),
        written.__getitem__,
        kept + 1,
        has_header=layout.header is not None,
        conventions=find_conventions(typed_in, separator, request.conventions),
        facts=facts | {"header row": layout.header_row},
        notes=notes,
        nameless=layout.nameless(cells.shape[1]),
        footer=dict(enumerate(cells[end:].tolist(), end + 1)),
    )


def read_frame(
    frame: pd.DataFrame, request: ReadRequest, kind: str, first_row: int = 1
) -> Iterator[RawTable]:
    """Yield the table of a format that names its columns and declares its categories."""
    facts = {"format": kind}
    if request.options.transpose:
        limits.check(frame.size, limits.SHEET_CELLS, "cells")
        cells = frame.astype(object).where(frame.notna(), "").to_numpy()
        yield from read_cells(np.vstack([frame.columns, cells]), request, facts)
    elif len(frame):
        rows = np.arange(first_row, first_row + len(frame))
        has_header = any(name != unnamed(at) for at, name in enumerate(frame.columns, 1))
        raw = RawTable(frame, frame.__getitem__, rows, has_header, request.conventions, facts)
        yield replace(raw, categories=set(frame.select_dtypes("category")))


def _texts(cells: Cells) -> list[list[str]]:
    return [[as_text(cell) for cell in row] for row in cells]


def _untitled(cells: Cells) -> Cells:
    """Blank the rows above the first with two cells, or a title would become a column."""
    tops = (at for at, row in enumerate(cells) if np.count_nonzero(row != "") > 1)
    cells[: next(tops, 0)] = ""
    return cells


def _fill_merged(cells: Cells, ranges: Merged, start: int) -> list[str]:
    """Repeat a group's merged label down its rows, which the file holds as blanks; and say so."""
    count = 0
    for (top, left), (bottom, _) in ranges:
        is_data = start <= top < min(bottom, len(cells) - 1) and left < cells.shape[1]
        if is_data and cells[top, left] != "" and cells[top + 1, left] == "":
            cells[top : bottom + 1, left] = cells[top, left]
            count += 1
    note = ntr(
        "{count:,} cell is merged over several rows, and is read into each.",
        "{count:,} cells are merged over several rows, and are read into each.",
        count,
    )
    return [note] if count else []
