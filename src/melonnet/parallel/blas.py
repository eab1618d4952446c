"""Holding BLAS to one thread. Its own threads would compete with ours, and reorder its sums."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """A limit on the whole process, which lasts until the last thread that needs it is done."""

    def __init__(self) -> None:
        self._lock, self._limit, self._holders = threading.Lock(), ExitStack(), 0

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


one_blas_thread = _SharedLimit()
