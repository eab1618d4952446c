"""Products with a sparse matrix, each of whose lines combines a few rows of a dense one.

The dense matrix is in two parts, both n wide. Pick r is row r of `upper` if r isn't negative, and
otherwise row ~r of `lower`. Line i has the picks and values from `ends[i]` to `ends[i + 1]`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils

from melonnet.engine.kernels.compiling import kernel
from melonnet.engine.kernels.matmul import next_width
from melonnet.engine.kernels.pointers import I64, Pointer, at, intrinsic
from melonnet.engine.kernels.simd import VECTOR_BYTES, VectorCode, lanes

_VECTORS = 6 if VECTOR_BYTES == 64 else 8  # of a row at a time
_SINGLES = 4  # so few go one by one, since a masked load waits for any store nearby


class Lines(NamedTuple):
    total: int
    ends: Pointer
    picks: Pointer
    values: Pointer


@kernel
def combine(lines: Lines, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int) -> None:
    """Row i of `out` = Σ value·(picked row). If `out` is `lower`, a line may pick earlier ones."""
    left = 0
    while left < n:
        width = next_width(n - left, _VECTORS * lanes(out), lanes(out))
        _combine_strip(lines, width, n, at(upper, left), at(lower, left), at(out, left), down)
        left += width


@kernel
def distribute(
    lines: Lines, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int
) -> None:
    """The way back through `combine`: add value·(row i of `out`) to each row that line i picks."""
    left = 0
    while left < n:
        width = next_width(n - left, _VECTORS * lanes(out), lanes(out))
        _distribute_strip(lines, width, n, at(upper, left), at(lower, left), at(out, left), down)
        left += width


class _Strip:
    """Emits the loops over lines and their picks, for rows of a few vectors."""

    def __init__(self, vectors: VectorCode, registers: int, args: Any) -> None:
        self.vectors, self.builder = vectors, vectors.builder
        lines, width, self._n, self._upper, self._lower, self._out, self._down = args
        self._lines = Lines(*cgutils.unpack_tuple(self.builder, lines, 4))
        self.row = vectors.row(registers, width)

    def _read(self, pointer: Any, index: Any) -> Any:
        return self.builder.load(self.builder.gep(pointer, [index]))

    @contextmanager
    def each_line(self, backwards: bool) -> Iterator[tuple[Any, Any]]:
        """Its number, and its row of `out`."""
        builder, total = self.builder, self._lines.total
        with cgutils.for_range(builder, total) as loop:
            line = builder.add(total, builder.not_(loop.index)) if backwards else loop.index
            yield line, builder.gep(self._out, [builder.mul(line, self._down)])

    @contextmanager
    def each_pick(self, line: Any) -> Iterator[tuple[Any, Any]]:
        """Its value in every lane, and its row."""
        builder, (_, ends, picks, values) = self.builder, self._lines
        first, end = (
            builder.sext(self._read(ends, each), I64) for each in (line, builder.add(line, I64(1)))
        )
        with cgutils.for_range(builder, end, first) as loop:
            pick = builder.sext(self._read(picks, loop.index), I64)
            is_lower = builder.icmp_signed("<", pick, I64(0))
            offset = builder.mul(builder.select(is_lower, builder.not_(pick), pick), self._n)
            row = builder.gep(builder.select(is_lower, self._lower, self._upper), [offset])
            value = builder.fpext(self._read(values, loop.index), self.vectors.type.element)
            yield self.vectors.splat(value), row


def _emit_combining(strip: _Strip) -> None:
    vectors, builder = strip.vectors, strip.builder
    with strip.each_line(backwards=False) as (line, out):
        sums = [cgutils.alloca_once_value(builder, vectors.type(None)) for _ in strip.row.columns]
        with strip.each_pick(line) as (value, row):
            for total, term in zip(sums, strip.row.load(row), strict=True):
                builder.store(vectors.multiply_add(value, term, builder.load(total)), total)
        strip.row.store(map(builder.load, sums), out)


def _emit_distributing(strip: _Strip) -> None:
    with strip.each_line(backwards=True) as (line, out):
        terms = strip.row.load(out)
        with strip.each_pick(line) as (value, row):
            pairs = zip(terms, strip.row.load(row), strict=True)
            strip.row.store([strip.vectors.multiply_add(value, *pair) for pair in pairs], row)


def _for_any_width(emit: Callable[[_Strip], None]) -> Callable[..., Any]:
    def strip(
        _: Any, lines: Any, width: Any, n: Any, upper: Any, lower: Any, out: Any, down: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            wide = VectorCode.filling_registers(context, builder, out)
            single = VectorCode(builder, wide.type.element, 1)
            with builder.if_else(builder.icmp_signed("<=", args[1], I64(_SINGLES))) as branches:
                for branch, vectors, most in zip(
                    branches, (single, wide), (_SINGLES, _VECTORS), strict=True
                ):
                    with branch:
                        for registers in vectors.cases(args[1], most):
                            emit(_Strip(vectors, registers, args))

        size = types.int64
        return types.void(lines, size, size, upper, lower, out, size), generate

    return intrinsic(strip)


_combine_strip, _distribute_strip = map(_for_any_width, (_emit_combining, _emit_distributing))
