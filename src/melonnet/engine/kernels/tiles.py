"""The innermost loop of a matrix product: a tile of sums that stay in the vector registers."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from melonnet.engine.kernels.pointers import I64, Pointer, intrinsic
from melonnet.engine.kernels.simd import VECTOR_BYTES, X86, VectorCode

# A tile's sums, a row of B and one value of A must all fit in the registers: 16 of them, or 32.
TILE_ROWS = 4
TILE_VECTORS = 3 if X86 and VECTOR_BYTES < 64 else 4
THIN_VECTORS, INDEXED_VECTORS = 4, 8

# The epilogues. Where s is a sum and g the gate's value in the same place, they store:
# s itself; max(s, 0); s where g > 0, and 0 elsewhere; s·g.
KEEP, RECTIFY, MASK, SCALE = range(4)


class Matrix(NamedTuple):
    first: Pointer
    down: Any  # the distance to the next row; or for B, a pointer to a list of where each starts
    across: int  # and to the next column


def _emit_tiles(vectors: VectorCode, height: int, width: int, args: Any) -> None:
    """Emit a column of tiles, each of `height` rows by `width` vectors.

    The last tile repeats the last row as needed, which costs less than a branch.
    """
    builder = vectors.builder
    m, n, k, *matrices, epilogue, gate = args
    a, b, d, c = (Matrix(*cgutils.unpack_tuple(builder, each, 3)) for each in matrices)
    line = vectors.row(width, n)
    last, zero = builder.sub(m, I64(1)), vectors.type(None)

    def step(start: Any, count: Any, distance: Any) -> Any:
        return builder.gep(start, [builder.mul(count, distance)])

    def load(start: Any, down: Any) -> list[Any]:
        return [each for row in rows for each in line.load(step(start, row, down))]

    def store(values: list[Any]) -> None:
        for i, row in enumerate(rows):
            line.store(values[i * width : (i + 1) * width], step(c.first, row, c.down))

    with cgutils.for_range_slice(builder, I64(0), m, I64(height)) as (top, _):
        rows = [builder.add(top, I64(i)) for i in range(height)]
        rows = [builder.select(builder.icmp_signed("<", row, m), row, last) for row in rows]
        starts, a_rows = load(d.first, d.down), [step(a.first, row, a.down) for row in rows]

        before, loop, after = builder.block, *map(builder.append_basic_block, ("sum", "summed"))
        builder.cbranch(builder.icmp_signed(">", k, I64(0)), loop, after)
        builder.position_at_end(loop)
        index, *carried = (builder.phi(each.type) for each in (k, *starts))
        if isinstance(b.down.type, ir.IntType):
            b_start = step(b.first, index, b.down)
        else:
            b_start = builder.gep(b.first, [builder.load(builder.gep(b.down, [index]))])
        b_row, totals = line.load(b_start), list[Any]()
        for a_row in a_rows:
            factor = vectors.splat(builder.load(step(a_row, index, a.across)))
            for term in b_row:
                totals.append(vectors.multiply_add(factor, term, carried[len(totals)]))
        following = builder.add(index, I64(1))
        builder.cbranch(builder.icmp_signed("<", following, k), loop, after)
        builder.position_at_end(after)
        sums = [builder.phi(vectors.type) for _ in starts]
        for phi, first, later in zip(
            [index, *carried, *sums], [I64(0), *starts, *starts], [following, *totals, *totals],
            strict=True,
        ):  # fmt: skip
            phi.add_incoming(first, before)
            phi.add_incoming(later, loop)

        def if_epilogue(how: int) -> Any:
            return builder.if_then(builder.icmp_signed("==", epilogue, I64(how)))

        with if_epilogue(KEEP):
            store(sums)
        with if_epilogue(RECTIFY):
            store([vectors.where(total, "<", zero, zero, total) for total in sums])
        with if_epilogue(MASK):
            pairs = zip(load(gate, c.down), sums, strict=True)
            store([vectors.where(g, ">", zero, s, zero) for g, s in pairs])
        with if_epilogue(SCALE):
            store(list(map(builder.fmul, load(gate, c.down), sums)))


def _strip_of(height: int, most_vectors: int) -> Callable[..., Any]:
    """Return an intrinsic for C = A·B + D, where C is m×n and at most `most_vectors` wide.

    The gate is laid out like C. The rows of B, D and C must be contiguous.
    """

    def strip(
        _: Any, m: Any, n: Any, k: Any, a: Any, b: Any, d: Any, c: Any, epilogue: Any, gate: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            vectors = VectorCode.filling_registers(context, builder, gate)
            for width in vectors.cases(args[1], most_vectors):
                # Four sums alone would each wait for itself.
                _emit_tiles(vectors, 2 * height if width == 1 < height else height, width, args)

        size = types.int64
        return types.void(size, size, size, a, b, d, c, size, gate), generate

    return intrinsic(strip)


strip, thin_strip = _strip_of(TILE_ROWS, TILE_VECTORS), _strip_of(1, THIN_VECTORS)
indexed_strip = _strip_of(1, INDEXED_VECTORS)


@intrinsic
def transpose_four(_: Any, source: Any, source_down: Any, target: Any, target_down: Any) -> Any:
    """Transpose a block that is four values wide and one vector high."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = VectorCode.filling_registers(context, builder, source)
        count = max(vectors.count, 4)
        fours = VectorCode(builder, vectors.type.element, 4)
        rows = [fours.load(args[0], builder.mul(args[1], I64(i))) for i in range(count)]
        while len(rows) > 4:  # row i joins row i + 4, and so on: loads can do that for nothing
            half, both = len(rows) // 2, list(range(2 * rows[0].type.count))
            pairs = [(i, i + 4) for i in range(2 * half) if i % 8 < 4]
            rows = [fours.shuffle(rows[i], rows[j], both) for i, j in pairs]
        for _ in range(2):  # two perfect shuffles, within each four
            halves = [
                [
                    at + start + offset
                    for at in range(0, count, 4)
                    for offset in (0, count, 1, count + 1)
                ]
                for start in (0, 2)
            ]
            rows = [fours.shuffle(rows[i], rows[i + 2], half) for i in (0, 1) for half in halves]
        whole = VectorCode(builder, vectors.type.element, count)
        for i, row in enumerate(rows):
            whole.store(row, args[2], builder.mul(args[3], I64(i)))

    return types.void(source, types.int64, target, types.int64), generate
