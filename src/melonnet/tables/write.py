"""Writing tables so that a user's text stays text."""

import codecs
import csv
import io
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from melonnet.cells.numbers import is_number
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.files import PathLike, replacing
from melonnet.messages import mark, tr
from melonnet.tables import limits
from melonnet.tables.parquet import own_parquet_columns, write_parquet
from melonnet.text import commas, narrow, printable

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_SEPARATORS, ".xlsx", ".parquet")
_FORMULA_START = re.compile(r"\s*[-+=@－＋＝＠]")
# One search of a column's joined cells clears most columns, negative numbers included.
_MAY_HOLD_FORMULA = re.compile(r"\0\s*+(?!-[0-9]+\.?[0-9]*(?:e-?[0-9]+)?\0)[-+=@－＋＝＠]")


def check_format(path: PathLike) -> None:
    """Refuse, before any long work, an output whose format can't be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        problem = mark("Can't tell which format to write {file} in. End its name in {endings}.")
        raise MelonError(tr(problem, file=path, endings=commas(_FORMATS)))


def own_columns(path: PathLike) -> list[str] | None:
    """Return the columns of a file that looks written by `write_blocks`, or else None."""
    check_format(path)
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from melonnet.tables.excel.write import own_sheet_columns

        return own_sheet_columns(path)
    if suffix == ".parquet":
        return own_parquet_columns(path)
    with path.open("rb") as file:
        line = file.readline(limits.ROW_LENGTH)
    if not (line.startswith(codecs.BOM_UTF8) and line.endswith(b"\r\n")):
        return None
    header = line.decode("utf-8-sig", "replace").splitlines()[:1]
    return next(csv.reader(header, delimiter=_SEPARATORS[suffix]))


def write_blocks(blocks: Iterable[pd.DataFrame], path: PathLike | None) -> int:
    """Write one table in the format that `path` ends in, or as CSV to standard output.

    Returns how many cells got an apostrophe, so that a spreadsheet won't run them as formulas.
    """
    if path is None:
        return _write_text(blocks, _print, ",", for_terminal=True)
    check_format(path)
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft:
        if suffix in _SEPARATORS:
            # Without the byte-order mark, Excel reads UTF-8 as the local code page.
            with draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
                return _write_text(blocks, file.write, _SEPARATORS[suffix], for_terminal=False)
        if suffix == ".xlsx":
            from melonnet.tables.excel.write import write_xlsx

            write_xlsx(blocks, draft)
        else:
            write_parquet(blocks, draft)
    return 0


def _print(text: str) -> None:
    """Print in UTF-8, since the locale's encoding may lack the table's characters."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def _write_text(
    blocks: Iterable[pd.DataFrame],
    write: Callable[[str], object],
    separator: str,
    for_terminal: bool,
) -> int:
    guarded = 0
    for number, block in enumerate(blocks):
        columns = []
        for name, values in block.items():
            cells = ([str(name)] if number == 0 else []) + _spell(values)
            guarded += _guard_formulas(cells)
            if for_terminal and not "".join(cells).isprintable():
                cells = [re.sub(r"[^\n\t]+", lambda run: printable(run[0]), c) for c in cells]
            columns.append(cells)
        text = io.StringIO()
        ending = "\n" if for_terminal else "\r\n"
        writer = csv.writer(text, delimiter=separator, lineterminator=ending)
        writer.writerows(zip(*columns, strict=True))
        write(text.getvalue())
    return guarded


def _spell(values: pd.Series) -> list[str]:
    if values.dtype == np.float64:  # the same digits as NumPy's, in less time
        cells = [repr(cell).removesuffix(".0") for cell in values.tolist()]
    elif values.dtype.kind == "f":  # NumPy's own spelling adds no false digits to a float32
        cells = [cell.removesuffix(".0") for cell in values.to_numpy().astype(str).tolist()]
    else:
        cells = [cell if type(cell) is str else as_text(cell) for cell in values.tolist()]
    for position in values.isna().to_numpy().nonzero()[0]:
        cells[position] = ""
    return cells


def _guard_formulas(cells: list[str]) -> int:
    """Put an apostrophe before each cell that a spreadsheet would run, and count them."""
    joined = "\0".join(["", *cells, ""])
    if joined.count("\0") == len(cells) + 1 and not _MAY_HOLD_FORMULA.search(joined):
        return 0
    formulas = [position for position, cell in enumerate(cells) if _is_formula(cell)]
    for position in formulas:
        cells[position] = "'" + cells[position]
    return len(formulas)


def _is_formula(cell: str) -> bool:
    if not _FORMULA_START.match(cell):
        return False
    bare = narrow(cell).strip()
    return bool(bare.strip("+-")) and not is_number(bare)
