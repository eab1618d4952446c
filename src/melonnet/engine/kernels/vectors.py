"""A register of floats as a value in a kernel, with +, − and ×.

The compiler vectorises a plain loop well only if it is long. For a few dozen values it mixes
widths, and a load that spans two narrower stores waits for both to reach the cache.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

from melonnet.engine.kernels.pointers import intrinsic
from melonnet.engine.kernels.simd import VECTOR_BYTES, VectorCode

Vector = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"{self.count} × {dtype}")

    def code(self, context: Any, builder: Any) -> VectorCode:
        return VectorCode(builder, context.get_value_type(self.dtype), self.count)


class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, kind: _VectorType) -> None:
        scalar = models.lookup(kind.dtype).get_value_type()
        super().__init__(models, kind, ir.VectorType(scalar, kind.count))


extending.register_model(_VectorType)(_VectorModel)


@intrinsic
def broadcast(_: Any, values: Any, number: Any) -> Any:
    """Return `number` in every lane, in the precision of `values`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return signature.return_type.code(context, builder).splat(args[1])

    return _VectorType(values.dtype)(values, values.dtype), generate


@intrinsic
def load(_: Any, pointer: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return signature.return_type.code(context, builder).load(*args)

    return _VectorType(pointer.dtype)(pointer, types.int64), generate


@intrinsic
def load_first(_: Any, pointer: Any, offset: Any, count: Any) -> Any:
    """Load only `count` values, and make the other lanes zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code = signature.return_type.code(context, builder)
        return code.load(*args[:2], code.first(args[2]))

    return _VectorType(pointer.dtype)(pointer, types.int64, types.int64), generate


@intrinsic
def store(_: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector.code(context, builder).store(args[2], *args[:2])

    return types.void(pointer, types.int64, vector), generate


@intrinsic
def store_first(_: Any, pointer: Any, offset: Any, count: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        code = vector.code(context, builder)
        code.store(args[3], *args[:2], code.first(args[2]))

    return types.void(pointer, types.int64, types.int64, vector), generate


@intrinsic
def step(_: Any, vector: Any) -> Any:
    """Return 1 in each lane that is above zero, and 0 in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros, ones = (args[0].type([value] * vector.count) for value in (0.0, 1.0))
        return vector.code(context, builder).where(args[0], ">", zeros, ones, zeros)

    return vector(vector), generate


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code, (sums,) = vector.code(context, builder), args
        while (count := sums.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            sums = builder.fadd(*(code.shuffle(sums, sums, list(half)) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def count_up_to(_: Any, vector: Any, limit: Any, count: Any) -> Any:
    """Return how many of the first `count` lanes are at most `limit`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code = vector.code(context, builder)
        within = builder.fcmp_ordered("<=", args[0], code.splat(args[1]))
        bits = builder.bitcast(builder.and_(within, code.first(args[2])), ir.IntType(code.count))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(vector, vector.dtype, types.int64), generate


def _define(operation: Any, instruction: str) -> None:
    def result_type(a: Any, b: Any) -> Any:
        return a if isinstance(a, _VectorType) and a == b else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])

    extending.type_callable(operation)(lambda _: result_type)
    extending.lower_builtin(operation, _VectorType, _VectorType)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
