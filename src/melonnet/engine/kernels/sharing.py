"""How several threads share one kernel's work, in pieces too short for Python to hand out.

The thread that trains posts a task on a board, and takes its pieces until none is left. Helpers
take any that they reach first, so nothing waits for a helper that isn't running.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import Entry, aligned, inlined
from melonnet.engine.kernels.pointers import Pointer, at, intrinsic, lesser
from melonnet.engine.kernels.simd import X86, flush_subnormals, restore_subnormals

# A board's words. Those that threads contend for have a cache line each.
_LEFT, _DONE, _THREADS, _PIECES, _WORK, _TASK, _WORDS = 0, 8, 16, 17, 18, 24, 88
_I64, _ADDRESS = ir.IntType(64), cgutils.voidptr_t
_WORK_TYPE = ir.FunctionType(ir.VoidType(), [_I64, _I64, _ADDRESS, _ADDRESS])
_MOST_PIECES, _MOST_WAITS = 200, 100_000  # before a helper returns to Python


def new_board(threads: int) -> Array:
    board = aligned((_WORDS,), np.dtype(np.int64))
    board[_THREADS] = threads
    return board


def shared(work: Any) -> Callable[[Array | None, int, Pointer, Any], None]:
    """A kernel that calls `work(piece, pieces, scratch, task)` for each piece, on any thread.

    It takes a board or None, the most pieces worth making, its own thread's scratch, and the task.
    """
    post = _poster(work)

    @inlined
    def share(board: Array | None, most: int, scratch: Pointer, task: Any) -> None:
        if board is not None:  # noqa: SIM102 (a test for None alone spares compiling this)
            if most > 1:
                post(at(board, _WORK), at(board, _TASK), scratch, task)
                board[_PIECES] = pieces = lesser(most, board[_THREADS])
                board[_DONE] = 0
                _exchange(at(board, _LEFT), pieces)
                while _read(at(board, _DONE)) < pieces:
                    _take_piece(board, scratch)
                return
        work(0, 1, scratch, task)

    return share


@inlined
def span(count: int, unit: int, piece: int, pieces: int) -> tuple[int, int]:
    """Where a piece of `count` things starts, at a multiple of `unit`, and how many it has."""
    size = -(-count // (unit * pieces)) * unit
    return piece * size, lesser(size, count - piece * size)


@Entry
def assist(board: Array, scratch: Array) -> bool:
    """Take pieces for a while. False if they stopped coming."""
    mode, taken, waits = flush_subnormals(), 0, 0
    while taken < _MOST_PIECES and waits < _MOST_WAITS:
        waits += 1
        if _take_piece(board, at(scratch, 0)):
            taken, waits = taken + 1, 0
    restore_subnormals(mode)
    return waits == 0


@inlined
def _take_piece(board: Array, scratch: Pointer) -> bool:
    """The task is read only once a piece is claimed, after which it can't be replaced."""
    left = _add(at(board, _LEFT), -1) if _read(at(board, _LEFT)) > 0 else 0
    if left > 0:
        _call(board[_WORK], left - 1, board[_PIECES], scratch, at(board, _TASK))
        _add(at(board, _DONE), 1)
        return True
    _pause()
    return False


def _poster(work: Any) -> Callable[..., Any]:
    """Writes a task, and the address of a function that unpacks it for `work`."""

    def post(_: Any, work_at: Any, task_at: Any, scratch: Any, task: Any) -> Any:
        kinds = (types.int64, types.int64, scratch, types.unliteral(task))
        work.dispatcher.compile(kinds)
        compiled = work.dispatcher.overloads[kinds]

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            assert context.get_abi_sizeof(args[3].type) <= 8 * (_WORDS - _TASK)
            module, task_type = builder.module, args[3].type.as_pointer()
            unpack = ir.Function(module, _WORK_TYPE, module.get_unique_name("unpack"))
            unpack.linkage = "internal"
            inner = ir.IRBuilder(unpack.append_basic_block())
            piece, pieces, own_scratch, posted = unpack.args
            values = inner.bitcast(own_scratch, args[2].type), inner.bitcast(posted, task_type)
            context.add_linking_libs([compiled.library])
            context.call_internal_no_propagate(
                inner, compiled.fndesc, compiled.signature,
                [piece, pieces, values[0], inner.load(values[1])],
            )  # fmt: skip
            inner.ret_void()
            builder.store(builder.ptrtoint(unpack, _I64), args[0])
            builder.store(args[3], builder.bitcast(args[1], task_type))

        return types.void(work_at, task_at, *kinds[2:]), generate

    return intrinsic(post)


@intrinsic
def _call(_: Any, address: Any, piece: Any, pieces: Any, scratch: Any, task: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = [builder.bitcast(pointer, _ADDRESS) for pointer in args[3:]]
        builder.call(builder.inttoptr(args[0], _WORK_TYPE.as_pointer()), [*args[1:3], *pointers])

    return types.void(address, piece, pieces, scratch, task), generate


def _atomic(operation: str) -> Callable[..., Any]:
    """Changes a word in one step, and returns what it was."""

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
