"""Splitting one kernel's work among threads, in pieces too short for Python to hand out.

The training thread publishes a task in a shared buffer. It and the helper threads then claim the
task's pieces atomically until none is left, so nothing waits for a helper that isn't running.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import Entry, aligned, inlined
from melonnet.engine.kernels.pointers import Pointer, at, intrinsic, minimum
from melonnet.engine.kernels.simd import X86, flush_subnormals, restore_subnormals

# A task buffer's words. Those that threads contend for have a cache line each.
_LEFT, _DONE, _THREADS, _PIECES, _WORK, _TASK, _WORDS = 0, 8, 16, 17, 18, 24, 88
_I64, _ADDRESS = ir.IntType(64), cgutils.voidptr_t
_WORK_TYPE = ir.FunctionType(ir.VoidType(), [_I64, _I64, _ADDRESS, _ADDRESS])
_MOST_PIECES, _MOST_WAITS = 200, 100_000  # before a helper returns to Python


def new_task_buffer(threads: int) -> Array:
    task_buffer = aligned((_WORDS,), np.dtype(np.int64))
    task_buffer[_THREADS] = threads
    return task_buffer


def shared(work: Any) -> Callable[[Array | None, int, Pointer, Any], None]:
    """Return a kernel that calls `work(piece, pieces, scratch, task)` per piece, on any thread.

    That kernel takes a task buffer or None, the most pieces worth making, its own thread's scratch
    memory, and the task.
    """
    publish = _publisher(work)

    @inlined
    def share(task_buffer: Array | None, most: int, scratch: Pointer, task: Any) -> None:
        if task_buffer is not None:  # noqa: SIM102 (a test for None alone spares compiling this)
            if most > 1:
                publish(at(task_buffer, _WORK), at(task_buffer, _TASK), scratch, task)
                task_buffer[_PIECES] = pieces = minimum(most, task_buffer[_THREADS])
                task_buffer[_DONE] = 0
                _exchange(at(task_buffer, _LEFT), pieces)
                while _read(at(task_buffer, _DONE)) < pieces:
                    _claim_piece(task_buffer, scratch)
                return
        work(0, 1, scratch, task)

    return share


@inlined
def span(count: int, unit: int, piece: int, pieces: int) -> tuple[int, int]:
    """Return the start and length of a piece of `count` items, cut at multiples of `unit`."""
    size = -(-count // (unit * pieces)) * unit
    return piece * size, minimum(size, count - piece * size)


@Entry
def run_pieces(task_buffer: Array, scratch: Array) -> bool:
    """Claim and run pieces for a while. Return False if they stopped coming."""
    mode, taken, waits = flush_subnormals(), 0, 0
    while taken < _MOST_PIECES and waits < _MOST_WAITS:
        waits += 1
        if _claim_piece(task_buffer, at(scratch, 0)):
            taken, waits = taken + 1, 0
    restore_subnormals(mode)
    return waits == 0


@inlined
def _claim_piece(task_buffer: Array, scratch: Pointer) -> bool:
    """Run a piece if one is left. The task is read after the claim, when it can't be replaced."""
    left = _add(at(task_buffer, _LEFT), -1) if _read(at(task_buffer, _LEFT)) > 0 else 0
    if left > 0:
        _call(task_buffer[_WORK], left - 1, task_buffer[_PIECES], scratch, at(task_buffer, _TASK))
        _add(at(task_buffer, _DONE), 1)
        return True
    _pause()
    return False


def _publisher(work: Any) -> Callable[..., Any]:
    """Return an intrinsic that stores a task, and the address of a function that runs it."""

    def publish(_: Any, work_at: Any, task_at: Any, scratch: Any, task: Any) -> Any:
        kinds = (types.int64, types.int64, scratch, types.unliteral(task))
        work.dispatcher.compile(kinds)
        compiled = work.dispatcher.overloads[kinds]

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            assert context.get_abi_sizeof(args[3].type) <= 8 * (_WORDS - _TASK)
            module, task_type = builder.module, args[3].type.as_pointer()
            unpack = ir.Function(module, _WORK_TYPE, module.get_unique_name("unpack"))
            unpack.linkage = "internal"
            inner = ir.IRBuilder(unpack.append_basic_block())
            piece, pieces, own_scratch, published = unpack.args
            values = inner.bitcast(own_scratch, args[2].type), inner.bitcast(published, task_type)
            context.add_linking_libs([compiled.library])
            context.call_internal_no_propagate(
                inner, compiled.fndesc, compiled.signature,
                [piece, pieces, values[0], inner.load(values[1])],
            )  # fmt: skip
            inner.ret_void()
            builder.store(builder.ptrtoint(unpack, _I64), args[0])
            builder.store(args[3], builder.bitcast(args[1], task_type))

        return types.void(work_at, task_at, *kinds[2:]), generate

    return intrinsic(publish)


@intrinsic
def _call(_: Any, address: Any, piece: Any, pieces: Any, scratch: Any, task: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = [builder.bitcast(pointer, _ADDRESS) for pointer in args[3:]]
        builder.call(builder.inttoptr(args[0], _WORK_TYPE.as_pointer()), [*args[1:3], *pointers])

    return types.void(address, piece, pieces, scratch, task), generate


def _atomic(operation: str) -> Callable[..., Any]:
    """Return an intrinsic that changes a word atomically, and returns its old value."""

    def change(_: Any, word: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, *args, "acq_rel")

        return types.int64(word, types.int64), generate

    return intrinsic(change)


_add, _exchange = _atomic("add"), _atomic("xchg")


@intrinsic
def _read(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(args[0], "acquire", 8, typ=_I64)

    return types.int64(word), generate


@intrinsic
def _pause(_: Any) -> Any:
    """Tell an x86 core that this thread is only waiting, so that its sibling may have it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if X86:
            kind = ir.FunctionType(ir.VoidType(), [])
            name = "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), generate
