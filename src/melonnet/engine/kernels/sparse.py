"""Products that skip the zeros in A. After a ReLU, more than half of a layer's outputs are zero."""

from collections.abc import Sequence
from itertools import pairwise

from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.matmul import corner, even_step, next_width, pack
from melonnet.engine.kernels.pointers import Pointer, as_integers, at, lesser
from melonnet.engine.kernels.simd import VECTOR_BYTES, lanes
from melonnet.engine.kernels.tiles import KEEP, PICKED_VECTORS, Matrix, picked_strip

_WIDE = 192  # columns of B, to repay listing the values of A
_ROWS, _DEPTH = 256, 96  # of A at a time; so many rows of B fill most of the nearest cache
SCRATCH_VALUES = _DEPTH * PICKED_VECTORS * VECTOR_BYTES // 4 + _ROWS * (2 * _DEPTH + 1)


def pays(sizes: Sequence[int], activation: str, batch: int) -> bool:
    """Only with AVX2's vectors: beside AVX-512's, the listing costs as much as it saves."""
    is_wide = any(min(pair) >= _WIDE for pair in pairwise(sizes[1:]))
    return VECTOR_BYTES == 32 and activation == "relu" and is_wide and batch >= 64


@inlined
def is_large(m: int, n: int, k: int) -> bool:
    return n >= _WIDE and m >= 64 and k >= 64


@kernel
def multiply_sparse(
    m: int, n: int, k: int, a: Matrix, b: Matrix, d: Matrix, c: Matrix,
    finish: int, gate: Pointer, panel: Pointer,
) -> None:  # fmt: skip
    """Gives the same sums as `matmul.multiply`."""
    most, step = PICKED_VECTORS * lanes(panel), even_step(k, _DEPTH)
    values = at(panel, _DEPTH * most)
    picks = as_integers(at(values, _ROWS * _DEPTH))
    counts = at(picks, _ROWS * _DEPTH)
    for top in range(0, k, step):
        depth = lesser(step, k - top)
        ending = finish if top + depth == k else KEEP
        for first in range(0, m, _ROWS):
            rows = lesser(_ROWS, m - first)
            for i in range(rows):
                counts[i] = _list_row(
                    depth, corner(a, first + i, top).first, a.across, most,
                    at(values, i * _DEPTH), at(picks, i * _DEPTH),
                )  # fmt: skip
            left = 0
            while left < n:
                width = next_width(n - left, most, lanes(panel))
                pack(depth, width, corner(b, top, left), panel, most)
                for i in range(rows):
                    row = first + i
                    picked_strip(
                        1, width, counts[i], Matrix(at(values, i * _DEPTH), 0, 1),
                        Matrix(panel, at(picks, i * _DEPTH), 1), corner(d, row, left),
                        corner(c, row, left), ending, at(gate, row * c.down + left),
                    )  # fmt: skip
                left += width
        d = c


@inlined
def _list_row(n: int, a: Pointer, across: int, stride: int, values: Pointer, picks: Pointer) -> int:
    """Every value is written, and a zero is then written over: a branch would be mispredicted."""
    count = 0
    for p in range(n):
        values[count] = value = a[p * across]
        picks[count] = p * stride
        count += value != 0
    return count
