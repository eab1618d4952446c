"""The decorators that compile the engine's loops with Numba.

There are two compilers. `linking` is the quicker, but uses Numba's private interfaces. So it serves
only on the versions of Numba that it was tested with, and only until it fails. Otherwise kernels
are compiled by plain `njit`. Nothing is chosen or compiled until an `Entry` is first called.
"""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from types import FunctionType
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from numba import extending

from melonnet.arrays import Array
from melonnet.compilation import announcing, compiling_now
from melonnet.engine.kernels.caching import PACKAGE, compile_cached, source_digest
from melonnet.errors import MelonError
from melonnet.messages import mark, tr

F = TypeVar("F", bound=Callable[..., Any])
Variant = np.dtype[Any] | str

OLDEST_TESTED, NEWEST_TESTED = (0, 61), (0, 68)
# What is raised by code whose idea of an interface is out of date.
_MISMATCHES = (
    ImportError, AttributeError, LookupError, TypeError, ValueError, AssertionError, RuntimeError,
    numba.NumbaError,
)  # fmt: skip
_UNTESTED = mark(
    "MelonNet's quick compiler hasn't been tested with Numba {version}, so this first run is "
    "slower. Later runs aren't."
)
_FAILED = mark(
    "MelonNet's quick compiler failed with Numba {version} ({error}), so this first run is slower."
)

# `fastmath=True` would make every test for NaN false; these flags only let a multiply and an add
# fuse. Kernels allocate nothing, so they do without reference counts.
_FLAGS = frozenset({"contract", "nsz"})
_OPTIONS = {
    "nogil": True, "error_model": "numpy", "fastmath": set(_FLAGS), "_nrt": False,
    "no_cfunc_wrapper": True,
}  # fmt: skip


class _Compiler:
    """Makes Numba's dispatchers, through `linking` if it can and by plain `njit` if not."""

    def __init__(self) -> None:
        self.is_plain = not OLDEST_TESTED <= numba.version_info.short <= NEWEST_TESTED
        self._notice: tuple[str, str] | None = (_UNTESTED, "")  # for the first plain compilation

    def kernel(self, function: Callable[..., Any], options: dict[str, Any]) -> Any:
        """Return the dispatcher of a function that only compiled code calls."""
        options = _OPTIONS | options | {"no_cpython_wrapper": True}
        if self.is_plain:
            return numba.njit(**options)(function)
        from melonnet.engine.kernels import linking

        return linking.kernel(function, options)

    def entry(self, function: Callable[..., Any], variant: Variant, args: tuple[Any, ...]) -> Any:
        """Return a dispatcher that has been compiled for `args`, or loaded from the cache."""
        if numba.config.DISABLE_JIT:
            raise MelonError(tr("MelonNet runs only compiled. Unset NUMBA_DISABLE_JIT."))
        signature = tuple(map(numba.typeof, args))
        if not self.is_plain:
            try:
                from melonnet.engine.kernels import linking

                make = partial(linking.entry, options=_OPTIONS)
                return compile_cached(make, _renamed(function, str(variant)), signature)
            except _MISMATCHES as error:
                cause = f"{type(error).__name__}: {error}".splitlines()[0]
                self.is_plain, self._notice = True, (_FAILED, cause)
        with announcing(self._give_notice) if self._notice else nullcontext():
            make = partial(numba.njit, **_OPTIONS)
            return compile_cached(make, _renamed(function, f"{variant}_plain"), signature)

    def _give_notice(self, _: str) -> None:
        if self._notice:
            (sentence, error), self._notice = self._notice, None
            logging.getLogger(__name__).warning(
                tr(sentence, version=numba.__version__, error=error)
            )


_compiler, _lock = _Compiler(), threading.Lock()


def _renamed(function: Callable[..., Any], variant: str) -> Callable[..., Any]:
    """Return a copy of the function, named for the variant and for this version of the engine.

    Numba names a cache after its function, misses edits to the kernels that it calls, and takes no
    lock. With a name for each version and variant, no file is stale or is raced over.
    """
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{variant}_{source_digest(PACKAGE)}"
    return copy


class Kernel:
    """A function that only compiled code calls. Numba sees it as its dispatcher."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._dispatchers: dict[bool, Any] = {}

    @property
    def dispatcher(self) -> Any:
        if (is_plain := _compiler.is_plain) not in self._dispatchers:
            self._dispatchers[is_plain] = _compiler.kernel(self._function, self._options)
        return self._dispatchers[is_plain]


extending.typeof_impl.register(Kernel)(lambda kernel, _: numba.typeof(kernel.dispatcher))


def kernel(function: F, **options: Any) -> F:
    """Compile a function that only other kernels call."""
    # Unless told, a kernel would inherit `forceinline` from whichever caller is compiled first.
    return cast(F, Kernel(function, {"forceinline": False} | options))


def inlined(function: F, **options: Any) -> F:
    """Compile a kernel into each of its callers. It should be short, or have only one caller."""
    return kernel(function, forceinline=True, **options)


def reassociating(function: F) -> F:
    """Compile an inlined kernel whose sums may be reordered, so that they vectorise."""
    return inlined(function, fastmath={*_FLAGS, "reassoc"})


def approximate(function: F) -> F:
    """Compile an inlined kernel whose float32 quotients and roots need only be good to 22 bits."""
    return inlined(function, fastmath={*_FLAGS, "afn", "arcp"})


class Entry(Generic[F]):
    """A kernel that Python calls, as `entry[dtype](...)`. Its machine code is cached on disk."""

    def __init__(self, function: F) -> None:
        self._function = function
        self._compiled: dict[Variant, F] = {}
        self._unchecked: dict[Variant, F] = {}

    def __getitem__(self, variant: Variant) -> F:
        """Return the kernel for the argument types that `variant` names: usually, a precision."""
        return self._compiled.get(variant) or cast(F, partial(self._compile_and_call, variant))

    def unchecked(self, variant: Variant) -> F:
        """Return the kernel without Numba's check of its arguments, which can outlast a short call.

        They must have exactly the types that they had in the variant's first call.
        """
        return self._unchecked.get(variant) or self[variant]

    def _compile_and_call(self, variant: Variant, *args: Any) -> Any:
        if variant not in self._compiled:
            with _lock, compiling_now():
                if variant not in self._compiled:
                    dispatcher = _compiler.entry(self._function, variant, args)
                    if not _compiler.is_plain:
                        self._unchecked[variant] = dispatcher.get_overload(dispatcher.signatures[0])
                    self._compiled[variant] = dispatcher
        return self._compiled[variant](*args)


def readonly(array: Array) -> Array:
    """Return a read-only view, so that Numba compiles no second version for writable arrays."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Return zeros that start on a cache line, so that no vector load straddles two lines."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % 64)
