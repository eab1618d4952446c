"""This machine's cores, shared among a fit's networks, and among fits that run side by side."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import joblib

from melonnet.engine.interrupts import cancellation
from melonnet.errors import Cancelled

T = TypeVar("T")

_count_cores = cache(joblib.cpu_count)  # it reads several files
_current: ContextVar["Pool | None"] = ContextVar("pool", default=None)


class Pool:
    def __init__(self, workers: int) -> None:
        self.workers, self.cores = workers, min(workers, _count_cores())
        self.slots = threading.Semaphore(workers)  # a network holds one while it trains
        self._cancelled = threading.Event()
        self.fits = 1  # that share it

    @classmethod
    def of(cls, n_jobs: int | None) -> "Pool":
        """Return the caller's pool if it runs in one, or else a new one.

        A new pool has every core, unless the user said otherwise or an outer search has them.
        """
        if n_jobs != 1 and (pool := _current.get()):
            return pool
        backend, configured = joblib.parallel.get_active_backend()
        if isinstance(backend, joblib.parallel.SequentialBackend):
            return cls(1)
        workers = n_jobs or (1 if backend.nesting_level else configured or -1)
        return cls(workers if workers > 0 else max(_count_cores() + 1 + workers, 1))

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Run each task in a thread, `workers` at a time. A failure or Ctrl-C cancels them all."""
        if min(len(tasks), self.workers) <= 1:
            return [task() for task in tasks]
        threads = ThreadPoolExecutor(self.workers, "melonnet")
        try:
            futures = [threads.submit(copy_context().run, self._within, each) for each in tasks]
            while True:  # on Windows, a wait with no end can't be interrupted
                done, left = wait(futures, 0.1, FIRST_EXCEPTION)
                if not left or any(each.exception() for each in done):
                    break
            if left:
                self._cancelled.set()
        except BaseException:
            self._cancelled.set()
            raise
        finally:
            threads.shutdown(cancel_futures=True)
        errors = [error for each in futures if not each.cancelled() and (error := each.exception())]
        if errors:  # the cause, not those that it cancelled
            raise min(errors, key=lambda error: isinstance(error, Cancelled))
        return [each.result() for each in futures]

    def _within(self, task: Callable[[], T]) -> T:
        _current.set(self)
        cancellation.set(self._cancelled)
        return task()


def uses_threads(require: str | None = None) -> bool:
    """Return False if `joblib.parallel_config` has chosen processes, or a cluster."""
    backend, _ = joblib.parallel.get_active_backend(prefer="threads", require=require)
    return isinstance(backend, joblib.parallel.ThreadingBackend)


def side_by_side(fits: Sequence[Callable[[], T]], n_jobs: int | None = None) -> list[T]:
    """Run fits concurrently on one pool, so that the cores are busy while any one of them waits."""
    pool = Pool.of(n_jobs if uses_threads() else 1)
    pool.fits = min(len(fits), pool.workers)
    return pool.run(fits)
