"""Checking a user's `y`, and converting it to a matrix with a column for each target."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from melonnet.cells.infer import parse
from melonnet.cells.readings import Reading
from melonnet.encoding.columns import Floats
from melonnet.encoding.frames import header
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import quoted

_PLAIN_OBJECTS = ("boolean", "integer", "floating", "mixed-integer-float")
_WRONG_SHAPE = mark("y must have one column or several, but has shape {shape}.")
_WRONG_WIDTH = mark("y has {found} column(s), but the model predicts {ours}.")
_GAPS = mark(
    "The target {name} is missing (NaN) in {count:,} row(s), first in row {row}. "
    "Leave those rows out."
)
NO_VALUES = mark("The target {name} is missing (NaN) in every row.")


def as_target_array(y: Any) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Return `y` as a matrix with a column for each target, and their names."""
    if y is None:
        raise MelonError(tr("Training requires y to be passed, but the target y is None."))
    values = _as_array(y)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise MelonError(tr(_WRONG_SHAPE, shape=values.shape))
    if values.ndim == 1:
        return values[:, None], (str(getattr(y, "name", None) or "y"),)
    names = header(y) if isinstance(y, pd.DataFrame) else getattr(y, "columns", None)
    return values, tuple(map(str, names or (f"y{j + 1}" for j in range(values.shape[1]))))


def _as_array(y: Any) -> NDArray[Any]:
    try:
        values = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError:
        raise MelonError(tr("The rows of y differ in length.")) from None
    if np.ma.is_masked(y):
        return np.where(y.mask, np.array(None), values)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        # NumPy turns whatever is beside text into text, so a gap would become the class "nan".
        cells = np.asarray(y, object)
        return values if infer_dtype(cells.ravel(), skipna=False) == "string" else cells
    if values.dtype == object and infer_dtype(values.ravel(), skipna=False) in _PLAIN_OBJECTS:
        return np.array(values.tolist())  # scikit-learn's metrics refuse numbers held as objects
    return values


def as_quantities(y: Any) -> Floats:
    """Return `y` as a matrix of numbers."""
    return as_numbers(*as_target_array(y))


def take_targets(y: Any, rows: NDArray[Any]) -> pd.DataFrame:
    values, names = as_target_array(y)
    return pd.DataFrame(
        values[rows], columns=list(names), dtype=values.dtype if values.dtype == object else None
    )


def in_model_order(y: Any, names: tuple[str, ...]) -> NDArray[Any]:
    values, given = as_target_array(y)
    if len(given) != len(names):
        raise MelonError(tr(_WRONG_WIDTH, found=len(given), ours=len(names)))
    reordered = given != names and sorted(given) == sorted(names)
    return values[:, [given.index(name) for name in names]] if reordered else values


def as_numbers(values: NDArray[Any], names: tuple[str, ...]) -> Floats:
    if values.dtype.kind not in "biuf" or np.isinf(values).any():
        columns = zip(values.T, names, strict=True)
        values = np.column_stack([parse(pd.Series(c), Reading("number"), n) for c, n in columns])
    if len(names) == 1:
        refuse_gaps(values, names)
    return values.astype(np.float64, copy=False)


def refuse_gaps(values: NDArray[Any], names: tuple[str, ...]) -> None:
    gaps = pd.isna(values)
    if gaps.any():
        row, column = np.argwhere(gaps)[0]
        count = gaps[:, column].sum()
        raise MelonError(tr(_GAPS, name=quoted(names[column]), count=count, row=row + 1))
