"""Matrix products at the sizes of a mini-batch, where a call to BLAS costs as much as the work."""

from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.pointers import Pointer, at, maximum, minimum
from melonnet.engine.kernels.simd import VECTOR_BYTES, lanes
from melonnet.engine.kernels.tiles import (
    KEEP,
    THIN_VECTORS,
    TILE_VECTORS,
    Matrix,
    strip,
    thin_strip,
    transpose_four,
)
from melonnet.engine.kernels.vectors import (
    broadcast,
    load,
    load_first,
    store,
    store_first,
    sum_lanes,
)

_DEPTH = 96  # rows of B in a panel, which then stays in the nearest cache
PANEL_BYTES = _DEPTH * TILE_VECTORS * VECTOR_BYTES


@kernel
def multiply(
    m: int, n: int, k: int, a: Matrix, b: Matrix, d: Matrix, c: Matrix,
    epilogue: int, gate: Pointer, panel: Pointer,
) -> None:  # fmt: skip
    """Set C = A·B + D, for A of m×k and B of k×n, and apply `epilogue`. D may be C, or one row."""
    vector = lanes(panel)
    is_thin = m == 1 and b.across == 1  # a tile would compute it several times
    most = vector * (THIN_VECTORS if is_thin else TILE_VECTORS)
    # In place, rows that straddle cache lines, or that lie far apart, are slow.
    is_awkward = b.down % vector != 0 or b.down >= 128
    packs = b.across != 1 or (is_awkward and m > 16 and n > vector)
    step = k if is_thin else even_step(k, _DEPTH)
    top = 0
    while top < k:
        depth, left = minimum(step, k - top), 0
        ending, factors = epilogue if top + depth == k else KEEP, corner(a, 0, top)
        while left < n:
            width, terms = next_width(n - left, most, vector), corner(b, top, left)
            if packs:
                terms = pack(depth, width, terms, panel, most)
            start, sums, gates = corner(d, 0, left), corner(c, 0, left), at(gate, left)
            if is_thin:
                thin_strip(m, width, depth, factors, terms, start, sums, ending, gates)
            else:
                strip(m, width, depth, factors, terms, start, sums, ending, gates)
            left += width
        d, top = c, top + depth


@inlined
def corner(matrix: Matrix, row: int, column: int) -> Matrix:
    """Return the submatrix that starts at that row and column."""
    first, down, across = matrix
    return Matrix(at(first, row * down + column * across), down, across)


@inlined
def even_step(count: int, most: int) -> int:
    """Return the step that cuts `count` into nearly equal parts of at most `most`."""
    return -(-count // -(-count // most))


@inlined
def next_width(remaining: int, most: int, vector: int) -> int:
    """Return the next strip's width. Two middling strips beat a wide one and a narrow one."""
    return most - vector if most < remaining <= most + vector else minimum(most, remaining)


@inlined
def pack(rows: int, columns: int, b: Matrix, panel: Pointer, stride: int) -> Matrix:
    """Return a row-major copy of B in `panel`. B's rows or its columns must be contiguous."""
    first, down, across = b
    side = maximum(lanes(panel), 4)
    if across == 1:
        for i in range(rows):
            copy(columns, at(first, i * down), at(panel, i * stride))
    elif rows < 4 or columns < side:
        for i in range(rows):
            for j in range(columns):
                panel[i * stride + j] = first[j * across + i]
    else:  # the last squares overlap those before
        for square in range(-(-columns // side)):
            j = minimum(square * side, columns - side)
            for four in range(-(-rows // 4)):
                i = minimum(4 * four, rows - 4)
                transpose_four(at(first, j * across + i), across, at(panel, i * stride + j), stride)
    return Matrix(panel, stride, 1)


@inlined
def dot(n: int, x: Pointer, y: Pointer) -> float:
    sums, i = broadcast(x, 0), 0
    while i + lanes(x) <= n:
        sums, i = sums + load(x, i) * load(y, i), i + lanes(x)
    total: float = sum_lanes(sums + load_first(x, i, n - i) * load_first(y, i, n - i))
    return total


@inlined
def copy(n: int, source: Pointer, target: Pointer) -> None:
    last, i = n - lanes(source), 0
    while i < last:
        store(target, i, load(source, i))
        i += lanes(source)
    if last >= 0:
        store(target, last, load(source, last))
    else:
        store_first(target, 0, n, load_first(source, 0, n))
