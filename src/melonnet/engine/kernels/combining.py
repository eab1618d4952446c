"""Products with a sparse matrix, each of whose lines combines a few rows of a dense one.

The dense matrix is in two parts, both n wide. Pick r is row r of `upper` if r isn't negative, and
otherwise row ~r of `lower`. Line i has the picks and values from `ends[i]` to `ends[i + 1]`.
"""

from typing import NamedTuple

from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.matmul import next_width
from melonnet.engine.kernels.pointers import Pointer, at, lesser, like
from melonnet.engine.kernels.simd import lanes
from melonnet.engine.kernels.vectors import WIDE, broadcast, broadcast_wide, load, load_wide, store


class Lines(NamedTuple):
    total: int
    ends: Pointer
    picks: Pointer
    values: Pointer


@kernel
def combine(lines: Lines, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int) -> None:
    """Row i of `out` = Σ value·(picked row). If `out` is `lower`, a line may pick earlier ones."""
    vector, left = lanes(out), 0
    while _fits_wide(n - left, vector):
        for i in range(lines.total):
            sums = broadcast_wide(out, 0)
            for p in range(lines.ends[i], lines.ends[i + 1]):
                row = _picked(lines.picks[p], n, upper, lower)
                sums = sums + broadcast_wide(out, lines.values[p]) * load_wide(row, left)
            store(out, i * down + left, sums)
        left += WIDE * vector
    while left < n:
        width = next_width(n - left, 4 * vector, vector) if n >= vector else 1
        j1, j2, j3 = _spread(width, vector)
        for i in range(lines.total):
            target = at(out, i * down + left)
            if n < vector:
                total = like(out, 0)
                for p in range(lines.ends[i], lines.ends[i + 1]):
                    total += lines.values[p] * _picked(lines.picks[p], n, upper, lower)[left]
                target[0] = total
                continue
            a = b = c = d = broadcast(out, 0)
            for p in range(lines.ends[i], lines.ends[i + 1]):
                row = at(_picked(lines.picks[p], n, upper, lower), left)
                value = broadcast(out, lines.values[p])
                a, b = a + value * load(row, 0), b + value * load(row, j1)
                c, d = c + value * load(row, j2), d + value * load(row, j3)
            store(target, 0, a)
            store(target, j1, b)
            store(target, j2, c)
            store(target, j3, d)
        left += width


@kernel
def distribute(
    lines: Lines, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int
) -> None:
    """The way back through `combine`: add value·(row i of `out`) to each row that line i picks."""
    vector, left = lanes(out), 0
    while _fits_wide(n - left, vector):
        for i in range(lines.total - 1, -1, -1):
            terms = load_wide(out, i * down + left)
            for p in range(lines.ends[i], lines.ends[i + 1]):
                row = _picked(lines.picks[p], n, upper, lower)
                factor = broadcast_wide(out, lines.values[p])
                store(row, left, load_wide(row, left) + factor * terms)
        left += WIDE * vector
    while left < n:
        width = next_width(n - left, 4 * vector, vector) if n >= vector else 1
        j1, j2, j3 = _spread(width, vector)
        for i in range(lines.total - 1, -1, -1):
            source = at(out, i * down + left)
            if n < vector:
                for p in range(lines.ends[i], lines.ends[i + 1]):
                    _picked(lines.picks[p], n, upper, lower)[left] += lines.values[p] * source[0]
                continue
            a, b, c, d = load(source, 0), load(source, j1), load(source, j2), load(source, j3)
            for p in range(lines.ends[i], lines.ends[i + 1]):
                row = at(_picked(lines.picks[p], n, upper, lower), left)
                value = broadcast(out, lines.values[p])
                e, f = load(row, 0) + value * a, load(row, j1) + value * b
                g, h = load(row, j2) + value * c, load(row, j3) + value * d
                store(row, 0, e)
                store(row, j1, f)
                store(row, j2, g)
                store(row, j3, h)
        left += width


@inlined
def _fits_wide(remaining: int, vector: int) -> bool:
    """What a wide strip leaves must be nothing, or fill a vector."""
    return remaining == WIDE * vector or remaining >= (WIDE + 1) * vector


@inlined
def _spread(width: int, vector: int) -> tuple[int, int, int]:
    """Where three more vectors start, so that four cover `width` values. They may overlap."""
    last = width - vector
    return lesser(vector, last), lesser(2 * vector, last), last


@inlined
def _picked(pick: int, n: int, upper: Pointer, lower: Pointer) -> Pointer:
    return at(upper, pick * n) if pick >= 0 else at(lower, ~pick * n)
