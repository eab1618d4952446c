"""Threads for large tables, as pandas and NumPy do most of their work without Python's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_ROWS_FOR_THREADS = 100_000  # for work that is shared out by column
_MAX_THREADS = 8


@contextmanager
def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Iterator[Result]]:
    """Map over threads. An error or an interrupt waits only for the work that has begun."""
    context = copy_context()  # in which messages spell options as the caller does
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        yield pool.map(lambda item: context.copy().run(work, item), items)
    finally:
        pool.shutdown(cancel_futures=True)


def map_columns(work: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    if rows < _MIN_ROWS_FOR_THREADS:
        return list(map(work, columns))
    with thread_map(work, columns) as results:
        return list(results)
