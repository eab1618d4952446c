"""The processor's vector registers, and its switch for subnormal floats.

The instructions are LLVM's portable ones; only their width is chosen for the processor.
"""

import platform
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from melonnet.engine.kernels.pointers import I32, I64, intrinsic

X86 = platform.machine().lower() in {"x86_64", "amd64"}
_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten() if X86 else ""
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16


@intrinsic
def lanes(_: Any, values: Any) -> Any:
    """Return how many of `values` one vector register holds."""
    count = VECTOR_BYTES * 8 // values.dtype.bitwidth
    return types.int64(values), lambda *_: I64(count)


class VectorCode:
    """Emits arithmetic on vectors of `count` floats."""

    def __init__(self, builder: Any, scalar: Any, count: int) -> None:
        self.builder, self.count = builder, count
        self.type = ir.VectorType(scalar, count)
        self.suffix = f"v{count}{scalar.intrinsic_name}"

    @classmethod
    def filling_registers(cls, context: Any, builder: Any, pointer: Any) -> "VectorCode":
        count = VECTOR_BYTES * 8 // pointer.dtype.bitwidth
        return cls(builder, context.get_value_type(pointer.dtype), count)

    def cases(self, n: Any, most: int) -> Iterator[int]:
        """Yield each width, inside a branch that is taken when n values need that many vectors."""
        builder = self.builder
        needed = builder.udiv(builder.add(n, I64(self.count - 1)), I64(self.count))
        for width in range(1, most + 1):
            with builder.if_then(builder.icmp_signed("==", needed, I64(width))):
                yield width

    def _call(self, name: str, returns: Any, *args: Any) -> Any:
        signature = ir.FunctionType(returns, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def _address(self, pointer: Any, offset: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(pointer, [offset]), self.type.as_pointer())

    def shuffle(self, first: Any, second: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(picks))

    def splat(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, self.count)(ir.Undefined)
        single = self.builder.insert_element(empty, value, I32(0))
        return self.shuffle(single, empty, [0] * self.count)

    def first(self, count: Any) -> Any:
        """Return a mask of the first `count` lanes."""
        positions = ir.VectorType(I32, self.count)(list(range(self.count)))
        return self.builder.icmp_signed("<", positions, self.splat(self.builder.trunc(count, I32)))

    def load(self, pointer: Any, offset: Any, mask: Any = None) -> Any:
        address = self._address(pointer, offset)
        if mask is None:
            return self.builder.load(address, align=4)
        name = f"llvm.masked.load.{self.suffix}.p0"
        return self._call(name, self.type, address, I32(4), mask, self.type(None))

    def store(self, value: Any, pointer: Any, offset: Any, mask: Any = None) -> None:
        address = self._address(pointer, offset)
        if mask is None:
            self.builder.store(value, address, align=4)
        else:
            name = f"llvm.masked.store.{self.suffix}.p0"
            self._call(name, ir.VoidType(), value, address, I32(4), mask)

    def row(self, registers: int, n: Any) -> "RowCode":
        """Return the code for a row of n values, which needs that many registers."""
        if registers == 1 < self.count:
            return RowCode(self, [I64(0)], self.first(n))
        whole = [I64(j * self.count) for j in range(registers - 1)]
        return RowCode(self, [*whole, self.builder.sub(n, I64(self.count))], None)

    def where(self, a: Any, comparison: str, b: Any, then: Any, otherwise: Any) -> Any:
        """Select lane by lane, as `numpy.where` does. A comparison with NaN is false."""
        return self.builder.select(self.builder.fcmp_ordered(comparison, a, b), then, otherwise)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call(f"llvm.fmuladd.{self.suffix}", self.type, a, b, c)


class RowCode(NamedTuple):
    """Emits a short row's loads and stores. The last vector overlaps the one before it, which
    computes some values twice but costs less than a mask."""

    vectors: VectorCode
    columns: list[Any]
    mask: Any

    def load(self, start: Any) -> list[Any]:
        return [self.vectors.load(start, j, self.mask) for j in self.columns]

    def store(self, values: Iterable[Any], start: Any) -> None:
        for value, j in zip(values, self.columns, strict=True):
            self.vectors.store(value, start, j, self.mask)


def _control_register(builder: Any, instruction: str, slot: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    name = f"llvm.x86.sse.{instruction}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_subnormals(_: Any) -> Any:
    """Have this thread treat subnormal floats as zero, and return the mode to restore.

    On x86 they are up to 70 times slower, and a dead unit's momentum decays into them and stays.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not X86:
            return I32(0)
        slot = cgutils.alloca_once(builder, I32)
        _control_register(builder, "stmxcsr", slot)
        mode = builder.load(slot)
        builder.store(builder.or_(mode, I32(0x8040)), slot)
        _control_register(builder, "ldmxcsr", slot)
        return mode

    return types.int32(), generate


@intrinsic
def restore_subnormals(_: Any, mode: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if X86:
            _control_register(builder, "ldmxcsr", cgutils.alloca_once_value(builder, args[0]))

    return types.void(types.int32), generate
