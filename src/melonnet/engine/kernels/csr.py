"""Products of a sparse matrix, in compressed sparse row (CSR) form, with a dense one.

The dense matrix is in two parts, both n wide. A column index r stands for row r of `upper` if r
isn't negative, and otherwise for row ~r of `lower`.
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


class CsrMatrix(NamedTuple):
    """Row i has the `indices` and `values` from `indptr[i]` to `indptr[i + 1]`."""

    rows: int
    indptr: Pointer
    indices: Pointer
    values: Pointer


@kernel
def csr_multiply(
    sparse: CsrMatrix, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int
) -> None:
    """Set `out` to sparse·dense. If `out` is `lower`, a row may use the rows before it."""
    left = 0
    while left < n:
        width = next_width(n - left, _VECTORS * lanes(out), lanes(out))
        _product_strip(sparse, width, n, at(upper, left), at(lower, left), at(out, left), down)
        left += width


@kernel
def csr_multiply_transposed(
    sparse: CsrMatrix, n: int, upper: Pointer, lower: Pointer, out: Pointer, down: int
) -> None:
    """Add sparseᵀ·`out` to the dense matrix. This is the backward pass of `csr_multiply`."""
    left = 0
    while left < n:
        width = next_width(n - left, _VECTORS * lanes(out), lanes(out))
        _transposed_strip(sparse, width, n, at(upper, left), at(lower, left), at(out, left), down)
        left += width


class _Strip:
    """Emits the loops over the sparse rows and their entries, for dense rows of a few vectors."""

    def __init__(self, vectors: VectorCode, registers: int, args: Any) -> None:
        self.vectors, self.builder = vectors, vectors.builder
        sparse, width, self._n, self._upper, self._lower, self._out, self._down = args
        self._sparse = CsrMatrix(*cgutils.unpack_tuple(self.builder, sparse, 4))
        self.row = vectors.row(registers, width)

    def _read(self, pointer: Any, index: Any) -> Any:
        return self.builder.load(self.builder.gep(pointer, [index]))

    @contextmanager
    def each_row(self, backwards: bool) -> Iterator[tuple[Any, Any]]:
        """Loop over the sparse rows, giving each one's number and its row of `out`."""
        builder, total = self.builder, self._sparse.rows
        with cgutils.for_range(builder, total) as loop:
            number = builder.add(total, builder.not_(loop.index)) if backwards else loop.index
            yield number, builder.gep(self._out, [builder.mul(number, self._down)])

    @contextmanager
    def each_entry(self, number: Any) -> Iterator[tuple[Any, Any]]:
        """Loop over a row's entries, giving each one's value in every lane, and its dense row."""
        builder, (_, indptr, indices, values) = self.builder, self._sparse
        first, end = (
            builder.sext(self._read(indptr, each), I64)
            for each in (number, builder.add(number, I64(1)))
        )
        with cgutils.for_range(builder, end, first) as loop:
            index = builder.sext(self._read(indices, loop.index), I64)
            is_lower = builder.icmp_signed("<", index, I64(0))
            offset = builder.mul(builder.select(is_lower, builder.not_(index), index), self._n)
            row = builder.gep(builder.select(is_lower, self._lower, self._upper), [offset])
            value = builder.fpext(self._read(values, loop.index), self.vectors.type.element)
            yield self.vectors.splat(value), row


def _emit_product(strip: _Strip) -> None:
    vectors, builder = strip.vectors, strip.builder
    with strip.each_row(backwards=False) as (number, out):
        sums = [cgutils.alloca_once_value(builder, vectors.type(None)) for _ in strip.row.columns]
        with strip.each_entry(number) as (value, row):
            for total, term in zip(sums, strip.row.load(row), strict=True):
                builder.store(vectors.multiply_add(value, term, builder.load(total)), total)
        strip.row.store(map(builder.load, sums), out)


def _emit_transposed(strip: _Strip) -> None:
    with strip.each_row(backwards=True) as (number, out):
        terms = strip.row.load(out)
        with strip.each_entry(number) as (value, row):
            pairs = zip(terms, strip.row.load(row), strict=True)
            strip.row.store([strip.vectors.multiply_add(value, *pair) for pair in pairs], row)


def _for_any_width(emit: Callable[[_Strip], None]) -> Callable[..., Any]:
    def strip(
        _: Any, sparse: Any, width: Any, n: Any, upper: Any, lower: Any, out: Any, down: Any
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
        return types.void(sparse, size, size, upper, lower, out, size), generate

    return intrinsic(strip)


_product_strip, _transposed_strip = map(_for_any_width, (_emit_product, _emit_transposed))
