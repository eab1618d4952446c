"""Converting any table in memory to an array of numbers or a pandas frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_list_like

from melonnet.cells.names import unnamed
from melonnet.errors import MelonError
from melonnet.messages import mark, tr

Tabular = Any  # a 2-D array of numbers, or a DataFrame
_POSITIONS = "positions in an array"  # marks a frame's numbering as ours, not the user's
_NUMPY_CELLS = {np.dtype(code).type for code in np.typecodes["AllInteger"] + "?efd"}
# Before pandas 3.1, `iat` made a Series for each cell.
_MAX_CELLS_BY_IAT = 20 if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else 0
_NO_COLUMNS = mark("X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
_NOT_2D = mark(
    "Expected a 2D table of rows and columns, but X has shape {shape}. Reshape your data with "
    "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
)


def as_tabular(X: Any) -> Tabular:
    """Take arrays, lists, dicts and any library's frames, copying as little as possible."""
    if hasattr(X, "toarray"):
        raise TypeError(
            tr("Sparse input is not supported. Pass a dense table, such as X.toarray().")
        )
    if not isinstance(X, np.ndarray | pd.DataFrame):
        X = _from_other(X)
    if isinstance(X, np.ndarray) and type(X) is not np.ndarray:
        X = X.astype(float).filled(np.nan) if np.ma.is_masked(X) else np.asarray(X)  # type: ignore[attr-defined]
    if X.ndim != 2:
        raise MelonError(tr(_NOT_2D, shape=X.shape))
    if not X.shape[1]:
        raise MelonError(tr(_NO_COLUMNS, shape=X.shape))
    X = _in_native_order(X)
    if isinstance(X, np.ndarray) and X.dtype.kind not in "biuf":
        return pd.DataFrame(X, columns=pd.RangeIndex(X.shape[1], name=_POSITIONS))
    return X


def _in_native_order(X: Tabular) -> Tabular:
    """Return X in this machine's byte order, which pandas needs. FITS files are big-endian."""
    if isinstance(X, np.ndarray):
        return X if X.dtype.isnative else X.astype(X.dtype.newbyteorder("="))
    dtypes = X.dtypes.tolist()
    swapped = [at for at, d in enumerate(dtypes) if isinstance(d, np.dtype) and not d.isnative]
    X = X.copy(deep=False) if swapped else X
    for at in swapped:
        X.isetitem(at, _in_native_order(X.iloc[:, at].to_numpy()))
    return X


def _from_other(X: Any) -> Tabular:
    if hasattr(type(X), "collect"):
        raise MelonError(tr("X is a lazy frame. Pass its rows, such as X.collect()."))
    if hasattr(type(X), "map_partitions"):
        raise MelonError(tr("A Dask frame can't be used here. Pass its rows, such as X.compute()."))
    if hasattr(X, "columns"):
        import narwhals

        frame = narwhals.from_native(X, eager_only=True)
        return pd.DataFrame({column.name: _series(column) for column in frame.iter_columns()})
    if isinstance(X, Mapping):
        return _from_columns(X) if all(map(is_list_like, X.values())) else pd.DataFrame([dict(X)])
    if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
        return pd.DataFrame(X)
    try:
        array = np.asarray(X)
    except ValueError:
        raise MelonError(tr("The rows of X differ in length.")) from None
    # NumPy would turn the numbers beside text into text.
    return np.asarray(X, object) if array.dtype.kind in "US" else array


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    try:
        return pd.DataFrame(dict(columns))
    except ValueError:
        raise MelonError(tr("The columns of X differ in length.")) from None


def lone_row(X: Any) -> Mapping[Any, Any] | None:
    """Return the cells by name if X is one row: a dict, a list of one dict, or a frame."""
    if isinstance(X, pd.DataFrame):
        is_row = len(X) == 1 and X.columns.is_unique
        return dict(zip(X.columns.tolist(), cells_by_row(X)[0], strict=True)) if is_row else None
    row = X[0] if isinstance(X, list | tuple) and len(X) == 1 else X
    return row if isinstance(row, dict) else None


def cells_by_row(table: Tabular) -> list[list[Any]]:
    """Return a short table's cells, with numbers as Python's own."""
    if isinstance(table, pd.DataFrame):
        table = [_first_row(table)] if len(table) == 1 else table.to_numpy(object)
    return [[cell.item() if type(cell) in _NUMPY_CELLS else cell for cell in row] for row in table]


def _first_row(frame: pd.DataFrame) -> Any:
    if (width := frame.shape[1]) > _MAX_CELLS_BY_IAT:
        return frame.iloc[0].to_numpy()
    cells = frame.iat
    return [cells[0, at] for at in range(width)]


def _series(column: Any) -> pd.Series:
    """Convert a Narwhals column to pandas, without needing Arrow."""
    import narwhals

    times = narwhals.Datetime, narwhals.Date, narwhals.Duration
    if column.dtype.is_numeric() or column.dtype in times:
        return pd.Series(column.to_numpy())
    is_category = column.dtype in (narwhals.Categorical, narwhals.Enum)
    return pd.Series(column.to_list(), dtype="category" if is_category else object)


def header(table: Tabular, sought: Sequence[str] = ()) -> list[str] | None:
    """Return the columns' names, or None if they are pandas's numbering and not `sought`."""
    if isinstance(table, np.ndarray) or table.columns.name == _POSITIONS:
        return None
    labels = table.columns.tolist()
    names = [str(label) for label in labels]
    is_numbering = labels == list(range(len(labels)))
    return None if is_numbering and not (sought and set(sought) <= set(names)) else names


def names_of(table: Tabular) -> list[str]:
    return header(table) or [unnamed(at + 1) for at in range(table.shape[1])]


def column_at(table: Tabular, position: int) -> pd.Series:
    if isinstance(table, np.ndarray):
        return pd.Series(table[:, position], copy=False)
    return table.iloc[:, position]


def take_rows(table: Tabular, rows: NDArray[Any]) -> Tabular:
    return table[rows] if isinstance(table, np.ndarray) else table.iloc[rows]
