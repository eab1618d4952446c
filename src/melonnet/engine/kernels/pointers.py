"""Pointers, references and scalar operations that Numba lacks, or compiles slowly."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

T = TypeVar("T")
Pointer = Any  # to floats; indexed like an array, with no test for a negative index

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

I32, I64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def at(_: Any, values: Any, offset: Any) -> Any:
    """Return a pointer to `values[offset]`, from an array or another pointer."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = args[0]
        if isinstance(values, types.Array):
            start = context.make_array(values)(context, builder, start).data
        return builder.gep(start, [args[1]])

    return types.CPointer(values.dtype)(values, types.int64), generate


@intrinsic
def row_at(_: Any, matrix: Any, row: Any) -> Any:
    """Return a pointer to `matrix[row, 0]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(matrix)(context, builder, args[0])
        width = builder.extract_value(array.shape, 1)
        return builder.gep(array.data, [builder.mul(args[1], width)])

    return types.CPointer(matrix.dtype)(matrix, types.int64), generate


@intrinsic
def as_integers(_: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], I32.as_pointer())

    return types.CPointer(types.int32)(pointer), generate


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start fetching a cache line that will soon be read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(args[0], cgutils.voidptr_t)
        builder.call(function, [address, I32(0), I32(3), I32(1)])  # to read; keep; data

    return types.void(pointer), generate


@intrinsic
def like(_: Any, values: Any, number: Any) -> Any:
    """Cast `number` to the precision of `values`. A bare literal would widen float32 to float64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], signature.args[1], values.dtype)

    return values.dtype(values, types.unliteral(number)), generate


def _chooser(comparison: str) -> Callable[[T, T], T]:
    def choose(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(types.unliteral(a), types.unliteral(b))

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            compare = builder.fcmp_ordered if kind in types.real_domain else builder.icmp_signed
            return builder.select(compare(comparison, args[1], args[0]), args[1], args[0])

        return kind(kind, kind), generate

    return intrinsic(choose)


# Numba compiles `min` and `max` as whole functions, for each pair of types.
minimum, maximum = _chooser("<"), _chooser(">")


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}_{zlib.crc32(str(target).encode())}")


@extending.register_model(_Reference)
class _ReferenceModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, kind: _Reference) -> None:
        super().__init__(models, kind, models.lookup(kind.target).get_value_type().as_pointer())


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        field = kind.target[kind.target.fields.index(name)]
        return _Reference(field) if isinstance(field, types.BaseNamedTuple) else field


def _field(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, address, 0, index)
    return field if isinstance(kind.target[index], types.BaseNamedTuple) else builder.load(field)


extending.lower_getattr_generic(_Reference)(_field)


def _by_reference(_: Any, fields: Any) -> Any:
    """Return a reference to a named tuple. It reads like the tuple, until the caller returns.

    The tuple itself would be passed as dozens of arguments, each of which has to be compiled.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _Reference(fields)(fields), generate


by_reference = intrinsic(_by_reference)
