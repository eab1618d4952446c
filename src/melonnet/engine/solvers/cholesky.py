"""The Cholesky factorisation A = UᵀU, on the engine's own matrix product.

For a few hundred rows it is faster than LAPACK's, and for thousands about as fast.
It is the recursive algorithm, written as a loop: once i rows are finished, the last s of them
update the next s, where s is the largest power of two that divides i. Rows that await updates are
stored negated, since the product only adds.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import Entry, aligned, inlined, kernel
from melonnet.engine.kernels.matmul import PANEL_BYTES, corner, dot, multiply
from melonnet.engine.kernels.pointers import Pointer, at, like, minimum, row_at
from melonnet.engine.kernels.simd import flush_subnormals, lanes, restore_subnormals
from melonnet.engine.kernels.tiles import KEEP, TILE_VECTORS, Matrix
from melonnet.engine.workspace import odd_lines


def padded_zeros(rows: int, columns: int, dtype: np.dtype[Any]) -> Array:
    """Return a matrix of zeros with at least those columns, whose rows start on cache lines."""
    words = dtype.itemsize // 4
    return aligned((rows, odd_lines(words * columns) // words), dtype)


def new_panel(dtype: np.dtype[Any]) -> Array:
    """Return the scratch memory that a matrix product needs."""
    return aligned((PANEL_BYTES // dtype.itemsize,), dtype)


class Cholesky:
    """The factor of an n×n matrix. Its memory serves one matrix after another."""

    def __init__(self, n: int, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self._factor, self._panel = padded_zeros(n, n, dtype), new_panel(dtype)

    def factorise(self, matrix: Array, diagonal: Array) -> bool:
        """Factorise matrix + diag(diagonal), and return whether that is positive definite.

        Only the upper triangle of the matrix's first n columns is read. `diagonal` is float64.
        """
        return _factorise[self.dtype](matrix, diagonal, self._factor, self._panel)

    def solve(self, right: Array) -> Array:
        """Return A⁻¹·right, for a vector."""
        _solve[self.dtype](self._factor, solution := right.astype(self.dtype))
        return solution

    def log_determinant(self) -> float:
        return 2 * float(np.log(self._factor.diagonal(), dtype=np.float64).sum())

    def inverse_diagonal(self) -> Array:
        """Return the diagonal of A⁻¹."""
        diagonal = np.zeros(len(self._factor), self.dtype)
        self._inverse.fill(0)
        _invert[self.dtype](self._factor, self._inverse, diagonal, self._panel)
        return diagonal

    @cached_property
    def _inverse(self) -> Array:
        return aligned(self._factor.shape, self.dtype)


@kernel
def add_gram(first: int, end: int, n: int, k: int, x: Matrix, c: Matrix, panel: Pointer) -> None:
    """Add XᵀX, for X of k×n, to C: to its rows from `first` to `end`, on and above the diagonal.

    Some values below the diagonal change too.
    """
    left, transposed = first - first % lanes(panel), Matrix(at(x.first, first), 1, x.down)
    while left < n:
        width, sums = minimum(TILE_VECTORS * lanes(panel), n - left), corner(c, first, left)
        height = minimum(end, left + width) - first
        multiply(height, width, k, transposed, corner(x, 0, left), sums, sums, KEEP, panel, panel)
        left += width


@inlined
def _whole_vectors(count: int, values: Pointer) -> int:
    vector: int = lanes(values)
    return -(-count // vector) * vector


@Entry
def _factorise(matrix: Array, diagonal: Array, factor: Array, scratch: Array) -> bool:
    mode, n, panel = flush_subnormals(), len(factor), at(scratch, 0)
    u, width = Matrix(at(factor, 0), factor.shape[1], 1), _whole_vectors(n, panel)
    for i in range(n):
        row, given = row_at(factor, i), row_at(matrix, i)
        for j in range(i, n):
            row[j] = -given[j]
        row[i] -= diagonal[i]
    is_definite = True
    for i in range(n):
        row, done = row_at(factor, i), i + 1
        if not row[i] < 0:  # NaN fails too
            is_definite = False
            break
        scale = like(row, -1) / math.sqrt(-row[i])
        for j in range(i, n):
            row[j] *= scale
        if done < n:
            size = done & -done
            finished = corner(u, done - size, 0)
            add_gram(done, minimum(done + size, n), width, size, finished, u, panel)
    restore_subnormals(mode)
    return is_definite


@Entry
def _solve(factor: Array, right: Array) -> None:
    n, x = len(factor), at(right, 0)
    for i in range(n):
        row = row_at(factor, i)
        x[i] = value = x[i] / row[i]
        for j in range(i + 1, n):
            x[j] -= value * row[j]
    for i in range(n - 1, -1, -1):
        row = row_at(factor, i)
        x[i] = (x[i] - dot(n - i - 1, at(row, i + 1), at(x, i + 1))) / row[i]


@Entry
def _invert(factor: Array, inverse: Array, diagonal: Array, scratch: Array) -> None:
    """Turn the zeros in `inverse` into U⁻ᵀ, and add its columns' sums of squares to `diagonal`."""
    mode, n, panel, pitch = flush_subnormals(), len(factor), at(scratch, 0), factor.shape[1]
    for i in range(n):
        row, scale, done = row_at(inverse, i), like(factor, -1) / row_at(factor, i)[i], i + 1
        row[i] = -1
        for j in range(done):
            row[j] *= scale
            at(diagonal, 0)[j] += row[j] * row[j]
        if done < n:
            size, sums = done & -done, Matrix(row_at(inverse, done), pitch, 1)
            multiply(
                minimum(size, n - done), _whole_vectors(done, panel), size,
                Matrix(at(row_at(factor, done - size), done), 1, pitch),
                Matrix(row_at(inverse, done - size), pitch, 1), sums, sums, KEEP, panel, panel,
            )  # fmt: skip
    restore_subnormals(mode)
