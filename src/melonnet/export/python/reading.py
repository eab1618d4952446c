"""How an exported module reads a table.

This code is copied into the module, so it must suit Python 3.9 and need only NumPy.
"""

import datetime as dt
import unicodedata
import warnings
from math import inf, nan  # noqa: F401, since the model's own numbers may be either
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FLAGS = {"true": 1, "yes": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "0": 0, "0.0": 0}


class Number(NamedTuple):
    """A column of numbers, of booleans as 0 and 1, or of dates as days since 1970."""

    name: str
    kind: str
    gaps: set[str]  # their spellings, in lower case
    had_gaps: bool  # in training
    blank: bool  # in all of training, so that it may be absent or hold anything
    missing: tuple[float, ...]  # numbers that stand for a gap
    usual: tuple[float, float]  # a value outside is far from any in training
    decimal: str
    allows_gaps: bool

    def numbers(self, cells: NDArray[Any]) -> NDArray[Any]:
        if cells.dtype.kind in "biuf" and self.kind == "number":
            values = cells.astype(float)
        else:
            values = np.array([self.read(cell, row) for row, cell in enumerate(cells, 1)], float)
        values[np.isin(values, self.missing) | (self.blank & np.isinf(values))] = nan
        refused = np.isinf(values) if self.allows_gaps else ~np.isfinite(values)
        if refused.any():
            raise self.refusal(float(values[refused][0]), int(refused.argmax()) + 1)
        low, high = self.usual
        warn((values < low) | (values > high), f"a value of {self.name!r} far outside its range")
        warn(np.isnan(values) & (not self.had_gaps), f"a gap in {self.name!r}, unlike training")
        return values

    def read(self, cell: Any, row: int) -> float:
        if is_gap(cell, self.gaps):
            return nan
        try:
            if self.kind == "date":
                return days_since_1970(cell)
            if self.kind == "boolean":
                return FLAGS[as_text(cell).lower()]
            if isinstance(cell, str) and self.decimal == ",":  # 1.234 may be a thousand: refuse it
                return float(cell.translate(str.maketrans(",.", ".,")))
            return cell.total_seconds() if isinstance(cell, dt.timedelta) else float(cell)
        except (KeyError, TypeError, ValueError):
            if self.blank:
                return nan
            raise self.refusal(str(cell), row) from None

    def refusal(self, cell: object, row: int) -> ValueError:
        wanted = {"boolean": "true or false", "date": "a date such as 2024-03-01"}
        return ValueError(
            f"The column {self.name!r} has {cell!r} in row {row}, "
            f"but needs {wanted.get(self.kind, 'a plain, finite number')}."
        )


class Category(NamedTuple):
    """A column of text. A cell's number is a code, or NaN for what training never saw."""

    name: str
    gaps: set[str]
    had_gaps: bool
    blank: bool
    codes: dict[str, int]
    other_code: float
    gap_code: float

    def numbers(self, cells: NDArray[Any]) -> NDArray[Any]:
        gaps = [is_gap(cell, self.gaps) for cell in cells]
        found = [self.gap_code if gaps[at] else self.code(cell) for at, cell in enumerate(cells)]
        unseen = [code is None and bool(self.codes) for code in found]
        warn(unseen, f"a category of {self.name!r} that is rare or new")
        warn([] if self.had_gaps else gaps, f"a gap in {self.name!r}, unlike training")
        return np.array([self.other_code if code is None else code for code in found], float)

    def code(self, cell: Any) -> Any:
        text = as_text(cell)
        return self.codes.get(text, self.codes.get(text.casefold()))


def read(table: Any, columns: list[Any], named: bool) -> NDArray[Any]:
    """Return a matrix with a number for each cell.

    Columns are found by name, ignoring case and spaces, or else by position.
    """
    if not hasattr(table, "columns") and not hasattr(table, "keys"):
        rows = table if isinstance(table, np.ndarray) else np.array(table, object)
        if rows.ndim != 2:
            raise ValueError("Give a mapping from names to columns, or a list of rows.")
        table, named = dict(enumerate(rows.T)), False
    found = keys = list(getattr(table, "columns", table))
    if named:
        exact, loose = {str(key): key for key in keys}, {normal_name(str(key)): key for key in keys}
        found = [exact.get(column.name, loose.get(normal_name(column.name))) for column in columns]
    if None in found and keys == list(range(len(keys))):
        found = keys
    if len(found) != len(columns):
        raise ValueError(f"The model needs {len(columns)} columns, not {len(found)}.")
    if lacking := [c.name for at, c in enumerate(columns) if found[at] is None and not c.blank]:
        raise ValueError(f"The table lacks the column {lacking[0]!r}.")
    given = [key for key in found if key is not None]
    if len(set(given)) < len(given):
        raise ValueError(f"The model needs {len(given)} columns, not {len(set(given))}.")
    cells = {key: as_array(table[key]) for key in given}
    if len(lengths := {len(column) for column in cells.values()}) > 1:
        raise ValueError("The columns differ in length.")
    absent = np.full(max(lengths, default=0), None)
    return np.column_stack(
        [c.numbers(cells.get(found[at], absent)) for at, c in enumerate(columns)]
    )


def warn(rows: Any, unusual: str) -> None:
    if count := np.count_nonzero(rows):
        warnings.warn(f"{count} row(s) have {unusual}.", stacklevel=2)


def normal_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def as_array(column: Any) -> NDArray[Any]:
    cells = np.atleast_1d(np.asarray(column, None if hasattr(column, "dtype") else object))
    if cells.ndim > 1:
        raise ValueError(f"Each column must be one list of values, not of shape {cells.shape}.")
    if cells.dtype.kind in "mM":
        return cells.astype(f"{cells.dtype.kind}8[us]").astype(object)
    return cells


def is_gap(cell: Any, spellings: set[str]) -> bool:
    """Return whether a cell is missing. NaN, NaT and pandas's NA are known by how they print."""
    return cell is None or as_text(cell).lower() in spellings


def as_text(cell: Any) -> str:
    """Return a cell as a person would type it, so that 3 and 3.0 are both "3"."""
    if isinstance(cell, (float, np.floating)) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    if isinstance(cell, dt.datetime):
        return str(cell).removesuffix(" 00:00:00")
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return " ".join(text.split())


def days_since_1970(cell: Any) -> float:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime.fromisoformat(str(cell).strip().replace("Z", "+00:00"))
    since = cell.replace(tzinfo=None) - dt.datetime(1970, 1, 1)
    return float((since - (cell.utcoffset() or dt.timedelta())) / dt.timedelta(days=1))


def array(dtype: str, shape: tuple[int, ...], text: str) -> NDArray[Any]:
    return np.array(text.split(), float).astype(dtype).reshape(shape)
