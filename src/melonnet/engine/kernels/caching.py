"""Numba's cache on disk, made safe against damaged files, full disks and read-only installs."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config

PACKAGE = Path(__file__).parents[2]


@cache
def source_digest(package: Path) -> str:
    """Return a hash of all that machine code depends on: the engine, and the choices' order."""
    sources = [package / "choices.py", *sorted((package / "engine").rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def compile_cached(
    jit: Callable[..., Any], function: Callable[..., Any], signature: tuple[Any, ...]
) -> Any:
    """Return `jit(function, cache=True)`, ready for `signature`; uncached if no disk will do."""
    dispatcher = None
    with suppress(RuntimeError), _writable_cache_folder(function):  # no folder may be writable
        dispatcher = jit(function, cache=True)
    if dispatcher is not None:
        with suppress(OSError):  # the disk may be full, or the file another user's
            _load_or_compile(dispatcher, signature)
    if dispatcher is None or not dispatcher.signatures:
        dispatcher = jit(function, cache=False)
        dispatcher.compile(signature)
    return dispatcher


def _load_or_compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    try:
        dispatcher.compile(signature)
    except (EOFError, pickle.UnpicklingError):  # a file that was cut short would fail for ever
        dispatcher.recompile()  # which empties the cache's index
        dispatcher.compile(signature)


@contextmanager
def _writable_cache_folder(function: Callable[..., Any]) -> Iterator[None]:
    """On Windows, send Numba to the user's cache folder if its first choice is read-only.

    Numba would test that folder with `tempfile`, which before Python 3.13 takes Windows's refusal
    for a clash of names, and tries 2³¹ others (numba/numba#8755).
    """
    chosen, users_folder = config.CACHE_DIR, os.environ.get("LOCALAPPDATA")
    first_choice = Path(chosen or Path(function.__code__.co_filename).with_name("__pycache__"))
    if users_folder and not _is_writable(first_choice):
        config.CACHE_DIR = str(Path(users_folder, "numba", "Cache"))
    try:
        yield
    finally:
        config.CACHE_DIR = chosen


def _is_writable(folder: Path) -> bool:
    probe = folder / f"probe-{os.urandom(8).hex()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError:
        return False
    return True
