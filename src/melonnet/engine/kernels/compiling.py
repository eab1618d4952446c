"""How the engine's loops are compiled, and cached on disk."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numba import config, njit, types

from melonnet.arrays import Array
from melonnet.engine.kernels.linking import (
    EntryCache,
    EntryCompiler,
    InlineCompiler,
    KernelCompiler,
)
from melonnet.errors import MelonError
from melonnet.messages import tr

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[2]
# Kernels allocate nothing, so they do without reference counts. `fastmath=True` would make every
# test for NaN false; these flags only let a multiply and an add fuse.
_FLAGS = frozenset({"contract", "nsz"})
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "fastmath": set(_FLAGS)}
# Unless told, a kernel would inherit `forceinline` from whichever caller is compiled first.
_INNER = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": False}
_INNER["pipeline_class"] = KernelCompiler


def kernel(function: F, **options: Any) -> F:
    """Compile a function that only other kernels call."""
    if config.DISABLE_JIT:  # an `Entry` will say so, if one is ever needed
        return function
    compiled = njit(**_INNER | options)(function)
    # Left alone, Numba compiles it again for each constant that a caller passes.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template([*map(types.unliteral, args)], kws)
    return cast(F, compiled)


def inlined(function: F, **options: Any) -> F:
    """A kernel that is copied into each caller: it is short, or has only one."""
    return kernel(function, forceinline=True, pipeline_class=InlineCompiler, **options)


def summing(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return inlined(function, fastmath={*_FLAGS, "reassoc"})


def estimating(function: F) -> F:
    """A kernel whose float32 quotients may be the processor's estimates, refined to 22 bits."""
    return inlined(function, fastmath={*_FLAGS, "afn", "arcp"})


class Entry(Generic[F]):
    """A kernel that Python calls, as `entry[dtype](...)`; compiled once for all later processes."""

    def __init__(self, function: F) -> None:
        self._function = function
        self._compiled: dict[np.dtype[Any] | str, F] = {}

    def __getitem__(self, variant: np.dtype[Any] | str) -> F:
        """`variant` names the arguments' types. Usually, only their precision differs."""
        known = self._compiled.get(variant)
        return known or self._compiled.setdefault(variant, self._dispatcher(variant))

    def _dispatcher(self, variant: np.dtype[Any] | str) -> F:
        if config.DISABLE_JIT:
            raise MelonError(tr("MelonNet runs only compiled. Unset NUMBA_DISABLE_JIT."))
        # Numba names a cache after its function, misses edits to the kernels that it calls, and
        # takes no lock. A name for each version and variant leaves nothing stale to race over.
        original = self._function
        twin = FunctionType(original.__code__, original.__globals__, original.__name__)
        twin.__qualname__ = f"{original.__name__}_{variant}_{source_digest(_PACKAGE)}"
        compiled = njit(**OPTIONS, no_cfunc_wrapper=True, pipeline_class=EntryCompiler)(twin)
        with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
            compiled._cache = EntryCache(twin)
        return cast(F, compiled)


@cache
def source_digest(package: Path) -> str:
    """Of all that machine code depends on: the engine, and the order of the choices."""
    sources = [package / "choices.py", *sorted((package / "engine").rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def readonly(array: Array) -> Array:
    """A view that Numba types the same, whether or not the caller's array can be written."""
    view = array.view()
    view.setflags(write=False)
    return view


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % 64)
