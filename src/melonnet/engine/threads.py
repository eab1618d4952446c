"""The threads that work on one network. Their number never changes the order of a sum."""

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
from melonnet.engine.kernels.sharing import run_pieces
from melonnet.engine.kernels.sparse import SCRATCH_VALUES

T = TypeVar("T")
R = TypeVar("R")

_WINDOW = 0.1  # seconds; Windows counts a thread's time in steps of 0.016
_LEAST_SHARE = 0.75  # of a core, which a helper must be getting
_POLL_SECONDS, _FIRST_BACK_OFF, _LONGEST_BACK_OFF = 0.0005, 0.2, 2.0


class ThreadTeam:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._helpers = [_Helper() for _ in range(threads - 1)]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads, "melonnet")

    def map(self, work: Callable[[T], R], items: Iterable[T], most: int) -> Iterator[R]:
        """Yield `work(item)` for each item in order, with at most `most` results pending."""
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
    def helping(self, task_buffer: Array | None, helpers: int) -> Iterator[None]:
        """Within the block, have `helpers` threads run pieces of the tasks that kernels publish."""
        if task_buffer is None:
            yield
            return
        done = threading.Event()
        try:
            for helper in self._helpers[:helpers]:
                self._pool.submit(helper.work, task_buffer, done)
            yield
        finally:
            done.set()


class _Helper:
    """A helper thread. On a busy machine it backs off, since a preempted one delays its piece."""

    def __init__(self) -> None:
        self._wall_seconds = self._cpu_seconds = self._resumes_at = 0.0
        self._back_off = _FIRST_BACK_OFF

    def work(self, task_buffer: Array, done: threading.Event) -> None:
        scratch, is_needed = aligned((SCRATCH_VALUES,), np.dtype(np.float64)), True
        while not done.wait(
            max(self._resumes_at - time.perf_counter(), _POLL_SECONDS * (not is_needed))
        ):
            began, used = time.perf_counter(), time.thread_time()
            is_needed = run_pieces[task_buffer.dtype](task_buffer, scratch)
            self._wall_seconds += time.perf_counter() - began
            self._cpu_seconds += time.thread_time() - used
            if self._wall_seconds > _WINDOW:
                self._adjust_back_off()

    def _adjust_back_off(self) -> None:
        if self._cpu_seconds < _LEAST_SHARE * self._wall_seconds:
            self._resumes_at = time.perf_counter() + self._back_off
            self._back_off = min(2 * self._back_off, _LONGEST_BACK_OFF)
        else:
            self._back_off = _FIRST_BACK_OFF
        self._wall_seconds = self._cpu_seconds = 0.0
