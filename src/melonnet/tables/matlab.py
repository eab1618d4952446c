"""Reading matrices from a MATLAB file, as the columns of one table."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import io, sparse

from melonnet.cells.names import distinct_names, find_name
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.tables import limits
from melonnet.tables.raw import RawTable, ReadRequest, refusing_damage
from melonnet.text import joined, printable, quoted

Shapes = Mapping[str, tuple[int, ...]]

_NOT_MATRICES = {"char", "struct", "object", "function", "opaque", "unknown"}
_VARIABLES_SHOWN = 20

_DAMAGED = mark("it is damaged, or no MATLAB file that SciPy reads ({error}).")
_NO_MATRIX = mark(
    "it holds no matrix. In MATLAB, save a table with writetable(T, 'T.csv'), "
    "or a struct's fields with save('S.mat', '-struct', 'S')."
)
_WHICH = mark(
    "it holds several variables: {variables}. "
    "Choose with {option}; several are joined along the side that they share."
)
_NO_SIDE = mark("the variables {variables} share no side, so they can't be joined.")
_NESTED = mark("the variable {name} has cells that hold more than one number or word.")
_WIDE = mark("Each row of {variables} is read as a sample. If each column is one, use {option}.")


def read_matlab(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    shapes = _choose(list_matrices(path), request.options.variable)
    limits.check(sum(map(prod, shapes.values())), limits.MATRIX_CELLS, "cells")
    in_columns, notes = _samples_in_columns(shapes, request)
    limits.check(_width(shapes, in_columns), limits.COLUMNS, "columns")
    with refusing_damage(_DAMAGED):
        loaded = io.loadmat(path, appendmat=False, variable_names=list(shapes))
        arrays = [loaded[name] for name in shapes]

    names, columns = [], []
    for name, array in zip(shapes, arrays, strict=True):
        parts = _plain(array, name) if name in in_columns else _plain(array, name).T
        names += [f"{name}_{at + 1}" for at in range(len(parts))] if len(parts) > 1 else [name]
        columns += list(parts)
    frame = pd.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))
    # A matrix's columns go by position, so that a model trained on P predicts for Pt.
    is_named = len(names) == len(shapes) or bool(request.known and set(request.known) <= set(names))
    rows, facts = np.arange(len(frame)) + 1, {"format": "MATLAB"}
    yield RawTable(frame, frame.__getitem__, rows, is_named, request.conventions, facts, notes)


def list_matrices(path: Path) -> Shapes:
    """Return the shape of each matrix in a file, by its name."""
    with refusing_damage(_DAMAGED):
        listing = _list_variables(path)
    return {
        name: shape
        for name, shape, kind in listing
        if kind not in _NOT_MATRICES and len(shape) == 2 and all(shape) and name[:2] != "__"
    }


def _list_variables(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Return each variable's name, shape and class, but for objects such as strings and tables."""
    with suppress(TypeError):  # which an object causes, as it has no shape
        return list(io.whosmat(path, appendmat=False))
    listing = []
    with path.open("rb") as file:
        for _, variable in io.matlab.varmats_from_mat(file):
            with suppress(TypeError):
                listing += io.whosmat(variable)
    return listing


def _choose(matrices: Shapes, wanted: tuple[str, ...]) -> Shapes:
    if not matrices:
        raise MelonError(tr(_NO_MATRIX))
    if wanted:
        names = [find_name(list(matrices), name, "matrix") for name in wanted]
        return {name: matrices[name] for name in names}
    tables = {name: shape for name, shape in matrices.items() if prod(shape) > 1}
    if len(tables) != 1:
        raise MelonError(tr(_WHICH, variables=_listed(matrices), option=option("variable")))
    return tables


def _samples_in_columns(shapes: Shapes, request: ReadRequest) -> tuple[set[str], list[str]]:
    """Return the variables that hold a sample in each column, and a note if that is in doubt."""
    sides = set.intersection(*map(set, shapes.values()))
    if not sides:
        raise MelonError(tr(_NO_SIDE, variables=_listed(shapes)))
    first_rows, first_columns = next(iter(shapes.values()))
    turned = {name for name, (_, columns) in shapes.items() if columns == first_columns}
    as_stored = {name for name, (rows, _) in shapes.items() if rows != first_rows}
    if len(sides) == 1 and first_rows != first_columns:
        return turned if first_columns in sides else as_stored, []
    if request.options.transpose:
        return turned, []
    if request.known:
        count = len(request.known)
        return min(as_stored, turned, key=lambda way: abs(_width(shapes, way) - count)), []
    if first_rows == 1:
        return turned, []
    note = tr(_WIDE, variables=_listed(shapes), option=option("transpose", True))
    return as_stored, [note] if first_columns >= first_rows else []


def _width(shapes: Shapes, in_columns: set[str]) -> int:
    return sum(shape[name not in in_columns] for name, shape in shapes.items())


def _plain(matrix: Any, name: str) -> NDArray[Any]:
    """Return a dense array in this machine's byte order, or a cell array's words and numbers."""
    array: NDArray[Any] = matrix.toarray() if sparse.issparse(matrix) else matrix
    if array.dtype != object:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if any(np.size(cell) > 1 or cell.dtype.kind not in "biufU" for cell in array.flat):
        raise MelonError(tr(_NESTED, name=quoted(name)))
    return np.array([[cell.item() if cell.size else "" for cell in row] for row in array], object)


def _listed(shapes: Shapes) -> str:
    each = [f"{printable(name)} ({rows} x {columns})" for name, (rows, columns) in shapes.items()]
    return joined(each[:_VARIABLES_SHOWN], len(each))
