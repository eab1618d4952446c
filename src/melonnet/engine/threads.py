"""The threads that work on one network. How many there are never changes the order of a sum."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import aligned
from melonnet.engine.kernels.sharing import assist
from melonnet.engine.kernels.sparse import SCRATCH_VALUES

T = TypeVar("T")
R = TypeVar("R")

_WINDOW = 0.1  # seconds; Windows counts a thread's time in steps of 0.016
_LEAST_SHARE = 0.75  # of a core, which a helper must be getting
_NAP, _FIRST_REST, _LONGEST_REST = 0.0005, 0.2, 2.0


class ThreadTeam:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._helpers = [_Helper() for _ in range(threads - 1)]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads, "melonnet")

    def map(self, work: Callable[[T], R], items: Iterable[T], most: int) -> Iterator[R]:
        """The results in order, with at most `most` of them in the making."""
        most, started = min(most, self.threads + 1), deque[Future[R]]()
        if min(most, self.threads) <= 1:
            yield from map(work, items)
            return
        for item in items:
            started.append(self._pool.submit(work, item))
            if len(started) == most:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown()

    @contextmanager
    def watching(self, board: Array | None, helpers: int) -> Iterator[None]:
        """Meanwhile, that many threads take pieces of whatever a kernel posts on `board`."""
        if board is None:
            yield
            return
        done = threading.Event()
        try:
            for helper in self._helpers[:helpers]:
                self._pool.submit(helper.work, board, done)
            yield
        finally:
            done.set()


class _Helper:
    """One that loses its core holds up its piece, so on a busy machine it mostly rests."""

    def __init__(self) -> None:
        self._awake = self._running = self._resting_until = 0.0
        self._rest = _FIRST_REST

    def work(self, board: Array, done: threading.Event) -> None:
        scratch, is_needed = aligned((SCRATCH_VALUES,), np.dtype(np.float64)), True
        while not done.wait(max(self._resting_until - time.perf_counter(), _NAP * (not is_needed))):
            began, used = time.perf_counter(), time.thread_time()
            is_needed = assist[board.dtype](board, scratch)
            self._awake += time.perf_counter() - began
            self._running += time.thread_time() - used
            if self._awake > _WINDOW:
                self._judge()

    def _judge(self) -> None:
        if self._running < _LEAST_SHARE * self._awake:
            self._resting_until = time.perf_counter() + self._rest
            self._rest = min(2 * self._rest, _LONGEST_REST)
        else:
            self._rest = _FIRST_REST
        self._awake = self._running = 0.0
