"""Threads within BLAS would fight ours for the cores, and reorder its sums."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_find_libraries = cache(ThreadpoolController)
_lock, _limit, _holders = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread that needs it is done."""
    with _lock:
        if not _holders:
            _limit.enter_context(_find_libraries().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()
