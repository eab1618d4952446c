"""Products that skip the zeros in A. After a ReLU, more than half of a layer's outputs are zero."""

from collections.abc import Sequence
from itertools import pairwise

from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.matmul import corner, even_step, next_width, pack
from melonnet.engine.kernels.pointers import Pointer, as_integers, at, minimum
from melonnet.engine.kernels.simd import VECTOR_BYTES, lanes
from melonnet.engine.kernels.tiles import INDEXED_VECTORS, KEEP, Matrix, indexed_strip

_WIDE = 192  # columns of B, to repay listing the values of A
_ROWS, _DEPTH = 256, 96  # of A at a time; so many rows of B fill most of the nearest cache
SCRATCH_VALUES = _DEPTH * INDEXED_VECTORS * VECTOR_BYTES // 4 + _ROWS * (2 * _DEPTH + 1)


def is_worthwhile(sizes: Sequence[int], activation: str, batch: int) -> bool:
    """Return whether skipping zeros saves time. It does with AVX2, but not with AVX-512."""
    is_wide = any(min(pair) >= _WIDE for pair in pairwise(sizes[1:]))
    return VECTOR_BYTES == 32 and activation == "relu" and is_wide and batch >= 64


@inlined
def is_large(m: int, n: int, k: int) -> bool:
    return n >= _WIDE and m >= 64 and k >= 64


@kernel
def multiply_sparse(
    m: int, n: int, k: int, a: Matrix, b: Matrix, d: Matrix, c: Matrix,
    epilogue: int, gate: Pointer, panel: Pointer,
) -> None:  # fmt: skip
    """Compute the same sums as `matmul.multiply`, from A's nonzero values alone."""
    most, step = INDEXED_VECTORS * lanes(panel), even_step(k, _DEPTH)
    values = at(panel, _DEPTH * most)
    offsets = as_integers(at(values, _ROWS * _DEPTH))
    counts = at(offsets, _ROWS * _DEPTH)
    for top in range(0, k, step):
        depth = minimum(step, k - top)
        ending = epilogue if top + depth == k else KEEP
        for first in range(0, m, _ROWS):
            rows = minimum(_ROWS, m - first)
            for i in range(rows):
                counts[i] = _list_row(
                    depth, corner(a, first + i, top).first, a.across, most,
                    at(values, i * _DEPTH), at(offsets, i * _DEPTH),
                )  # fmt: skip
            left = 0
            while left < n:
                width = next_width(n - left, most, lanes(panel))
                pack(depth, width, corner(b, top, left), panel, most)
                for i in range(rows):
                    row = first + i
                    indexed_strip(
                        1, width, counts[i], Matrix(at(values, i * _DEPTH), 0, 1),
                        Matrix(panel, at(offsets, i * _DEPTH), 1), corner(d, row, left),
                        corner(c, row, left), ending, at(gate, row * c.down + left),
                    )  # fmt: skip
                left += width
        d = c


@inlined
def _list_row(
    n: int, a: Pointer, across: int, stride: int, values: Pointer, offsets: Pointer
) -> int:
    """List a row's nonzero values and count them, without a branch, which would be mispredicted."""
    count = 0
    for p in range(n):
        values[count] = value = a[p * across]
        offsets[count] = p * stride
        count += value != 0
    return count
